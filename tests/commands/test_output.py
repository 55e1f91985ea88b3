"""`--output json` and `csv`: every verb prints its result, and nothing else, on standard output."""

import csv
import io
import json
import shutil

import pytest

from sqlmagic_models.commands import VERBS
from sqlmagic_models.frontends.cli import main

# The words after each verb, and a column that its result must have if it has any rows.
LINES = {
    "build": ("", "status"),
    "clean": ("", None),
    "clone": ("--state state", "status"),
    "compile": ("", "status"),
    "cost": ("m", "rows"),
    "dag": ("", "result"),
    "debug": ("", None),
    "deps": ("", None),
    "describe": ("m", "nulls"),
    "diff": ("edited", "change"),
    "docs": ("m", "result"),
    "docs generate": ("", None),
    "docs serve": ("--stop", None),
    "failures": ("m", "failed_test"),
    "history": ("m", "version"),
    "lineage": ("m", "how"),
    "ls": ("", "unique_id"),
    "mv": ("m renamed", None),
    "parse": ("", None),
    "query": ("from(values(1))t(n)", "n"),
    "ref": ("m", "n"),
    "results": ("", "status"),
    "retry": ("", "status"),
    "run": ("", "status"),
    "run-operation": ("noisy", None),
    "seed": ("--show", "status"),
    "show": ("loud", "n"),
    "snapshot": ("", "status"),
    "source": ("raw m", "n"),
    "source freshness": ("", "status"),
    "status": ("", "why"),
    "test": ("", "status"),
    "undo": ("m", None),
}
# These open a project, or need a notebook's queries.
WITHOUT_OUTPUT = {"init", "use", "promote"}
SHELL_VERBS = sorted({n for n, verb in VERBS.items() if not verb.takes_cell} - WITHOUT_OUTPUT)


@pytest.fixture
def built(duck, monkeypatch):
    table = {"name": "m", "loaded_at_field": "now()"}
    table["freshness"] = {"warn_after": {"count": 1, "period": "day"}}
    duck.write(
        {
            "seeds/s.csv": "n\n1\n",
            "macros/noisy.sql": "{% macro noisy() %}{{ print('a') ~ log('b', true) }}{% endmacro %}",
            "models/loud.py": "def model(dbt, session):\n    print('c')\n    return dbt.ref('s')",
            "models/raw.yml": {"sources": [{"name": "raw", "schema": "main", "tables": [table]}]},
            "snapshots/h.sql": "{% snapshot h %}{{ config(unique_key='n', strategy='check',"
            " check_cols='all') }} select 1 as n {% endsnapshot %}",
            "tests/fails.sql": "{{ noisy() }} from {{ ref('m') }}",
        }
    )
    duck.models(edited="select 1 as n")
    duck.project.model("m", "select 1 as n")
    duck.project.model("m", "{{ noisy() }} {{ config(tags=['a', 'b']) }} select 2 as n, null as k")
    duck.project.compile(target_path="state", no_raise=True)
    duck.project.build(no_raise=True)
    duck.models(edited="select 2 as n")
    duck.project.close()
    monkeypatch.chdir(duck.root)
    return duck.root


@pytest.mark.parametrize("verb", SHELL_VERBS)
def test_standard_output_holds_only_the_result(built, capfd, verb):
    words, column = LINES[verb]

    def printed(format):
        copy = shutil.copytree(built, built.with_name(format))  # the verb may change the project
        capfd.readouterr()
        code = main([*verb.split(), *words.split(), "--output", format, "--project-dir", str(copy)])
        output, said = capfd.readouterr()
        assert code == (verb in ("build", "test", "retry")), said
        return output

    as_csv = list(csv.DictReader(io.StringIO(printed("csv")), strict=True))
    assert all(None not in (*row, *row.values()) for row in as_csv)
    output = printed("json")
    as_json = list(map(json.loads, output.splitlines())) if verb == "ls" else json.loads(output)
    assert len(as_csv) == len(as_json)
    assert column in as_csv[0].keys() & as_json[0].keys() if column else as_json == []


def test_values_keep_their_types(built, capsys):
    def printed(*words):
        capsys.readouterr()
        main(words)
        return capsys.readouterr().out

    [result] = json.loads(printed("test", "--output", "json"))
    assert (result["status"], result["failures"]) == ("fail", 1)
    assert json.loads(printed("--output", "json", "run", "m"))[0]["failures"] is None
    listed = csv.DictReader(io.StringIO(printed("ls", "m", "--output", "csv")))
    assert json.loads(next(listed)["tags"]) == ["a", "b"]
    [compiled] = json.loads(printed("compile", "edited", "--output", "json"))
    assert compiled == {"result": "select 2 as n"}
    assert printed("status", "s", "--output", "csv") == "name,resource_type,status,why,unique_id\n"
