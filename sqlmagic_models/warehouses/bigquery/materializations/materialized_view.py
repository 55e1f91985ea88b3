"""BigQuery's materialized views: refreshed while their SQL is the same, and else replaced."""

from collections.abc import Mapping
from typing import Any

from sqlmagic_models.core.errors import WarehouseError
from sqlmagic_models.core.relations import MATERIALIZED_VIEW
from sqlmagic_models.execution.materializations.build import BuildResult
from sqlmagic_models.sql import sql_text
from sqlmagic_models.warehouses.bigquery import layouts
from sqlmagic_models.warehouses.bigquery.adapter import resource_of
from sqlmagic_models.warehouses.bigquery.dialect import BIGQUERY
from sqlmagic_models.warehouses.bigquery.materializations import contracts, simple
from sqlmagic_models.warehouses.bigquery.materializations.build import BigQueryBuild

# What each of these options is while it is not set.
_UNSET = {"labels": "[]", "enable_refresh": "true", "refresh_interval_minutes": "30"}


def materialize(build: BigQueryBuild) -> BuildResult:
    query, held = build.compiled.query, resource_of(build.existing)
    contracts.check(build, query)
    definition = (held.get("materializedView") or {}).get("query", "")
    stands = _words(definition) == _words(query) and not build.scope.call("should_full_refresh")
    if stands and not build.layout.describes(held):
        stands = not build.applies_change("other partitions or clustering")
    if not (stands := stands and _refreshed(build, held)):
        build.define(MATERIALIZED_VIEW, "get_create_materialized_view_as_sql", query)
    simple.authorize(build)
    return BuildResult("materialized view refreshed" if stands else "materialized view")


def _refreshed(build: BigQueryBuild, held: Mapping[str, Any]) -> bool:
    """Refresh the view. Return False if a table under it was replaced, which breaks it."""
    try:
        _update_options(build, held)
        build.run_macro("refresh_materialized_view", build.existing)
    except WarehouseError as error:
        if "deleted and recreated" not in error.message:
            raise
        return False
    return True


def _words(query: str) -> list[str]:
    """Spacing, comments and enclosing brackets make no difference, nor the case of keywords."""
    tokens = [token[0] for token in sql_text.tokens(query, BIGQUERY)]
    words = [
        word.lower() if word.isidentifier() and before != "." else word
        for before, word in zip(["", *tokens], tokens, strict=False)
    ]
    while words[:1] == ["("] and words[-1] == ")":
        words = words[1:-1]
    return words


def _update_options(build: BigQueryBuild, held: Mapping[str, Any]) -> None:
    configured = layouts.options(build.config, MATERIALIZED_VIEW)
    wanted, view = _UNSET | configured, held["materializedView"]
    is_same = {
        "labels": layouts.labels(build.config) == (held.get("labels") or {}),
        "enable_refresh": wanted["enable_refresh"] == str(view.get("enableRefresh", True)).lower(),
        "refresh_interval_minutes": float(wanted["refresh_interval_minutes"]) * 60_000
        == float(view.get("refreshIntervalMs", 1_800_000)),
    }
    changed = {name: wanted[name] for name, same in is_same.items() if not same}
    if changed and not build.applies_change(f"another {min(changed)}"):
        changed = {}
    # These are expressions, which only BigQuery could compare.
    changed |= {n: wanted[n] for n in ("expiration_timestamp", "max_staleness") if n in wanted}
    if changed:
        options = layouts.options_clause(changed)
        build.run(f"alter materialized view {build.node.relation} set {options}")
