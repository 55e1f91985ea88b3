// Helpers for making elements. A string always becomes text; markup comes only from `trusted`.

const SVG = "http://www.w3.org/2000/svg";

/** Lists are flattened, and falsy values are left out. */
export type Content = Node | string | false | null | undefined | Content[];

type Listeners = {
  [Name in keyof HTMLElementEventMap as `on${Name}`]?: (event: HTMLElementEventMap[Name]) => void;
};
export type Attributes = Listeners & Record<string, unknown>;

type Tag<Spec> = Spec extends `${infer Name}.${string}` ? Name : Spec;
type Elements = HTMLElementTagNameMap & Pick<SVGElementTagNameMap, "svg" | "path">;
type ElementOf<Spec> = Elements[Tag<Spec> & keyof Elements];

/** Makes an element, as in `h("button.primary", { onclick, title: "Run" }, "Run")`. */
export function h<Spec extends string>(
  spec: Spec,
  first?: Attributes | Content,
  ...rest: Content[]
): ElementOf<Spec> {
  const [name, ...classes] = spec.split(".");
  const isSvg = name === "svg" || name === "path";
  const element = isSvg ? document.createElementNS(SVG, name) : document.createElement(name);
  if (classes.length) element.classList.add(...classes);
  for (const [key, value] of isAttributes(first) ? Object.entries(first) : []) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value as EventListener);
    else element.setAttribute(key, String(value));
  }
  return fill(element, !isAttributes(first) && first, rest) as ElementOf<Spec>;
}

function isAttributes(value: Attributes | Content): value is Attributes {
  return value?.constructor === Object;
}

/** Replaces the children of `element`. */
export function fill<Parent extends Element>(element: Parent, ...children: Content[]): Parent {
  element.replaceChildren(...flattened(children));
  return element;
}

function flattened(content: Content): (Node | string)[] {
  return Array.isArray(content) ? content.flatMap(flattened) : content ? [content] : [];
}

/** Parses HTML from the Python package, which has escaped all of the user's text in it. */
export function trusted(html = ""): DocumentFragment {
  const template = document.createElement("template");
  template.innerHTML = html;
  for (const link of template.content.querySelectorAll("a[href^='http']")) {
    Object.assign(link, { target: "_blank", rel: "noopener noreferrer" });
  }
  return template.content;
}

/** Turns each node's name in `content` into a link, if `link` gives attributes for its id. */
export function linkNodes(content: Element, link: (id: string) => Attributes | undefined): Element {
  for (const name of content.querySelectorAll<HTMLElement>("span[data-node]")) {
    const attributes = link(name.dataset.node ?? "");
    if (attributes) name.replaceWith(h("a.tag", attributes, name.textContent));
  }
  return content;
}

export function svgIcon(path: string) {
  return h("svg", { viewBox: "0 0 16 16", "aria-hidden": "true" }, h("path", { d: path }));
}

export function iconButton(label: string, path: string, onclick: () => void) {
  return h("button.button.square", { title: label, "aria-label": label, onclick }, svgIcon(path));
}
