"""Keyed builds with NULLs in the key, at two sizes. Linear work takes 4 times as long at the larger
one, and quadratic work 16 times.
"""

import time

from benchmarks.bench import duration, heading, row
from tests.execution.building.support import RAW, incremental, raw, snapshot
from tests.support.site import Site

SIZES = (250_000, 1_000_000)
KEY = ["a", "b"]
NODES = ["merged", "replaced", "history"]


def fill(site, first, rows, version):
    raw(site, "a bigint, b text, version int")
    site.sql(
        f"insert into raw select nullif(n, {rows - 1}), case when n % 10 > 0 then 'k' || n end,"
        f" {version} from generate_series({first}, {first + rows - 1}) as numbers(n)"
    )


def measure(site, rows):
    """Half of the batch changes rows of the table, and half is new."""
    site.models(
        merged=incremental(strategy="merge", unique_key=KEY),
        replaced=incremental(strategy="delete+insert", unique_key=KEY),
    )
    checked = {"strategy": "check", "check_cols": ["version"], "hard_deletes": "invalidate"}
    site.write(snapshot(f"select * from {RAW}", unique_key=KEY, **checked))
    seconds = {}
    with site.project:
        fill(site, 0, rows, 0)
        site.project.build()
        fill(site, rows // 2, rows, 1)
        for name in NODES:
            start = time.perf_counter()
            site.project.build(name)
            seconds[name] = time.perf_counter() - start
            expected = 2 * rows if name == "history" else rows + rows // 2
            assert site.sql(f"select count(*) from {name}") == [(expected,)]
    return seconds


def run(bench):
    heading("Warehouse", "Build", *(f"{rows:,} rows" for rows in SIZES), "Ratio")
    for warehouse, server in (("DuckDB", None), ("Postgres", bench.cluster)):
        few, many = (measure(Site(bench.folder / f"{warehouse}{n}", server), n) for n in SIZES)
        for name, label in zip(NODES, ("`merge`", "`delete+insert`", "Snapshot"), strict=True):
            ratio = f"{many[name] / few[name]:.1f}"
            row(warehouse, label, duration(few[name]), duration(many[name]), ratio)
