"""`parse` as a whole process, beside dbt-core and dbt's Rust engine."""

import functools
import shutil
import subprocess

from benchmarks.bench import SQLMAGIC, compare, comparisons, megabytes, peer


def rust_parse():
    """With no network where that can be arranged: it would report its use."""
    offline = ["unshare", "--net", "--map-current-user"]
    works = shutil.which("unshare") and not subprocess.run([*offline, "true"]).returncode
    command = [peer("dbt-core-experimental-parser"), "parse", "--no-version-check"]
    return [*offline, *command] if works else command


def run(bench):
    comparisons()
    root = bench.project(2000)
    forget = functools.partial(bench.forget, root)
    rust = bench.process(root, *rust_parse(), before=forget)
    cold = bench.process(root, SQLMAGIC, "parse", before=forget)
    warm = bench.process(root, SQLMAGIC, "parse")
    dbt_cold = bench.process(root, peer("dbt"), "parse", before=forget, repeats=1)
    dbt_warm = bench.process(root, peer("dbt"), "parse")
    compare("No cache, 2,000 models", cold.seconds, "Rust engine", rust.seconds)
    compare("The same", cold.seconds, "dbt-core", dbt_cold.seconds)
    compare("A new process, nothing changed", warm.seconds, "dbt-core", dbt_warm.seconds)
    compare("Peak memory", cold.megabytes, "dbt-core", dbt_cold.megabytes, megabytes)

    root = bench.project(2000, alike=False)
    forget = functools.partial(bench.forget, root)
    rust = bench.process(root, *rust_parse(), before=forget)
    unlike = bench.process(root, SQLMAGIC, "parse", before=forget)
    compare("No cache, no two templates alike", unlike.seconds, "Rust engine", rust.seconds)

    large = bench.process(bench.project(20_000), SQLMAGIC, "parse", repeats=1)
    compare("20,000 models", large.seconds, "ten times 2,000", 10 * cold.seconds)
    compare("Their memory", large.megabytes, "ten times 2,000", 10 * cold.megabytes, megabytes)
