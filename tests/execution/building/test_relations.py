"""Views, tables and materialized views, and what comes with them."""

import itertools

import pytest

from tests.execution.building.support import (
    FAILING,
    RAW,
    configured,
    described,
    failure,
    incremental,
    indexes,
    needs_a_transaction,
    needs_indexes,
    raw,
    snapshot,
    table,
    without_bigquery,
)
from tests.support.site import statuses

FOURTH_KIND = {
    "duckdb": "external",
    "postgres": "materialized_view",
    "bigquery": "materialized_view",
}


def test_any_kind_replaces_any_other(site):
    kinds = ["view", "table", "incremental", FOURTH_KIND[site.warehouse]]
    pairs = list(itertools.permutations(kinds, 2))
    for step in (0, 1):
        for pair in pairs:
            sql = configured(f"select {step} as n", materialized=pair[step])
            name = "_to_".join(pair)
            site.models(**{name: sql, f"on_{name}": f"select * from {{{{ ref('{name}') }}}}"})
        site.project.run(exclude="on_*" if step else None)
    found = site.relations()
    for old, new in pairs:
        continues = (old, new) == ("table", "incremental")
        assert sorted(site.project.ref(f"on_{old}_to_{new}")["n"]) == [0] * continues + [1]
        unlisted = {"materialized_view": None} if site.cluster else {}
        kind = ({"incremental": "table", "external": "view"} | unlisted).get(new, new)
        assert found.pop(f"main.{old}_to_{new}", None) == kind
    assert len(found) == len(pairs)


@pytest.mark.parametrize("ending", [" -- the end", " /* ; */ ;\n; -- the end"])
def test_a_comment_or_semicolon_may_end_any_kind(site, ending):
    kinds = ["view", "table", "incremental", FOURTH_KIND[site.warehouse]]
    sql = "select id, ';' as v from {{ ref('inlined') }}" + ending
    site.models(inlined=configured("select 1 as id" + ending, materialized="ephemeral"))
    site.models(**{f"a_{k}": configured(sql, materialized=k, unique_key="id") for k in kinds})
    site.write(snapshot(sql, strategy="check", check_cols="all"))
    site.write(
        {
            "tests/none.sql": configured(
                "select 1 as n from (select 1 as one) as t where false" + ending, limit=1
            )
        }
    )
    site.project.build()
    site.project.build(store_failures=True)
    for name in ["history", *(f"a_{kind}" for kind in kinds)]:
        assert site.project.ref(name)[["id", "v"]].values.tolist() == [[1, ";"]]


def test_a_failed_rebuild_leaves_the_old_table(site):
    site.models(m=table("select 5 as id"))
    site.project.run()
    site.models(m=table(FAILING))
    assert "models/m.sql" in failure(site.project.run)
    assert (site.rows("m"), site.relations()) == ([(5,)], {"main.m": "table"})


def test_a_table_can_read_its_old_self(site):
    site.sql("create table m as select 1 as n")
    site.models(m=table("select n + 1 as n from {{ this }}"))
    site.project.run()
    assert site.rows("m") == [(2,)]


@without_bigquery
def test_odd_names(site):
    site.models(m=incremental('select 1 as "it\'s"', alias='Odd "one" (it\'s).', unique_key="it's"))
    for full_refresh in (False, False, True):
        site.project.run(full_refresh=full_refresh)
        assert site.rows('"Odd ""one"" (it\'s)."') == [(1,)]


def test_names_are_measured_in_bytes(postgres):
    stem = "é" * 31
    postgres.models(**{n: table(f"select '{n}' as v", alias=stem + n) for n in ("a", "b", "ab")})
    for _ in range(2):
        results = postgres.project.run(no_raise=True)
        assert statuses(results) == {"a": "success", "b": "success", "ab": "error"}
    assert "has 64 bytes" in "".join(results["message"])
    assert [postgres.rows(stem + n) for n in "ab"] == [[("a",)], [("b",)]]


@pytest.mark.parametrize("names", [("orders", "_orders"), ("é" * 31 + "a", "é" * 31 + "b")])
def test_names_that_compete_for_an_array_type_build_side_by_side(postgres, names):
    held_open = "select pg_sleep(0.2)"
    postgres.models(
        **{
            f"m{n}": table(f"select {n} as n", alias=name, post_hook=held_open)
            for n, name in enumerate(names)
        }
    )
    for _ in range(2):
        assert set(postgres.project.run(no_raise=True)["status"]) == {"success"}
    assert [postgres.rows(name) for name in names] == [[(0,)], [(1,)]]


@needs_indexes
def test_indexes_are_made_once_for_each_table(site):
    listed = [{"columns": ["id"], "unique": True}, {"columns": ["id", "v"]}]
    sql = "select 1 as id, 2 as v"
    site.models(a=table(sql, indexes=listed), b=incremental(sql, unique_key="id", indexes=listed))
    for full_refresh in (False, False, True):
        site.project.run(full_refresh=full_refresh)
        for name in "ab":
            assert sorted("UNIQUE" in index for index in indexes(site, name)) == [False, True]


def test_an_unlogged_table(postgres):
    postgres.models(m=table("select 1 as n", unlogged=True))
    postgres.project.run()
    assert postgres.sql("select relpersistence from pg_class where relname = 'm'") == [("u",)]


@pytest.mark.parametrize("kind", ["view", "table", "incremental"])
@without_bigquery
def test_descriptions_are_persisted_as_text(site, kind):
    text = "It's <script>; \\ 100% $$"
    both = {"relation": True, "columns": True}
    site.models(m=configured('select 1 as "Id"', materialized=kind, persist_docs=both))
    listed = [{"name": "Id", "description": text}, {"name": "absent", "description": "x"}]
    site.write(described("m", description=text, columns=listed))
    site.project.run()
    site.project.run()
    query = (
        "select obj_description('m'::regclass), col_description('m'::regclass, 1)"
        if site.cluster
        else f"select r.comment, c.comment from duckdb_{'view' if kind == 'view' else 'table'}s() r"
        ", duckdb_columns() c where not r.internal and c.table_name = 'm'"
    )
    assert site.sql(query) == [(text, text)]


@needs_a_transaction
def test_a_projects_own_materialization_and_overrides(site):
    macros = """
        {% materialization twice, default %}
          {{ run_hooks(pre_hooks) }}
          {% call statement('main') %}
            create table {{ this }} as {{ sql }} union all {{ sql }}
          {% endcall %}
          {{ run_hooks(post_hooks) }}
          {{ adapter.commit() }}
          {{ return({'relations': [this]}) }}
        {% endmaterialization %}
        {% macro create_table_as(temporary, relation, sql) %}
          {{ dbt.create_table_as(temporary, relation, sql ~ ' union all select 9') }}
        {% endmacro %}
    """
    site.write({"macros/own.sql": macros})
    site.models(
        a=configured("select 1 as n", materialized="twice"),
        b=table("select 1 as n"),
        c=configured("select 1 as n", materialized="twice", post_hook=FAILING),
        d=configured("select 1 as n", materialized="tabel"),
    )
    assert "Did you mean 'table'" in failure(site.project.run)
    assert (site.rows("a"), site.rows("b")) == ([(1,), (1,)], [(1,), (9,)])
    assert set(site.relations()) == {"main.a", "main.b"}


@pytest.mark.parametrize("first", ["", "{% call statement() %}select 1{% endcall %}"])
@needs_indexes
def test_a_projects_materialization_can_wrap_ours(site, first):
    macros = f"""
        {{% materialization incremental, default %}}
          {first} {{% set built = dbt.materialization_incremental_default() %}}
          {{% do run_query('update ' ~ built.relations[0] ~ ' set n = n * 10 where true') %}}
          {{{{ adapter.commit() }}}} {{{{ return(built) }}}}
        {{% endmaterialization %}}
        {{% macro get_create_index_sql(relation, index) %}}
          create index mine on {{{{ relation }}}} (n)
        {{% endmacro %}}
    """
    site.write({"macros/own.sql": macros})
    site.models(m=incremental("select 1 as n", indexes=[{"columns": ["n"]}]))
    site.project.run()
    site.project.run()
    assert site.rows("m") == [(10,), (100,)]
    assert "mine" in indexes(site, "m")[0]


def test_other_peoples_views_survive_a_rebuild(postgres):
    reader = f"reader_{postgres.database}"
    postgres.models(m=table("select 1 as n"))
    postgres.project.run()
    postgres.sql(f"create role {reader}; create view v as table m; grant select on v to {reader}")
    postgres.models(m=table("select 2.5 as n"))
    postgres.project.run()
    assert postgres.sql(f"select n, has_table_privilege('{reader}', 'v', 'select') from v") == [
        (2.5, True)
    ]
    postgres.models(m=table("select 3 as renamed"))
    assert '"main"."v"' in failure(postgres.project.run)
    assert postgres.rows("v") == [(2.5,)]


@pytest.mark.parametrize("kind", ["view", "materialized_view"])
def test_a_view_that_the_command_rebuilds_later_does_not_block(postgres, kind):
    postgres.models(
        m=table("select 1 as old"), v=configured("select * from {{ ref('m') }}", materialized=kind)
    )
    postgres.project.run()
    postgres.models(m=table("select 2 as new"))
    assert '"main"."v"' in failure(postgres.project.run, "m")
    postgres.project.run()
    assert postgres.sql("select new from v") == [(2,)]
    assert postgres.sql("select relname from pg_class where relname like 'sqlmagic%'") == []


def test_a_materialized_view_is_not_refreshed_from_a_retired_table(postgres):
    view = configured("select n from {{ ref('m') }}", materialized="materialized_view")
    postgres.models(m=table("select 1 as n"), v=view)
    postgres.project.run()
    postgres.models(m=table("select 2 as renamed"))
    assert statuses(postgres.project.run(no_raise=True)) == {"m": "success", "v": "error"}
    assert postgres.rows("v") == [(1,)]
    postgres.models(m=table("select 3 as n"))
    postgres.project.run()
    assert postgres.rows("v") == [(3,)]


def test_a_materialized_view_is_refreshed_until_its_sql_changes(postgres):
    def run(selected, **config):
        sql = f"select {selected} as n from {RAW}"
        postgres.models(m=configured(sql, materialized="materialized_view", **config))
        return postgres.project.run()["message"][0]

    raw(postgres, "n int", "1")
    run("n")
    postgres.sql("update raw set n = 2")
    assert "refreshed" in run("n", indexes=[{"columns": ["n"]}])
    assert (postgres.rows("m"), len(indexes(postgres, "m"))) == ([(2,)], 1)
    assert "other indexes" in failure(run, "n", on_configuration_change="fail")
    run("n", on_configuration_change="continue")
    assert len(indexes(postgres, "m")) == 1
    assert "refreshed" not in run("n * 10")
    assert (postgres.rows("m"), indexes(postgres, "m")) == ([(20,)], [])


def test_a_kind_that_the_warehouse_lacks_is_an_error(site):
    kind = "materialized_view" if site.warehouse == "duckdb" else "external"
    site.models(m=configured("select 1 as n", materialized=kind))
    assert kind.replace("_", " ") in failure(site.project.run)


@without_bigquery
@pytest.mark.parametrize("read", ["m", "between_them"])
def test_a_table_does_not_become_a_view_of_itself(site, read):
    site.sql("create table m as select 1 as id; create view between_them as select * from m")
    site.models(m=f"select * from main.{read}")
    assert "cannot become a view that reads" in failure(site.project.run)
    assert site.rows("m") == [(1,)]


@pytest.mark.parametrize("kind", ["view", "table"])
def test_a_model_does_not_replace_a_source_that_it_is_built_from(site, kind):
    raw(site, "id int", "1", "2")
    mart = configured("select * from {{ ref('staged') }} where id = 1", materialized=kind)
    site.models(staged=table(f"select * from {RAW}"), raw=mart)
    assert "that it is built from" in failure(site.project.run)
    assert "that it is built from" in failure(site.project.run, "raw")
    assert site.rows("raw") == [(1,), (2,)]


def test_a_source_may_name_a_model_that_is_not_built_from_it(duck):
    raw(duck, "id int", "1")
    duck.models(raw=table("select 2 as id"), reader=f"select * from {RAW}")
    duck.project.run(threads=1)
    assert duck.rows("reader") == [(2,)]
