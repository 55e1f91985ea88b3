import pytest

from tests.execution.building.support import (
    FAILING,
    configured,
    contract,
    failure,
    needs_a_transaction,
    snapshot,
    table,
    without_bigquery,
)
from tests.support.site import statuses


@pytest.fixture
def log(site):
    site.sql("create table log (step int, note text)")
    return lambda: [note for _, note in site.rows("log")]


def note(text, **more):
    return {"sql": f"insert into main.log select count(*), '{text}' from main.log"} | more


def test_hooks_run_in_order_around_the_model(site, log):
    site.configure({"models": {"+pre-hook": note("project")["sql"]}})
    site.models(
        m=table(
            "select count(*) as n from main.log",
            pre_hook=[note("pre"), note("before", transaction=False), " -- nothing"],
            post_hook=[note("after", transaction=False), note("post {{ this.name }}")],
        )
    )
    site.project.run()
    assert log() == ["before", "project", "pre", "post m", "after"]
    assert site.rows("m") == [(3,)]


@needs_a_transaction
def test_a_failed_post_hook_undoes_all_that_was_in_the_transaction(site, log):
    site.sql("create table m as select 1 as n")
    before = [note("outside", transaction=False), note("inside")]
    site.models(m=table("select 2 as n", pre_hook=before, post_hook=["commit", FAILING]))
    assert "In a post-hook" in failure(site.project.run)
    assert (site.rows("m"), log()) == ([(1,)], ["outside"])


@needs_a_transaction
def test_a_rollback_in_a_hook_is_not_ignored(site, log):
    site.models(m=table("select 1 as n", post_hook=[note("tried"), "rollback"]))
    assert "cannot roll back" in failure(site.project.run)
    assert log() == []


def test_hooks_may_hold_savepoints_and_bodies_with_semicolons(postgres):
    hook = """
        savepoint s; delete from {{ this }}; rollback to s;
        create function main.f() returns int language sql
        begin atomic select 1; select case when true then 2 end; end;
        create rule r as on insert to {{ this }} do also (notify a; notify b);
        update {{ this }} set n = main.f()
    """
    postgres.models(m=table("select 1 as n", post_hook=hook))
    postgres.project.run()
    assert postgres.rows("m") == [(2,)]


def test_vacuum_needs_a_hook_outside_the_transaction(postgres):
    postgres.models(m=table("select 1 as n", post_hook="vacuum {{ this }}"))
    assert "transaction: false" in failure(postgres.project.run)
    postgres.models(
        m=table("select 1 as n", post_hook={"sql": "vacuum {{ this }}", "transaction": False})
    )
    assert statuses(postgres.project.run()) == {"m": "success"}


def test_a_pre_hook_may_drop_the_table(site):
    site.models(m=table("select 1 as n", pre_hook="drop table if exists {{ this }}"))
    site.project.run()
    site.project.run()
    assert site.rows("m") == [(1,)]


def test_seeds_and_snapshots_have_hooks(site, log):
    hook = {"+post-hook": note("{{ this.name }}")["sql"]}
    site.configure({"seeds": hook, "snapshots": hook})
    site.write({"seeds/s.csv": "id\n1\n"})
    site.write(snapshot("select * from {{ ref('s') }}", strategy="check", check_cols="all"))
    site.project.build()
    assert log() == ["s", "history"]


def test_run_hooks_see_the_results_and_schemas(site, log):
    listing = (
        "{% for r in results|sort(attribute='node.name') %}"
        "{{ r.node.name }}={{ r.status }} {% endfor %}"
    )
    ends = [note(listing)["sql"], note("{{ schemas|join }}")["sql"]]
    site.configure({"on-run-start": note("start")["sql"], "on-run-end": ends})
    site.models(a=table("select count(*) as n from main.log", schema="x"), b=table(FAILING))
    site.project.run(no_raise=True)
    assert log() == ["start", "a=success b=error ", "main_x"]
    assert site.rows("main_x.a") == [(1,)]


def test_a_failed_run_hook_fails_the_command_and_can_stop_it(site):
    site.configure({"on-run-start": FAILING, "flags": {"skip_nodes_if_on_run_start_fails": True}})
    site.models(m="select 1 as n")
    assert "oops" in failure(site.project.run)
    assert statuses(site.project.results())["m"] == "skipped"


@pytest.mark.parametrize("kind", ["table", "incremental"])
def test_a_header_holds_for_its_own_model_only(site, kind):
    header = {
        "postgres": "create function pg_temp.five() returns int language sql as 'select 5';",
        "duckdb": "create temporary macro five() as 5;",
        "bigquery": "create temporary function five() as (5);",
    }[site.warehouse]
    sql = f"select {'pg_temp.' * bool(site.cluster)}five() as n"
    called = f"{{% call set_sql_header(config) %}}{header}{{% endcall %}}{sql}"
    site.models(
        a=configured(sql, materialized=kind, sql_header=header),
        b=configured(called, materialized=kind),
        c=table(sql),
    )
    for _ in range(2):
        results = site.project.run(threads=1, no_raise=True)
        assert statuses(results) == {"a": "success", "b": "success", "c": "error"}
    assert set(site.rows("a") + site.rows("b")) == {(5,)}


@without_bigquery
def test_run_hooks_share_a_session_that_no_model_sees(site, log):
    staging = "create temporary table staged as select 1 as step, 'kept' as note"
    hooks = [staging, "begin", "insert into main.log select * from staged", "commit"]
    site.configure(
        {"on-run-start": hooks, "on-run-end": ["begin", "delete from main.log", FAILING]}
    )
    site.models(m=table("select * from staged"))
    found = statuses(site.project.run(threads=1, no_raise=True))
    assert (found["shop-on-run-start-3"], found["m"]) == ("success", "error")
    assert log() == ["kept"]


@pytest.mark.parametrize("verb", ["set", "pragma"])
def test_a_setting_of_the_whole_database_holds_for_one_model(duck, verb):
    same = "select 'a' = 'A' as same, list(n order by n)[1] as first from (values (1), (2)) as t(n)"
    duck.configure({"on-run-start": "set default_order = 'desc'"})
    duck.models(a=table(same, pre_hook=f"{verb} default_collation = 'nocase'"), b=table(same))
    duck.project.run(threads=1)
    assert duck.rows("a") + duck.rows("b") == [(True, 2), (False, 2)]


def test_a_hooks_formats_hold_under_a_contract(postgres):
    sql = "select date '2024-01-02'::text as day"
    postgres.models(m=table(sql, pre_hook="set datestyle = 'German'"))
    postgres.write(contract("m", {"day": "text"}))
    postgres.project.run()
    assert postgres.rows("m") == [("02.01.2024",)]


def test_an_error_in_a_header_says_so(duck):
    duck.models(m=table("select 1 as id", sql_header="select nope;"))
    assert "In the sql_header" in failure(duck.project.run)
