"""The options and variables that a CI script for dbt passes."""

import json

import pytest

from sqlmagic_models import Project, SqlmagicError
from sqlmagic_models.frontends.cli import main


@pytest.fixture
def shell(duck, monkeypatch, capsys):
    duck.models(m="{{ log('a detail') }} select 1 as n")
    duck.write({"seeds/s.csv": "n\n1\n"})
    outputs = {"dev": duck.output, "test": duck.output | {"schema": "other"}}
    duck.write({"profiles.yml": {"shop": {"target": "dev", "outputs": outputs}}})
    monkeypatch.chdir(duck.root)

    def run(line, *more, code=0):
        exit_code = main([*line.split(), *more])
        output = "".join(capsys.readouterr())
        assert exit_code == code, output
        return output

    return run


def test_a_variable_s_newer_name_wins(shell, duck, monkeypatch):
    monkeypatch.setenv("DBT_TARGET", "dev")
    monkeypatch.setenv("DBT_ENGINE_TARGET", "test")
    shell("run")
    assert list(duck.relations()) == ["other.m"]


def test_resource_types_from_a_variable_or_misspelt(shell, duck, monkeypatch):
    assert "Did you mean 'seed'" in shell("build --exclude-resource-type seeds", code=2)
    monkeypatch.setenv("DBT_EXCLUDE_RESOURCE_TYPES", "seed unit_test")
    shell("build")
    assert list(duck.relations()) == ["main.m"]


def test_a_value_before_the_verb_is_not_taken_for_it(shell):
    output = shell("--log-level debug --no-use-colors -t test run")
    assert "a detail" in output and "Finished on test" in output


def test_a_switch_can_undo_its_variable(shell, duck, monkeypatch):
    duck.models(m="select * from {{ ref('s') }}")
    for name in ("QUIET", "EMPTY", "FAIL_FAST", "DEBUG"):
        monkeypatch.setenv(f"DBT_{name}", "true")
    assert "PASS=2" in shell("build --no-quiet --no-empty --no-fail-fast --no-debug")
    assert duck.rows("m") == [(1,)]


@pytest.mark.parametrize("verb", ["deps", "debug", "parse", "ls", "show m", "compile", "clean"])
def test_one_set_of_options_suits_every_verb(shell, monkeypatch, verb):
    monkeypatch.setenv("DBT_LOG_FORMAT", "default")
    shell(f"--fail-fast --no-defer --show-all-deprecations {verb} --threads 2")


def test_warn_error_options_are_never_passed_over(shell, monkeypatch):
    every = json.dumps({"error": "all", "warn": ["Deprecations"]})
    assert "matches nothing" in shell("run nope --warn-error-options", every, code=2)
    shell("run nope --warn-error-options", "{silence: [NothingToDo], error: [Deprecations]}")
    monkeypatch.setenv("DBT_WARN_ERROR_OPTIONS", "{include: [LogTestResult]}")
    assert "cannot single out LogTestResult" in shell("run", code=2)


def test_python_finds_the_project_of_the_variable(duck, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SqlmagicError):
        Project()
    monkeypatch.setenv("DBT_PROJECT_DIR", str(duck.root))
    assert Project().root == duck.root


@pytest.mark.parametrize("flags", [{"warn_error": True}, {"warn_error_options": {"error": "all"}}])
def test_a_project_can_make_errors_of_warnings(shell, duck, monkeypatch, flags):
    duck.models(m="{{ exceptions.warn('mind this') }} select 1 as n")
    shell("run")
    duck.configure({"flags": flags})
    assert "mind this" in shell("run", code=1)
    monkeypatch.setenv("DBT_WARN_ERROR", "false")
    shell("run")


def test_a_project_can_fail_fast_and_name_warnings(shell, duck):
    duck.models(a="select nothing")
    duck.configure({"flags": {"fail_fast": True, "warn_error_options": {"error": ["Some"]}}})
    assert "SKIP=1" in shell("run --threads 1", code=1)
    assert "SKIP=0" in shell("run --threads 1 --no-fail-fast", code=1)


def test_the_hint_to_failing_rows_names_another_target(shell, duck):
    duck.write({"tests/t.sql": "select 1 as n"})
    assert "failures t --target test" in shell("test -t test", code=1)
    assert "--target" not in shell("test", code=1)


def test_print_can_be_silenced(shell, duck, monkeypatch):
    duck.write({"macros/greet.sql": "{% macro greet() %}{{ print('hello') }}{% endmacro %}"})
    assert "hello" in shell("run-operation greet --threads 2 --quiet")
    assert "hello" not in shell("run-operation greet --no-print")
    monkeypatch.setenv("DBT_PRINT", "false")
    assert "hello" not in shell("run-operation greet")


def test_a_build_can_show_its_seeds(shell, duck):
    duck.write({"seeds/s.csv": "fruit\nquince\n"})
    assert "quince" in shell("build --show")
    assert "quince" not in shell("build")


def test_a_retry_takes_another_run_only_when_told_on_the_line(shell, duck, monkeypatch):
    duck.models(m="select misspelt")
    shell("run -t test --target-path kept", code=1)
    duck.models(m="select 1 as n")
    monkeypatch.setenv("DBT_STATE", "kept")
    assert "target/run_results.json" in shell("retry", code=2)
    shell("retry --state kept")
    assert list(duck.relations()) == ["other.m"]
