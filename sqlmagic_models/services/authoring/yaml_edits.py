"""Changes values in a YAML text, and leaves every other byte as it was.

No YAML library writes a file back exactly as it was, so each edit is spliced into the text. The
result is then loaded again, and compared with the values that were wanted.
"""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import yaml

from sqlmagic_models.core.errors import Place, SqlmagicError
from sqlmagic_models.core.yaml_text import load_mapping
from sqlmagic_models.services.authoring.list_matching import matching
from sqlmagic_models.services.authoring.yaml_spans import (
    Span,
    YamlItem,
    column_of,
    line_end,
    line_start,
    member_end,
    newline_of,
    open_ended,
    root_span,
)

Splice = tuple[int, int, str]

_ANCHOR = re.compile(r"&\S+\s+")


class IndentingDumper(yaml.SafeDumper):
    """Indents lists under their key, as dbt does."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


class _Dumper(IndentingDumper):
    """Writes no aliases, and keeps each string on one line."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, style if value.isprintable() else '"')


def dumped(value: Any, *, flow: bool = False) -> str:
    options: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "width": 2**30}
    text: str = yaml.dump(
        [value] if flow else value, None, _Dumper, default_flow_style=flow, **options
    )
    return text.strip()[1:-1] if flow else text.rstrip("\n")


def values_of(text: str, path: str) -> dict[str, Any]:
    """Load values that are safe to change: each use of an alias gets its own copy."""

    def apart(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: apart(item) for key, item in value.items()}
        return [apart(item) for item in value] if isinstance(value, list) else value

    values: dict[str, Any] = apart(load_mapping(text, path))
    return values


def holds(text: str, wanted: dict[str, Any]) -> bool:
    with suppress(SqlmagicError):
        return _spelling(load_mapping(text, "")) == _spelling(wanted)
    return False


def edited(text: str, wanted: dict[str, Any], path: str) -> str:
    for start in dict.fromkeys((text, open_ended(text))):
        if holds(candidate := _edited(start, wanted, path), wanted):
            return candidate
    raise SqlmagicError(
        "This YAML cannot be edited without changing other values in it, so nothing was written.",
        Place(path),
        hint="If the entry is shared through an anchor (&name), change it in an editor.",
    )


def _edited(text: str, wanted: dict[str, Any], path: str) -> str:
    old = load_mapping(text, path)
    if root := root_span(text):
        whole = YamlItem(root.start, root.start, root)
        return _spliced(text, list(_Editor(text).changes(whole, old, wanted, True)))
    gap = "\n" if text.strip("\ufeff") and not text.endswith("\n") else ""
    return text + f"{gap}{dumped(wanted)}\n".replace("\n", newline_of(text)) if wanted else text


def _spliced(text: str, splices: list[Splice]) -> str:
    pieces, copied = [], 0
    for start, end, replacement in sorted(splices, key=lambda splice: splice[:2]):
        pieces += [text[copied:start], replacement]
        copied = max(copied, end)
    return "".join(pieces) + text[copied:]


def _spelling(value: Any) -> str:
    """Return a string that is equal for equal values of equal types, whatever their key order."""
    if isinstance(value, dict):
        pairs = sorted(f"{key!r}:{_spelling(item)}" for key, item in value.items())
        return f"{{{','.join(pairs)}}}"
    return f"[{','.join(map(_spelling, value))}]" if isinstance(value, list) else repr(value)


@dataclass(frozen=True)
class _Editor:
    text: str

    def changes(self, member: YamlItem, old: Any, new: Any, in_flow: bool) -> Iterator[Splice]:
        span = member.value
        if _spelling(old) == _spelling(new):
            return
        if span.is_mapping and isinstance(new, dict) and isinstance(old, dict) and old:
            own = {key: found for key in old if (found := span.get(str(key)))}
            kept = [(own[key], old[key], new[key]) for key in own if key in new]
            gone = [own[key] for key in own if key not in new]
            unwritten = (key for key in new if key not in own)  # some came by a merge key
            added: Any = {k: new[k] for k in unwritten if k not in old or old[k] != new[k]}
        elif span.is_list and isinstance(new, list) and old:
            kept, gone, added = _aligned(span, old, new)
        else:
            kept = []
        if not kept or (gone and not span.is_flow and not all(map(self._starts_line, gone))):
            yield from self._replacing(member, new, in_flow)
            return
        for inner, was, becomes in kept:
            yield from self.changes(inner, was, becomes, span.is_flow)
        for inner in gone:
            yield self._removing(span, inner, kept[0][0])
        if added:
            yield self._adding(span, kept[-1][0] if gone else span.members[-1], added)

    def _starts_line(self, member: YamlItem) -> bool:
        return not self.text[line_start(self.text, member.start) : member.start].strip()

    def _lines(self, value: Any, column: int) -> str:
        margin = newline_of(self.text) + " " * column
        return "".join(margin + line for line in dumped(value).split("\n"))

    def _replacing(self, member: YamlItem, new: Any, in_flow: bool) -> Iterator[Splice]:
        text, span = self.text, member.value
        if new and isinstance(new, dict | list) and member.key is not None and not in_flow:
            yield member.lead, span.end, ""
            end = line_end(text, span.end)
            yield end, end, self._lines(new, column_of(text, member.start) + 2)
        elif span.scalar is not None and span.start < span.end:
            anchor = _ANCHOR.match(text, span.start, span.end)
            start = anchor.end() if anchor else span.start
            quote, spelled = text[start], dumped(new, flow=True)
            if isinstance(new, str) and new.isprintable() and quote in "'\"":
                single = "'" + new.replace("'", "''") + "'"
                spelled = single if quote == "'" else json.dumps(new, ensure_ascii=False)
            yield start, span.end, spelled
        else:
            yield member.lead, span.end, " " * (member.lead > member.start) + dumped(new, flow=True)

    def _removing(self, span: Span, member: YamlItem, first_kept: YamlItem) -> Splice:
        text, index = self.text, bisect_left(span.members, member.start, key=lambda m: m.start)
        if span.is_flow and member.start < first_kept.start:
            return member.start, span.members[index + 1].start, ""
        if span.is_flow:
            return span.members[index - 1].value.end, member.value.end, ""
        end = member_end(text, member)
        return line_start(text, member.start), text.find("\n", end) + 1 or end, ""

    def _adding(self, span: Span, last: YamlItem, added: Any) -> Splice:
        text, column = self.text, column_of(self.text, last.start)
        if span.is_flow:
            return last.value.end, last.value.end, ", " + dumped(added, flow=True)[1:-1]
        end = member_end(text, last)
        return end, end, self._lines(added, column)


def _aligned(
    span: Span, old: list[Any], new: list[Any]
) -> tuple[list[tuple[YamlItem, Any, Any]], list[YamlItem], list[Any]]:
    """Return the items that stay, with old and new values, those to remove, and those to add."""

    def labels(items: list[Any]) -> list[str]:
        return [_spelling(i.get("name", i) if isinstance(i, dict) else i) for i in items]

    gone: set[int] = set()
    if len(new) < len(old):
        pairs = [(-1, -1), *matching(labels(old), labels(new)), (len(old), len(new))]
        for (start, first), (end, last) in pairwise(pairs):
            gone.update(range(start + last - first, end))
    staying = [index for index in range(len(old)) if index not in gone]
    kept = [(span.members[i], old[i], item) for i, item in zip(staying, new, strict=False)]
    return kept, [span.members[index] for index in sorted(gone)], new[len(staying) :]
