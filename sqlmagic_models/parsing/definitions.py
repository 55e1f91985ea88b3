"""Where each model, seed, snapshot, analysis and singular test is defined, and with what code."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.memo import memoised
from sqlmagic_models.core.nodes import ANALYSIS, MODEL, SEED, SNAPSHOT, TEST
from sqlmagic_models.parsing.inputs import Inputs, file_text
from sqlmagic_models.parsing.macros import is_generic_test_file
from sqlmagic_models.parsing.packages import ProjectFile, resource_files
from sqlmagic_models.parsing.properties import all_entries, entries_named, may_have_section
from sqlmagic_models.templating.blocks import Block, find_blocks, guess_blocks

DEFINED_KINDS = (MODEL, SEED, SNAPSHOT, ANALYSIS, TEST)
_EXTENSIONS = {MODEL: (".sql", ".py"), SEED: (".csv",)}


class Definition(NamedTuple):
    kind: str
    name: str
    file: ProjectFile

    @property
    def in_yaml(self) -> bool:
        return self.file.path.lower().endswith((".yml", ".yaml"))


@memoised
def definitions(inputs: Inputs, package: str, kind: str) -> dict[str, tuple[Definition, ...]]:
    """Return the definitions by name. A name may be defined twice if one of the two is disabled."""
    by_name: dict[str, tuple[Definition, ...]] = {}
    for name, file in _defined(inputs, package, kind):
        by_name[name] = (*by_name.get(name, ()), Definition(kind, name, file))
    return by_name


def definitions_named(inputs: Inputs, package: str, kind: str, name: str) -> tuple[Definition, ...]:
    return tuple(found for found in all_named(inputs, package, name) if found.kind == kind)


@memoised
def all_named(inputs: Inputs, package: str, name: str) -> tuple[Definition, ...]:
    return _by_name(inputs, package).get(name, ())


@memoised
def _by_name(inputs: Inputs, package: str) -> dict[str, tuple[Definition, ...]]:
    by_name: dict[str, tuple[Definition, ...]] = {}
    for kind in DEFINED_KINDS:
        for name, found in definitions(inputs, package, kind).items():
            by_name[name] = by_name.get(name, ()) + found
    return by_name


def _defined(inputs: Inputs, package: str, kind: str) -> Iterator[tuple[str, ProjectFile]]:
    for file in resource_files(inputs, package, kind, _EXTENSIONS.get(kind, (".sql",))):
        if kind == SNAPSHOT:
            yield from ((name, file) for name in _snapshot_names(inputs, file))
        elif kind != TEST or not (is_generic_test_file(file) or file.path.startswith("fixtures/")):
            yield file.stem, file
    if kind == SNAPSHOT and may_have_section(inputs, package, "snapshots"):
        for name, entry in all_entries(inputs, package, "snapshots"):
            if "relation" in entry.written:
                yield name, entry.file


@memoised
def _snapshot_blocks(inputs: Inputs, file: str) -> list[Block]:
    return find_blocks(file_text(inputs, file) or "", file, (SNAPSHOT,))


def _snapshot_names(inputs: Inputs, file: ProjectFile) -> list[str]:
    text = ""
    try:
        text = file_text(inputs, file.file) or ""
        return [block.name for block in _snapshot_blocks(inputs, file.file)]
    except SqlmagicError:  # `code_of` raises it again, and it becomes these nodes' problem.
        return [name for _, name in guess_blocks(text, (SNAPSHOT,))] or [file.stem]


def code_of(inputs: Inputs, definition: Definition) -> tuple[str, int]:
    """Return the node's template, and the line of its file at which the template starts."""
    file = definition.file
    if definition.kind == SEED:
        return "", 1
    if definition.in_yaml:
        entries = entries_named(inputs, file.package, "snapshots", definition.name)
        relations = (entry.written.get("relation") for entry in entries if entry.file == file)
        return f"select * from {{{{ {next(relations, '')} }}}}", 1
    if definition.kind == SNAPSHOT:
        for block in _snapshot_blocks(inputs, file.file):
            if block.name == definition.name:
                return block.body, block.line + block.opening.count("\n")
    text = file_text(inputs, file.file) or ""
    return text.strip(), 1 + text[: len(text) - len(text.lstrip())].count("\n")
