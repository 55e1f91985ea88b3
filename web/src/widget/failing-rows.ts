// A failing test opens onto its rows, a page at a time.

import { fill, h, iconButton, trusted } from "../dom.ts";
import type { Ask } from "./kernel.ts";

const PAGE_SIZE = 10;

/** Fetches a test's rows only when the test is opened, since that takes a query. */
export function loadFailingRowsOnOpen(root: HTMLElement, ask: Ask) {
  const onToggle = async (event: Event) => {
    const test = event.target as HTMLDetailsElement;
    const place = test.open && test.dataset.test && test.querySelector(".failing:empty");
    if (!place) return;
    fill(place, h("p.aside", "Fetching the rows…"));
    const { answer, error } = await ask("failing", { node: test.dataset.test });
    const body = fill(place, trusted(error ?? answer)).querySelector("tbody");
    if (body && body.children.length > PAGE_SIZE) addPager(place, body);
  };
  root.addEventListener("toggle", onToggle, { capture: true }); // The event does not bubble.
}

function addPager(place: Element, body: HTMLTableSectionElement) {
  const rows = [...body.children];
  const range = h("small", { "aria-live": "polite" });
  const back = iconButton("Previous page", "M10 3 5 8l5 5", () => turnTo(first - PAGE_SIZE));
  const next = iconButton("Next page", "M6 3l5 5-5 5", () => turnTo(first + PAGE_SIZE));
  let first = 0;

  function turnTo(row: number) {
    first = row;
    fill(body, rows.slice(first, first + PAGE_SIZE));
    range.textContent = `${first + 1}–${first + body.children.length}`;
    back.disabled = first === 0;
    next.disabled = first + PAGE_SIZE >= rows.length;
  }

  place.append(h("div.pager", place.lastElementChild, range, back, next));
  turnTo(0);
}
