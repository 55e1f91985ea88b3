import { expect, test } from "vitest";
import { arrange, boxCount, crossings } from "../src/graph/layers.ts";
import { layOut } from "../src/graph/layout.ts";

const SEEDS = [...Array(30).keys()];

/** Each box reads up to three others: earlier ones only, unless there are to be cycles. */
function randomParents(seed: number, hasCycles = false): number[][] {
  let state = seed + 1;
  const below = (limit: number) => {
    state = (state * 48271) % 2147483647;
    return state % limit;
  };
  return Array.from({ length: 40 }, (_, box) => {
    const read = Array.from({ length: below(4) }, () => below(hasCycles ? 40 : box + 1));
    return [...new Set(read)].filter((parent) => parent !== box);
  });
}

function laidOut(parents: number[][]) {
  const sizes = parents.map((_, n) => ({ width: 100 + n, height: 20 + (n % 3) * 15 }));
  return layOut(arrange(parents), sizes, 12, { width: 900, height: 500 });
}

test.for(SEEDS)("each box lies right of its parents (%i)", (seed) => {
  const parents = randomParents(seed);
  const { boxes } = laidOut(parents);
  const backwards = parents.filter((read, n) => read.some((p) => boxes[p].x >= boxes[n].x));
  expect(backwards).toEqual([]);
});

test.for(SEEDS)(
  "boxes stay apart and in bounds, and edges join them, in cycles too (%i)",
  (seed) => {
    const parents = randomParents(seed, seed % 2 === 0);
    const { boxes, paths, width, height } = laidOut(parents);
    for (const a of boxes) {
      expect(Math.abs(a.x - width / 2) * 2 + a.width).toBeLessThanOrEqual(width);
      expect(Math.abs(a.y - height / 2) * 2 + a.height).toBeLessThanOrEqual(height);
      const touching = boxes.filter(
        (b) =>
          Math.abs(a.x - b.x) * 2 < a.width + b.width &&
          Math.abs(a.y - b.y) * 2 < a.height + b.height,
      );
      expect(touching).toEqual([a]);
    }
    const ends = parents.flatMap((read, n) => read.map((parent) => [boxes[parent], boxes[n]]));
    expect(paths).toHaveLength(ends.length);
    for (const [n, [from, to]] of ends.entries()) {
      const [, start, end] = paths[n].match(/^M(\S+) .* (\S+) \d+m/) ?? [];
      expect(Math.abs(Number(start) - from.x)).toBe(from.width / 2);
      expect(Math.abs(Number(end) - to.x)).toBe(to.width / 2);
    }
  },
);

test("a source and its staging model lie next to the model that reads them", () => {
  const { boxes } = arrange([[], [0], [1], [2], [], [4], [3, 5]]);
  expect(boxes.map((box) => box.layer)).toEqual([0, 1, 2, 3, 2, 3, 4]);
});

test("edges cross only where they must", () => {
  const crossingsOf = (parents: number[][]) => crossings(arrange(parents).layers);
  expect(crossingsOf([[], [], [], [0, 2], [0, 1], [2], [1]])).toBe(0);
  const all = [0, 1, 2];
  expect(crossingsOf([[], [], [], all, all, all])).toBe(9);
});

test("boxes with no edge make a grid and not one tall column", () => {
  const lone = Array.from({ length: 30 }, () => []);
  expect(arrange([[], [0], ...lone]).layers.map(boxCount)).toEqual([8, 8, 8, 8]);
});

test("an empty graph has no size", () => {
  expect(laidOut([])).toEqual({ width: 0, height: 0, boxes: [], paths: [] });
});
