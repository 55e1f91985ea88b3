"""Building HTML in which text stays text: only a t-string's own words are taken for markup."""

import re
from collections.abc import Callable, Iterable
from html import escape, unescape
from string.templatelib import Template

from markupsafe import Markup

# Our markup escapes `<` and `>` everywhere but around a tag, and `"` in an attribute.
_TAG = re.compile("(<[^>]*>)")
_WORDED_ATTRIBUTE = re.compile(r' (title|href|src|alt)="([^"]*)"')


def html(template: Template) -> Markup:
    """Escapes what a t-string interpolates. An attribute's value must be in double quotes.

    Between tags, `Markup` and other t-strings stay markup, the items of an iterable are joined, and
    None and False are left out.
    """
    return Markup(_flat(template))


def joined(*children: object) -> Markup:
    return Markup(_flat(children))


def folded(title: str, content: object) -> Markup:
    return html(t'<details class="fold"><summary>{title}</summary>{content}</details>')


def spaced(children: Iterable[object]) -> Markup:
    """Joins with real spaces, since GitHub shows a notebook's HTML without its styles."""
    return Markup(" ".join(filter(None, map(_flat, children))))


def rewritten(markup: Markup, rewrite: Callable[[str], str]) -> Markup:
    """Applies `rewrite` to the unescaped text of `markup`, and leaves its tags as they are."""

    def attribute(found: re.Match[str]) -> str:
        return f' {found[1]}="{escape(rewrite(unescape(found[2])))}"'

    return Markup(
        "".join(
            _WORDED_ATTRIBUTE.sub(attribute, part) if n % 2 else _flat(rewrite(unescape(part)))
            for n, part in enumerate(_TAG.split(str(markup)))
        )
    )


def _flat(child: object) -> str:
    if isinstance(child, Markup):
        return str(child)
    if isinstance(child, str):
        return escape(child, quote=False)
    if isinstance(child, Template):
        text, in_tag = child.strings[0], False
        for before, value, after in zip(
            child.strings, child.values, child.strings[1:], strict=False
        ):
            in_tag = before.rfind("<") > before.rfind(">") or (in_tag and ">" not in before)
            text += (escape(str(value)) if in_tag else _flat(value)) + after
        return text
    if isinstance(child, Iterable):
        return "".join(map(_flat, child))
    return "" if child is None or child is False else escape(str(child), quote=False)
