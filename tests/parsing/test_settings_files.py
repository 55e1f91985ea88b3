"""vars.yml and `.env`. The expected values are those that dbt-core 1.12 gives."""

import builtins
import json
import os
from collections import OrderedDict
from types import MappingProxyType

import pytest

from sqlmagic_models import Project, SqlmagicError
from sqlmagic_models.frontends.cli import main


def rendered(project, jinja, **options):
    return project.query(f"select '{jinja}' as v", **options)["v"][0]


def test_vars_yml_is_read_below_the_command_s_vars_and_follows_edits(duck):
    duck.models(m="select {{ var('n', 1) }} as n")
    assert duck.project.show("m")["n"][0] == 1
    duck.write({"vars.yml": "vars: {n: 7}"})
    assert duck.project.show("m")["n"][0] == 7
    assert duck.project.show("m", vars={"n": 8})["n"][0] == 8
    duck.project.run()
    duck.write({"vars.yml": "vars: {shop: {n: 6}}"})
    assert list(duck.project.status()["why"]) == ["var n changed"]


def test_only_the_root_s_settings_read_vars_yml_and_only_the_root_s_file_counts(duck):
    duck.configure({"models": {"shop": {"+schema": "{{ var('s', 'unset') }}"}}})
    duck.profile(schema="{{ var('n', 'unset') }}")
    package = {"name": "kit", "models": {"kit": {"+schema": "{{ var('n', 'unset') }}"}}}
    read = "select '{{ var('n', 1) }} {{ var('q', 1) }} {{ var('w', 1) }} {{ this.schema }}'"
    duck.write(
        {
            "vars.yml": {"vars": {"n": 7, "s": "of_{{ target.name }}", "kit": {"q": 5}}},
            "models/m.sql": read,
            "dbt_packages/kit/dbt_project.yml": package,
            "dbt_packages/kit/vars.yml": "vars: {w: 3}",
            "dbt_packages/kit/models/k.sql": read,
        }
    )
    assert duck.project.show("m").iloc[0, 0] == "7 1 1 unset_of_dev"
    assert duck.project.show("k").iloc[0, 0] == "7 5 1 unset_unset"


@pytest.mark.parametrize(
    ("in_file", "in_project", "said"),
    [
        ("vars: {n: 7}", {"m": 1}, "Both vars.yml and dbt_project.yml set vars"),
        ("vars: [n]", {}, "Expected `vars:`"),
    ],
)
def test_vars_that_would_not_be_read_are_refused(duck, in_file, in_project, said):
    duck.configure({"vars": in_project})
    duck.write({"vars.yml": in_file})
    with pytest.raises(SqlmagicError, match=said):
        duck.project.parse()


@pytest.mark.parametrize(
    "kind", [OrderedDict, MappingProxyType, getattr(builtins, "frozendict", dict)]
)
def test_any_mapping_among_the_vars_is_a_dict_to_templates(duck, kind):
    given = kind({"v": [kind({"a": kind({"b": 1})})]})
    jinja = "{{ fromyaml(toyaml(var('v')))[0].a.b }} {{ tojson(var('v')) }}"
    assert rendered(duck.project, jinja, vars=given) == '1 [{"a": {"b": 1}}]'


def test_toyaml_fails_on_what_it_cannot_write_unless_it_has_a_default(duck):
    assert rendered(duck.project, "{{ toyaml(var('v'), 'other') }}", vars={"v": 1j}) == "other"
    with pytest.raises(SqlmagicError, match="toyaml"):
        rendered(duck.project, "{{ toyaml(var('v')) }}", vars={"v": 1j})


def test_dotenv_is_read_below_the_process_s_variables_and_changes_none(duck, monkeypatch):
    jinja = "{{ env_var('N', '1') }} {{ env_var('M', '1') }}"
    assert rendered(duck.project, jinja) == "1 1"
    before = dict(os.environ)
    duck.write({".env": b'\xef\xbb\xbfN=9\r\n# a comment\r\nexport M="${N} x"\r\n'})
    assert rendered(duck.project, jinja) == "9 9 x"
    assert os.environ == before
    monkeypatch.setenv("N", "2")
    assert rendered(duck.project, jinja) == "2 2 x"


def test_the_nearest_dotenv_counts_and_a_shell_starts_where_it_is(duck, monkeypatch, capsys):
    duck.write({"../.env": "N=above", ".env/bin/python": "", "../deploy/.env": "N=deploy"})
    monkeypatch.chdir(duck.root.parent / "deploy")
    assert rendered(duck.project, "{{ env_var('N') }}") == "above"
    main(["compile", "--inline", "select {{ env_var('N') }}", "--project-dir", str(duck.root)])
    assert "select deploy" in capsys.readouterr().out


def test_dotenv_sets_options_from_its_own_folder(duck, monkeypatch):
    outputs = dict.fromkeys(("one", "two", "three"), duck.output)
    duck.write({"profiles.yml": None, "kept/profiles.yml": {"shop": {"outputs": outputs}}})
    duck.write({".env": "DBT_PROFILES_DIR=kept\nDBT_TARGET=one"})
    with Project(duck.root) as project:
        assert rendered(project, "{{ target.name }}") == "one"
        duck.write({".env": "DBT_PROFILES_DIR=kept\nDBT_TARGET=two"})
        assert rendered(project, "{{ target.name }}") == "two"
        monkeypatch.setenv("DBT_TARGET", "three")
        assert rendered(project, "{{ target.name }}") == "three"
        assert rendered(project, "{{ target.name }}", target="one") == "one"


@pytest.mark.parametrize("line", ["N: swordfish", 'export N="swordfish'])
def test_a_variable_that_cannot_be_read_is_an_error_without_its_value(duck, line):
    duck.write({".env": f"source other things\n\n{line}\n"})
    with pytest.raises(SqlmagicError, match=r"value of N cannot be read(?s:.*)line 3") as raised:
        duck.project.parse()
    assert "swordfish" not in str(raised.value)


def test_a_vars_yml_that_is_meant_for_the_option_sets_nothing(duck):
    duck.write({"vars.yml": "n: 7"})
    assert rendered(duck.project, "{{ var('n', 1) }}") == "1"


def test_dotenv_cannot_send_artifacts_out_of_the_project(duck):
    duck.write({".env": "DBT_TARGET_PATH=../outside"})
    with pytest.raises(SqlmagicError, match="not inside the project"):
        duck.project.parse()
    assert not (duck.root.parent / "outside").exists()


def test_a_secret_in_dotenv_is_masked(duck, capsys):
    secret = "made-up-dotenv-secret"
    duck.write(
        {".env": f"DBT_ENV_SECRET_KEY={secret}\nDBT_ENV_CUSTOM_ENV_JOB=${{DBT_ENV_SECRET_KEY}}"}
    )
    duck.models(m="select cast('{{ env_var('DBT_ENV_CUSTOM_ENV_JOB') }}' as int) as n")
    duck.configure({"models": {"+materialized": "table"}})
    assert main(["run", "--debug", "--project-dir", str(duck.root)]) == 1
    written = [path.read_text() for path in (duck.root / "target").rglob("*.*") if path.is_file()]
    shown = "".join([*capsys.readouterr(), *written])
    assert "*****" in shown and secret not in shown
    manifest = json.loads((duck.root / "target/manifest.json").read_text())
    assert manifest["metadata"]["env"] == {"JOB": "*****"}


def test_postgres_takes_its_password_and_ssl_mode_from_dotenv(postgres):
    postgres.sql("create role from_dotenv login password 'made-up-password'")
    postgres.profile(user="from_dotenv", password="")
    postgres.write({".env": "PGPASSWORD=made-up-password"})
    assert postgres.project.query("select current_user as u")["u"][0] == "from_dotenv"
    postgres.write({".env": "PGPASSWORD=made-up-password\nPGSSLMODE=require"})
    with pytest.raises(SqlmagicError, match="SSL"):
        postgres.project.query("select 1")


def test_bigquery_signs_in_with_the_key_that_dotenv_names(duck, monkeypatch):
    monkeypatch.setattr("google.auth.default", lambda **_: pytest.fail("It is another account."))
    duck.output = {"type": "bigquery", "method": "oauth", "project": "p", "dataset": "d"}
    duck.profile(api_endpoint="http://127.0.0.1:1")
    duck.write({".env": "GOOGLE_APPLICATION_CREDENTIALS=absent.json"})
    with pytest.raises(SqlmagicError, match="Cannot read `keyfile`"):
        duck.project.query("select 1")
