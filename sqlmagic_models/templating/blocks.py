"""Finds the macro, snapshot, docs and other blocks of a file, without compiling it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from sqlmagic_models.core.errors import Place, SqlmagicError

_STRING = r"""(?:'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+")"""
TAG_OPENING = re.compile(r"\{[{%#]")
_EXPRESSION = re.compile(rf"""\{{\{{(?:[^'"}}]++|{_STRING}|\}}(?!\}}))*+\}}\}}""", re.DOTALL)
_STATEMENT = re.compile(
    rf"""\{{%[-+]?\s*+(?P<word>\w*+)(?P<rest>(?:[^'"%]++|{_STRING}|%(?!\}}))*+)%\}}""", re.DOTALL
)
_CLOSED = "|".join(
    (r"\{#.*?#\}", _EXPRESSION.pattern, re.sub(r"\?P<\w+>", "?:", _STATEMENT.pattern))
)
CLOSED_TAG = re.compile(_CLOSED, re.DOTALL)
# This matches any tag. A tag that is never closed matches the rest of the text.
TAG = re.compile(f"({_CLOSED}|{TAG_OPENING.pattern}.*)", re.DOTALL)
_END_RAW = re.compile(r"\{%[-+]?\s*endraw\s*[-+]?%\}")
_HEADER = re.compile(r"\s*([^\W\d]\w*)(.*?)\s*[-+]?", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Block:
    kind: str
    name: str
    signature: str  # what follows the name in the opening tag
    opening: str
    body: str
    closing: str
    line: int
    # This is the white space that the block's tags trim. dbt's manifest counts it as part of the
    # block.
    margins: tuple[str, str] = ("", "")

    @property
    def text(self) -> str:
        return self.opening + self.body + self.closing


def find_blocks(text: str, path: str, kinds: Collection[str]) -> list[Block]:
    """Find the outermost blocks of these kinds. As in dbt, text between blocks is ignored."""
    blocks = []
    open_tags: list[re.Match[str]] = []
    line, counted = 1, 0
    for tag in _statements(text, path):
        if tag["word"] in kinds:
            open_tags.append(tag)
        elif open_tags and tag["word"] == "end" + open_tags[-1]["word"]:
            start = open_tags.pop()
            if open_tags:
                continue
            if not (header := _HEADER.fullmatch(start["rest"])):
                raise _error(f"this {start['word']} needs a name", text, path, start.start())
            line, counted = line + text.count("\n", counted, start.start()), start.start()
            body = text[start.end() : tag.start()]
            names = start["word"], header[1], header[2]
            blocks.append(Block(*names, start[0], body, tag[0], line, _margins(text, start, tag)))
    if open_tags:
        word = open_tags[0]["word"]
        raise _error(f"this {word} has no {{% end{word} %}}", text, path, open_tags[0].start())
    return blocks


def _margins(text: str, opening: re.Match[str], closing: re.Match[str]) -> tuple[str, str]:
    start, end = opening.start(), closing.end()
    while opening[0].startswith("{%-") and text[start - 1 : start].isspace():
        start -= 1
    while closing[0].endswith("-%}") and text[end : end + 1].isspace():
        end += 1
    return text[start : opening.start()], text[closing.end() : end]


def guess_blocks(text: str, kinds: Collection[str]) -> list[tuple[str, str]]:
    """Guess the kinds and names of the blocks in a file that `find_blocks` rejects."""
    return re.findall(rf"\{{%[-+]?\s*({'|'.join(kinds)})\s+(\w+)", text)


def _statements(text: str, path: str) -> Iterator[re.Match[str]]:
    position = 0
    while opening := TAG_OPENING.search(text, position):
        start = opening.start()
        if opening[0] == "{#":
            position = text.find("#}", start + 2) + 2
            if position == 1:
                raise _error("this comment has no #}", text, path, start)
            continue
        tag = (_EXPRESSION if opening[0] == "{{" else _STATEMENT).match(text, start)
        if not tag:
            raise _error(f"this {opening[0]}, or a quote in it, is never closed", text, path, start)
        position = tag.end()
        if opening[0] == "{{":
            continue
        if tag["word"] != "raw":
            yield tag
        elif end := _END_RAW.search(text, position):
            position = end.end()
        else:
            raise _error("this raw block has no {% endraw %}", text, path, start)


def _error(cause: str, text: str, path: str, position: int) -> SqlmagicError:
    place = Place.within(path, text, text.count("\n", 0, position) + 1)
    return SqlmagicError(f"Invalid Jinja: {cause}.", place)
