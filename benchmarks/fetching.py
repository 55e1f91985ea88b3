"""A million rows of 8 mixed columns to a DataFrame. Each way has a process of its own."""

import json
import subprocess
import sys

from benchmarks.bench import compare, comparisons, megabytes
from tests.support.postgres import HOST
from tests.support.site import Site

ROWS = """
select n::bigint as id, (n % 1000)::int as bucket, 'customer ' || (n::bigint * 7919 % 100003) as name,
    md5(n::text) as token, {amount} as amount, n % 3 = 0 as is_new,
    date '2020-01-01' + (n % 1500)::int as day,
    timestamp '2020-01-01' + n * interval '1 second' as moment
from generate_series(1, 1000000) as numbers(n)
"""
AMOUNTS = {"floats": "n::float8 / 7", "decimals": "(n % 250000 / 100.0)::numeric(12, 2)"}
# Prints the median time, the growth of peak memory in the first fetch, and the frame's size.
SCRIPT = """
import json, resource, statistics, sys, time, warnings
import pandas
warnings.simplefilter("ignore")
{setup}
def fetch(query):
    return {fetch}
def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
fetch("select * from main.rows limit 5")
before, times = peak(), []
for _ in range({repeats}):
    start = time.perf_counter()
    frame = fetch("select * from main.rows")
    times.append(time.perf_counter() - start)
    grown = peak() - before if len(times) == 1 else grown
    assert frame.shape == (1000000, 8)
    size = frame.memory_usage(deep=True).sum() / 2**20
    del frame
print(json.dumps([statistics.median(times), grown, size]))
"""
OURS = ("from sqlmagic_models import Project; project = Project()", "project.query(query)")


def measure(bench, site, setup, fetch):
    script = SCRIPT.format(setup=setup, fetch=fetch, repeats=bench.options.repeats)
    return json.loads(subprocess.check_output([sys.executable, "-c", script], cwd=site.root))


def filled(site, amount):
    with site.project:
        site.models(rows="{{ config(materialized='table') }}" + ROWS.format(amount=amount))
        site.project.run()
    return site


def run(bench):
    comparisons()
    for kind, amount in AMOUNTS.items():
        site = filled(Site(bench.folder / f"postgres_{kind}", bench.cluster), amount)
        site.sql("vacuum analyze main.rows")
        url = f"postgresql://postgres@{HOST}:{bench.cluster.port}/{site.database}"
        ours, peak, size = measure(bench, site, *OURS)
        pandas, *_ = measure(
            bench, site, "import psycopg2", f"pandas.read_sql(query, psycopg2.connect({url!r}))"
        )
        rust, *_ = measure(bench, site, "import connectorx", f"connectorx.read_sql({url!r}, query)")
        compare(f"Postgres, {kind}", ours, "`read_sql`", pandas)
        compare("The same", ours, "connectorx", rust)
        compare("Its peak memory", peak, "the frame", size, megabytes)

        site = filled(Site(bench.folder / f"duckdb_{kind}"), amount)
        [file] = site.root.glob("*.duckdb")
        export = f"duckdb.connect({file.name!r}).sql(query).to_arrow_table().to_pandas()"
        ours, *_ = measure(bench, site, *OURS)
        bare, *_ = measure(bench, site, "import duckdb", export)
        compare(f"DuckDB, {kind}", ours, "its Arrow export", bare)
