"""The service that tells what a run would cost."""

from typing import NamedTuple

from sqlmagic_models.adapters.registry import plugin_of
from sqlmagic_models.core.errors import NodesFailedError
from sqlmagic_models.core.nodes import ANALYSIS, MODEL, SNAPSHOT
from sqlmagic_models.core.results import NodeResult
from sqlmagic_models.core.sizes import size_text
from sqlmagic_models.core.wording import counted
from sqlmagic_models.services.insight.cost import estimates, price
from sqlmagic_models.services.node_runs import failure_of
from sqlmagic_models.services.outcomes import CostListing
from sqlmagic_models.services.selection import Selection, selected
from sqlmagic_models.services.task import Task


class CostRow(NamedTuple):
    name: str
    materialized: str
    checked: bool
    rows: int | None
    bytes: int | None
    size: str
    usd: float | None
    note: str


def cost(task: Task, request: Selection) -> CostListing[CostRow]:
    """Check models' SQL without running it: its bytes and price, or the rows that are expected."""
    kinds = [MODEL, SNAPSHOT, *[ANALYSIS] * request.narrows]
    nodes = [node for node in selected(task, request, kinds) if not node.is_ephemeral]
    task.runtime.selected = [node.unique_id for node in nodes]
    results = estimates(task.runtime, nodes)
    records = [_record(task, result) for result in results]
    is_billed = plugin_of(task.target.type).bills_by_bytes
    measures = ("bytes", "size", "usd") if is_billed else ("rows",)
    outcome = CostListing(("name", "materialized", *measures, "note"), records)
    checked = [record for record in records if record.checked]
    if is_billed:
        total, rate = sum(r.bytes or 0 for r in checked), task.target.settings["price_per_tb"]
        dollars = sum(record.usd or 0 for record in checked)
        task.say(
            f"Total for {counted(len(checked), 'model')} on {task.target}: {size_text(total)},"
            f" {'under $0.01' if 0 < dollars < 0.005 else f'about ${dollars:,.2f}'}"
            f" at ${rate:g} a TB. Nothing was run."
        )
    else:
        task.say(f"Checked {counted(len(checked), 'model')} on {task.target}. Nothing was run.")
    failed = [result for result in results if result.failed]
    if failed:
        heading = f"{counted(len(failed), 'model')} could not be estimated."
        outcome.error = failure_of(failed, heading, NodesFailedError)
    return outcome


def _record(task: Task, result: NodeResult) -> CostRow:
    estimate = result.details.get("estimate")
    count, billed = estimate and estimate.bytes, estimate and estimate.billed_bytes
    return CostRow(
        name=result.node.label,
        materialized=result.node.config.get("materialized", ""),
        checked=estimate is not None,
        rows=estimate and estimate.rows,
        bytes=count,
        size="" if count is None else size_text(count),
        usd=None if billed is None else price(billed, task.target.settings["price_per_tb"]),
        note=result.message or "",
    )
