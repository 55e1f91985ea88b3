"""`sqlmagic`: what it prints where, and its exit codes."""

import json
import subprocess
import sys

import pytest

from sqlmagic_models.commands import VERBS
from sqlmagic_models.frontends.cli import main


@pytest.fixture
def shell(duck, monkeypatch, capsys):
    duck.models(m="select 9007199254740993 as n, 1.10 as d union all select null, null")
    monkeypatch.chdir(duck.root / "models")  # the project is found from below

    def run(*words):
        code = main(words)
        return code, *capsys.readouterr()

    return run


def test_exit_codes_are_dbt_s(shell, duck):
    assert shell("run", "m")[0] == 0
    duck.write({"tests/fails.sql": "select 1"})
    code, _, error = shell("test")
    assert code == 1 and "sqlmagic failures fails" in error and "%dbt" not in error
    assert shell("test", "--no-raise")[0] == 0
    for misuse in (["run", "--nope"], ["nope"], ["ref"], ["run", "--target", "nope"]):
        assert shell(*misuse)[0] == 2
    code, output, _ = shell("run", "nothing")
    assert code == 0 and "matches nothing" in output
    assert shell("run", "nothing", "--warn-error")[0] == 2
    duck.profile(path="absent/folder/x.duckdb")
    assert (shell("debug")[0], shell("run")[0]) == (1, 2)


def test_only_data_goes_to_standard_output(shell, duck):
    source = {"name": "s", "schema": "main", "tables": [{"name": "m"}]}
    duck.write({"models/sources.yml": {"sources": [source]}})
    shell("build")
    for verb in (["ref", "m"], ["show", "m"], ["source", "s", "m"], ["query", "from m"]):
        _, output, said = shell(*verb, "--output", "csv")
        assert output == "n,d\n9007199254740993,1.10\n,\n"
        assert "2 rows, on dev (duckdb)" in said
    assert json.loads(shell("ref", "m", "--output", "json")[1]) == [
        {"n": 9007199254740993, "d": "1.10"},
        {"n": None, "d": None},
    ]
    assert shell("ref", "m")[1].split() == ["n", "d", "9007199254740993", "1.10", "NULL", "NULL"]
    assert shell("ls", "m")[1] == "shop.m\n"
    assert shell("compile", "m")[1].startswith("select 9007")
    assert "success" in shell("results")[1]


def test_the_ways_to_write_a_selection_agree(shell, duck):
    duck.models(a="select 1", b="select 1")
    forms = ["ls a b", "ls -s a b", "ls --models a -m b", "list --exclude m", "-q ls --select=a b"]
    assert {shell(*form.split())[1] for form in forms} == {"shop.a\nshop.b\n"}


def test_progress_as_json(shell, duck):
    duck.models(bad="select nope")
    lines = shell("run", "--log-format", "json")[1].splitlines()
    events = [json.loads(line)["info"] for line in lines]
    assert [" bad " in event["msg"] for event in events if event["level"] == "error"] == [True]


def test_help_and_version(shell):
    for name in (name for name, verb in VERBS.items() if not verb.takes_cell):
        code, output, _ = shell(*name.split(), "--help")
        assert code == 0 and output.startswith(f"Usage: sqlmagic {name} ")
    assert "build" in shell()[1]
    assert shell("--version")[1].startswith("sqlmagic-models ")


def test_outside_a_project(shell, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code, _, error = shell("run")
    assert code == 2 and "sqlmagic init NAME" in error
    assert shell("query", "select 1 as n", "--output", "csv")[1] == "n\n1\n"
    assert shell("init", "new")[0] == shell("debug", "--project-dir", "new")[0] == 0
    monkeypatch.setenv("DBT_PROJECT_DIR", "shop")
    assert shell("ls")[1] == "shop.m\n"


def test_parse_loads_nothing_heavy(duck):
    duck.models(m="select 1")
    duck.write({"seeds/raw.csv": "n\n1\n"})
    script = "import sys; from sqlmagic_models.frontends.cli import main; main(['parse']); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script], cwd=duck.root, text=True)
    heavy = {"pandas", "pyarrow", "numpy", "duckdb", "psycopg2", "sqlglot", "agate", "IPython"}
    assert "Found 1 model" in output and not heavy & set(output.split())
    assert (duck.root / "target/manifest.json").exists()


def test_printed_values_are_true_and_not_python_s(shell):
    sql = (
        "select 0::decimal(18, 9) as zero, 'nan'::double as nan, null::double as absent,"
        " '-inf'::double as low, 0.1::float as narrow, 'a'::blob as bytes, [1.5, null] as list"
    )
    assert shell("query", sql, "--output", "csv")[1].splitlines()[1] == (
        '0.000000000,NaN,,-Infinity,0.1,\\x61,"[""1.5"", null]"'
    )
    [row] = json.loads(shell("query", sql, "--output", "json")[1])
    assert [*row.values()] == ["0.000000000", "NaN", None, "-Infinity", 0.1, "\\x61", ["1.5", None]]
    assert shell("query", sql)[1].splitlines()[1].split()[:3] == ["0.000000000", "NaN", "NULL"]


def test_json_loses_no_column_to_a_namesake(postgres, capsys):
    words = ["query", "select 1 as n, 2 as n", "--output", "json"]
    assert main([*words, "--project-dir", str(postgres.root)]) == 2
    assert "Several columns are named 'n'" in capsys.readouterr().err
