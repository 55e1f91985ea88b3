"""The ways to build a node. Each looks at the warehouse and sends statements through a `Build`."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from sqlmagic_models.execution.materializations import (
    external,
    incremental,
    materialized_view,
    seed,
    simple,
    snapshot,
)
from sqlmagic_models.execution.materializations.build import Build, Outcome

MATERIALIZATIONS: Mapping[str, Callable[[Build], Outcome]] = {
    "view": simple.view,
    "table": simple.table,
    "incremental": incremental.materialize,
    "materialized_view": materialized_view.materialize,
    "external": external.materialize,
    "seed": seed.materialize,
    "snapshot": snapshot.materialize,
}
