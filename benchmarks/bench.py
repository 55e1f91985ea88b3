"""What the suites share: the peers, projects and a server to work on, and ways to time and report."""

import compileall
import functools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import sqlmagic_models
from benchmarks.synthetic import make_project
from tests.support.postgres import HOST, Cluster

SQLMAGIC = Path(sys.executable).with_name("sqlmagic")
# Each has an environment of its own, since their pins differ from ours and from each other's.
_PEERS = {
    "dbt": [
        "dbt-core==1.12.0",
        "dbt-core-experimental-parser==2.0.0a4",
        "dbt-duckdb",
        "dbt-postgres",
    ],
    "dbt-core-experimental-parser": ["dbt-core-experimental-parser==2.0.0a4"],
}


class Process(NamedTuple):
    seconds: float
    megabytes: float


def peer(program):
    """The path of a peer's program, which is installed the first time."""
    folder = Path(sys.prefix, "peers", program)
    if not (folder / "bin" / program).exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        install = [folder / "bin/pip", "install", "--quiet", "--only-binary", ":all:"]
        subprocess.run([*install, *_PEERS[program]], check=True)
    return folder / "bin" / program


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def duration(value):
    return f"{value:.2f} s" if value >= 1 else f"{value * 1000:.0f} ms"


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells):
    row(*cells)
    print("|---" * len(cells) + "|")


def comparisons():
    heading("Work", "Ours", "Peer", "Peer ÷ ours")


def compare(work, ours, name, theirs, unit=duration):
    row(work, unit(ours), f"{name}, {unit(theirs)}", f"{theirs / ours:.3g}")


def megabytes(value):
    return f"{value:,.0f} MB"


class Bench(ExitStack):
    def __init__(self, folder, options):
        super().__init__()
        self.folder, self.options = folder, options
        self.cache = folder / "cache"
        os.environ.update(DO_NOT_TRACK="1", XDG_CACHE_HOME=str(self.cache))
        # As an installed package has it, and as the peers have it.
        compileall.compile_dir(sqlmagic_models.__path__[0], quiet=1)

    @functools.cached_property
    def cluster(self):
        cluster = self.enter_context(Cluster())
        os.environ.update(PGHOST=HOST, PGPORT=str(cluster.port))
        return cluster

    def new_database(self):
        """For the target `pg` of the synthetic projects."""
        os.environ["PGDATABASE"] = self.cluster.create_database()

    def project(self, models, **options):
        root = Path(tempfile.mkdtemp(dir=self.folder))
        make_project(root, models, **options)
        return root

    def forget(self, root):
        """Leave no cache and no DuckDB file, ours or a peer's."""
        for folder in (self.cache, root / "target", root / ".sqlmagic"):
            shutil.rmtree(folder, ignore_errors=True)
        for file in root.glob("*.duckdb"):
            file.unlink()

    def median(self, work):
        return statistics.median(seconds(work) for _ in range(self.options.repeats))

    def in_turns(self, root, *commands, before=None):
        """The median seconds of each. They alternate, so that a slow spell slows them alike."""
        turns = [
            [self.process(root, *command, before=before, repeats=1).seconds for command in commands]
            for _ in range(self.options.repeats)
        ]
        return list(map(statistics.median, zip(*turns, strict=True)))

    def process(self, root, *command, before=None, repeats=None, codes=(0,)):
        """The medians of whole processes. `before` is called for each, and is not timed."""
        runs = []
        for _ in range(repeats or self.options.repeats):
            if before:
                before()
            with tempfile.TemporaryFile("w+") as log:
                start = time.perf_counter()
                child = subprocess.Popen(command, cwd=root, stdout=log, stderr=log)
                _, status, usage = os.wait4(child.pid, 0)
                runs.append((time.perf_counter() - start, usage.ru_maxrss))
                child.returncode = os.waitstatus_to_exitcode(status)
                log.seek(0)
                assert child.returncode in codes, log.read()[-3000:]
        wall, peak = map(statistics.median, zip(*runs, strict=True))
        return Process(wall, peak / (2**20 if sys.platform == "darwin" else 2**10))
