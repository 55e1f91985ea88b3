from datetime import date, datetime
from decimal import Decimal

import pytest

from tests.execution.building.support import (
    RAW,
    columns,
    configured,
    failure,
    incremental,
    indexes,
    needs_a_transaction,
    needs_indexes,
    raw,
    without_bigquery,
)

KEYED = ["merge", "delete+insert"]
PAIR = "id int, v text"


def load(site, layout, *rows, **options):
    raw(site, layout, *rows)
    site.project.run(**options)
    return site.rows("m")


@pytest.mark.parametrize(
    ("strategy", "key", "replaces"),
    [
        (None, None, False),
        (None, "id", True),
        ("append", "id", False),
        ("delete+insert", None, False),
        ("delete+insert", "id", True),
        ("merge", None, False),
        ("merge", "id", True),
    ],
)
def test_a_strategy_adds_or_replaces(site, strategy, key, replaces):
    site.models(m=incremental(strategy=strategy, unique_key=key))
    load(site, PAIR, "1, 'a'", "2, 'b'")
    kept = [] if replaces else [(2, "b")]
    assert load(site, PAIR, "2, 'c'", "3, 'd'") == [(1, "a"), *kept, (2, "c"), (3, "d")]


def test_is_incremental_is_true_only_when_the_table_continues(site):
    sql = "select {{ 2 if is_incremental() else 1 }} as n"
    site.models(m=incremental(sql), kept=incremental(sql, full_refresh=False))
    site.project.run()
    site.project.run()
    assert site.rows("m") == [(1,), (2,)]
    site.project.run(full_refresh=True)
    assert site.rows("m") == [(1,)]
    assert site.rows("kept") == [(1,), (2,), (2,)]


@pytest.mark.parametrize("strategy", KEYED)
@pytest.mark.parametrize(
    "key", [["id", "Part"], 'id, "Part"', "coalesce(id, 0) || '-' || \"Part\""]
)
def test_composite_and_computed_keys_match_nulls(site, strategy, key):
    site.models(m=incremental(strategy=strategy, unique_key=key))
    layout = 'id int, "Part" text, v int'
    load(site, layout, "1, 'a', 0", "null, 'a', 0", "1, null, 0", "1, 'b', 0")
    assert load(site, layout, "1, 'a', 1", "null, 'a', 1", "1, null, 1") == [
        (1, "a", 1),
        (1, "b", 0),
        (1, None, 1),
        (None, "a", 1),
    ]


def test_merge_names_a_duplicate_key_and_delete_insert_keeps_it(site):
    site.models(m=incremental(strategy="merge", unique_key="id"))
    raw(site, PAIR, "null, 'a'", "null, 'b'")
    assert "2 rows have id = NULL" in failure(site.project.run)
    load(site, PAIR, "7, 'a'")
    raw(site, PAIR, "7, 'b'", "7, 'c'")
    assert "2 rows have id = 7" in failure(site.project.run)
    assert site.rows("m") == [(7, "a")]
    site.models(m=incremental(strategy="delete+insert", unique_key="id"))
    assert load(site, PAIR, "7, 'b'", "7, 'c'") == [(7, "b"), (7, "c")]


@pytest.mark.parametrize("strategy", ["append", *KEYED])
def test_values_go_by_name(site, strategy):
    site.models(m=incremental(strategy=strategy, unique_key="id"))
    load(site, "id int, a int, b int", "1, 10, 100")
    assert load(site, "b int, id int, a int", "200, 2, 20") == [(1, 10, 100), (2, 20, 200)]


@pytest.mark.parametrize("strategy", KEYED)
@pytest.mark.parametrize("key", ["code", "code + 1"])
@pytest.mark.parametrize("lacking", ["batch", "table"])
@pytest.mark.on_bigquery_every(3)
def test_a_key_that_one_side_lacks_deletes_nothing(site, strategy, key, lacking):
    with_key, without = ("v int, code int", "1, 1"), ("v int", "2")
    first, second = (with_key, without) if lacking == "batch" else (without, with_key)
    site.models(m=incremental())
    before = load(site, *first)
    mode = "sync_all_columns" if lacking == "batch" else "ignore"
    site.models(m=incremental(strategy=strategy, unique_key=key, on_schema_change=mode))
    raw(site, *second)
    assert "code" in failure(site.project.run)
    assert site.rows("m") == before


@pytest.mark.parametrize("strategy", KEYED)
def test_a_computed_key_over_a_column_that_only_the_table_has(site, strategy):
    config = {"unique_key": "code + 1", "on_schema_change": "append_new_columns"}
    site.models(m=incremental(strategy=strategy, **config))
    before = load(site, "v int, code int", "1, 1", "2, 2")
    raw(site, "v int", "3")
    assert "code" in failure(site.project.run)
    assert site.rows("m") == before


@pytest.mark.parametrize(
    ("strategy", "predicate"),
    [
        ("merge", "DBT_INTERNAL_DEST.id > 1"),
        ("delete+insert", "DBT_INTERNAL_DEST.id > 1"),
        ("delete+insert", "DBT_INCREMENTAL_TARGET.id > 1"),
        ("delete+insert", "DBT_INTERNAL_SOURCE.id > 1"),
        ("delete+insert", "id = 2 or id = 3 -- recent"),
    ],
)
def test_predicates_limit_the_rows_that_are_replaced(site, strategy, predicate):
    site.models(
        m=incremental(strategy=strategy, unique_key="id", incremental_predicates=[predicate])
    )
    load(site, PAIR, "1, 'a'", "2, 'a'", "3, 'a'")
    assert load(site, PAIR, "1, 'b'", "2, 'b'") == [(1, "a"), (1, "b"), (2, "b"), (3, "a")]


@pytest.mark.parametrize(
    "chosen", [{"merge_update_columns": ["A"]}, {"merge_exclude_columns": ["b"]}]
)
def test_merge_updates_only_the_chosen_columns(site, chosen):
    site.models(m=incremental(strategy="merge", unique_key="id", **chosen))
    load(site, "id int, a int, b int", "1, 0, 0")
    assert load(site, "id int, a int, b int", "1, 5, 5", "2, 5, 5") == [(1, 5, 0), (2, 5, 5)]


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ({"strategy": "marge"}, "Did you mean 'merge'"),
        ({"on_schema_change": "sync"}, "on_schema_change is one of"),
        ({"strategy": "merge", "merge_clauses": {"a": 1}}, "`merge_clauses` is not supported"),
    ],
)
def test_a_bad_config_is_refused_on_the_first_build(duck, config, said):
    duck.models(m=incremental("select 1 as id", **config))
    assert said in failure(duck.project.run)
    assert duck.relations() == {}


def test_a_misspelled_key_is_a_warning_until_it_is_needed(duck, caplog):
    duck.models(m=incremental("select 1 as id", "merge", unique_key="idd"))
    duck.project.run()
    assert "The next run of m will fail" in caplog.text
    assert "Did you mean 'id'" in failure(duck.project.run)


@pytest.mark.parametrize(
    ("mode", "layout", "names", "rows"),
    [
        ("ignore", "id int, a int, b int", ["id", "a"], [(1, 1), (2, 2)]),
        ("append_new_columns", "id int, b int", ["id", "a", "b"], [(1, 1, None), (2, None, 2)]),
        ("sync_all_columns", "id int, b int", ["id", "b"], [(1, None), (2, 2)]),
    ],
)
@pytest.mark.parametrize("strategy", KEYED)
def test_on_schema_change(site, strategy, mode, layout, names, rows):
    site.models(m=incremental(strategy=strategy, unique_key="id", on_schema_change=mode))
    load(site, "id int, a int", "1, 1")
    assert load(site, layout, ", ".join("2" * layout.count("int"))) == rows
    assert columns(site, "m") == names


@pytest.mark.parametrize(
    ("mode", "layout", "said"),
    [
        ("fail", "id int, a int, b int", "b is new"),
        ("fail", "id int, a numeric", "a was"),
        ("ignore", "id int", "a is gone"),
    ],
)
def test_a_change_of_columns_that_is_not_allowed_is_named(site, mode, layout, said):
    site.models(m=incremental(on_schema_change=mode))
    load(site, "id int, a int", "1, 1")
    raw(site, layout)
    assert said in failure(site.project.run)


@needs_indexes
def test_columns_change_under_indexes(site):
    listed = [{"columns": ["id"], "unique": True}, {"columns": ["gone"]}]
    site.models(m=incremental(unique_key="id", on_schema_change="sync_all_columns", indexes=listed))
    load(site, "gone int, id int", "0, 1")
    assert load(site, "id bigint, b int", "1, 1", "3000000000, 2") == [(1, 1), (3000000000, 2)]
    [index] = indexes(site, "m")
    assert "UNIQUE" in index


def test_columns_change_under_views(site):
    site.models(
        m=incremental(on_schema_change="sync_all_columns"), v="select * from {{ ref('m') }}"
    )
    load(site, "word varchar(2), gone int", "'ab', 0")
    site.sql("create view theirs as select word from m")
    load(site, "word varchar(5)", "'abcde'")
    assert site.rows("v") == site.rows("theirs") == [("ab",), ("abcde",)]


def test_a_column_that_another_persons_view_needs_is_not_dropped(postgres):
    postgres.models(m=incremental(on_schema_change="sync_all_columns"))
    load(postgres, "id int, gone int", "1, 2")
    postgres.sql("create view theirs as select gone from m")
    raw(postgres, "id int", "3")
    assert "theirs" in failure(postgres.project.run)
    assert postgres.rows("theirs") == [(2,)]


@pytest.mark.parametrize(
    ("held", "old", "offered", "new"),
    [
        ("int", "1", "numeric(5,2)", "1.5"),
        ("int", "1", "bigint", "3000000000"),
        ("int", "1", "text", "'1.5'"),
        ("numeric(5,2)", "1", "numeric(8,4)", "1.2345"),
        ("numeric(20,2)", "1", "text", "'12345678901234567.891'"),
        ("real", "1", "float8", "0.1234567891234"),
        ("float8", "1", "bigint", "9007199254740993"),
        ("date", "'2024-01-01'", "timestamp", "'2024-01-02 10:00:00'"),
        ("timestamp(0)", "'2024-01-01'", "timestamp", "'2024-01-02 10:00:00.5'"),
        ("timestamp(0)", "'2024-01-01'", "text", "'2024-01-02 10:00:00.5'"),
        ("int[]", "array[1]", "float8[]", "array[1.5]"),
    ],
)
@without_bigquery
def test_a_value_is_never_rounded_or_cut(site, held, old, offered, new):
    site.models(m=incremental())
    before = load(site, f"v {held}", old)
    raw(site, f"v {offered}", new)
    failure(site.project.run)
    assert site.rows("m") == before


def test_values_of_another_type_that_fit_are_taken(site):
    site.models(m=incremental())
    load(site, "n int, d date, t varchar(2)", "1, '2024-01-01', 'ab'")
    rows = load(site, "n numeric(9,2), d timestamp, t text", "2.00, '2024-01-02', 'longer'")
    assert rows[1] == (2, date(2024, 1, 2), "longer")


def test_syncing_a_type_never_rounds_the_old_rows(site):
    site.models(m=incremental(on_schema_change="sync_all_columns"))
    load(site, "v numeric(5,2)", "1.25")
    assert load(site, "v int", "2") == [(Decimal("1.25"),), (2,)]


def test_a_table_that_appeared_since_the_last_command_is_continued(site):
    site.models(m=incremental("select 2 as n"), other="select 1 as n")
    site.project.run("other")
    site.sql("create table m as select 1 as n")
    site.project.run()
    assert site.rows("m") == [(1,), (2,)]


def test_a_projects_own_strategy_and_overrides_are_used(site):
    macros = """
        {% macro get_incremental_doubled_sql(a) %}
          insert into {{ a.target_relation }} select n * 2 from {{ a.temp_relation }}
        {% endmacro %}
        {% macro get_merge_sql(target, source, key, columns, predicates) %}
          update {{ target }} set n = -n where true
        {% endmacro %}
    """
    site.write({"macros/own.sql": macros})
    site.models(a=incremental("select 3 as n", "doubled"), b=incremental("select 3 as n", "merge"))
    site.project.run()
    site.project.run()
    assert (site.rows("a"), site.rows("b")) == ([(3,), (6,)], [(-3,)])


EVENTS = "id int, seen timestamp, v int"


OWN_FILTER = RAW + "{% if model.batch %} where id = {{ model.batch.id[-1] }} {% endif %}"


def microbatch(site, sql="select * from {{ ref('events') }} as e", **config):
    config = {"event_time": "seen", "begin": "2024-01-01", "batch_size": "day"} | config
    site.models(
        events=configured(f"select * from {RAW}", materialized="ephemeral", event_time="seen"),
        m=incremental(sql, "microbatch", **config),
    )


def span(first, last):
    return {"event_time_start": f"2024-01-{first:02}", "event_time_end": f"2024-01-{last:02}"}


def days(version, *numbers):
    return [f"{n}, '2024-01-{n:02} 00:00:00', {version}" for n in numbers]


@pytest.mark.parametrize("key", [None, "id"])
def test_a_microbatch_replaces_only_its_span(site, key):
    microbatch(site, unique_key=key)
    load(site, EVENTS, *days(0, 1, 2, 3, 4), **span(1, 4))
    rows = load(site, EVENTS, *days(1, 1, 2, 3, 4), **span(2, 3))
    assert [(n, v) for n, _, v in rows] == [(1, 0), (2, 1), (3, 0)]


def test_a_microbatch_never_adds_again_the_rows_that_its_predicates_spare(site):
    microbatch(site, incremental_predicates=["DBT_INTERNAL_DEST.id > 1"])
    spared, replaced = "1, '2024-01-01 00:00:00', 0", "2, '2024-01-01 00:00:00', {}"
    before = load(site, EVENTS, spared, replaced.format(0), **span(1, 2))
    assert "incremental_predicates" in failure(site.project.run, **span(1, 2))
    assert site.rows("m") == before
    rows = load(site, EVENTS, replaced.format(1), "0, '2024-01-02 00:00:00', 1", **span(1, 3))
    assert [(n, v) for n, _, v in rows] == [(0, 1), (1, 0), (2, 1)]


def test_each_batch_sees_only_its_own_rows_of_a_parent(site):
    counts = "select min(seen) as seen, count(*) as n from {{ ref('events') }} having count(*) > 0"
    microbatch(site, counts)
    rows = load(site, EVENTS, *days(0, 1, 1, 3), **span(1, 4))
    assert rows == [(datetime(2024, 1, 1), 2), (datetime(2024, 1, 3), 1)]


def test_a_parent_with_no_event_time_is_not_copied_into_every_batch(site):
    microbatch(site, f"select * from {RAW}")
    assert len(load(site, EVENTS, *days(0, 1, 2), **span(1, 4))) == 2


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize(
    ("seen", "parent", "said"),
    [
        ("seen - interval '6' hour", "{{ ref('events') }}", "seen is 2024-01-01 18:00:00"),
        ("seen + interval '1' day", OWN_FILTER, "seen is 2024-01-03 00:00:00"),
        ("nullif(seen, seen)", "{{ ref('events') }}", "seen is NULL"),
        ("nullif(seen, seen)", RAW, "seen is NULL"),
    ],
    ids=["earlier", "later", "null", "null, unfiltered"],
)
def test_a_microbatch_fails_rather_than_lose_a_row(site, seen, parent, said, is_first):
    microbatch(site)
    raw(site, EVENTS, *days(0, 2))
    if not is_first:
        site.project.run(**span(2, 3))
    microbatch(site, f"select id, {seen} as seen, v from {parent}")
    assert said in failure(site.project.run, **span(2, 3))
    assert "main.m" not in site.relations() if is_first else len(site.rows("m")) == 1


def test_rows_of_an_unfiltered_parent_may_move_to_another_batch(site):
    microbatch(site, f"select id, seen - interval '6' hour as seen, v from {RAW}")
    for _ in range(2):
        rows = load(site, EVENTS, *days(0, 2, 3), **span(1, 4))
        assert [seen for _, seen, _ in rows] == [datetime(2024, 1, n, 18) for n in (1, 2)]


def test_a_microbatch_starts_at_begin_and_then_looks_back(site):
    year = datetime.now().year
    microbatch(site, batch_size="year", begin=f"{year - 3}-01-01")
    for version in (0, 1):
        rows = load(site, EVENTS, *(f"{n}, '{year - n}-01-01', {version}" for n in (1, 3, 4)))
    assert [(n, v) for n, _, v in rows] == [(1, 1), (3, 0)]


@needs_a_transaction
def test_a_failed_batch_undoes_the_others(site):
    microbatch(site, "select seen, cast(cast(v as text) as int) as v from {{ ref('events') }}")
    before = load(site, EVENTS, *days(0, 1, 2), **span(1, 3))
    raw(site, "id int, seen timestamp, v text", *days("'1'", 1), *days("'oops'", 2))
    assert "oops" in failure(site.project.run, **span(1, 3))
    assert site.rows("m") == before


@pytest.mark.not_on_bigquery("As in dbt-bigquery, a microbatch replaces its span, whatever the key")
def test_the_first_batch_is_also_checked_for_duplicates(site):
    microbatch(site, unique_key="id")
    raw(site, EVENTS, *days(0, 1, 1))
    assert "2 rows have id = 1" in failure(site.project.run, **span(1, 2))


def test_a_sampled_microbatch_deletes_nothing_outside_the_sample(site):
    microbatch(site)
    load(site, EVENTS, *days(0, 1, 2), **span(1, 3))
    sample = "{start: 2024-01-02, end: 2024-01-03}"
    rows = load(site, EVENTS, *days(1, 1, 2), sample=sample, **span(1, 3))
    assert [(n, v) for n, _, v in rows] == [(1, 0), (2, 1)]


def test_an_empty_microbatch_run_deletes_nothing(site):
    microbatch(site)
    before = load(site, EVENTS, *days(0, 1), **span(1, 2))
    assert load(site, EVENTS, empty=True, **span(1, 2)) == before != []


@without_bigquery
@pytest.mark.parametrize("strategy", ["delete+insert", "merge"])
def test_a_key_is_compared_in_the_type_of_the_table(site, strategy):
    site.models(m=incremental(strategy=strategy, unique_key="id"))
    raw(site, "id text, n int", "'007', 1", "'7', 2")
    site.project.run()
    raw(site, "id int, n text", "7, '3'")
    site.project.run()
    assert site.rows("m") == [("007", 1), ("7", 3)]


@without_bigquery
def test_two_spellings_of_one_key_are_not_merged(site):
    site.models(m=incremental(strategy="merge", unique_key="id"))
    raw(site, "id int", "1")
    site.project.run()
    raw(site, "id text", "'08'", "'8'")
    assert "2 rows have id = 8" in failure(site.project.run)


@without_bigquery
def test_text_is_not_rounded_into_the_widest_decimal(site):
    site.models(m=incremental())
    raw(site, "n numeric(38,2)", "1")
    site.project.run()
    raw(site, "n text", "'0.1'", "'12345678901234567.89'")
    site.project.run()
    raw(site, "n text", "'1.234'")
    assert "1.234" in failure(site.project.run)
    assert len(site.rows("m")) == 3


@without_bigquery
@pytest.mark.parametrize("key", ["'id'", "['id', 'n']"])
def test_a_key_with_quotes_too_many_deletes_nothing(site, key):
    site.models(m=incremental(unique_key=key))
    raw(site, "id int, n int", "1, 1")
    site.project.run()
    raw(site, "id int, n int", "2, 2")
    assert "every row would match" in failure(site.project.run)
    assert site.rows("m") == [(1, 1)]


@pytest.mark.parametrize("mode", ["ignore", "fail", "sync_all_columns"])
def test_a_bare_null_is_no_change_of_type(duck, mode):
    duck.models(m=incremental("select 1 as id, {{ var('v') }} as v", on_schema_change=mode))
    for value in ("null", "'x'", "null"):
        duck.project.run(vars={"v": value})
    assert duck.rows("m") == [(1, "x"), (1, None), (1, None)]


def test_an_empty_run_does_not_overwrite_a_total(site):
    raw(site, "id int", "1", "2")
    site.models(m=incremental(f"select 1 as id, count(*) as n from {RAW}", unique_key="id"))
    site.project.run()
    site.project.run(empty=True)
    assert site.rows("m") == [(1, 2)]


@without_bigquery
def test_an_empty_run_lets_no_hook_delete_rows(site):
    raw(site, "id int", "1", "2")
    hook = f"delete from {{{{ this }}}} where id not in (select id from {RAW})"
    site.models(m=incremental(post_hook=hook))
    site.project.run()
    assert "a hook would delete 2 rows" in failure(site.project.run, empty=True)
    site.models(m=incremental(post_hook=f"{{% if not flags.EMPTY %}}{hook}{{% endif %}}"))
    site.project.run(empty=True)
    assert site.rows("m") == [(1,), (2,)]
