"""Loads YAML. Errors give the line number and never quote the line, which may hold a secret."""

import functools
import re
from collections.abc import Iterator, Sequence
from typing import Any

import yaml

from sqlmagic_models.core.errors import Place, SqlmagicError

MAX_DEPTH = 100
MAX_ALIASED = 1_000_000
_CHARACTERS_IN_A_VALUE = 64  # a longer text counts as several
_NO_BREAK = re.compile("(?:^ *-?|:)\u00a0")
_RESERVED = {"`": "a backtick", "@": "`@`", "%": "`%`"}

Warnings = list[SqlmagicError] | None


class _Loader(yaml.CSafeLoader):
    """Enforces the size limits. That is slow, so it is done only for aliases or deep nesting."""

    def __init__(self, text: str, path: str) -> None:
        super().__init__(text)
        self._depth = 0
        self._check_size = functools.cache(lambda: _check_size(text, path))
        if "&" in text and "*" in text:
            self._check_size()

    def descend_resolver(self, current_node: object, current_index: object) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            self._check_size()

    def ascend_resolver(self) -> None:
        self._depth -= 1


def load_yaml(text: str, path: str, *, secret: bool = False, warnings: Warnings = None) -> Any:
    """Load one document. With `secret`, an error does not even quote a tag or an anchor.

    As in dbt, the last of two equal keys wins. Each repeated key is reported in `warnings`.
    """
    try:
        loader = _Loader(text, path)
        if (document := loader.get_single_node()) is None:
            return None
        if warnings is not None:
            warnings += _repeated_keys(document, path)
        return loader.construct_document(document)
    except yaml.MarkedYAMLError as error:
        raise _explain(error, text, path, secret) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        message = "Invalid YAML: this line holds a control character."
        hint = "Remove it, or save the file again with the encoding UTF-8."
        raise SqlmagicError(message, Place(path, line), hint=hint) from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, OverflowError) as error:
        # These come from an impossible date, or from a value that does not fit its tag.
        cause = "a value cannot be read" if secret else str(error).split("\n")[0]
        raise SqlmagicError(f"Invalid YAML: {cause}.", Place(path)) from None


def load_mapping(
    text: str, path: str, *, secret: bool = False, warnings: Warnings = None
) -> dict[str, Any]:
    value = load_yaml(text, path, secret=secret, warnings=warnings)
    if value is not None and not isinstance(value, dict):
        raise SqlmagicError("Expected YAML of the form `name: value`.", Place(path))
    return value or {}


def line_of(text: str, keys: Sequence[object]) -> int | None:
    """Find the line of the deepest of `keys` that exists. In a list, a key is an item's `name`."""
    node, line = yaml.compose(text, yaml.CSafeLoader), None
    for key in map(str, keys):
        if isinstance(node, yaml.MappingNode):
            found = [(label, value) for label, value in node.value if label.value == key]
        elif isinstance(node, yaml.SequenceNode):
            found = [(item, item) for item in node.value if key in _labels(item)]
        else:
            break
        if found:
            label, node = found[0]
            line = label.start_mark.line + 1
    return line


def _labels(item: yaml.Node) -> list[object]:
    if isinstance(item, yaml.MappingNode):
        return [value.value if key.value == "name" else key.value for key, value in item.value]
    return [item.value]


def _check_size(text: str, path: str) -> None:
    """Refuse deep nesting, which crashes libyaml, and aliases that expand to too many values."""
    size = aliased = 0
    # Each open collection has its anchor, the size before it, and the number of levels below it.
    opened: list[list[Any]] = [[None, 0, 0]]
    anchored: dict[str | None, tuple[int, int]] = {}
    for event in yaml.parse(text, yaml.CSafeLoader):
        levels = 0
        if isinstance(event, yaml.ScalarEvent):
            anchored[event.anchor] = 1 + len(event.value) // _CHARACTERS_IN_A_VALUE, 0
            size += anchored[event.anchor][0]
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append([event.anchor, size, 0])
            anchored[event.anchor] = MAX_ALIASED + 1, 0  # an alias within it would never end
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before, below = opened.pop()
            anchored[anchor] = size - before, (levels := below + 1)
        elif isinstance(event, yaml.AliasEvent):
            added, levels = anchored.get(event.anchor, (0, 0))
            size, aliased = size + added, aliased + added
        opened[-1][2] = max(opened[-1][2], levels)
        if aliased > MAX_ALIASED or len(opened) - 1 + levels > MAX_DEPTH:
            limit = (
                f"{MAX_ALIASED:,} values that aliases stand for"
                if aliased > MAX_ALIASED
                else f"{MAX_DEPTH} levels of nesting"
            )
            place = Place(path, event.start_mark.line + 1 if event.start_mark else None)
            raise SqlmagicError(f"This YAML is past the limit of {limit}.", place)


def _repeated_keys(document: yaml.Node, path: str) -> Iterator[SqlmagicError]:
    pending, seen = [document], set()
    for node in pending:
        if id(node) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, yaml.SequenceNode):
            pending += node.value
        elif isinstance(node, yaml.MappingNode):
            lines: dict[str, int] = {}
            for key, value in node.value:
                pending.append(value)
                if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                    if earlier := lines.get(key.value):
                        message = f"`{key.value}` is given twice, so line {earlier} has no effect."
                        yield SqlmagicError(message, Place(path, key.start_mark.line + 1))
                    lines[key.value] = key.start_mark.line + 1


def _explain(error: yaml.MarkedYAMLError, text: str, path: str, secret: bool) -> SqlmagicError:
    unfinished = "quoted scalar" in str(error.context) or "simple key" in str(error.context)
    mark = error.context_mark if unfinished else error.problem_mark
    number, column = (mark.line, mark.column) if mark else (0, 0)
    lines = text.split("\n")
    line = "".join(lines[number : number + 1])
    cause, hint = error.problem, ""
    if "\t" in line[: len(line) - len(line.lstrip())]:
        cause, hint = "this line is indented with a tab", "Indent with spaces."
    elif spaced := [n for n in (number - 1, number) if _NO_BREAK.search("".join(lines[n : n + 1]))]:
        number = spaced[0]
        cause, hint = "this line has a no-break space", "Type an ordinary space in its place."
    elif "cannot start any token" in str(cause) and line[column : column + 1] in _RESERVED:
        cause = f"a value starts with {_RESERVED[line[column]]}"
        hint = "Leave that out, or put straight quotes around the value."
    elif re.search("expected (key|'-')|mapping values are not", str(cause)):
        hint = "Check its indentation. Put quotes around a value that holds `: `."
    elif "quoted scalar" in str(error.context) and "escape" not in str(cause):
        cause = "this quote is never closed"
    elif "unhashable" in str(cause):
        cause, hint = "a value starts with `{{`", "Put quotes around Jinja."
    elif secret and not isinstance(error, yaml.scanner.ScannerError | yaml.parser.ParserError):
        cause, hint = "a value starts with a special character", "Put quotes around it."
    return SqlmagicError(f"Invalid YAML: {cause}.", Place(path, number + 1), hint=hint)
