"""Incremental models on BigQuery: partitions, nested columns, and how few jobs they take."""

from datetime import date
from decimal import Decimal

import pytest

from tests.execution.building.support import (
    RAW,
    columns,
    contract,
    failure,
    incremental,
    raw,
    snapshot,
)

DAYS = "d date, v int64"
BY_DAY = {"field": "d"}
BY_RANGE = {"field": "d", "data_type": "int64", "range": {"start": 0, "end": 100, "interval": 10}}
BY_HOUR = {"field": "d", "data_type": "timestamp", "granularity": "hour"}


def load(site, layout, *rows, **options):
    """Gives the values of `v` after a run on those rows."""
    raw(site, layout, *rows)
    site.project.run(**options)
    return [v for (v,) in site.sql("select v from m where d is null or d is not null order by v")]


def overwriting(partition_by, sql=f"select * from {RAW}", **config):
    return incremental(sql, "insert_overwrite", partition_by=partition_by, **config)


@pytest.mark.parametrize("copies", [False, True])
@pytest.mark.parametrize(
    ("by", "one", "alike", "other"),
    [
        (BY_DAY, "'2024-01-01'", "'2024-01-01'", "'2024-01-02'"),
        (BY_DAY | {"granularity": "month"}, "'2024-01-01'", "'2024-01-31'", "'2024-02-01'"),
        (BY_HOUR, "'2024-01-01 10:00:00'", "'2024-01-01 11:59:59+01'", "'2024-01-01 11:00:00'"),
        (BY_RANGE, "10", "19", "20"),
        (BY_RANGE, "-10", "-1", "0"),
    ],
    ids=["day", "month", "hour", "range", "out_of_range"],
)
def test_only_the_batchs_partitions_are_replaced(bigquery, by, one, alike, other, copies):
    config = {"partition_by": by | {"copy_partitions": copies}, "require_partition_filter": True}
    bigquery.models(m=overwriting(**config))
    layout = f"d {by.get('data_type', 'date')}, v int64"
    load(bigquery, layout, f"{one}, 1", f"{other}, 2", "null, 3")
    assert load(bigquery, layout, f"{alike}, 4") == [2, 3, 4]
    is_copied = not any("merge into" in sql for sql in bigquery.statements)
    assert is_copied == (copies and one != "-10")
    assert set(bigquery.relations()) == {"main.raw", "main.m"}


@pytest.mark.parametrize("copies", [False, True])
def test_the_null_partition_is_replaced_and_an_empty_batch_changes_nothing(bigquery, copies):
    bigquery.models(m=overwriting(BY_DAY | {"copy_partitions": copies}))
    load(bigquery, DAYS, "'2024-01-01', 1", "null, 2")
    assert load(bigquery, DAYS, "null, 3") == [1, 3]
    assert load(bigquery, DAYS) == [1, 3]


@pytest.mark.parametrize("copies", [False, True])
def test_listed_partitions_are_replaced_unless_the_batch_is_empty(bigquery, copies):
    listed = ["'2024-01-02'", "date_add(date '2024-01-02', interval 1 day)"]
    bigquery.models(m=overwriting(BY_DAY | {"copy_partitions": copies}, partitions=listed))
    load(bigquery, DAYS, "null, 0", *(f"'2024-01-0{n}', {n}" for n in (1, 2, 3)))
    assert load(bigquery, DAYS) == [0, 1, 2, 3]
    assert load(bigquery, DAYS, "'2024-01-02', 4", empty=True) == [0, 1, 2, 3]
    assert load(bigquery, DAYS, "'2024-01-02', 4") == [0, 1, 4]
    assert load(bigquery, DAYS, "'2024-01-02', 5", "null, 6") == [1, 5, 6]


def test_rows_outside_the_listed_partitions_are_never_added_again(bigquery):
    rows, listed = ["'2024-01-01', 1", "'2024-01-02', 2"], ["'2024-01-02'"]
    bigquery.models(m=overwriting(BY_DAY, partitions=listed))
    load(bigquery, DAYS, *rows)
    assert "rows for the partition 2024-01-01" in failure(load, bigquery, DAYS, *rows)
    bigquery.models(m=overwriting(BY_DAY | {"copy_partitions": True}, partitions=listed))
    assert load(bigquery, DAYS, *rows) == [1, 2]
    assert load(bigquery, DAYS, *rows, "null, 3") == [1, 2, 3]  # by a merge


def test_a_field_may_be_the_date_of_a_timestamp(bigquery):
    newer = "{% if is_incremental() %} where date(d) >= _dbt_max_partition {% endif %}"
    bigquery.models(m=overwriting({"field": "DATE(d)"}, f"select * from {RAW} {newer}"))
    layout = "d timestamp, v int64"
    load(bigquery, layout, "'2024-01-01 10:00:00', 1", "'2024-01-02 10:00:00', 2")
    assert load(bigquery, layout, "'2024-01-01 11:00:00', 3", "'2024-01-02 09:00:00', 4") == [1, 4]
    assert bigquery.client.get_table("main.m").time_partitioning.field == "d"


def test_a_model_can_ask_for_the_latest_partition(bigquery):
    newer = "{% if is_incremental() %} where d >= _dbt_max_partition {% endif %}"
    bigquery.models(m=overwriting(BY_DAY, f"select * from {RAW} {newer}"))
    load(bigquery, DAYS, "'2024-01-01', 1", "'2024-01-02', 2")
    assert load(bigquery, DAYS, *(f"'2024-01-0{n}', {n + 10}" for n in (1, 2, 3))) == [1, 12, 13]


@pytest.mark.parametrize(
    "config",
    [
        {"strategy": "insert_overwrite"},
        {"strategy": "insert_overwrite", "partitions": ["'2024-01-02'"]},
        {"strategy": "merge", "unique_key": "id"},
    ],
    ids=["dynamic", "static", "merge"],
)
def test_partitions_by_ingestion_time(bigquery, config):
    bigquery.models(
        m=incremental(partition_by=BY_DAY | {"time_ingestion_partitioning": True}, **config)
    )
    for rows in (["1, '2024-01-01', 1", "2, '2024-01-02', 2"], ["2, '2024-01-02', 3"]):
        raw(bigquery, f"id int64, {DAYS}", *rows)
        bigquery.project.run()
    found = bigquery.sql("select _PARTITIONDATE, v from m order by v")
    assert found == [(date(2024, 1, 1), 1), (date(2024, 1, 2), 3)]


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ({"strategy": "insert_overwrite"}, "needs the config `partition_by`"),
        ({"partition_by": BY_DAY | {"copy_partitions": True}}, "copy_partitions needs"),
        (
            {"strategy": "microbatch", "event_time": "d", "begin": "2024-01-01"}
            | {
                "batch_size": "hour",
                "partition_by": BY_DAY | {"time_ingestion_partitioning": True},
            },
            "rows of one hour cannot be replaced",
        ),
        ({"strategy": "insert_overwrit"}, "Did you mean 'insert_overwrite'"),
    ],
)
def test_a_bad_config_is_refused_on_the_first_build(bigquery, config, said):
    bigquery.models(m=incremental("select current_date() as d", **config))
    assert said in failure(bigquery.project.run)
    assert bigquery.statements == []


def test_a_recursive_query_is_never_nested(bigquery):
    sql = "with recursive t as (select 1 as n union all select n + 1 from t where n < 3) select n from t"
    bigquery.models(m=incremental(sql, unique_key="n"))
    for _ in range(2):
        bigquery.project.run()
    assert bigquery.rows("m") == [(1,), (2,), (3,)]
    assert not any("recursive" in sql and "sqlmagic_count" in sql for sql in bigquery.statements)


def test_a_merge_is_a_dry_run_and_one_job(bigquery):
    bigquery.models(
        m=incremental(unique_key="d", partition_by=BY_DAY, require_partition_filter=True)
    )
    load(bigquery, DAYS, "'2024-01-01', 1", "null, 2")
    before = len(bigquery.statements)
    assert load(bigquery, DAYS, "'2024-01-01', 3", "null, 4") == [3, 4]
    _dry_run, merge = bigquery.statements[before:]
    assert "(DBT_INTERNAL_DEST.`d` is null or DBT_INTERNAL_DEST.`d` is not null)" in merge


@pytest.mark.parametrize(
    ("held", "old", "offered", "new"),
    [
        ("int64", "1", "numeric", "1.5"),
        ("int64", "1", "string", "'1.5'"),
        ("numeric", "1", "float64", "1e-12"),
        ("float64", "1", "int64", "9007199254740993"),
        ("date", "'2024-01-01'", "timestamp", "'2024-01-02 10:00:00'"),
        ("array<int64>", "[1]", "array<float64>", "[1.5]"),
    ],
)
def test_a_value_is_never_rounded_or_cut(bigquery, held, old, offered, new):
    bigquery.models(m=incremental())
    before = load(bigquery, f"d date, v {held}", f"null, {old}")
    assert "v" in failure(load, bigquery, f"d date, v {offered}", f"null, {new}")
    assert [v for _, v in bigquery.sql("select * from m")] == before
    assert set(bigquery.relations()) == {"main.raw", "main.m"}


def test_the_size_of_a_column_is_no_change_of_type_but_rounds_nothing(bigquery):
    bigquery.models(m=incremental(on_schema_change="fail"))
    bigquery.write(contract("m", {"d": "date", "v": "numeric(5,2)"}))
    load(bigquery, "d date, v numeric", "null, 1")
    assert load(bigquery, "d date, v numeric", "null, 1.25") == [1, Decimal("1.25")]
    assert "round or cut" in failure(load, bigquery, "d date, v numeric", "null, 1.255")


@pytest.mark.parametrize(("kind", "value"), [("float64", 2.5), ("date", date(2024, 1, 2))])
def test_a_column_takes_a_new_type_when_syncing(bigquery, kind, value):
    bigquery.models(m=incremental(on_schema_change="sync_all_columns", cluster_by="d"))
    first = ("int64", "1") if kind == "float64" else ("datetime", "'2024-01-01'")
    load(bigquery, f"d date, v {first[0]}", f"null, {first[1]}")
    assert load(bigquery, f"d date, v {kind}", f"null, cast('{value}' as {kind})")[1] == value


def test_a_failed_merge_drops_no_column(bigquery):
    config = {"unique_key": "v", "on_schema_change": "sync_all_columns"}
    bigquery.models(m=incremental(**config, incremental_predicates=["misspelt"]))
    load(bigquery, DAYS, "'2024-01-01', 1")
    assert "misspelt" in failure(load, bigquery, "v int64", "2")
    assert bigquery.rows("m") == [(date(2024, 1, 1), 1)]


def test_fields_of_a_struct_go_by_name_and_may_be_added(bigquery):
    def run(selected, mode="ignore"):
        bigquery.models(m=incremental(f"select {selected}", on_schema_change=mode))
        bigquery.project.run()
        return bigquery.sql("select s, list from m order by s.a")[-1]

    run("struct(1 as a, 2 as b) as s, [struct(1 as a, 2 as b)] as list")
    swapped = "struct(4 as b, 3 as a) as s, [struct(4 as b, 3 as a)] as list"
    assert run(swapped) == ({"a": 3, "b": 4}, [{"a": 3, "b": 4}])
    assert "struct(sqlmagic_batch.`s`.`a` as `a`," in bigquery.statements[-1]
    changed = "struct(5 as a, 6 as c) as s, [struct(5 as a, 6 as b)] as list"
    assert "s.c is new; s.b is gone" in failure(run, changed)
    assert run(changed, "append_new_columns")[0] == {"a": 5, "b": None, "c": 6}
    assert columns(bigquery, "m") == ["s", "list"]


def test_a_failed_batch_leaves_its_span_and_a_failed_first_build_leaves_no_table(bigquery):
    sql = f"select d, cast(v as int64) as v from {RAW} where d = '{{{{ model.batch.event_time_start.date() if model.batch }}}}'"
    config = {"event_time": "d", "begin": "2024-01-01", "batch_size": "day", "partition_by": BY_DAY}
    bigquery.models(m=incremental(sql, "microbatch", **config))

    def run(*values):
        rows = (f"'2024-01-0{day}', '{value}'" for day, value in enumerate(values, 1))
        span = {"event_time_start": "2024-01-01", "event_time_end": "2024-01-03"}
        return load(bigquery, "d date, v string", *rows, **span)

    failure(run, 1, "oops")
    assert set(bigquery.relations()) == {"main.raw"}
    assert run(1, 2) == [1, 2]
    failure(run, 3, "oops")
    assert bigquery.sql("select v from m order by v") == [(2,), (3,)]


@pytest.mark.parametrize(
    ("kind", "by_ingestion"), [("date", False), ("datetime", False), ("timestamp", True)]
)
def test_a_microbatch_compares_bare_columns_so_that_partitions_are_skipped(
    bigquery, kind, by_ingestion
):
    by = {"field": "d", "data_type": kind, "time_ingestion_partitioning": by_ingestion}
    config = {"event_time": "d", "begin": "2024-01-01", "batch_size": "day", "partition_by": by}
    source = {"name": "main", "tables": [{"name": "raw", "config": {"event_time": "d"}}]}
    bigquery.write({"models/s.yml": {"sources": [source]}})
    sql = "select * from {{ source('main', 'raw') }}"
    bigquery.models(m=incremental(sql, "microbatch", **config))
    for tens, first, end in [(10, 1, 4), (20, 2, 3)]:
        raw(bigquery, f"d {kind}, v int64", *(f"'2024-01-0{n}', {tens + n}" for n in (1, 2, 3)))
        bigquery.project.run(event_time_start=f"2024-01-0{first}", event_time_end=f"2024-01-0{end}")
    reading, deleting = bigquery.statements[-1].split("when not matched by source")
    days = "({0}) >= '2024-01-01' and ({0}) < '2024-01-04'"
    assert f"`raw` where {days.format('d')}" in reading
    assert days.format("_PARTITIONTIME" if by_ingestion else "d") in deleting
    assert bigquery.sql("select v from m order by v") == [(11,), (13,), (22,)]


def test_a_snapshot_s_key_may_be_called_source(bigquery):
    """BigQuery would take the name for the whole row, if the query had that alias."""
    bigquery.write(snapshot(strategy="check", check_cols="all", unique_key="source"))
    raw(bigquery, "source string", "'web'")
    bigquery.project.snapshot()
    assert not any(" as source" in sql for sql in bigquery.statements)


def test_a_snapshot_compares_arrays_and_writes_in_one_transaction(bigquery):
    bigquery.write(snapshot(strategy="check", check_cols="all", hard_deletes="invalidate"))
    for tags in ("[1]", "[1]", "[1, 2]"):
        raw(bigquery, "id int64, tags array<int64>", f"1, {tags}")
        bigquery.project.snapshot()
    found = bigquery.sql("select tags, dbt_valid_to is null from history order by dbt_valid_from")
    assert found == [([1], False), ([1, 2], True)]
    writes = [sql for sql in bigquery.statements if "insert into" in sql or "update " in sql]
    assert ["begin transaction" in sql for sql in writes] == [True, True]
