import { Graph } from "../src/graph/graph.ts";

/** Makes a graph from each node's path, such as "models/a", and the names of its parents. */
export function graphOf(reads: Record<string, string[]>): Graph {
  const names = Object.keys(reads).map((path) => path.slice(path.lastIndexOf("/") + 1));
  return new Graph({
    nodes: Object.entries(reads).map(([path, parents], n) => {
      const folder = path.slice(0, -names[n].length - 1);
      return [names[n], names[n], "view", "view", folder, parents.map((p) => names.indexOf(p))];
    }),
    states: { failed: ["✕", "failed"], warned: ["!", "warned"], done: ["✓", "done"] },
    icons: { view: "", folder: "" },
  });
}

export function namesOf(nodes: Iterable<{ name: string }>): string[] {
  return [...nodes].map((node) => node.name).sort();
}
