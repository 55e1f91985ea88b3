"""The selector methods, such as `tag:`: each says whether one node matches one value."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from sqlmagic_models.errors import SqlmagicError, suggest
from sqlmagic_models.nodes import SOURCE, TEST, Node

Method = Callable[[Node, str], bool]


def _has_wildcard(text: str) -> bool:
    return any(character in text for character in "*?[")


def _fqn(node: Node, value: str) -> bool:
    if node.resource_type == SOURCE:
        return False
    if value == node.name or (node.version is not None and value == "_".join(node.fqn[-2:])):
        return True
    if node.version is not None and value == node.label:
        return True
    parts, wanted = ".".join(node.fqn).split("."), value.split(".")
    if len(wanted) == 1 and _has_wildcard(value) and fnmatchcase(node.name, value):
        return True
    return _starts_with(parts, wanted) or _starts_with(parts[1:], wanted)


def _starts_with(parts: Sequence[str], wanted: Sequence[str]) -> bool:
    if len(parts) < len(wanted):
        return False
    for index, (part, pattern) in enumerate(zip(parts, wanted, strict=False)):
        if part != pattern:
            rest = ".".join(parts[index:]), ".".join(wanted[index:])
            return _has_wildcard(pattern) and fnmatchcase(*rest)
    return True


def _path(node: Node, value: str) -> bool:
    wanted = posixpath.normpath(value.replace("\\", "/")).split("/")
    described_in = (node.properties_file or "").partition("://")[2]
    return wanted == ["."] or any(
        len(parts) >= len(wanted) and all(map(fnmatchcase, parts, wanted))
        for parts in (node.file.split("/"), described_in.split("/"))
    )


def _file(node: Node, value: str) -> bool:
    name = posixpath.basename(node.file)
    return fnmatchcase(name, value) or fnmatchcase(posixpath.splitext(name)[0], value)


def _source(node: Node, value: str) -> bool:
    wanted = value.split(".")
    if len(wanted) > 3:
        raise SqlmagicError(f"'source:{value}' should be source:SOURCE or source:SOURCE.TABLE.")
    parts = (node.package, *node.fqn[-2:]) if len(wanted) == 3 else node.fqn[-2:]
    return node.resource_type == SOURCE and all(map(fnmatchcase, parts, wanted))


def _test_type(node: Node, value: str) -> bool:
    kinds = {"generic", "schema", "data"} if node.test else {"singular", "data"}
    return node.resource_type == TEST and value in kinds


def _config(keys: Sequence[str]) -> Method:
    def matches(node: Node, value: str) -> bool:
        found: Any = node.config
        for key in keys:
            found = found.get(key) if isinstance(found, dict) else None
        items = found if isinstance(found, list) else [found]
        folded = keys[0] == "severity" or isinstance(found, bool)
        return any(
            str(item).lower() == value.lower()
            if folded
            else item is not None and str(item) == value
            for item in items
        )

    return matches


_METHODS: Mapping[str, Method] = {
    "fqn": _fqn,
    "path": _path,
    "file": _file,
    "source": _source,
    "tag": lambda node, value: any(fnmatchcase(tag, value) for tag in node.tags),
    "package": lambda node, value: fnmatchcase(node.package, value),
    "resource_type": lambda node, value: node.resource_type == value,
    "test_type": _test_type,
    "test_name": lambda node, value: bool(node.test and fnmatchcase(node.test.name, value)),
}


def method_for(name: str | None, value: str) -> Method:
    if name is None:
        if "/" in value or "\\" in value:
            return _path
        return _file if value.lower().endswith((".sql", ".py", ".csv")) else _fqn
    if name.startswith("config."):
        return _config(name.split(".")[1:])
    if name not in _METHODS:
        hint = suggest(name, _METHODS) or f"The methods are {', '.join(_METHODS)} and config.NAME."
        raise SqlmagicError(f"There is no selector method '{name}'.", hint=hint)
    return _METHODS[name]
