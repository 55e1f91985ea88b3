"""The macros with which a project's own materialization reaches the built-in ones."""

from collections.abc import Callable
from typing import Any

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.relations import Relation
from sqlmagic_models.templating.scope import Scope

_SCHEMA_CHANGE_MODES = ("ignore", "fail", "append_new_columns", "sync_all_columns")


def built_in(kind: str) -> Callable[[Scope], dict[str, list[Relation]]]:
    """Makes a macro such as `materialization_view_default`."""

    def materialize(scope: Scope) -> dict[str, list[Relation]]:
        if not scope.run_built_in:
            raise SqlmagicError(f"Only a materialization can call dbt's '{kind}' materialization.")
        scope.run_built_in(kind)
        return {"relations": [] if kind == "test" else [scope["this"]]}

    return materialize


materialization_view_default = built_in("view")
materialization_table_default = built_in("table")
materialization_incremental_default = built_in("incremental")
materialization_materialized_view_default = built_in("materialized_view")
materialization_seed_default = built_in("seed")
materialization_snapshot_default = built_in("snapshot")
materialization_test_default = built_in("test")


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
    """Alter the table as `on_schema_change` allows, and return the columns to write."""
    if not scope.change_schema:
        raise SqlmagicError("Only a materialization can call `process_schema_changes`.")
    return scope.change_schema(on_schema_change, source_relation, target_relation)
