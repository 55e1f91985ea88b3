"""A password or a DBT_ENV_SECRET_* value is in no output, repr, traceback, cache or artifact."""

import contextlib
import json
import logging
import socket
import traceback

import pytest

from sqlmagic_models import Project, SqlmagicError
from sqlmagic_models.frontends.cli import main

SECRET = "hunter2-swordfish"
FROM_ENVIRONMENT = "{{ env_var('DBT_ENV_SECRET_X') }}"
COMMANDS = ("debug", "parse", "ls", "compile", "build", "results")


@pytest.fixture
def exposed(capsys, caplog):
    """Runs commands through the shell and Python, and gives all that they showed or wrote."""
    caplog.set_level(logging.DEBUG, "sqlmagic_models")

    def run(site):
        seen = []

        def attempt(action):
            try:
                seen.append(repr(action()))
            except SqlmagicError as error:
                seen.extend([*traceback.format_exception(error), repr(error), repr(vars(error))])
                seen.append(repr(error.__context__))

        project = site.project
        for name in COMMANDS:
            main([name, "--debug", "--project-dir", str(site.root)])
            attempt(getattr(project, name))
        attempt(lambda: Project(site.root))
        attempt(lambda: project.show("m"))
        attempt(lambda: project.model("new", "select 1"))
        project.close()
        for folder in ("target", ".sqlmagic", "logs"):
            for path in (site.root / folder).rglob("*"):
                with contextlib.suppress(IsADirectoryError):
                    seen.append(path.read_text())
        return "\n".join([*seen, *capsys.readouterr(), caplog.text])

    return run


@pytest.mark.parametrize("password", [SECRET, FROM_ENVIRONMENT])
def test_a_failed_connection(duck, exposed, monkeypatch, password):
    if password != SECRET:
        monkeypatch.setenv("DBT_ENV_SECRET_X", SECRET)
    duck.models(m="select 1")
    with socket.socket() as unanswered:  # ours, and not listening
        unanswered.bind(("127.0.0.1", 0))
        duck.output = {"type": "postgres", "host": "127.0.0.1", "user": "u", "dbname": "d"}
        duck.profile(port=unanswered.getsockname()[1], schema="s", password=password, retries=0)
        shown = exposed(duck)
    assert "refused" in shown and SECRET not in shown


def test_a_secret_that_the_warehouse_repeats(duck, exposed, monkeypatch):
    monkeypatch.setenv("DBT_ENV_SECRET_X", SECRET)
    duck.models(m="select 1")
    duck.profile(path=f"absent/{FROM_ENVIRONMENT}/x.duckdb")
    shown = exposed(duck)
    assert "absent/*****/" in shown and SECRET not in shown


@pytest.mark.parametrize("written", ["'{}", "*{}", "!{} x", "{}: x: y", "@{}", '"{{{{ {}"'])
def test_an_error_on_the_line_of_a_password(duck, exposed, written):
    lines = ["shop:", " target: dev", " outputs:", "  dev:", "   type: duckdb", "   password: "]
    duck.write({"profiles.yml": "\n".join(lines) + written.format(SECRET)})
    shown = exposed(duck)
    assert "profiles.yml" in shown and "swordfish" not in shown


def test_a_model_cannot_read_one(duck, exposed, monkeypatch):
    monkeypatch.setenv("DBT_ENV_SECRET_X", SECRET)
    duck.profile(password=FROM_ENVIRONMENT)
    duck.models(m=f"select '{FROM_ENVIRONMENT}'", n="{{ print(target) }} select $${{ target }}$$")
    shown = exposed(duck)
    assert "DBT_ENV_SECRET_X" in shown and SECRET not in shown


def test_one_on_a_faulty_line(duck, monkeypatch, capsys):
    monkeypatch.setenv("DBT_ENV_SECRET_X", SECRET)
    monkeypatch.chdir(duck.root)
    assert main(["parse", "--vars", "{key:", f"{SECRET}}}"]) == 2
    assert main(["parse", "--vars", f"{{key: {SECRET}"]) == 2
    assert SECRET not in capsys.readouterr().err


def test_one_that_names_a_schema_or_is_given_as_a_var(duck, monkeypatch, capsys):
    awkward = '12 <and> "swordfish" *é*'
    monkeypatch.setenv("DBT_ENV_SECRET_X", "swordfish_schema")
    monkeypatch.setenv("DBT_ENV_SECRET_Y", awkward)
    duck.profile(schema=FROM_ENVIRONMENT)
    duck.models(m="{{ config(meta={'key': var('key')}) }} select $${{ var('key') }}$$ as n")
    duck.write({"models/m.yml": {"models": [{"name": "m", "description": "{{ var('key') }}"}]}})
    options = ["--project-dir", str(duck.root), "--vars", json.dumps({"key": awkward})]
    for line in ("compile m", "docs m", "docs generate", "ls --output json"):
        assert main([*line.split(), *options]) == 0
    with Project(duck.root, vars={"key": awkward}) as project:
        sql = project.compile("m")
        assert awkward in sql
        shown = [project.docs("m").html(), sql._repr_html_(), project.ls().to_string()]
    for text in (*shown, capsys.readouterr().out, (duck.root / "target/index.html").read_text()):
        assert "*****" in text and "swordfish" not in text


@pytest.mark.parametrize(
    ("secret", "as_read"),
    [
        ("48151623", "48151623"),
        ("4815.1620", "4815.162"),
        ("0x2DEBC47", "48151623"),
        ("9" * 25,) * 2,
    ],
)
def test_one_that_becomes_a_number(duck, monkeypatch, capsys, secret, as_read):
    monkeypatch.setenv("DBT_ENV_SECRET_X", secret)
    meta = "{'pin': var('pin'), var('pin'): [var('pin')]}"
    duck.models(m=f"{{{{ config(meta={meta}) }}}} select {{{{ var('pin') }}}} as n")
    options = ["--project-dir", str(duck.root), "--vars", f"{{pin: {secret}}}"]
    for line in ("build", "compile m", "docs m", "docs generate", "ls --output json"):
        assert main([*line.split(), *options]) == 0
    written = [path.read_text() for path in (duck.root / "target").rglob("*") if path.is_file()]
    assert as_read not in "".join([*capsys.readouterr(), *written])
    nodes = json.loads((duck.root / "target/manifest.json").read_text())["nodes"]
    assert nodes["model.shop.m"]["config"]["meta"] == {"pin": "*****", "*****": ["*****"]}


@pytest.mark.parametrize("secret", ["0", 'say "hunter2"\\'])
def test_artifacts_stay_json_whatever_the_secret(duck, monkeypatch, secret):
    monkeypatch.setenv("DBT_ENV_SECRET_X", secret)
    duck.models(m="select 1 as n")
    duck.project.run(vars={"passed_on": secret})
    json.loads((duck.root / "target/manifest.json").read_text())
    results = json.loads((duck.root / "target/run_results.json").read_text())
    assert results["args"]["vars"] == {"passed_on": "*****"}
