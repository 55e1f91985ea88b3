"""Compiles templates that differ only in their SQL, and in the names that they ref, just once.

An outline is a template with a numbered mark in the place of each such text. Jinja compiles the
outline, and each template gets a copy of the code with its own texts in the place of the marks.
"""

import functools
import re
from dataclasses import dataclass
from types import CodeType
from typing import Any

import jinja2

from sqlmagic_models.templating.blocks import CLOSED_TAG, TAG

# Two of Unicode's noncharacters, which are meant for a program's own use.
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"
_MARK = re.compile(f"{_OPEN}(\\d+){_CLOSE}")
_NEEDS_JINJAS_LEXER = re.compile(rf"[\r{_OPEN}{_CLOSE}]|\{{%[-+]?\s*raw\b")
_STRING = re.compile(r"""(?:'[^'\\\n]*+'|"[^"\\\n]*+")""")
_VALUE = rf"(?:{_STRING.pattern}|\w++|\[(?:\s*+{_STRING.pattern}\s*+,?+)*+\s*+\])"
# Jinja works out the likes of `'a' | upper` as it compiles, so only a bare argument can be a mark.
_SIMPLE_CALL = re.compile(
    rf"\{{\{{-?+\s*+[\w.]++\((?:\s*+(?:\w++\s*+=\s*+)?+{_VALUE}\s*+(?:,|(?=\))))*+\s*+\)\s*+-?+\}}\}}"
)


@dataclass(frozen=True, slots=True)
class Program:
    template: jinja2.Template
    # The texts and tags of the source in turn, if an outline was compiled in its place.
    pieces: list[str] | None = None

    def source_line(self, line_of_code: int) -> int:
        wanted = self.template.get_corresponding_lineno(line_of_code)
        if self.pieces is None:
            return wanted
        in_source = in_outline = 1
        for number, piece in enumerate(self.pieces):
            breaks = piece.count("\n")
            if number % 2 and not piece.startswith("{#"):
                if wanted <= in_outline + breaks:
                    return in_source + wanted - in_outline
                in_outline += breaks + 1
            in_source += breaks
        return in_source


def compile_template(source: str, environment: jinja2.Environment) -> Program:
    """Raises what Jinja raises for `source`."""
    pieces = TAG.split(source.removesuffix("\n"))
    if not _NEEDS_JINJAS_LEXER.search(source) and all(map(CLOSED_TAG.fullmatch, pieces[-2:-1])):
        outline, texts = _outline(pieces)
        if code := _compiled(outline, environment):
            names = environment.make_globals(None)
            return Program(
                jinja2.Template.from_code(environment, _filled(code, texts), names), pieces
            )
    return Program(environment.from_string(source))


def _outline(pieces: list[str]) -> tuple[str, list[str]]:
    outline: list[str] = []
    texts: list[str] = []

    def mark(text: str) -> str:
        texts.append(text)
        return f"{_OPEN}{len(texts) - 1}{_CLOSE}"

    def mark_string(string: re.Match[str]) -> str:
        return f"'{mark(string[0][1:-1])}'"

    before = ""
    for text, tag in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
        text = text.lstrip() if before[3:][-3:-2] == "-" else text
        text = text.rstrip() if tag[2:3] == "-" else text
        outline.append(text and mark(text))
        before = tag
        if tag and not tag.startswith("{#"):
            tag = _STRING.sub(mark_string, tag) if _SIMPLE_CALL.fullmatch(tag) else tag
            # Each tag gets lines of its own, so that an error can be traced to it.
            outline += (tag, "{#\n#}")
    return "".join(outline), texts


@functools.lru_cache(maxsize=2048)
def _compiled(outline: str, environment: jinja2.Environment) -> CodeType | None:
    try:
        return environment.compile(outline)
    except jinja2.TemplateSyntaxError:  # the source gives the true error, or has none
        return None


def _filled(constant: Any, texts: list[str]) -> Any:
    if isinstance(constant, str) and _OPEN in constant:
        return _MARK.sub(lambda mark: texts[int(mark[1])], constant)
    if isinstance(constant, tuple):
        return tuple(_filled(item, texts) for item in constant)
    if isinstance(constant, CodeType):
        return constant.replace(co_consts=_filled(constant.co_consts, texts))
    return constant
