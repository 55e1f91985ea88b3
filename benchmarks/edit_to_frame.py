"""The time from an edited model to its rows: a `%%model` cell beside dbt-core's `show`.

    python -m benchmarks.edit_to_frame --reference PATH/TO/python

The reference is a Python that has dbt-core and dbt-duckdb. Both sides stay in one process, have
parsed the whole project, and get the same edits to the same model. Ours is timed from outside a
real kernel, until the DataFrame has been displayed. dbt-core cannot show a model whose parents are
unbuilt, so both of our figures are compared with its one figure on the built project.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.synthetic import make_project
from tests.support.kernel import Kernel

MODEL = "fct_d0_0"
PATH = f"models/marts/d0/{MODEL}.sql"

# Runs in the reference's Python, in the project's folder.
REFERENCE = """
import json, pathlib, sys, time
from dbt.cli.main import dbtRunner

path, model, edits = json.load(sys.stdin)
seconds = []
for column, sql in edits:
    start = time.perf_counter()
    pathlib.Path(path).write_text(sql)
    shown = dbtRunner().invoke(["show", "-s", model, "--limit", "100", "--log-level", "none"])
    seconds.append(time.perf_counter() - start)
    assert shown.success, shown.exception or shown.result
    assert column in shown.result[0].agate_table.column_names
print(json.dumps(seconds))
"""

# The name of the column that the edit adds, and the model's whole new text.
Edit = tuple[str, str]


def edits_of(project: Path, count: int) -> list[Edit]:
    """One more than `count`: the first warms up, and is not counted."""
    sql = (project / PATH).read_text()
    return [
        (f"edit_{n}", sql.replace("select * from joined", f"select {n} as edit_{n}, * from joined"))
        for n in range(count + 1)
    ]


def time_cells(kernel: Kernel, edits: list[Edit]) -> float:
    kernel.run(f"%model {MODEL}")
    seconds = []
    for column, sql in edits:
        start = time.perf_counter()
        cell = kernel.run(f"%%model {MODEL}\n{sql}")
        seconds.append(time.perf_counter() - start)
        assert "Saved" in cell.printed and f"<th>{column}</th>" in cell.html, cell.text
    return statistics.median(seconds[1:])


def time_reference(python: str, project: Path, edits: list[Edit]) -> float:
    finished = subprocess.run(
        [python, "-c", REFERENCE],
        input=json.dumps([PATH, MODEL, edits]),
        cwd=project,
        env=os.environ | {"DO_NOT_TRACK": "1"},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return float(statistics.median(json.loads(finished.stdout.splitlines()[-1])[1:]))


def measure(folder: Path, models: int, count: int, reference: str | None) -> None:
    ours, theirs = folder / "ours", folder / "theirs"
    make_project(ours, models)
    edits = edits_of(ours, count)
    with Kernel(ours) as kernel:
        # Without artifacts, whose writing in the background would be timed with the cells.
        kernel.run("%dbt parse --no-write-json")
        medians = {"unbuilt": time_cells(kernel, edits)}
        kernel.run("_ = %dbt build --exclude-resource-type test --quiet --no-write-json")
        medians["built"] = time_cells(kernel, edits)
    shown = None
    if reference:
        shutil.copytree(ours, theirs)
        shown = time_reference(reference, theirs, edits)
    for state, seconds in medians.items():
        beside = f"{shown * 1000:>12,.0f}{shown / seconds:>8.1f}x" if shown else ""
        print(f"{models:>6,}  {state:<8}{seconds * 1000:>11,.0f}{beside}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--reference", metavar="PYTHON", help="without it, only ours is timed")
    parser.add_argument("--models", type=int, nargs="+", default=[20, 2000])
    parser.add_argument("--edits", type=int, default=5, help="the median of these is reported")
    options = parser.parse_args()
    # The reference runs in another folder. A link in a virtual environment must not be followed.
    reference = options.reference and os.path.abspath(
        shutil.which(options.reference) or options.reference
    )
    print("models  parents  %%model ms" + " dbt show ms    ratio" * bool(reference))
    for models in options.models:
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder), models, options.edits, reference)


if __name__ == "__main__":
    main()
