import pytest

from tests.support.bigquery.respelling import respelled, respelling
from tests.support.site import statuses

ORDERS = "select 1 as id, cast(1.5 as numeric(8, 2)) as amount, current_date as day, 'x' as note"
TOTALS = (
    "select day, sum(amount) as total, count(note) as notes from {{ ref('orders') }} group by 1"
)
GIVEN = [{"amount": 1.25, "day": "2024-01-01", "note": "it's"}, {"amount": 2, "day": "2024-01-01"}]


@pytest.fixture
def site(any_site):
    return respelling(any_site)


def declare(site, model="totals", **test):
    site.write({"models/s.yml": {"unit_tests": [{"name": "unit", "model": model, **test}]}})


@pytest.mark.parametrize(
    "given",
    [
        {"rows": GIVEN},
        {"format": "csv", "rows": "amount,day,note\n1.25,2024-01-01,a\n2,2024-01-01,\n"},
        {"format": "csv", "fixture": "some"},
        {"format": "sql", "rows": "select 3.25 as amount, current_date as day, 'a' as note;"},
    ],
)
def test_each_format_of_rows(site, given):
    site.models(orders=ORDERS, totals=TOTALS)
    site.write({"tests/fixtures/some.csv": "AMOUNT,note\n3.25,a\n"})
    declare(
        site,
        given=[{"input": "ref('orders')", **given}],
        expect={"rows": [{"total": 3.25, "notes": 1}]},
    )
    assert statuses(site.project.test()) == {"unit": "pass"}
    assert site.relations() == {}


def test_a_failure_shows_the_rows_and_keeps_the_model_from_being_built(site):
    site.models(orders=ORDERS, totals=TOTALS)
    declare(
        site, given=[{"input": "ref('orders')", "rows": GIVEN}], expect={"rows": [{"total": 4}]}
    )
    results = site.project.build(no_raise=True)
    assert statuses(results) == {"orders": "success", "unit": "fail", "totals": "skipped"}
    assert results["message"][1].splitlines()[1:] == ["  only expected  4", "  only actual    3.25"]
    frame = site.project.failures("unit")
    assert dict(zip(frame["actual_or_expected"], frame["total"], strict=True)) == {
        "actual": 3.25,
        "expected": 4,
    }


@pytest.mark.parametrize(
    ("expected", "status"), [([1, 1], "pass"), ([1], "fail"), ([], "fail"), ([1, 1.4], "error")]
)
def test_rows_are_counted_and_never_rounded(site, expected, status):
    site.models(twice="select 1 as n union all select 1")
    declare(site, "twice", given=[], expect={"rows": [{"n": n} for n in expected]})
    assert statuses(site.project.test(no_raise=True))["unit"] == status


def test_overrides_and_this(site):
    site.models(
        orders=ORDERS,
        new="""
            {{ config(materialized='incremental') }}
            select id, '{{ var("v", "") }}{{ env_var("E", "") }}{{ dbt.type_int() }}' as text
            from {{ ref('orders') }}
            {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}
        """,
    )
    declare(
        site,
        "new",
        overrides={
            "macros": {"is_incremental": True, "dbt.type_int": "c"},
            "vars": {"v": "a"},
            "env_vars": {"E": "b"},
        },
        given=[
            {"input": "ref('orders')", "rows": [{"id": 1}, {"id": 2}]},
            {"input": "this", "rows": [{"id": 1}]},
        ],
        expect={"rows": [{"id": 2, "text": "abc"}]},
    )
    assert statuses(site.project.build())["unit"] == "pass"


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ([], "gives no rows for 'orders'"),
        ([{"input": "ref('orders')", "rows": [{"amont": 1}]}], "Did you mean 'amount'"),
    ],
)
def test_mistakes(duck, given, cause):
    duck.models(orders=ORDERS, totals=TOTALS)
    declare(duck, given=given, expect={"rows": []})
    [(status, message)] = duck.project.test(no_raise=True)[["status", "message"]].values
    assert status == "error"
    assert cause in message


def outcomes(site, tests):
    """Runs many unit tests in one command, and gives the status and the message of each."""
    named = [{"name": f"t{index}", **test} for index, test in enumerate(tests)]
    site.write({"models/s.yml": {"unit_tests": named}})
    results = site.project.test(no_raise=True)
    found = dict(zip(statuses(results), results[["status", "message"]].values, strict=True))
    return [tuple(found[test["name"]]) for test in named]


KINDS = """
    select 3 as whole, date '2024-01-01' as day, cast('2024-01-01 09:30:00' as timestamp) as moment,
        cast('09:30:00' as time) as clock, cast(1.5 as numeric(8, 2)) as price,
        cast(0.1 as float8) as ratio, cast(9007199254740992 as float8) as big, array[1, 2] as list
"""
KEPT = [
    ("whole", "3"),
    ("day", "2024-01-01"),
    ("moment", "2024-01-01T09:30:00.000"),
    ("clock", "09:30:00"),
    ("price", "1.500"),
    ("ratio", 0.1),
    ("big", 2**53),
    ("list", [1, 2]),
]
LOST = [
    ("whole", 3.33),
    ("whole", "33e-1"),
    ("day", "2024-01-01 09:30:00"),
    ("moment", "2024-01-01 09:30:00.0000001"),
    ("moment", "2024-01-01 09:30:00+02:00"),
    ("clock", "2024-01-01 09:30:00"),
    ("price", "1.5000000001"),
    ("big", 2**53 + 1),
    ("list", [1.4, 2]),
]


def as_fixtures(values):
    for name, value in values:
        yield {"rows": [{name: value}]}
        if not isinstance(value, list):
            yield {"format": "csv", "rows": f"{name}\n{value}\n"}


def expecting(fixtures):
    return [{"model": "kinds", "given": [], "expect": fixture} for fixture in fixtures]


def giving(fixtures):
    given = ([{"input": "ref('kinds')", **fixture}] for fixture in fixtures)
    return [{"model": "counted", "given": each, "expect": {"rows": [{"n": 1}]}} for each in given]


@pytest.mark.parametrize("tests", [expecting, giving])
@pytest.mark.parametrize(("values", "status"), [(KEPT, "pass"), (LOST, "error")])
def test_a_value_is_cast_only_if_nothing_is_lost(site, tests, values, status):
    site.models(kinds=KINDS, counted="select count(*) as n from {{ ref('kinds') }}")
    fixtures = list(as_fixtures(values))
    found = zip(fixtures, outcomes(site, tests(fixtures)), strict=True)
    assert [(fixture, result) for fixture, result in found if result[0] != status] == []


@pytest.mark.parametrize(
    ("column", "kept", "lost", "change"),
    [
        ("cast(1.5 as numeric(8, 2))", 1.5, 1.504, "1.504 into 1.50"),
        ("cast(0.1 as real)", 0.1, 1234567.89, "1234567.89 into 1234567."),
        ("date '2024-01-01'", "2024-01-01 00:00:00", "2024-01-01 09:30", "09:30 into 2024-01-01"),
        ("cast(array[1.5] as numeric(4, 1)[])", "array[1.5]", "array[1.54]", "1.54"),
        ("cast('2024-01-01' as timestamp(0))", "2024-01-01", "2024-01-01 00:00:00.2", "00.2 into"),
    ],
)
def test_the_error_shows_what_a_sized_type_would_lose(site, column, kept, lost, change):
    if site.warehouse == "bigquery":  # Its queries have no sized types, but its decimals end too.
        column, kept, lost, change = "numeric '1.5'", 1.5, "1.5000000004", "1.5000000004 into 1.5"
    site.models(kinds=f"select {column} as v")
    passed, refused = outcomes(site, expecting({"rows": [{"v": value}]} for value in (kept, lost)))
    assert (passed[0], refused[0]) == ("pass", "error")
    assert change in refused[1]


def test_the_fields_of_a_struct_are_not_rounded(duck):
    duck.models(kinds="select {'a': 1} as v")
    values = [{"a": 1}, "{'a': 1}", {"a": 1.2}, "{'a': 1.2}"]
    found = outcomes(duck, expecting({"rows": [{"v": value}]} for value in values))
    assert [status for status, _ in found] == ["pass", "pass", "error", "error"]


def test_expected_sql_is_compared_without_rounding(site):
    site.models(
        kinds="""
            select sum(n) as total, cast(9007199254740992 as float8) as big, date '2024-01-01' as day,
                cast(1 as float8) / 10 as tenth
            from (select cast(3 as bigint) as n) as t
        """
    )
    same = ["3.0 as total", "0.1 as tenth", "cast('2024-01-01' as timestamp) as day"]
    other = [
        "3.33 as total",
        "9007199254740993 as big",
        "cast('2024-01-01 09:30:00' as timestamp) as day",
        "3 as total, 4 as totl",
    ]
    fixtures = [{"format": "sql", "rows": respelled_for(site, f"select {c}")} for c in same + other]
    passed = [status == "pass" for status, _ in outcomes(site, expecting(fixtures))]
    assert passed == [True] * len(same) + [False] * len(other)


def respelled_for(site, sql):
    return respelled(sql) if site.warehouse == "bigquery" else sql


def test_a_seed_with_no_rows_is_read_from_its_file_and_need_not_be_built(site):
    site.write({"seeds/rates.csv": "Code;rate;note\n007;1,25;\n010;2;x\n"})
    site.models(rated="select * from {{ ref('rates') }}")
    whole = [{"code": "007", "rate": 1.25, "note": None}, {"code": "010", "rate": 2, "note": "x"}]
    tests = [
        {"model": "rated", "given": [{"input": "ref('rates')", **given}], "expect": {"rows": rows}}
        for given, rows in [
            ({}, whole),
            ({}, []),
            ({"rows": []}, []),
            ({"rows": [{"rate": 3}]}, [{"rate": 3}]),
        ]
    ]
    assert [status for status, _ in outcomes(site, tests)] == ["pass", "fail", "pass", "pass"]
    assert site.relations() == {}


def test_a_csv_fixture_pads_short_rows_and_refuses_long_ones(duck):
    duck.models(kinds="select 'a,b' as x, 1 as y union all select 'null', null")
    texts = ['x, y\n"a,b",1\n\nnull\n', "x,y\na,b,1\n"]
    passed, refused = outcomes(duck, expecting({"format": "csv", "rows": text} for text in texts))
    assert passed[0] == "pass"
    assert "more values than its header" in refused[1]
