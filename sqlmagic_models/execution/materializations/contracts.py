"""Contracts: a model must give the columns that its YAML promises, and meet its constraints."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from sqlmagic_models.errors import SqlmagicError
from sqlmagic_models.execution.materializations.build import Build
from sqlmagic_models.parsing.configs import as_list
from sqlmagic_models.relations import Column, Relation, quote
from sqlmagic_models.sqltext import enclosed

Constraint = dict[str, Any]


def is_enforced(build: Build) -> bool:
    return bool(build.config["contract"].get("enforced"))


def _promised(build: Build) -> dict[str, str]:
    """The type of each column, by its name as SQL."""
    if not build.node.columns:
        raise SqlmagicError("This model has an enforced contract, but its YAML lists no columns.")
    promised = {}
    for column in build.node.columns:
        if not (kind := column.get("data_type")):
            raise SqlmagicError(f"The contract gives no data_type for '{column['name']}'.")
        aliased = build.config["contract"].get("alias_types", True)
        promised[_sql_name(column)] = Column.translate_type(kind) if aliased else kind
    return promised


def _sql_name(column: dict[str, Any]) -> str:
    return quote(column["name"]) if column.get("quote") else str(column["name"])


def check(build: Build, query: str) -> None:
    if not is_enforced(build):
        return
    nulls = ", ".join(f"cast(null as {kind}) as {name}" for name, kind in _promised(build).items())
    # The warehouse spells both sides, and sizes are not compared, as in dbt.
    promised, actual = (
        {column.name.lower(): column.dtype.lower() for column in build.connection.describe(sql)}
        for sql in (f"select {nulls}", query)
    )
    differences = [
        f"  {name}: {promised.get(name, 'absent')} in the contract,"
        f" {actual.get(name, 'absent')} in the model"
        for name in promised | actual
        if promised.get(name) != actual.get(name)
    ]
    if differences:
        raise SqlmagicError("\n".join(["The model breaks its contract:", *differences]))


def create_table(build: Build, relation: Relation, query: str) -> int | None:
    check(build, query)
    promised, constraints = _promised(build), list(_constraints(build))
    definitions = [
        " ".join(
            [
                name,
                kind,
                *(_in_column(c) for c in constraints if _is_in_column(c) and name in c["columns"]),
            ]
        )
        for name, kind in promised.items()
    ]
    if not build.connection.capabilities.adds_constraints:
        own = (c for c in constraints if not _is_in_column(c) and c["type"] != "foreign_key")
        definitions += [_in_table(build, constraint) for constraint in own]
    unlogged = build.config.get("unlogged") and build.connection.capabilities.unlogged_tables
    build.run(f"create {'unlogged ' * bool(unlogged)}table {relation} ({', '.join(definitions)})")
    names = ", ".join(promised)
    insert = f"insert into {relation} ({names}) select {names} from {enclosed(query)} as model"
    return build.run(insert).rows_affected


def add_constraints(build: Build) -> None:
    """After the swap: until then, the old table holds the constraints' names."""
    if not is_enforced(build) or not build.connection.capabilities.adds_constraints:
        check_references(build)
        return
    for constraint in _constraints(build):
        if not _is_in_column(constraint):
            build.run(f"alter table {build.node.relation} add {_in_table(build, constraint)}")


def check_references(build: Build) -> None:
    """On DuckDB a foreign key would make its parent impossible to rebuild, so a query checks it."""
    if not is_enforced(build) or build.connection.capabilities.adds_constraints:
        return
    for constraint in _constraints(build):
        if constraint["type"] == "foreign_key":
            parent, _, listed = _referenced(build, constraint).rstrip(") ").partition("(")
            own, theirs = (
                ", ".join(constraint["columns"]),
                listed or ", ".join(constraint["columns"]),
            )
            present = " and ".join(f"{name} is not null" for name in constraint["columns"])
            orphans = build.connection.execute(
                f"select {own} from {build.node.relation} where {present}"
                f" except select {theirs} from {parent} limit 1"
            )
            for orphan in orphans.rows:
                values = ", ".join(map(str, orphan))
                raise SqlmagicError(
                    f"The foreign key ({own}) = ({values}) is not in {parent.strip()}."
                )


def _constraints(build: Build) -> Iterator[Constraint]:
    for column in build.node.columns:
        for constraint in column.get("constraints") or ():
            yield constraint | {"columns": [_sql_name(column)], "of_column": True}
    for constraint in build.node.properties.get("constraints") or ():
        yield constraint | {"columns": as_list(constraint.get("columns"))}


def _is_in_column(constraint: Constraint) -> bool:
    kind = constraint.get("type")
    return kind == "not_null" or (kind == "custom" and "of_column" in constraint)


def _in_column(constraint: Constraint) -> str:
    return "not null" if constraint["type"] == "not_null" else str(constraint.get("expression"))


def _in_table(build: Build, constraint: Constraint) -> str:
    name = f"constraint {constraint['name']} " if constraint.get("name") else ""
    columns, expression = ", ".join(constraint["columns"]), constraint.get("expression") or ""
    match constraint.get("type"):
        case "check":
            return f"{name}check ({expression})"
        case "unique" | "primary_key" as kind:
            return f"{name}{kind.replace('_', ' ')} ({columns}) {expression}"
        case "foreign_key":
            return f"{name}foreign key ({columns}) references {_referenced(build, constraint)}"
        case "custom":
            return f"{name}{expression}"
    raise SqlmagicError(f"There is no constraint of the type '{constraint.get('type')}'.")


def _referenced(build: Build, constraint: Constraint) -> str:
    if "to" not in constraint:
        return str(constraint.get("expression"))
    parent = build.scope.call("render", f"{{{{ ({constraint['to']}).render() }}}}")
    columns = ", ".join(as_list(constraint.get("to_columns")))
    return f"{parent} ({columns})" if columns else str(parent)
