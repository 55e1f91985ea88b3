"""YAML text to values, with errors that give the line and never quote it: it may hold a secret."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import yaml

from sqlmagic_models.errors import Place, SqlmagicError

MAX_DEPTH = 100
MAX_ALIASED = 1_000_000
_CHARACTERS_IN_A_VALUE = 64  # a longer text counts as several
_NO_BREAK = re.compile("(?:^ *-?|:)\u00a0")
_RESERVED = {"`": "a backtick", "@": "`@`", "%": "`%`"}

Slips = list[SqlmagicError] | None


class _NotPlainError(Exception):
    pass


def load_yaml(text: str, path: str, *, secret: bool = False, slips: Slips = None) -> Any:
    """With `secret`, an error does not even repeat a tag or an anchor.

    As in dbt, the last of two equal keys counts. `slips` gains an error for each such key.
    """
    try:
        with suppress(_NotPlainError):
            return _plain_value(text)
        _check_size(text, path)
        if slips is not None:
            slips += _repeated_keys(text, path)
        return yaml.load(text, yaml.CSafeLoader)
    except yaml.MarkedYAMLError as error:
        raise _explain(error, text, path, secret) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        message = "Invalid YAML: this line holds a control character."
        hint = "Remove it, or save the file again with the encoding UTF-8."
        raise SqlmagicError(message, Place(path, line), hint=hint) from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, OverflowError) as error:
        # An impossible date, or a value that does not fit its tag.
        cause = "a value cannot be read" if secret else str(error).split("\n")[0]
        raise SqlmagicError(f"Invalid YAML: {cause}.", Place(path)) from None


def load_mapping(
    text: str, path: str, *, secret: bool = False, slips: Slips = None
) -> dict[str, Any]:
    value = load_yaml(text, path, secret=secret, slips=slips)
    if value is not None and not isinstance(value, dict):
        raise SqlmagicError("Expected YAML of the form `name: value`.", Place(path))
    return value or {}


def line_of(text: str, keys: Sequence[object]) -> int | None:
    """The line of the deepest of `keys` that is there. In a list, a key is an item's `name`."""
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


def _plain_value(text: str) -> Any:
    """Builds the value straight from libyaml's events, in a fraction of PyYAML's time.

    Raises `_NotPlainError` at whatever takes more than lists, mappings and scalars.
    """
    loader = yaml.CSafeLoader(text)
    scalars: dict[str, Any] = {}
    items: list[Any] = []  # of the innermost open collection; keys and values alternate
    outer: list[list[Any]] = []
    event: Any
    for event in iter(loader.get_event, None):
        kind = type(event)
        if kind is yaml.ScalarEvent:
            value = event.value
            if event.tag or event.anchor:
                raise _NotPlainError
            if event.implicit[0]:  # it has no quotes
                if value not in scalars:
                    scalars[value] = _scalar(loader, value)
                value = scalars[value]
            items.append(value)
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if event.tag or event.anchor or len(outer) >= MAX_DEPTH:
                raise _NotPlainError
            outer.append(items)
            items = []
        elif kind is yaml.MappingEndEvent:
            pairs = iter(items)
            try:
                value = dict(zip(pairs, pairs, strict=True))
            except TypeError:  # a key that is a collection
                raise _NotPlainError from None
            if len(value) * 2 < len(items):
                raise _NotPlainError
            items = outer.pop()
            items.append(value)
        elif kind is yaml.SequenceEndEvent:
            value, items = items, outer.pop()
            items.append(value)
        elif kind is yaml.AliasEvent or (kind is yaml.DocumentStartEvent and items):
            raise _NotPlainError
    return items[0] if items else None


def _scalar(loader: yaml.CSafeLoader, text: str) -> Any:
    tag = loader.resolve(yaml.ScalarNode, text, (True, False))
    if tag == loader.DEFAULT_SCALAR_TAG:
        return text
    if tag not in loader.yaml_constructors:  # such as `<<`
        raise _NotPlainError
    return loader.construct_object(yaml.ScalarNode(tag, text))


def _check_size(text: str, path: str) -> None:
    """libyaml crashes the process on deep nesting, and a few aliases can stand for billions."""
    size = aliased = 0
    # For each open collection: its anchor, the size before it, and the levels below it.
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


def _repeated_keys(text: str, path: str) -> Iterator[SqlmagicError]:
    pending, seen = [yaml.compose(text, yaml.CSafeLoader)], set()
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
