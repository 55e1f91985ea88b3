"""One node of every kind, whose rows all carry the version that they were built from."""

import subprocess
import sys

from tests.execution.building.support import (
    RAW,
    configured,
    contract,
    incremental,
    raw,
    snapshot,
    table,
)

_SELECT = f"select id, version from {RAW}"
_FURNISHED = {"indexes": [{"columns": ["id"]}], "post_hook": "select 1"}
_MODELS = {
    "view": "select id, {{ var('version') }} as version from " + RAW,
    "table": table(_SELECT, **_FURNISHED),
    "contract": table(_SELECT),
    "append": incremental(_SELECT, "append"),
    "merge": incremental(_SELECT, "merge", unique_key="id"),
    "delete_insert": incremental(_SELECT, "delete+insert", unique_key="id"),
    "synced": incremental(
        "select id, version, 1 as c{{ var('version') }} from " + RAW,
        unique_key="id",
        on_schema_change="sync_all_columns",
        **_FURNISHED,
    ),
    "microbatch": incremental(
        f"select * from {RAW}", "microbatch", event_time="day", begin="2024-01-01", batch_size="day"
    ),
    "refreshed": configured(_SELECT, materialized="materialized_view"),
    "external": configured(_SELECT, materialized="external", location="out/rows.csv"),
}
KINDS = [*_MODELS, "seed", "history", "stored"]
SPAN = {"event_time_start": "2024-01-01", "event_time_end": "2024-01-03"}


def kinds_on(site):
    return [kind for kind in KINDS if kind != ("external" if site.cluster else "refreshed")]


def set_up(site, kinds):
    """Each node is named after its kind."""
    raw(site, "id int, version int, day date", "1, 0, '2024-01-01'", "2, 0, '2024-01-02'")
    site.models(**{kind: _MODELS[kind] for kind in kinds if kind in _MODELS})
    if "contract" in kinds:
        site.write(contract("contract", {"id": ["int", {"type": "unique"}], "version": "int"}))
    if "history" in kinds:
        site.write(snapshot(_SELECT, strategy="check", check_cols="all", hard_deletes="new_record"))
    if "stored" in kinds:
        stored = configured(_SELECT, store_failures=True, severity="warn")
        site.write({"tests/stored.sql": stored})


def advance(site, version, **settings):
    """Make the next build differ from the last."""
    site.sql(f"update raw set version = {version}")
    site.configure({"vars": {"version": version}} | settings)
    site.write({"seeds/seed.csv": f"id,version\n1,{version}\n2,{version}\n"})


def contents(site, kind):
    if kind == "external":
        lines = (site.root / "out/rows.csv").read_text().split()[1:]
        return sorted(tuple(map(int, line.split(","))) for line in lines)
    name = "main_dbt_test__audit.stored" if kind == "stored" else f'"{kind}"'
    return sorted(site.sql(f"select id, version from {name}"))


def expected(kind, version):
    versions = range(version + 1) if kind in ("append", "history") else [version]
    return [(id, each) for id in (1, 2) for each in versions]


def sleeping(site, seconds):
    return f"pg_sleep({seconds})" if site.cluster else f"sleep_ms({int(seconds * 1000)})"


def start(site, *words):
    """The shell command, in a process of its own."""
    code = "import sys; from sqlmagic_models.frontends.cli import main; sys.exit(main())"
    return subprocess.Popen(
        [sys.executable, "-u", "-c", code, *words],
        cwd=site.root,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def sessions(site, condition):
    """SQL that counts the server's sessions on the site's database."""
    return (
        f"(select count(*) from pg_stat_activity where datname = '{site.database}'"
        f" and backend_type = 'client backend' and {condition})"
    )


def wait_until_quiet(site):
    if site.cluster:
        site.cluster.wait_until(f"""{sessions(site, "state <> 'idle'")} = 0""")
