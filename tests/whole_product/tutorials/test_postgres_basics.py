"""The steps of two introductions to dbt on Postgres, in a real kernel and on made-up data."""

import json
import threading

import pytest
import yaml

from tests.services.deps.shelf import Hub, tarball
from tests.support.kernel import Kernel

COUNTRIES = """
    create table public.covid_latest as
    select * from (values ('USA', 900, 9), ('CAN', 300, 3), ('KEN', 100, 1))
        as t(iso_code, total_cases, new_cases);
    create table public.population_prosperity as
    select code, year, continent, 1000 + year as total_population
    from (values ('USA', 'Americas'), ('CAN', 'Americas'), ('KEN', 'Africa')) as t(code, continent),
        generate_series(2018, 2019) as year"""
TRIPS = """
    create table public.trips (
        ride_id text primary key, started_at timestamp, ended_at timestamp,
        start_station_name text, start_station_id integer, start_lat numeric(4, 2), member_casual text
    );
    insert into public.trips values
        ('a', '2022-08-01 10:00', '2022-08-01 10:05', null, null, 41.954, 'casual'),
        ('b', '2022-08-01 11:00', '2022-08-01 11:10', 'Pier', 7, 41.9, 'member'),
        ('c', '2022-08-01 12:00', '2022-08-01 12:01', null, null, 42, 'casual')"""
# A package in the manner of those for dbt 0.19: an old version bound, and the old way to dispatch.
OLD_PACKAGE = {
    "dbt_project.yml": "{name: dbt_utils, version: '0.1.0', require-dbt-version: ['<0.20.0']}",
    "macros/columns.sql": """
        {% macro get_column_values(table, column) %}
            {% if not execute %}{{ return([]) }}{% endif %}
            {% set built = adapter.get_relation(table.database, table.schema, table.identifier) %}
            {% set found = run_query('select distinct ' ~ column ~ ' from ' ~ built ~ ' order by 1') %}
            {{ return(found.columns[0].values()) }}
        {% endmacro %}
        {% macro pivot(column, values) %}
            {{ return(adapter.dispatch('pivot', packages=['dbt_utils'])(column, values)) }}
        {% endmacro %}
        {% macro default__pivot(column, values) %}
            {% for value in values %}
                count(*) filter (where {{ column }} = '{{ value }}') as "{{ value }}"{{ ',' if not loop.last }}
            {% endfor %}
        {% endmacro %}""",
}
PROJECT = """\
name: health
version: '1.0.0'
config-version: 2
profile: default
vars:
  selected_country: USA
  selected_year: 2019
"""


@pytest.fixture(scope="module")
def hub():
    with Hub() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        server.publish("dbt-labs/dbt_utils", "0.6.6")
        server.serve("dbt-labs/dbt_utils/0.6.6", tarball(OLD_PACKAGE))
        yield server
        server.shutdown()


@pytest.fixture
def kernel(tmp_path, hub):
    with Kernel(tmp_path, env={"DBT_PACKAGE_HUB_URL": hub.url, "no_proxy": "127.0.0.1"}) as started:
        yield started


def write_file(kernel, path, text):
    kernel.run(f"%%writefile {path}\n{text}")


def profile(name, site, **changes):
    return yaml.safe_dump({name: {"target": "dev", "outputs": {"dev": site.output | changes}}})


def test_variables_a_package_tests_docs_hooks_and_an_operation(postgres, kernel, tmp_path):
    postgres.sql(COUNTRIES)
    kernel.run("%dbt init health")
    write_file(kernel, "health/dbt_project.yml", PROJECT)
    write_file(kernel, "health/profiles.yml", profile("default", postgres))
    kernel.run('%%model cases\nselect "iso_code", "total_cases", "new_cases" from covid_latest')
    kernel.run("%%model population\nselect * from population_prosperity")
    assert "2 success." in kernel.run("%dbt run").text

    kernel.run("""%%model chosen
        select * from {{ref('population')}} join {{ref('cases')}}
            on {{ref('cases')}}.iso_code = {{ref('population')}}.code
        where code = '{{ var("selected_country") }}' and year = '{{ var("selected_year") }}'""")
    kernel.run("%dbt run chosen\nrows = %dbt ref chosen\nsql = %dbt compile chosen")
    assert kernel.value("rows[['code', 'year', 'total_cases']].values.tolist()") == [
        ["USA", 2019, 900]
    ]
    compiled = kernel.value("str(sql)")
    assert f'"{postgres.database}"."main"."cases".iso_code' in compiled and "= '2019'" in compiled
    kernel.run("rows = %dbt show chosen --vars '{selected_country: KEN}'")
    assert kernel.value("rows.total_cases.tolist()") == [100]

    by_year = """%%model by_year
        select continent,
            {{ dbt_utils.pivot("population.year", dbt_utils.get_column_values(ref('population'), "year")) }}
        from {{ ref('population') }} group by continent"""
    write_file(
        kernel, "health/packages.yml", "packages: [{package: dbt-labs/dbt_utils, version: 0.6.6}]"
    )
    assert "dbt deps" in kernel.fail(by_year).error
    kernel.run("%dbt deps")
    kernel.run(by_year)
    kernel.run("%dbt run\nrows = %dbt ref by_year")
    assert kernel.value("list(rows)") == ["continent", "2018", "2019"]
    assert postgres.rows("by_year") == [("Africa", 1, 1), ("Americas", 2, 2)]

    kernel.run("""%%dbt yaml schema.yml
version: 2
models:
    - name: cases
      description: "The latest counts"
      columns:
          - name: iso_code
            tests: [unique, not_null]""")
    assert "2 pass." in kernel.run("%dbt test").text
    kernel.run("%dbt docs generate")
    catalog = json.loads((tmp_path / "health/target/catalog.json").read_text())
    assert list(catalog["nodes"]["model.health.cases"]["columns"])[-1] == "new_cases"

    postgres.sql("create table log (n serial, what text)")
    hook = {
        when: f"insert into main.log (what) values ('{when}')"
        for when in ("start", "pre", "post", "end")
    }
    hooks = {"on-run-start": hook["start"], "on-run-end": hook["end"]}
    hooks["models"] = {"+pre-hook": hook["pre"], "+post-hook": hook["post"]}
    write_file(kernel, "health/dbt_project.yml", PROJECT + yaml.safe_dump(hooks))
    kernel.run("%dbt run cases")
    kernel.run("""%%dbt macro note
        {% macro note(what) %}
            {% do run_query("insert into main.log (what) values ('" ~ what ~ "')") %}
        {% endmacro %}""")
    kernel.run("%dbt run-operation note --args '{what: asked}'")
    assert [what for _, what in postgres.rows("log")] == [*hook, "asked"]


def test_a_profile_in_its_own_folder_and_one_table(postgres, kernel, tmp_path):
    postgres.sql(TRIPS)
    (tmp_path / ".dbt").mkdir()
    settings = "name: trips\nconfig-version: 2\nversion: 1.0\nprofile: trips\n"
    write_file(
        kernel, "dbt_project.yml", settings + "models: {trips: {raw_trips: {+materialized: table}}}"
    )
    write_file(kernel, ".dbt/profile.yaml", profile("trips", postgres, schema="postgres"))
    assert (
        "There is a profile.yaml: rename it"
        in kernel.fail("%dbt --profiles-dir ./.dbt  debug").error
    )
    (tmp_path / ".dbt/profile.yaml").rename(tmp_path / ".dbt/profiles.yml")
    said = kernel.run("%dbt --profiles-dir ./.dbt  debug").text
    assert "schema: postgres" in said and "The connection works." in said
    assert postgres.output["password"] not in said

    kernel.run("""%%model raw_trips --profiles-dir ./.dbt
        SELECT ride_id, EXTRACT(EPOCH FROM trips.started_at - trips.ended_at) AS duration,
            COALESCE(start_station_name, 'Unknown') AS station, start_station_id, start_lat,
            (member_casual = 'member')::int AS member
        FROM trips""")
    said = kernel.run("%dbt --profiles-dir ./.dbt run").text
    assert "3 rows" in said and "1 success." in said
    assert postgres.relations()["postgres.raw_trips"] == "table"
    kernel.run("%%dbt -o rows --profiles-dir ./.dbt\nSELECT * FROM postgres.raw_trips ORDER BY 1;")
    assert kernel.value("[[str(value) for value in row] for row in rows.values[:2]]") == [
        ["a", "-300.000000", "Unknown", "<NA>", "41.95", "0"],
        ["b", "-600.000000", "Pier", "7", "41.90", "1"],
    ]


def test_each_typing_mistake_is_named_with_its_place(postgres, kernel):
    kernel.run("%dbt use shop")
    for line, cause in {
        '{{var("variable_name)}} as a': "never closed",
        "{{ var('year', 1) } as a": "closed with }}",
        "{{ var(\u201cyear\u201d) }} as a": "curly quotes",
        "\u2018USA\u2019 as a": "curly quotes",
        "'USA as a": "never closed",
    }.items():
        said = kernel.fail(f"%%model m\nselect 1 as n,\n{line}\nfrom pg_class").error
        assert f"this cell, line 3: {line}" in said and cause in said, said
        assert "limit" not in said and not (postgres.root / "models/m.sql").exists()
    write_file(
        kernel, "shop/dbt_project.yml", PROJECT.replace("  selected_year", "\tselected_year")
    )
    said = kernel.fail("%dbt run").error
    assert "dbt_project.yml, line 7" in said and "indented with a tab" in said
