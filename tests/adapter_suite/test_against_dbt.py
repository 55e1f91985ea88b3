"""One project built by both engines: the same nodes, SQL and rows, and artifacts that each can read."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from dbt.artifacts.schemas.catalog import CatalogArtifact
from dbt.artifacts.schemas.freshness import FreshnessExecutionResultArtifact
from dbt.artifacts.schemas.manifest import WritableManifest
from dbt.artifacts.schemas.run import RunResultsArtifact

from benchmarks.synthetic import make_project
from tests.support.site import Site

EXTRAS = {
    "models/extra/short.sql": "{{ config(materialized='ephemeral') }} select id from {{ ref('raw_orders') }}",
    "models/extra/counted.sql": "with s as (select * from {{ ref('short') }}) select count(*) as n from s",
    "models/extra/s.yml": """
        sources:
          - name: main
            config: {loaded_at_field: now(), freshness: {warn_after: {count: 1, period: day}}}
            tables: [{name: raw_orders}]
        exposures:
          - {name: board, type: dashboard, owner: {name: Data}, depends_on: ["ref('counted')"]}
    """,
    "snapshots/kept.sql": """
        {% snapshot kept %}
        {{ config(unique_key='id', strategy='timestamp', updated_at='day') }}
        select id, cast('2024-01-01' as timestamp) as day from {{ ref('raw_orders') }}
        {% endsnapshot %}
    """,
}


def prepared(root, cluster):
    make_project(root, 20)
    settings = (root / "dbt_project.yml").read_text()
    site = Site(root, cluster)
    site.write(
        {"dbt_project.yml": settings.replace("profile: synthetic", "profile: shop")} | EXTRAS
    )
    return site


def dbt(site, *words):
    program = Path(sys.executable).with_name("dbt")
    done = subprocess.run([program, *words, "-q"], cwd=site.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    return done.stdout.split()


def artifact(site, name):
    return json.loads((site.root / "target" / name).read_text().replace(site.database, "shop"))


def facts(site):
    nodes = artifact(site, "manifest.json")["nodes"]
    return {
        "statuses": {
            r["unique_id"]: r["status"] for r in artifact(site, "run_results.json")["results"]
        },
        "places": {key: (n["fqn"], n["relation_name"], n["tags"]) for key, n in nodes.items()},
        "parents": {key: sorted(n["depends_on"].get("nodes", [])) for key, n in nodes.items()},
        "sql": {
            key: n["compiled_code"].split() for key, n in nodes.items() if key.startswith("model")
        },
        "rows": {name: (kind, site.rows(name)) for name, kind in site.relations().items()},
    }


@pytest.mark.parametrize("warehouse", ["duckdb", "postgres"])
def test_both_engines_build_the_same(warehouse, cluster, tmp_path):
    ours, theirs = (
        prepared(tmp_path / side, cluster if warehouse == "postgres" else None) for side in "ab"
    )
    with ours.project as project:
        project.build()
    dbt(theirs, "build")
    assert facts(ours) == facts(theirs)


def test_each_engine_reads_the_artifacts_of_the_other(tmp_path):
    site = prepared(tmp_path / "shop", None)
    site.project.build()
    site.project.source_freshness()
    site.project.docs_generate()
    for name, schema in {
        "manifest.json": WritableManifest,
        "run_results.json": RunResultsArtifact,
        "catalog.json": CatalogArtifact,
        "sources.json": FreshnessExecutionResultArtifact,
    }.items():
        jsonschema.validate(artifact(site, name), schema.json_schema())
    shutil.copytree(site.root / "target", site.root / "ours")
    dbt(site, "parse", "--target-path", "theirs")

    site.write({"models/extra/counted.sql": "select 1 as n"})
    assert site.project.ls("state:modified", state="theirs")["name"].tolist() == ["counted"]
    changed = dbt(
        site, "ls", "-s", "state:modified", "--exclude", "state:modified.macros", "--state", "ours"
    )
    assert changed == ["synthetic.extra.counted"]
