import { expect, test } from "vitest";
import { h, trusted } from "../src/dom.ts";
import { rankName } from "../src/search.ts";
import { FolderTree } from "../src/site/folder-tree.ts";
import { withColours } from "../src/site/highlighting.ts";
import { addressOf, matchPage, type Page } from "../src/site/pages.ts";

const PAGE: Page = {
  ...{ id: "model.shop.my orders", name: "orders", kind: "view", icon: "view", path: "" },
  ...{
    folder: "models",
    description: "One row for each sale",
    columns: ["total"],
    tags: ["daily"],
  },
  sections: { About: "<p>rates</p>", Code: "<pre><b>where</b> a&amp;b &lt; 3</pre>" },
};

test("the whole name ranks first, then its start, then any part", () => {
  const rank = (name: string) => Number(rankName(name, ["stg", "orders"]));
  const names = ["old_stg_orders", "stg_orders_by_day", "stg_orders_v2", "STG_ORDERS"];
  expect(names.toSorted((a, b) => rank(a) - rank(b))).toEqual(names.toReversed());
  expect(rankName("orders", ["stg", "orders"])).toBeNull();
});

test.for([
  ["ord", "models"],
  ["total", "column total"],
  ["daily", "tag daily"],
  ["sale", "in its description"],
  ["a&b <", "in its code"],
  ["pre", undefined],
  ["rates", undefined],
])("a search for %s finds %s", ([typed = "", detail]) => {
  expect(matchPage(PAGE, typed.split(" "))?.detail).toBe(detail);
});

test("a page has the address that dbt's site gives it", () => {
  expect(addressOf(PAGE)).toBe("#!/model/model.shop.my%20orders");
});

test("a large tree lists a folder's pages only once it is opened, with 2 before 10", () => {
  const pages = [...Array(30).keys()].map((n) => ({ ...PAGE, name: `m${n}`, folder: "models/a" }));
  const tree = new FolderTree([{ ...PAGE, folder: "macros" }, ...pages], (page) =>
    h("a", page.name),
  );
  const texts = (selector: string) =>
    [...tree.element.querySelectorAll(selector)].map((each) => each.textContent);
  expect([texts("summary span"), texts("a")]).toEqual([["models", "a", "macros"], []]);
  tree.reveal(pages[0]);
  expect(texts("a")).toEqual(pages.map((page) => page.name));
});

test("code is coloured around its Jinja, and stays text", () => {
  const written = "select '&lt;img&gt;{{ x }} from' {# from #} from t";
  const code = withColours(trusted(`<pre data-language="sql+jinja">${written}</pre>`));
  const texts = (kind: string) => [...code.querySelectorAll(kind)].map((each) => each.textContent);
  expect(texts(".hljs-keyword")).toEqual(["select", "from"]);
  expect(texts(".hljs-template-tag")).toEqual(["{{ x }}"]);
  expect(texts("pre")).toEqual(["select '<img>{{ x }} from' {# from #} from t"]);
});
