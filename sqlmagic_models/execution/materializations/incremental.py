"""Incremental models: a batch of new rows goes into the table by a strategy."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from jinja2.utils import missing

from sqlmagic_models.compilation.compiler import compile_node
from sqlmagic_models.compilation.run_scope import Manner, within
from sqlmagic_models.errors import SqlmagicError, suggest
from sqlmagic_models.execution.materializations import batch_keys, contracts, simple
from sqlmagic_models.execution.materializations.build import Build, Outcome
from sqlmagic_models.execution.materializations.windows import Window, batch_windows
from sqlmagic_models.parsing.configs import as_list
from sqlmagic_models.relations import TABLE, Relation
from sqlmagic_models.sqltext import enclosed
from sqlmagic_models.templating.keys import UniqueKey

_STRATEGIES = ("append", "delete+insert", "merge", "microbatch")
_MERGE_HINT = "Keep one row for each key, or use the strategy delete+insert, which keeps them all."
# dbt-duckdb's own additions to `merge`. Ignoring one would give other rows.
_UNSUPPORTED = (
    "merge_clauses",
    "merge_update_condition",
    "merge_insert_condition",
    "merge_on_using_columns",
    "merge_update_set_expressions",
    "merge_returning_columns",
)


def materialize(build: Build) -> Outcome:
    strategy = build.config["incremental_strategy"] or "default"
    if strategy != "microbatch" and build.scope.resolve(_macro(strategy)) is missing:
        hint = suggest(strategy, _STRATEGIES) or f"Use one of {', '.join(_STRATEGIES)}."
        raise SqlmagicError(f"There is no incremental strategy '{strategy}'.", hint=hint)
    build.refuse_configs(*_UNSUPPORTED)
    _schema_change_mode(build)  # refused now, not on the day that it first matters
    if strategy == "microbatch":
        return _microbatch(build)
    if build.scope.builds_incrementally():
        rows = _apply(build, build.node.relation, build.compiled.query, strategy)
        contracts.check_references(build)
        return Outcome("incremental", rows)
    outcome = simple.table(build)
    _check_keys(build, build.node.relation, strategy, is_first=True)
    return outcome


def _check_keys(
    build: Build, batch: Relation, strategy: str, *, is_first: bool = False
) -> UniqueKey | None:
    if not build.config["unique_key"] or strategy == "append":
        return None
    key = UniqueKey(build.config["unique_key"], build.connection.columns(batch))
    try:
        key.require("the model")
    except SqlmagicError as error:
        if not is_first:
            raise
        # A first build matches no rows, so its table is right all the same.
        build.scope.say(f"The next run of {build.node.name} will fail. {error}", "warn")
        return None
    if strategy == "merge":
        batch_keys.refuse_duplicates(build, key, batch, _MERGE_HINT)
    return key


def _schema_change_mode(build: Build) -> str:
    configured = build.config["on_schema_change"]
    return str(build.scope.call("incremental_validate_on_schema_change", configured, "ignore"))


def _predicates(build: Build) -> list[str]:
    return as_list(build.config.get("incremental_predicates") or build.config.get("predicates"))


def _macro(strategy: str) -> str:
    return f"get_incremental_{strategy.replace('+', '_')}_sql"


def _apply(build: Build, table: Relation, query: str, strategy: str) -> int | None:
    contracts.check(build, query)
    with build.temporary_table(query) as batch:
        key = _check_keys(build, batch, strategy)
        written = build.scope.call(
            "process_schema_changes", _schema_change_mode(build), batch, table
        ) or build.connection.columns(table)
        if key:
            key.require_in(written, "Rebuild the table with --full-refresh.")
            build.scope.bind(null_free_keys=batch_keys.null_free_parts(build, key, batch))
            if strategy != "merge":
                build.before_deleting(table)
        arguments = {
            "target_relation": table,
            "temp_relation": batch,
            "unique_key": build.config["unique_key"],
            "dest_columns": written,
            "incremental_predicates": _predicates(build) or None,
        }
        return build.run_macro(_macro(strategy), arguments).rows_affected


def _microbatch(build: Build) -> Outcome:
    """All batches share the transaction, so a failure cannot leave a gap in time."""
    continues = build.scope.builds_incrementally()
    windows = batch_windows(build.config, build.scope.runtime, continues)
    rows = 0
    with _destination(build, continues) as table:
        for number, window in enumerate(windows):
            manner = Manner(window=window, whole=not continues)
            batch = compile_node(build.scope.runtime, build.node, lambda: build.connection, manner)
            with batch.blamed():
                rows += (
                    _apply_window(build, table, batch.query, window, continues or number > 0) or 0
                )
    return Outcome(f"{len(windows)} batch{'es' * (len(windows) != 1)}", rows)


@contextmanager
def _destination(build: Build, continues: bool) -> Iterator[Relation]:
    if continues:
        yield build.node.relation
        contracts.check_references(build)
    else:
        with build.replacing(TABLE) as staged:
            yield staged
        contracts.add_constraints(build)


def _apply_window(
    build: Build, table: Relation, query: str, window: Window, exists: bool
) -> int | None:
    is_keyed = bool(build.config["unique_key"])
    spans = filter(None, (window, build.scope.runtime.sample))
    condition = " and ".join(within(build.config["event_time"], span) for span in spans)
    if not is_keyed:  # a parent with no event_time would put all its rows into every batch
        query = f"select * from {enclosed(query)} as batch where {condition}"
    strategy = "merge" if is_keyed else "append"
    if not exists:
        rows = simple.create_table(build, table, query)
        _check_keys(build, table, strategy, is_first=True)
        return rows
    if not is_keyed and not build.scope.runtime.argument("empty"):
        build.before_deleting(table)
        build.run_macro("get_delete_sql", table, condition, _predicates(build))
    return _apply(build, table, query, strategy)
