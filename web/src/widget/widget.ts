// Shows the state of a LiveWidget from notebook/widgets.py.

import type { AnyModel } from "@anywidget/types";
import { fill, h, trusted } from "../dom.ts";
import { Explorer } from "../graph/explorer.ts";
import { Graph } from "../graph/graph.ts";
import type { PanelSource, Reply } from "../graph/panel.ts";
import { loadFailingRowsOnOpen } from "./failing-rows.ts";
import { type Ask, connect } from "./kernel.ts";
import { patch } from "./patch.ts";

export type Assets = { script: string; styles: string; scheme: string };
export type State = {
  assets: string;
  key: string;
  head: string;
  body: string;
  graph: string;
  badges: string;
  is_dag: boolean;
  selector: string;
  target: string;
};

export function render(model: AnyModel<State>, el: HTMLElement, assets: AnyModel<Assets>) {
  const ask = connect(model);
  const [head, body, trouble] = [h("div"), h("div.body"), h("div.trouble", { role: "alert" })];
  const report = ({ error, notes }: Reply) => fill(trouble, trusted(error ?? notes));
  const explorer = model.get("is_dag")
    ? dagExplorer(model, ask, report)
    : new Explorer(kernelSource(ask), { maxHeight: 480 });
  explorer.stage.before(trouble);
  const card = h("div.sm.sm-card", head, explorer.element, body);
  loadFailingRowsOnOpen(card, ask);

  // The shadow root keeps Jupyter's styles out, and the attribute keeps its shortcuts off our keys.
  const key = model.get("key");
  const host = h("div.sm-live", { "data-live": key, "data-lm-suppress-shortcuts": "true" });
  host.attachShadow({ mode: "open" }).append(h("style", assets.get("styles")), card);
  fill(el, h("style", assets.get("scheme"), ruleHidingStillCopy(key)), host);

  let drawn = "";
  const update = () => {
    patch(head, trusted(model.get("head")));
    patch(body, trusted(model.get("body")));
    const json = model.get("graph");
    explorer.element.hidden = !json;
    if (!json) return;
    const graph = json === drawn ? explorer.graph : new Graph(JSON.parse(json));
    drawn = json;
    graph.setBadges(JSON.parse(model.get("badges")));
    if (graph === explorer.graph) explorer.repaint();
    else explorer.show(graph);
  };
  model.on("change", update);
  // When the kernel is gone, emptying the element brings the still copy back.
  model.on("comm_live_update", () => fill(el));
  update();
}

/** In JupyterLab the rule holds only within the cell, since a copied notebook has the same key. */
function ruleHidingStillCopy(key: string): string {
  const still = `[data-still="${key}"]`;
  const inLab = `.jp-OutputArea-child:has([data-live="${key}"]) ~ :has(${still})`;
  return `${inLab}, ${still}:not(.jp-OutputArea *) { display: none; }`;
}

function kernelSource(ask: Ask): PanelSource {
  return {
    tabs({ kind }) {
      if (kind === "exposure") return ["About"];
      const code = kind === "seed" || kind === "source" ? [] : ["Code"];
      return ["About", "Columns", ...code, "Rows", "Tests"];
    },
    async tabContent(node, tab) {
      const { answer, notes, error } = await ask(tab, { node: node.id });
      return trusted(error ?? `${notes}${answer}`);
    },
    lineage: (node, column) => ask("lineage", { node: node.id, column }),
  };
}

/** The explorer of `%dbt dag` also has a selector box, and buttons to run and test a node. */
function dagExplorer(model: AnyModel<State>, ask: Ask, report: (reply: Reply) => void): Explorer {
  const field = h("input.field", {
    value: model.get("selector"),
    placeholder: "Selector, such as +orders",
    "aria-label": "Selector. Enter draws the graph again.",
    spellcheck: "false",
  });
  field.addEventListener("keydown", async ({ key }) => {
    if (key === "Enter") report(await ask("dag", { selector: field.value }));
  });
  const source: PanelSource = {
    ...kernelSource(ask),
    act: async (verb, node, below) => report(await ask(verb, { node: node.id, below })),
  };
  return new Explorer(source, { tools: [field], target: () => model.get("target") });
}
