"""Building on BigQuery, where no transaction covers DDL and each statement is a slow job."""

from collections.abc import Callable, Mapping
from typing import Any

from sqlmagic_models.execution.materializations import snapshot
from sqlmagic_models.execution.materializations.bigquery import (
    incremental,
    materialized_view,
    simple,
)
from sqlmagic_models.execution.materializations.build import BuildResult

MATERIALIZATIONS: Mapping[str, Callable[[Any], BuildResult]] = {
    "view": simple.view,
    "table": simple.table,
    "incremental": incremental.materialize,
    "materialized_view": materialized_view.materialize,
    "copy": simple.copy,
    "seed": simple.seed,
    "snapshot": snapshot.materialize,
}
