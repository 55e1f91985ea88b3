import random
import re
from collections import Counter
from decimal import Decimal

import pytest

from sqlmagic_models import SqlmagicError
from tests.execution.building.support import without_bigquery
from tests.support.bigquery.respelling import respelling

TABLE = "{{ config(materialized='table') }} "


@pytest.fixture
def site(any_site):
    return respelling(any_site)


def values(names, rows):
    """As selects, since BigQuery has no `values`."""
    listed = (row.split(", ") for row in re.findall(r"\(((?:[^()]|\(0,0\))*)\)", rows))
    named = (map(" as ".join, zip(row, names.split(", "), strict=True)) for row in listed)
    return " union all ".join(f"select {', '.join(row)}" for row in named)


def rows(frame):
    return [tuple(row) for row in frame.astype(object).where(frame.notna(), None).to_numpy()]


def diff(site, old, new, **options):
    site.models(m=TABLE + old)
    site.project.run("m")
    site.models(m=TABLE + new)
    return site.project.diff("m", **options)


def test_null_keys_and_values_match_and_nothing_changes(site, caplog):
    caplog.set_level("INFO")
    old = values("id, v, w", "(1, 'a', 1), (2, null, 1), (3, null, 1), (null, 'n', 1), (4, 'x', 1)")
    new = values("id, v, w", "(1, 'a', 1), (2, null, 1), (3, '', 1), (null, 'N', 2), (5, 'y', 1)")
    frame = diff(site, old, new, key="id")
    assert list(frame) == ["change", "changed_columns", "id", "v_old", "v_new", "w_old", "w_new"]
    assert rows(frame) == [
        ("changed", "v", 3, None, "", 1, 1),
        ("removed", None, 4, "x", None, 1, None),
        ("added", None, 5, None, "y", None, 1),
        ("changed", "v, w", None, "n", "N", 1, 2),
    ]
    assert "Rows: 5 -> 5; 1 added, 1 removed, 2 changed." in caplog.text
    assert "If m were rebuilt on dev" in caplog.text
    assert site.relations() == {"main.m": "table"}
    assert (4, "x", 1) in site.rows("m")


@pytest.mark.parametrize("key", [[], ["a"], ["a", "b"], ["a,b,c"]])
def test_duplicates_are_counted_as_in_a_bag(site, key):
    chance = random.Random(7)
    old, new = (
        [tuple(chance.choice([None, 1, 2, 3]) for _ in "abc") for _ in range(size)]
        for size in ((30, 25) if site.warehouse == "bigquery" else (150, 140))
    )
    queries = (
        values("a, b, c", str(side)[1:-1].replace("None", "nullif(0,0)")) for side in (old, new)
    )
    frame = diff(site, *queries, key=key)

    def side(age, absent):
        kept = frame[frame["change"] != absent]
        return Counter(rows(kept[[c if c in frame else f"{c}_{age}" for c in "abc"]]))

    gone, come = Counter(old) - Counter(new), Counter(new) - Counter(old)
    assert (side("old", "added"), side("new", "removed")) == (gone, come)
    width = len(frame.attrs["key"])
    keys = [Counter(row[:width] for row in each.elements()) for each in (gone, come)]
    assert frame.attrs["changed"] == ((keys[0] & keys[1]).total() if key else 0)


def test_added_dropped_and_retyped_columns(site):
    old = values("id, gone, n, day", "(1, 0, 10, date '2024-01-01'), (2, 0, 20, date '2024-01-01')")
    new = (
        "select cast(id as text) as id, cast(n as numeric(6,2)) as n, timestamp '2024-01-01' as day,"
        f" true as fresh from ({values('id, n', '(1, 10.0), (2, 20.25)')}) as t"
    )
    frame = diff(site, old, new, key="id")
    assert rows(frame[["changed_columns", "id_old", "id_new", "n_old", "n_new"]]) == [
        ("n", 2, "2", 20, Decimal("20.25"))
    ]
    assert rows(frame[["gone_old", "fresh_new"]]) == [(0, True)]
    kinds = {name: change.split()[0] for name, change in frame.attrs["columns"].items()}
    retyped = dict.fromkeys(["id", "n", "day"], "retyped")
    assert kinds == retyped | {"fresh": "added", "gone": "dropped"}
    with pytest.raises(SqlmagicError, match="'fresh' is not in the built table"):
        site.project.diff("m", key="fresh")
    with pytest.raises(SqlmagicError, match="Did you mean 'day'"):
        site.project.diff("m", key="dya")


def test_with_no_shared_columns_only_the_counts_differ(site):
    frame = diff(site, "select 1 as a", values("b", "(5), (5)"))
    assert rows(frame) == [("added", 5, None)]


def test_types_with_no_equality_or_a_loose_one(postgres):
    shape = "select 1 as id, '{}'::json as j, point({}, 1) as p, box '{}' as b, {}::int[] as a"
    old = shape.format("[1]", 1, "(0,0),(1,4)", "null")
    assert diff(postgres, old, old).empty
    frame = diff(postgres, old, shape.format("[2]", 2, "(0,0),(2,2)", "'{}'"), key="id")
    assert frame["changed_columns"].tolist() == ["j, p, b, a"]


def test_types_that_bigquery_cannot_compare(bigquery):
    shape = (
        "select 1 as id, {} as l, cast('nan' as float64) as f, json '{}' as j, struct({} as x) as s"
    )
    old = shape.format("[1]", "1", 1)
    assert diff(bigquery, old, old).empty
    frame = diff(bigquery, old, shape.format("[1, 1]", "2", 2), key="id")
    assert frame["changed_columns"].tolist() == ["l, j, s"]


def test_nested_values_nan_and_collations(duck):
    shape = "select 1 as id, {} as l, 'nan'::double as f, '{}' collate nocase as t, {{'x': 1}} as s"
    frame = diff(duck, shape.format("[null::int]", "a"), shape.format("[]::int[]", "A"), key="id")
    assert frame["changed_columns"].tolist() == ["l, t"]


@without_bigquery
def test_awkward_names_stay_names(site):
    names = '''"change", "it's ""x""", "side", "v", "v_old"'''
    old, new = values(names, "(1, 1, 1, 1, 1)"), values(names, "(1, 2, 1, 1, 1)")
    frame = diff(site, old, new, key=["change", "v_old"])
    assert rows(frame[["change_", "changed_columns", "change"]]) == [("changed", '''it's "x"''', 1)]
    assert frame.columns.is_unique


def test_the_key_comes_from_the_config_or_a_test(duck):
    old, new = values("a, b, c", "(1, 1, 1)"), values("a, b, c", "(1, 1, 2)")
    assert diff(duck, old, new).attrs["key"] == []
    columns = [
        {"name": "a", "data_tests": [{"unique": {"config": {"where": "c = 1"}}}]},
        {"name": "b", "data_tests": ["unique"]},
    ]
    duck.write({"models/m.yml": {"models": [{"name": "m", "columns": columns}]}})
    assert list(duck.project.diff("m"))[2:] == ["b", "c_old", "c_new", "a_old", "a_new"]
    duck.models(m="{{ config(unique_key='a || b') }}" + new)
    assert duck.project.diff("m").attrs["key"] == ["a", "b"]
    assert duck.project.diff("m", no_key=True)["change"].tolist() == ["removed", "added"]


def test_edits_upstream_count_and_build_nothing(site):
    site.write({"seeds/raw.csv": "id,n\n1,10\n2,20\n"})
    site.models(
        a=TABLE + "select id, n from {{ ref('raw') }}",
        m=TABLE + "select * from {{ ref('a') }}",
    )
    assert site.project.diff("m")["change"].tolist() == ["added", "added"]
    assert site.relations() == {}
    site.project.build()
    assert site.project.diff("m").empty

    site.write({"seeds/raw.csv": "id,n\n1,10\n2,21\n"})
    assert rows(site.project.diff("raw", key="id")) == [("changed", "n", 2, 20, 21)]
    site.models(
        a=TABLE + "select id, n, 0 as more from {{ ref('raw') }}",
        m=TABLE + "select id, n, {{ adapter.get_columns_in_relation(ref('a')) | length }} as width"
        " from {{ ref('a') }}",
    )
    assert rows(site.project.diff("m", key="id")) == [("changed", "n", 2, 20, 21, 3)]
    assert site.rows("raw") == site.rows("a") == [(1, 10), (2, 20)]


def test_a_contract_rounds_as_a_build_would(site):
    columns = [{"name": "n", "data_type": "numeric(6,1)"}]
    model = {"name": "m", "config": {"contract": {"enforced": True}}, "columns": columns}
    site.write({"models/m.yml": {"models": [model]}})
    frame = diff(
        site, "select cast(1.2 as numeric(6,1)) as n", "select cast(1.21 as numeric(6,2)) as n"
    )
    assert frame.empty
    assert frame.attrs["columns"] == {}


def test_limits_never_cut_the_counts(duck):
    many = "select * from range(10) as t (n)"
    frame = diff(duck, many + " where false", many, limit=3)
    assert (len(frame), frame.attrs["added"]) == (3, 10)
    with pytest.raises(SqlmagicError, match="--max-rows"):
        duck.project.diff("m", max_rows=3)


def test_errors_name_the_cause(duck):
    with pytest.raises(SqlmagicError, match=r"(?s)nope.*models/m.sql, line 2"):
        diff(duck, "select 1 as n", "select 1 as n,\nnope")
    duck.models(m="{{ config(materialized='ephemeral') }} select 1")
    with pytest.raises(SqlmagicError, match="is ephemeral"):
        duck.project.diff("m")


def test_a_python_parent_and_a_very_wide_model(site):
    code = "import pandas\ndef model(dbt, session):\n    return pandas.DataFrame({{'n': [{}]}})\n"
    site.write({"models/py.py": code.format(1)})
    wide = ", ".join(f"0 as c{number}" for number in range(120))
    site.models(m=TABLE + f"select {wide}, n from {{{{ ref('py') }}}}")
    site.project.run()
    site.write({"models/py.py": code.format(2)})
    assert rows(site.project.diff("m", key="c0").iloc[:, :5]) == [("changed", "n", 0, 1, 2)]
    assert site.rows("py") == [(1,)]


@without_bigquery
def test_a_retyped_number_is_compared_by_value_however_it_prints(site):
    old = (
        "select 1 as id, 0.00001::float8 as tiny, 1e16::float8 as vast, 0.1::float4 as single,"
        " -(0::float8) as zero, 9007199254740992::float8 as odd, 15::float8 as shifted"
    )
    new = (
        "select 1 as id, 0.00001 as tiny, 10000000000000000 as vast, 0.1::float4::float8 as single,"
        " 0 as zero, 9007199254740993 as odd, 1.5 as shifted"
    )
    assert diff(site, old, new, key="id")["changed_columns"].tolist() == ["odd, shifted"]


@without_bigquery
def test_a_month_is_not_thirty_days(site):
    assert len(diff(site, "select interval '1 month' as i", "select interval '30 days' as i")) == 2


def test_columns_that_move_or_change_case_are_named(duck):
    frame = diff(duck, "select 1 as a, 2 as b, 3 as c", 'select 3 as c, 1 as "A", 2 as b')
    assert frame.empty and frame.attrs["columns"] == {"c": "moved", "A": "renamed from a"}


@pytest.mark.parametrize("key", [["id"], []])
def test_rounding_is_told_apart_from_real_changes(site, key, caplog):
    def floats(*texts):
        kind = "float64" if site.warehouse == "bigquery" else "float8"
        selects = (f"select {n} as id, cast('{x}' as {kind}) as x" for n, x in enumerate(texts))
        return " union all ".join(selects)

    caplog.set_level("INFO")
    old = floats("0.3", "1", "1e308", "inf", "0")
    frame = diff(site, old, floats("0.30000000000000004", "1.1", "-1e308", "1", "1e-300"), key=key)
    assert frame.attrs["rounding"] == 1 and "In 1 of these only floats differ" in caplog.text
    assert not key or list(frame["id"]) == [1, 2, 3, 4, 0]
