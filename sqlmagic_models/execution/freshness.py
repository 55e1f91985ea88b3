"""Source freshness: how old the newest row of a source is."""

from datetime import UTC, date, datetime, timedelta
from typing import Any

from sqlmagic_models.compilation.run_scope import RunScope
from sqlmagic_models.compilation.samples import moment
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.nodes import SOURCE, Node
from sqlmagic_models.core.results import ERROR, PASS, WARN, NodeResult

_PERIODS = ("minute", "hour", "day")


def has_freshness(node: Node) -> bool:
    thresholds = node.config.get("freshness") or {}
    return node.resource_type == SOURCE and any(
        (thresholds.get(k) or {}).get("count") is not None for k in ("warn_after", "error_after")
    )


def check_freshness(scope: RunScope) -> NodeResult:
    node, thresholds = scope.node, scope.node.config["freshness"]
    if query := node.config.get("loaded_at_query"):
        rendered = scope.call("render", query)
        result = scope.call("collect_freshness_custom_sql", node.relation, rendered)
    elif field := node.config.get("loaded_at_field"):
        result = scope.call("collect_freshness", node.relation, field, thresholds.get("filter"))
    else:
        result = [(_last_modified(scope), datetime.now(UTC))]
    # Overrides written for older versions of dbt give the table itself.
    [(loaded, now)] = result["table"] if isinstance(result, dict) else result
    loaded_at, checked_at = _in_utc(datetime.min if loaded is None else loaded), _in_utc(now)
    age = checked_at - loaded_at
    exceeded = (
        status for status in (ERROR, WARN) if age > _allowed(thresholds.get(f"{status}_after"))
    )
    message = (
        "no rows"
        if loaded is None
        else f"newest row is {timedelta(seconds=int(age.total_seconds()))} old"
    )
    details = {
        "max_loaded_at": loaded_at,
        "snapshotted_at": checked_at,
        "max_loaded_at_time_ago_in_s": age.total_seconds(),
    }
    return NodeResult(node, next(exceeded, PASS), message, details=details)


def _last_modified(scope: RunScope) -> datetime:
    if modified := scope.existing and scope.connection().last_modified(scope.existing):
        return modified
    absent = "" if scope.existing else f" Nor does {scope.node.relation} exist."
    raise SqlmagicError(f"This source has `freshness`, but no `loaded_at_field`.{absent}")


def _allowed(threshold: dict[str, Any] | None) -> timedelta:
    if not threshold or threshold.get("count") is None:
        return timedelta.max
    if threshold.get("period") not in _PERIODS:
        raise SqlmagicError(f"A freshness `period` is one of {', '.join(_PERIODS)}.")
    return timedelta(**{f"{threshold['period']}s": float(threshold["count"])})


def _in_utc(value: object) -> datetime:
    if not isinstance(value, date):
        message = f"The time of loading must be a timestamp, not {value!r}."
        raise SqlmagicError(message, hint="Cast it.")
    return moment(value)
