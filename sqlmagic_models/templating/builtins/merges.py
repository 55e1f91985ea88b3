"""The statements that put a batch of rows into an incremental model's table."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.relations import Column, Relation
from sqlmagic_models.templating.parsing_adapter import dialect_in
from sqlmagic_models.templating.scope import Scope
from sqlmagic_models.templating.unique_keys import UniqueKey

# Users' incremental_predicates refer to the two sides by these names.
BATCH = "DBT_INTERNAL_SOURCE"
TABLE = "DBT_INTERNAL_DEST"
# dbt-duckdb has another name for the table.
_OTHER_TABLE_NAME = re.compile(r"\bDBT_INCREMENTAL_TARGET(?=\.)", re.IGNORECASE)

Key = str | Sequence[str] | None


def get_quoted_csv(scope: Scope, column_names: Iterable[str]) -> str:
    return ", ".join(map(dialect_in(scope).quote, column_names))


def _names(scope: Scope, columns: Iterable[Column]) -> str:
    return get_quoted_csv(scope, (column.name for column in columns))


def get_insert_into_sql(
    scope: Scope, target_relation: Relation, temp_relation: Relation, dest_columns: Sequence[Column]
) -> str:
    names = _names(scope, dest_columns)
    return f"insert into {target_relation} ({names})\nselect {names} from {temp_relation}"


def _same_key(scope: Scope, unique_key: str | Sequence[str], columns: Sequence[Column]) -> str:
    null_free = scope["context"].get("null_free_keys", ())
    return UniqueKey(unique_key, columns, dialect_in(scope)).join(TABLE, BATCH, null_free)


def _also(predicates: Iterable[str]) -> str:
    return "".join(f"\n  and ({_OTHER_TABLE_NAME.sub(TABLE, p)}\n)" for p in predicates)


def get_delete_sql(
    scope: Scope, target: Relation, condition: str, incremental_predicates: Iterable[str]
) -> str:
    return f"delete from {target} as {TABLE}\nwhere {condition}{_also(incremental_predicates)}"


def get_spared_row_sql(
    scope: Scope, rows: Relation, condition: str, incremental_predicates: Iterable[str]
) -> str:
    """Write a query that finds a row which the predicates would keep from being deleted."""
    is_spared = f"(true{_also(incremental_predicates)}) is not true"
    return f"select 1 from {rows} as {TABLE}\nwhere {condition} and {is_spared} limit 1"


def default__get_delete_insert_merge_sql(
    scope: Scope,
    target: Relation,
    source: Relation,
    unique_key: Key,
    dest_columns: Sequence[Column],
    incremental_predicates: Sequence[str] | None = None,
) -> str:
    insert = get_insert_into_sql(scope, target, source, dest_columns)
    if not unique_key:
        return insert
    # Outside the subquery, a bare column in a predicate is the table's and is not ambiguous.
    inner = _also(p for p in incremental_predicates or () if BATCH in p.upper())
    outer = (p for p in incremental_predicates or () if BATCH not in p.upper())
    same_key = _same_key(scope, unique_key, dest_columns)
    in_batch = f"exists (select 1 from {source} as {BATCH} where {same_key}{inner})"
    return f"{get_delete_sql(scope, target, in_batch, outer)};\n{insert}"


def default__get_merge_update_columns(
    scope: Scope,
    merge_update_columns: Sequence[str] | None,
    merge_exclude_columns: Sequence[str] | None,
    dest_columns: Sequence[Column],
) -> list[str]:
    if merge_update_columns and merge_exclude_columns:
        raise SqlmagicError("Set merge_update_columns or merge_exclude_columns, not both.")
    given = merge_update_columns or merge_exclude_columns or ()
    named = {name.strip('"`').lower() for name in ([given] if isinstance(given, str) else given)}
    unknown = named - {column.name.lower() for column in dest_columns}
    if unknown and merge_update_columns:
        raise SqlmagicError(f"merge_update_columns names '{min(unknown)}', which is no column.")
    wanted, quote = bool(merge_update_columns), dialect_in(scope).quote
    return [quote(c.name) for c in dest_columns if (c.name.lower() in named) == wanted]


def default__get_merge_sql(
    scope: Scope,
    target: Relation,
    source: Relation,
    unique_key: Key,
    dest_columns: Sequence[Column],
    incremental_predicates: Sequence[str] | None = None,
) -> str:
    if not unique_key:
        return get_insert_into_sql(scope, target, source, dest_columns)
    same_key = _same_key(scope, unique_key, dest_columns)
    return get_merge_on_sql(scope, target, source, same_key, dest_columns, incremental_predicates)


def get_merge_on_sql(
    scope: Scope,
    target: Relation,
    source: Relation,
    same_key: str,
    columns: Sequence[Column],
    predicates: Sequence[str] | None,
) -> str:
    config = scope["config"]
    chosen = config.get("merge_update_columns"), config.get("merge_exclude_columns")
    updated = scope.call("get_merge_update_columns", *chosen, columns)
    assignments = ", ".join(f"{name} = {BATCH}.{name}" for name in updated)
    matched = f"when matched then update set {assignments}\n" if updated else ""
    return _merging(scope, target, source, same_key + _also(predicates or ()), matched, columns)


def default__get_insert_overwrite_merge_sql(
    scope: Scope,
    target: Relation,
    source: Relation,
    dest_columns: Sequence[Column],
    predicates: Sequence[str] | None,
    include_sql_header: bool = False,
) -> str:
    """The merge matches no row, so it deletes those within the predicates and inserts all."""
    gone = f"when not matched by source{_also(predicates or ())} then delete\n"
    return _merging(scope, target, source, "false", gone, dest_columns)


def _merging(
    scope: Scope,
    target: Relation,
    source: Relation,
    condition: str,
    clause: str,
    columns: Sequence[Column],
) -> str:
    values = ", ".join(f"{BATCH}.{dialect_in(scope).quote(c.name)}" for c in columns)
    return (
        f"merge into {target} as {TABLE}\nusing {source} as {BATCH}\non {condition}\n{clause}"
        f"when not matched then insert ({_names(scope, columns)}) values ({values})"
    )


def _keyed(scope: Scope, macro: str, arguments: Mapping[str, Any]) -> str:
    names = ("target_relation", "temp_relation", "unique_key", "dest_columns")
    predicates = arguments.get("incremental_predicates")
    return str(scope.call(macro, *(arguments[name] for name in names), predicates))


def default__get_incremental_append_sql(scope: Scope, arg_dict: Mapping[str, Any]) -> str:
    names = ("target_relation", "temp_relation", "dest_columns")
    return str(scope.call("get_insert_into_sql", *(arg_dict[name] for name in names)))


def default__get_incremental_delete_insert_sql(scope: Scope, arg_dict: Mapping[str, Any]) -> str:
    return _keyed(scope, "get_delete_insert_merge_sql", arg_dict)


def default__get_incremental_merge_sql(scope: Scope, arg_dict: Mapping[str, Any]) -> str:
    return _keyed(scope, "get_merge_sql", arg_dict)


def default__get_incremental_default_sql(scope: Scope, arg_dict: Mapping[str, Any]) -> str:
    strategy = "delete_insert" if arg_dict["unique_key"] else "append"
    return str(scope.call(f"get_incremental_{strategy}_sql", arg_dict))
