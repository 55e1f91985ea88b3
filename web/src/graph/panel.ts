// The panel beside the graph, which tells about one node a tab at a time, or lists a folder.

import { type Attributes, type Content, fill, h, iconButton, linkNodes, trusted } from "../dom.ts";
import { compareNames, counted } from "../wording.ts";
import { columnPath, type Link, lineageList } from "./column-lineage.ts";
import type { Explorer } from "./explorer.ts";
import { contentsOf } from "./folding.ts";
import type { GraphNode } from "./graph.ts";

const MOST_LISTED = 1000;

/** The kernel's reply to a question. `notes` and `error` are HTML. */
export type Reply<Answer = string> = { answer?: Answer; notes?: string; error?: string };

/** Where the panel gets its contents: from the kernel, or from the docs site's data. */
export interface PanelSource {
  tabs(node: GraphNode): string[];
  tabContent(node: GraphNode, tab: string): Promise<Content>;
  /** Runs or tests the node and, if `below`, its descendants. */
  act?(verb: string, node: GraphNode, below: boolean): Promise<unknown>;
  lineage?(node: GraphNode, column: string): Promise<Reply<Link[]>>;
  pageAddress?(node: GraphNode): string;
}

export class Panel {
  readonly element = h("aside.panel", { hidden: "", tabindex: -1 });
  node?: GraphNode;
  #tab = "About";
  readonly #tabs = h("div.tabs", { role: "tablist", onkeydown: stepThroughTabs });
  readonly #section = h("section", { role: "tabpanel", tabindex: 0 });
  readonly #explorer: Explorer;
  readonly #source: PanelSource;

  constructor(explorer: Explorer, source: PanelSource) {
    this.#explorer = explorer;
    this.#source = source;
  }

  showNode(node: GraphNode) {
    this.node = node;
    const tabs = this.#source.tabs(node);
    if (!tabs.includes(this.#tab)) this.#tab = tabs[0];
    const button = (tab: string) =>
      h("button", { role: "tab", onclick: () => this.#load(tab) }, tab);
    const contents = [this.#actions(node), fill(this.#tabs, tabs.map(button)), this.#section];
    this.#open(node.icon, node.name, `${node.kind} · ${node.folder}`, contents);
    this.#load();
  }

  /** Lists a folder that holds too much to be opened in the graph. */
  showFolder(folder: string, members: GraphNode[]) {
    this.node = undefined;
    const explorer = this.#explorer;
    const entries = [...contentsOf(folder, members)].map(([key, nodes]) => {
      const node = nodes[0].id === key ? nodes[0] : undefined;
      return { key, nodes, node, name: node?.name ?? key.slice(folder.length + 1) };
    });
    const listed = entries
      .sort((a, b) => compareNames(a.name, b.name))
      .slice(0, MOST_LISTED)
      .map(({ key, nodes, node, name }) =>
        h(
          "button.entry",
          { onclick: () => (node ? explorer.goTo(node) : explorer.narrowToFolder(key, nodes)) },
          explorer.graph.icon(node?.icon ?? "folder"),
          h("span", name),
          h("small", node ? node.note : counted(nodes.length, "node")),
          explorer.graph.glyph(explorer.graph.mostUrgent(nodes.map((each) => each.state))),
        ),
      );
    const more = entries.length > MOST_LISTED && h("p.aside", "Search finds the others.");
    this.#open("folder", folder, counted(members.length, "node"), h("section", listed, more));
  }

  hide() {
    this.node = undefined;
    this.element.hidden = true;
  }

  async #load(tab = this.#tab) {
    const { node } = this;
    if (!node) return;
    this.#tab = tab;
    this.#explorer.traceColumn();
    for (const button of this.#tabs.querySelectorAll("button")) {
      button.setAttribute("aria-selected", String(button.textContent === tab));
      button.tabIndex = button.textContent === tab ? 0 : -1;
    }
    const waiting = h("p.aside", "Loading…");
    fill(this.#section, waiting);
    const content = await this.#source.tabContent(node, tab);
    if (!waiting.isConnected) return; // Another tab or node was chosen meanwhile.
    linkNodes(fill(this.#section, content), (id) => this.#linkTo(id));
    for (const name of this.#source.lineage ? this.#section.querySelectorAll("code.column") : []) {
      const button = h("button.column", { title: "Trace this column" }, name.textContent);
      button.onclick = () => this.#trace(node, button);
      name.replaceWith(button);
    }
  }

  #open(icon: string, name: string, detail: string, contents: Content) {
    const heading = h("div", h("h2", name), h("small", detail));
    const title = h("div.title", this.#explorer.graph.icon(icon), heading);
    const deselect = () => this.#explorer.select();
    const close = iconButton("Close (Esc)", "M3.5 3.5l9 9M12.5 3.5l-9 9", deselect);
    fill(this.element, h("header", title, close), contents);
    this.element.setAttribute("aria-label", name);
    this.element.hidden = false;
  }

  #linkTo(id: string): Attributes | undefined {
    const node = this.#explorer.graph.byId.get(id);
    if (!node) return undefined;
    const onclick = (event: Event) => {
      event.preventDefault();
      event.stopPropagation();
      this.#explorer.goTo(node);
    };
    return { href: "#", onclick };
  }

  #actions(node: GraphNode) {
    const { act, pageAddress } = this.#source;
    const below = h("input", { type: "checkbox" });
    const buttons = { run: h("button.button.primary", "Run"), test: h("button.button", "Test") };
    for (const [verb, button] of Object.entries(buttons)) {
      button.onclick = async () => {
        buttons.run.disabled = buttons.test.disabled = true;
        this.element.focus({ preventScroll: true });
        await act?.(verb, node, below.checked);
        buttons.run.disabled = buttons.test.disabled = false;
        this.#load();
      };
    }
    const canAct = act && node.kind !== "exposure";
    const onclick = () => this.#explorer.narrowTo(node);
    return h(
      "div.actions",
      canAct && [buttons.run, buttons.test, h("label", below, "and all below")],
      pageAddress && h("a.button", { href: pageAddress(node) }, "Open its page"),
      h("button.button", { title: "Draw only what is above and below it", onclick }, "Focus"),
    );
  }

  /** Shows the lineage of the column that `button` names, or hides it if it is already shown. */
  async #trace(node: GraphNode, button: HTMLElement) {
    const [row, shown] = [button.closest("tr"), this.#section.querySelector(".lineage")];
    const isClosing = shown?.parentElement === row;
    shown?.remove();
    this.#explorer.traceColumn();
    if (isClosing || !row || !this.#source.lineage) return;
    const column = button.textContent;
    const cell = row.appendChild(h("td.lineage", h("small", "Tracing…")));
    const { answer, error, notes } = await this.#source.lineage(node, column);
    if (!cell.isConnected) return;
    fill(cell, trusted(error ?? notes), answer && lineageList(answer));
    this.#section.scrollTop = row.offsetTop;
    if (answer) this.#explorer.traceColumn(columnPath(this.#explorer.graph, node, column, answer));
  }
}

function stepThroughTabs(event: KeyboardEvent) {
  const { previousElementSibling, nextElementSibling } = event.target as Element;
  const tab = { ArrowLeft: previousElementSibling, ArrowRight: nextElementSibling }[event.key];
  if (!(tab instanceof HTMLElement)) return;
  tab.focus();
  tab.click();
}
