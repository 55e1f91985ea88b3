import hashlib
import itertools
from datetime import datetime

import pytest

from tests.execution.building.support import RAW, columns, failure, raw, snapshot, without_bigquery

LAYOUT = "id int, v text, changed timestamp"
TIMESTAMP = {"strategy": "timestamp", "updated_at": "changed"}
CHECK = {"strategy": "check", "check_cols": ["v"]}
MODES = ["ignore", "invalidate", "new_record"]


def day(number):
    return datetime(2024, 1, number)


def take(site, *rows, layout=LAYOUT, **options):
    """Each row is an id, a value and a day, and then SQL for any further columns."""
    listed = (", ".join([f"{id}, '{v}', '{day(n)}'", *rest]) for id, v, n, *rest in rows)
    raw(site, layout, *listed)
    site.project.snapshot(**options)


def history(site, selected="id, v, dbt_valid_to is null"):
    return site.sql(f"select {selected} from history order by id, dbt_valid_from, dbt_valid_to")


def assert_sound(site):
    """Ranges do not overlap or run backwards, so one at most is open, and ids are distinct."""
    spans = history(site, "id, dbt_valid_from, dbt_valid_to, dbt_scd_id")
    assert len({span[3] for span in spans}) == len(spans)
    assert all(end is None or start <= end for _, start, end, _ in spans)
    for earlier, later in itertools.pairwise(spans):
        assert earlier[0] != later[0] or earlier[2] <= later[1]


def test_the_timestamp_strategy_follows_updated_at(site):
    site.write(snapshot(**TIMESTAMP))
    take(site, (1, "a", 1), (2, "a", 2))
    take(site, (1, "b", 3), (2, "unannounced", 2), (3, "a", 1))
    assert history(site, "id, v, dbt_valid_from, dbt_valid_to") == [
        (1, "a", day(1), day(3)),
        (1, "b", day(3), None),
        (2, "a", day(2), None),
        (3, "a", day(1), None),
    ]


@pytest.mark.parametrize(("checked", "versions"), [(["V"], 1), ("all", 2)])
def test_the_check_strategy_follows_its_columns(site, checked, versions):
    site.write(snapshot(strategy="check", check_cols=checked))
    take(site, (1, "a", 1), (2, "a", 1))
    take(site, (1, "b", 1), (2, "a", 2))
    assert [id for id, *_ in history(site)] == [1, 1, *[2] * versions]
    assert_sound(site)


def test_a_change_to_or_from_null_is_a_change(site):
    site.write(snapshot(**CHECK))
    for value in ("null", "null", "'a'", "null"):
        raw(site, "id int, v text", f"null, {value}")
        site.project.snapshot()
    assert history(site) == [(None, None, False), (None, "a", False), (None, None, True)]


def test_a_snapshot_in_yaml_with_its_own_names_and_open_end(site):
    config = TIMESTAMP | {
        "unique_key": ["id", "v"],
        "schema": "kept",
        "hard_deletes": "new_record",
        "dbt_valid_to_current": "cast('9999-12-31' as timestamp)",
        "snapshot_meta_column_names": {"dbt_valid_to": "until", "dbt_is_deleted": "gone"},
    }
    entry = {"name": "history", "relation": "source('raw', 'raw')", "config": config}
    site.write({"snapshots/history.yml": {"snapshots": [entry]}})
    take(site, (1, "a", 1), (1, "b", 1))
    take(site, (1, "a", 2))
    found = site.sql(
        "select v, gone, until = '9999-12-31' from main_kept.history order by v, dbt_valid_from"
    )
    assert found == [
        ("a", "False", False),
        ("a", "False", True),
        ("b", "False", False),
        ("b", "True", True),
    ]


@pytest.mark.parametrize("strategy", [TIMESTAMP, CHECK, CHECK | {"updated_at": "changed"}])
@pytest.mark.parametrize(
    ("mode", "open_ends"),
    [("ignore", [True]), ("invalidate", [False, True]), ("new_record", [False, False, True])],
)
@pytest.mark.on_bigquery_every(4)
def test_a_row_that_is_deleted_and_comes_back_unchanged(site, strategy, mode, open_ends):
    site.write(snapshot(**strategy, hard_deletes=mode))
    for rows in ([(1, "a", 1)], [], [], [(1, "a", 1)], [(1, "a", 1)]):
        take(site, *rows)
        assert_sound(site)
    assert [is_open for *_, is_open in history(site)] == open_ends


def test_the_old_spelling_of_invalidate(site):
    site.write(snapshot(**TIMESTAMP, invalidate_hard_deletes=True))
    take(site, (1, "a", 1))
    take(site)
    assert history(site) == [(1, "a", False)]


def test_columns_may_come_and_go(site):
    site.write(snapshot(strategy="check", check_cols="all"))
    take(site, (1, "a", 1))
    take(site, (1, "a", 1, "5"), layout=f"{LAYOUT}, extra int")
    take(site, (1, "b", 1))
    assert history(site, "v, extra") == [("a", None), ("a", 5), ("b", None)]


def test_duplicate_keys_are_refused_before_writing(site):
    site.write(snapshot(**TIMESTAMP))
    assert "2 rows have id = 1" in failure(take, site, (1, "a", 1), (1, "b", 2))
    assert "main.history" not in site.relations()
    take(site, (1, "a", 1))
    assert "2 rows have id = 1" in failure(take, site, (1, "b", 2), (1, "c", 3))
    assert history(site) == [(1, "a", True)]


def test_history_survives_full_refresh_and_empty(site):
    site.write(snapshot(**TIMESTAMP, hard_deletes="invalidate"))
    take(site, (1, "a", 1))
    take(site, (1, "b", 2))
    site.project.build(full_refresh=True)
    site.project.snapshot(empty=True)
    assert history(site) == [(1, "a", False), (1, "b", True)]


def test_rows_outside_a_sample_are_not_taken_for_deleted(site):
    site.write(snapshot(**TIMESTAMP, hard_deletes="invalidate"))
    raw(site, LAYOUT, "1, 'a', '2024-01-01'", config={"event_time": "changed"})
    site.project.build()
    site.project.build(sample="1 day")
    assert history(site) == [(1, "a", True)]


def test_updated_at_may_be_a_number(site):
    site.write(snapshot(**TIMESTAMP))
    for version in (1, 2):
        raw(site, "id int, changed bigint", f"1, {version}")
        site.project.snapshot()
    assert history(site, "dbt_valid_from, dbt_valid_to") == [(1, 2), (2, None)]


@pytest.mark.parametrize(
    ("config", "layout", "row", "said"),
    [
        ({"unique_key": "code"}, "code int, changed date", "1, '2024-01-02'", "does not have"),
        ({}, "id int, changed timestamp", "1, '2024-01-02 10:00:00'", "round or cut"),
        ({}, "id float8, changed date", "1.5, '2024-01-02'", "round or cut"),
        ({}, "id int, changed date, dbt_valid_to int", "1, '2024-01-02', 1", "for itself"),
        ({"hard_deletes": "new_record"}, "id int, changed date", "2, null", "dbt_is_deleted"),
    ],
)
def test_what_would_spoil_the_history_is_refused(site, config, layout, row, said):
    site.write(snapshot(**TIMESTAMP))
    raw(site, "id int, changed date", "1, '2024-01-01'")
    site.project.snapshot()
    before = site.rows("history")
    site.write(snapshot(**TIMESTAMP | config))
    raw(site, layout, row)
    assert said in failure(site.project.snapshot)
    assert site.rows("history") == before


def test_a_table_that_is_no_snapshot_is_left_alone(site):
    site.write(snapshot(**TIMESTAMP))
    site.sql("create table history as select 1 as id")
    assert "is not this snapshot's table" in failure(take, site, (1, "a", 1))
    assert site.rows("history") == [(1,)]


def dbt_id(id, number):
    return hashlib.md5(f"{id}|{day(number)}".encode()).hexdigest()


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.on_bigquery_every(2)
def test_a_new_table_is_laid_out_as_dbt_core_expects(site, mode):
    site.write(snapshot(**TIMESTAMP, hard_deletes=mode))
    take(site, (1, "a", 1))
    marked = mode == "new_record"
    meta = ["dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to"]
    assert columns(site, "history")[3:] == meta + ["dbt_is_deleted"] * marked
    assert site.rows("history")[0][3:] == (dbt_id(1, 1), day(1), day(1), None, *["False"] * marked)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.on_bigquery_every(2)
def test_a_table_that_dbt_core_began_continues(site, mode):
    """There, the row 1 changed on the 2nd, and the row 2 was found deleted on the 5th."""
    marked = mode == "new_record"
    versions = [
        (1, "a", 1, dbt_id(1, 1), 1, f"'{day(2)}'", False),
        (1, "b", 2, dbt_id(1, 2), 2, "null", False),
        (2, "a", 1, dbt_id(2, 1), 1, "null" if mode == "ignore" else f"'{day(5)}'", False),
        *[(2, "a", 1, dbt_id(dbt_id(2, 1), 5), 5, "null", True)] * marked,
    ]
    site.sql(
        f"create table history ({LAYOUT}, dbt_scd_id text, dbt_updated_at timestamp,"
        f" dbt_valid_from timestamp, dbt_valid_to timestamp{', dbt_is_deleted text' * marked});"
        + ";".join(
            f"insert into history values ({id}, '{v}', '{day(n)}', '{version}', '{day(start)}',"
            f" '{day(start)}', {end}{f', {str(deleted)!r}' * marked})"
            for id, v, n, version, start, end, deleted in versions
        )
    )
    before = site.rows("history")
    site.write(snapshot(**TIMESTAMP, hard_deletes=mode))
    take(site, (1, "b", 2))
    assert site.rows("history") == before
    take(site, (1, "c", 6), (2, "back", 7))
    assert site.sql("select v, dbt_scd_id from history where dbt_valid_to is null order by id") == [
        ("c", dbt_id(1, 6)),
        ("back", dbt_id(2, 7)),
    ]
    assert_sound(site)


@without_bigquery
def test_a_change_with_no_updated_at_still_closes_the_version_before(site):
    site.write(snapshot(strategy="check", check_cols=["v"], updated_at="changed"))
    for value in "abc":
        raw(site, "id int, v text, changed timestamp", f"1, '{value}', null")
        site.project.snapshot()
    assert site.sql("select v from history where dbt_valid_to is null") == [("c",)]
    assert site.sql("select count(distinct dbt_scd_id) from history") == [(3,)]


@without_bigquery
def test_keys_and_values_are_compared_in_the_types_of_the_table(site):
    site.write(snapshot(strategy="check", check_cols="all"))
    raw(site, "id text, v text", "'007', '1'", "'7', '01'")
    site.project.snapshot()
    raw(site, "id int, v int", "7, 1")
    site.project.snapshot()
    current = site.sql("select id, v from history where dbt_valid_to is null order by 1")
    assert current == [("007", "1"), ("7", "1")]


@without_bigquery
def test_two_spellings_of_one_key_are_refused(site):
    site.write(snapshot(strategy="check", check_cols="all"))
    raw(site, "id int, v int", "7, 1")
    site.project.snapshot()
    raw(site, "id text, v int", "'07', 2", "'7', 3")
    assert "2 rows have id = 7" in failure(site.project.snapshot)


def test_an_empty_run_records_no_total_of_nothing(site):
    raw(site, "id int", "1", "2")
    total = f"select 1 as id, count(*) as n from {RAW}"
    site.write(snapshot(total, strategy="check", check_cols="all"))
    site.project.snapshot()
    site.project.snapshot(empty=True)
    assert site.sql("select n from history") == [(2,)]
