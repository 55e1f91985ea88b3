"""A seed through the product, against psql's COPY of the same file."""

import random
import statistics
import subprocess

from benchmarks.bench import compare, comparisons, seconds
from tests.support.postgres import HOST
from tests.support.site import Site

ROWS = 100_000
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


def run(bench):
    cluster = bench.cluster
    postgres, duck = Site(bench.folder / "postgres", cluster), Site(bench.folder / "duckdb")
    for site in (postgres, duck):
        site.write({"seeds/big.csv": seed_file(ROWS)})
    layout = ", ".join(f"{name} {kind}" for name, kind in COLUMNS.items())
    psql = [
        *(cluster.bin("psql"), "-qX", "-v", "ON_ERROR_STOP=1", "-U", "postgres"),
        *("-h", HOST, "-p", str(cluster.port), "-d", postgres.database),
        *("-c", f"create table main.copied ({layout})"),
        *("-c", r"\copy main.copied from 'seeds/big.csv' csv header"),
    ]
    loads = {
        "psql COPY": lambda: subprocess.run(psql, cwd=postgres.root, check=True),
        "A seed on Postgres": postgres.project.seed,
        "A seed on DuckDB": duck.project.seed,
    }
    times = {name: [] for name in loads}
    with postgres.project, duck.project:
        for _ in range(bench.options.repeats + 1):
            postgres.sql("drop table if exists copied, big")
            duck.sql("drop table if exists big")
            for name, load in loads.items():
                times[name].append(seconds(load))
    assert postgres.sql("table big except all table copied") == []
    assert postgres.sql("select count(*) from big") == [(ROWS,)]
    medians = {name: statistics.median(taken[1:]) for name, taken in times.items()}
    copy = medians.pop("psql COPY")
    comparisons()
    for name, median in medians.items():
        compare(name, median, "psql's COPY", copy)
