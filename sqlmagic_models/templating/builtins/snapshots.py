"""Snapshot strategies: how to tell that a row has changed, and when. Users may add their own."""

from collections.abc import Iterable
from typing import Any

from sqlmagic_models.core.errors import SqlmagicError, suggest
from sqlmagic_models.templating.parsing_adapter import dialect_in
from sqlmagic_models.templating.scope import Scope

_META_COLUMNS = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to", "dbt_is_deleted")


def get_snapshot_table_column_names(scope: Scope) -> dict[str, str]:
    renamed = scope["config"].get("snapshot_meta_column_names") or {}
    return {name: renamed.get(name) or name for name in _META_COLUMNS}


def default__snapshot_hash_arguments(scope: Scope, args: Iterable[str]) -> str:
    texts = (f"coalesce(cast({argument} as varchar), '')" for argument in args)
    return "md5(" + " || '|' || ".join(texts) + ")"


def _required(scope: Scope, name: str) -> Any:
    if not (value := scope["config"].get(name)):
        raise SqlmagicError(f"This snapshot needs the config `{name}`.")
    return value


def _strategy(scope: Scope, updated_at: str, row_changed: str) -> dict[str, Any]:
    key = _required(scope, "unique_key")
    hashed = [key, updated_at] if isinstance(key, str) else [*key, updated_at]
    return {
        "unique_key": key,
        "updated_at": updated_at,
        "row_changed": row_changed,
        "scd_id": scope.call("snapshot_hash_arguments", hashed),
    }


def snapshot_timestamp_strategy(
    scope: Scope,
    node: object,
    snapshotted_rel: str,
    current_rel: str,
    model_config: object,
    target_exists: bool,
) -> dict[str, Any]:
    updated_at = _required(scope, "updated_at")
    before = f"{snapshotted_rel}.{get_snapshot_table_column_names(scope)['dbt_updated_at']}"
    now = f"{current_rel}.sqlmagic_updated_at"
    return _strategy(scope, updated_at, f"coalesce({before} < {now}, {now} is not null)")


def snapshot_check_strategy(
    scope: Scope,
    node: object,
    snapshotted_rel: str,
    current_rel: str,
    model_config: object,
    target_exists: bool,
) -> dict[str, Any]:
    chosen = _required(scope, "check_cols")
    available = scope.call("get_columns_in_query", scope["compiled_code"])
    by_folded = {name.lower(): name for name in available}
    if chosen == "all":
        chosen = available
    elif isinstance(chosen, str):
        raise SqlmagicError("`check_cols` is a list of columns, or 'all'.")
    checked = [n if n in available else by_folded.get(n.strip('"`').lower(), "") for n in chosen]
    if "" in checked:
        name = chosen[checked.index("")]
        message = f"check_cols names '{name}', which the snapshot's query does not select."
        raise SqlmagicError(message, hint=suggest(name, available))
    dialect = dialect_in(scope)
    known = {c.name.lower(): c for c in scope["adapter"].get_columns_in_relation(scope["this"])}
    differences = [
        dialect.differs(f"{snapshotted_rel}.{quoted}", f"{current_rel}.{quoted}", column)
        if (column := known.get(name.lower()))
        else "true"
        for name, quoted in zip(checked, map(dialect.quote, checked), strict=True)
    ]
    updated_at = scope["config"].get("updated_at") or scope.call("snapshot_get_time")
    return _strategy(scope, updated_at, f"({' or '.join(differences)})")
