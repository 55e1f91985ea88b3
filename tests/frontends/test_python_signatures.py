"""What an editor, a type checker and IPython know of `Project`'s methods."""

import inspect
import subprocess
import sys

import jedi

from sqlmagic_models import Project
from tests.support.kernel import Kernel
from tests.support.manual import ROOT
from tests.support.project_stub import STUB, stub

OPENED = "from sqlmagic_models import Project\nproject = Project()\n"


def test_the_stub_is_current():
    assert STUB.read_text(encoding="utf-8") == stub(), "Run: python -m tests.support.project_stub"


def test_a_method_has_its_verbs_options_and_help(duck):
    parameters = inspect.signature(duck.project.run).parameters
    assert next(iter(parameters.values())).kind is inspect.Parameter.VAR_POSITIONAL
    assert parameters["full_refresh"].default is False
    assert {"threads", "vars", "exclude"} <= set(parameters)
    assert not {"limit", "project_dir", "options"} & set(parameters)
    assert list(inspect.signature(duck.project.model).parameters)[:3] == ["name", "sql", "python"]
    assert list(inspect.signature(Project).parameters)[:3] == ["path", "target", "profile"]
    assert "full_refresh: Rebuild incremental models" in duck.project.run.__doc__


def test_an_editor_completes_options():
    def offered(typed):
        script = jedi.Script(
            OPENED + typed, project=jedi.Project(ROOT), environment=jedi.InterpreterEnvironment()
        )
        return [each.name for each in script.complete()]

    assert offered("project.run('a', full_r") == ["full_refresh="]
    assert offered("project.model('a', 'select 1', dra") == ["draft="]
    assert offered("project.ls(full_r") == []


def test_a_notebook_completes_options(duck):
    with Kernel(duck.root) as kernel:
        kernel.run(OPENED)
        typed = "project.diff('a', no_k"
        assert kernel.complete(typed, len(typed))["matches"] == ["no_key="]


def test_a_type_checker_knows_options_and_results():
    program = OPENED + (
        "reveal_type(project.run('a', ['b', 'c'], full_refresh=True, vars={'n': 1}))\n"
        "reveal_type(project.load('a'))\n"
        "project.run(fullrefresh=True)\n"
        "project.show('a', limit='all')\n"
    )
    command = [sys.executable, "-m", "mypy", "--config-file=", "--follow-imports=silent"]
    said = subprocess.run(
        [*command, "--cache-dir=.mypy_cache/user", "-c", program],
        cwd=ROOT,
        capture_output=True,
        text=True,
    ).stdout
    assert 'Revealed type is "pandas.core.frame.DataFrame"' in said
    assert 'Revealed type is "str"' in said
    assert 'Unexpected keyword argument "fullrefresh"' in said
    assert 'Argument "limit" to "show" of "Project" has incompatible type' in said
    assert "Found 2 errors" in said
