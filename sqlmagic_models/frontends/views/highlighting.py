"""SQL, Jinja and Python as HTML, with their keywords, strings and comments marked."""

import functools
import io
import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from markupsafe import Markup

from sqlmagic_models.frontends.views.markup import html, joined

if TYPE_CHECKING:
    from pygments.lexer import Lexer
    from pygments.token import _TokenType

type Language = Literal["sql", "sql+jinja", "python"]

# Pygments takes quadratic time over some faulty templates, such as one full of unclosed comments.
_LONGEST = 50_000


def highlighted(text: str, language: Language, longest: int = _LONGEST) -> Markup:
    """Code of more than `longest` characters is left without colours."""
    text = text.strip("\n").rstrip()
    code = text if len(text) > longest else [_coloured(p, language) for p in _parts(text, language)]
    return html(t'<pre class="code" tabindex="0">{code}</pre>')


def _parts(text: str, language: Language) -> list[str]:
    """Split SQL into lines if no string or comment can span two, since an edit changes few."""
    lines = io.StringIO(text).readlines()
    if language != "sql" or "/*" in text:
        return [text]
    return [text] if any(line.count("'") % 2 or line.count('"') % 2 for line in lines) else lines


@functools.lru_cache(1024)
def _coloured(text: str, language: Language) -> Markup:
    return joined(itertools.starmap(_marked, _stretches(text, language)))


def for_the_site(text: str, language: Language) -> Markup:
    """The site's script colours it when it is shown. Pygments would take seconds for all pages."""
    text = text.strip("\n").rstrip()
    if len(text) > _LONGEST:
        return highlighted(text, language)
    return html(t'<pre class="code" tabindex="0" data-language="{language}">{text}</pre>')


@functools.lru_cache(1024)  # most stretches are the same few keywords and names
def _marked(element: str, words: str) -> Markup:
    return html(t"<{element}>{words}</{element}>" if element else t"{words}")


def _stretches(text: str, language: Language) -> Iterator[tuple[str, str]]:
    """The element and the words of each stretch of one colour. A whole Jinja tag is one."""
    from pygments.token import Comment

    brace, in_jinja = Comment.Preproc, False
    last, words = "", ""
    for _, kind, word in _lexer(language).get_tokens_unprocessed(text):
        if kind is brace:
            in_jinja = word.startswith("{")
        element = "var" if in_jinja or kind is brace else _element(kind)
        if element != last:
            yield last, words
            last, words = element, ""
        words += word
    yield last, words


@functools.cache
def _element(kind: _TokenType) -> str:
    """Bold and italic still read well where styles are dropped, as on GitHub."""
    from pygments.token import Comment, Keyword, Literal, Operator, String

    quoted_name = String.Symbol
    elements = {Comment: "i", Keyword: "b", Operator.Word: "b", Literal: "samp", quoted_name: ""}
    return next((elements[each] for each in reversed(kind.split()) if each in elements), "")


@functools.cache
def _lexer(language: Language) -> Lexer:
    from pygments.lexers import get_lexer_by_name

    return get_lexer_by_name(language)
