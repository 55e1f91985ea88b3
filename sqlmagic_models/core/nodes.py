"""The nodes of a parsed project. The cache shares these values, so never change one in place."""

import functools
import graphlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlmagic_models.core.digests import digest
from sqlmagic_models.core.errors import Place, SqlmagicError
from sqlmagic_models.core.relations import Relation

MODEL = "model"
SEED = "seed"
SNAPSHOT = "snapshot"
TEST = "test"
ANALYSIS = "analysis"
SOURCE = "source"
EXPOSURE = "exposure"
UNIT_TEST = "unit_test"
OPERATION = "operation"
QUERY = "sql_operation"
METRIC = "metric"
SEMANTIC_MODEL = "semantic_model"
SAVED_QUERY = "saved_query"

REFERABLE = (MODEL, SEED, SNAPSHOT)
SEMANTIC = (METRIC, SEMANTIC_MODEL, SAVED_QUERY)
# This gives the section of a YAML file that describes each of these resource types.
SECTION_OF = {MODEL: "models", SEED: "seeds", SNAPSHOT: "snapshots", ANALYSIS: "analyses"}
# These resource types have their own section in dbt's manifest. The others are under `nodes`.
OWN_SECTIONS = {
    SOURCE: "sources",
    EXPOSURE: "exposures",
    UNIT_TEST: "unit_tests",
    METRIC: "metrics",
    SEMANTIC_MODEL: "semantic_models",
    SAVED_QUERY: "saved_queries",
}
NODE_SECTIONS = ("nodes", *OWN_SECTIONS.values())
# Errors show this in place of a path when the text came from a cell or an argument.
CELL = "the given text"
# These configs do not affect a node's rows, so they are left out of its fingerprint.
_COSMETIC = frozenset({"tags", "meta", "docs", "group", "access", "persist_docs", "grants"})
# A template can read such fields, as in `config.get('meta')`, and then they do affect the rows.
_OWN_FIELD = re.compile(
    r"(?:model|config)[.\[][^\n}]{0,40}?\b(meta|tags|description|columns|group|access)"
)


def own_fields_read(template: str) -> list[str]:
    """Find the fields of its own node that a template reads, such as `meta`.

    This searches the text, because parsing does not take every branch and does not run Python.
    """
    return _OWN_FIELD.findall(template)


class Ref(NamedTuple):
    name: str
    package: str | None = None
    version: str | None = None


class SourceRef(NamedTuple):
    source: str
    table: str


class GenericTest(NamedTuple):
    """One use of a generic test in YAML."""

    name: str
    namespace: str | None
    arguments: dict[str, Any]  # as written, with `model` and `column_name`
    column_name: str | None
    attached_to: str  # a unique id


@dataclass(frozen=True)
class Node:
    unique_id: str
    resource_type: str
    name: str
    package: str
    fqn: tuple[str, ...]
    file: str  # relative to the root project's folder
    original_file_path: str = ""  # relative to its package's folder
    path: str = ""  # relative to its resource folder, such as models/
    relation: Relation = field(default_factory=Relation)
    config: dict[str, Any] = field(default_factory=dict)
    # This is dbt's `unrendered_config`. `state:modified` compares it, so that switching targets is
    # not a change.
    written_config: dict[str, Any] = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    raw_code: str = ""
    first_line: int = 1
    checksum: str = ""
    # This holds a digest of each macro, var and environment variable that parsing used. The node's
    # own fields that those macros read are listed too, with an empty digest.
    uses: dict[str, str] = field(default_factory=dict)
    references: tuple[Ref | SourceRef, ...] = ()
    macros: tuple[str, ...] = ()
    properties: dict[str, Any] = field(default_factory=dict)
    properties_file: str | None = None
    # These keys lead to the node in a YAML `file`. Its line is looked up only to report an error.
    yaml_keys: tuple[str, ...] = ()
    test: GenericTest | None = None
    version: Any = None
    problem: SqlmagicError | None = None

    def changed(self, **fields: Any) -> Node:
        """Return a copy with these fields changed. This is ten times as fast as
        `dataclasses.replace`."""
        other = object.__new__(Node)
        vars(other).update(vars(self), **fields)
        vars(other).pop("fingerprint_parts", None)
        return other

    @functools.cached_property
    def fingerprint_parts(self) -> dict[str, str]:
        """A digest of each thing that decides the node's result, by a name such as `var start`."""
        if self.resource_type in (SOURCE, EXPOSURE, UNIT_TEST, *SEMANTIC):
            return {}
        effective = {key: value for key, value in self.config.items() if key not in _COSMETIC}
        fields = {*own_fields_read(self.raw_code), *(k for k in self.uses if not self.uses[k])}
        own = {
            key: digest(self.config.get(key), self.properties.get(key)) for key in sorted(fields)
        }
        return {"sql": self.checksum[:24], "config": digest(effective), **self.uses, **own}

    @property
    def fingerprint(self) -> str:
        if self.resource_type == SOURCE:
            return digest(str(self.relation))
        return digest(self.fingerprint_parts) if self.fingerprint_parts else ""

    @property
    def materialized(self) -> str:
        return str(self.config.get("materialized"))

    @property
    def is_ephemeral(self) -> bool:
        return self.resource_type == MODEL and self.materialized == "ephemeral"

    @property
    def is_python(self) -> bool:
        return self.file.endswith(".py")

    @property
    def enabled(self) -> bool:
        return bool(self.config.get("enabled", True))

    @property
    def stores_failures(self) -> bool:
        return self.resource_type == TEST and bool(self.config.get("store_failures"))

    @property
    def has_relation(self) -> bool:
        kind = self.resource_type
        return (kind in (*REFERABLE, SOURCE) and not self.is_ephemeral) or self.stores_failures

    @property
    def label(self) -> str:
        """The name that selects this node."""
        if self.resource_type == SOURCE:
            return f"source:{self.fqn[-2]}.{self.name}"
        if self.resource_type in (EXPOSURE, *SEMANTIC):
            return f"{self.resource_type}:{self.name}"
        return self.name if self.version is None else f"{self.name}.v{self.version}"

    @property
    def columns(self) -> list[dict[str, Any]]:
        """The columns that YAML describes."""
        return self.properties.get("columns") or []

    def place(self, line: int) -> Place:
        """The place of a line of `raw_code`."""
        return Place.within(self.file, self.raw_code, line, self.first_line)


class Links(NamedTuple):
    """A node's parents, and the error that prevented finding any of them."""

    parents: tuple[Node, ...] = ()
    problem: SqlmagicError | None = None
    # A test of a disabled node is disabled too.
    disabled: bool = False


@dataclass(frozen=True, slots=True)
class Manifest:
    name: str
    nodes: dict[str, Node]
    parents: dict[str, tuple[str, ...]]
    disabled: tuple[Node, ...]
    # These are the tests of disabled or missing nodes, each with those of its parents that exist.
    inactive_tests: tuple[tuple[Node, tuple[str, ...]], ...]
    groups: dict[str, dict[str, Any]]
    # These errors belong to no single node, such as that of a YAML file that does not load.
    problems: tuple[SqlmagicError, ...]
    warnings: tuple[str, ...]


def parents_first(nodes: Mapping[str, Node], parents: Mapping[str, Iterable[str]]) -> list[str]:
    """Return the unique ids in build order. A cycle raises an error."""
    try:
        return list(graphlib.TopologicalSorter(parents).static_order())
    except graphlib.CycleError as error:
        raise cycle_error([nodes[key] for key in error.args[1][:0:-1]]) from None


def cycle_error(cycle: list[Node]) -> SqlmagicError:
    """Each node of `cycle` reads the next, and the last reads the first."""
    chain = " -> ".join(node.label for node in [*cycle, cycle[0]])
    hint = "Remove one of these refs. A model reads its own table as {{ this }}."
    return SqlmagicError(f"These refs form a cycle: {chain}.", Place(cycle[0].file), hint=hint)


def version_order(version: object) -> tuple[float, str]:
    try:
        return float(str(version)), ""
    except ValueError:
        return float("inf"), str(version)
