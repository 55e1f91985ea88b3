"""`--add-package`: an edit of packages.yml that leaves every other byte as it is."""

from __future__ import annotations

import json
from typing import Any

import yaml

from sqlmagic_models.dependencies.requirements import GIT, HUB, LOCAL
from sqlmagic_models.errors import Place, SqlmagicError
from sqlmagic_models.yamltext import load_mapping


def entry_for(argument: str, source: str) -> dict[str, Any]:
    """From `NAME@VERSION`, where a git URL may hold an `@` of its own."""
    kind = HUB if source == "hub" else source
    name, at, version = argument.rpartition("@")
    is_in_address = ":" in version or ("://" in name and "/" not in name.partition("://")[2])
    if kind == LOCAL or not at or is_in_address:
        return {kind: argument}
    if kind == GIT:
        return {GIT: name, "revision": version}
    return {HUB: name, "version": version.split(",") if "," in version else version}


def with_entry(text: str, file: str, entry: dict[str, Any]) -> str:
    """The text with `entry` added, or with its version in the entry for the same package."""
    document = load_mapping(text, file, secret=True)
    entries = list(document.get("packages") or ())
    kind, source = next(iter(entry.items()))
    index = next((i for i, old in enumerate(entries) if old.get(kind) == source), len(entries))
    listed = _value(yaml.compose(text, yaml.SafeLoader), "packages")
    if listed and index < len(entries):
        entries[index] = entries[index] | entry
        edited = _updated(text, listed.value[index], entry)
    else:
        entries.append(entry)
        edited = _appended(text, listed, entry)
    try:
        if load_mapping(edited, file, secret=True) == document | {"packages": entries}:
            return edited
    except SqlmagicError:
        pass
    raise SqlmagicError(
        "The package cannot be added without laying this file out anew.",
        Place(file),
        hint="Add it by hand, then run: %dbt deps",
    )


def _value(mapping: yaml.Node | None, key: str) -> yaml.Node | None:
    pairs = mapping.value if isinstance(mapping, yaml.MappingNode) else ()
    return next((value for label, value in pairs if label.value == key), None)


def _updated(text: str, item: yaml.Node, entry: dict[str, Any]) -> str:
    for key, value in list(entry.items())[1:]:
        if (old := _value(item, key)) is None:
            line = f"{' ' * item.start_mark.column}{key}: {json.dumps(value)}"
            return _inserted(text, _end(item), [line])
        return text[: old.start_mark.index] + json.dumps(value) + text[_end(old) :]
    return text


def _appended(text: str, listed: yaml.Node | None, entry: dict[str, Any]) -> str:
    lines = yaml.safe_dump([entry], sort_keys=False, width=2**16).splitlines()
    if listed and listed.value:
        indent = " " * listed.start_mark.column
        return _inserted(text, _end(listed), [indent + line for line in lines])
    lines = [f"  {line}" for line in lines]
    if listed is None:
        return _inserted(text, len(text), ["packages:", *lines])
    before = text[: listed.start_mark.index].rstrip(" ")  # up to an empty `[]` or null
    return _inserted(before + text[listed.end_mark.index :], len(before), lines)


def _end(node: yaml.Node) -> int:
    """Where its last value ends. A block's own end lies past the comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        last = node.value[-1]
        return _end(last[1] if isinstance(node, yaml.MappingNode) else last)
    return int(node.end_mark.index)


def _inserted(text: str, position: int, lines: list[str]) -> str:
    """With the lines after the one that holds `position`."""
    newline = "\r\n" if "\r\n" in text else "\n"
    end = text.find("\n", position) + 1 or len(text)
    before = text[:end] + ("" if text[:end].endswith("\n") or not text else newline)
    return before + "".join(line + newline for line in lines) + text[end:]
