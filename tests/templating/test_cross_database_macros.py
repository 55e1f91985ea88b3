import datetime

import pytest

DAY = "cast('2024-01-31' as date)"


@pytest.fixture
def site(any_site):
    return any_site


def moment(text):
    return f"cast('{text}' as timestamp)"


def difference(first, second, part):
    return f'dbt.datediff("{moment(first)}", "{moment(second)}", "{part}")'


VALUES = {
    "dbt.hash(\"'a'\")": "0cc175b9c0f1b6a831c399e269772661",
    "dbt.concat([\"'a'\", \"'b'\"])": "ab",
    "dbt.length(\"'abc'\")": 3,
    "dbt.position(\"'c'\", \"'abc'\")": 3,
    "dbt.replace(\"'aba'\", \"'a'\", \"'x'\")": "xbx",
    "dbt.right(\"'abc'\", 2)": "bc",
    "dbt.split_part(\"'a--b--c'\", \"'--'\", 2)": "b",
    "dbt.split_part(string_text=\"'a--b--c'\", delimiter_text=\"'--'\", part_number=-1)": "c",
    'dbt.string_literal(dbt.escape_single_quotes("it\'s"))': "it's",
    "dbt.cast_bool_to_text('1 = 1')": "true",
    "dbt.safe_cast(\"'7'\", dbt.type_bigint())": 7,
    "dbt.cast(7, dbt.type_string())": "7",
    "dbt.array_concat(dbt.array_append(dbt.array_construct(), 1), dbt.array_construct([2]))": [
        1,
        2,
    ],
    "dbt.date(2024, 2, 29)": datetime.date(2024, 2, 29),
    f'dbt.last_day("{DAY}", "quarter")': datetime.date(2024, 3, 31),
    f'dbt.dateadd("month", 1, "{DAY}")': datetime.datetime(2024, 2, 29),
    f'dbt.dateadd("week", "1 + 1", "{DAY}")': datetime.datetime(2024, 2, 14),
    f'dbt.date_trunc("hour", "{moment("2024-01-31 10:30")}")': datetime.datetime(2024, 1, 31, 10),
    difference("2023-12-31", "2024-01-01", "year"): 1,
    difference("2023-12-31", "2024-04-01", "quarter"): 2,
    difference("2024-03-01", "2023-12-31", "month"): -3,
    difference("2024-01-06", "2024-01-07", "week"): 1,
    difference("2024-01-07", "2024-01-13", "week"): 0,
    difference("2024-01-15", "2024-01-06", "week"): -2,
    difference("2024-01-01 23:59", "2024-01-02 00:00", "day"): 1,
    difference("2024-01-01 23:59", "2024-01-02 01:00", "hour"): 2,
    difference("2024-01-01 00:00:59.9", "2024-01-01 00:01:01", "second"): 2,
    difference("2024-01-01 00:00:59.9", "2024-01-01 00:01:01", "millisecond"): 1100,
}


def test_expressions(site):
    columns = ", ".join(f"{{{{ {call} }}}} as c{n}" for n, call in enumerate(VALUES))
    row = site.project.query(f"select {columns}").iloc[0].tolist()
    # On BigQuery, date_trunc gives a timestamp in UTC.
    row = [v.replace(tzinfo=None) if isinstance(v, datetime.datetime) else v for v in row]
    assert dict(zip(VALUES, row, strict=True)) == VALUES


def test_aggregates(site):
    frame = site.project.query(
        """
        select {{ dbt.listagg('k', "'-'", 'order by k desc') }} as every,
            {{ dbt.listagg('k', order_by_clause='order by k', limit_num=2) }} as two,
            {{ dbt.bool_or("k = 'b'") }} as has_b, {{ dbt.any_value('n') }} as n
        from (select 'a' as k, 1 as n union all select 'c', 1 union all select 'b', 1) as t
        """
    )
    assert frame.iloc[0].tolist() == ["c-b-a", "a,b", True, 1]


def test_series(site):
    spine = f'dbt.date_spine("day", "{DAY}", "cast(\'2024-02-02\' as date)")'
    days = site.project.query(f"{{{{ {spine} }}}}")["date_day"]
    assert [str(day.date()) for day in days] == ["2024-01-31", "2024-02-01"]
    numbers = site.project.query("{{ dbt.generate_series(3) }} {{ dbt.except() }} select 2")
    assert sorted(numbers["generated_number"]) == [1, 3]
