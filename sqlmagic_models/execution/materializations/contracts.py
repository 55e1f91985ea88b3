"""Contracts: a model must give the columns that its YAML promises, and meet its constraints."""

import re
from collections.abc import Iterator
from typing import Any

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.relations import Column, Relation, literal, quote
from sqlmagic_models.execution.materializations.build import Build
from sqlmagic_models.parsing.configs import as_list
from sqlmagic_models.sql.sql_text import enclosed

Constraint = dict[str, Any]
# dbt-postgres accepts these pairs of promised and actual types, and they round nothing.
_NEAR_ENOUGH = {("smallint", "integer"), ("integer", "smallint"), ("double precision", "real")}
_REFERENCE = re.compile(r'\s*(?P<table>(?:"[^"]*"|[\w.$])+)\s*(?:\((?P<columns>[^)]*)\))?')


def is_enforced(build: Build) -> bool:
    return bool(build.config["contract"].get("enforced"))


def promised_types(build: Build) -> dict[str, str]:
    """The type of each column, by its name as SQL."""
    if not build.node.columns:
        raise SqlmagicError("This model has an enforced contract, but its YAML lists no columns.")
    promised = {}
    for column in build.node.columns:
        if not (kind := column.get("data_type")):
            raise SqlmagicError(f"The contract gives no data_type for '{column['name']}'.")
        aliased = build.config["contract"].get("alias_types", True)
        promised[_sql_name(build, column)] = (
            build.dialect.Column.translate_type(kind) if aliased else kind
        )
    return promised


def _sql_name(build: Build, column: dict[str, Any]) -> str:
    return build.dialect.quote(column["name"]) if column.get("quote") else str(column["name"])


def _folded(name: str) -> str:
    return name.strip('"').lower()


def check(build: Build, query: str) -> list[Column]:
    """Check the query against the contract, if there is one, and return its columns."""
    if not is_enforced(build):
        return []
    nulls = ", ".join(
        f"cast(null as {kind}) as {name}" for name, kind in promised_types(build).items()
    )
    # The warehouse describes both sides, so that synonyms of a type compare equal.
    declared, given = map(build.connection.describe, (f"select {nulls}", query))
    promised, actual = ({c.name.lower(): _kind(c) for c in side} for side in (declared, given))
    refuse_differences(promised, actual)
    return given


def refuse_differences(promised: dict[str, str], actual: dict[str, str]) -> None:
    """Raise if the two sides differ. Each maps the name of a column to its type."""
    differences = [
        f"  {name}: {_difference(promised.get(name), actual.get(name))}"
        for name in promised | actual
        if promised.get(name) != actual.get(name)
        and (promised.get(name), actual.get(name)) not in _NEAR_ENOUGH
    ]
    if differences:
        raise SqlmagicError("\n".join(["The model breaks its contract:", *differences]))


def _difference(promised: str | None, actual: str | None) -> str:
    if promised and actual:
        return f"{promised} in the contract, {actual} in the model"
    return f"{promised or actual}, missing in {'definition' if promised else 'contract'}"


def _kind(column: Column) -> str:
    """As in dbt, sizes are not compared, and all text is alike."""
    kind = re.sub(r"\([\d, ]+\)", "", column.dtype.lower())
    return re.sub(r"^(character varying|character|varchar)\b", "text", kind)


def _unrounded(build: Build, kind: str, given: Column | None) -> str:
    """A `numeric` with no size promises no rounding, so it may need the model's own decimals."""
    kept = build.connection.capabilities.bare_numeric_scale
    if kept is None or given is None or kind.strip().lower() not in ("numeric", "decimal", "dec"):
        return kind
    return f"numeric(38,{given.numeric_scale})" if (given.numeric_scale or 0) > kept else kind


def create_table(build: Build, relation: Relation, query: str) -> int | None:
    given = {_folded(column.name): column for column in check(build, query)}
    promised, listed = promised_types(build), list(constraints(build))
    definitions = {
        _folded(name): f"{name} {_unrounded(build, kind, given.get(_folded(name)))}"
        for name, kind in promised.items()
    }
    for constraint in filter(_is_in_column, listed):
        for name in constraint["columns"]:
            if _folded(name) not in definitions:
                raise SqlmagicError(f"A constraint names '{name}', which is not in the contract.")
            definitions[_folded(name)] += f" {_in_column(constraint)}"
    parts = list(definitions.values())
    if not build.connection.capabilities.adds_constraints:
        own = (c for c in listed if not _is_in_column(c) and c["type"] != "foreign_key")
        parts += [in_table(build, constraint) for constraint in own]
    unlogged = build.config.get("unlogged") and build.connection.capabilities.unlogged_tables
    build.run(f"create {'unlogged ' * bool(unlogged)}table {relation} ({', '.join(parts)})")
    names = ", ".join(promised)
    insert = f"insert into {relation} ({names}) select {names} from {enclosed(query)} as model"
    return build.run(insert).rows_affected


def add_constraints(build: Build) -> None:
    """Add the constraints. This comes after the swap, since the old table has their names."""
    if not is_enforced(build) or not build.connection.capabilities.adds_constraints:
        check_references(build)
        return
    clauses = [in_table(build, c) for c in constraints(build) if not _is_in_column(c)]
    # Foreign keys come last and in order of parent, so that two builds cannot deadlock.
    for clause in sorted(clauses, key=lambda clause: clause.partition(") references ")[2]):
        build.run(f"alter table {build.node.relation} add {clause}")


def check_references(build: Build) -> None:
    """On DuckDB a foreign key would make its parent impossible to rebuild, so a query checks it."""
    if not is_enforced(build) or build.connection.capabilities.adds_constraints:
        return
    for constraint in constraints(build):
        if constraint["type"] == "foreign_key":
            _refuse_orphans(build, constraint["columns"], _referenced(build, constraint))


def _refuse_orphans(build: Build, columns: list[str], referenced: str) -> None:
    if not (parts := _REFERENCE.match(referenced)):
        raise SqlmagicError(f"A foreign key refers to `table (column)`, not '{referenced}'.")
    parent, own, theirs = parts["table"], ", ".join(columns), parts["columns"]
    if not theirs:
        listing = f"select name from pragma_table_info({literal(parent)}) where pk"
        theirs = ", ".join(quote(name) for (name,) in build.connection.execute(listing).rows)
    if not theirs:
        raise SqlmagicError(f"{parent} has no primary key.", hint="Give the key `to_columns`.")
    present = " and ".join(f"{name} is not null" for name in columns)
    orphans = build.connection.execute(
        f"select {own} from {build.node.relation} where {present}"
        f" except select {theirs} from {parent} limit 1"
    )
    for orphan in orphans.rows:
        values = ", ".join(map(str, orphan))
        raise SqlmagicError(f"The foreign key ({own}) = ({values}) is not in {parent}.")


def constraints(build: Build) -> Iterator[Constraint]:
    for column in build.node.columns:
        for constraint in column.get("constraints") or ():
            yield (
                {"type": None}
                | constraint
                | {"columns": [_sql_name(build, column)], "of_column": True}
            )
    for constraint in build.node.properties.get("constraints") or ():
        yield {"type": None} | constraint | {"columns": as_list(constraint.get("columns"))}


def _is_in_column(constraint: Constraint) -> bool:
    kind = constraint.get("type")
    return kind == "not_null" or (kind == "custom" and "of_column" in constraint)


def _in_column(constraint: Constraint) -> str:
    return f"{'not null ' * (constraint['type'] == 'not_null')}{constraint.get('expression') or ''}"


def in_table(build: Build, constraint: Constraint) -> str:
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
    if not constraint.get("to"):
        return str(build.scope.call("render", constraint.get("expression") or ""))
    parent = build.scope.call("render", f"{{{{ ({constraint['to']}).render() }}}}")
    columns = ", ".join(as_list(constraint.get("to_columns")))
    return f"{parent} ({columns})" if columns else str(parent)
