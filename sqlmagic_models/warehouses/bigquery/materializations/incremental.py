"""Incremental models on BigQuery.

A free dry run gives the batch's columns. If they are the table's, the model's query goes straight
into one `merge`. The batch is staged only when it has to be read more than once.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.relations import Column, Relation
from sqlmagic_models.execution.materializations import incremental
from sqlmagic_models.execution.materializations.build import BuildResult
from sqlmagic_models.parsing.configs import as_list
from sqlmagic_models.sql import sql_text
from sqlmagic_models.warehouses.bigquery.dialect import BIGQUERY
from sqlmagic_models.warehouses.bigquery.materializations import contracts, simple
from sqlmagic_models.warehouses.bigquery.materializations.build import (
    BigQueryBuild,
    refusing_duplicates,
)
from sqlmagic_models.warehouses.bigquery.partitions import INGESTION_TIME, Partitioning

_OURS = ("insert_overwrite", "microbatch")
_TABLE = "DBT_INTERNAL_DEST"
LATEST = "_dbt_max_partition"


@dataclass(frozen=True, slots=True)
class _Batch:
    rows: Relation  # in the table's types
    columns: Sequence[Column]  # those to write
    # The stage, if it has just the table's columns.
    copyable: Relation | None = None


def materialize(build: BigQueryBuild) -> BuildResult:
    strategy, partitioning = incremental.strategy_of(build, _OURS), build.layout.partitioning
    strategy = "merge" if strategy == "default" else strategy
    if strategy == "insert_overwrite" and not partitioning:
        raise SqlmagicError("The strategy insert_overwrite needs the config `partition_by`.")
    if partitioning and partitioning.copy_partitions and strategy not in _OURS:
        raise SqlmagicError("copy_partitions needs the strategy insert_overwrite or microbatch.")
    if strategy == "microbatch":
        build.refuse_configs("partitions")
        return _microbatch(build)
    with _latest_partition(build, build.compiled.query):
        if not build.scope.builds_incrementally():
            return _first_build(build, strategy)
        with build.nestable(build.compiled.query) as query:
            if partitioning and strategy == "insert_overwrite":
                return BuildResult("incremental", _overwrite(build, partitioning, query))
            return BuildResult("incremental", _by_strategy(build, strategy, query))


def _first_build(build: BigQueryBuild, strategy: str) -> BuildResult:
    if strategy in ("append", "insert_overwrite") or not build.config["unique_key"]:
        return simple.table(build)
    key = incremental.key_of(build, build.connection.describe(build.compiled.query), is_first=True)
    if not key or strategy != "merge":
        return simple.table(build)
    with build.nestable(build.compiled.query) as query:
        return simple.table(build, refusing_duplicates(query, key, incremental.MERGE_HINT))


@contextmanager
def _latest_partition(build: BigQueryBuild, query: str) -> Iterator[None]:
    """Declares the variable `_dbt_max_partition`, if the model names it. It is read only once."""
    connection, partitioning = build.connection, build.layout.partitioning
    header = connection.options.header
    if partitioning and any(t[0].lower() == LATEST for t in sql_text.tokens(query, BIGQUERY)):
        column, kind = partitioning.column(), partitioning.data_type_for_partition()
        latest = f"select cast(max({column}) as {kind}) from {build.node.relation}"
        latest += f" where {column} is not null"
        value = build.run(latest).rows[0][0] if build.existing and build.existing.is_table else None
        given = "null" if value is None else BIGQUERY.literal(str(value))
        header = (f"declare {LATEST} {kind} default cast({given} as {kind});\n", *header)
    with connection.using(header=header):
        yield


@contextmanager
def _batch(
    build: BigQueryBuild, table: Relation, query: str, *, staged: bool, strategy: str = "append"
) -> Iterator[_Batch]:
    """Fits `table` to the query's rows, and the rows to it."""
    query = build.unless_empty(query)
    with build.dropping_last(table), ExitStack() as stages:
        rows = stages.enter_context(build.temporary_table(query)) if staged else None
        offered = build.connection.columns(rows) if rows else build.connection.describe(query)
        contracts.check(build, query, offered)
        key = incremental.key_of(build, offered) if strategy != "append" else None
        if key and strategy == "merge":
            query = refusing_duplicates(query, key, incremental.MERGE_HINT)
        stored, held = build.stored(offered), build.connection.columns(table)
        written = held
        if key:  # an expression over a column that only the table has would match every row
            key.require_in([*held, *offered], "Select it in the model.", lacking="the model")
        if _types(stored) != _types(held):
            # A change to the table waits until the query is known to work.
            rows = rows or stages.enter_context(build.temporary_table(query))
            written = _with_schema_changes(build, table, rows)
        if key:
            key.require_in(written, "Rebuild the table with --full-refresh.")
        fitted = build.fitted(rows or BIGQUERY.subquery(query), stored, written)
        if by_ingestion := build.layout.by_ingestion:
            moment = f"{by_ingestion.ingestion_time} as {INGESTION_TIME}"
            fitted = BIGQUERY.subquery(f"select {moment}, * from {fitted}")
            written = [*written, BIGQUERY.Column(INGESTION_TIME, "TIMESTAMP")]
        yield _Batch(fitted, written, rows if offered == held else None)


def _with_schema_changes(build: BigQueryBuild, table: Relation, batch: Relation) -> list[Column]:
    """The columns to write, as the table has them once it is altered."""
    mode = incremental.schema_change_mode(build)
    chosen = _types(build.scope.call("process_schema_changes", mode, batch, table) or ())
    return [c for c in build.connection.columns(table) if c.name.lower() in chosen or not chosen]


def _types(columns: Sequence[Column]) -> dict[str, str]:
    return {column.name.lower(): column.data_type for column in columns}


def _by_strategy(build: BigQueryBuild, strategy: str, query: str) -> int | None:
    table, reads_once = build.node.relation, strategy in ("merge", "append")
    with _batch(build, table, query, staged=not reads_once, strategy=strategy) as batch:
        filters = build.partition_filter(_TABLE)
        with build.together() if strategy == "delete+insert" else nullcontext():
            return incremental.write(build, strategy, table, batch.rows, batch.columns, filters)


def _overwrite(build: BigQueryBuild, partitioning: Partitioning, query: str) -> int | None:
    """Replaces the partitions that the config lists, or else those that the batch has rows for."""
    table, listed = build.node.relation, _listed(build, partitioning)
    with _batch(build, table, query, staged=True) as batch:
        start = partitioning.render("sqlmagic_batch")
        found = build.run(f"select distinct {start} from {batch.rows} as sqlmagic_batch").rows
        if not (starts := [each for (each,) in found]):
            return 0
        if listed:
            strays = {*starts} - {*listed, None}
            if strays and not partitioning.copy_partitions:
                raise SqlmagicError(
                    f"The model has rows for the partition {min(strays)}, which `partitions` does"
                    " not list, so each run would add them again.",
                    hint="Filter the model to the listed partitions, or remove `partitions`.",
                )
            starts = list(dict.fromkeys([*listed, *(each for each in starts if each is None)]))
            # A copy leaves the other rows out, and so must a merge that stands in for it.
            kept = partitioning.any_of(starts, "sqlmagic_batch")
            rows = BIGQUERY.subquery(f"select * from {batch.rows} as sqlmagic_batch where {kept}")
            batch = replace(batch, rows=rows) if strays else batch
        ids = list(map(partitioning.id_of, starts))
        if partitioning.copy_partitions and batch.copyable and all(ids):
            for each in ids:
                source, to = (_partition(whole, each) for whole in (batch.copyable, table))
                build.bigquery.copy([source], to)
            return None
        return _replace_rows(build, table, batch, [partitioning.any_of(starts, _TABLE)])


def _listed(build: BigQueryBuild, partitioning: Partitioning) -> list[Any]:
    """Evaluate the config's partitions once, since the day may change while the model runs."""
    if not (expressions := as_list(build.config.get("partitions"))):
        return []
    kind = partitioning.data_type_for_partition()
    starts = ", ".join(partitioning.start_of(f"cast({each} as {kind})") for each in expressions)
    return [start for (start,) in build.run(f"select * from unnest([{starts}]) as start").rows]


def _partition(table: Relation, id: str | None) -> Relation:
    return replace(table, identifier=f"{table.identifier}${id}")


def _replace_rows(
    build: BigQueryBuild, table: Relation, batch: _Batch, conditions: list[str]
) -> int | None:
    arguments = table, batch.rows, batch.columns, conditions
    return build.run_macro("get_insert_overwrite_merge_sql", *arguments).rows_affected


def _microbatch(build: BigQueryBuild) -> BuildResult:
    """Each batch replaces its span of time in one statement, the oldest first."""
    by_ingestion = build.layout.by_ingestion
    if by_ingestion and by_ingestion.is_coarser_than(build.config.get("batch_size", "")):
        raise SqlmagicError(
            f"Partitions by ingestion time keep only the {by_ingestion.granularity} of a row, so"
            f" the rows of one {build.config['batch_size']} cannot be replaced.",
            hint="Make `batch_size` the same as the partitions' granularity.",
        )

    def write_batch(table: Relation, each: incremental.Microbatch, exists: bool) -> int | None:
        query = each.rows(each.span)
        # This is its own job, since BigQuery may run `error()` before the model's filters.
        incremental.refuse_lost_rows(build, BIGQUERY.subquery(each.compiled.query), each.lost)
        if not exists:
            return build.create_table(table, contracts.contracted(build, query))
        with _batch(build, table, query, staged=False) as batch:
            return _replace_span(build, table, batch, each.span)

    continues = build.scope.builds_incrementally()
    outcome = incremental.write_batches(build, continues, write_batch)
    if not continues:
        contracts.add_keys(build)
    return outcome


def _replace_span(build: BigQueryBuild, table: Relation, batch: _Batch, span: str) -> int | None:
    if build.scope.runtime.options.empty:
        return 0
    if by_ingestion := build.layout.by_ingestion:
        span = span.replace(f"({by_ingestion.field})", f"({INGESTION_TIME})")
    within = [span, *build.partition_filter(_TABLE)]
    incremental.refuse_second_copies(build, table, " and ".join(within), batch.rows)
    return _replace_rows(build, table, batch, [*within, *incremental.predicates(build)])
