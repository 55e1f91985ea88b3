"""Building on BigQuery, where no transaction covers DDL and each statement is a slow job."""

from collections.abc import Iterator
from typing import ClassVar

from sqlmagic_models.compilation.compiler import Compiled
from sqlmagic_models.core.nodes import SEED, Node
from sqlmagic_models.execution.materializations import Builder, Materializations, snapshot
from sqlmagic_models.sql import sql_text
from sqlmagic_models.warehouses.bigquery.dialect import BIGQUERY
from sqlmagic_models.warehouses.bigquery.layouts import Layout
from sqlmagic_models.warehouses.bigquery.materializations import (
    incremental,
    materialized_view,
    simple,
)
from sqlmagic_models.warehouses.bigquery.materializations.build import BigQueryBuild

# dbt-bigquery uses these to run Python in Google's cloud. Here it runs in the kernel.
_IDLE_IN_PYTHON = (
    *("submission_method", "dataproc_cluster_name", "gcs_bucket", "batch_id", "jar_file_uri"),
    *("enable_list_inference", "intermediate_format", "notebook_template_id", "timeout"),
)


class BigQueryBuilder(Builder):
    build_class = BigQueryBuild
    materializations: ClassVar[Materializations] = {
        "view": simple.view,
        "table": simple.table,
        "incremental": incremental.materialize,
        "materialized_view": materialized_view.materialize,
        "copy": simple.copy,
        "seed": simple.seed,
        "snapshot": snapshot.materialize,
    }
    run_variables = (incremental.LATEST,)

    def idle_configs(self, node: Node, kind: str) -> Iterator[str]:
        yield from super().idle_configs(node, kind)
        if node.is_python:
            yield from _IDLE_IN_PYTHON
        if kind in (SEED, "copy"):
            yield from ("partition_by", "cluster_by")

    def query_to_check(self, compiled: Compiled) -> str:
        """A run declares `_dbt_max_partition`. For a check, a NULL of its type will do."""
        query = compiled.query
        if partitioning := Layout.configured(compiled.node.config).partitioning:
            null = f"cast(null as {partitioning.data_type_for_partition()})"
            for token in reversed(list(sql_text.tokens(query, BIGQUERY))):
                if token[0].lower() == incremental.LATEST:
                    query = query[: token.start()] + null + query[token.end() :]
        return query
