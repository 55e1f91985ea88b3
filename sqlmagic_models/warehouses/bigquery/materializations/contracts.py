"""Contracts on BigQuery, where YAML names nested fields by their paths."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.relations import Column
from sqlmagic_models.execution.materializations import contracts
from sqlmagic_models.execution.materializations.build import Build
from sqlmagic_models.sql.sql_text import enclosed
from sqlmagic_models.warehouses.bigquery.dialect import BigQueryColumn
from sqlmagic_models.warehouses.bigquery.materializations import shapes

_BARE = {"array": "array<struct<>>", "struct": "struct<>", "record": "struct<>"}
_KEYS = ("primary_key", "foreign_key")


def _promised(build: Build) -> tuple[BigQueryColumn, ...]:
    required = {
        name.replace("`", "").lower()
        for constraint in contracts.constraints(build)
        if constraint["type"] == "not_null"
        for name in constraint["columns"]
    }
    columns: tuple[BigQueryColumn, ...] = ()
    for name, kind in contracts.promised_types(build).items():
        path = name.replace("`", "")
        leaf = BigQueryColumn.from_description(
            path.rpartition(".")[2], _BARE.get(kind.lower(), kind)
        )
        if path.lower() in required and not leaf.is_array():
            leaf = replace(leaf, mode="REQUIRED")
        required.discard(path.lower())
        columns = _placed(columns, path.split("."), leaf)
    for name in required:
        raise SqlmagicError(f"A constraint names '{name}', which is not in the contract.")
    return columns


def _placed(
    columns: Sequence[BigQueryColumn], path: list[str], leaf: BigQueryColumn
) -> tuple[BigQueryColumn, ...]:
    """A struct may be listed before its fields, after them, or not at all."""
    by_name = {column.name.lower(): column for column in columns}
    known = by_name.get(name := path[0].lower(), BigQueryColumn(path[0], "RECORD"))
    if len(path) > 1:
        by_name[name] = replace(known, fields=_placed(known.fields, path[1:], leaf))
    else:
        by_name[name] = replace(leaf, fields=leaf.fields or known.fields)
    return tuple(by_name.values())


def check(build: Build, query: str, given: Sequence[Column] = ()) -> Sequence[Column]:
    """Gives the query's columns, if there is a contract. They may be `given`."""
    if not contracts.is_enforced(build):
        return ()
    promised, given = _promised(build), given or build.connection.describe(query)
    contracts.refuse_differences(*map(_kinds, (promised, given)))
    return given


def _kinds(columns: Iterable[Column]) -> dict[str, str]:
    return {path: kind for column in columns for path, kind in shapes.kinds(column)}


def contracted(build: Build, query: str) -> str:
    """The query in the contract's order and types. `create_table_as` is told of its columns."""
    if not (given := {column.name.lower(): column for column in check(build, query)}):
        return query
    promised = _promised(build)
    definitions = {column.name: _definition(column) for column in promised}
    spelled = {name.lower(): name for name in definitions}
    for constraint in contracts.constraints(build):
        if constraint["type"] == "custom" and "of_column" in constraint:
            name = spelled.get(constraint["columns"][0].strip("`").lower(), "")
            definitions |= {name: f"{definitions[name]} {constraint['expression']}"} if name else {}
        elif constraint["type"] in ("check", "unique", "custom"):
            message = (
                f"{build.node.name} has a {constraint['type']} constraint, which BigQuery lacks."
            )
            build.scope.say(message, "warn")
        elif constraint["type"] == "foreign_key" and not (
            constraint.get("to_columns") or "(" in (constraint.get("expression") or "")
        ):
            raise SqlmagicError("On BigQuery, a foreign key needs its `to_columns`.")
        elif constraint["type"] not in ("not_null", *_KEYS):
            raise SqlmagicError(f"There is no constraint of the type '{constraint['type']}'.")
    build.scope.bind(contracted_columns=definitions)
    values = (
        f"{shapes.conformed(f'model.{c.quoted}', given[c.name.lower()], c)} as {c.quoted}"
        for c in promised
    )
    return f"select {', '.join(values)} from {enclosed(query)} as model"


def _definition(column: BigQueryColumn) -> str:
    kind = column.element.data_type
    if column.fields:
        kind = f"STRUCT<{', '.join(map(_definition, column.fields))}>"
    if column.is_array():
        return f"{column.quoted} ARRAY<{kind}>"
    return f"{column.quoted} {kind}{' not null' * (column.mode == 'REQUIRED')}"


def add_keys(build: Build) -> None:
    """BigQuery records them, and checks none."""
    if not contracts.is_enforced(build):
        return
    keys = (
        constraint | {"name": None} if constraint["type"] == "primary_key" else constraint
        for constraint in contracts.constraints(build)
        if constraint["type"] in _KEYS
    )
    if clauses := [f"add {contracts.in_table(build, key)} not enforced" for key in keys]:
        build.run(f"alter table {build.node.relation} {', '.join(clauses)}")
