"""A first `build` as a whole process, beside dbt-core."""

from benchmarks.bench import SQLMAGIC, compare, comparisons, peer


def run(bench):
    comparisons()
    root = bench.project(200)

    def start_again():
        bench.forget(root)
        bench.new_database()

    for warehouse, target in (("DuckDB", "duck"), ("Postgres", "pg")):
        commands = ([program, "build", "-t", target] for program in (SQLMAGIC, peer("dbt")))
        ours, theirs = bench.in_turns(root, *commands, before=start_again)
        compare(f"200 models and their tests, {warehouse}", ours, "dbt-core", theirs)
