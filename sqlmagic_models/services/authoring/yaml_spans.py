"""Where each value of a YAML document lies in its text."""

import re
from dataclasses import dataclass, field
from functools import cached_property

import yaml

_TO_DASH = re.compile(r"(?:\s|#[^\n]*+|[&!]\S*+)*+(?=-)")
_TO_VALUE = re.compile(r"\s*:|")
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_NEXT_COMMENT = re.compile(r"(?:[ \t]*\r?\n)+( *)#[^\r\n]*")


@dataclass
class Span:
    start: int
    end: int
    is_mapping: bool = False
    is_list: bool = False
    is_flow: bool = False  # it is in brackets
    scalar: str | None = None
    members: list[YamlItem] = field(default_factory=list)

    def get(self, key: str) -> YamlItem | None:
        """In a list, a key is an item's `name`."""
        return self._by_name.get(key)

    @cached_property
    def _by_name(self) -> dict[str | None, YamlItem]:
        return {member.name: member for member in self.members}


@dataclass
class YamlItem:
    """A key with its value, or an item of a list."""

    start: int  # the position of its key or dash
    lead: int  # the position just after its colon or dash
    value: Span
    key: str | None = None

    @property
    def name(self) -> str | None:
        if self.key is None and self.value.is_mapping and (name := self.value.get("name")):
            return name.value.scalar
        return self.key


def root_span(text: str) -> Span | None:
    """None if the document holds no value. `text` must be valid YAML."""
    open_spans: list[tuple[Span, list[Span]]] = [(Span(0, 0), [])]
    skipped = int(text.startswith("\ufeff"))
    for event in yaml.parse(text[skipped:], yaml.CSafeLoader):
        assert event.start_mark and event.end_mark
        start, end = event.start_mark.index + skipped, event.end_mark.index + skipped
        if isinstance(event, yaml.CollectionStartEvent):
            is_list = isinstance(event, yaml.SequenceStartEvent)
            open_spans.append((Span(start, end, not is_list, is_list, bool(event.flow_style)), []))
        elif isinstance(event, yaml.CollectionEndEvent):
            span, children = open_spans.pop()
            span.end = end if span.is_flow else children[-1].end
            span.members = _members(text, span, children)
            open_spans[-1][1].append(span)
        elif isinstance(event, yaml.ScalarEvent):
            written = text[start:end]
            if event.style in ("|", ">"):  # The event's end is the start of the next value.
                keeps_blank_lines = event.value.endswith("\n\n")
                blank = r"\r?\n *\Z" if keeps_blank_lines else r"(?:\r?\n *)+\Z"
                end = start + len(re.sub(blank, "", written))
            open_spans[-1][1].append(Span(start, end, scalar=event.value))
        elif isinstance(event, yaml.AliasEvent):
            open_spans[-1][1].append(Span(start, end))
    return next((span for span in open_spans[0][1] if span.start < span.end), None)


def _members(text: str, span: Span, children: list[Span]) -> list[YamlItem]:
    if span.is_mapping:
        return [
            YamlItem(key.start, _after(_TO_VALUE, text, key.end), value, key.scalar or "")
            for key, value in zip(children[::2], children[1::2], strict=True)
        ]
    if span.is_flow:
        return [YamlItem(item.start, item.start, item) for item in children]
    starts = [span.start, *(item.end for item in children[:-1])]
    dashes = [_after(_TO_DASH, text, start) for start in starts]
    return [YamlItem(dash, dash + 1, item) for dash, item in zip(dashes, children, strict=True)]


def _after(pattern: re.Pattern[str], text: str, position: int) -> int:
    return found.end() if (found := pattern.match(text, position)) else position


def open_ended(text: str) -> str:
    """Return `text` in a form to which lines can be added without changing any value.

    A `|` or `>` string at the very end of the file would gain a final newline, so it is given the
    `-` indicator.
    """
    span = None if text.endswith("\n") else root_span(text)
    while span and span.members:
        span = span.members[-1].value
    header = (
        span and span.end == len(text) and re.match(r"([|>]\d?)\+?(?![\d-])", text[span.start :])
    )
    if not span or not header:
        return text
    return f"{text[: span.start]}{header[1]}-{text[span.start + header.end() :]}"


def line_start(text: str, position: int) -> int:
    return text.rfind("\n", 0, position) + 1 or int(text.startswith("\ufeff"))


def column_of(text: str, position: int) -> int:
    return position - line_start(text, position)


def line_end(text: str, position: int) -> int:
    return _after(_REST_OF_LINE, text, position)


def member_end(text: str, member: YamlItem) -> int:
    """Return the end of an entry's last line, or of the comments indented beneath it."""
    end, column = line_end(text, member.value.end), column_of(text, member.start)
    while (comment := _NEXT_COMMENT.match(text, end)) and len(comment[1]) > column:
        end = comment.end()
    return end


def newline_of(text: str) -> str:
    return "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"
