// The project's nodes as graphs.py sends them, and how they are related.

import { h, svgIcon } from "../dom.ts";

export interface GraphData {
  /** `parents` are positions in this list. */
  nodes: [
    id: string,
    name: string,
    kind: string,
    icon: string,
    folder: string,
    parents: number[],
  ][];
  /** The most urgent state comes first. */
  states: Record<string, [symbol: string, words: string]>;
  /** The SVG path of each icon. */
  icons: Record<string, string>;
}

/** How a node last fared, and how its tests did. */
export type Badge = [state: string, note: string, testsState: string, tests: string];

export interface GraphNode {
  id: string;
  name: string;
  kind: string;
  icon: string;
  folder: string;
  parents: GraphNode[];
  children: GraphNode[];
  state: string;
  note: string;
  testsState: string;
  tests: string;
}

export class Graph {
  readonly nodes: GraphNode[];
  readonly byId: Map<string, GraphNode>;
  readonly states: GraphData["states"];
  readonly #icons: GraphData["icons"];

  constructor({ nodes, states, icons }: GraphData = { nodes: [], states: {}, icons: {} }) {
    this.states = states;
    this.#icons = icons;
    this.nodes = nodes.map(([id, name, kind, icon, folder]) => ({
      ...{ id, name, kind, icon, folder, parents: [], children: [] },
      ...{ state: "", note: "", testsState: "", tests: "" },
    }));
    this.byId = new Map(this.nodes.map((node) => [node.id, node]));
    this.nodes.forEach((node, place) => {
      node.parents = nodes[place][5].map((parent) => this.nodes[parent]);
      for (const parent of node.parents) parent.children.push(node);
    });
  }

  /** There is one badge for each node, in the same order. */
  setBadges(badges: Badge[]) {
    badges.forEach(([state, note, testsState, tests], place) => {
      Object.assign(this.nodes[place], { state, note, testsState, tests });
    });
  }

  mostUrgent(states: string[]): string {
    return Object.keys(this.states).find((state) => states.includes(state)) ?? "";
  }

  icon(name: string) {
    return h(`span.icon.kind-${name}`, svgIcon(this.#icons[name]));
  }

  glyph(state: string) {
    if (!state) return null;
    const [symbol, words] = this.states[state];
    return h(`span.mark.is-${state}`, { role: "img", "aria-label": words, title: words }, symbol);
  }
}

/** `start`, with its ancestors or its descendants up to `steps` away. */
export function reachable(start: GraphNode[], way: "parents" | "children", steps = Infinity) {
  const found = new Set(start);
  for (let last = start; last.length && steps-- > 0; ) {
    last = last.flatMap((node) => node[way]).filter((n) => !found.has(n) && found.add(n));
  }
  return [...found];
}

/** What the selector `+node+` chooses, up to `steps` away. */
export function lineageOf(node: GraphNode, steps?: number): GraphNode[] {
  const above = reachable([node], "parents", steps);
  return [...new Set([...above, ...reachable([node], "children", steps)])];
}
