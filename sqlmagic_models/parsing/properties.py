"""Reads the YAML files that describe models, seeds, snapshots, sources and other nodes."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from sqlmagic_models.core.errors import Place, SqlmagicError
from sqlmagic_models.core.memo import memoised
from sqlmagic_models.core.yaml_text import load_mapping
from sqlmagic_models.parsing.docs_blocks import PropertiesScope
from sqlmagic_models.parsing.inputs import Inputs, file_text
from sqlmagic_models.parsing.misspelled_keys import typos
from sqlmagic_models.parsing.model_versions import TEST_KEYS, model_versions
from sqlmagic_models.parsing.packages import (
    HOOK_KEYS,
    ProjectFile,
    package_folders,
    project_file,
    resource_files,
)
from sqlmagic_models.parsing.settings_scope import Keys, place_in_yaml

SECTIONS = (
    *("models", "seeds", "snapshots", "analyses", "sources", "macros", "data_tests"),
    *("exposures", "groups", "unit_tests", "metrics", "semantic_models", "saved_queries"),
)
_TOP_KEYS = frozenset({*SECTIONS, "version"})
_SHAPES: dict[str, type] = {"config": dict, **dict.fromkeys(TEST_KEYS, list)}
_RENDERED_LATER = frozenset(
    {*TEST_KEYS, *HOOK_KEYS, "sql_header", "relation", "loaded_at_query", "depends_on"}
)


class PropertiesEntry(NamedTuple):
    """One item of a section, as written."""

    file: ProjectFile
    keys: Keys
    written: dict[str, Any]

    def place(self, inputs: Inputs, *keys: str) -> Place:
        return place_in_yaml(inputs, self.file.file, (*self.keys, *keys))


class _Index(NamedTuple):
    entries: dict[tuple[str, str], list[PropertiesEntry]]
    broken: dict[str, SqlmagicError]  # by file
    warnings: list[str]


@memoised
def _loaded(inputs: Inputs, file: str) -> tuple[dict[str, Any], list[str]]:
    """Return a YAML file's values, and a warning for each key that it repeats."""
    warnings: list[SqlmagicError] = []
    # dbt strips the file, which drops the final newline of a description at the very end.
    values = load_mapping((file_text(inputs, file) or "").rstrip(), file, warnings=warnings)
    return values, list(map(str, warnings))


@memoised
def _entries_in(inputs: Inputs, file: ProjectFile) -> list[tuple[str, PropertiesEntry]]:
    """Return the file's entries, each with the name of the file or thing that it describes."""
    document, _ = _loaded(inputs, file.file)
    scope, entries = PropertiesScope(inputs, file.package), []
    for section in SECTIONS:
        for item in _named_items(inputs, file, document, (section,)):
            name = scope.rendered(item["name"], file.file, (section,))
            entry = PropertiesEntry(file, (section, str(item["name"])), item | {"name": str(name)})
            _check_shape(inputs, file, item, entry.keys)
            if section == "models" and item.get("versions"):
                versions = model_versions(entry.written)
                entries += [
                    (stem, PropertiesEntry(file, entry.keys, each)) for stem, each in versions
                ]
            else:
                entries.append((str(name), entry))
    return entries


def _named_items(
    inputs: Inputs, file: ProjectFile, parent: dict[str, Any], keys: Keys, label: str = "name"
) -> list[dict[str, Any]]:
    items = parent.get(keys[-1]) or []
    if isinstance(items, list) and all(isinstance(i, dict) and label in i for i in items):
        return items
    message = f"`{keys[-1]}` must be a list in which each item starts with `- {label}:`."
    raise SqlmagicError(message, place_in_yaml(inputs, file.file, keys))


def _check_shape(inputs: Inputs, file: ProjectFile, item: dict[str, Any], keys: Keys) -> None:
    for key, value in item.items():
        if key in _SHAPES and value and not isinstance(value, _SHAPES[key]):
            description = "a list" if _SHAPES[key] is list else "a mapping"
            place = place_in_yaml(inputs, file.file, (*keys, key))
            raise SqlmagicError(f"`{key}` must be {description}.", place)
        if key == "constraints":
            _named_items(inputs, file, item, (*keys, key), label="type")
        elif key == "versions" and keys[0] == "models":
            for version in _named_items(inputs, file, item, (*keys, key), label="v"):
                # A version's columns may include an `include` or `exclude` rule, which has no name.
                _check_shape(inputs, file, version | {"columns": None}, (*keys, key))
        elif key in ("columns", "tables"):
            for inner in _named_items(inputs, file, item, (*keys, key)):
                _check_shape(inputs, file, inner, (*keys, key, str(inner["name"])))


def _files(inputs: Inputs, package: str) -> tuple[ProjectFile, ...]:
    return resource_files(inputs, package, "properties", (".yml", ".yaml"))


@memoised
def may_have_section(inputs: Inputs, package: str, section: str) -> bool:
    """Search the text for a section's name, which is much quicker than loading the YAML."""
    try:
        return any(section in (file_text(inputs, f.file) or "") for f in _files(inputs, package))
    except SqlmagicError:
        return True


@memoised
def _index(inputs: Inputs, package: str) -> _Index:
    index = _Index({}, {}, [])
    for file in _files(inputs, package):
        try:
            for name, entry in _entries_in(inputs, file):
                index.entries.setdefault((entry.keys[0], name), []).append(entry)
            document, repeats = _loaded(inputs, file.file)
            index.warnings.extend([*repeats, *typos(document, _TOP_KEYS, file.file)])
        except SqlmagicError as error:
            index.broken[file.file] = error.at()
    return index


@memoised
def broken_yaml(inputs: Inputs, package: str) -> dict[str, SqlmagicError]:
    return _index(inputs, package).broken


def typos_in_yaml(inputs: Inputs, package: str) -> list[str]:
    return [*_loaded(inputs, project_file(inputs, package))[1], *_index(inputs, package).warnings]


@memoised
def entry_names(inputs: Inputs, package: str, section: str) -> tuple[str, ...]:
    return tuple(name for kind, name in _index(inputs, package).entries if kind == section)


@memoised
def entries_named(
    inputs: Inputs, package: str, section: str, name: str
) -> tuple[PropertiesEntry, ...]:
    return tuple(_index(inputs, package).entries.get((section, name), ()))


def versioned_entries(inputs: Inputs, package: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each version of a model, with the name of its file."""
    for (section, stem), entries in _index(inputs, package).entries.items():
        if section == "models":
            yield from [(stem, entry.written) for entry in entries if "v" in entry.written][:1]


def find_entry(inputs: Inputs, package: str, section: str, name: str) -> PropertiesEntry | None:
    """Find the YAML entry of a node. It may be in any package, but a node has only one."""
    for owner in dict.fromkeys((package, *package_folders(inputs))):
        if entries := entries_named(inputs, owner, section, name):
            if len(entries) > 1:
                message = f"'{name}' is described twice, here and in {entries[0].file.file}."
                raise SqlmagicError(message, entries[1].place(inputs), hint="Keep one of the two.")
            return entries[0]
        if owner == package:
            raise_if_in_broken_yaml(inputs, package, name)
    return None


def raise_if_in_broken_yaml(inputs: Inputs, package: str, name: str) -> None:
    """Raise if a broken YAML file mentions `name`, so the node is not built without its config."""
    for file, problem in broken_yaml(inputs, package).items():
        names = _names_in_broken(inputs, file)
        if names is None or name in names:
            raise problem.at()


@memoised
def _names_in_broken(inputs: Inputs, file: str) -> frozenset[str] | None:
    """Return the names in a broken file, or None if it is not text and so could hold any name."""
    try:
        text = file_text(inputs, file) or ""
    except SqlmagicError:
        return None
    return frozenset(re.findall(r"name\W+([\w.-]+)", text))


def rendered_entry(
    inputs: Inputs, entry: PropertiesEntry, keep: frozenset[str] | None = None
) -> dict[str, Any]:
    """Render the Jinja in an entry. The values under the keys in `keep` stay as written."""
    scope = PropertiesScope(inputs, entry.file.package)
    keep = _RENDERED_LATER | keep if keep else _RENDERED_LATER
    rendered: dict[str, Any] = scope.rendered(entry.written, entry.file.file, entry.keys, keep)
    return rendered


def all_entries(
    inputs: Inputs, package: str, section: str
) -> Iterator[tuple[str, PropertiesEntry]]:
    for name in entry_names(inputs, package, section):
        for entry in entries_named(inputs, package, section, name):
            yield name, entry
