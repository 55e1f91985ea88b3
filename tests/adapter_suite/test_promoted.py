"""dbt-core builds what the example notebook leaves on disk, to the same rows."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb

from tests.support.manual import ROOT

NOTEBOOK = ROOT / "example_notebooks/promote.ipynb"


def rows(project):
    with duckdb.connect(project / "bakery.duckdb") as connection:
        queries = (f"from {name} order by all" for name in ("sales", "takings", "daily"))
        return [connection.execute(query).fetchall() for query in queries]


def run(folder, program, *words):
    command = [Path(sys.executable).with_name(program), *words]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_dbt_core_builds_the_promoted_project(tmp_path, monkeypatch):
    monkeypatch.setenv("DO_NOT_TRACK", "1")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    cells = json.loads(NOTEBOOK.read_bytes())["cells"]
    sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    script = (
        "from IPython import InteractiveShell\n"
        f"for cell in {[*sources, '%dbt build']!r}:\n"
        "    InteractiveShell.instance().run_cell(cell).raise_error()"
    )
    run(tmp_path, "python", "-c", script)
    ours, theirs = tmp_path / "bakery", tmp_path / "clone"
    shutil.copytree(ours, theirs, ignore=shutil.ignore_patterns("*.duckdb", "target", ".sqlmagic"))
    assert "PASS=7 WARN=0 ERROR=0" in run(theirs, "dbt", "build")
    assert rows(theirs) == rows(ours) and len(rows(ours)[2]) == 6
