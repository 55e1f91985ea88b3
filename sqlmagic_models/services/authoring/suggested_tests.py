"""The tests that a node's columns pass today, and how they are added to its YAML."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from sqlmagic_models.adapters.dialect import Dialect
from sqlmagic_models.adapters.registry import bundled_warehouses, dialect_of
from sqlmagic_models.adapters.warehouse import Connection
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.nodes import REFERABLE, SECTION_OF, SOURCE, Node
from sqlmagic_models.core.relations import Column
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.packages import root_name
from sqlmagic_models.parsing.profiles import target_dialect
from sqlmagic_models.services.authoring.batches import Batch
from sqlmagic_models.services.authoring.column_statistics import ColumnStatistics, is_key_like
from sqlmagic_models.services.authoring.front_matter import named, yaml_file_for
from sqlmagic_models.services.authoring.table_references import call_for
from sqlmagic_models.templating.template import has_jinja

Test = str | dict[str, Any]

# dbt puts a value between quotes as it is, after it has rendered it, and called what looks like
# a call. Text that would not stay itself gets no test.
_UNSAFE_VALUE = re.compile(r"['\\\r\n]|\{[{%#]|^\s*(env_var|ref|var|source|doc)\s*\(")


def name_of(test: Test) -> str:
    return test if isinstance(test, str) else str(test.get("test_name") or next(iter(test), ""))


def suggested_tests(
    connection: Connection, table: str, profile: ColumnStatistics, others: list[Node]
) -> Iterator[Test]:
    """Suggest tests for one column. `others` are the nodes that it might refer to."""
    column = profile.column
    if not profile.filled or has_jinja(column.name):
        return
    if profile.distinct == profile.filled > 1 and _could_identify(column):
        yield "unique"
    if profile.filled == profile.rows:
        yield "not_null"
    if relationship := _relationship(connection, table, column, others):
        yield {"relationships": {"arguments": relationship}}
    elif 0 < 2 * len(profile.values) <= profile.filled and not any(
        map(_UNSAFE_VALUE.search, profile.values)
    ):
        yield {"accepted_values": {"arguments": {"values": sorted(profile.values)}}}


def _could_identify(column: Column) -> bool:
    """Whether the column could be a key. Amounts may all differ by chance, so they cannot."""
    if column.is_integer():
        return bool(
            re.search(r"(id|key|number|code|year|(\b|_)(no?|num|nr|pk))$", column.name.lower())
        )
    return is_key_like(column) or column.is_moment()


def _relationship(
    connection: Connection, table: str, column: Column, others: list[Node]
) -> dict[str, str] | None:
    """`customer_id` may point at a unique `id` or `customer_id` of `customers`, or the like."""
    found = re.fullmatch(r"(\w+)_(?:id|key)", column.name.lower())
    if not found or not is_key_like(column):
        return None
    thing = re.compile(rf"(\w+_)?({found[1]}(e?s)?|{found[1].removesuffix('y')}ies)")
    fitting = (n for n in others if thing.fullmatch(n.name.lower()) and n.has_relation)
    for node in sorted(fitting, key=lambda n: (n.resource_type not in REFERABLE, len(n.name))):
        for key in connection.columns(node.relation):
            is_alike = key.is_integer() if column.is_integer() else key.dtype == column.dtype
            if key.name.lower() not in ("id", found[0]) or not is_alike:
                continue
            # Each value must occur once in the parent. With a join, Postgres may bet on an early
            # answer and compare every row with every other.
            [(misfits,)] = connection.execute(
                f"select count(*) from (select id from ("
                f"select {key.quoted} as id, 1 as in_parent from {node.relation}"
                f" union all select {column.quoted}, 0 from {table}) as both_sides"
                f" where id is not null group by id having sum(in_parent) <> 1) as misfits"
            ).rows
            if not misfits:
                return {
                    "to": call_for(node),
                    "field": key.quoted
                    if _needs_quotes(key.name, connection.dialect)
                    else key.name,
                }
    return None


def _needs_quotes(name: str, dialect: Dialect) -> bool:
    """A name that any bundled warehouse reserves is quoted, so that the YAML suits them all."""
    dialects = (dialect, *map(dialect_of, bundled_warehouses()))
    is_plain = re.fullmatch(r"[a-z_][a-z\d_]*", name)
    return not is_plain or any(each.is_reserved(name) for each in dialects)


def add_to_yaml(inputs: Inputs, batch: Batch, node: Node, tests: dict[str, list[Test]]) -> None:
    """Add tests to the YAML. A column keeps its description and any test of the same name."""
    if node.package != root_name(inputs) or node.version is not None:
        cause = "has versions" if node.version is not None else f"belongs to {node.package}"
        raise SqlmagicError(f"'{node.label}' {cause}, so its YAML is not edited from here.")
    is_source = node.resource_type == SOURCE
    section = "sources" if is_source else SECTION_OF[node.resource_type]
    dialect = target_dialect(inputs)

    def add(values: dict[str, Any]) -> None:
        entry = named(values, section, node.fqn[-2] if is_source else node.name)
        entry = named(entry, "tables", node.name) if is_source else entry
        for name, suggested in tests.items():
            if not has_jinja(name):
                _add_tests(entry, name, suggested, dialect)

    folder = posixpath.dirname(node.file)
    batch.edit_yaml(
        node.file if is_source else yaml_file_for(inputs, section, node.name, folder), add
    )


def _add_tests(entry: dict[str, Any], name: str, suggested: list[Test], dialect: Dialect) -> None:
    listed = entry.get("columns") or ()
    spellings = (str(c["name"]) for c in listed if _means(c["name"], name, dialect, c.get("quote")))
    spelled = next(spellings, name)
    is_new = not any(str(each["name"]) == spelled for each in listed)
    column = named(entry, "columns", spelled)
    # A test may also stand beside the columns, and name its own.
    beside = (t for t in _tests_in(entry) if _means(_column_name(t), name, dialect))
    held = {name_of(test).removeprefix("dbt.") for test in (*_tests_in(column), *beside)}
    new = [test for test in suggested if name_of(test) not in held]
    is_bare = spelled.lower() == name.lower()
    written = name if spelled == name else name.lower()
    if (new or is_new) and is_bare and _needs_quotes(written, dialect):
        column.setdefault("quote", True)
    if new:
        key = "tests" if "tests" in column and not column.get("data_tests") else "data_tests"
        column[key] = [*(column.get(key) or ()), *new]


def _means(written: object, name: str, dialect: Dialect, is_quoted: object = False) -> bool:
    """Whether `written`, in YAML, stands for the warehouse's column `name`."""
    bare = dialect.unquoted(text := str(written))
    if dialect.folds_columns:
        return bare.lower() == name.lower()
    return bare == name or (bare == text and not is_quoted and bare.lower() == name)


def _tests_in(holder: dict[str, Any]) -> list[Test]:
    return [*(holder.get("data_tests") or ()), *(holder.get("tests") or ())]


def _column_name(test: Test) -> object:
    settings = test if isinstance(test, str) or "test_name" in test else test.get(name_of(test))
    if not isinstance(settings, dict):
        return ""
    return (settings.get("arguments") or {}).get("column_name", settings.get("column_name", ""))
