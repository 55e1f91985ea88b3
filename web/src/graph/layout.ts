// The second half of the layout: the position of each box, and the path of each edge.
// Python runs the layout too (see image-layout.ts), so it must not use the DOM.

import type { Layered, Slot } from "./layers.ts";

const BETWEEN_LAYERS = { least: 48, most: 170 };
const SWEEPS = 12;

export type Size = { width: number; height: number };
/** `x` and `y` are those of its centre. */
export type Rectangle = Size & { x: number; y: number };

export interface Layout extends Size {
  boxes: Rectangle[];
  /** An SVG path for each of `Layered.edges`. */
  paths: string[];
}

/** `sizes` are the least that the boxes need, `gap` lies between rows, and `room` is the window. */
export function layOut(graph: Layered, sizes: Size[], gap: number, room: Size): Layout {
  const passing = { width: 0, height: 0 };
  const columns = graph.layers.map((layer) =>
    layer.map(({ box }) => {
      const { width, height } = box === undefined ? passing : sizes[box];
      return { x: 0, y: 0, width, height };
    }),
  );
  const placed = (slot: Slot) => columns[slot.layer][slot.row];
  const neighbours = graph.layers.map((layer) =>
    layer.map((slot) => slot.left.concat(slot.right).map(placed)),
  );
  const height = placeVertically(columns, neighbours, gap, graph.edges.length > 0);
  const width = placeHorizontally(columns, room.width * Math.max(1, height / room.height));
  const paths = graph.edges.map((edge) => pathThrough(edge.map(placed)));
  return { width, height, boxes: graph.boxes.map(placed), paths };
}

/** Makes each layer as wide as its widest box, gives the edges the rest, and returns the width. */
function placeHorizontally(columns: Rectangle[][], room: number): number {
  const widths = columns.map((column) => Math.max(...column.map((each) => each.width)));
  const spare = (room - sum(widths)) / Math.max(1, columns.length - 1);
  const fullest = Math.max(0, ...columns.map((column) => column.length));
  const wanted = Math.min(BETWEEN_LAYERS.most, BETWEEN_LAYERS.least + fullest * 6, spare);
  const between = Math.max(BETWEEN_LAYERS.least, Math.floor(wanted));
  let left = 0;
  columns.forEach((column, n) => {
    for (const each of column) Object.assign(each, { x: left + widths[n] / 2, width: widths[n] });
    left += widths[n] + between;
  });
  return Math.max(0, left - between);
}

/**
 * Moves each box towards its neighbours without changing the order, and returns the height.
 * A notebook has little height to spare, so everything stays within that of the fullest layer.
 */
function placeVertically(
  columns: Rectangle[][],
  neighbours: Rectangle[][][],
  gap: number,
  hasEdges: boolean,
): number {
  const sizes = columns.map((column) =>
    column.map(({ height }) => (height ? height + gap : gap / 2)),
  );
  const height = Math.max(0, ...sizes.map(sum));
  for (const column of columns) {
    for (const [row, each] of column.entries()) each.y = ((row + 0.5) * height) / column.length;
  }
  // Boxes with no edge keep out of the way of the others, at the bottom.
  const loneY = hasEdges ? height : 0;
  const meanY = (near: Rectangle[]) =>
    near.length ? near.reduce((total, each) => total + each.y, 0) / near.length : loneY;
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    columns.forEach((column, n) => {
      const wanted = neighbours[n].map(meanY);
      // The mean of packing downwards and packing upwards favours neither end.
      const down = packed(wanted, sizes[n], height);
      const up = packed(wanted.map((y) => height - y).reverse(), sizes[n].toReversed(), height);
      for (let row = 0; row < column.length; row++) {
        column[row].y = (down[row] + height - up[column.length - 1 - row]) / 2;
      }
    });
  }
  return height;
}

/** The centres nearest to `wanted`, taken from the top, at which nothing overlaps or overflows. */
function packed(wanted: number[], sizes: number[], height: number): number[] {
  let top = 0;
  let rest = sum(sizes);
  return sizes.map((size, n) => {
    top = Math.max(top, Math.min(wanted[n] - size / 2, height - rest)) + size;
    rest -= size;
    return top - size / 2;
  });
}

function pathThrough([from, ...stops]: Rectangle[]): string {
  const to = stops[stops.length - 1];
  // Folders can read each other. One of the two edges then runs leftwards, just below the other.
  const way = to.x > from.x ? 1 : -1;
  const shift = way > 0 ? 0 : 10;
  const arrowhead = `m${-5 * way} -3.5l${5 * way} 3.5l${-5 * way} 3.5`;
  let [x, y] = [from.x + (way * from.width) / 2, Math.round(from.y) + shift];
  let path = `M${x} ${y}`;
  for (const stop of stops) {
    const nextX = stop.x - (way * stop.width) / 2;
    const nextY = Math.round(stop.y) + (stop === to ? shift : 0);
    const middle = (x + nextX) / 2;
    path += `C${middle} ${y} ${middle} ${nextY} ${nextX} ${nextY}`;
    path += stop === to ? arrowhead : `h${way * stop.width}`;
    [x, y] = [nextX + way * stop.width, nextY];
  }
  return path;
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}
