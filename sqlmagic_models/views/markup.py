"""Building HTML in which text stays text: only what `h` made is taken for markup."""

import re
from collections.abc import Callable, Iterable
from html import escape, unescape

from markupsafe import Markup

# Our markup escapes `<` and `>` everywhere but around a tag, and `"` in an attribute.
_TAG = re.compile("(<[^>]*>)")
_WORDED_ATTRIBUTE = re.compile(r' (title|href|src|alt)="([^"]*)"')


def h(element: str, *children: object, **attributes: object) -> Markup:
    """`h("p.note.dim", text, data_id=1)`. An attribute that is None or False is left out."""
    name, *classes = element.split(".")
    written = f' class="{" ".join(classes)}"' if classes else ""
    for key, value in attributes.items():
        if value is not None and value is not False:
            written += f' {key.replace("_", "-")}="{"" if value is True else escape(str(value))}"'
    ending = "" if name in ("img", "link", "meta") else f"</{name}>"
    return Markup(f"<{name}{written}>{_flat(children)}{ending}")


def joined(*children: object) -> Markup:
    return Markup(_flat(children))


def spaced(children: Iterable[object], between: str = " ") -> Markup:
    """With real spaces, since GitHub shows a notebook's HTML without its styles."""
    return Markup(between.join(filter(None, map(_flat, children))))


def reworded(markup: Markup, reword: Callable[[str], str]) -> Markup:
    """With `reword` applied to what it says, as that reads once unescaped, and to no tag."""

    def attribute(found: re.Match[str]) -> str:
        return f' {found[1]}="{escape(reword(unescape(found[2])))}"'

    return Markup(
        "".join(
            _WORDED_ATTRIBUTE.sub(attribute, part) if n % 2 else _flat(reword(unescape(part)))
            for n, part in enumerate(_TAG.split(str(markup)))
        )
    )


def _flat(child: object) -> str:
    if isinstance(child, Markup):
        return str(child)
    if isinstance(child, str):
        return escape(child, quote=False)
    if isinstance(child, Iterable):
        return "".join(map(_flat, child))
    return "" if child is None or child is False else escape(str(child), quote=False)
