"""Running SQL from a template, and asking about the build that is under way."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from sqlmagic_models.core.relations import Relation
from sqlmagic_models.templating.scope import Scope


def statement(
    scope: Scope,
    name: str | None = None,
    fetch_result: bool = False,
    auto_begin: bool = True,
    language: str = "sql",
    *,
    caller: Callable[[], str],
) -> str:
    if scope["execute"]:
        sql = caller()
        if name == "main":
            scope.call("write", sql)
        response, table = scope["adapter"].execute(sql, auto_begin=auto_begin, fetch=fetch_result)
        if name is not None:
            scope.call("store_result", name, response, table)
    return ""


def noop_statement(
    scope: Scope,
    name: str | None = None,
    message: str | None = None,
    code: str | None = None,
    rows_affected: int | None = None,
    res: object = None,
    *,
    caller: Callable[[], str],
) -> str:
    if name is not None:
        scope.call("store_raw_result", name, message, code, rows_affected, res)
    return ""


def run_query(scope: Scope, sql: str) -> Any:
    return scope["adapter"].execute(sql, fetch=True)[1] if scope["execute"] else None


def should_full_refresh(scope: Scope) -> bool:
    configured = scope["config"].get("full_refresh")
    return bool(scope["flags"]["FULL_REFRESH"] if configured is None else configured)


def is_incremental(scope: Scope) -> bool:
    return bool(scope["execute"] and scope["adapter"].builds_incrementally())


def load_relation(scope: Scope, relation: Relation) -> Any:
    return scope["adapter"].get_relation(relation.database, relation.schema, relation.identifier)


def load_cached_relation(scope: Scope, relation: Relation) -> Any:
    return load_relation(scope, relation)


def default__get_columns_in_query(scope: Scope, select_sql: str) -> list[str]:
    return [column.name for column in scope["adapter"].get_column_schema_from_query(select_sql)]


def run_hooks(
    scope: Scope, hooks: Iterable[Mapping[str, Any]], inside_transaction: bool = True
) -> str:
    for hook in hooks:
        if hook.get("transaction", True) == inside_transaction:
            scope["adapter"].execute(scope.call("render", hook["sql"]), inside_transaction)
    return ""


def make_hook_config(scope: Scope, sql: str, inside_transaction: bool) -> str:
    return str(scope.call("tojson", {"sql": sql, "transaction": inside_transaction}))


def before_begin(scope: Scope, sql: str) -> str:
    return make_hook_config(scope, sql, inside_transaction=False)


def in_transaction(scope: Scope, sql: str) -> str:
    return make_hook_config(scope, sql, inside_transaction=True)


def after_commit(scope: Scope, sql: str) -> str:
    return make_hook_config(scope, sql, inside_transaction=False)


def set_sql_header(scope: Scope, config: Any, *, caller: Callable[[], str]) -> str:
    return str(config.set("sql_header", caller()))
