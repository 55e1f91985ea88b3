import { expect, test } from "vitest";
import { boxesOf } from "../src/graph/boxes.ts";
import { columnPath, type Link } from "../src/graph/column-lineage.ts";
import { contentsOf, Folding } from "../src/graph/folding.ts";
import { lineageOf } from "../src/graph/graph.ts";
import { graphOf, namesOf } from "./support.ts";

/** `sizes` gives the number of nodes in each folder. */
function nodesIn(sizes: Record<string, number>) {
  const paths = Object.entries(sizes).flatMap(([folder, size], place) =>
    Array.from({ length: size }, (_, n) => [`${folder}/n${place}_${n}`, []]),
  );
  return graphOf(Object.fromEntries(paths)).nodes;
}

test("a lineage has ancestors and descendants, but no siblings", () => {
  const { nodes } = graphOf({ "m/a": [], "m/b": ["a"], "m/c": ["b"], "m/d": ["c"], "m/e": ["a"] });
  expect(namesOf(lineageOf(nodes[1]))).toEqual(["a", "b", "c", "d"]);
  expect(namesOf(lineageOf(nodes[1], 1))).toEqual(["a", "b", "c"]);
});

test("a lineage ends in a cycle", () => {
  const { nodes } = graphOf({ "m/a": ["b"], "m/b": ["a"] });
  expect(namesOf(lineageOf(nodes[0]))).toEqual(["a", "b"]);
});

test("folders become boxes beyond 90 nodes, except for a pinned node", () => {
  expect(new Folding(nodesIn({ "m/a": 45, "m/b": 45 })).groups().size).toBe(90);
  const nodes = nodesIn({ "m/a": 45, "m/b": 46 });
  expect([...new Folding(nodes, nodes[0]).groups().keys()]).toEqual(["n0_0", "m/a", "m/b"]);
});

test("a folder opens only if there is room, and closes with those inside it", () => {
  const folding = new Folding(nodesIn({ "m/a": 40, "m/ab": 5, "m/wide": 60 }));
  expect(["m/wide", "m/a", "m/ab"].map((folder) => folding.open(folder))).toEqual([
    false,
    true,
    true,
  ]);
  expect(folding.groups().size).toBe(46);
  folding.close("m/a");
  expect([...folding.opened]).toEqual(["m/ab"]);
  folding.close("m");
  expect(folding.groups().size).toBe(3);
});

test("a folder lists its own nodes and its subfolders", () => {
  const contents = contentsOf("m", nodesIn({ m: 1, "m/a": 1, "m/a/deep": 2 }));
  expect([...contents].map(([key, nodes]) => `${key} ${nodes.length}`)).toEqual([
    "n0_0 1",
    "m/a 3",
  ]);
});

test("a folder's box has its nodes' edges once, and the failure of any of their tests", () => {
  const graph = graphOf({ "s/a": [], "m/b": ["a"], "m/c": ["a", "b"] });
  graph.setBadges([
    ["done", "", "", ""],
    ["done", "", "", ""],
    ["done", "", "failed", "✕ 1 of 1 test"],
  ]);
  const [, folder] = boxesOf(Map.groupBy(graph.nodes, (node) => node.folder)).boxes;
  folder.paint(graph);
  expect(namesOf(folder.parents)).toEqual(["a"]);
  expect(folder.element.title).toBe("m, 2 nodes, failed, 1 failed");
});

test("a column's path leaves out nodes that are not in the graph", () => {
  const graph = graphOf({ "m/a": [], "m/b": ["a"] });
  const link = (parent_id: string, parent_column: string) =>
    ({ direction: "upstream", parent_id, parent_column, model_id: "b", column: "total" }) as Link;
  const links = [link("a", "price"), link("a", "tax"), link("hidden", "rate")];
  const { above, below } = columnPath(graph, graph.nodes[1], "total", links);
  expect(namesOf(above.keys())).toEqual(["a", "b"]);
  expect(above.get(graph.nodes[0])).toEqual(new Set(["price", "tax"]));
  expect(namesOf(below.keys())).toEqual(["b"]);
});
