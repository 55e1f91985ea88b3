"""The names in a project, found without rendering a template or asking the warehouse."""

import re
from collections.abc import Iterator
from typing import Any

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.memo import memoised
from sqlmagic_models.core.nodes import MODEL, REFERABLE, SEED
from sqlmagic_models.core.text_files import decode
from sqlmagic_models.parsing.configs import as_list
from sqlmagic_models.parsing.definitions import Definition, code_of, definitions, definitions_named
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.macros import package_macros
from sqlmagic_models.parsing.packages import package_folders, root_name, written_setting
from sqlmagic_models.parsing.properties import all_entries, entries_named, entry_names
from sqlmagic_models.parsing.sources import source_tables
from sqlmagic_models.sql import sql_text
from sqlmagic_models.sql.ctes import cte_names
from sqlmagic_models.sql.table_names import JINJA
from sqlmagic_models.templating.macro import BUILTIN_PACKAGE

_REF = re.compile(r"""\bref\(\s*(?:['"][^'"]+['"]\s*,\s*)?['"]([^'"]+)['"]""")
_SOURCE = re.compile(r"""\bsource\(\s*['"]([^'"]+)['"]\s*,\s*['"]([^'"]+)['"]""")
_TAGS = re.compile(r"""\btags\s*=\s*(\[[^\]]*\]|['"][^'"]*['"])""")
_NAME = re.compile(r'[^\W\d]\w*|"[^"]+"')
_LONGEST_HEADER = 2**16


def _defined(inputs: Inputs) -> Iterator[Definition]:
    for package in package_folders(inputs):
        for kind in REFERABLE:
            for found in definitions(inputs, package, kind).values():
                yield from found


@memoised
def models(inputs: Inputs) -> list[str]:
    """Return the names of the models, seeds and snapshots."""
    return [definition.name for definition in _defined(inputs)]


@memoised
def folders(inputs: Inputs) -> list[str]:
    """Return the folders of models, relative to models/, such as `marts/finance`."""
    paths = {definition.file.folders for definition in _defined(inputs) if definition.kind == MODEL}
    return sorted({"/".join(path[: end + 1]) for path in paths for end in range(len(path))})


@memoised
def sources(inputs: Inputs) -> dict[str, list[str]]:
    """Return the table names of each source."""
    found: dict[str, list[str]] = {}
    for package in package_folders(inputs):
        for source in entry_names(inputs, package, "sources"):
            found.setdefault(source, []).extend(source_tables(inputs, package, source))
    return found


def variables(inputs: Inputs) -> Iterator[str]:
    packages = package_folders(inputs)
    for package in packages:
        for name, value in (written_setting(inputs, package, "vars") or {}).items():
            yield from map(str, value if name in packages and isinstance(value, dict) else [name])


@memoised
def macros(inputs: Inputs) -> list[str]:
    """Return the macros' names, as a template of the root project would call them."""
    return [
        name if package == root_name(inputs) else f"{package}.{name}"
        for package in (*package_folders(inputs), BUILTIN_PACKAGE)
        for name in package_macros(inputs, package)
        if "__" not in name and not name.startswith(("test_", "materialization_"))
    ]


@memoised
def tags(inputs: Inputs) -> list[str]:
    found: set[str] = set()
    for package in package_folders(inputs):
        for section in ("models", "seeds", "snapshots", "sources"):
            found.update(_tags_in(written_setting(inputs, package, section)))
            found.update(_tags_in([e.written for _, e in all_entries(inputs, package, section)]))
    for definition in _defined(inputs):
        for listed in _TAGS.findall(code_of(inputs, definition)[0]):
            found.update(re.findall(r"""['"]([^'"]+)['"]""", listed))
    return sorted(found)


def _tags_in(written: Any) -> Iterator[str]:
    if isinstance(written, dict):
        yield from (str(tag) for key in ("tags", "+tags") for tag in as_list(written.get(key)))
        written = list(written.values())
    for each in written if isinstance(written, list) else ():
        yield from _tags_in(each)


def ctes_of(inputs: Inputs, name: str) -> Iterator[str]:
    for package in package_folders(inputs):
        for definition in definitions_named(inputs, package, MODEL, name):
            yield from cte_names(JINJA.sub("", code_of(inputs, definition)[0]))


def columns_read_by(inputs: Inputs, template: str, seen: set[str] | None = None) -> Iterator[str]:
    """Yield the columns of each model and source that `template` names."""
    seen = set() if seen is None else seen
    for name in _REF.findall(template):
        yield from columns_of(inputs, name, seen)
    for source, table in _SOURCE.findall(template):
        for package in package_folders(inputs):
            for entry in source_tables(inputs, package, source).get(table, ()):
                yield from _described(entry.written)


def columns_of(inputs: Inputs, name: str, seen: set[str]) -> Iterator[str]:
    """Yield a node's columns, from its YAML and from its CSV header or select list.

    `seen` holds the nodes already visited, so that a cycle ends.
    """
    if name in seen:
        return
    seen.add(name)
    for package in package_folders(inputs):
        for kind in REFERABLE:
            for definition in definitions_named(inputs, package, kind, name):
                for entry in entries_named(inputs, package, f"{kind}s", name):
                    yield from _described(entry.written)
                if kind == SEED:
                    yield from _header(inputs, definition)
                else:
                    yield from _selected(inputs, code_of(inputs, definition)[0], seen)


def _described(written: dict[str, Any]) -> Iterator[str]:
    return (str(column["name"]) for column in written.get("columns") or () if "name" in column)


def _header(inputs: Inputs, seed: Definition) -> list[str]:
    from sqlmagic_models.data.seeds.header import find_header  # pyarrow is slow to import

    path = seed.file.file
    with (inputs.root / path).open("rb") as file:
        first_line = file.readline(_LONGEST_HEADER)
    try:
        return find_header(decode(first_line, path), path, None).row.filled
    except SqlmagicError:
        return []


def _selected(inputs: Inputs, template: str, seen: set[str]) -> Iterator[str]:
    """Guess the columns from the last select list. While a list has a star, read the one before."""
    for names in reversed(_select_lists(JINJA.sub("?", template))):
        yield from (name.strip('"') for name in names if name != "*")
        if "*" not in names:
            return
    yield from columns_read_by(inputs, template, seen)


def _select_lists(sql: str) -> list[list[str]]:
    """For each select that is not inside another, list the name or star that ends each item."""
    lists: list[list[str]] = []
    depth, listing_at, within, before = 0, None, None, ""
    for word in (*(token[0] for token in sql_text.tokens(sql)), ")"):
        lowered = word.lower()
        if depth == listing_at and lowered in (",", "from", "union", ")", ";"):
            if before == "*" or (_NAME.fullmatch(before) and before.lower() != "end"):
                lists[-1].append(before)
            listing_at = listing_at if word == "," else None
        elif lowered == "select" and within is None:
            lists.append([])
            listing_at = within = depth
        depth += (word == "(") - (word == ")")
        within = None if within is not None and depth < within else within
        before = word
    return lists
