// Decides which nodes share a box. In a large graph, a folder is one box until it is opened.

import type { GraphNode } from "./graph.ts";

export const MOST_BOXES_AT_FIRST = 90;
// Beyond these limits, a layer is too tall to take in.
const MOST_IN_FOLDER = 50;
const MOST_BOXES = 300;

/** The nodes of each box, by the id of its node or the path of its folder. */
export type Groups = Map<string, GraphNode[]>;

export class Folding {
  readonly opened = new Set<string>();
  readonly #nodes: GraphNode[];
  readonly #pinned?: GraphNode;
  /** Folders that lie this deep, or deeper, start closed. */
  #depth: number;

  /** `pinned` gets a box of its own, whatever its folder. */
  constructor(nodes: GraphNode[], pinned?: GraphNode) {
    this.#nodes = nodes;
    this.#pinned = pinned;
    this.#depth = 1 + nodes.reduce((most, n) => Math.max(most, n.folder.split("/").length), 0);
    while (this.#depth > 1 && this.groups().size > MOST_BOXES_AT_FIRST) this.#depth--;
  }

  groups(): Groups {
    const boxKey = (node: GraphNode) =>
      (node !== this.#pinned && this.#closedFolder(node)) || node.id;
    return Map.groupBy(this.#nodes, boxKey);
  }

  /** Opens `folder` if there is room for what it holds, and says whether there was. */
  open(folder: string): boolean {
    const most = Math.min(MOST_BOXES, this.groups().size + MOST_IN_FOLDER);
    this.opened.add(folder);
    const fits = this.groups().size <= most;
    if (!fits) this.opened.delete(folder);
    return fits;
  }

  /** Also closes the folders inside it. */
  close(folder: string) {
    for (const each of this.opened) {
      if (`${each}/`.startsWith(`${folder}/`)) this.opened.delete(each);
    }
  }

  #closedFolder(node: GraphNode): string | null {
    const parts = node.folder.split("/");
    for (let length = this.#depth; length <= parts.length; length++) {
      const folder = parts.slice(0, length).join("/");
      if (!this.opened.has(folder)) return folder;
    }
    return null;
  }
}

/** Groups `members` by the subfolder of `folder` that holds them. Its own nodes stand alone. */
export function contentsOf(folder: string, members: GraphNode[]): Groups {
  const depth = folder.split("/").length + 1;
  const subfolder = (node: GraphNode) => node.folder.split("/").slice(0, depth).join("/");
  return Map.groupBy(members, (node) => (node.folder === folder ? node.id : subfolder(node)));
}
