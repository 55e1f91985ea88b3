// The layout for graph_image.py, which runs this in QuickJS: a saved notebook's picture of the
// graph must be made even where there is no browser, as under nbconvert.

import { arrange } from "./layers.ts";
import { layOut } from "./layout.ts";

const GAP = 12;
/** An image has no window to fill, so its layers lie as close together as they may. */
const NO_ROOM = { width: 0, height: Infinity };

/** Takes the JSON of each box's parents, and returns that of a `Layout`. */
function imageLayout(json: string, width: number, height: number): string {
  const parents: number[][] = JSON.parse(json);
  const sizes = parents.map(() => ({ width, height }));
  return JSON.stringify(layOut(arrange(parents), sizes, GAP, NO_ROOM));
}

Object.assign(globalThis, { imageLayout });
