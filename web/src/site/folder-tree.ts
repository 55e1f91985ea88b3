// The docs site's tree of folders. A folder's entries are made when it is first opened.

import { type Content, fill, h } from "../dom.ts";
import { compareNames } from "../wording.ts";
import type { Page } from "./pages.ts";

/** A site with no more pages than this starts with every folder open. */
const FEW_PAGES = 25;

class Folder {
  readonly subfolders = new Map<string, Folder>();
  readonly pages: Page[] = [];
  readonly element = h("details");
  readonly list = h("div");
  /** Includes the pages of its subfolders. */
  pageCount = 0;
}

export class FolderTree {
  readonly #root = new Folder();
  readonly element = this.#root.list;
  readonly #linkTo: (page: Page) => Element;

  constructor(pages: Page[], linkTo: (page: Page) => Element) {
    this.#linkTo = linkTo;
    for (const page of pages) {
      const folders = this.#foldersOf(page);
      for (const folder of folders) folder.pageCount++;
      folders[folders.length - 1].pages.push(page);
    }
    this.#open(this.#root);
    const models = this.#root.subfolders.get("models");
    if (pages.length <= FEW_PAGES) for (const page of pages) this.reveal(page);
    else if (models) this.#open(models);
  }

  reveal(page: Page) {
    for (const folder of this.#foldersOf(page)) this.#open(folder);
  }

  /** The folders that lead to `page`, from the outermost. Those that are missing are made. */
  #foldersOf(page: Page): Folder[] {
    let parent = this.#root;
    return page.folder.split("/").map((name) => {
      const folder = parent.subfolders.get(name) ?? new Folder();
      parent.subfolders.set(name, folder);
      parent = folder;
      return folder;
    });
  }

  #open(folder: Folder) {
    if (!folder.list.firstChild) fill(folder.list, this.#entries(folder));
    folder.element.open = true;
  }

  #entries({ subfolders, pages }: Folder): Content {
    const folders = [...subfolders]
      .sort(([a], [b]) => Number(b === "models") - Number(a === "models") || compareNames(a, b))
      .map(([name, folder]) => {
        const summary = h("summary.entry", h("span", name), h("small", String(folder.pageCount)));
        folder.element.addEventListener("toggle", () => folder.element.open && this.#open(folder));
        return fill(folder.element, summary, folder.list);
      });
    return [folders, pages.sort((a, b) => compareNames(a.name, b.name)).map(this.#linkTo)];
  }
}
