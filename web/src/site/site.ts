// The docs site, made from the data that site.py puts in the page.

import { fill, h, iconButton, linkNodes, trusted } from "../dom.ts";
import { Explorer } from "../graph/explorer.ts";
import { type Badge, Graph, type GraphData, type GraphNode, lineageOf } from "../graph/graph.ts";
import type { PanelSource } from "../graph/panel.ts";
import { isSearchKey, type Match, searchBox } from "../search.ts";
import { FolderTree } from "./folder-tree.ts";
import { withColours } from "./highlighting.ts";
import { addressOf, matchPage, type Page } from "./pages.ts";

const OVERVIEW = "#!/overview";
const GRAPH = "#!/graph";

interface SiteData {
  project: string;
  written: string;
  overview: string;
  /** Each is like "3 models". */
  counts: string[];
  pages: Page[];
  graph: GraphData;
  badges: Badge[];
}

class Site {
  readonly #data: SiteData;
  readonly #pages: Map<string, Page>;
  readonly #graph: Graph;
  readonly #tree: FolderTree;
  readonly #nav: HTMLElement;
  readonly #main = h("main", { tabindex: -1 });
  readonly #panelSource: PanelSource = {
    tabs: (node) => Object.keys(this.#sectionsOf(node)),
    tabContent: async (node, tab) => withColours(trusted(this.#sectionsOf(node)[tab])),
    pageAddress: addressOf,
  };

  constructor(data: SiteData) {
    this.#data = data;
    this.#pages = new Map(data.pages.map((page) => [page.id, page]));
    this.#graph = new Graph(data.graph);
    this.#graph.setBadges(data.badges);
    const entry = (href: string, icon: string, name: string) =>
      h("a.entry", { href, title: name }, this.#graph.icon(icon), h("span", name));
    this.#tree = new FolderTree(data.pages, (page) => entry(addressOf(page), page.icon, page.name));
    const fixed = [entry(OVERVIEW, "home", "Overview"), entry(GRAPH, "graph", "Graph")];
    this.#nav = h("nav", fixed, h("hr"), this.#tree.element);
  }

  start() {
    const search = searchBox("Search ( / )", (words) => this.#find(words));
    const theme = iconButton("Light or dark", "M8 2a6 6 0 1 0 6 6 4.5 4.5 0 0 1-6-6z", switchTheme);
    const header = h("header", h("a", { href: OVERVIEW }, this.#data.project), theme);
    document.body.append(h("aside", header, search.element, this.#nav), this.#main);
    addEventListener("keydown", (event) => {
      if (!isSearchKey(event)) return;
      event.preventDefault();
      search.field.focus();
    });
    addEventListener("hashchange", () => {
      this.#route();
      this.#main.focus();
    });
    this.#route();
  }

  #route() {
    const wanted = location.hash.replace(/[?].*|(?<=.)#.*/, "");
    const page = this.#data.pages.find(
      (each) => wanted === addressOf(each) || wanted.endsWith(`/${each.id}`),
    );
    if (page) this.#showPage(page);
    else if (wanted === GRAPH) this.#showGraph();
    else this.#showOverview(wanted.length > 3 && wanted !== OVERVIEW);
    this.#main.scrollTop = 0;
    document.title = [page?.name, this.#data.project].filter(Boolean).join(" · ");
    const current = page ? addressOf(page) : wanted || OVERVIEW;
    for (const link of this.#nav.querySelectorAll("a")) {
      link.ariaCurrent = link.hash === current ? "page" : null;
    }
    this.#nav.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  }

  #showOverview(isPageMissing: boolean) {
    const { project, written, counts, overview } = this.#data;
    const tiles = counts
      .map((each) => each.split(" "))
      .map(([n, noun]) => h("div", h("strong", n), noun));
    const explorer = this.#smallGraph();
    const article = h(
      "article",
      isPageMissing && h("p.aside", { role: "alert" }, "There is no such page."),
      h("h1", project),
      h("small", `Written ${written}`),
      h("div.counts", tiles),
      overview && h("section", trusted(overview)),
      h("section", h("h3", "Graph"), explorer.element),
      this.#finalNodes(),
    );
    fill(this.#main, article);
    explorer.show(this.#graph);
  }

  /** Lists the nodes that no model reads, which are what most readers have come for. */
  #finalNodes() {
    const nodes = this.#graph.nodes.filter(
      (node) => node.parents.length && node.children.every((child) => child.kind === "exposure"),
    );
    if (nodes.length === 0 || nodes.length > 40) return null;
    const rows = nodes.map((node) => {
      const opening = trusted(this.#sectionsOf(node).About).querySelector("p");
      return h(
        "tr",
        h("td", h("a.column", { href: addressOf(node) }, node.name)),
        h("td", h("small", node.kind)),
        h("td", opening?.closest(".prose") && opening),
      );
    });
    return h("section", h("h3", "What it builds"), h("table.columns", h("tbody", rows)));
  }

  #showGraph() {
    const explorer = new Explorer(this.#panelSource, { tools: [] });
    explorer.element.classList.add("tall");
    fill(this.#main, explorer.element);
    explorer.show(this.#graph);
  }

  #showPage(page: Page) {
    const node = this.#graph.byId.get(page.id);
    const near = node ? legibleLineage(node) : [];
    const explorer = near.length > 1 ? this.#smallGraph() : null;
    const { About, ...others } = page.sections;
    const detail = h("small", `${page.kind} · `, h("code", page.path));
    const article = h(
      "article",
      h("div.title", this.#graph.icon(page.icon), h("div", h("h2", page.name), detail)),
      h("section", trusted(About)),
      explorer && h("section", h("h3", "Lineage"), explorer.element),
      Object.entries(others).map(([name, html]) =>
        h("section", h("h3", name), withColours(trusted(html))),
      ),
    );
    linkNodes(article, (id) => (this.#pages.has(id) ? { href: addressOf({ id }) } : undefined));
    fill(this.#main, article);
    explorer?.show(this.#graph, near, node);
    this.#tree.reveal(page);
  }

  #sectionsOf(node: GraphNode): Page["sections"] {
    return this.#pages.get(node.id)?.sections ?? {};
  }

  #smallGraph(): Explorer {
    return new Explorer(this.#panelSource, { onOpen: visit, maxHeight: 420 });
  }

  #find(words: string[]): Match[] {
    return this.#data.pages.flatMap((page) => {
      const match = matchPage(page, words);
      const icon = () => this.#graph.icon(page.icon);
      return match ? { ...match, icon, name: page.name, pick: () => visit(page) } : [];
    });
  }
}

function visit(page: { id: string }) {
  location.hash = addressOf(page);
}

/** Goes as many steps up and down from `node` as stay easy to read. */
function legibleLineage(node: GraphNode): GraphNode[] {
  const choices = [Infinity, 3, 2].map((steps) => lineageOf(node, steps));
  return choices.find((nodes) => nodes.length <= 20) ?? lineageOf(node, 1);
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme
    ? dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

new Site(JSON.parse(document.getElementById("data")?.textContent ?? "")).start();
