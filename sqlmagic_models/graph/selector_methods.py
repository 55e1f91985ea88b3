"""The selector methods, such as `tag:`: each says whether one node matches one value."""

import posixpath
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from sqlmagic_models.core.errors import SqlmagicError, suggest
from sqlmagic_models.core.nodes import (
    EXPOSURE,
    MODEL,
    SEMANTIC,
    SOURCE,
    TEST,
    UNIT_TEST,
    Node,
    version_order,
)
from sqlmagic_models.graph.state_comparison import StateComparison

Method = Callable[[Node, str], bool]


def _has_wildcard(text: str) -> bool:
    return "*" in text or "?" in text or "[" in text


def _fqn(node: Node, value: str) -> bool:
    if node.resource_type == SOURCE:
        return False
    is_version = node.version is not None and value in (node.label, "_".join(node.fqn[-2:]))
    if value == node.name or is_version:
        return True
    dotted = ".".join(node.fqn)
    if value not in dotted and not _has_wildcard(value):
        return False
    parts, wanted = dotted.split("."), value.split(".")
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
        _lies_in(path.split("/"), wanted) for path in (node.file, described_in) if path
    )


def _lies_in(parts: list[str], wanted: list[str]) -> bool:
    """Whether a path is at or below a pattern, in which `**` stands for any number of folders."""
    starts = {0}
    for pattern in wanted:
        inside = [start for start in starts if start < len(parts)]
        if not inside:
            return False
        if pattern == "**":
            starts = set(range(min(inside), len(parts)))
        else:
            starts = {start + 1 for start in inside if fnmatchcase(parts[start], pattern)}
    return bool(starts)


def _path_or_cell_name(node: Node, value: str) -> bool:
    """Match a path, or FOLDER/NAME, which is how `%%model` names a model."""
    return _path(node, value) or node.path == f"{value}.sql"


def _file(node: Node, value: str) -> bool:
    name = posixpath.basename(node.file)
    return fnmatchcase(name, value) or fnmatchcase(posixpath.splitext(name)[0], value)


def _source(node: Node, value: str) -> bool:
    wanted = value.split(".")
    if len(wanted) > 3:
        raise SqlmagicError(f"'source:{value}' should be source:SOURCE or source:SOURCE.TABLE.")
    parts = (node.package, *node.fqn[-2:]) if len(wanted) == 3 else node.fqn[-2:]
    return node.resource_type == SOURCE and all(map(fnmatchcase, parts, wanted, strict=False))


def _test_type(node: Node, value: str) -> bool:
    if value == "unit":
        return node.resource_type == UNIT_TEST
    kinds = {"generic", "schema", "data"} if node.test else {"singular", "data"}
    return node.resource_type == TEST and value in kinds


def _test_name(node: Node, value: str) -> bool:
    name = node.test.name if node.test else node.name
    return node.resource_type in (TEST, UNIT_TEST) and fnmatchcase(name, value)


def _named(kind: str) -> Method:
    def matches(node: Node, value: str) -> bool:
        names = (node.name, f"{node.package}.{node.name}")
        return node.resource_type == kind and any(fnmatchcase(name, value) for name in names)

    return matches


def _version(node: Node, value: str) -> bool:
    if node.resource_type != MODEL or node.version is None:
        return node.resource_type == MODEL and value == "none"
    own, latest = map(version_order, (node.version, node.properties["latest_version"]))
    return value == ("latest" if own == latest else "old" if own < latest else "prerelease")


def _compared(name: str, comparison: StateComparison) -> Method:
    before, now = comparison.before, comparison.now
    if name == "result":
        return lambda node, value: before.statuses.get(node.unique_id) == value
    if name == "source_status":
        return lambda node, value: (
            value == "fresher"
            and now.loaded_at.get(node.unique_id, "") > before.loaded_at.get(node.unique_id, "")
        )
    return comparison.matches


def _config(keys: Sequence[str]) -> Method:
    def matches(node: Node, value: str) -> bool:
        found: Any = node.config
        for key in keys:
            found = found.get(key) if isinstance(found, dict) else None
        items = found if isinstance(found, list) else [found]
        if keys[0] == "severity" or isinstance(found, bool):
            return any(str(item).lower() == value.lower() for item in items)
        return any(item is not None and str(item) == value for item in items)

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
    "exposure": _named(EXPOSURE),
    "unit_test": _named(UNIT_TEST),
    "group": lambda node, value: fnmatchcase(str(node.config.get("group") or ""), value),
    "access": lambda node, value: node.config.get("access") == value,
    "version": _version,
    **{kind: _named(kind) for kind in SEMANTIC},
    "test_name": _test_name,
}


def method_for(
    name: str | None, value: str, comparison: Callable[[], StateComparison] | None
) -> Method:
    if name in ("state", "result", "source_status"):
        if comparison is None:
            raise SqlmagicError(
                f"'{name}:{value}' needs --state, the folder of an earlier run's artifacts."
            )
        return _compared(name, comparison())
    if name is None:
        if "/" in value or "\\" in value:
            return _path_or_cell_name
        return _file if value.lower().endswith((".sql", ".py", ".csv")) else _fqn
    if name.startswith("config."):
        return _config(name.split(".")[1:])
    if name not in _METHODS:
        hint = suggest(name, _METHODS) or f"The methods are {', '.join(_METHODS)} and config.NAME."
        raise SqlmagicError(f"There is no selector method '{name}'.", hint=hint)
    return _METHODS[name]
