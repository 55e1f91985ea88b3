// A search field with a list of matches, for the graph and for the docs site.

import { fill, h } from "./dom.ts";

const MOST_SHOWN = 40;

export interface Match {
  /** Lower ranks are listed first. */
  rank: number;
  name: string;
  detail: string;
  icon(): Element;
  pick(): void;
}

/** The whole name ranks first, then its start, then any part. Null means a word is missing. */
export function rankName(name: string, words: string[]): number | null {
  const lower = name.toLowerCase();
  if (!words.every((word) => lower.includes(word))) return null;
  return (lower === words.join("_") ? 0 : lower.startsWith(words[0]) ? 1 : 2) + name.length / 1000;
}

/** `find` gets the words that were typed, in lower case. */
export function searchBox(label: string, find: (words: string[]) => Match[]) {
  let matches: Match[] = [];
  let active = 0;
  const list = h("div.matches", { id: `matches${Math.random()}`, role: "listbox", hidden: "" });
  const field = h("input.field", {
    type: "search",
    role: "combobox",
    placeholder: label,
    "aria-label": label,
    "aria-controls": list.id,
    "aria-expanded": "false",
    autocomplete: "off",
    spellcheck: "false",
    oninput: search,
    onfocus: search,
    onblur: () => show(false),
    onkeydown: onKey,
  });

  function show(isOpen: boolean) {
    list.hidden = !isOpen;
    field.setAttribute("aria-expanded", String(isOpen));
  }

  function search() {
    const words = field.value.toLowerCase().split(/\s+/).filter(Boolean);
    const all = words.length ? find(words).sort((a, b) => a.rank - b.rank) : [];
    matches = all.slice(0, MOST_SHOWN);
    const options = matches.map((match, place) =>
      h(
        "div.entry",
        { id: `${list.id}-${place}`, role: "option", onclick: () => pick(match) },
        match.icon(),
        h("span", match.name),
        h("small", match.detail),
      ),
    );
    const more = all.length > MOST_SHOWN && `And ${all.length - MOST_SHOWN} more.`;
    fill(list, options, (more || !all.length) && h("p.aside", more || "Nothing matches."));
    show(words.length > 0);
    highlight(0);
  }

  function highlight(place: number) {
    active = (place + matches.length) % matches.length;
    for (const n of matches.keys())
      list.children[n].setAttribute("aria-selected", `${n === active}`);
    field.setAttribute("aria-activedescendant", list.children[active]?.id ?? "");
    if (place) list.children[active]?.scrollIntoView({ block: "nearest" });
  }

  function pick(match: Match | undefined) {
    if (!match) return;
    field.value = "";
    show(false);
    match.pick();
  }

  function onKey(event: KeyboardEvent) {
    if (list.hidden) return;
    if (event.key === "ArrowDown") highlight(active + 1);
    else if (event.key === "ArrowUp") highlight(active - 1);
    else if (event.key === "Enter") pick(matches[active]);
    else if (event.key === "Escape") show(false);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  list.addEventListener("mousedown", (event) => event.preventDefault()); // The field keeps focus.
  return { element: h("div.search", field, list), field };
}

/** Whether this is the key that focuses the search field, pressed outside any field. */
export function isSearchKey(event: KeyboardEvent): boolean {
  return event.key === "/" && !(event.composedPath()[0] instanceof HTMLInputElement);
}
