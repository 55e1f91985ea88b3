"""The target folder, run-operation, and the comments on queries."""

import json

import pytest

from sqlmagic_models import SqlmagicError


def read(site, name):
    return json.loads((site.root / "target" / name).read_text())


def test_the_target_folder_is_laid_out_as_dbt_does(duck):
    duck.write(
        {
            "models/x/e.sql": "{{ config(materialized='ephemeral') }}select 1 as n",
            "models/x/a.sql": "select * from {{ ref('e') }}",
            "models/x/s.yml": {
                "models": [{"name": "a", "columns": [{"name": "n", "data_tests": ["unique"]}]}]
            },
            "analyses/why.sql": "select 1; select * from {{ ref('a') }}",
        }
    )
    duck.project.build()
    target = duck.root / "target"
    assert {str(path.relative_to(target)) for path in target.rglob("*") if path.is_file()} == {
        "manifest.json",
        "run_results.json",
        "compiled/shop/models/x/e.sql",
        *(
            f"{stage}/shop/models/x/{name}"
            for stage in ("compiled", "run")
            for name in ("a.sql", "s.yml/unique_a_n.sql")
        ),
    }
    sql = "with __dbt__cte__e as (\nselect 1 as n\n) select * from __dbt__cte__e"
    assert (target / "compiled/shop/models/x/a.sql").read_text() == sql
    manifest, results = read(duck, "manifest.json"), read(duck, "run_results.json")
    assert manifest["nodes"]["model.shop.a"]["compiled_code"] == sql
    assert (
        manifest["child_map"]["model.shop.e"]
        == manifest["parent_map"]["analysis.shop.why"]
        == ["model.shop.a"]
    )
    assert [result["status"] for result in results["results"]] == ["success", "pass"]
    assert results["metadata"]["invocation_id"] == manifest["metadata"]["invocation_id"]
    assert duck.project.compile("why") == 'select 1; select * from "shop"."main"."a"'


def test_a_project_cannot_send_artifacts_outside_itself(duck):
    duck.models(a="select 1 as n")
    test = {"unique": {"name": "../../../../../../out", "column_name": "n"}}
    duck.write({"models/s.yml": {"models": [{"name": "a", "data_tests": [test]}]}})
    duck.project.build()
    duck.configure({"target-path": "../elsewhere"})
    with pytest.raises(SqlmagicError, match="not inside the project"):
        duck.project.build()
    assert [path.name for path in duck.root.parent.iterdir()] == ["shop"]


def test_the_catalog(site):
    site.sql("create table hits (id bigint)")
    site.models(a="{{ config(persist_docs={'columns': true}) }} select 1 as n", unbuilt="select 1")
    columns = [{"name": "n", "description": "It's <b>one</b>"}]
    sources = [{"name": "main", "tables": [{"name": "hits"}]}]
    site.write(
        {"models/s.yml": {"models": [{"name": "a", "columns": columns}], "sources": sources}}
    )
    site.project.run("a")
    site.project.docs_generate()
    catalog = read(site, "catalog.json")
    [(key, entry)] = catalog["nodes"].items()
    assert (key, entry["metadata"]["type"]) == ("model.shop.a", "VIEW")
    assert entry["columns"]["n"]["comment"] == "It's <b>one</b>"
    assert catalog["sources"]["source.shop.main.hits"]["columns"]["id"]["type"].lower() == "bigint"


def test_run_operation(site):
    site.models(a="select 2 as n")
    site.write(
        {
            "macros/m.sql": """
                {% macro keep(name) %}
                  {% do run_query('create table main.' ~ name ~ ' as select * from ' ~ ref('a')) %}
                  {{ return([name]) }}
                {% endmacro %}
            """
        }
    )
    site.project.run()
    assert site.project.run_operation("shop.keep", args="{name: kept}") == ["kept"]
    assert site.rows("kept") == [(2,)]
    with pytest.raises(SqlmagicError, match=r"(?s)already exists.*macros/m\.sql, line 2") as raised:
        site.project.run_operation("keep", args={"name": "kept"})
    assert (raised.value.exit_code, read(site, "run_results.json")["results"][0]["status"]) == (
        1,
        "error",
    )
    with pytest.raises(SqlmagicError, match="Did you mean 'keep'"):
        site.project.run_operation("kep")


@pytest.mark.parametrize(
    ("settings", "opening"),
    [
        ({}, '/* {"app": "dbt"'),
        ({"query-comment": "{{ node.name }} */ drop /* it"}, "/* a * / drop / * it */"),
        ({"query-comment": None}, "create table"),
        ({"query-comment": {"comment": "last", "append": True}}, "create table"),
    ],
)
def test_query_comments(postgres, settings, opening):
    postgres.configure(settings)
    postgres.models(a="{{ config(materialized='table') }} select current_query() as sent")
    postgres.project.run()
    assert postgres.rows("a")[0][0].startswith(opening)


def test_a_sample_cuts_down_parents_that_have_an_event_time(site):
    site.models(
        events="{{ config(event_time='t') }} select cast('2024-01-01' as date) + n as t from (values (0), (1), (2)) as v(n)",
        counted="select count(*) as n from {{ ref('events') }} as aliased",
    )
    site.project.run(sample="{start: 2024-01-02, end: 2024-01-03}")
    assert site.rows("counted") == [(1,)]


def test_an_ephemeral_model_that_nothing_reads_is_compiled_but_not_reported(duck):
    ephemeral = "{{ config(materialized='ephemeral') }}"
    duck.models(lone=ephemeral + "select {{ var('n') }}", a="select 1")
    assert duck.project.run(vars={"n": 7})["name"].tolist() == ["a"]
    assert read(duck, "manifest.json")["nodes"]["model.shop.lone"]["compiled_code"] == "select 7"
    with pytest.raises(SqlmagicError, match="lone: The var 'n' is not set"):
        duck.project.run()
