"""Incremental models: a batch of new rows goes into the table by a strategy."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

from jinja2.utils import missing

from sqlmagic_models.compilation.compiler import Compiled, compile_node
from sqlmagic_models.compilation.run_scope import CompileOptions
from sqlmagic_models.core.errors import SqlmagicError, suggest
from sqlmagic_models.core.relations import TABLE, Column, Relation
from sqlmagic_models.execution.materializations import contracts, view_and_table
from sqlmagic_models.execution.materializations.build import Build, BuildResult
from sqlmagic_models.execution.materializations.microbatch_spans import batch_windows
from sqlmagic_models.parsing.configs import as_list
from sqlmagic_models.sql.sql_text import enclosed
from sqlmagic_models.templating.unique_keys import UniqueKey

_STRATEGIES = ("append", "delete+insert", "merge")
MERGE_HINT = "Keep one row for each key, or use the strategy delete+insert, which keeps them all."
# These are dbt-duckdb's additions to `merge`. Ignoring one would give different rows.
_UNSUPPORTED = (
    "merge_clauses",
    "merge_update_condition",
    "merge_insert_condition",
    "merge_on_using_columns",
    "merge_update_set_expressions",
    "merge_returning_columns",
)


@dataclass(frozen=True, slots=True)
class Microbatch:
    compiled: Compiled
    # The condition for the rows that this batch replaces.
    span: str
    # The condition for rows that no batch would write. None under --empty, which writes nothing.
    lost: str | None

    def rows(self, *conditions: str | None) -> str:
        either = " or ".join(f"({each})" for each in conditions if each)
        return f"select * from {enclosed(self.compiled.query)} as batch where {either}"


def strategy_of(build: Build, own: Sequence[str] = ("microbatch",)) -> str:
    """Return the model's strategy, once checked. The strategies in `own` need no macro."""
    strategy = build.config["incremental_strategy"] or "default"
    if strategy not in own and build.scope.resolve(_macro(strategy)) is missing:
        known = (*_STRATEGIES, *own)
        hint = suggest(strategy, known) or f"Use one of {', '.join(known)}."
        raise SqlmagicError(f"There is no incremental strategy '{strategy}'.", hint=hint)
    build.refuse_configs(*_UNSUPPORTED)
    schema_change_mode(build)  # refused now, not on the day that it first matters
    return str(strategy)


def materialize(build: Build) -> BuildResult:
    if (strategy := strategy_of(build)) == "microbatch":
        return _microbatch(build)
    if build.scope.builds_incrementally():
        rows = _apply(build, build.node.relation, build.compiled.query, strategy)
        contracts.check_references(build)
        return BuildResult("incremental", rows)
    outcome = view_and_table.table(build)
    _check_first_keys(build, build.node.relation, strategy)
    return outcome


def key_of(build: Build, columns: Sequence[Column], *, is_first: bool = False) -> UniqueKey | None:
    if not build.config["unique_key"]:
        return None
    key = UniqueKey(build.config["unique_key"], columns, build.dialect)
    try:
        key.require("the model")
        _refuse_constant(key)
    except SqlmagicError as error:
        if not is_first:
            raise
        # A first build does not use the key, so its table is still correct.
        build.scope.say(f"The next run of {build.node.name} will fail. {error}", "warn")
        return None
    return key


def _refuse_constant(key: UniqueKey) -> None:
    """Refuse a key that extra quotes have turned into a string, since every row would match."""
    if key.of("a") == key.of("b") and "'" in (written := ", ".join(key.parts)):
        raise SqlmagicError(
            f"The unique_key {written} uses no column of the model, so every row would match.",
            hint="Give a column's name or a list of names, with no further quotes.",
        )


def _check_first_keys(build: Build, table: Relation, strategy: str) -> None:
    if build.config["unique_key"] and strategy != "append":
        key = key_of(build, build.batch_columns(table), is_first=True)
        if key and strategy == "merge":
            build.refuse_duplicates(key, table, MERGE_HINT)


def schema_change_mode(build: Build) -> str:
    configured = build.config["on_schema_change"]
    return str(build.scope.call("incremental_validate_on_schema_change", configured, "ignore"))


def predicates(build: Build) -> list[str]:
    return as_list(build.config.get("incremental_predicates") or build.config.get("predicates"))


def _macro(strategy: str) -> str:
    return f"get_incremental_{strategy.replace('+', '_')}_sql"


def _apply(
    build: Build, table: Relation, query: str, strategy: str, lost: str | None = None
) -> int | None:
    contracts.check(build, query)
    with build.temporary_table(build.unless_empty(query)) as batch:
        refuse_lost_rows(build, batch, lost)
        offered = build.batch_columns(batch)
        key = key_of(build, offered) if strategy != "append" else None
        written = build.scope.call(
            "process_schema_changes", schema_change_mode(build), batch, table
        ) or build.connection.columns(table)
        if build.across_text(offered, written):  # unless the table has just taken the new type
            batch = build.fitted(batch, offered, build.connection.columns(table))
        if key:
            key.require_in(written, "Rebuild the table with --full-refresh.")
            build.scope.bind(null_free_keys=build.null_free_parts(key, batch))
            if strategy == "merge":
                build.refuse_duplicates(key, batch, MERGE_HINT)
            else:
                build.before_deleting(table)
        return write(build, strategy, table, batch, written)


def write(
    build: Build,
    strategy: str,
    table: Relation,
    batch: Relation,
    columns: Sequence[Column],
    filters: Sequence[str] = (),
) -> int | None:
    arguments = {
        "target_relation": table,
        "temp_relation": batch,
        "unique_key": build.config["unique_key"],
        "dest_columns": columns,
        "incremental_predicates": [*predicates(build), *filters] or None,
    }
    return build.run_macro(_macro(strategy), arguments).rows_affected


def _batches(build: Build, continues: bool) -> Iterator[Microbatch]:
    runtime, within = build.scope.runtime, build.dialect.within
    for window in batch_windows(build.config, runtime, continues):
        compile_options = CompileOptions(window=window, whole=not continues)
        compiled = compile_node(runtime, build.node, lambda: build.connection, compile_options)
        event_time = build.config["event_time"]
        span = " and ".join(within(event_time, each) for each in (window, runtime.sample) if each)
        # A query that is the same for every batch gives each row again in that row's own batch.
        is_repeated = compiled.query == build.compiled.query
        lost = (
            f"{event_time} is null"
            if is_repeated
            else f"({within(event_time, window)}) is not true"
        )
        yield Microbatch(compiled, span, None if runtime.options.empty else lost)


def refuse_lost_rows(build: Build, rows: Relation, lost: str | None) -> None:
    """Refuse rows outside the batch's span, which a later run would delete or duplicate."""
    if not lost:
        return
    event_time = build.config["event_time"]
    sql = f"select {event_time} from {rows} as batch where {lost} limit 1"
    for (moment,) in build.connection.execute(sql).rows:
        raise SqlmagicError(
            f"A batch has a row whose {event_time} is {'NULL' if moment is None else moment}."
            " That is outside its span of time, so the row would be lost.",
            hint="Name as `event_time` a column that has the parents' event time, unchanged."
            " If such rows are not wanted, filter them out: `model.batch` has the span.",
        )


def refuse_second_copies(build: Build, table: Relation, span: str, batch: Relation) -> None:
    """Refuse a batch whose rows would duplicate rows that the predicates keep in the table."""

    def has_spared(rows: Relation, condition: str) -> bool:
        sql = build.scope.call("get_spared_row_sql", rows, condition, predicates(build))
        return bool(build.connection.execute(sql).rows)

    if predicates(build) and has_spared(table, span) and has_spared(batch, "true"):
        raise SqlmagicError(
            "The batch has rows outside its incremental_predicates, and so has the table in that"
            " span of time. Those are not replaced, so each run would add them again.",
            hint="Filter the model by the same predicates, or remove them.",
        )


def write_batches(
    build: Build, continues: bool, write_batch: Callable[[Relation, Microbatch, bool], int | None]
) -> BuildResult:
    """Oldest first, call `write_batch` with the table, a batch, and whether the table exists."""
    counts: list[int | None] = []
    whole = nullcontext(build.node.relation) if continues else build.replacing(TABLE, in_steps=True)
    with whole as table:
        for batch in _batches(build, continues):
            with batch.compiled.blamed():
                counts.append(write_batch(table, batch, continues or bool(counts)))
    return BuildResult(f"{len(counts)} batch{'es' * (len(counts) != 1)}", sum(filter(None, counts)))


def _microbatch(build: Build) -> BuildResult:
    """All batches share the transaction, so a failure cannot leave a gap in time."""
    continues = build.scope.builds_incrementally()
    outcome = write_batches(build, continues, partial(_apply_window, build))
    if continues:
        contracts.check_references(build)
    else:
        contracts.add_constraints(build)
    return outcome


def _apply_window(build: Build, table: Relation, batch: Microbatch, exists: bool) -> int | None:
    if build.config["unique_key"]:
        strategy, query, lost = "merge", batch.compiled.query, None
    else:
        strategy, query, lost = "append", batch.rows(batch.span, batch.lost), batch.lost
    if not exists:
        rows = view_and_table.create_table(build, table, query)
        refuse_lost_rows(build, table, lost)
        _check_first_keys(build, table, strategy)
        return rows
    if strategy == "append" and not build.scope.runtime.options.empty:
        refuse_second_copies(build, table, batch.span, build.dialect.subquery(query))
        build.before_deleting(table)
        build.run_macro("get_delete_sql", table, batch.span, predicates(build))
    return _apply(build, table, query, strategy, lost)
