"""A DataFrame comes back from its seed as it was, or is refused."""

import datetime
from decimal import Decimal

import pandas as pd
import pytest

from sqlmagic_models import SqlmagicError
from sqlmagic_models.services.authoring import frame_seeds

WORDS = ["007", "null", ' a,"b"\r\n;c ', "😀 {{ x }}", " ", "NA", None]


def padded(values, dtype):
    return pd.Series([*values, *[None] * (len(WORDS) - len(values))], dtype=dtype)


def test_every_type_comes_back(site):
    moments = ["1999-12-31 23:59:59.000001", "2024-03-01"]
    frame = pd.DataFrame(
        {
            "Text, quoted": padded(WORDS, "str"),
            "big": padded([2**63 - 1, -(2**63)], "Int64"),
            "small": padded([1], "Int16"),
            "real": padded([0.1 + 0.2, 1e-300, float("-inf"), 3.0, 1.234], "float64"),
            "single": padded([0.1], "float32"),
            "exact": padded([Decimal("12345678901234567890.12345678"), Decimal("1E-8")], object),
            "on": padded([True, False], "boolean"),
            "day": padded([datetime.date(1, 2, 3)], object),
            "clock": padded([datetime.time(1, 2, 3, 4)], object),
            "at": padded(moments, "datetime64[us]"),
            "zoned": padded(moments, "datetime64[us]").dt.tz_localize("Asia/Kolkata"),
            "span": padded([pd.Timedelta(days=-400, microseconds=1)], "timedelta64[us]"),
            "2024": padded([], "str"),
        }
    )
    site.project.seed("things", frame=frame)
    back = site.project.ref("things")
    back["zoned"] = back["zoned"].dt.tz_convert("Asia/Kolkata")
    pd.testing.assert_frame_equal(back, frame, check_exact=True)


@pytest.mark.parametrize("values", [["a;b", "c;d", None], [None], [], ["sep=;", "total"]])
def test_a_frame_of_one_column_is_not_taken_for_something_else(duck, values):
    duck.project.seed("s", frame=pd.DataFrame({"a;b": pd.Series(values, dtype="str")}))
    assert duck.sql("from s") == [(value,) for value in values]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (["a", ""], "empty text"),
        (["a\0"], "NUL"),
        ([[1]], "list"),
        ([b"x"], "binary"),
        ([1, "a"], "one type"),
        ([1.5, True], "mixes bool and float"),
        ([datetime.date(2024, 1, 1), 5], "mixes date and int"),
        ([pd.Timestamp("2024-01-01"), pd.Timestamp("2024-01-01", tz="CET")], "time zones"),
        ([datetime.time(1, tzinfo=datetime.UTC)], "time zones"),
        ([pd.Timestamp(1)], "microseconds"),
    ],
)
def test_what_cannot_come_back_is_refused_by_name(duck, values, cause):
    with pytest.raises(SqlmagicError) as raised:
        duck.project.seed("s", frame=pd.DataFrame({"id": 1, "odd": values}))
    assert "odd" in str(raised.value) and cause in str(raised.value)
    assert not (duck.root / "seeds").exists()


def test_a_large_frame_is_told_where_to_go(duck, monkeypatch):
    monkeypatch.setattr(frame_seeds, "MAX_BYTES", 100)
    with pytest.raises(SqlmagicError, match=r"(?s)too much for a seed.*--write"):
        duck.project.seed("s", frame=pd.DataFrame({"a": ["x" * 60] * 2}))


def test_types_follow_the_frame_but_never_replace_an_edit(duck):
    schema = duck.root / "seeds/schema.yml"
    duck.project.seed("s", frame=pd.DataFrame({"a": [1], "gone": [1]}))
    schema.write_text(schema.read_text() + "    description: Mine.  # stays\n")
    duck.project.seed("s", frame=pd.DataFrame({"a": ["01"], "b": [1.5]}))
    assert duck.rows("s") == [("01", 1.5)]
    assert "# stays" in schema.read_text() and "gone" not in schema.read_text()
    schema.write_text(theirs := schema.read_text().replace("a: text", "a: varchar(2)"))
    with pytest.raises(SqlmagicError, match=r"column_types .* changed elsewhere"):
        duck.project.seed("s", frame=pd.DataFrame({"c": [1]}))
    assert schema.read_text() == theirs and duck.rows("s") == [("01", 1.5)]


def test_a_seed_of_some_size_is_current_once_written(duck):
    duck.project.seed("s", frame=pd.DataFrame({"a": ["x" * 1000] * 1100}))
    assert duck.project.query("select count(*) as n from {{ ref('s') }}").n[0] == 1100


SALES = pd.DataFrame({"shop": ["a", "a", "b"], "n": [1, 2, 3]})
MONTHS = pd.PeriodIndex(["2024-01", None], freq="M")
NOON = datetime.datetime(2024, 1, 2, 12)


@pytest.mark.parametrize(
    ("frame", "columns"),
    [
        (SALES.describe().head(2), {"index": ["count", "mean"], "n": [3, 2]}),
        (pd.DataFrame({"n": [1]}, index=[NOON]), {"index": [NOON], "n": [1]}),
        (SALES[SALES.n > 2], {"shop": ["b"], "n": [3]}),
        (SALES.tail(1).set_index("shop", drop=False), {"shop": ["b"], "n": [3]}),
        (SALES.groupby("shop")[["shop"]].count(), {"shop_index": ["a", "b"], "shop": [2, 1]}),
        (
            SALES.groupby("shop").agg({"n": ["min", "max"]}),
            {"shop": ["a", "b"], "n_min": [1, 3], "n_max": [2, 3]},
        ),
        (pd.DataFrame({"m": MONTHS}), {"m": ["2024-01", None]}),
        (pd.DataFrame({"band": pd.cut([1, 9], [0, 5])}), {"band": ["(0, 5]", None]}),
        (pd.DataFrame({"at": [NOON.date(), NOON]}), {"at": [NOON.replace(hour=0), NOON]}),
        (pd.DataFrame({"n": [2**70, None]}, dtype=object), {"n": [2**70, None]}),
        (pd.DataFrame({"n": pd.arrays.SparseArray([0, 1])}), {"n": [0, 1]}),
        (pd.DataFrame({"n": [1.5]}, dtype="float16"), {"n": [1.5]}),
    ],
)
def test_what_pandas_makes_of_an_analysis_loses_nothing(duck, frame, columns):
    duck.project.seed("s", frame=frame)
    assert list(duck.project.query("from df", {"df": frame})) == list(columns)
    assert duck.sql("from s") == list(zip(*columns.values(), strict=True))


def test_a_name_that_dbt_core_cannot_load_on_postgres_is_pointed_out(postgres, caplog):
    postgres.project.seed("s", frame=pd.DataFrame({"Growth %": [1]}))
    assert "rename 'Growth %'" in caplog.text
