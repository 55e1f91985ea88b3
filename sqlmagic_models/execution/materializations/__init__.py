"""The ways to build a node. Each looks at the warehouse and sends statements through a `Build`."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

from sqlmagic_models.compilation.compiler import Compiled
from sqlmagic_models.core.relations import Relation
from sqlmagic_models.dialects import BIGQUERY, Dialect
from sqlmagic_models.execution.materializations import (
    external,
    incremental,
    materialized_view,
    seed,
    snapshot,
    view_and_table,
)
from sqlmagic_models.execution.materializations.build import Build, BuildResult

_IN_A_TRANSACTION: Mapping[str, Callable[[Build], BuildResult]] = {
    "view": view_and_table.view,
    "table": view_and_table.table,
    "incremental": incremental.materialize,
    "materialized_view": materialized_view.materialize,
    "external": external.materialize,
    "seed": seed.materialize,
    "snapshot": snapshot.materialize,
}


def materializations(dialect: Dialect) -> Mapping[str, Callable[[Any], BuildResult]]:
    """Each takes what `new_build` gives."""
    if dialect is not BIGQUERY:
        return _IN_A_TRANSACTION
    from sqlmagic_models.execution.materializations import bigquery  # the others never load it

    return bigquery.MATERIALIZATIONS


def new_build(
    compiled: Compiled,
    existing: Relation | None,
    rebuilt_later: Callable[[Relation], bool] = lambda _: False,
) -> Build:
    kind = Build
    if compiled.scope.dialect is BIGQUERY:
        from sqlmagic_models.execution.materializations.bigquery.build import BigQueryBuild

        kind = BigQueryBuild
    return kind(compiled, compiled.scope.connection(), existing, rebuilt_later, ExitStack())
