"""Postgres's materialized views: refreshed while their SQL is the same, and else replaced."""

from sqlmagic_models.core.relations import MATERIALIZED_VIEW, literal, scratch_name
from sqlmagic_models.execution.materializations import contracts
from sqlmagic_models.execution.materializations.build import Build, BuildResult
from sqlmagic_models.parsing.configs import as_list
from sqlmagic_models.sql.sql_text import enclosed
from sqlmagic_models.templating.builtins.indexes import Index


def materialize(build: Build) -> BuildResult:
    query, existing = build.compiled.query, build.existing
    contracts.check(build, query)
    stands = (
        existing and existing.is_materialized_view and not build.scope.call("should_full_refresh")
    )
    if stands and _has_same_definition(build, query):
        _update_indexes(build)
        build.run_macro("refresh_materialized_view", existing)
        return BuildResult("materialized view refreshed")
    response = build.define(MATERIALIZED_VIEW, "get_create_materialized_view_as_sql", query)
    return BuildResult("materialized view", response.rows_affected)


def _has_same_definition(build: Build, query: str) -> bool:
    """Postgres writes both out, so spacing and comments make no difference."""
    draft = scratch_name()
    build.connection.execute(f"create temporary view {draft} as {enclosed(query)}")
    both = (f"pg_get_viewdef({literal(name)}::regclass)" for name in (draft, str(build.existing)))
    [(same,)] = build.connection.execute(f"select {' = '.join(both)}").rows
    build.connection.execute(f"drop view {draft}")
    return bool(same)


def _update_indexes(build: Build) -> None:
    listing = build.connection.execute(
        "select indexrelid::regclass::text, indisunique, amname, array("
        "  select pg_get_indexdef(indexrelid, n, true) from generate_series(1, indnkeyatts) as n)"
        " from pg_index join pg_class on pg_class.oid = indexrelid join pg_am on pg_am.oid = relam"
        f" where indrelid = {literal(str(build.existing))}::regclass"
    )
    held = {
        _comparable(Index(tuple(columns), unique, method)): name
        for name, unique, method, columns in listing.rows
    }
    entries = as_list(build.config.get("indexes"))
    wanted = {_comparable(Index.configured(entry)): entry for entry in entries}
    if held.keys() == wanted.keys() or not build.applies_change("other indexes"):
        return
    for index in held.keys() - wanted.keys():
        build.run(f"drop index {held[index]}")
    for index in wanted.keys() - held.keys():
        build.run_macro("get_create_index_sql", build.existing, wanted[index])


def _comparable(index: Index) -> Index:
    columns = tuple(column.strip('"').lower() for column in index.columns)
    return Index(columns, index.unique, (index.method or "btree").lower())
