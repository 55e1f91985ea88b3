"""SQL, Jinja and Python with their keywords, strings and comments marked.

Pygments would take longer than the rest of a `%%model` cell, and most of `docs generate`.
"""

import re
from html import escape

from markupsafe import Markup

from sqlmagic_models.views.markup import h

_SQL_WORDS = """all and as asc between by case cast create cross desc distinct else end except
exists false filter from full group having ilike in inner intersect interval is join lateral left
like limit not null offset on or order outer over partition qualify recursive right select table
then true union unnest using values view when where window with"""
_PYTHON_WORDS = """and as def elif else False for from if import in is lambda None not or return
True while with"""

# Each group is named for its element. Bold and italic still read well where styles are dropped.
_SQL = re.compile(
    r"(?P<i>--[^\n]*|/\*.*?(?:\*/|\Z)|\{#.*?(?:#\}|\Z))"
    r"|(?P<var>\{\{.*?(?:\}\}|\Z)|\{%.*?(?:%\}|\Z))"
    r"""|(?P<samp>'[^']*'|\b\d+(?:\.\d+)?\b)|"[^"\n]*"|(?P<b>\w+)""",
    re.DOTALL,
)
_PYTHON = re.compile(r"""(?P<i>#.*)|(?P<samp>'[^'\n]*'|"[^"\n]*"|\b\d+\b)|(?P<b>\w+)""")
_KEYWORDS = {
    _SQL: frozenset(f"{_SQL_WORDS} {_SQL_WORDS.upper()}".split()),
    _PYTHON: frozenset(_PYTHON_WORDS.split()),
}


def highlighted(text: str, *, is_python: bool = False) -> Markup:
    pattern = _PYTHON if is_python else _SQL
    keywords = _KEYWORDS[pattern]

    def marked(token: re.Match[str]) -> str:
        name, word = token.lastgroup, token[0]
        is_plain = name is None or (name == "b" and word not in keywords)
        return word if is_plain else f"<{name}>{word}</{name}>"

    # No entity that this escaping writes is a keyword, or holds a quote.
    escaped = escape(text.strip("\n").rstrip(), quote=False)
    return h("pre.code", Markup(pattern.sub(marked, escaped)), tabindex=0)


def folded(title: str, content: Markup) -> Markup:
    return h("details.fold", h("summary", title), content)
