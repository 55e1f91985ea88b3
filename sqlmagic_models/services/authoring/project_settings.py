"""When a node moves, this moves the configs that dbt_project.yml gives to it by name."""

import posixpath
from collections.abc import Sequence
from typing import Any

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.nodes import SECTION_OF, Node
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.manifest import manifest
from sqlmagic_models.parsing.packages import resource_folders
from sqlmagic_models.parsing.profiles import PROJECT_FILE
from sqlmagic_models.services.authoring.destinations import stem_of
from sqlmagic_models.services.authoring.yaml_edits import edited, holds, values_of
from sqlmagic_models.services.authoring.yaml_spans import (
    YamlItem,
    column_of,
    line_start,
    member_end,
    root_span,
)


def with_moved_settings(inputs: Inputs, text: str, node: Node, to: str) -> str:
    """Return `text`, which is dbt_project.yml, edited for the node's move to the file `to`."""
    homes = resource_folders(inputs, node.package, node.resource_type)
    home = max((home for home in homes if to.startswith(f"{home}/")), key=len, default="")
    folders = filter(None, posixpath.dirname(to).removeprefix(home).split("/"))
    old = (SECTION_OF[node.resource_type], *node.fqn)
    new = (*old[:2], *folders, stem_of(to))
    wanted = values_of(text, PROJECT_FILE)
    settings = _at(wanted, old)
    if new[: len(old)] == old or not settings or not isinstance(settings, dict):
        return text
    if _at(wanted, new) is not None:
        raise SqlmagicError(
            f"{PROJECT_FILE} has configs for both {'.'.join(old)} and {'.'.join(new)},"
            " so nothing was moved.",
            hint="Remove one of them, or choose another name.",
        )
    # A folder with the node's name shares its key, so the old key must then stay.
    others = (each for each in manifest(inputs).nodes.values() if each.file != node.file)
    depth = len(node.fqn)
    inside = {
        each.fqn[depth]
        for each in others
        if each.resource_type == node.resource_type and each.fqn[:-1][:depth] == node.fqn
    }
    holder = wanted
    for key in new[:-1]:
        holder[key] = holder.get(key) or {}
        holder = holder[key]
    holder[new[-1]] = {key: value for key, value in settings.items() if key not in inside}
    if not holder[new[-1]]:
        return text
    copied = _copied(text, wanted, old, new)
    if inside:
        return copied
    del _at(wanted, old[:-1])[old[-1]]
    spellings = (_renamed(text, old, new[-1]), _cut(copied, old, not _at(wanted, old[:-1])))
    fitting = (each for each in spellings if holds(each, wanted))
    return next(fitting, None) or edited(copied, wanted, PROJECT_FILE)


def _at(values: Any, keys: Sequence[str]) -> Any:
    for key in keys:
        values = values.get(key) if isinstance(values, dict) else None
    return values


def _member(text: str, keys: Sequence[str]) -> YamlItem | None:
    span, member = root_span(text), None
    for key in keys:
        member = span.get(key) if span else None
        span = member.value if member else None
    return member


def _renamed(text: str, keys: Sequence[str], name: str) -> str:
    start = member.start if (member := _member(text, keys)) else len(text)
    return text[:start] + text[start:].replace(keys[-1], name, 1)


def _copied(text: str, wanted: dict[str, Any], old: Sequence[str], new: Sequence[str]) -> str:
    """Copy the configs at `old` to `new`, with their comments and quotes where that is safe."""
    plain = edited(text, wanted, PROJECT_FILE)
    if not ((was := _member(text, old)) and (now := _member(plain, new))):
        return plain
    lines = text[was.start : member_end(text, was)].replace(old[-1], new[-1], 1)
    before, after = ("\n" + " " * column_of(t, m.start) for t, m in ((text, was), (plain, now)))
    typed = plain[: now.start] + lines.replace(before, after) + plain[member_end(plain, now) :]
    return typed if holds(typed, wanted) else plain


def _cut(text: str, keys: Sequence[str], is_last: bool) -> str:
    """Remove a key's own lines, and keep the comments above them."""
    if not ((member := _member(text, keys)) and (folder := _member(text, keys[:-1]))):
        return text
    end = text.find("\n", member_end(text, member)) + 1 or len(text)
    text = text[: line_start(text, member.start)] + text[end:]
    return f"{text[: folder.lead]} {{}}{text[folder.lead :]}" if is_last else text
