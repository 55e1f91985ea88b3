"""Values from DuckDB arrive exact, beside a NULL or not, in frames that can be changed."""

import math
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pytest

from sqlmagic_models import Project, SqlmagicError

BIG = 9007199254740993
ID = "00000000-0000-0000-0000-000000000001"
CASES = [
    (f"{BIG}::bigint", BIG),
    ("127::tinyint", 127),
    (f"{2**64 - 1}::ubigint", 2**64 - 1),
    (f"(select sum(n) from (values ({BIG}), ({BIG})) as t(n))", 2 * BIG),
    (f"'{2**127 - 1}'::hugeint", 2**127 - 1),
    (f"'{-(2**127)}'::hugeint", -(2**127)),
    (f"'{2**128 - 1}'::uhugeint", 2**128 - 1),
    (f"'{10**50}'::bignum", 10**50),
    ("12345678901234567.89", Decimal("12345678901234567.89")),
    (f"'0.{'1' * 37}'::decimal(38, 37)", Decimal(f"0.{'1' * 37}")),
    ("0.1::double", 0.1),
    ("'inf'::double", math.inf),
    ("true", True),
    ("''", ""),
    ("'NA'", "NA"),
    ("'\\x00\\xFF'::blob", b"\x00\xff"),
    ("'0101'::bit", "0101"),
    (f"'{ID}'::uuid", (ID, UUID(ID))),
    ("'b'::enum('a', 'b')", "b"),
    ("""'{"a": 1}'::json""", '{"a": 1}'),
    ("date '0001-01-01'", date.min),
    ("'infinity'::date", math.inf),
    ("date '12000-01-01'", np.datetime64("12000-01-01")),
    ("timestamp '9999-12-31 23:59:59.999999'", datetime.max),
    ("'-infinity'::timestamp", -math.inf),
    ("'infinity'::timestamptz", math.inf),
    ("'infinity'::timestamp_ns", math.inf),
    ("'-infinity'::timestamp_s", -math.inf),
    ("'2024-01-01 00:00:00.123456789'::timestamp_ns", pd.Timestamp(1704067200123456789)),
    ("timestamptz '2024-01-01 12:00+02'", datetime(2024, 1, 1, 10, tzinfo=UTC)),
    ("time '01:02:03.000004'", time(1, 2, 3, 4)),
    ("time '24:00:00'", "24:00:00"),
    ("[time '24:00:00', null]", ["24:00:00", None]),
    ("'01:02:03+02'::timetz", "01:02:03+02"),
    ("interval '-1 day 3 microseconds'", timedelta(-1, microseconds=3)),
    ("interval 0 day", timedelta(0)),
    (
        "interval '14 months 2 days'",
        pd.DateOffset(months=14, days=2, nanoseconds=0),
    ),
    (f"[{BIG}, null]", [BIG, None]),
    ("[1, 2]::int[2]", [1, 2]),
    (f"{{'a': {BIG}, 'b': [1.10, null]}}", {"a": BIG, "b": [Decimal("1.10"), None]}),
    (f"map {{'a': {BIG}, 'b': null}}", {"a": BIG, "b": None}),
    ("map {[1]: 2}", [([1], 2)]),
    ("row(1, 'a')", ({"element1": 1, "element2": "a"}, {"v1": 1, "v2": "a"}, (1, "a"))),
    ("['infinity'::date, date '2024-01-01']", [math.inf, date(2024, 1, 1)]),
    ("{'t': 'infinity'::timestamp}", {"t": math.inf}),
    (f"union_value(n := {BIG})::union(n bigint, s text)", BIG),
]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("frames")
    (root / "dbt_project.yml").write_text("{name: p, profile: p}")
    (root / "profiles.yml").write_text("p: {target: t, outputs: {t: {type: duckdb}}}")
    with Project(root, target="t", profiles_dir=root) as project:
        yield project


@pytest.mark.parametrize(("sql", "expected"), CASES, ids=[sql[:40] for sql, _ in CASES])
def test_a_value_is_exact_and_can_be_replaced(project, sql, expected):
    select = f"select {{% raw %}} {sql} {{% endraw %}} as v"
    for query in (select, f"{select} union all select null"):
        frame = project.query(query)
        value = frame.v.tolist()[0]
        assert value in expected if isinstance(expected, tuple) else value == expected
        assert type(expected) not in (int, Decimal, bool) or type(value) is type(expected)
        assert frame.v.isna().tolist() == [False, True][: len(frame)]
        assert "<table" in frame._repr_html_()
        frame.iloc[[0], 0] = frame.iloc[[0], 0]
    assert list(project.query(f"{select} where false")) == ["v"]


def test_nan_is_not_null(project):
    frame = project.query("select 'nan'::double as v union all select null")
    assert math.isnan(frame.v[0]) and frame.v[1] is pd.NA


def test_a_large_frame_keeps_its_order_and_can_be_changed(project):
    frame = project.query("select range as n, range / 2 as x from range(1200000) order by n desc")
    assert frame.n.is_monotonic_decreasing and frame.dtypes.tolist() == ["int64", "float64"]
    frame.loc[0, ["n", "x"]] = -1
    assert frame.iloc[0].tolist() == [-1, -1]


def test_a_frame_comes_back_as_it_went_in(any_site):
    site = any_site
    frame = pd.DataFrame(
        {
            "n": pd.array([BIG, None], "Int64"),
            "Mixed Case": ["a'\"\\\n", None],
            "amount": [Decimal("12345678901234567.89"), None],
            "flag": pd.array([True, None], "boolean"),
            "day": [date(2024, 2, 29), None],
        }
    )
    pd.testing.assert_frame_equal(site.project.query("select * from df", {"df": frame}), frame)


def test_a_named_index_is_read_as_columns_and_a_mixed_column_is_explained(project):
    totals = pd.DataFrame({"k": ["a", "a"], "n": [1, 2]}).groupby("k").sum()
    assert project.query("from totals", {"totals": totals}).values.tolist() == [["a", 3]]
    with pytest.raises(SqlmagicError, match="values of one type"):
        project.query("from mixed", {"mixed": pd.DataFrame({"v": [1, "a"]})})
