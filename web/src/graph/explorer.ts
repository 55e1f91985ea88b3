// The whole graph view, as the widgets and the docs site show it: toolbar, canvas and panel.

import { type Content, fill, h, iconButton } from "../dom.ts";
import { isSearchKey, type Match, rankName, searchBox } from "../search.ts";
import { counted } from "../wording.ts";
import type { Box } from "./boxes.ts";
import { Canvas } from "./canvas.ts";
import type { ColumnPath } from "./column-lineage.ts";
import { Folding, MOST_BOXES_AT_FIRST } from "./folding.ts";
import { Graph, type GraphNode, lineageOf } from "./graph.ts";
import { Panel, type PanelSource } from "./panel.ts";

// The smallest scales at which a graph is first shown, and at which a selected box is.
const OVERVIEW_SCALE = 0.45;
const LEGIBLE_SCALE = 0.7;
const FULL_SCREEN_ICON = "M9.5 2H14v4.5M14 2 9.5 6.5M6.5 14H2V9.5M2 14l4.5-4.5";

export interface ExplorerOptions {
  /** These go in a toolbar beside the search field. Without them, there is no toolbar. */
  tools?: Content[];
  /** The target to name in the toolbar. */
  target?(): string;
  /** A click on a node calls this in place of opening the panel. */
  onOpen?(node: GraphNode): void;
  maxHeight?: number;
}

export class Explorer {
  readonly element: HTMLElement;
  /** The part below the toolbar. */
  readonly stage: HTMLElement;
  graph = new Graph();
  #nodes: GraphNode[] = [];
  #folding = new Folding([]);
  /** The selector or folder to which the user has narrowed the drawing. */
  #narrowedTo = "";
  readonly #options: ExplorerOptions;
  readonly #panel: Panel;
  readonly #canvas = new Canvas((box) => this.#press(box));
  readonly #search = searchBox("Find a node ( / )", (words) => this.#find(words));
  readonly #crumbs = h("div.corner.crumbs");
  readonly #summary = h("span.end");
  readonly #empty = h("p.aside", { hidden: "" }, "There is nothing to draw.");

  constructor(source: PanelSource, options: ExplorerOptions) {
    this.#options = options;
    this.#panel = new Panel(this, source);
    this.#canvas.element.append(this.#crumbs, this.#empty);
    if (document.fullscreenEnabled) {
      const toggle = () =>
        this.element.matches(":fullscreen")
          ? document.exitFullscreen()
          : this.element.requestFullscreen();
      this.#canvas.viewport.controls.append(iconButton("Full screen", FULL_SCREEN_ICON, toggle));
    }
    this.stage = h("div.stage", this.#canvas.element, this.#panel.element);
    this.element = h(
      "div.explorer",
      { onkeydown: (event) => this.#onKey(event) },
      options.tools && h("div.toolbar", this.#search.element, options.tools, this.#summary),
      this.stage,
    );
  }

  /** Draws `nodes` of `graph`. The selected node stays selected, if it is still there. */
  show(graph: Graph, nodes = graph.nodes, pinned?: GraphNode) {
    const selected = this.#panel.node && graph.byId.get(this.#panel.node.id);
    this.graph = graph;
    this.#nodes = nodes;
    this.#narrowedTo = "";
    this.#fold(nodes, pinned ?? selected);
    this.#canvas.select(this.#canvas.boxOf(pinned));
    if (selected) this.select(selected);
    else this.#panel.hide();
  }

  /** Shows the nodes' current badges, and keeps the layout. */
  repaint() {
    this.#canvas.paint(this.graph);
    const { nodes, states } = this.graph;
    const chips = ["failed", "stale"].map((state) => {
      const count = nodes.filter((n) => n.state === state || n.testsState === state).length;
      const [symbol, words] = states[state];
      return count > 0 && [h(`span.chip.is-${state}`, `${symbol} ${count} ${words}`), " "];
    });
    const facts = [counted(nodes.length, "node"), this.#options.target?.()];
    fill(this.#summary, chips, facts.filter(Boolean).join(" · "));
  }

  /** Opens the panel on a node that has a box of its own or, without a node, closes it. */
  select(node?: GraphNode) {
    const before = this.#canvas.boxOf(this.#panel.node);
    const box = this.#canvas.boxOf(node);
    this.#canvas.select(box);
    this.traceColumn();
    if (node) {
      this.#panel.showNode(node);
      this.#canvas.viewport.fit(LEGIBLE_SCALE, box);
    } else {
      this.#panel.hide();
      this.#canvas.viewport.fit(OVERVIEW_SCALE, before);
      before?.element.focus({ preventScroll: true });
    }
  }

  traceColumn(path?: ColumnPath) {
    this.#canvas.traceColumn(this.graph, path);
  }

  /** Selects a node that may be inside a folder, or outside what is drawn. */
  goTo(node: GraphNode) {
    if (this.#options.onOpen) return this.#options.onOpen(node);
    if (this.#canvas.boxOf(node)?.node) this.select(node);
    else this.narrowTo(node);
    this.#canvas.boxOf(node)?.element.focus({ preventScroll: true });
  }

  narrowTo(node: GraphNode) {
    this.#narrowedTo = `+${node.name}+`;
    this.#fold(lineageOf(node), node);
    this.select(node);
  }

  /** Draws the folder's nodes, with their parents and children if there is room for those too. */
  narrowToFolder(folder: string, members: GraphNode[]) {
    const near = new Set([...members, ...members.flatMap((n) => [...n.parents, ...n.children])]);
    this.#narrowedTo = `${folder}/`;
    this.#fold(near.size <= MOST_BOXES_AT_FIRST ? [...near] : members);
  }

  #fold(nodes: GraphNode[], pinned?: GraphNode) {
    this.#folding = new Folding(nodes, pinned);
    this.#draw();
    this.#canvas.viewport.fit(OVERVIEW_SCALE, this.#canvas.boxOf(pinned));
  }

  #draw() {
    const canvas = this.#canvas;
    const { maxHeight = 600 } = this.#options;
    const hadFocus = canvas.element.matches(":focus-within");
    // A widget is drawn before it is in the page, and so has to guess its width.
    const width = canvas.element.clientWidth || Math.min(1000, innerWidth * 0.7);
    const height = this.element.matches(".tall, :fullscreen") ? this.stage.clientHeight : maxHeight;
    canvas.draw(this.#folding.groups(), { width: width - 50, height: height - 50 });
    if (hadFocus) canvas.element.focus({ preventScroll: true });
    this.#empty.hidden = canvas.boxes.length > 0;
    const fitting = Math.max(130, Math.min(maxHeight, canvas.viewport.naturalHeight(width)));
    this.stage.style.setProperty("--height", `${Math.round(fitting)}px`);
    canvas.select(canvas.boxOf(this.#panel.node));
    const crumb = (label: string, title: string, onclick: () => void) =>
      h("button.button", { title, onclick }, `${label}  ✕`);
    const widen = () => this.show(this.graph, this.#nodes);
    fill(
      this.#crumbs,
      this.#narrowedTo && crumb(this.#narrowedTo, "Draw everything again", widen),
      [...this.#folding.opened].map((folder) =>
        crumb(`${folder}/`, "Fold it again", () => this.#closeFolder(folder)),
      ),
    );
    this.repaint();
  }

  #closeFolder(folder: string) {
    this.#folding.close(folder);
    this.#draw();
    this.#canvas.viewport.fit(OVERVIEW_SCALE);
  }

  #press(box: Box) {
    if (box.node) {
      this.goTo(box.node);
    } else if (this.#folding.open(box.key)) {
      this.#draw();
      this.#canvas.viewport.fit(LEGIBLE_SCALE, this.#canvas.boxOf(box.members[0]));
    } else {
      this.#panel.showFolder(box.key, box.members);
      this.#canvas.select(box);
      this.#canvas.viewport.fit(OVERVIEW_SCALE, box);
    }
  }

  #find(words: string[]): Match[] {
    return this.graph.nodes.flatMap((node) => {
      const rank = rankName(node.name, words);
      if (rank === null) return [];
      const icon = () => this.graph.icon(node.icon);
      return { rank, icon, name: node.name, detail: node.folder, pick: () => this.goTo(node) };
    });
  }

  #onKey(event: KeyboardEvent) {
    if (event.key === "Escape" && !this.#panel.element.hidden) this.select();
    else if (isSearchKey(event) && this.#search.field.isConnected) this.#search.field.focus();
    else return;
    event.preventDefault();
    event.stopPropagation();
  }
}
