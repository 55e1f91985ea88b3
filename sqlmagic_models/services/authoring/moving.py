"""Plans the edits that give a model or seed another name or folder."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.nodes import MODEL, SECTION_OF, Node
from sqlmagic_models.parsing.definitions import DEFINED_KINDS
from sqlmagic_models.parsing.inputs import Inputs, file_text
from sqlmagic_models.parsing.manifest import manifest
from sqlmagic_models.parsing.packages import VARS_FILE, resource_files, root_name
from sqlmagic_models.parsing.profiles import PROJECT_FILE, target_dialect
from sqlmagic_models.parsing.references import referable
from sqlmagic_models.services.authoring.batches import Batch
from sqlmagic_models.services.authoring.destinations import MACRO, stem_of
from sqlmagic_models.services.authoring.journal import Journal
from sqlmagic_models.services.authoring.project_settings import with_moved_settings
from sqlmagic_models.sql.table_names import JINJA, goes_by

_IGNORE_FILE = ".dbtignore"
# Inside a quoted YAML value, a quote is doubled or escaped.
_QUOTE = r"""(?:''|\\"|['"])"""
_LONE_REF = re.compile(r"\{\{-?\s*ref\s*\([^()]*\)\s*\}\}")


def _with_renamed_refs(inputs: Inputs, text: str, path: str, old: str, new: str) -> str:
    dialect = target_dialect(inputs)
    ref = re.compile(
        rf"(\bref\s*\(\s*(?:{_QUOTE}{re.escape(root_name(inputs))}{_QUOTE}\s*,\s*)?{_QUOTE})"
        rf"{re.escape(old)}(?={_QUOTE}\s*,?\s*\))"
    )

    def renamed(part: str) -> str:
        return ref.sub(lambda found: found[1] + new, part)

    def is_bare(tag: re.Match[str]) -> bool:
        return bool(_LONE_REF.fullmatch(tag[0]) and ref.search(tag[0]))

    def alias_at(tag: re.Match[str]) -> str | None:
        return goes_by(tag.string, tag.start(), old, dialect) if is_bare(tag) else None

    def in_tag(tag: re.Match[str]) -> str:
        alias = alias_at(tag)
        return renamed(tag[0]) + (f" as {alias}" if alias else "")

    if old == new or not path.endswith(".sql"):
        return renamed(text)
    # A table with an alias can no longer be named in full, as in `{{ ref('old') }}.id`.
    if name := next(filter(None, map(alias_at, JINJA.finditer(text))), None):
        text = JINJA.sub(
            lambda tag: name if is_bare(tag) and tag.string.startswith(".", tag.end()) else tag[0],
            text,
        )
    return JINJA.sub(in_tag, text)


def following_moves(inputs: Inputs, text: str, path: str) -> str:
    """Update the refs in an old cell's text to models that have been renamed since."""
    journal = Journal(inputs.root)
    for old in dict(journal.moves()):
        is_gone = old in text and not referable(inputs, root_name(inputs), old)
        if is_gone and (to := journal.current_path(old)):
            text = _with_renamed_refs(inputs, text, path, old, stem_of(to))
    return text


def plan_move(inputs: Inputs, batch: Batch, node: Node, to: str) -> None:
    old, new = node.name, stem_of(to)
    batch.move(node.file, to)
    for path in dict.fromkeys(_files(inputs)) if old != new else ():
        if old in (file_text(inputs, path) or ""):
            path = to if path == node.file else path
            text = _with_renamed_refs(inputs, batch.text(path), path, old, new)
            batch.put(path, text.encode())
            if path.endswith((".yml", ".yaml")) and path not in (PROJECT_FILE, VARS_FILE):
                batch.edit_yaml(path, lambda values: _rename_entries(values, node, new))
    settings = with_moved_settings(inputs, batch.text(PROJECT_FILE), node, to)
    batch.put(PROJECT_FILE, settings.encode())


def _files(inputs: Inputs) -> Iterator[str]:
    yield from (PROJECT_FILE, VARS_FILE)
    for kind in (*DEFINED_KINDS, MACRO, "properties"):
        endings = {"properties": (".yml", ".yaml"), MODEL: (".sql", ".py")}.get(kind, (".sql",))
        yield from (file.file for file in resource_files(inputs, root_name(inputs), kind, endings))


def _rename_entries(values: dict[str, Any], node: Node, new: str) -> None:
    for section, key in ((SECTION_OF[node.resource_type], "name"), ("unit_tests", "model")):
        for item in values.get(section) or ():
            if isinstance(item, dict) and item.get(key) == node.name:
                item[key] = new


def checked_move(inputs: Inputs, batch: Batch, node: Node, to: str) -> list[str]:
    """Raise if the move would break a node. Otherwise return any warnings about it."""
    before = manifest(inputs)
    # An overlay cannot delete the old file, so hide it through .dbtignore.
    pattern = re.sub(r"[\[\]*?\\]", r"\\\g<0>", node.original_file_path)
    ignored = f"{file_text(inputs, _IGNORE_FILE) or ''}\n/{pattern}\n"
    with inputs.overlay(batch.overlay | {_IGNORE_FILE: ignored}):
        after = manifest(inputs)
    broken = {each.file for each in before.nodes.values() if each.problem}
    broken |= {to} if node.file in broken else set()
    for each in after.nodes.values():
        if each.problem and each.file not in broken:
            cause = f"The move would break '{each.label}', so nothing was moved."
            raise each.problem.changed(message=f"{cause} {each.problem.message}")
    if len(after.nodes) < len(before.nodes):
        raise SqlmagicError(
            "The move would leave a test or other node disabled, so nothing was moved.",
            hint=f"Look for refs to '{node.name}' that Jinja computes, and for configs of"
            f" {posixpath.dirname(to)}.",
        )
    moved = next((each for each in after.nodes.values() if each.file == to), node)
    warnings = [warning for warning in after.warnings if warning not in before.warnings]
    keys = node.config.keys() | moved.config.keys()
    if changed := sorted(k for k in keys if node.config.get(k) != moved.config.get(k)):
        warnings.append(f"In its new place, these configs differ: {', '.join(changed)}.")
    if node.has_relation and moved.relation != node.relation:
        warnings.append(
            f"If {node.relation} was built, it stays, with its rows."
            f" Build the new one with: %dbt build {moved.label}+"
        )
    selectors = file_text(inputs, "selectors.yml") or ""
    if moved.name != node.name and re.search(rf"\b{re.escape(node.name)}\b", selectors):
        warnings.append(f"selectors.yml mentions '{node.name}', and was left as it is.")
    return warnings
