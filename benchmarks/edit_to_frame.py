"""The time from an edited model to its rows: a `%%model` cell beside dbt-core's `show`.

Both sides stay in one process, have parsed the whole project, and get the same edits to the same
model. Ours is timed from outside a real kernel, until the DataFrame has been displayed. dbt-core
cannot show a model whose parents are unbuilt, so that case is compared with its next figure.
"""

import functools
import json
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from benchmarks.bench import compare, comparisons, megabytes, peer, seconds
from tests.support.kernel import Kernel

MODEL = "fct_d0_0"
PATH = f"models/marts/d0/{MODEL}.sql"

# Runs in the reference's Python, in the project's folder.
REFERENCE = """
import json, pathlib, sys, time
from dbt.cli.main import dbtRunner

path, model, target, edits = json.load(sys.stdin)
seconds = []
for column, sql in edits:
    start = time.perf_counter()
    pathlib.Path(path).write_text(sql)
    shown = dbtRunner().invoke(["show", "-s", model, "--limit", "100", "--log-level", "none", "-t", target])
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
    times = []
    for column, sql in edits:
        start = time.perf_counter()
        # The comment makes the text new, since one that was saved before is not saved again.
        cell = kernel.run(f"%%model {MODEL}\n{sql}\n-- {start}")
        times.append(time.perf_counter() - start)
        assert "Saved" in cell.text and column in cell.html, cell.text
    return statistics.median(times[1:])


def time_reference(project: Path, target: str, edits: list[Edit]) -> float:
    copy = shutil.copytree(project, project.with_suffix(".dbt"), dirs_exist_ok=True)
    printed = subprocess.check_output(
        [peer("dbt").with_name("python"), "-c", REFERENCE],
        input=json.dumps([PATH, MODEL, target, edits]),
        cwd=copy,
        text=True,
    )
    return float(statistics.median(json.loads(printed.splitlines()[-1])[1:]))


def build(kernel: Kernel, selector: str) -> None:
    # Without artifacts, whose writing in the background would be timed with the cells.
    kernel.run(f"_ = %dbt build {selector} --exclude-resource-type test --quiet --no-write-json")


def measure(bench, models: int) -> None:
    root = bench.project(models)
    edits = edits_of(root, 5 * bench.options.repeats)
    few = edits[: bench.options.repeats + 1]
    bench.new_database()
    with Kernel(root) as kernel:
        kernel.run("%dbt parse --no-write-json")
        unbuilt = time_cells(kernel, edits)
        build(kernel, f"+{MODEL}")
        above = time_cells(kernel, edits)
        shown = time_reference(root, "duck", few)
        compare(f"{models:,} models, none built", unbuilt, "dbt-core", shown)
        compare("Its parents built", above, "dbt-core", shown)
        build(kernel, "")
        whole = time_cells(kernel, edits)
        compare("All built", whole, "dbt-core", time_reference(root, "duck", few))
        kernel.run("%dbt use . --target pg")
        build(kernel, "")
        whole = time_cells(kernel, edits)
        compare("All built, Postgres", whole, "dbt-core", time_reference(root, "pg", few))


def memory_over_edits(bench) -> None:
    root = bench.project(2000)
    peak = "__import__('psutil').Process().memory_info().rss / 2**20"
    edits = edits_of(root, 1200)
    with Kernel(root) as kernel:
        # IPython would otherwise keep each cell's frame in `Out`.
        kernel.run("get_ipython().displayhook.do_full_cache = 0")
        kernel.run("%dbt parse")
        build(kernel, f"+{MODEL}")
        time_cells(kernel, edits[:200])
        before = kernel.value(peak)
        time_cells(kernel, edits[200:])
        compare("Memory after 1,000 edits", kernel.value(peak), "before", before, megabytes)


def loading(bench) -> None:
    def in_new_kernel(code: str) -> float:
        with Kernel(bench.folder, load=False) as kernel:
            kernel.run("pass")
            return seconds(functools.partial(kernel.run, code))

    ours, pandas = (
        statistics.median(in_new_kernel(code) for _ in range(bench.options.repeats))
        for code in ("%load_ext sqlmagic_models", "import pandas")
    )
    compare("`%load_ext`", ours, "`import pandas`", pandas)


def run(bench):
    comparisons()
    measure(bench, 20)
    measure(bench, 2000)
    memory_over_edits(bench)
    loading(bench)
