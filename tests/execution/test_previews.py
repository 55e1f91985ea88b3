"""What a preview reads, and that it changes nothing."""

import pytest

from sqlmagic_models import SqlmagicError
from tests.support.kernel import Kernel

TABLE = "{{ config(materialized='table') }}"
INSPECTING = "select {{ adapter.get_columns_in_relation(ref('a')) | length }} as n"


@pytest.fixture
def site(any_site):
    return any_site


def counting(site, last):
    """A table of the numbers from 1, in the column `n`."""
    if site.warehouse == "bigquery":
        return f"unnest(generate_array(1, {last})) as n"
    return f"generate_series(1, {last}) as t(n)"


def values(frame):
    return frame.iloc[:, 0].tolist()


def chain(site):
    site.models(
        a=f"{TABLE} select 1 as n; -- the end",
        b=f"{TABLE} with x as (select * from {{{{ ref('a') }}}}) select n + 10 as n from x -- more",
        c="with x as (select * from {{ ref('b') }}) select n + 100 as n from x",
    )


def test_unbuilt_parents_are_inlined(site):
    chain(site)
    assert values(site.project.show("c")) == [111]
    assert values(site.project.query("select n from {{ ref('c') }}")) == [111]
    assert site.relations() == {}


def test_built_parents_are_read_until_something_above_is_edited(site):
    chain(site)
    site.project.run()
    site.sql("update b set n = 50 where true")
    assert values(site.project.show("c")) == [150]
    site.models(a=f"{TABLE} select 2 as n")
    assert values(site.project.show("c")) == [112]
    site.project.run("a")  # b still holds what the old a gave
    assert values(site.project.show("c")) == [112]
    assert site.rows("b") == [(50,)]


def test_a_changed_macro_or_var_counts_as_an_edit(duck):
    duck.write({"macros/one.sql": "{% macro one() %}1{% endmacro %}"})
    duck.models(a=TABLE + "select {{ one() }} + {{ var('v', 0) }}", b="from {{ ref('a') }}")
    duck.project.run()
    assert values(duck.project.show("b", vars={"v": 5})) == [6]
    duck.write({"macros/one.sql": "{% macro one() %}2{% endmacro %}"})
    assert values(duck.project.show("b")) == [2]


def test_a_table_that_we_did_not_build_is_read_until_a_cell_edits_its_model(duck):
    duck.models(a="select 1 as n", b="from {{ ref('a') }}")
    duck.sql("create table a as select 7 as n")
    assert values(duck.project.show("b")) == [7]
    duck.project.model("a", duck.project.load("a").replace("1", "2"))
    assert values(duck.project.show("b")) == [2]


def test_an_absent_seed_is_built_and_a_stale_one_refused(site):
    site.write({"seeds/raw.csv": "n\n1\n"})
    site.models(a="select * from {{ ref('raw') }}", b="select * from {{ ref('a') }}")
    assert values(site.project.show("b")) == [1]
    assert site.relations() == {"main.raw": "table"}
    site.write({"seeds/raw.csv": "n\n2\n"})
    with pytest.raises(SqlmagicError, match=r"(?s)out of date.*%dbt seed raw"):
        site.project.show("b")
    assert values(site.project.show("raw")) == [2]
    assert site.rows("raw") == [(1,)]
    site.project.seed("raw")
    assert values(site.project.show("b")) == [2]


def test_an_inspected_parent_is_built_if_absent_and_refused_if_stale(site):
    site.models(top="select 1 as x, 2 as y", a="select * from {{ ref('top') }}", b=INSPECTING)
    assert values(site.project.show("b")) == [2]
    assert set(site.relations()) == {"main.top", "main.a"}
    site.models(top="select 1 as x")
    with pytest.raises(SqlmagicError, match=r"%dbt build \+a"):
        site.project.show("b")


def test_a_parent_that_fails_to_build_is_named(duck):
    duck.models(a="select nope", b=INSPECTING)
    with pytest.raises(SqlmagicError, match="'a' had to be built first"):
        duck.project.show("b")


def test_no_hooks_run_and_an_incremental_model_is_shown_whole(site):
    site.sql("create table log (n int)")
    hook = "insert into main.log values (1)"
    site.configure({"on-run-start": [hook], "models": {"+pre-hook": hook}})
    site.models(
        m="{{ config(materialized='incremental') }} select * from (select 1 as n) as t"
        " {% if is_incremental() %} where false {% endif %}"
    )
    site.project.run()
    site.sql("delete from log where true")
    site.configure({"on-run-start": [hook], "seeds": {"+post-hook": hook}})
    site.write({"seeds/raw.csv": "n\n1\n"})
    site.project.query("select * from {{ ref('raw') }}")
    assert values(site.project.show("m")) == [1]
    assert site.rows("log") == []


@pytest.mark.parametrize("ending", ["", ";", " -- done", "; -- done\n", " /* ; */ ;\n\n"])
def test_order_by_and_limit_are_honoured_whatever_the_ending(site, ending):
    numbers = f"select n from {counting(site, 5000)} order by n desc"
    assert values(site.project.model("m", numbers + ending)) == list(range(5000, 4900, -1))
    assert values(site.project.model("m", f"{numbers} limit 2{ending}")) == [5000, 4999]


def test_a_warehouse_error_points_at_the_line_even_in_an_inlined_parent(site):
    site.models(a="{{ config(tags=['x']) }}\n\nselect 1 as n,\n  nope", ok="select\n1 as n")
    site.models(b="select * from {{ ref('a') }}", c="select n,\n nope\nfrom {{ ref('ok') }}")
    with pytest.raises(SqlmagicError, match=r"at models/a.sql, line 4: nope\n  from models/b"):
        site.project.show("b")
    with pytest.raises(SqlmagicError, match=r"at models/c.sql, line 2: nope"):
        site.project.show("c")


def test_more_parents_than_can_be_inlined_point_to_a_build(duck):
    duck.profile(settings={"max_expression_depth": 20})
    duck.models(
        m0="select 1 as n", **{f"m{n + 1}": f"from {{{{ ref('m{n}') }}}}" for n in range(30)}
    )
    with pytest.raises(SqlmagicError, match=r"30 unbuilt .* too many to inline.\n.* build \+m29"):
        duck.project.show("m30")


def test_a_broken_model_blocks_only_itself_and_its_descendants(duck):
    duck.models(broken="{% if %}", below="from {{ ref('broken') }}")
    assert values(duck.project.model("fine", "select 1", build=True)) == [1]
    with pytest.raises(SqlmagicError, match=r"models/broken\.sql, line 1"):
        duck.project.show("below")


def test_build_also_builds_what_the_preview_inlined_and_runs_only_its_own_tests(site):
    chain(site)
    pointing = {"relationships": {"arguments": {"to": "ref('d')", "field": "n"}}}
    columns = [{"name": "n", "data_tests": ["unique", pointing]}]
    described = [{"name": "c", "columns": columns}, {"name": "d", "columns": columns}]
    site.write({"models/schema.yml": {"models": described}})
    site.project.model("d", "select * from {{ ref('b') }}", build=True)
    assert site.rows("d") == [(11,)]
    assert list(site.project.results().resource_type) == ["model"] * 3 + ["test"] * 2


WRITES = [
    "delete from main.t",
    "select 1; drop table main.t",
    "explain analyze delete from main.t",
    "explain (analyze) update main.t set n = 2",
    "with x as (select 1) delete from main.t",
    "with x as (delete from main.t returning n) select * from x",
    "select * into main.other from main.t",
    "select nextval('main.s')",
    "explain analyze copy main.t to 'leak.csv'",
    "pragma enable_profiling",
    "commit; delete from main.t",
]


def test_a_scratch_query_refuses_to_write(site):
    site.sql("create table t as select 1 as n")
    if site.warehouse != "bigquery":
        site.sql("create sequence s")
    for sql in WRITES:
        with pytest.raises(SqlmagicError, match="--write"):
            site.project.query(sql)
    assert (site.rows("t"), site.relations()) == ([(1,)], {"main.t": "table"})


@pytest.mark.parametrize(
    "sql",
    [
        "with x as (select 1 as update) select (x.update) as delete, 'insert into' from x",
        "unpivot (select 1 as a) on a into name k value v",
        "pragma table_info('t')",
        "describe t",
        "summarize t",
        "show tables",
    ],
)
def test_what_only_reads_is_not_taken_for_a_write(duck, sql):
    duck.sql("create table t as select 1 as n")
    assert len(duck.project.query(sql)) == 1


@pytest.mark.not_on_bigquery("GoogleSQL has no `explain`")
def test_a_plan_is_given_whole(site):
    assert "\n" in site.project.query("explain analyze select 1 as n order by random()")


@pytest.mark.not_on_bigquery("nothing can be rolled back, so the write is refused instead")
def test_what_a_macro_writes_in_a_preview_is_rolled_back(site):
    site.sql("create table t as select 1 as n")
    writing = """
        {% do run_query('delete from main.t; commit; create table main.u (n int)') %}
        {% do adapter.commit() %}
        {% call statement('x', auto_begin=False) %}commit; drop table main.t{% endcall %}
        select 1 as n"""
    site.project.query(writing)
    site.project.model("m", writing)
    site.project.query("select * from {{ ref('m') }}")
    assert (site.rows("t"), site.relations()) == ([(1,)], {"main.t": "table"})


def test_write_runs_each_statement_once_and_against_real_tables(site):
    site.sql("create table t (n int)")
    site.models(a=f"{TABLE} select 5 as n")
    statements = """
        insert into main.t values (1);
        with x as (select n from {{ ref('a') }}) insert into main.t select n from x;
        select count(*) from main.t"""
    if site.warehouse == "bigquery":  # where `with` comes after `insert`
        statements = statements.replace(" insert into main.t select", " select").replace(
            "with x", "insert into main.t with x"
        )
    assert values(site.project.query(statements, write=True)) == [2]
    assert site.rows("t") == [(1,), (5,)]


def test_a_result_past_the_row_limit_is_refused_and_never_cut(site):
    site.models(m=f"select n from {counting(site, 150)}")
    project = site.project
    project.run()
    assert (len(project.show("m")), len(project.show("m", limit=3))) == (100, 3)
    assert [len(project.ref("m", max_rows=bound)) for bound in (150, 0)] == [150, 150]
    for verb in (project.ref, lambda name, **options: project.show(name, limit=-1, **options)):
        with pytest.raises(SqlmagicError, match=r"(?s)more than 149 rows.*--max-rows"):
            verb("m", max_rows=149)


def test_ref_warns_that_a_table_is_behind_its_sql(duck, caplog):
    duck.project.model("m", "select 1", build=True)
    duck.project.model("m", "select 2")
    assert values(duck.project.ref("m")) == [1]
    assert "has changed since it was built" in caplog.text


def test_failures_gives_whole_rows_for_a_model_and_the_test_s_own_for_a_test(site):
    rows = ["1 as id, 'a' as kind", "1, 'b'", "2, null", "3, 'z'"]
    site.models(m=" union all ".join(f"select {row}" for row in rows))
    accepted = {"accepted_values": {"arguments": {"values": ["a", "b"]}, "name": "known"}}
    columns = [
        {"name": "id", "data_tests": ["unique", "not_null"]},
        {"name": "kind", "data_tests": ["not_null", accepted]},
    ]
    site.write({"models/schema.yml": {"models": [{"name": "m", "columns": columns}]}})
    for name in ("m", "known"):
        with pytest.raises(SqlmagicError, match="'m' has not been built"):
            site.project.failures(name)
    site.project.run()
    assert sorted(site.project.failures("m").fillna("").values.tolist()) == [
        ["known", 3, "z"],
        ["not_null_m_kind", 2, ""],
        ["unique_m_id", 1, "a"],
        ["unique_m_id", 1, "b"],
    ]
    assert site.project.failures("unique_m_id").values.tolist() == [[1, 2]]
    site.models(m="select 1 as id, 'a' as kind")
    site.project.run()
    passing = site.project.failures("m")
    assert passing.empty and list(passing) == ["failed_test", "id", "kind"]


def test_failures_of_a_unit_test_are_its_actual_and_expected_rows(duck):
    duck.models(m="select 1 as n")
    wrong = {"name": "is_two", "model": "m", "given": [], "expect": {"rows": [{"n": 2}]}}
    duck.write({"models/unit.yml": {"unit_tests": [wrong]}})
    rows = duck.project.failures("is_two").values.tolist()
    assert sorted(rows) == [["actual", 1], ["expected", 2]]


def test_an_analysis_that_is_not_a_query_is_saved_and_not_run(duck):
    duck.sql("create table t as select 1 as n")
    with Kernel(duck.root) as kernel:
        assert "delete from t" in kernel.run("%%dbt analysis a\ndelete from {{ 't' }}").text
    assert (duck.root / "analyses/a.sql").exists() and duck.rows("t") == [(1,)]
