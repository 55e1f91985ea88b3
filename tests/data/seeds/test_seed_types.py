"""Each type and value, as real warehouses cast them."""

from contextlib import closing
from datetime import date, datetime
from decimal import Decimal
from math import inf

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

MOMENT = datetime(2024, 1, 2, 3, 4, 5)


@pytest.fixture(scope="module", params=["duckdb", "postgres"])
def cast(request):
    if request.param == "duckdb":
        connection, parameter = duckdb.connect(), "?"
    else:
        connection, parameter = request.getfixturevalue("cluster").connect("postgres"), "%s"

    def cast(seed):
        cursor, values = connection.cursor(), []
        for text in seed.rows["v"].to_pylist():
            cursor.execute(f"select cast(cast({parameter} as text) as {seed.types[0]})", [text])
            values.append(cursor.fetchone()[0])
        return values

    with closing(connection):
        yield cast


@pytest.mark.parametrize(
    ("cells", "sql_type", "values"),
    [
        (["1", " -2 ", "+3", "0", "-0"], "integer", [1, -2, 3, 0, 0]),
        (["1.0", "20.00", "3.", ".0", "100"], "integer", [1, 20, 3, 0, 100]),
        (["1e3", "1.5E2"], "integer", [1000, 150]),
        (["", "null", "NULL", " nUll ", '""', '"null"'], "integer", [None] * 6),
        (["2147483647", "-2147483648"], "integer", [2**31 - 1, -(2**31)]),
        (["2147483648"], "bigint", [2**31]),
        (["3000000000", "9007199254740993", ""], "bigint", [3000000000, 2**53 + 1, None]),
        (["-9223372036854775808"], "bigint", [-(2**63)]),
        (["9223372036854775808"], "numeric(19,0)", [2**63]),
        (["1.5", "2", ".25", "1e-3"], "float8", [1.5, 2, 0.25, 0.001]),
        (["0.30000000000000004", "1.50000000000000000"], "float8", [0.1 + 0.2, 1.5]),
        (["1e100"], "float8", [1e100]),
        (["1.5", "inf", "-Infinity"], "float8", [1.5, inf, -inf]),
        (["12345678901234567.89", "1"], "numeric(19,2)", [Decimal("12345678901234567.89"), 1]),
        (["9007199254740993", "0.5"], "numeric(17,1)", [2**53 + 1, Decimal("0.5")]),
        (["-0.12345678901234567891"], "numeric(20,20)", [Decimal("-0.12345678901234567891")]),
        (['"1,234"', "5"], "integer", [1234, 5]),
        (['"$1,234.50"', "-$5", "$-6"], "float8", [1234.5, -5, -6]),
        (["5%", "12.5%"], "float8", [5, 12.5]),
        (["true", "FALSE", " True ", ""], "boolean", [True, False, True, None]),
        (["2024-01-02", "2024-1-2", ""], "date", [date(2024, 1, 2)] * 2 + [None]),
        (["0001-01-01", "9999-12-31"], "date", [date.min, date.max]),
        (["2024-01-02 03:04:05", "2024-1-2 3:04:05"], "timestamp", [MOMENT] * 2),
        (["2024-01-02T03:04:05", "2024-01-02T03:04:05.000Z"], "timestamp", [MOMENT] * 2),
        (["2024-01-02T05:04:05+02:00", "20240102T030405"], "timestamp", [MOMENT] * 2),
        (["2024-01-02T03:04"], "timestamp", [MOMENT.replace(second=0)]),
        (["2024-01-02T03:04:05.1234560"], "timestamp", [MOMENT.replace(microsecond=123456)]),
        (["a", "", " ", "Null", '""', '"Null"'], "text", ["a", None, None, None, None, "Null"]),
        (['" "', " ", '"\t"', "a"], "text", [" ", None, "\t", "a"]),
        (['" "', ""], "text", [" ", None]),
        (['" "', "1"], "integer", [None, 1]),
    ],
)
def test_inferred(read_column, cast, cells, sql_type, values):
    seed = read_column(cells)
    assert (seed.types[0], cast(seed)) == (sql_type, values)


@pytest.mark.parametrize(
    "cells",
    [
        *(["1", odd] for odd in ["007", "00.5", "12_34", "+44 20", "NA", "--5", "0x1F", "true"]),
        ["+442071234567"],
        ["Mon", "Tue"],
        [" padded "],
        ["t", "f"],
        ["yes", "no"],
        ["Nan", "inf"],
        ["1e400"],
        ["1" * 39],
        ["1,5"],
        ["1,2,3"],
        ["$5", "€5"],
        ["5%", "0.5"],
        ["1.2.3"],
        ["\u0661\u0662"],
        ["2024-02-30"],
        ["0000-01-01"],
        ["2024-01-02", "2024-01-02 03:04:05"],
        ["2024-01-02 03:04"],
        ["2024-01-02 03:04:05.123"],
        ["2024-01-02 23:59:60"],
        ["2024-01-02T24:00:00"],
        ["2024-01-02T03:04:05.123456789"],
        ["31/01/2024"],
    ],
)
def test_stays_text_as_typed(read_column, cells):
    seed = read_column([f'"{cell}"' for cell in cells])
    assert (seed.types[0], seed.rows["v"].to_pylist()) == ("text", cells)


@pytest.mark.parametrize(
    ("cells", "sql_type", "values"),
    [
        (["1,5", "1.234,25", "-2"], "float8", [1.5, 1234.25, -2]),
        (["1\u00a0234,5 €", "2,00 €"], "float8", [1234.5, 2]),
        (["1.234", "2.5"], "float8", [1.234, 2.5]),
        (["0,125"], "float8", [0.125]),
        (["10.100.200.250"], "text", ["10.100.200.250"]),
        (["02.01.2024"], "date", [date(2024, 1, 2)]),
        (["02/01/2024"], "text", ["02/01/2024"]),
    ],
)
def test_inferred_between_semicolons(read_column, cast, cells, sql_type, values):
    seed = read_column(cells, ";")
    assert (seed.types[0], cast(seed)) == (sql_type, values)


def test_a_point_between_semicolons_is_a_decimal_mark_once_something_says_so(read):
    assert read("v;w\n1.234;x", ";").rows["v"].to_pylist() == ["1.234"]
    assert read("v;w\n1.234;0.5").rows["v"].to_pylist() == ["1.234"]


@pytest.mark.parametrize(("other", "value"), [("0,5", "1.234"), ("0.5", "1234")])
def test_another_column_settles_what_a_comma_means(read, other, value):
    assert read(f"v;w\n1,234;{other}").rows["v"].to_pylist() == [value]


@pytest.mark.parametrize(
    ("sql_type", "cells", "values"),
    [
        (
            "varchar(9)",
            ["007", " 1.0 ", "", "null", '"null"'],
            ["007", " 1.0 ", None, None, "null"],
        ),
        ("text", ["TRUE", "2024-1-2", " "], ["TRUE", "2024-1-2", " "]),
        ("BIGINT", ["007", "2.0", "1e3", " ", '"NULL"'], [7, 2, 1000, None, None]),
        ("numeric(9,2)", ["1.10"], [Decimal("1.10")]),
        ("boolean", ["t", " no ", ""], [True, False, None]),
        ("date", ["2/1/2024", "31/1/2024"], [date(2024, 1, 2), date(2024, 1, 31)]),
        ("date", ["1/2/2024", "1/31/2024"], [date(2024, 1, 2), date(2024, 1, 31)]),
        ("date", ["2024/01/02", "2-Jan-2024", '"January 2, 2024"'], [date(2024, 1, 2)] * 3),
        ("timestamp", ["2 Jan 2024 3:04:05 AM"], [MOMENT]),
        ("timestamp", ["1/31/2024 12:30 AM"], [datetime(2024, 1, 31, 0, 30)]),
        ("timestamp", ["1/31/2024 1:30 PM"], [datetime(2024, 1, 31, 13, 30)]),
        ("timestamp", ["2024-01-02 03:04:05.5"], [MOMENT.replace(microsecond=500000)]),
    ],
)
def test_declared(read_column, cast, sql_type, cells, values):
    seed = read_column(cells, v=sql_type)
    assert (seed.types[0], cast(seed)) == (sql_type, values)


def test_declared_number_with_a_decimal_comma(read_column, cast):
    assert cast(read_column(["1.234,50"], ";", v="numeric(9,2)")) == [Decimal("1234.50")]


def test_column_types_match_exactly_before_ignoring_case(read):
    seed = read("Zip,Code\n1,2", ZIP="text", Code="varchar", code="bigint", cod="date")
    assert seed.types == ["text", "varchar"]
    assert seed.notes == ["column_types names 'cod', which is not a column. Did you mean 'Code'?"]


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["1", "2", "#DIV/0!"], "because '#DIV/0!' is not a plain number"),
        (["2024-01-02", "soon"], "because 'soon' is not a plain date"),
        (["1/31/2024"], "dates such as '1/31/2024'"),
        (['"1,5"'], "because '1,5' is not a plain number"),
        (["5%"], "'5%' is read as 5."),
        (["2024-01-02T05:04:05+02:00"], "converted to UTC"),
        (["a", "Total"], "'Total', is loaded as data"),
    ],
)
def test_a_surprise_gets_a_note(read_column, cells, words):
    (note,) = read_column(cells).notes
    assert words in note


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(
    st.lists(
        st.builds("{}e{}".format, st.integers(-(10**19), 10**19), st.integers(-12, 4)).map(Decimal),
        min_size=1,
        max_size=4,
    ),
    st.sampled_from("fe"),
)
def test_no_number_loses_a_digit(read_column, cast, numbers, notation):
    seed = read_column([format(number, notation) for number in numbers])
    assert seed.types[0] != "text"
    assert [Decimal(str(value)) for value in cast(seed)] == numbers
