"""Looking into models that are written in GoogleSQL."""

from tests.execution.building.support import described, table
from tests.support.site import statuses

EVENTS = """
    # it's made up
    with `all rows` as (select n from unnest(generate_array(1, 6)) as n),
    nested as (
        select n as id, n as events, if(n < 4, 'new', "it\\"s )") as `order`, [n] as tags,
            struct(n * 2 as twice) as sums, date_add(date '2024-01-01', interval n day) as day,
            cast(case n when 1 then null when 2 then 'nan' when 3 then '0' else '8' end as float64) as amount
        from `all rows`
    )
    select * from nested
"""


def test_a_cte(bigquery):
    bigquery.models(events=EVENTS)
    assert len(bigquery.project.show("events", cte="all rows")) == 6
    assert bigquery.project.show("events", cte="nested")["order"].tolist()[-1] == 'it"s )'


def test_describe_and_the_tests_that_it_saves(bigquery):
    bigquery.models(events=EVENTS)
    bigquery.project.run()
    found = bigquery.project.describe("events", save=True).set_index("column")
    assert list(found.loc["amount", ["nulls", "distinct", "histogram"]]) == [1, 3, "▃      █"]
    assert list(found.loc["day", ["type", "min", "max"]]) == ["date", "2024-01-02", "2024-01-07"]
    assert list(found["distinct"][["events", "tags", "sums"]]) == [6, 6, 6]
    assert found["tests"]["order"] == "not_null, accepted_values"
    assert set(bigquery.project.test()["status"]) == {"pass"}


def test_failures_gives_whole_rows(bigquery):
    bigquery.models(events=table(EVENTS))
    accepted = {"accepted_values": {"arguments": {"values": ['it"s )', "it's"]}}}
    listed = [
        {"name": "amount", "data_tests": ["not_null"]},
        {"name": "order", "quote": True, "data_tests": [accepted]},
    ]
    bigquery.write(described("events", columns=listed))
    bigquery.project.build(no_raise=True)
    found = bigquery.project.failures("events")
    assert sorted(zip(found["id"], found["failed_test"].str[:8], strict=True)) == [
        (1, "accepted"),
        (1, "not_null"),
        (2, "accepted"),
        (3, "accepted"),
    ]


def test_lineage_through_structs_arrays_and_except(bigquery):
    bigquery.models(
        events=EVENTS,
        m="select e.* except (sums, tags, events), sums.twice as doubled, tag"
        " from {{ ref('events') }} as e, unnest(e.tags) as tag",
    )
    found = bigquery.project.lineage("m")
    direct = found[found["model"] == "m"]
    assert dict(zip(direct["column"], direct["parent_column"], strict=True)) == {
        "id": "id",
        "order": "order",
        "day": "day",
        "amount": "amount",
        "doubled": "sums",
        "tag": "tags",
    }


def test_a_unit_test_gives_and_expects_nested_values(bigquery):
    bigquery.models(
        events=EVENTS,
        m="select sums, array_concat(tags, [0]) as tags, `order` from {{ ref('events') }}",
    )
    rows = [{"sums": {"twice": 2}, "tags": [1], "order": "it's \\"}, {"sums": "struct(4 as twice)"}]
    expected = [rows[0] | {"tags": [1, 0]}, {"sums": {"twice": 4}}]
    rows[1]["tags"], expected[1]["tags"] = [], [0]
    given = [{"input": "ref('events')", "rows": rows}]
    tests = [
        {"name": name, "model": "m", "given": given, "expect": {"rows": expect}}
        for name, expect in (("right", expected), ("wrong", rows))
    ]
    bigquery.write({"models/unit.yml": {"unit_tests": tests}})
    assert statuses(bigquery.project.test(no_raise=True)) == {"right": "pass", "wrong": "fail"}
