// The first half of the layout: which layer each box is in, and the order within each layer.
// Python runs the layout too (see image-layout.ts), so it must not use the DOM.

const SWEEPS = 8;
/** Boxes with no edge fill the layers to at least this many rows, and this many layers. */
const GRID = { rows: 6, layers: 4 };

/** The place of a box in a layer or, with no height, of an edge that passes between boxes. */
export interface Slot {
  /** Its position in the graph's list of boxes. A passing edge has none. */
  box?: number;
  layer: number;
  row: number;
  /** What it is joined to, in the layer on each side. */
  left: Slot[];
  right: Slot[];
}

export interface Layered {
  boxes: Slot[];
  /** Each edge's slots, from the parent to the child. */
  edges: Slot[][];
  /** From left to right, and each from top to bottom. */
  layers: Slot[][];
}

/** `parents[n]` lists the boxes that box `n` reads. */
export function arrange(parents: number[][]): Layered {
  const boxes = layerNumbers(parents).map((layer, box) => slot(layer, box));
  const edges = boxes.flatMap((to, box) => parents[box].map((from) => link(boxes[from], to)));
  const isLinked = (box: Slot) => box.left.length + box.right.length > 0;
  const layers = untangled(depthFirstLayers(boxes.filter(isLinked)));

  const lone = boxes.filter((box) => !isLinked(box));
  const even = Math.ceil(boxes.length / Math.max(GRID.layers, layers.length));
  const rows = Math.max(GRID.rows, even, ...layers.map(boxCount));
  for (let n = 0; lone.length; n++) {
    layers[n] ??= [];
    layers[n].push(...lone.splice(0, rows - boxCount(layers[n])));
  }
  layers.forEach(renumber);
  return { boxes, edges, layers };
}

export function boxCount(layer: Slot[]): number {
  return layer.filter((each) => each.box !== undefined).length;
}

function slot(layer: number, box?: number): Slot {
  return { box, layer, row: 0, left: [], right: [] };
}

function renumber(slots: Slot[], layer: number) {
  for (let row = 0; row < slots.length; row++) {
    slots[row].layer = layer;
    slots[row].row = row;
  }
}

/** Each box lies to the right of its parents, except across one edge of each cycle. */
function layerNumbers(parents: number[][]): number[] {
  const children = parents.map((): number[] => []);
  for (const [box, read] of parents.entries())
    for (const parent of read) children[parent].push(box);
  const order = topologicalOrder(parents, children);
  const place = new Map(order.map((box, n) => [box, n]));
  const neighbours = (box: number, side: number) =>
    [...parents[box], ...children[box]].filter(
      (other) => Math.sign(Number(place.get(other)) - Number(place.get(box))) === side,
    );
  const before = parents.map((_, box) => neighbours(box, -1));
  const after = parents.map((_, box) => neighbours(box, 1));

  const layers = parents.map(() => 0);
  const leftmost = (box: number) => Math.max(0, ...before[box].map((other) => layers[other] + 1));
  const rightmost = (box: number) => Math.min(...after[box].map((other) => layers[other] - 1));
  for (const box of order) layers[box] = leftmost(box);
  // To keep the edges short, each box moves towards the side on which it has more of them.
  const pull = (box: number) => after[box].length - before[box].length;
  for (const box of order.toReversed()) {
    if (after[box].length && pull(box) >= 0) layers[box] = rightmost(box);
  }
  for (const box of order) if (pull(box) <= 0) layers[box] = leftmost(box);
  return layers;
}

/** The search starts from the boxes that read least, so a cycle is cut where it turns back. */
function topologicalOrder(parents: number[][], children: number[][]): number[] {
  const seen = new Set<number>();
  const finished: number[] = [];
  const visit = (box: number) => {
    if (seen.has(box)) return;
    seen.add(box);
    children[box].forEach(visit);
    finished.push(box);
  };
  [...parents.keys()].sort((a, b) => parents[a].length - parents[b].length).forEach(visit);
  return finished.reverse();
}

/** Joins two boxes through a new slot in each layer between them. */
function link(from: Slot, to: Slot): Slot[] {
  if (from.layer > to.layer) return link(to, from).reverse();
  const edge = [from];
  for (let layer = from.layer + 1; layer <= to.layer; layer++) {
    const [last, next] = [edge[edge.length - 1], layer === to.layer ? to : slot(layer)];
    last.right.push(next);
    next.left.push(last);
    edge.push(next);
  }
  return edge;
}

/** A first order, in which what is connected lies together and a tree has no crossing. */
function depthFirstLayers(boxes: Slot[]): Slot[][] {
  const layers: Slot[][] = [];
  const seen = new Set<Slot>();
  const pending = boxes.toSorted((a, b) => a.layer - b.layer).reverse();
  for (let next = pending.pop(); next; next = pending.pop()) {
    if (seen.has(next)) continue;
    seen.add(next);
    layers[next.layer] ??= [];
    layers[next.layer].push(next);
    pending.push(...next.left.toReversed(), ...next.right.toReversed());
  }
  return layers;
}

/** Sweeps to and fro, sorting each layer by the last, and keeps the order with fewest crossings. */
function untangled(layers: Slot[][]): Slot[][] {
  layers.forEach(renumber);
  let best = { layers: [...layers], crossings: crossings(layers) };
  for (let sweep = 0; sweep < SWEEPS && best.crossings > 0; sweep++) {
    const side = sweep % 2 ? "right" : "left";
    for (const n of side === "left" ? layers.keys() : [...layers.keys()].reverse()) {
      layers[n] = sortedByNeighbours(layers[n], side);
      renumber(layers[n], n);
    }
    const count = crossings(layers);
    if (count < best.crossings) best = { layers: [...layers], crossings: count };
  }
  return best.layers;
}

/** Sorts by the mean row of the neighbours on one side. A slot with none there keeps its row. */
function sortedByNeighbours(layer: Slot[], side: "left" | "right"): Slot[] {
  const meanRows = layer.map(
    (each) => each[side].reduce((total, near) => total + near.row, 0) / each[side].length,
  );
  const moving = layer.filter((each) => each[side].length);
  moving.sort((a, b) => meanRows[a.row] - meanRows[b.row]);
  let next = 0;
  return layer.map((each) => (each[side].length ? moving[next++] : each));
}

/** Counts the pairs of edges that cross, with a Fenwick tree of the rows where edges have ended. */
export function crossings(layers: Slot[][]): number {
  let count = 0;
  for (let n = 1; n < layers.length; n++) {
    const ended = new Uint32Array(layers[n].length + 1);
    const fromBottom = (near: Slot) => layers[n].length - near.row;
    for (const { right } of layers[n - 1]) {
      for (const near of right)
        for (let i = fromBottom(near) - 1; i; i -= i & -i) count += ended[i];
      for (const near of right)
        for (let i = fromBottom(near); i < ended.length; i += i & -i) ended[i]++;
    }
  }
  return count;
}
