"""Each verb through the three frontends, on a small and a large project that are built."""

import functools
import itertools
import os
import shlex

from benchmarks.bench import SQLMAGIC, duration, heading, row, seconds
from benchmarks.synthetic import write
from sqlmagic_models import Project
from tests.support.kernel import Kernel

MODEL = "fct_d0_0"
SNAPSHOT = """\
snapshots:
  - name: history
    relation: ref('raw_orders')
    config: {unique_key: id, strategy: check, check_cols: all}
"""
FAILING = f"select * from {{{{ ref('{MODEL}') }}}} where id < 9"
LINES = (
    *("ls", f"compile {MODEL}", f"show {MODEL}", f"ref {MODEL}", f"run {MODEL}", "status"),
    *(f"diff {MODEL} --key id", f"lineage {MODEL}.amount", f"describe {MODEL}", "failures few"),
    *("snapshot", f"cost {MODEL}", "docs generate"),
)
TYPED = ("%dbt run fct_", "%%model new\nselect * from {{ ref('stg_", "%dbt run tag:")


def in_python(project, line):
    words = shlex.split(line.replace("docs generate", "docs_generate"))
    options = dict([words[-2:]]) if "--key" in words else {}
    arguments = words[1:2]
    call = getattr(project, words[0])
    return functools.partial(call, *arguments, **{k.lstrip("-"): v for k, v in options.items()})


def promoting(query, promote):
    numbers = itertools.count()

    def work():
        name = f"promoted_{id(work)}_{next(numbers)}"
        query(name, f"select id from {{{{ ref('{MODEL}') }}}}")
        promote(name)

    return work


def measure(bench, models):
    root = bench.project(models)
    write(root / "snapshots/history.yml", SNAPSHOT)
    write(root / "tests/few.sql", FAILING)
    bench.process(root, SQLMAGIC, "build", repeats=1, codes=(1,))
    times = {line: [] for line in (*LINES, "promote", "Tab", "The first Tab")}

    def warm(work):
        work()
        return bench.median(work)

    with Kernel(root, env={"XDG_CACHE_HOME": os.environ["XDG_CACHE_HOME"]}) as kernel:
        kernel.run("%dbt use .")
        tabs = [functools.partial(kernel.complete, typed, len(typed)) for typed in TYPED]
        times["The first Tab"].append(seconds(tabs[0]))
        times["Tab"].append(max(map(warm, tabs)))
        for line in LINES:
            times[line].append(warm(functools.partial(kernel.run, f"%dbt {line}")))
        cells = (
            lambda name, sql: kernel.run(f"%%dbt -o {name}\n{sql}"),
            lambda name: kernel.run(f"%dbt promote {name}"),
        )
        times["promote"].append(warm(promoting(*cells)))
    with Project(root) as project:
        for line in LINES:
            times[line].append(warm(in_python(project, line)))
        calls = (lambda name, sql: project.query(sql, out=name), project.promote)
        times["promote"].append(warm(promoting(*calls)))
    for line in LINES:
        times[line].append(bench.process(root, SQLMAGIC, *shlex.split(line)).seconds)
    return {line: [*map(duration, taken), "", ""][:3] for line, taken in times.items()}


def run(bench):
    small, large = (measure(bench, models) for models in (20, 2000))
    heading("Verb", "20: magic", "Python", "shell", "2,000: magic", "Python", "shell")
    for line in small:
        row(f"`{line.replace(MODEL, 'M')}`" if line.islower() else line, *small[line], *large[line])
