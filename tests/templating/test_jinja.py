"""dbt's Jinja context."""

import logging

import pytest

from sqlmagic_models import SqlmagicError
from tests.support.site import statuses


def render(site, text, **options):
    return site.project.compile(inline=text, **options).strip()


def install(site, name="kit", settings="", **files):
    folder = f"dbt_packages/{name}"
    site.write({f"{folder}/dbt_project.yml": f"name: {name}\n{settings}"})
    site.write({f"{folder}/{kind}/{name}_{kind}.sql": text for kind, text in files.items()})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "{{ target.name }} {{ target.type }} {{ target.schema }} {{ project_name }}",
            "dev duckdb main shop",
        ),
        ("{{ execute }} {{ flags.WHICH }} {{ flags.FULL_REFRESH }}", "True compile False"),
        ("{{ tojson(fromyaml('a: [1]')) }} {{ fromjson('{', 'bad') }}", '{"a": [1]} bad'),
        (
            "{{ toyaml({'a': 1}) | trim }} {{ set([1, 1]) }} {{ zip([1], [2]) | list }}",
            "a: 1 {1} [(1, 2)]",
        ),
        (
            "{{ local_md5('a')[:6] }} {{ diff_of_two_dicts({'A': ['x', 'y']}, {'a': ['X']}) }}",
            "0cc175 {'A': ['y']}",
        ),
        ("{{ modules.datetime.date(2024, 1, 31) + modules.datetime.timedelta(1) }}", "2024-02-01"),
        ("{{ modules.re.sub('a', 'b', 'aa') }} {{ modules.pytz.utc }}", "bb UTC"),
        ("{{ api.Relation.create(schema='s', identifier='a\"b') }}", '"s"."a""b"'),
        (
            "{% set r = api.Relation.create('d', 's', 't') %}{{ r is mapping }} {{ r.include(database=false) }}",
            'True "s"."t"',
        ),
        ("{{ api.Column('a', 'numeric', none, 10, 2).data_type }}", "numeric(10,2)"),
        ("{{ nothing }}|{{ nothing is none }}|{{ '1' | as_number is string }}", "|False|True"),
        ("{% for n in range(5) %}{% if n == 2 %}{% break %}{% endif %}{{ n }}{% endfor %}", "01"),
        (
            "{{ context['dbt']['type_int']() }} {{ 'ref' in context }} {{ builtins.ref.config.project_name }}",
            "integer True shop",
        ),
        ("{{ invocation_args_dict.which }} {{ run_started_at.tzinfo }}", "compile UTC"),
    ],
)
def test_names_in_every_template(duck, text, expected):
    assert render(duck, text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "{{ ref.__call__.__globals__ }}{{ ''.__class__.__mro__[1].__subclasses__() }}",
        "{{ modules.re.enum.sys.modules }}",
        "{{ adapter._owner.runtime }}",
        "{% if execute %}{{ run_query('select 1').to_csv('out.csv') }}{% endif %}",
    ],
)
def test_templates_stay_in_the_sandbox(duck, text):
    with pytest.raises(SqlmagicError):
        render(duck, text)


def test_macros_return_values_recurse_and_take_a_caller(duck):
    duck.write(
        {
            "macros/m.sql": """
                {% set invisible = 1 %}
                {% macro first_even(items) %}
                  {% for n in items %}{% if n is even %}{{ return(n) }}{% endif %}{% endfor %}
                {% endmacro %}
                {% macro down(n) %}{{ return([n] + down(n - 1) if n else []) }}{% endmacro %}
                {% macro wrap() %}<{{ caller() }}>{{ invisible }}{% endmacro %}
                {% macro grow(items=[]) %}{% do items.append(1) %}{{ return(items) }}{% endmacro %}
            """
        }
    )
    text = "{{ first_even([1, 4, 6]) + 1 }} {{ down(2) }} {% call wrap() %}x{% endcall %} {{ grow() }}{{ grow() }}"
    assert render(duck, text) == "5 [2, 1] <x> [1][1]"


def test_an_error_in_a_macro_names_both_lines(duck):
    duck.write({"macros/m.sql": "-- notes\n{% macro bad() %}\n{{ 1 / 0 }}\n{% endmacro %}"})
    duck.models(a="select 1,\n{{ bad() }}")
    with pytest.raises(SqlmagicError) as raised:
        duck.project.show("a")
    assert str(raised.value).splitlines() == [
        "ZeroDivisionError: division by zero",
        "  at macros/m.sql, line 3: {{ 1 / 0 }}",
        "  from models/a.sql, line 2: {{ bad() }}",
    ]


def test_endless_recursion_is_a_short_error(duck):
    duck.write({"macros/m.sql": "{% macro again() %}{{ again() }}{% endmacro %}"})
    with pytest.raises(SqlmagicError, match="nested too deeply") as raised:
        render(duck, "{{ again() }}")
    assert len(str(raised.value).splitlines()) <= 4


def test_a_root_macro_shadows_a_builtin_that_dbt_still_reaches(duck):
    duck.models(a="select 1")
    duck.write(
        {
            "macros/m.sql": """
                {% macro type_int() %}mine{% endmacro %}
                {% macro duckdb__type_string() %}words{% endmacro %}
                {% macro ref(name) %}{{ return(builtins.ref(name).include(database=false)) }}{% endmacro %}
            """
        }
    )
    text = "{{ type_int() }} {{ dbt.type_int() }} {{ dbt.type_string() }} {{ ref('a') }}"
    assert render(duck, text) == 'mine integer words "main"."a"'


def test_dispatch_goes_by_package_and_then_by_prefix(duck):
    install(
        duck,
        macros="""
            {% macro f() %}{{ adapter.dispatch('f', 'kit')() }}{% endmacro %}
            {% macro old() %}{{ adapter.dispatch('f', packages=['kit'])() }}{% endmacro %}
            {% macro default__f() %}kit default{% endmacro %}
            {% macro duckdb__f() %}kit duckdb{% endmacro %}
        """,
    )
    install(duck, "shim", macros="{% macro default__f() %}shim{% endmacro %}")
    assert render(duck, "{{ kit.f() }}") == "kit duckdb"
    duck.write({"macros/m.sql": "{% macro default__f() %}root{% endmacro %}"})
    assert render(duck, "{{ kit.f() }}, {{ kit.old() }}") == "root, kit duckdb"
    duck.configure({"dispatch": [{"macro_namespace": "kit", "search_order": ["shim", "kit"]}]})
    assert render(duck, "{{ kit.f() }}") == "shim"


def test_a_broken_override_is_not_replaced_by_the_builtin(duck):
    duck.models(a="select 1")
    duck.write({"macros/m.sql": "{% macro generate_schema_name(custom, node) %}other"})
    with pytest.raises(SqlmagicError, match="macro has no"):
        duck.project.run()
    assert duck.relations() == {}


def test_an_override_that_could_not_take_effect_is_an_error(duck):
    duck.models(a="select 1")
    duck.write({"macros/m.sql": "{% macro duckdb__load_csv_rows(model, table) %}{% endmacro %}"})
    with pytest.raises(SqlmagicError, match=r"(?s)load_csv_rows.*macros/m\.sql, line 1"):
        duck.project.run()


def test_vars_by_precedence(duck):
    install(
        duck,
        settings="vars: {a: own, b: own, c: own, d: own}",
        models="{% for v in 'abcd' %}{{ var(v) }} {% endfor %}",
    )
    duck.configure(
        {"vars": {"b": "root", "c": "root", "d": "root", "kit": {"c": "scoped", "d": "scoped"}}}
    )
    assert duck.project.compile("kit_models", vars={"d": "command"}).split() == [
        "own",
        "root",
        "scoped",
        "command",
    ]
    assert (
        render(duck, "{{ var('c') }} {{ var('a', none) }} {{ var.has_var('b') }}")
        == "root None True"
    )


def test_a_var_can_hold_a_ref(duck):
    duck.configure({"vars": {"table": "{{ ref('a') }}"}})
    duck.models(a="select 1 as n", b="select * from {{ var('table') }}")
    assert duck.project.run("+b")["name"].tolist() == ["a", "b"]


def test_a_template_cannot_change_a_var_for_others(duck):
    duck.configure({"vars": {"items": [1]}})
    text = "{% do var('items').append(2) %}{{ var('items') }}"
    assert [render(duck, text), render(duck, text)] == ["[1]", "[1]"]


def test_a_missing_var_or_environment_variable_says_how_to_give_it(duck):
    duck.models(a="select {{ var('n') }}", b="select {{ env_var('SQLMAGIC_UNSET') }}")
    messages = duck.project.run(no_raise=True)["message"].tolist()
    assert any("--vars '{n: ...}'" in message for message in messages)
    assert any("SQLMAGIC_UNSET is not set" in message for message in messages)


def test_a_model_cannot_read_a_secret(duck, monkeypatch):
    monkeypatch.setenv("DBT_ENV_SECRET_KEY", "hunter2hunter2")
    with pytest.raises(SqlmagicError, match="is a secret"):
        render(duck, "{{ env_var('DBT_ENV_SECRET_KEY') }}")


def test_a_query_feeds_a_model(site):
    site.models(
        kinds="select 'a' as kind, 2 as n union all select 'null', 1",
        wide="""
            {% set found = run_query('select kind, n from ' ~ ref('kinds') ~ ' order by n') %}
            {% call statement('total', fetch_result=true) %}select sum(n) from {{ ref('kinds') }}{% endcall %}
            select {{ load_result('total')['data'][0][0] }} as total
            {% if execute %}
              {% for kind, n in found.rows %}, {{ range(n) | length }} as "{{ kind }}"{% endfor %}
              , '{{ found.columns[0].values() | join }}' as joined
              , '{{ adapter.get_columns_in_relation(ref("kinds")) | join(" ", "name") }}' as names
            {% endif %}
        """,
    )
    site.project.run()
    assert site.project.ref("wide").to_dict("records") == [
        {"total": 3, "null": 1, "a": 2, "joined": "nulla", "names": "kind n"}
    ]


def test_a_ref_that_parsing_cannot_see_is_an_error_with_the_remedy(duck):
    hidden = "select 1 {% if execute %} from {{ ref('a') }} {% endif %}"
    duck.models(a="select 1", b=hidden, c="-- depends_on: {{ ref('a') }}\n" + hidden)
    results = duck.project.run(no_raise=True).set_index("name")
    assert results["status"].to_dict() == {"a": "success", "b": "error", "c": "success"}
    assert "-- depends_on: {{ ref('a') }}" in results.loc["b", "message"]


def test_log_and_exceptions(duck, caplog):
    caplog.set_level(logging.INFO, "sqlmagic_models")
    duck.models(
        a="{{ log('loud', info=true) }}{{ log('quiet') }}{{ exceptions.warn('careful') }} select 1",
        b="{% if execute %}{{ exceptions.raise_compiler_error('no way') }}{% endif %} select 1",
    )
    assert statuses(duck.project.run(no_raise=True)) == {"a": "success", "b": "error"}
    assert [caplog.messages.count(text) for text in ("loud", "quiet", "careful")] == [1, 0, 1]


def test_graph_and_model(duck):
    duck.models(
        a="{{ config(tags='x') }} select 1",
        b="{{ model.name }} {{ model.depends_on.nodes }} {{ ref('a') and selected_resources }}",
    )
    assert duck.project.compile("b") == "b ['model.shop.a'] ['model.shop.b']"
    assert (
        render(duck, "{% if execute %}{{ graph.nodes['model.shop.a'].tags }}{% endif %}") == "['x']"
    )


def test_ephemeral_models_become_ctes(site):
    ephemeral = "{{ config(materialized='ephemeral') }}"
    site.models(
        a=ephemeral + "select 1 as n; -- the end",
        b=ephemeral + "with x as (select * from {{ ref('a') }}) select n + 1 as n from x",
        c="""
            /* with */ WITH RECURSIVE up(n) as (
                select n from {{ ref('b') }} union all select n + 1 from up where n < 3)
            select up.n, a.n as first from up, {{ ref('a') }} as a
        """,
    )
    assert statuses(site.project.run()) == {"c": "success"}
    assert site.rows("c") == [(2, 1), (3, 1)]


def test_a_chain_of_ephemeral_models_may_be_long(duck):
    link = "{{{{ config(materialized='ephemeral') }}}} select * from {{{{ ref('m{}') }}}}"
    duck.models(m0="select 1", **{f"m{n + 1}": link.format(n) for n in range(1100)})
    assert render(duck, "from {{ ref('m1100') }}").count("__dbt__cte__") == 2200


def test_tests_in_the_style_of_old_packages_give_a_count(duck):
    install(
        duck,
        settings="require-dbt-version: ['>=0.18.0', '<0.20.0']",
        macros="{% macro test_total(model) %}select sum(n) from {{ model }}{% endmacro %}",
    )
    duck.models(zero="select 0 as n", three="select 3 as n")
    duck.write(
        {
            "macros/m.sql": "{% macro test_positive(model) %}select count(*) from {{ model }} where n < 1{% endmacro %}",
            "models/s.yml": {
                "models": [
                    {"name": name, "tests": ["kit.total", "positive"]} for name in ("zero", "three")
                ]
            },
        }
    )
    duck.project.run()
    assert duck.project.test(no_raise=True).set_index("name")["failures"].to_dict() == {
        "kit_total_zero_": 0,
        "kit_total_three_": 3,
        "positive_zero_": 1,
        "positive_three_": 0,
    }


@pytest.mark.parametrize("column", ["orders.id", '"orders".id', "{{ ref('orders') }}.id"])
def test_columns_may_be_qualified_by_the_name_of_a_table_that_a_cte_stands_in_for(site, column):
    site.models(orders="select 1 as id", user=f"select {column} from {{{{ ref('orders') }}}}")
    assert site.project.show("user")["id"].tolist() == [1]
    assert statuses(site.project.run(empty=True)) == {"orders": "success", "user": "success"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{{ [1, 2, 3] | slice(2) | list }}", "[[1, 2], [3]]"),
        ("{{ config.get('unique_key', 'id') }} {{ config.get('other', 'id') }}", "None id"),
        ("{{ config.get('pre_hook') }} {{ config.model.name }}", "[] m"),
        ("{{ tojson(model.config.meta) }}", '{"owner": "me"}'),
        ("{{ config(alias=model.config.meta.owner) }}{{ this.name }}", "me"),
    ],
)
def test_a_model_renders_as_in_dbt(duck, text, expected):
    duck.configure({"models": {"+meta": {"owner": "me"}}})
    duck.models(m=text)
    assert duck.project.compile("m") == expected


def test_an_error_is_on_the_line_of_its_call_and_not_of_the_braces(duck):
    duck.models(m="{{\n  config('table')\n}}\nselect 1")
    with pytest.raises(SqlmagicError, match=r"line 2: +config"):
        duck.project.parse()
