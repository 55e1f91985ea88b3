"""Asking when a source was last loaded. The result is one row: that time, and the time now."""

from typing import Any

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.relations import Relation
from sqlmagic_models.sql import sql_text
from sqlmagic_models.templating.parsing_adapter import dialect_in
from sqlmagic_models.templating.scope import Scope


def default__collect_freshness(
    scope: Scope, source: Relation, loaded_at_field: str, filter: str | None
) -> Any:
    where = f" where {filter}" if filter else ""
    return _collect(scope, f"select max({loaded_at_field}) from {source}{where}")


def default__collect_freshness_custom_sql(
    scope: Scope, source: Relation, loaded_at_query: str
) -> Any:
    statements = sql_text.statements(loaded_at_query, dialect_in(scope))
    if len(statements) != 1:
        raise SqlmagicError("`loaded_at_query` must be one query.")
    return _collect(scope, statements[0])


def _collect(scope: Scope, newest: str) -> Any:
    now = scope.call("current_timestamp")
    sql = f"select {sql_text.enclosed(newest)} as max_loaded_at, {now} as snapshotted_at"
    scope.call("store_result", "collect_freshness", *scope["adapter"].execute(sql, fetch=True))
    return scope.call("load_result", "collect_freshness")
