import datetime as dt
import gc
import math
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from sqlmagic_models.core.errors import WarehouseError
from sqlmagic_models.core.relations import Relation, literal
from sqlmagic_models.data import frames

INF = math.inf
ID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
TEXTS = ["\ufeffa", "", "NULL", "\\N", "\\.", "a\n\\.\nb", 'say "hi", ok', "\r\n", "\\", " é😀 "]
# A type, some values as Postgres reads them, and the same in Arrow.
CASES = [
    ("int8", ["9007199254740993", "-9223372036854775808"], [9007199254740993, -(2**63)]),
    ("int2", ["-5"], [-5]),
    ("bool", ["t", "f"], [True, False]),
    (
        "float8",
        ["0.30000000000000004", "NaN", "-inf", "5e-324"],
        [0.1 + 0.2, math.nan, -INF, 5e-324],
    ),
    ("float4", ["0.1", "inf"], [float(np.float32(0.1)), INF]),
    ("numeric(19,2)", ["12345678901234567.89"], [Decimal("12345678901234567.89")]),
    ("numeric(20,10)", ["0.0000000001"], [Decimal("1e-10")]),
    ("text", TEXTS, TEXTS),
    ("uuid", [ID], [ID]),
    ("jsonb", ['{"a": [1.10, "\\""]}', "null"], ['{"a": [1.10, "\\""]}', "null"]),
    ("mood", ["sad"], ["sad"]),
    ("inet", ["10.0.0.1/8"], ["10.0.0.1/8"]),
    ("bytea", ["\\x00ff5c22", ""], [b'\0\xff\\"', b""]),
    ("date", ["2024-02-29", "0001-01-01"], [dt.date(2024, 2, 29), dt.date.min]),
    ("timestamp", ["9999-12-31 23:59:59.999999"], [dt.datetime.max]),
    (
        "timestamptz",
        ["2024-06-01 12:00:00.5+00", "1800-01-01 00:00+00"],
        [dt.datetime(2024, 6, 1, 12, 0, 0, 500000, dt.UTC), dt.datetime(1800, 1, 1, tzinfo=dt.UTC)],
    ),
    ("time", ["23:59:59.000001"], [dt.time(23, 59, 59, 1)]),
    ("time", ["24:00:00", "01:00:00"], ["24:00:00", "01:00:00"]),
    (
        "interval",
        ["1 year 2 mons -3 days 100:00:00.25", "-1 mons +1 day -00:00:00.000001", "0"],
        [pa.MonthDayNano(v) for v in [(14, -3, 360_000_250_000_000), (-1, 1, -1000), (0, 0, 0)]],
    ),
    ("interval", ["9000000 hours"], ["9000000:00:00"]),
    ("int8[]", ["{9007199254740993,NULL}", "{}"], [[9007199254740993, None], []]),
    ("int4[]", ["{{1,2},{3,NULL}}", "{}"], [[[1, 2], [3, None]], []]),
    ("int4[]", ["{{1}}", "{1}"], ["{{1}}", "{1}"]),
    ("text[]", [r'{"NULL",NULL,"","a,\"}\\",é}'], [["NULL", None, "", 'a,"}\\', "é"]]),
    ("bool[]", ["{t,f,NULL}"], [[True, False, None]]),
    ("numeric[]", ["{1.25,10.50}"], [[Decimal("1.25"), Decimal("10.50")]]),
    ("numeric[]", ["{1.5,NaN}"], [["1.5", "NaN"]]),
    ("date[]", ["{2024-01-02}"], [[dt.date(2024, 1, 2)]]),
    ("date[]", ["{infinity}"], [["infinity"]]),
    ("bytea[]", [r'{"\\x00"}'], [[b"\0"]]),
    ("interval[]", ['{"1 day",NULL}'], [[pa.MonthDayNano((0, 1, 0)), None]]),
    ("mood[]", ["{sad}"], [["sad"]]),
]
# The same for values that only a DataFrame shows.
FRAME_CASES = [
    ("numeric", ["1.50", "NaN", "-Infinity"], [Decimal("1.50"), Decimal("NaN"), Decimal("-Inf")]),
    ("numeric(5,2)", ["1.5", "NaN"], [Decimal("1.50"), Decimal("NaN")]),
    ("numeric(50,0)", ["9" * 50], [Decimal("9" * 50)]),
    ("numeric(3,-2)", ["12345"], [Decimal("12300")]),
    (
        "date",
        ["infinity", "-infinity", "0044-03-15 BC", "12000-01-01", "2024-01-01"],
        [
            INF,
            -INF,
            np.datetime64("-0043-03-15"),
            np.datetime64("12000-01-01"),
            dt.date(2024, 1, 1),
        ],
    ),
    (
        "timestamp",
        ["-infinity", "0001-12-31 01:02:03.5 BC"],
        [-INF, np.datetime64("0000-12-31T01:02:03.500000")],
    ),
    (
        "timestamptz",
        ["infinity", "0044-03-15 12:00+00 BC"],
        [INF, np.datetime64("-0043-03-15T12:00:00.000000")],
    ),
]


@pytest.fixture(scope="module")
def warehouse(cluster):
    """On a database whose defaults print values in other forms than the usual ones."""
    database = cluster.create_database()
    with cluster.warehouse(database, port=cluster.port) as first, first.connection() as connection:
        connection.execute("create type mood as enum ('sad')")
        for setting in [
            "datestyle = 'SQL, DMY'",
            "intervalstyle = sql_standard",
            "extra_float_digits = -3",
            "bytea_output = escape",
            "timezone = 'Asia/Kolkata'",
            "client_encoding = latin1",
        ]:
            connection.execute(f"alter database {database} set {setting}")
    with cluster.warehouse(database) as opened:
        yield opened


@pytest.fixture
def db(warehouse):
    with warehouse.connection() as connection, connection.transaction(rehearsal=True):
        yield connection


def fill(db, kind, texts):
    values = ", ".join(f"({literal(text)})" for text in texts)
    db.execute(f"create table t (v {kind}); insert into t values {values}, (null)")


@pytest.mark.parametrize("query", ["table t -- the end", "delete from t returning v"])
@pytest.mark.parametrize(("kind", "texts", "expected"), CASES)
def test_values_arrive_exactly(db, query, kind, texts, expected):
    fill(db, kind, texts)
    arrived = db.fetch(query)["v"].to_pylist()
    assert list(map(str, arrived)) == list(map(str, [*expected, None]))  # NaN equals nothing
    assert list(map(type, arrived)) == list(map(type, [*expected, None]))


@pytest.mark.parametrize(("kind", "texts", "expected"), FRAME_CASES)
def test_values_beyond_arrow_reach_the_frame(db, kind, texts, expected):
    fill(db, kind, texts)
    assert repr(list(frames.to_frame(db.fetch("table t"))["v"])) == repr([*expected, None])


@pytest.mark.parametrize(("kind", "texts", "_"), CASES + FRAME_CASES)
def test_what_was_fetched_loads_back_the_same(db, kind, texts, _):
    fill(db, kind, texts)
    rows = db.fetch("table t")
    db.execute("create table back (like t)")
    db.load(Relation(None, "public", "back"), rows)
    printed = db.execute("select v::text from t").rows
    assert db.execute("select v::text from back").rows == printed
    with db.expose("frame", rows):
        assert db.execute(f"select v::{kind}::text from frame").rows == printed


@pytest.mark.parametrize("kind", ["int8", "text", "date", "interval", "time", "int8[]", "bytea"])
def test_a_column_has_its_type_with_no_rows_or_only_nulls(db, kind):
    fill(db, kind, [next(texts[0] for name, texts, _ in CASES if name == kind)])
    schema = db.fetch("table t").schema
    for where, expected in [("false", []), ("v is null", [None])]:
        rows = db.fetch(f"select v from t where {where}")
        assert (rows.schema, rows["v"].to_pylist()) == (schema, expected)


def test_names_may_repeat(db):
    rows = db.fetch("select 1 as a, 'x' as a, 7 % 4 as \"100%\"")
    assert rows.column_names == ["a", "a", "100%"]
    assert [column[0].as_py() for column in rows.columns] == [1, "x", 3]


def test_statements_that_are_not_queries_give_their_rows(db):
    assert db.fetch("show timezone").to_pylist() == [{"TimeZone": "Asia/Kolkata"}]
    assert db.fetch("explain select 1").column_names == ["QUERY PLAN"]


def test_dates_are_read_in_the_order_of_the_server_and_survive_a_hook(db):
    db.execute("set datestyle = german; set intervalstyle = iso_8601")
    assert db.fetch("select '01/02/2024'::date as d, interval '1 day' as i").to_pylist() == [
        {"d": dt.date(2024, 2, 1), "i": pa.MonthDayNano((0, 1, 0))}
    ]


def test_rows_of_any_size_cross_the_blocks_whole(db):
    rows = db.fetch("""
        select n, repeat(e'"\\n', case n when 20000 then 1500000 else 20 end) as text,
            (case n when 39999 then 'NaN' else '1' end)::numeric(5,1) as late
        from generate_series(0, 39999) n
    """)
    assert rows["n"].to_pylist() == list(range(40000))
    assert set(rows["text"].to_pylist()) == {'"\n' * 20, '"\n' * 1500000}
    assert rows["late"][-1].as_py() == "NaN"
    with db.expose("frame", rows):
        assert db.fetch("table frame").equals(rows)


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_an_error_midway_gives_no_partial_result(warehouse):
    with warehouse.connection() as db:
        with pytest.raises(WarehouseError, match="division by zero"):
            db.fetch("select n, 1 / (300000 - n) from generate_series(1, 300000) n")
        with pytest.raises(WarehouseError, match="later than any timestamp"):
            db.fetch("select timestamp '294276-01-01' from generate_series(1, 100000)")
        gc.collect()  # The buffer of the failed fetch must go without an error of its own.
        assert db.fetch("select 1 as n").to_pylist() == [{"n": 1}]


def test_text_is_cast_by_the_server_which_names_a_bad_value(db):
    db.execute("create table seed (n int, day date, note text)")
    seed = Relation(None, "public", "seed")
    db.load(seed, pa.table({"x": ["007", None], "y": ["2024-01-02", None], "z": ["", None]}))
    assert db.execute("table seed").rows == [(7, dt.date(2024, 1, 2), ""), (None, None, None)]
    with pytest.raises(WarehouseError, match=r'line 2, column n: "x"'):
        db.load(seed, pa.table({"x": ["1", "x"], "y": [None, None], "z": [None, None]}))


def test_a_frame_is_exposed_with_fitting_types(warehouse):
    frame = pd.DataFrame(
        {
            "Big": np.array([2**64 - 1], "uint64"),
            "kind": pd.Categorical(["a"]),
            "at": pd.to_datetime(["2024-01-01 12:00:00.000001001"]).tz_localize("Europe/Paris"),
            "span": pd.to_timedelta(["-1.5s"]),
            "id": [uuid.UUID(ID)],
            "nothing": [None],
            "record": [{"price": Decimal("1.10"), "tags": ["é"], "x": INF, "ok": True}],
            "records": [[{"a": 1}]],
        }
    )
    rows = frames.to_arrow("frame", frame)
    with warehouse.connection() as db:
        with db.expose("My frame", rows):
            types = [column.data_type for column in db.describe('table "My frame"')]
            (row,) = db.execute('table "My frame"').rows
        assert db.find(Relation(identifier="My frame")) is None
    assert list(zip(types, row, strict=True)) == [
        ("numeric(20,0)", 2**64 - 1),
        ("text", "a"),
        ("timestamp with time zone", dt.datetime(2024, 1, 1, 11, 0, 0, 1, dt.UTC)),
        ("interval", dt.timedelta(seconds=-1.5)),
        ("uuid", ID),
        ("text", None),
        ("jsonb", '{"x": "inf", "ok": true, "tags": ["é"], "price": 1.10}'),
        ("jsonb", '[{"a": 1}]'),
    ]
