// The pages of the docs site: their addresses, and how a search finds them.

import { rankName } from "../search.ts";

/** A node's or a macro's page, as site.py writes it. */
export interface Page {
  id: string;
  name: string;
  kind: string;
  icon: string;
  path: string;
  folder: string;
  description: string;
  /** The HTML under each heading. */
  sections: Record<string, string>;
  tags?: string[];
  columns?: string[];
}

/** Addresses are those of dbt's own site, so that links in descriptions keep working. */
export function addressOf({ id }: { id: string }): string {
  return `#!/${id.split(".")[0]}/${encodeURIComponent(id)}`;
}

/** Matches a page by its name, or else by a column, a tag, its description or another section. */
export function matchPage(page: Page, words: string[]): { rank: number; detail: string } | null {
  const rank = rankName(page.name, words);
  if (rank !== null) return { rank, detail: page.folder };
  const has = (text: string) => rankName(text, words) !== null;
  const [column, tag] = [page.columns?.find(has), page.tags?.find(has)];
  if (column || tag) return { rank: 4, detail: column ? `column ${column}` : `tag ${tag}` };
  if (has(page.description)) return { rank: 5, detail: "in its description" };
  const section = sectionTexts(page).find(([name, text]) => name !== "About" && has(text));
  return section ? { rank: 6, detail: `in its ${section[0].toLowerCase()}` } : null;
}

const knownTexts = new WeakMap<Page, string[][]>();

function sectionTexts(page: Page): string[][] {
  const texts =
    knownTexts.get(page) ??
    Object.entries(page.sections).map(([name, html]) => [name, textOf(html)]);
  knownTexts.set(page, texts);
  return texts;
}

/** Parsing the HTML of thousands of pages would hold up the first key of a search. */
function textOf(html: string): string {
  return html
    .replace(/<thead>.*?<\/thead>|<[^>]*>/g, "")
    .replaceAll("&lt;", "<")
    .replaceAll("&gt;", ">")
    .replaceAll("&amp;", "&");
}
