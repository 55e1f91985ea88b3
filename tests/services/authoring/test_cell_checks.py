"""What a cell checks before it saves, and what `--build` builds."""

import pytest

from sqlmagic_models import SqlmagicError
from sqlmagic_models.services.authoring.semicolons import without_final_semicolons
from sqlmagic_models.sql.sql_text import STANDARD
from tests.support.site import statuses

INCREMENTAL = "{{ config(materialized='incremental') }}\n"


def refusal(action, *args, **options):
    with pytest.raises(SqlmagicError) as raised:
        action(*args, **options)
    return raised.value


@pytest.mark.parametrize(
    "line",
    [
        "where 'x' = '{{ origin }}'",
        "where 'x' = '{{ origin | upper }}'",
        "where 'x' = '{{ [origin] }}'",
        "where 'x' = '{{ 'a' ~ origin }}'",
        "where 'x' in ('{{ origin | join(',') }}')",
        "where true {% for each in origin %} and false {% endfor %}",
        "where true {% for n in range(origin | length) %} and false {% endfor %}",
        "where 'x' = {{ dbt.string_literal(origin) }}",
        "where 'x' = {{ quoted(origin) }}",
        "where 'x' = '{{ target.origin }}'",
        "{% set copied = origin %} where 'x' = '{{ copied }}'",
        "{% for n in [1] %}{% set origin = n %}{% endfor %} where 'x' = '{{ origin }}'",
    ],
)
def test_an_undefined_name_is_an_error_at_its_line(duck, line):
    duck.write({"macros/quoted.sql": "{% macro quoted(text) %}'{{ text }}'{% endmacro %}"})
    sql = f"select 1 as n\n{line}"
    for error in (
        refusal(duck.project.query, sql),
        refusal(duck.project.model, "m", sql),
        refusal(duck.project.save, "test", "m", sql),
        refusal(duck.project.save, "analysis", "m", sql),
    ):
        assert "no 'origin'" in error.message
        assert (error.places[-1].line, error.places[-1].excerpt) == (2, line)
    assert not list(duck.root.glob("*/m.sql"))
    duck.models(m=sql)
    assert statuses(duck.project.run()) == {"m": "success"}


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("model", "select 1 as n\n{% if target.name == 'prod' %} {{ origin }} {% endif %}"),
        ("model", "select 1 as n\n{{ config(materialized=origin) }}"),
        ("model", "select 1 as n\n{{ config(post_hook=[\"select '{{ origin }}'\"]) }}"),
        ("model", "---\ndescription: From {{ origin }}\n---\nselect 1 as n"),
        ("macro", "{% macro m(other) %}\n'{{ origin }}' {% endmacro %}"),
        ("macro", "{% macro a(origin) %}{% endmacro %}\n{% macro b() %}{{ origin }}{% endmacro %}"),
        ("test", "{% test m(model) %}\nfrom {{ model }} where '{{ origin }}' = '' {% endtest %}"),
        ("snapshot", "{% snapshot m %}\nselect '{{ origin }}' as n {% endsnapshot %}"),
        ("yaml", "sources:\n  - {name: raw, schema: 'raw_{{ origin }}'}"),
    ],
)
def test_also_where_no_preview_renders_it(duck, kind, text):
    error = refusal(duck.project.save, kind, "m", text)
    assert "no 'origin'" in error.message
    assert error.places[0].line == 2
    assert not list(duck.root.glob("*/m.*"))


def test_a_cell_may_ask_whether_a_name_is_defined(duck):
    sql = """select '{{ a | default('x') }}{{ b if b is defined }}{{ c or 'y' }}{{ 1 if false }}
        {%- if d %}{{ d }}{% endif %}{{ [] | first }}{{ {}[var('key')] }}' as v"""
    assert duck.project.query(sql, vars={"key": "k"})["v"].tolist() == ["xy"]
    assert duck.project.model("m", sql, vars={"key": "k"})["v"].tolist() == ["xy"]
    macro = """{% macro m(a) %}{{ a }}{{ this }}{{ sql }}{{ caller() }}{{ later() }}{{ varargs }}
        {% for r in results %}{{ r }}{{ loop.index }}{% endfor %}{{ project_name }}{% endmacro %}"""
    duck.project.save("macro", "macros", macro)
    assert (duck.root / "macros/macros.sql").read_text().strip() == macro


def test_a_cell_may_edit_a_file_that_relies_on_an_undefined_name(duck):
    lenient = "{% set n = 1 %}select '{{ origin }}{{ target.nope }}{{ n }}' as v"
    duck.models(m=lenient)
    duck.project.load("m")
    assert duck.project.model("m", f"{lenient}, 2 as w").values.tolist() == [["1", 2]]
    assert "'other'" in refusal(duck.project.model, "m", lenient + "{{ other }}").message
    assert "'n'" in refusal(duck.project.model, "m", lenient.partition("%}")[2]).message
    assert duck.project.query("from {{ ref('m') }}")["v"].tolist() == ["1"]


def test_the_incremental_branch_of_a_built_model_is_checked(any_site):
    def sql(branch):
        return f"{INCREMENTAL}select * from (select 1 as n) as t\n{{% if is_incremental() %}}\n{branch}\n{{% endif %}}"

    project = any_site.project
    sound = sql("where n > (select max(n) from {{ this }})")
    project.model("m", sound, build=True)
    assert project.model("m", sound + "\n-- edited")["n"].tolist() == [1]
    for branch in ("where oops oops", "where n > (select max(nope) from {{ this }})"):
        error = refusal(project.model, "m", sql(branch))
        assert error.message.startswith("The next incremental run would fail")
        assert any_site.warehouse == "bigquery" or error.places[0].line == 4
        assert (any_site.root / "models/m.sql").read_text().strip().endswith("-- edited")
    assert any_site.rows("m") == [(1,)]


def test_a_branch_that_needs_a_new_column_takes_a_full_refresh(site):
    site.project.model("m", INCREMENTAL + "select 1 as n", build=True)
    wider = INCREMENTAL + (
        "select 1 as n, 2 as k"
        " {% if is_incremental() %} where 2 > (select max(old.k) from {{ this }} as old) {% endif %}"
    )
    assert "--build --full-refresh" in refusal(site.project.model, "m", wider).hint
    site.project.model("m", wider, build=True, full_refresh=True)
    assert site.rows("m") == [(1, 2)]


def test_a_first_build_then_checks_the_incremental_branch(duck):
    sql = INCREMENTAL + "select 1 as n {% if is_incremental() %} where oops oops {% endif %}"
    error = refusal(duck.project.model, "m", sql, build=True)
    assert error.message.startswith("The next incremental run would fail")
    assert duck.rows("m") == [(1,)]


def test_a_pivot_and_a_python_model_are_checked_too(duck):
    pivot = INCREMENTAL + "pivot (select 'a' as k, 1 as n) on k using sum(n)"
    duck.project.model("m", pivot, build=True)
    code = (
        "def model(dbt, session):\n    dbt.config(materialized='incremental')\n"
        "    return session.sql('select %s as n' if dbt.is_incremental else 'select 1 as n')"
    )
    duck.project.model("p", code % "2", python=True, build=True)
    assert "oops" in refusal(duck.project.model, "p", code % "oops", python=True).message


def test_the_latest_partition_may_be_named_in_the_branch(bigquery):
    sql = """{{ config(materialized='incremental', incremental_strategy='insert_overwrite',
        partition_by={'field': 'day', 'data_type': 'date'}) }}
        select * from (select date '2024-03-01' as day)
        {% if is_incremental() %} where day >= _dbt_max_partition {% endif %}"""
    assert len(bigquery.project.model("m", sql, build=True)) == 1
    wrong = sql.replace("where day", "where nope")
    assert "incremental run" in refusal(bigquery.project.model, "m", wrong).message


@pytest.mark.parametrize(
    "text",
    [
        "select 1¶",
        "select 1¶¶ -- a; b\n/* ; */ {# ; #}\n",
        "select ';'¶\n{{ config(post_hook='a; b;') }}",
        "select 1 {% if x %} where true¶ {% endif %}",
        "{% snapshot a %} select 1¶ {% endsnapshot %}{% snapshot b %} select 2¶ {% endsnapshot %}",
        "{% test a(model) %} select 1¶ {% endtest %}{% macro b() %} drop table t; {% endmacro %}",
        "select 1 {% call set_sql_header(config) %} set a = 1; {% endcall %}",
        "set a = 1; {{ query() }}",
    ],
)
def test_only_final_semicolons_are_removed(text):
    assert without_final_semicolons(text.replace("¶", ";"), STANDARD) == text.replace("¶", "")


def test_a_semicolon_that_jinja_writes_is_refused(duck):
    duck.write({"macros/one.sql": "{% macro one() %}select 1 as n;{% endmacro %}"})
    for sql in ("{{ one() }}", "{% if true %} select 1 as n; {% else %} select 2 {% endif %}"):
        assert "semicolon" in refusal(duck.project.model, "m", sql).message
        assert duck.project.model("m", sql, draft=True)["n"].tolist() == [1]
    assert not (duck.root / "models/m.sql").exists()


CHILD = """---
columns:
  - name: id
    data_tests: [{relationships: {arguments: {to: "ref('parents')", field: id}}}]
---
select 2 as id"""


def test_a_build_includes_what_its_tests_read(site):
    site.write({"seeds/ids.csv": "id\n1\n2\n"})
    site.models(parents="{{ config(materialized='table') }} select * from {{ ref('ids') }}")
    site.models(unrelated="select 1 as id")
    site.project.model("child", CHILD, build=True)
    assert set(site.relations()) == {"main.ids", "main.parents", "main.child"}
    assert sorted(statuses(site.project.results()).values()) == ["pass", *["success"] * 3]
    site.project.model("child", CHILD, build=True)
    assert len(site.project.results()) == 2
    site.write({"seeds/ids.csv": "id\n1\n"})
    assert "1 failure" in refusal(site.project.model, "child", CHILD, build=True).message


def test_a_full_refresh_spares_a_model_that_only_a_test_reads(duck):
    duck.models(parents=INCREMENTAL + "select 2 as id")
    duck.project.run()
    duck.models(parents=INCREMENTAL + "select 3 as id")
    duck.project.model("child", CHILD, build=True, full_refresh=True)
    assert duck.rows("parents") == [(2,)]


def test_a_build_runs_the_model_s_unit_tests(duck):
    duck.project.model("m", "select 1 as n")
    unit = {"name": "is_one", "model": "m", "given": [], "expect": {"rows": [{"n": 1}]}}
    duck.write({"models/unit.yml": {"unit_tests": [unit]}})
    assert "is_one" in refusal(duck.project.model, "m", "select 2 as n", build=True).message
