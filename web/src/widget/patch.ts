/** The HTML with which each element arrived, before the user opened or paged anything in it. */
const original = new WeakMap<Element, string>();

/** Replaces only the children that differ, so that what the user opened stays as a run goes on. */
export function patch(shown: Element, wanted: ParentNode) {
  const [before, after] = [[...shown.children], [...wanted.children]];
  for (const [place, element] of after.entries()) {
    const old = before.at(place);
    let next = element;
    if (element.matches(".lines, .scroll")) {
      next = old?.className === element.className ? old : (element.cloneNode() as Element);
      patch(next, element);
    } else if (old && original.get(old) === element.outerHTML) next = old;
    else original.set(element, element.outerHTML);
    if (!old) shown.append(next);
    else if (old !== next) old.replaceWith(next);
  }
  for (const extra of before.slice(after.length)) extra.remove();
}
