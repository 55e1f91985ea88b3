"""`Project`, and that the frontends and their manual keep up with the verbs."""

import re
import threading
import traceback
from pathlib import Path

import pytest

from sqlmagic_models import Project, SqlmagicError
from sqlmagic_models.commands import VERBS
from tests.support.manual import ROOT

MANUAL = (ROOT / "docs/reference/commands.md").read_text(encoding="utf-8")
METHODS = {"use": "__init__", "scratch": "query"}
CELLS = {"scratch": "%%dbt", "save": "%%dbt KIND", "model": "%%model", "load": "%model"}


@pytest.mark.parametrize("name", VERBS)
def test_every_verb_is_a_method(name):
    assert callable(getattr(Project, METHODS.get(name, re.sub(r"\W", "_", name)), None))


@pytest.mark.parametrize("name", VERBS)
def test_every_verb_and_option_is_in_the_manual(name):
    assert re.search(rf"^\| `{re.escape(CELLS.get(name, name))}[ `]", MANUAL, re.MULTILINE)
    shown = (p for p in VERBS[name].parameters if not getattr(p, "hidden", True))
    options = {option for parameter in shown for option in parameter.opts}
    assert options - set(re.findall(r"`(--?[\w-]+)", MANUAL)) == set()


def test_options_are_keywords_and_results_are_a_frame(duck):
    duck.models(a="select {{ var('n') }} as n", b="select 1", c="select 1")
    results = duck.project.run(["a", "b"], exclude="b", vars={"n": 3}, full_refresh=True)
    assert results[["name", "unique_id", "resource_type", "status"]].values.tolist() == [
        ["a", "model.shop.a", "model", "success"]
    ]
    assert {"message", "failures", "seconds"} <= set(results)
    assert duck.rows("a") == [(3,)]
    assert list(duck.project.ls(select="b c", exclude=[]).name) == ["b", "c"]
    with pytest.raises(SqlmagicError, match="Did you mean 'full_refresh'"):
        duck.project.run(fullrefresh=True)
    with pytest.raises(SqlmagicError, match="selection is empty"):
        duck.project.run([])


def test_a_failure_raises_without_our_frames_and_leaves_its_results(duck):
    duck.models(a="select nope", b="from {{ ref('a') }}")
    for call in (duck.project.run, lambda: duck.project.show("b")):
        with pytest.raises(SqlmagicError) as raised:
            call()
        frames = traceback.extract_tb(raised.tb)
        assert {Path(f.filename).name for f in frames} == {"test_python.py", "project.py"}
    assert list(duck.project.results().status) == ["error", "skipped"]


def test_two_projects_on_two_targets_live_side_by_side(duck):
    outputs = {name: {"type": "duckdb", "path": f"{name}.duckdb"} for name in ("dev", "prod")}
    duck.write({"profiles.yml": {"shop": {"target": "dev", "outputs": outputs}}})
    duck.models(m="select '{{ target.name }} {{ var('a', 0) }} {{ var('b', 0) }}' as v")
    with Project(duck.root, target="prod", vars={"a": 1, "b": 1}) as prod:
        prod.run(vars={"b": 2})
        duck.project.run()
        assert (prod.ref("m").v[0], duck.project.ref("m").v[0]) == ("prod 1 2", "dev 0 0")


def test_where_profiles_are_looked_for(duck, tmp_path, monkeypatch):
    def profile(name):
        return {"shop": {"target": name, "outputs": {name: {"type": "duckdb"}}}}

    def chosen(**options):
        with Project(duck.root, **options) as project:
            return project.compile(inline="{{ target.name }}")

    monkeypatch.setenv("HOME", str(tmp_path))
    duck.write({f"../{name}/profiles.yml": profile(name) for name in (".dbt", "env", "given")})
    assert chosen() == "dev"
    duck.write({"profiles.yml": None})
    assert chosen() == ".dbt"
    monkeypatch.setenv("DBT_PROFILES_DIR", str(tmp_path / "env"))
    assert (chosen(), chosen(profiles_dir=tmp_path / "given")) == ("env", "given")


def test_odd_paths_and_vars_give_no_traceback(duck):
    with pytest.raises(SqlmagicError, match="There is no dbt_project"):
        Project("~no_such_user/shop")
    given = {"days": [1], "lock": threading.Lock()}
    with Project(duck.root, vars=given) as project:
        given["days"].append(2)
        assert project.compile(inline="{{ var('days') }}") == "[1]"
