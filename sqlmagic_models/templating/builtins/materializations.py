"""The way from a project's own materialization to ours, which the executor binds in the scope."""

from collections.abc import Callable
from typing import Any

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.relations import Relation
from sqlmagic_models.templating.scope import Scope

_SCHEMA_CHANGE_MODES = ("ignore", "fail", "append_new_columns", "sync_all_columns")


def _ours(kind: str) -> Callable[[Scope], dict[str, list[Relation]]]:
    def materialize(scope: Scope) -> dict[str, list[Relation]]:
        scope.call("built_in_materialization", kind)
        return {"relations": [] if kind == "test" else [scope["this"]]}

    return materialize


materialization_view_default = materialization_view_bigquery = _ours("view")
materialization_table_default = materialization_table_duckdb = _ours("table")
materialization_table_bigquery = _ours("table")
materialization_incremental_default = materialization_incremental_duckdb = _ours("incremental")
materialization_incremental_bigquery = _ours("incremental")
materialization_copy_bigquery = _ours("copy")
materialization_materialized_view_default = _ours("materialized_view")
materialization_external_duckdb = _ours("external")
materialization_seed_default = _ours("seed")
materialization_snapshot_default = _ours("snapshot")
materialization_test_default = _ours("test")


def incremental_validate_on_schema_change(
    scope: Scope, on_schema_change: str | None, default: str = "ignore"
) -> str:
    if (mode := on_schema_change or default) not in _SCHEMA_CHANGE_MODES:
        modes = ", ".join(_SCHEMA_CHANGE_MODES)
        raise SqlmagicError(f"on_schema_change is one of {modes}, not '{mode}'.")
    return mode


def process_schema_changes(
    scope: Scope, on_schema_change: str, source_relation: Relation, target_relation: Relation
) -> Any:
    """Gives the columns to write."""
    return scope.call("built_in_schema_changes", on_schema_change, source_relation, target_relation)
