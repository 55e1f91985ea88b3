"""Scratch queries, promotion and Python models, on a warehouse that cannot roll back."""

import pandas as pd
import pytest

from sqlmagic_models import SqlmagicError
from sqlmagic_models.warehouses.bigquery.scripts import lasting_change, with_limit
from tests.support.kernel import Kernel


@pytest.mark.parametrize(
    "sql",
    [
        "create table main.u (n int64)",
        "create or replace view temp.v as select 1",
        "select 'it\\'s'; delete from main.t where true",
        "select 1 # it's\n; truncate table main.t",
        "delete `main.t` where true",
        "update `main`.t set n = 1 where true",
        "merge into my-project.main.t using u on false when not matched then insert row",
        "drop table if exists main . t",
        "drop schema main",
        "execute immediate 'drop table main.t'",
        "call main.wipe()",
        "if true then drop table main.t; end if",
        "begin drop table main.t; end",
        "set @@dataset_id = 'main'",
        "export data options (uri = 'x') as select 1",
    ],
)
def test_what_would_last_is_known_from_the_text(sql):
    assert lasting_change(sql)


def test_a_macro_cannot_write_in_a_preview(bigquery):
    bigquery.sql("create table t as select 1 as n")
    relation = "api.Relation.create(target.project, 'main', 't', 'table')"
    for call in (
        "run_query('delete from main.t where true')",
        f"adapter.drop_relation({relation})",
    ):
        with pytest.raises(SqlmagicError, match="BigQuery cannot roll back"):
            bigquery.project.model("m", f"{{% do {call} %}} select 1 as n")
    assert bigquery.rows("t") == [(1,)]


def test_a_scratch_query_may_use_what_ends_with_it(bigquery):
    script = """
        declare start int64 default 2;
        create temp function twice(x int64) as (x * 2);
        create temp table found as select 1 as n;
        insert into found values (5);
        select sum(twice(n)) + start as total from found"""
    assert bigquery.project.query(script).total.tolist() == [14]
    assert bigquery.relations() == {}


def test_a_header_goes_with_the_preview_and_the_dry_run(bigquery):
    header = "{{ config(sql_header='create temp function twice(x int64) as (x * 2);') }}"
    bigquery.models(m=header + "select twice(2) as n")
    assert bigquery.project.show("m").n.tolist() == [4]
    assert bigquery.project.cost("m")["bytes"].tolist() == [0]


def test_a_session_is_sent_a_header_only_once(bigquery):
    header = "{{ config(materialized='table', sql_header='declare k int64 default 2;') }}"
    bigquery.project.model("m", header + "select k as n", build=True)
    bigquery.models(m=header + "select k + 1 as n")
    assert sorted(bigquery.project.diff("m").n) == [2, 3]


@pytest.mark.parametrize(
    ("query", "limited"),
    [
        ("select 1 order by 1 -- end", "select 1 order by 1 -- end\nlimit 9"),
        ("select * from (select 1 limit 2)", "select * from (select 1 limit 2)\nlimit 9"),
        ("select 1 order by 1 limit 500 offset 2", "select 1 order by 1 limit 9 offset 2"),
        ("select 'limit 5' as t limit 3", "select 'limit 5' as t limit 3"),
        ("from t |> limit 50 |> cross join u", "from t |> limit 50 |> cross join u\n|> limit 9"),
    ],
)
def test_a_limit_goes_beside_the_query_s_own_order(query, limited):
    assert with_limit(query, 9) == limited


def test_a_python_model_reads_and_writes_frames(bigquery):
    code = """
        def model(dbt, session):
            dbt.config(materialized="incremental", unique_key="id")
            rows = dbt.ref("a").to_pandas()
            return rows.assign(tags=[["x"]], again=dbt.is_incremental)
    """
    bigquery.models(a="select 9007199254740993 as id, numeric '0.1' as amount")
    bigquery.write({"models/p.py": code})
    assert bigquery.project.show("p").again.tolist() == [False] and bigquery.relations() == {}
    for again in (False, True):
        bigquery.project.run()
        [(key, amount, tags, was_incremental)] = bigquery.rows("p")
        assert (key, str(amount), tags, was_incremental) == (2**53 + 1, "0.1", ["x"], again)
    assert set(bigquery.relations()) == {"main.a", "main.p"}


def test_a_model_that_reads_a_frame_is_pointed_to_promote(bigquery):
    with Kernel(bigquery.root) as kernel:
        kernel.run("import pandas as pd; Views = pd.DataFrame({'page': ['a', 'a'], 'n': [1, 2]})")
        assert "%dbt promote Views" in kernel.fail("%%model m\nselect * from Views").error
        kernel.run(
            "%%dbt -o daily\nselect page, sum(n) as n, json '{\"k\": 3}' as j from Views group by 1"
        )
        kernel.run("%%dbt -o top\nselect daily.page, n * int64(j.k) as score from `daily` # it's")
        assert kernel.value("top.values.tolist()") == [["a", 9]]
        assert bigquery.relations() == {}
        kernel.run("%dbt promote top")
        kernel.run("%dbt build")
    assert bigquery.rows("top") == [("a", 9)]
    assert set(bigquery.relations()) == {"main.Views", "main.daily", "main.top"}


def test_promotion_makes_sources_of_tables_in_this_project_and_others(bigquery):
    public = bigquery.service.create_database()
    bigquery.sql(
        f"create table Own as select 1 as n; create table `{public}.main.far` as select 1 as n"
    )
    with Kernel(bigquery.root) as kernel:
        kernel.run(f"%%dbt -o both\nselect n from main.Own join `{public}.main.far` using (n)")
        kernel.run("%dbt promote both\n%dbt run")
    bigquery.service.drop_database(public)
    assert (bigquery.root / "models/both.sql").read_text().count("{{ source(") == 2
    assert bigquery.relations()["main.both"] == "view"


def test_a_seed_made_from_a_frame_gives_the_frame_back(bigquery):
    frame = pd.DataFrame(
        {
            "n": pd.array([2**53 + 1, None], "Int64"),
            "x": [0.1, 2.0],
            "text": ["007", 'a,"b"\n'],
            "at": pd.to_datetime(["2024-01-01 10:00", "2024-06-01 11:00"], utc=True).as_unit("us"),
            "local": pd.to_datetime(["2024-01-01 10:00", None]).as_unit("us"),
            "flag": [True, False],
        }
    )
    bigquery.project.seed("s", frame=frame)
    pd.testing.assert_frame_equal(bigquery.project.ref("s"), frame)
