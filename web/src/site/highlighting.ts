// A site has thousands of pages and few are opened, so its code is coloured when it is shown.

import hljs from "highlight.js/lib/core";
import python from "highlight.js/lib/languages/python";
import sql from "highlight.js/lib/languages/sql";

hljs.registerLanguage("python", python);
hljs.registerLanguage("sql", sql);
hljs.registerLanguage("sql+jinja", () => ({
  subLanguage: "sql",
  contains: [
    { scope: "comment", begin: /\{#/, end: /#\}/ },
    { scope: "template-tag", begin: /\{[{%]/, end: /[%}]\}/ },
  ],
}));

/** Colours each block of code that names its language. */
export function withColours(section: DocumentFragment): DocumentFragment {
  for (const block of section.querySelectorAll<HTMLElement>("pre[data-language]")) {
    const language = block.dataset.language ?? "sql";
    block.innerHTML = hljs.highlight(block.textContent, { language }).value;
  }
  return section;
}
