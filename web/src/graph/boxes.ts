// A box in the graph shows one node, or a folder with a small square for each node in it.

import { fill, h } from "../dom.ts";
import { counted } from "../wording.ts";
import type { Groups } from "./folding.ts";
import type { Graph, GraphNode } from "./graph.ts";

export type BoxStyle = { height: number; gap: number };
export const ROOMY: BoxStyle = { height: 42, gap: 12 };
/** Boxes of one line, for a graph whose layers are too tall for its window. */
export const DENSE: BoxStyle = { height: 22, gap: 4 };
const GRID_PADDING = 20;
/** The width that the icon, the glyph and the gaps take beside the words. */
const BESIDE_WORDS = 78;

type Grid = { pitch: number; across: number; width: number; height: number };
type Status = Pick<GraphNode, "icon" | "kind" | "state" | "note" | "testsState" | "tests"> & {
  memberStates?: string[];
};

export class Box {
  /** The id of its node, or the path of its folder. */
  readonly key: string;
  readonly name: string;
  readonly members: GraphNode[];
  /** A folder has none. */
  readonly node?: GraphNode;
  readonly element = h("button.box", { tabindex: -1 });
  parents: Box[] = [];
  children: Box[] = [];
  x = 0;
  y = 0;
  width = 0;
  height = 0;
  state = "";
  /** Its columns that lie on the path of the column being traced. */
  tracedColumns = "";
  #grid?: Grid;
  #painted = "";

  /** A folder that holds one node is shown as that node. */
  constructor(key: string, members: GraphNode[]) {
    this.members = members;
    this.node = members.length === 1 ? members[0] : undefined;
    this.key = this.node?.id ?? key;
    this.name = this.node?.name ?? shortFolderName(key);
  }

  /** Sets its height, and the least width that it needs. */
  measure(style: BoxStyle, textWidth: (font: string, text: string) => number) {
    const { node, members } = this;
    // Leave room for the longest status, so that the box keeps its size as a run goes on.
    const longest = node?.tests ? " ✕ 10 of 10 tests" : node?.state ? " · out of date" : "";
    const below = node ? node.kind + longest : "100 nodes · 10 waiting";
    const name = textWidth("600 12.5px", this.name) + 6;
    const words = style === DENSE ? name + 28 : Math.max(name, textWidth("10.5px", below));
    const least = members.length > 200 ? 230 : 110;
    this.width = Math.ceil(Math.min(300, Math.max(least, words + BESIDE_WORDS)));
    this.#grid = node ? undefined : gridFor(members.length, this.width - GRID_PADDING);
    this.height = style.height + (this.#grid ? this.#grid.height + style.gap : 0);
  }

  /** Brings its element up to date, if anything about it has changed. */
  paint(graph: Graph) {
    const { node, element, tracedColumns } = this;
    const status: Status = node ?? folderStatus(graph, this.members);
    const { icon, kind, state, note, testsState, tests, memberStates = [] } = status;
    const look = [state, note, testsState, tests, memberStates, tracedColumns].join();
    if (look === this.#painted) return;
    this.#painted = look;

    element.classList.remove(`is-${this.state}`);
    element.classList.add(`is-${state}`);
    this.state = state;
    // There is room beside the kind for either the note or the tests.
    const isNoteUrgent = node && ["failed", "running", "skipped", "stale"].includes(state);
    const detail =
      tests && !isNoteUrgent ? testsLabel(testsState, tests) : note && h("span.note", note);
    const below = tracedColumns
      ? h("small.through", tracedColumns)
      : h("small", h("span.kind", kind), detail);
    fill(
      element,
      graph.icon(icon),
      h("span.words", h("strong", this.name), below),
      glyph(graph, status),
      this.#grid && squares(this.#grid, memberStates),
    );
    const spoken = [node ? this.name : this.key, kind, graph.states[state]?.[1], tests, note];
    element.title = [...new Set(spoken)].filter(Boolean).join(", ");
    element.setAttribute("aria-label", element.title);
  }
}

/** Makes a box for each group, linked to the boxes that it reads. */
export function boxesOf(groups: Groups) {
  const boxes = [...groups].map(([key, members]) => new Box(key, members));
  const boxOf = new Map(boxes.flatMap((box) => box.members.map((node) => [node, box] as const)));
  for (const box of boxes) {
    const read = box.members.flatMap((node) => node.parents).flatMap((n) => boxOf.get(n) ?? []);
    box.parents = [...new Set(read)].filter((parent) => parent !== box);
    for (const parent of box.parents) parent.children.push(box);
  }
  return { boxes, boxOf };
}

/** The end of a folder's path says the most. */
function shortFolderName(folder: string): string {
  const parts = folder.split("/").filter((part) => part !== "models" && part !== "dbt_packages");
  const two = parts.slice(-2).join("/");
  return (two.length <= 24 ? two : parts.at(-1)) || folder;
}

function gridFor(count: number, width: number): Grid {
  const pitch = Math.max(2, Math.min(10, Math.floor(Math.sqrt((width * 190) / count))));
  const across = Math.floor(width / pitch);
  return { pitch, across, width, height: Math.ceil(count / across) * pitch };
}

function testsLabel(state: string, words: string) {
  const [count, noun] = words.split(/(?= tests?$)/);
  return h(`span.tested.is-${state}`, count, h("span.noun", noun));
}

function hasBadTests({ testsState }: Status): boolean {
  return testsState === "failed" || testsState === "warned";
}

/** A node that was built, but fails a test, must not look sound from afar. */
function glyph(graph: Graph, status: Status) {
  if (status.state !== "done" || !hasBadTests(status)) return graph.glyph(status.state);
  return h(`span.mark.is-${status.testsState}`, graph.states.warned[0]);
}

function folderStatus(graph: Graph, members: GraphNode[]): Status {
  const memberStates = members.map((node) =>
    hasBadTests(node) ? graph.mostUrgent([node.state, node.testsState]) : node.state,
  );
  const state = graph.mostUrgent(memberStates);
  const count = memberStates.filter((each) => each === state).length;
  const tests = state && count < members.length ? `${count} ${graph.states[state][1]}` : "";
  const kind = counted(members.length, "node");
  return { icon: "folder", kind, state, memberStates, note: "", testsState: state, tests };
}

function squares({ pitch, across, width, height }: Grid, states: string[]) {
  const side = pitch - (pitch > 4 ? 2 : pitch > 2 ? 1 : 0);
  const paths: Record<string, string> = {};
  states.forEach((state, n) => {
    const corner = `M${(n % across) * pitch} ${Math.floor(n / across) * pitch}`;
    paths[state] = `${paths[state] ?? ""}${corner}h${side}v${side}h${-side}z`;
  });
  const drawn = Object.entries(paths).map(([state, d]) => h(`path.is-${state}`, { d }));
  return h("svg.waffle", { width, height, "aria-hidden": "true" }, drawn);
}
