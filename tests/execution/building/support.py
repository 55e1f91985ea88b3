"""Short ways to say what the building tests say again and again."""

import pytest

from sqlmagic_models import SqlmagicError

RAW = "{{ source('raw', 'raw') }}"
# It fails when its rows are read, not when it is planned.
FAILING = (
    "select cast(word as integer) as id from (select '1' as word union all select 'oops') as words"
)
ENDLESS = """
    with recursive endless(n) as (select 1 union all select 1 - n from endless)
    select n from endless where n > 1
"""
# For a test of types or SQL that BigQuery does not have. The folder `bigquery` has its own.
without_bigquery = pytest.mark.parametrize("any_site", ["duckdb", "postgres"], indirect=True)
needs_indexes = pytest.mark.not_on_bigquery("BigQuery has no indexes")
needs_a_transaction = pytest.mark.not_on_bigquery("On BigQuery no transaction holds a whole build")


def configured(sql, **config):
    listed = ", ".join(f"{name}={value!r}" for name, value in config.items())
    return f"{{{{ config({listed}) }}}}\n{sql}"


def table(sql, **config):
    return configured(sql, materialized="table", **config)


def incremental(sql=f"select * from {RAW}", strategy=None, **config):
    return configured(sql, materialized="incremental", incremental_strategy=strategy, **config)


def snapshot(sql=f"select * from {RAW}", **config):
    """The files of a snapshot named `history`."""
    body = configured(sql, **{"unique_key": "id"} | config)
    return {"snapshots/history.sql": f"{{% snapshot history %}}\n{body}\n{{% endsnapshot %}}"}


def described(name, kind="models", **properties):
    return {f"models/{name}.yml": {kind: [{"name": name} | properties]}}


def contract(name, columns, **properties):
    """Each column is a type, or a type followed by its constraints."""
    listed = []
    for column, given in columns.items():
        kind, *constraints = [given] if isinstance(given, str) else given
        listed.append({"name": column, "data_type": kind, "constraints": constraints})
    return described(name, config={"contract": {"enforced": True}}, columns=listed, **properties)


def raw(site, layout, *rows, **source):
    """Make the source table anew. Each row is SQL, without its brackets."""
    declared = {"name": "raw", "schema": "main", "tables": [{"name": "raw"} | source]}
    site.write({"models/sources.yml": {"sources": [declared]}})
    values = ", ".join(f"({row})" for row in rows)
    insert = f"insert into raw values {values}" if rows else ""
    site.sql(f"drop table if exists raw; create table raw ({layout}); {insert}")


def failure(command, *arguments, **options):
    """What a command that must raise says."""
    with pytest.raises(SqlmagicError) as caught:
        command(*arguments, **options)
    return str(caught.value)


def columns(site, name):
    if site.warehouse == "bigquery":
        return [field.name for field in site.client.get_table(f"main.{name}").schema]
    found = site.sql(
        "select column_name from information_schema.columns"
        f" where table_name = '{name}' order by ordinal_position"
    )
    return [column for (column,) in found]


def indexes(site, name):
    if site.warehouse == "bigquery":
        return []
    if site.cluster:
        return [d for (d,) in site.sql(f"select indexdef from pg_indexes where tablename='{name}'")]
    return [d for (d,) in site.sql(f"select sql from duckdb_indexes() where table_name = '{name}'")]
