"""The projects named with --parse and --build, beside dbt-core. Their caches are left alone."""

from benchmarks.bench import SQLMAGIC, compare, comparisons, peer


def run(bench):
    if not bench.options.parse and not bench.options.build:
        print("Name some with --parse or --build.")
        return
    comparisons()
    for verb in ("parse", "build"):
        for root in getattr(bench.options, verb):
            arguments = [verb, "--no-partial-parse", "--target-path", bench.folder / "target"]
            # A project's own tests may fail, for both.
            ours = bench.process(root, SQLMAGIC, *arguments, codes=(0, 1))
            theirs = bench.process(root, peer("dbt"), *arguments, codes=(0, 1), repeats=1)
            compare(f"`{verb}` {root}", ours.seconds, "dbt-core", theirs.seconds)
