// Draws the boxes and edges, highlights a lineage, and moves the focus among boxes by key.

import { fill, h } from "../dom.ts";
import { type Box, boxesOf, DENSE, ROOMY } from "./boxes.ts";
import type { ColumnPath } from "./column-lineage.ts";
import type { Groups } from "./folding.ts";
import { type Graph, type GraphNode, reachable } from "./graph.ts";
import { arrange, boxCount } from "./layers.ts";
import { layOut, type Size } from "./layout.ts";
import { Viewport } from "./viewport.ts";

type Edge = { from: Box; to: Box; element: SVGPathElement };
type Highlight = { own?: Box; above: GraphNode[]; below: GraphNode[] };

export class Canvas {
  readonly viewport = new Viewport();
  readonly element = this.viewport.element;
  boxes: Box[] = [];
  #edges: Edge[] = [];
  #boxOf = new Map<GraphNode | undefined, Box>();
  /** A traced column's path, which is highlighted while the pointer is on no box. */
  #resting?: Highlight;
  readonly #onPress: (box: Box) => void;

  /** `onPress` is called for a click on a box, or Enter. */
  constructor(onPress: (box: Box) => void) {
    this.#onPress = onPress;
    this.element.role = "group";
    this.element.ariaLabel = "Graph. Arrow keys move between nodes; Enter opens one.";
    this.element.addEventListener("keydown", (event) => this.#onKey(event));
  }

  /** `room` is the size that the drawing should try to fit. The boxes are empty until painted. */
  draw(groups: Groups, room: Size) {
    const { boxes, boxOf } = boxesOf(groups);
    const parents = boxes.map((box) => box.parents.map((parent) => boxes.indexOf(parent)));
    const layered = arrange(parents);
    const fullest = Math.max(0, ...layered.layers.map(boxCount));
    const likelyScale = Math.min(0.8, room.width / (layered.layers.length * 220));
    const style = fullest * (ROOMY.height + ROOMY.gap) * likelyScale > room.height ? DENSE : ROOMY;
    const textWidth = ruler();
    for (const box of boxes) box.measure(style, textWidth);
    const layout = layOut(layered, boxes, style.gap, room);
    for (const [n, box] of boxes.entries()) this.#mount(Object.assign(box, layout.boxes[n]));

    this.#edges = boxes
      .flatMap((to) => to.parents.map((from) => ({ from, to })))
      .map((ends, n) => ({ ...ends, element: h("path", { d: layout.paths[n] }) }));
    this.boxes = boxes.sort((a, b) => a.x - b.x || a.y - b.y);
    this.#boxOf = boxOf;
    this.#resting = undefined;
    this.viewport.worldSize = layout;
    this.viewport.world.classList.toggle("dense", style === DENSE);
    const wires = h(
      "svg.wires",
      this.#edges.map((edge) => edge.element),
    );
    fill(
      this.viewport.world,
      wires,
      this.boxes.map((box) => box.element),
    );
    this.boxes[0]?.element.setAttribute("tabindex", "0");
    this.#highlight();
  }

  paint(graph: Graph) {
    for (const box of this.boxes) box.paint(graph);
    for (const { to, element } of this.#edges) {
      element.classList.toggle("flowing", to.state === "running");
    }
  }

  boxOf(node?: GraphNode): Box | undefined {
    return this.#boxOf.get(node);
  }

  select(selected?: Box) {
    for (const box of this.boxes) box.element.classList.toggle("chosen", box === selected);
  }

  /** Keeps one column's path highlighted or, without a path, stops doing so. */
  traceColumn(graph: Graph, path?: ColumnPath) {
    for (const box of this.boxes) {
      const names = box.node && (path?.above.get(box.node) ?? path?.below.get(box.node));
      box.tracedColumns = names ? [...names].join(", ") : "";
    }
    this.#resting = path && {
      own: this.boxOf(path.node),
      above: [...path.above.keys()],
      below: [...path.below.keys()],
    };
    this.paint(graph);
    this.#highlight(this.#resting);
  }

  /** Moves the box's element to its place, and makes it respond. */
  #mount(box: Box) {
    const { element, node, members, width, height } = box;
    const hover = () => {
      const [above, below] = [reachable(members, "parents"), reachable(members, "children")];
      this.#highlight({ own: box, above, below });
    };
    const rest = () => this.#highlight(this.#resting);
    const [left, top] = [box.x - width / 2, Math.round(box.y - height / 2)];
    element.classList.add(...(node ? [node.icon, `kind-${node.icon}`] : ["folder"]));
    element.dataset.id = box.key;
    element.style.cssText = `left:${left}px;top:${top}px;width:${width}px;height:${height}px`;
    element.onclick = () => this.#onPress(box);
    element.onpointerenter = hover;
    element.onpointerleave = rest;
    element.onblur = rest;
    element.onfocus = () => {
      for (const each of this.boxes) each.element.tabIndex = each === box ? 0 : -1;
      if (!element.matches(":focus-visible")) return;
      this.viewport.reveal(box);
      hover();
    };
  }

  #highlight(lit?: Highlight) {
    this.viewport.world.classList.toggle("tracing", Boolean(lit));
    for (const side of ["above", "below"] as const) {
      const boxes = new Set(lit?.[side].map((node) => this.boxOf(node)));
      for (const box of this.boxes) {
        box.element.classList.toggle(side, boxes.has(box) && box !== lit?.own);
      }
      for (const { from, to, element } of this.#edges) {
        element.classList.toggle(side, boxes.has(from) && boxes.has(to));
      }
    }
    for (const box of this.boxes) box.element.classList.toggle("traced", box === lit?.own);
  }

  #onKey(event: KeyboardEvent) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const box = this.boxes.find((each) => each.element === event.target);
    const zoom = { "+": 1.33, "=": 1.33, "-": 0.75 }[event.key];
    if (zoom) this.viewport.zoom(zoom);
    else if (event.key === "0") this.viewport.fit();
    else if (event.key.startsWith("Arrow")) {
      (box ? this.#beside(box, event.key) : this.boxes[0])?.element.focus({ preventScroll: true });
    } else return;
    event.preventDefault();
  }

  /** Left and right follow an edge where there is one. Up and down stay in the layer. */
  #beside(box: Box, key: string): Box | undefined {
    const isThatWay = ({ x, y }: Box) =>
      ({
        ArrowLeft: x < box.x,
        ArrowRight: x > box.x,
        ArrowUp: x === box.x && y < box.y,
        ArrowDown: x === box.x && y > box.y,
      })[key];
    const linked = { ArrowLeft: box.parents, ArrowRight: box.children }[key];
    const distance = (other: Box) => Math.hypot(other.x - box.x, other.y - box.y);
    const candidates = linked?.length ? linked : this.boxes.filter(isThatWay);
    return candidates.toSorted((a, b) => distance(a) - distance(b))[0];
  }
}

/** Gives a function that measures the width of text. */
function ruler() {
  const context = new OffscreenCanvas(1, 1).getContext("2d") as OffscreenCanvasRenderingContext2D;
  return (font: string, text: string) => {
    context.font = `${font} system-ui, sans-serif`;
    return context.measureText(text).width;
  };
}
