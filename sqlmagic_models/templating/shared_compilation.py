"""Lets templates that differ only in their SQL and in the names that they ref share a compilation.

A skeleton is a template in which each such text is replaced by a numbered mark. Jinja compiles the
skeleton once. Each template then gets a copy of the code with its own texts in place of the marks.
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
# Jinja evaluates constants such as `'a' | upper` while it compiles, so only a string that is a
# whole argument can be replaced by a mark.
_SIMPLE_CALL = re.compile(
    rf"\{{\{{-?+\s*+[\w.]++\((?:\s*+(?:\w++\s*+=\s*+)?+{_VALUE}\s*+(?:,|(?=\))))*+\s*+\)\s*+-?+\}}\}}"
)


@dataclass(frozen=True, slots=True)
class Program:
    template: jinja2.Template
    # If a skeleton was compiled, this holds the source split into alternating texts and tags.
    pieces: list[str] | None = None

    def source_line(self, line_of_code: int) -> int:
        wanted = self.template.get_corresponding_lineno(line_of_code)
        if self.pieces is None:
            return wanted
        in_source = in_skeleton = 1
        for number, piece in enumerate(self.pieces):
            breaks = piece.count("\n")
            if number % 2 and not piece.startswith("{#"):
                if wanted <= in_skeleton + breaks:
                    return in_source + wanted - in_skeleton
                in_skeleton += breaks + 1
            in_source += breaks
        return in_source


def compile_template(source: str, environment: jinja2.Environment) -> Program:
    """Compile `source`. A syntax error is the same as Jinja would raise for it."""
    pieces = TAG.split(source.removesuffix("\n"))
    if not _NEEDS_JINJAS_LEXER.search(source) and all(map(CLOSED_TAG.fullmatch, pieces[-2:-1])):
        skeleton, texts = _skeleton(pieces)
        if code := _compiled(skeleton, environment):
            names = environment.make_globals(None)
            return Program(
                jinja2.Template.from_code(environment, _filled(code, texts), names), pieces
            )
    return Program(environment.from_string(source))


def _skeleton(pieces: list[str]) -> tuple[str, list[str]]:
    skeleton: list[str] = []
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
        skeleton.append(text and mark(text))
        before = tag
        if tag and not tag.startswith("{#"):
            tag = _STRING.sub(mark_string, tag) if _SIMPLE_CALL.fullmatch(tag) else tag
            # Each tag gets lines of its own, so that an error can be traced to it.
            skeleton += (tag, "{#\n#}")
    return "".join(skeleton), texts


@functools.lru_cache(maxsize=2048)
def _compiled(skeleton: str, environment: jinja2.Environment) -> CodeType | None:
    try:
        return environment.compile(skeleton)
    except jinja2.TemplateSyntaxError:  # The caller compiles the source, to get the true error.
        return None


def _filled(constant: Any, texts: list[str]) -> Any:
    if isinstance(constant, str) and _OPEN in constant:
        return _MARK.sub(lambda mark: texts[int(mark[1])], constant)
    if isinstance(constant, tuple):
        return tuple(_filled(item, texts) for item in constant)
    if isinstance(constant, CodeType):
        return constant.replace(co_consts=_filled(constant.co_consts, texts))
    return constant
