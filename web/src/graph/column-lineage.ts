// Where one column comes from and where it goes: as a list in the panel, and a path in the graph.

import { type Content, h } from "../dom.ts";
import type { Graph, GraphNode } from "./graph.ts";

const MOST_SHOWN = 40;

/** A row of `%dbt lineage`, with the unique ids of its two nodes. */
export interface Link {
  direction: "upstream" | "downstream";
  depth: number;
  parent: string | null;
  parent_id: string | null;
  parent_column: string | null;
  model: string;
  model_id: string;
  column: string;
  how: string;
  detail: string;
}

type ColumnsByNode = Map<GraphNode, Set<string>>;
export type ColumnPath = { node: GraphNode; above: ColumnsByNode; below: ColumnsByNode };

export function lineageList(links: Link[]): Content {
  const side = (direction: Link["direction"], title: string, none: string) => {
    const own = links.filter((link) => link.direction === direction);
    const more =
      own.length > MOST_SHOWN && `And ${own.length - MOST_SHOWN} more: see %dbt lineage.`;
    const rest = (more || !own.length) && h("p", h("small", more || none));
    return [h(`h4.${direction}`, title), own.slice(0, MOST_SHOWN).map(line), rest];
  };
  return [
    side("upstream", "Comes from", "It starts here."),
    side("downstream", "Goes to", "No model selects it."),
  ];
}

function line({ direction, depth, parent, parent_column, model, column, how, detail }: Link) {
  const isAbove = direction === "upstream" && parent;
  const derivation = `${isAbove ? "in" : "="} ${detail}`;
  return h(
    "p",
    { style: `padding-left: ${Math.min(depth - 1, 6) * 10}px` },
    h("code", isAbove ? `${parent}.${parent_column}` : `${model}.${column}`),
    " ",
    h("small", how === "derived" ? derivation : [how, detail].filter(Boolean).join(": ")),
  );
}

/** Nodes that are not in `graph` are left out. */
export function columnPath(
  graph: Graph,
  node: GraphNode,
  column: string,
  links: Link[],
): ColumnPath {
  const start = (): ColumnsByNode => new Map([[node, new Set([column])]]);
  const sides = { upstream: start(), downstream: start() };
  const add = (side: ColumnsByNode, id: string, name: string) => {
    const each = graph.byId.get(id);
    if (each) side.set(each, (side.get(each) ?? new Set()).add(name));
  };
  for (const link of links) {
    if (link.parent_column === null) continue;
    add(sides[link.direction], link.parent_id ?? "", link.parent_column);
    add(sides[link.direction], link.model_id, link.column);
  }
  return { node, above: sides.upstream, below: sides.downstream };
}
