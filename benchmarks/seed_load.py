"""A seed through the product, against psql's COPY of the same file. The goal is at most 3 times.

python -m benchmarks.seed_load [--rows N] [--repeats N]
"""

import argparse
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.postgres import HOST, Cluster
from tests.support.site import Site

COLUMNS = {
    "id": "integer",
    "name": "text",
    "city": "text",
    "amount": "float8",
    "quantity": "integer",
    "day": "date",
    "moment": "timestamp",
    "active": "boolean",
}


def seed_file(rows):
    choose = random.Random(0)
    lines = [",".join(COLUMNS)]
    for id in range(rows):
        day = f"2024-{choose.randint(1, 12):02}-{choose.randint(1, 28):02}"
        lines.append(
            f"{id},name {choose.getrandbits(32):x},{choose.choice(['Oslo', 'Lima', 'Pune', ''])},"
            f"{choose.uniform(0, 1000):.2f},{choose.randint(1, 99)},{day},"
            f"{day} {choose.randint(0, 23):02}:30:00,{choose.choice(['true', 'false'])}"
        )
    return "\n".join([*lines, ""]).encode()


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Cluster() as cluster:
        postgres, duck = Site(Path(folder, "postgres"), cluster), Site(Path(folder, "duckdb"))
        for site in (postgres, duck):
            site.write({"seeds/big.csv": seed_file(options.rows)})
        layout = ", ".join(f"{name} {kind}" for name, kind in COLUMNS.items())
        psql = [
            *(cluster.bin("psql"), "-qX", "-v", "ON_ERROR_STOP=1", "-U", "postgres"),
            *("-h", HOST, "-p", str(cluster.port), "-d", postgres.database),
            *("-c", f"create table main.copied ({layout})"),
            *("-c", r"\copy main.copied from 'seeds/big.csv' csv header"),
        ]
        loads = {
            "psql COPY": lambda: subprocess.run(psql, cwd=postgres.root, check=True),
            "seed on Postgres": postgres.project.seed,
            "seed on DuckDB": duck.project.seed,
        }
        times = {name: [] for name in loads}
        with postgres.project, duck.project:
            for _ in range(options.repeats + 1):
                postgres.sql("drop table if exists copied, big")
                duck.sql("drop table if exists big")
                for name, load in loads.items():
                    times[name].append(seconds(load))
        assert postgres.sql("table big except all table copied") == []
        assert postgres.sql("select count(*) from big") == [(options.rows,)]
    copy = statistics.median(times["psql COPY"][1:])
    print(f"{options.rows:,} rows, {len(COLUMNS)} columns. The first load includes imports.")
    for name, (first, *later) in times.items():
        median = statistics.median(later)
        print(f"{name:18} first {first:.2f} s, then {median:.2f} s: {median / copy:.2f} x COPY")


if __name__ == "__main__":
    main()
