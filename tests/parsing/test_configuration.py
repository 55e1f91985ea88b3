"""dbt_project.yml, profiles.yml and properties, and what a broken file does."""

import json

import pytest

from sqlmagic_models import Project, SqlmagicError
from tests.support.site import statuses


def manifest(site, **options):
    site.project.parse(**options)
    return json.loads((site.root / "target/manifest.json").read_text())


def test_configs_combine_from_the_project_to_the_file(duck):
    duck.configure(
        {
            "models": {
                "+tags": "all",
                "shop": {
                    "materialized": "table",
                    "+meta": {"a": 1, "b": 1},
                    "+post-hook": "select 1",
                    "+grants": {"select": ["one"], "insert": "one"},
                    "marts": {
                        "+schema": "marts",
                        "+enabled": "{{ (target.name == 'dev') | as_bool }}",
                    },
                },
            }
        }
    )
    duck.write(
        {
            "models/marts/a.sql": "{{ config(meta={'b': 3}, post_hook='select 2', grants={'+select': 'two', 'insert': []}) }}",
            "models/s.yml": {
                "models": [
                    {
                        "name": "a",
                        "config": {
                            "materialized": "view",
                            "tags": ["own"],
                            "meta": {"b": 2, "c": 2},
                        },
                    }
                ]
            },
        }
    )
    node = manifest(duck)["nodes"]["model.shop.a"]
    config = node["config"]
    assert node["relation_name"] == '"shop"."main_marts"."a"'
    assert (config["materialized"], node["tags"]) == ("view", ["all", "own"])
    assert config["meta"] == {"a": 1, "b": 3, "c": 2}
    assert [hook["sql"] for hook in config["post-hook"]] == ["select 1", "select 2"]
    assert config["grants"] == {"select": ["one", "two"], "insert": []}


def test_the_root_project_has_the_last_word_on_a_package(duck):
    duck.configure({"models": {"kit": {"+materialized": "table"}}})
    duck.write(
        {
            "dbt_packages/kit/dbt_project.yml": "name: kit\nmodels: {+alias: tool}",
            "dbt_packages/kit/models/k.sql": "{{ config(materialized='view') }} select 1 as n",
            "models/a.sql": "select * from {{ ref('kit', 'k') }} join {{ ref('k') }} as b using (n)",
        }
    )
    duck.project.run()
    assert duck.relations() == {"main.tool": "table", "main.a": "view"}


def test_names_come_from_overridable_macros(duck):
    duck.models(a="{{ config(schema='s', alias='x') }} select 1", b="select * from {{ ref('a') }}")
    duck.write(
        {
            "macros/names.sql": """
                {% macro generate_schema_name(custom, node) %} {{ custom or 'home' }} {% endmacro %}
                {% macro generate_alias_name(custom, node) %}{{ var('p') }}{{ custom or node.name }}{% endmacro %}
            """
        }
    )
    duck.project.run(vars={"p": "t_"})
    assert set(duck.relations()) == {"s.t_x", "home.t_b"}


def test_targets_and_where_profiles_are_found(duck, tmp_path, monkeypatch):
    def profile(schema):
        prod = {
            "type": "duckdb",
            "schema": "{{ env_var('SHOP_SCHEMA') }}",
            "threads": "{{ '3' | as_number }}",
        }
        outputs = {
            "dev": {"type": "duckdb", "schema": schema},
            "prod": prod,
            "far": {"type": "snowflake"},
        }
        return {"shop": {"target": "dev", "outputs": outputs}}

    def schema(project=duck.project, **options):
        return project.compile(inline="{{ target.schema }}:{{ target.threads }}", **options)

    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("SHOP_SCHEMA", "live")
    duck.write({f"../{folder}/profiles.yml": profile(folder) for folder in (".dbt", "env", "flag")})
    assert schema() == "main:2"
    duck.write({"profiles.yml": None})
    assert schema() == ".dbt:1"
    monkeypatch.setenv("DBT_PROFILES_DIR", str(tmp_path / "env"))
    assert [schema(), schema(profiles_dir=tmp_path / "flag")] == ["env:1", "flag:1"]
    assert [schema(Project(duck.root, target="prod")), schema()] == ["live:3", "env:1"]
    with pytest.raises(SqlmagicError, match="unsupported type 'snowflake'"):
        schema(target="far")
    with pytest.raises(SqlmagicError, match="Did you mean 'prod'"):
        schema(target="prd")


def test_a_project_in_old_spellings(duck):
    duck.configure(
        {"source-paths": ["sql"], "tests": {"+severity": "warn"}, "require-dbt-version": "<0.19.0"}
    )
    duck.write(
        {
            "data/fruit.csv": "name\napple\napple\n",
            "sql/a.sql": "select {{ kit.one() }} as n from {{ ref('fruit') }}",
            "sql/s.yml": {
                "models": [{"name": "fruit", "columns": [{"name": "name", "tests": ["unique"]}]}]
            },
            "dbt_modules/kit/dbt_project.yml": "name: kit",
            "dbt_modules/kit/macros/m.sql": "{% macro one() %}1{% endmacro %}",
        }
    )
    assert statuses(duck.project.build()) == {
        "fruit": "success",
        "unique_fruit_name": "warn",
        "a": "success",
    }


def test_sources(duck):
    duck.sql("create schema landing; create table landing.orders_v2 as select 1 as id")
    table = {
        "name": "orders",
        "identifier": "orders_v2",
        "columns": [{"name": "id", "data_tests": ["unique"]}],
    }
    source = {"name": "raw", "schema": "{{ var('raw', 'landing') }}", "tables": [table]}
    duck.write({"models/s.yml": {"sources": [source]}})
    duck.models(
        a="select * from {{ source('raw', 'orders') }}", b="from {{ source('raw', 'order') }}"
    )
    results = duck.project.build(no_raise=True)
    assert statuses(results) == {
        "source_unique_raw_orders_id": "pass",
        "a": "success",
        "b": "error",
    }
    assert "Did you mean 'raw.orders'" in results.set_index("name").loc["b", "message"]


def test_generic_tests_have_the_ids_that_dbt_gives_them(duck):
    """The ids are those of dbt-core 1.11 for this YAML."""
    duck.configure({"name": "p1"})
    duck.models(m="select 1", v="select 1")
    values = [1, 2, 3, 4444444444444, 55555555555555555, 66666666666666666, 777777777777]
    tests = [
        {"not_null": {"config": {"severity": "warn"}}},
        {"relationships": {"to": "ref('v')", "field": "id"}},
        {"accepted_values": {"arguments": {"values": values, "quote": False}}},
        {"accepted_values": {"name": "my_named", "values": [1, 2]}},
    ]
    duck.write(
        {
            "models/s.yml": {
                "models": [{"name": "m", "columns": [{"name": "id", "data_tests": tests}]}]
            }
        }
    )
    nodes = manifest(duck)["nodes"]
    assert {key[-10:]: node["alias"] for key, node in nodes.items() if key.startswith("test")} == {
        "41ed50364b": "not_null_m_id",
        "ccb446a97b": "relationships_m_id__id__ref_v_",
        "2bcbf37074": "accepted_values_m_78726f11e3fae3d0fe52d3463b451faf",
        "38ad33dbff": "my_named",
    }


def test_descriptions_use_docs_blocks(duck):
    duck.models(a="select 1")
    duck.write(
        {
            "models/docs.md": "It's prose\n{% docs about %}\nAll of it.\n{% enddocs %}",
            "models/s.yml": {"models": [{"name": "a", "description": "{{ doc('about') }}"}]},
        }
    )
    assert manifest(duck)["nodes"]["model.shop.a"]["description"] == "All of it."


def test_model_versions(duck):
    duck.models(v_v1="select 1 as n", v="select 2 as n", v_v3="select 3 as n")
    duck.models(a="select * from {{ ref('v') }} union all select * from {{ ref('v', v=1) }}")
    columns = [{"name": "n", "data_tests": ["not_null"]}]
    versions = [{"v": 1, "columns": [{"include": "all", "exclude": ["n"]}]}, {"v": 2}, {"v": 3}]
    duck.write(
        {
            "models/s.yml": {
                "models": [
                    {"name": "v", "latest_version": 2, "columns": columns, "versions": versions}
                ]
            }
        }
    )
    assert set(duck.project.build()["name"]) == {
        "v.v1",
        "v.v2",
        "v.v3",
        "a",
        "not_null_v_v2_n",
        "not_null_v_v3_n",
    }
    assert set(duck.relations()) == {"main.v_v1", "main.v_v2", "main.v_v3", "main.a"}
    assert duck.rows("a") == [(1,), (2,)]
    assert duck.project.ls("version:old")["name"].tolist() == ["v.v1"]


def test_private_models_and_groups(duck):
    duck.write({"models/s.yml": {"groups": [{"name": "money", "owner": {"name": "Finance"}}]}})
    duck.models(
        secret="{{ config(group='money', access='private') }} select 1",
        inside="{{ config(group='money') }} from {{ ref('secret') }}",
        outside="from {{ ref('secret') }}",
        stray="{{ config(group='mony') }} select 1",
    )
    assert duck.project.ls().set_index("name")["problem"].to_dict() == {
        "inside": "",
        "outside": "The model 'secret' is private to the group 'money'.",
        "secret": "",
        "stray": "There is no group 'mony'.",
    }


def test_a_disabled_model_takes_its_tests_along_and_yields_its_name(duck):
    off = "{{ config(enabled=false) }} select 0 as n"
    duck.write({"models/old/a.sql": off, "models/a.sql": "select 1 as n", "models/b.sql": off})
    duck.models(c="from {{ ref('b') }}")
    duck.write(
        {
            "models/s.yml": {
                "models": [{"name": "b", "data_tests": [{"unique": {"column_name": "n"}}]}]
            }
        }
    )
    results = duck.project.build(no_raise=True)
    assert statuses(results) == {"a": "success", "c": "error"}
    assert "The model 'b' is disabled." in results.set_index("name").loc["c", "message"]
    assert duck.rows("a") == [(1,)]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"models/bad.sql": "select\n{{ ref('good' }}"}, r"(?s)Invalid Jinja.*bad\.sql, line 2"),
        ({"models/bad.sql": "select {{ ref(\u2018good\u2019) }}"}, "curly quotes"),
        ({"models/bad.sql": "from {{ ref('god') }}"}, "Did you mean 'good'"),
        ({"models/bad.sql": "from {{ ref('child') }}"}, "bad -> child -> bad"),
        ({"models/bad.sql": "{{ config(enabled='no') }}"}, "`enabled` cannot be 'no'"),
        ({"models/bad.sql": "select 'é'".encode("cp1252")}, "not UTF-8"),
        ({"models/again/bad.sql": "select 2"}, "defined twice"),
        ({"seeds/bad.csv": "a\n1\n"}, "defined twice"),
        ({"models/twin.sql": "{{ config(alias='BAD') }} select 1"}, "would be built as"),
        (
            {"models/s.yml": "models:\n  - name: bad\n\tconfig: {}"},
            r"(?s)with a tab.*s\.yml, line 3",
        ),
        (
            {"models/s.yml": "models:\n  - name: bad\n    columns: [id]"},
            r"(?s)`columns` must be a list.*line 3",
        ),
        (
            {"models/s.yml": "models: [{name: bad, description: '{{ doc(\"x\") }}'}]"},
            "no docs block",
        ),
        ({"models/s.yml": "models: [{name: bad}, {name: bad}]"}, "described twice"),
        (
            {"models/bad.sql": None, "models/bad.py": "def model(dbt, session:"},
            "Invalid Python",
        ),
    ],
)
def test_a_broken_model_blocks_only_itself_and_its_descendants(duck, files, cause):
    duck.models(good="select 1", bad="select 1", child="from {{ ref('bad') }}")
    duck.write(files)
    with pytest.raises(SqlmagicError, match=cause):
        duck.project.run()
    assert duck.relations() == {"main.good": "view"}
    assert statuses(duck.project.run("good")) == {"good": "success"}


def test_parse_reports_every_problem(duck):
    duck.models(a="{{ ref('z') }}")
    duck.write(
        {"macros/m.sql": "{% macro unused() %}{% if %}{% endmacro %}", "models/s.yml": "a: 'b"}
    )
    with pytest.raises(SqlmagicError, match="has 3 problems"):
        duck.project.parse()


def test_broken_yaml_fails_a_whole_build_even_if_it_names_no_model(duck):
    duck.models(a="select 1")
    duck.write({"models/s.yml": "sources: ["})
    with pytest.raises(SqlmagicError, match="Invalid YAML"):
        duck.project.build()


def test_a_test_that_cannot_run_is_an_error(duck):
    duck.models(a="select 1 as n")
    tests = ["uniqe", {"relationships": {"to": "ref('gone')", "field": "n"}}, "accepted_values"]
    duck.write(
        {
            "models/s.yml": {
                "models": [{"name": "a", "columns": [{"name": "n", "data_tests": tests}]}]
            }
        }
    )
    results = duck.project.build(no_raise=True)
    assert sorted(results["status"]) == ["error", "error", "error", "success"]
    assert "Did you mean 'unique'" in "".join(results["message"])


def test_yaml_and_configs_for_nothing_are_warned_of(duck, caplog):
    duck.models(orders="select 1")
    duck.configure({"models": {"shop": {"mart": {"+materialized": "table"}}}})
    duck.write({"models/s.yml": {"models": [{"name": "order"}]}})
    duck.project.parse()
    assert "describes 'order', which does not exist. Did you mean 'orders'?" in caplog.text
    assert "models.shop.mart applies to nothing" in caplog.text
    with pytest.raises(SqlmagicError):
        duck.project.parse(warn_error=True)


@pytest.mark.parametrize(
    "text",
    [
        "[" * 100_000,
        "a: &a [*a]",
        "a0: &a0 [x, x]\n"
        + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40)),
    ],
    ids=["deep", "circular", "exponential"],
)
def test_yaml_past_the_limits_is_refused(duck, text):
    duck.write({"models/s.yml": text})
    with pytest.raises(SqlmagicError, match=r"past the limit|nesting depth"):
        duck.project.parse()


def test_files_as_editors_save_them(duck):
    duck.write(
        {
            "models/my földer/A.SQL": "\ufeffselect 1 as n\r\n".encode(),
            "models/s.YAML": "\ufeff---\r\nmodels:\r\n  - name: A\r\n    config: {alias: b}\r\n".encode(),
            "models/.ipynb_checkpoints/A-checkpoint.sql": "select 2",
            "models/blank.sql": " \n",
            "models/notes.sql": "not SQL",
            ".dbtignore": "notes.*",
        }
    )
    (duck.root / "models/loop").symlink_to(duck.root / "models")
    duck.project.run()
    assert duck.relations() == {"main.b": "view"}


def test_keys_that_look_like_slips_are_warned_of(duck, caplog):
    duck.project.model("a", "{{ config(uniqe_key='n', owner='me') }} select 1 as n")
    assert "`uniqe_key`, which does nothing. Did you mean `unique_key`?" in caplog.text
    duck.write(
        {
            "models/s.yml": {
                "source": [],
                "models": [{"name": "a", "columns": [{"name": "n", "data_test": ["unique"]}]}],
            }
        }
    )
    duck.project.parse()
    assert "Did you mean `sources`?" in caplog.text
    assert "Did you mean `data_tests`?" in caplog.text
    assert "owner" not in caplog.text


def test_a_misspelled_materialization_is_not_saved(duck):
    with pytest.raises(SqlmagicError, match="Did you mean 'table'"):
        duck.project.model("a", "{{ config(materialized='tabel') }} select 1")
    assert not (duck.root / "models/a.sql").exists()


def test_a_parent_that_was_never_built_is_named(site):
    site.models(a="select 1", b="select * from {{ ref('a') }}")
    with pytest.raises(SqlmagicError, match=r"'a' has not been built\. Try: %dbt build \+a"):
        site.project.run("b")


def test_a_package_may_be_the_folder_above(duck):
    duck.write(
        {"../dbt_project.yml": "name: kit", "../macros/m.sql": "{% macro one() %}1{% endmacro %}"}
    )
    duck.write({"packages.yml": "packages: [{local: ../}]"})
    duck.models(a="select {{ kit.one() }} as n")
    with pytest.raises(SqlmagicError, match="dbt deps"):
        duck.project.show("a")
    duck.project.deps()
    assert duck.project.show("a")["n"].tolist() == [1]


def test_a_package_is_named_with_the_vars_of_the_project_that_holds_the_macro(duck):
    duck.configure({"vars": {"shop": {"prefix": "ours"}}})
    duck.write(
        {
            "macros/names.sql": "{% macro generate_schema_name(custom, node) %}"
            "{{ var('prefix', 'none') }}_{{ custom or node.name }}{% endmacro %}",
            "dbt_packages/kit/dbt_project.yml": "name: kit\nvars: {prefix: theirs}",
            "dbt_packages/kit/models/a.sql": "select 1",
            "dbt_packages/kit/models/b.sql": "{{ config(schema='x') }} select 1",
        }
    )
    assert [node["schema"] for node in manifest(duck)["nodes"].values()] == ["ours_a", "ours_x"]


def test_a_version_adds_to_the_config_of_its_model(duck):
    shared = {"tags": ["all"], "post_hook": ["select 1"], "grants": {"select": ["a"]}}
    own = {"tags": ["old"], "post_hook": ["select 2"], "grants": {"insert": ["b"]}}
    model = {
        "name": "m",
        "config": shared,
        "tests": [{"unique": {"column_name": "id"}}],
        "versions": [{"v": 1, "config": own, "data_tests": [{"not_null": {"column_name": "id"}}]}],
    }
    duck.write({"models/m_v1.sql": "select 1 as id", "models/m.yml": {"models": [model]}})
    built, test = manifest(duck)["nodes"].values()
    assert built["tags"] == ["old", "all"]
    assert built["config"]["grants"] == {"select": ["a"], "insert": ["b"]}
    assert [hook["sql"] for hook in built["config"]["post-hook"]] == ["select 2", "select 1"]
    assert test["name"] == "not_null_m_v1_id"

    duck.write({"models/m.yml": {"models": [model | {"versions": [{"v": 1, "config": "x"}]}]}})
    with pytest.raises(SqlmagicError, match="`config` must be a mapping"):
        duck.project.parse()


def test_a_test_lists_its_sources_before_its_refs(duck):
    link = {"relationships": {"to": "ref('m')", "field": "id"}}
    table = {"name": "t", "columns": [{"name": "id", "data_tests": [link]}]}
    duck.models(m="select 1 as id")
    duck.write({"models/s.yml": {"sources": [{"name": "s", "tables": [table]}]}})
    _, test = manifest(duck)["nodes"].values()
    assert test["depends_on"]["nodes"] == ["source.shop.s.t", "model.shop.m"]


def test_a_tables_loaded_at_field_beats_its_sources_query(duck):
    duck.sql("create table t as select timestamp '2000-01-01' as seen")
    config = {
        "loaded_at_query": "select now()",
        "freshness": {"warn_after": {"count": 1, "period": "day"}},
    }
    table = {"name": "t", "config": {"loaded_at_field": "seen"}}
    duck.write(
        {"models/s.yml": {"sources": [{"name": "main", "config": config, "tables": [table]}]}}
    )
    assert duck.project.source_freshness()["status"].tolist() == ["warn"]


@pytest.mark.parametrize(
    ("enabled", "described_in", "tagged"),
    [
        (False, "", ["model.shop.m"]),
        (False, "dbt_packages/kit/", ["model.shop.m"]),
        (True, "", ["model.shop.m"]),
        (True, "dbt_packages/kit/", ["model.kit.m"]),
    ],
)
def test_a_model_with_the_name_of_one_in_a_package(duck, enabled, described_in, tagged):
    duck.configure({"models": {"kit": {"+enabled": enabled, "+schema": "kit"}}})
    column = {"name": "id", "data_tests": ["unique"]}
    duck.write(
        {
            "models/m.sql": "select 1 as id",
            "dbt_packages/kit/dbt_project.yml": "name: kit",
            "dbt_packages/kit/models/m.sql": "select 2 as id",
            f"{described_in}models/m.yml": {
                "models": [{"name": "m", "config": {"tags": "yaml"}, "columns": [column]}]
            },
        }
    )
    assert [key for key, node in manifest(duck)["nodes"].items() if node["tags"]] == tagged
    assert statuses(duck.project.build())["unique_m_id"] == "pass"


def test_a_later_config_call_is_recorded_as_dbt_records_it(duck):
    duck.models(m="{{ config(tags='a') }}{{ config(pre_hook='select 1') }} select 1")
    written = manifest(duck)["nodes"]["model.shop.m"]["unrendered_config"]
    assert written == {"tags": "a", "pre-hook": ["select 1"]}


def test_a_block_of_yaml_loses_its_last_line_end_unless_it_is_a_description(duck):
    source = """
        sources:
          - name: s
            description: |
              Made up.
            schema: >
              raw
            tables: [{name: t, columns: [{name: id, steward: me}]}]
    """
    duck.write({"models/s.yml": source})
    [table] = manifest(duck)["sources"].values()
    assert (table["schema"], table["source_description"]) == ("raw", "Made up.\n")
    assert table["columns"]["id"]["steward"] == "me"


def test_a_unit_test_lies_in_the_folder_of_its_yaml(duck):
    test = {"name": "u", "model": "m", "given": [], "expect": {"rows": []}}
    duck.write({"models/a/m.sql": "select 1", "models/b/u.yml": {"unit_tests": [test]}})
    assert manifest(duck)["unit_tests"]["unit_test.shop.m.u"]["fqn"] == ["shop", "b", "m", "u"]


@pytest.mark.parametrize(("upper", "is_warned_of"), [("<2.0.0", False), ("<1.5.0b1", True)])
def test_a_required_dbt_version_may_be_a_prerelease(duck, caplog, upper, is_warned_of):
    duck.configure({"require-dbt-version": [">=1.0.0-rc1", upper]})
    duck.project.parse()
    assert ("another version of dbt" in caplog.text) is is_warned_of
