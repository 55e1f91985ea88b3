"""YAML text to values, with errors that give the line and never quote it: it may hold a secret."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import yaml

from sqlmagic_models.errors import Place, SqlmagicError

MAX_DEPTH = 100
MAX_VALUES = 5_000_000  # after aliases are expanded


def load_yaml(text: str, path: str, *, secret: bool = False) -> Any:
    """With `secret`, an error does not even repeat a tag or an anchor."""
    try:
        _check_size(text, path)
        return yaml.load(text, yaml.CSafeLoader)
    except yaml.MarkedYAMLError as error:
        raise _explain(error, text, path, secret) from None
    except (yaml.YAMLError, ValueError) as error:  # a control character, or an impossible date
        cause = "a value cannot be read" if secret else str(error).split("\n")[0]
        raise SqlmagicError(f"Invalid YAML: {cause}.", Place(path)) from None


def load_mapping(text: str, path: str, *, secret: bool = False) -> dict[str, Any]:
    value = load_yaml(text, path, secret=secret)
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


def _check_size(text: str, path: str) -> None:
    """libyaml crashes the process on deep nesting, and a few aliases can stand for billions."""
    values = 0
    open_collections: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    for event in yaml.parse(text, yaml.CSafeLoader):
        values += 1
        if isinstance(event, yaml.ScalarEvent):
            continue
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, values))
            sizes[event.anchor] = MAX_VALUES  # an alias to a collection that is still open
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_collections.pop()
            sizes[anchor] = values - start
        elif isinstance(event, yaml.AliasEvent):
            values += sizes.get(event.anchor, 0)
        if len(open_collections) > MAX_DEPTH or values > MAX_VALUES:
            limits = f"{MAX_DEPTH} levels of nesting and {MAX_VALUES:,} values, aliases expanded"
            place = Place(path, event.start_mark.line + 1 if event.start_mark else None)
            raise SqlmagicError(f"This YAML is past the limits of {limits}.", place)


def _explain(error: yaml.MarkedYAMLError, text: str, path: str, secret: bool) -> SqlmagicError:
    unfinished = "quoted scalar" in str(error.context) or "simple key" in str(error.context)
    mark = error.context_mark if unfinished else error.problem_mark
    number = mark.line if mark else 0
    line = "".join(text.split("\n")[number : number + 1])
    cause, hint = error.problem, ""
    if "\t" in line[: len(line) - len(line.lstrip())]:
        cause, hint = "this line is indented with a tab", "Indent with spaces."
    elif "quoted scalar" in str(error.context) and "escape" not in str(cause):
        cause = "this quote is never closed"
    elif "unhashable" in str(cause):
        cause, hint = "a value starts with `{{`", "Put quotes around Jinja."
    elif secret and not isinstance(error, yaml.scanner.ScannerError | yaml.parser.ParserError):
        cause, hint = "a value starts with a special character", "Put quotes around it."
    return SqlmagicError(f"Invalid YAML: {cause}.", Place(path, number + 1), hint=hint)
