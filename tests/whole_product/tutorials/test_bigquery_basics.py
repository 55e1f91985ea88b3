"""The steps of three introductions to dbt on BigQuery, in a real kernel and on made-up data."""

import json
import threading

import pytest
import yaml

from tests.services.deps.shelf import Hub, tarball
from tests.support.kernel import Kernel

PUBLIC = "bigquery-public-data"
PUBLIC_DATA = """
    create schema wikipedia; create schema ncaa_basketball;
    create table wikipedia.pageviews_2020 as
    select timestamp_add(timestamp(day), interval h hour) as datehour, concat('Page ', cast(p as string)) as title
    from unnest([date '2020-01-01', date '2020-01-02', date '2020-11-01', date '2020-11-02', date '2020-11-03']) as day,
        unnest(generate_array(1, 24)) as p, unnest(generate_array(0, 23)) as h
    where h < p;
    create table ncaa_basketball.mascots as select 'a' as id, 'Owl' as mascot union all select 'b', 'Elk';
    create table ncaa_basketball.mbb_players_games_sr as
    select 'Ann' as full_name, season, minutes as minutes_int64
    from unnest([2016, 2017]) as season, unnest([10, 25]) as minutes;
    create table ncaa_basketball.mbb_teams_games_sr as
    select 'Owls' as name, date_add(date '2017-01-01', interval 10 * n day) as scheduled_date,
        n as two_points_made, 10 as two_points_att
    from unnest(generate_array(1, 6)) as n"""
# Small packages in the manner of those for dbt 0.18, which read the warehouse from macros.
PACKAGES = {
    "fishtown-analytics/codegen/0.3.1": {
        "dbt_project.yml": "{name: codegen, version: '0.1.0', require-dbt-version: ['<0.19.0']}",
        "macros/yaml.sql": """
            {% macro generate_model_yaml(model_name) %}
                {% set names = adapter.get_columns_in_relation(ref(model_name)) | map(attribute='name') %}
                {% set text = toyaml({'name': model_name, 'columns': names | map('lower') | list}) %}
                {% if execute %}{{ log(text, info=true) }}{% endif %}{{ return(text) }}
            {% endmacro %}""",
    },
    "dbt-labs/dbt_utils/0.8.2": {
        "dbt_project.yml": "{name: dbt_utils, version: '0.1.0'}",
        "macros/values.sql": """
            {% macro get_column_values(table, column) %}
                {% if not execute %}{{ return([]) }}{% endif %}
                {% set found = run_query('select distinct ' ~ column ~ ' from ' ~ load_relation(table)) %}
                {{ return(found.columns[0].values()) }}
            {% endmacro %}""",
    },
}
OLD_PROJECT = """\
name: "my_new_project"
version: "1.0.0"
config-version: 2
profile: my_dbt_profile
source-paths: ["models"]
analysis-paths: ["analysis"]
data-paths: ["data"]
vars: {start_date: "2020-01-01", end_date: "2020-01-02"}
models:
  "my_new_project":
    example: {materialized: view}
    wikipedia: {materialized: table, +schema: wiki}
    fruits: {materialized: table, +schema: fruits}
"""
TOP_TITLES = """
with counted as (
    select date(datehour) as day, title, count(*) as n_views
    from {{ source('bqpublic', 'pageviews_2020') }}
    where date(datehour) %s
    group by 1, 2
)
select *, row_number() over (partition by day order by n_views desc) as place
from counted qualify place <= 20"""


@pytest.fixture(scope="module")
def public(emulator):
    emulator.client(emulator.create_database(PUBLIC)).query_and_wait(PUBLIC_DATA)
    yield
    emulator.drop_database(PUBLIC)


@pytest.fixture(scope="module")
def kernel(tmp_path_factory, public):
    with Hub() as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01]).start()
        try:
            for path, files in PACKAGES.items():
                hub.publish(*path.rsplit("/", 1))
                hub.serve(path, tarball(files))
            env = {"DBT_PACKAGE_HUB_URL": hub.url, "no_proxy": "127.0.0.1"}
            with Kernel(tmp_path_factory.mktemp("notebook"), env=env) as started:
                yield started
        finally:
            hub.shutdown()


def begin(kernel, site, name, project, dataset, **outputs):
    """A new project whose profile has the fields that the introductions write."""
    kernel.run(f"%dbt init {name}")
    output = site.output | {"dataset": dataset, "timeout_seconds": 300, "location": "US"}
    output |= {"priority": "interactive", "retries": 1, "threads": 4}
    listed = {"dev": output} | {target: output | own for target, own in outputs.items()}
    profile = {yaml.safe_load(project)["profile"]: {"target": "dev", "outputs": listed}}
    kernel.run(f"%%writefile {name}/dbt_project.yml\n{project}")
    kernel.run(f"%%writefile {name}/profiles.yml\n{yaml.safe_dump(profile)}")


def outcome(kernel, command):
    kernel.run(f"results = {command}")
    return kernel.value("results['status'].value_counts().to_dict()")


def install(kernel, name, package):
    entry = dict(zip(("package", "version"), package.rsplit("/", 1), strict=True))
    kernel.run(f"%%writefile {name}/packages.yml\n{yaml.safe_dump({'packages': [entry]})}")
    kernel.run("%dbt deps")


def declare(kernel, name, dataset, *tables):
    source = {"name": name, "database": PUBLIC, "schema": dataset, "tables": list(tables)}
    kernel.run(
        f"%%dbt yaml models/sources.yml\n{yaml.safe_dump({'version': 2, 'sources': [source]})}"
    )


def test_from_the_starter_project_to_production(bigquery, kernel):
    begin(kernel, bigquery, "hw", OLD_PROJECT, "dbt_intro", prod={"dataset": "live"})
    checked = "---\ncolumns: [{name: id, tests: [unique, not_null]}]\n---\n"
    kernel.run(
        f"%%model example/first\n{checked}{{{{ config(materialized='table') }}}}\n"
        "select 1 as id union all select null"
    )
    kernel.run(
        f"%%model example/second\n{checked}select * from {{{{ ref('first') }}}} where id = 1"
    )
    assert outcome(kernel, "%dbt run") == {"success": 2}
    assert bigquery.relations() == {"dbt_intro.first": "table", "dbt_intro.second": "view"}
    assert (kernel.folder / "hw/target/run/my_new_project/models/example/first.sql").exists()
    failed = kernel.fail("%dbt test --models example")
    assert outcome(kernel, "%dbt results") == {"pass": 3, "fail": 1}
    assert "not_null_first_id: 1 failure" in failed.error

    # A source in another project, variables, and a chain of models.
    declare(kernel, "bqpublic", "wikipedia", {"name": "pageviews_2020"}, {"name": "pageviews_2019"})
    kernel.run(
        "%%model wikipedia/one_day\nSELECT DATE(datehour) AS DATE, COUNT(*) AS COUNT\n"
        "FROM {{ source(\n'bqpublic',\n'pageviews_2020'\n) }} WHERE DATE(datehour) = \"2020-01-01\" GROUP BY 1"
    )
    kernel.run("%dbt run --models wikipedia")
    assert [count for _, count in bigquery.sql("select * from dbt_intro_wiki.one_day")] == [300]
    between = "between \"{{ var('start_date') }}\" and \"{{ var('end_date') }}\""
    kernel.run(f"%%model wikipedia/top{TOP_TITLES % between}")
    kernel.run("""%dbt run --models wikipedia.top --vars '{"end_date": "2020-01-01"}'""")
    assert len(bigquery.rows("dbt_intro_wiki.top")) == 20
    kernel.run("%%model wikipedia/titles\nselect count(distinct(title)) as n from {{ ref('top') }}")
    assert outcome(kernel, "%dbt run") == {"success": 5}
    assert (len(bigquery.rows("dbt_intro_wiki.top")), bigquery.rows("dbt_intro_wiki.titles")) == (
        40,
        [(20,)],
    )

    # Three days, one partition each. A day that is run again is not doubled.
    config = """{{ config(materialized = 'incremental', incremental_strategy = "insert_overwrite",
        cluster_by = ["title"], partition_by ={ "field" :"day", "data_type" :"date" }) }}"""
    daily = config + TOP_TITLES % "= \"{{ var('date_input') }}\""
    assert "date_input" in kernel.fail(f"%%model wikipedia/daily\n{daily}").error
    kernel.run(f"%%model wikipedia/daily --vars 'date_input: 2020-11-01'\n{daily}")
    for day in (1, 2, 3, 3):
        kernel.run(
            f"%dbt run --models wikipedia.daily --vars \"{{'date_input': '2020-11-0{day}'}}\""
        )
    counts = (
        "select extract(day from day), count(*) from dbt_intro_wiki.daily group by 1 order by 1"
    )
    assert bigquery.sql(counts) == [(1, 20), (2, 20), (3, 20)]
    kernel.run("%dbt run -x --models daily --full-refresh --vars 'date_input: 2020-11-01'")
    assert bigquery.sql(counts) == [(1, 20)]
    with (kernel.folder / "hw/dbt_project.yml").open("r+") as file:
        text = file.read().replace("vars: {", "vars: {date_input: '2020-11-01', ")
        file.seek(0)
        file.write(text)

    # Seeds, a package that reads their join, and six tests.
    kernel.run("%%dbt seed fruits\nfruit,color\napple,red\npear,green\nmelon,green\nplum,blue")
    kernel.run(
        "%%dbt seed orders\nID,fruit,quantity\n1,apple,9\n2,pear,4\n3,melon,1\n4,apple,2\n5,plum,7"
    )
    seeded = kernel.run("%dbt seed").text
    assert "4 rows" in seeded
    assert "5 rows" in seeded
    kernel.run("""%%model fruits/basket
---
columns:
  - {name: fruit, tests: [accepted_values: {values: [apple, pear, melon, plum]}]}
  - {name: color, tests: [accepted_values: {values: [red, green, blue]}]}
  - name: id
    tests: [unique, not_null, relationships: {to: ref('orders'), field: id}]
---
select * from {{ ref('fruits') }} left join (select * from {{ ref('orders') }}) using (fruit)""")
    kernel.run("%dbt run --models fruits")
    install(kernel, "hw", "fishtown-analytics/codegen/0.3.1")
    generated = kernel.run(
        """%dbt run-operation generate_model_yaml --args '{"model_name": "basket"}'"""
    )
    assert "- fruit\n- color\n- id\n- quantity" in generated.text
    kernel.run("%%dbt test no_debts\nselect * from {{ ref('basket') }} where quantity < 0")
    assert outcome(kernel, "%dbt test --models fruits") == {"pass": 6}

    kernel.run("%dbt docs generate")
    catalog = json.loads((kernel.folder / "hw/target/catalog.json").read_text())
    assert catalog["nodes"]["model.my_new_project.daily"]["columns"]["n_views"]["type"] == "INT64"
    kernel.run("price = %dbt cost basket")
    assert "basket" in kernel.value("list(price['name'])")
    kernel.run("%dbt run --target prod --models example")
    assert bigquery.rows("live.second") == [(1,)]


def test_jinja_and_macros_in_an_analysis(bigquery, kernel):
    begin(kernel, bigquery, "templates", OLD_PROJECT, "dbt_intro")
    kernel.run("""%%dbt macro narrowed
{% macro narrowed(table, amount, fruit, least = none, since = var('end_date')) %}
    {%- if fruit not in ("apple", "orange",) -%}
        {{ exceptions.raise_compiler_error("fruit must be apple or orange") }}
    {%- endif %}
    {{ amount | int > 0 }} {{ fruit | int }} {{ 'output_' + table }} {{ amount | int }} {{ since }}
    {%- if least is not none -%} !{%- endif -%}
{% endmacro %}""")
    analysis = """{# a comment #}
{%- set words = ['hello','there'] -%}
{%- set pairs ={ 'a' :[1, 2],
'b' :[3, 4] } -%}
{{ words }} {% for word in words -%} {{ word }} {%- endfor %}
{% for k,
    v in pairs.items() %}{{ k }}={{ v[1] }} {% endfor -%}
{{ 123.0 | int }} {{ "abc" | upper }} {% if words | length == 1 %}one{% else %}more{% endif %}
{{ narrowed(table = 'mine', amount = 10.4, fruit = "apple", least = 10,) }}"""
    kernel.run(f"%%dbt analysis shown\n{analysis}")
    kernel.run("%dbt compile")
    compiled = kernel.folder / "templates/target/compiled/my_new_project/analysis/shown.sql"
    assert " ".join(compiled.read_text().split()) == (
        "['hello', 'there'] hellothere a=2 b=4 123 ABC more True 0 output_mine 10 2020-01-02!"
    )
    refused = kernel.fail("%%dbt analysis shown\n{{ narrowed('mine', 1, 'kiwi') }}").error
    assert "fruit must be apple or orange" in refused
    assert "macros/narrowed.sql, line 3" in refused

    kernel.run("""%%dbt macro generate_schema_name
{% macro generate_schema_name(custom, node) -%}
    {{ log('Naming ' ~ node.name, info=True) }}{{ target.schema }}{{ '_x_' ~ custom | trim if custom }}
{%- endmacro %}""")
    kernel.run("%%model wikipedia/named --build\nselect 1 as n")
    assert bigquery.relations() == {"dbt_intro_x_wiki.named": "table"}


def test_reusable_sql_in_two_environments(bigquery, kernel, emulator):
    production = emulator.create_database()
    project = "name: modern\nprofile: my-beautiful-dbt-profile\nmacro-paths: [macros]\n"
    begin(
        kernel, bigquery, "modern", project, "dev", prod={"project": production, "dataset": "prod"}
    )
    kernel.run("""%%dbt macro group_by
{% macro group_by(n) %} GROUP BY {% for i in range(1, n + 1) %} {{ i }} {% if not loop.last %} , {% endif %}{% endfor %}{% endmacro %}""")
    kernel.run(
        "%%model tableA\nselect 1 as _key, array(select as struct concat('X', cast(n as string)) as name, n + 4 as value from unnest([1, 2]) as n) as event"
    )
    kernel.run("%%model tableB\nselect 1 as _key, 'b' as label")
    kernel.run("""%%model tableC
# it's a table
{{ config(materialized="table") }}{% set names = ["X1", "X2"] %}SELECT label,
{% for name in names %}
  (SELECT e.value FROM UNNEST(A.event) AS e WHERE e.name = '{{name}}') as column_{{name}},
{% endfor %}
FROM {{ref("tableA")}} A left JOIN {{ref("tableB")}} B ON A._key = B._key""")
    kernel.run(
        "%%model counts\nselect label, column_X2, count(*) as n from {{ ref('tableC') }} {{ group_by(2) }}"
    )
    for target in ("dev", "prod"):
        kernel.run(f"%dbt debug --target {target}")
        assert f"{target} (bigquery)" in kernel.run(f"%dbt run --target {target}").text
    assert bigquery.rows("dev.tableC") == [("b", 5, 6)]
    assert bigquery.rows(f"`{production}`.prod.counts") == [("b", 6, 1)]
    emulator.drop_database(production)


def test_staging_a_pivot_and_rolling_averages(bigquery, kernel):
    project = """
name: ncaa_basketball
profile: default
models:
  ncaa_basketball:
    +materialized: view
    staging: {+schema: staging}
    marts:
      +materialized: table
      core: {+schema: core, intermediate: {+schema: intermediate}}"""
    begin(kernel, bigquery, "ncaa", project, "ncaa")
    install(kernel, "ncaa", "dbt-labs/dbt_utils/0.8.2")
    staged = {
        "mascots": "mascots",
        "players": "mbb_players_games_sr",
        "games": "mbb_teams_games_sr",
    }
    keyed = {"name": "mascots", "columns": [{"name": "id", "tests": ["unique", "not_null"]}]}
    declare(
        kernel, "ncaa", "ncaa_basketball", keyed, *({"name": t} for t in list(staged.values())[1:])
    )
    for name, table in staged.items():
        own = "---\nconfig: {schema: mascot_schema}\n---\n" * (name == "mascots")
        kernel.run(
            f"%%model staging/stg_{name}\n{own}select * from {{{{ source('ncaa', '{table}') }}}}"
        )
    kernel.run("""%%model marts/core/intermediate/minutes
{% set seasons = dbt_utils.get_column_values(ref('stg_players'), 'season') %}
select full_name,
{% for year in seasons | sort %}
    sum(case when season = {{ year }} then minutes_int64 else 0 end) as season_{{ year }}_minutes,
{% endfor %}
from {{ ref('stg_players') }} group by 1""")
    rolling = """%%model marts/core/form
/* Step 1 */
with sums as (
    select name, scheduled_date,
    {% for column in ["two_points_made", "two_points_att"] %}
        sum({{ column }}) over (partition by name order by scheduled_date rows between 4 preceding and current row) as {{ column }}_5,
        sum({{ column }}) over (partition by name order by unix_date(scheduled_date) range between 28 preceding and current row) as {{ column }}_28{{ "," if not loop.last }}
    {% endfor %}
    from {{ ref('stg_games') }}
)
select round(safe_divide(two_points_made_5, two_points_att_5) * 100, 2) as five_games,
    round(safe_divide(two_points_made_28, two_points_att_28) * 100, 2) as four_weeks,
from sums order by 1, 2"""
    misspelt = kernel.fail(rolling.replace("(two_points_made_5", "(two_point_made_5")).error
    assert "two_point_made_5" in misspelt
    assert "line 11" in misspelt
    kernel.run(rolling)
    assert outcome(kernel, "%dbt build") == {"success": 5, "pass": 2}
    assert bigquery.relations() == {
        "ncaa_mascot_schema.stg_mascots": "view",
        "ncaa_staging.stg_games": "view",
        "ncaa_staging.stg_players": "view",
        "ncaa_intermediate.minutes": "table",
        "ncaa_core.form": "table",
    }
    assert bigquery.sql(
        "select season_2016_minutes, season_2017_minutes from ncaa_intermediate.minutes"
    ) == [(35, 35)]
    assert bigquery.rows("ncaa_core.form")[-1] == (40, 50)


MISTAKES = {
    "a brace too few": (
        "%%model m\nselect 1 as n\nfrom {{source('a','b')} where true",
        "line 3",
        "}}",
    ),
    "a comma before order by": (
        "%%model m\nselect n,\n  row_number() over (partition by n,\n  order by n)\nfrom unnest([1]) as n",
        "line 4",
        "Syntax error",
    ),
    "an unclosed string": (
        '%%model m\nselect 1\n{% if false %}\n{{ exceptions.raise_compiler_error("wrong) }}\n{% endif %}',
        "line 4",
        "never closed",
    ),
    "curly quotes in a config": (
        "%%model m\n{{ config(materialized=\u2019table\u2019) }}select 1",
        "line 2",
        "curly",
    ),
    "curly quotes in a list": (
        '%%model m\n\n{% set names = [\u201cX1\u201d, \u201dX4"] %}select 1',
        "line 3",
        "curly",
    ),
    "curly quotes in SQL": (
        "%%model m\nselect 1 as n,\n  \u201cX1\u201d as name",
        "line 3",
        "curly",
    ),
    "a subquery with no brackets": (
        "%%model m\nselect 1 as n,\n  select v from unnest([1]) as v",
        "line 3",
        "Syntax error",
    ),
    "nothing after from": (
        "%%model m\nwith scores as (\n select * from \n )\nselect * from scores",
        "line 4",
        "Syntax error",
    ),
    "a macro that was never written": (
        "%%model m\nselect\n{{ extract_struct_value('a') }}",
        "line 3",
        "extract_struct_value",
    ),
    "uneven indentation": (
        "%%dbt yaml models/m.yml\nmodels:\n  - name: m\n description: Mascots",
        "line 4",
        "indent",
    ),
    "a tab": (
        "%%dbt yaml models/m.yml\nmodels:\n  - name: m\n\tdescription: Mascots",
        "line 4",
        "tab",
    ),
}


def test_typing_mistakes_are_named_and_placed(bigquery, kernel):
    kernel.run(f"%dbt use '{bigquery.root}'")
    errors = {name: kernel.fail(cell).error for name, (cell, *_) in MISTAKES.items()}
    poor = {n: e for n, e in errors.items() if not all(part in e for part in MISTAKES[n][1:])}
    assert poor == {}
    assert not (bigquery.root / "models").exists()


@pytest.mark.parametrize(
    ("written", "cause"), [("`my-dev-project`", "backtick"), ("[GCP project id]", "project")]
)
def test_a_placeholder_that_is_left_in_the_profile(bigquery, kernel, written, cause):
    kernel.run(f"%dbt use '{bigquery.root}'")
    profile = bigquery.root / "profiles.yml"
    profile.write_text(profile.read_text().replace(bigquery.database, written))
    error = kernel.fail("%dbt run").error
    assert "profiles.yml" in error
    assert cause in error
