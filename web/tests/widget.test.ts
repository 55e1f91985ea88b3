import { expect, test } from "vitest";
import { fill, h, trusted } from "../src/dom.ts";
import { connect } from "../src/widget/kernel.ts";
import { patch } from "../src/widget/patch.ts";

test("a string is always text, and falsy content is left out", () => {
  const element = h("p.a.b", { title: "t" }, "<img>", [false, null, [h("b", "x")]]);
  expect(element.outerHTML).toBe('<p class="a b" title="t">&lt;img&gt;<b>x</b></p>');
});

test("only links to other sites open in a new tab", () => {
  const links = fill(h("p"), trusted('<a href="https://example.test"></a><a href="#!/graph"></a>'));
  expect([...links.children].map((link) => link.getAttribute("target"))).toEqual(["_blank", null]);
});

test("a patch keeps what the user has opened, and replaces what has changed", () => {
  const shown = h("div");
  patch(shown, trusted('<div class="lines"><details></details><p>1</p><p>2</p></div>'));
  shown.querySelector("details")?.setAttribute("open", "");
  patch(shown, trusted('<div class="lines"><details></details><p>3</p></div>'));
  expect(shown.innerHTML).toBe('<div class="lines"><details open=""></details><p>3</p></div>');
});

test("each question gets its own reply, in whatever order they come", async () => {
  const sent: { id: string; ask: string }[] = [];
  let hear = (..._: unknown[]) => {};
  const ask = connect({
    on: (_: string, listener: unknown) => {
      hear = listener as typeof hear;
    },
    send: (request) => sent.push(request),
  });
  const replies = Promise.all([ask("About", {}), ask("Rows", {})]);
  hear({ id: "another view's", answer: "wrong" });
  for (const { id, ask } of sent.toReversed()) hear({ id, answer: ask });
  expect((await replies).map((reply) => reply.answer)).toEqual(["About", "Rows"]);
});
