"""Keyed builds with NULLs in the key, at two sizes. Linear work takes 4 times as long at the larger
one, and quadratic work 16 times.

python -m benchmarks.nullable_merge [--rows N]
"""

import argparse
import tempfile
import time
from pathlib import Path

from tests.building.support import RAW, incremental, raw, snapshot
from tests.support.postgres import Cluster
from tests.support.site import Site

GROWTH = 4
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    large = parser.parse_args().rows
    small = large // GROWTH
    print(f"{'':26}{small:>10,}{large:>11,} rows")
    with tempfile.TemporaryDirectory() as folder, Cluster() as cluster:
        for warehouse, server in (("DuckDB", None), ("Postgres", cluster)):
            few, many = (
                measure(Site(Path(folder, f"{warehouse}{rows}"), server), rows)
                for rows in (small, large)
            )
            for name, label in zip(NODES, ("merge", "delete+insert", "snapshot"), strict=True):
                ratio = many[name] / few[name]
                print(
                    f"{warehouse:10}{label:16}{few[name]:8.2f} s{many[name]:9.2f} s{ratio:7.1f} x"
                )


if __name__ == "__main__":
    main()
