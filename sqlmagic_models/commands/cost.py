"""The verb that tells what a run would cost."""

from typing import TYPE_CHECKING, Any

from sqlmagic_models.adapters.registry import plugin_of
from sqlmagic_models.commands.call import Call
from sqlmagic_models.commands.grammar import verb
from sqlmagic_models.commands.options import FULL_REFRESH, NO_RAISE, RUNNING, SELECTION
from sqlmagic_models.commands.outcomes import Outcome, Overview
from sqlmagic_models.commands.running import listed
from sqlmagic_models.core.errors import NodesFailedError
from sqlmagic_models.core.nodes import ANALYSIS, MODEL, SNAPSHOT
from sqlmagic_models.core.results import NodeResult
from sqlmagic_models.core.sizes import size_text
from sqlmagic_models.core.wording import counted
from sqlmagic_models.services.insight.cost import estimates, price

if TYPE_CHECKING:
    import pandas as pd


class _Estimates(Overview):
    def value(self) -> pd.DataFrame:
        import pandas as pd

        frame = super().value()
        for name in {"bytes", "rows"}.intersection(self.columns):  # exact beside a missing one
            frame[name] = pd.array([record[name] for record in self.records], "Int64")
        return frame

    def text(self) -> str:
        return self.value().astype(object).fillna("").to_string(index=False)


@verb("cost", *SELECTION, FULL_REFRESH, RUNNING[0], NO_RAISE)
def cost(call: Call) -> Outcome:
    """Check models' SQL without running it: its bytes and price, or the rows that are expected."""
    kinds = [MODEL, SNAPSHOT, *[ANALYSIS] * call.narrows]
    nodes = [node for node in call.selected(kinds) if not node.is_ephemeral]
    call.runtime.selected = [node.unique_id for node in nodes]
    results = estimates(call.runtime, nodes)
    records = [_record(call, result) for result in results]
    is_billed = plugin_of(call.target.type).bills_by_bytes
    measures = ("bytes", "size", "usd") if is_billed else ("rows",)
    outcome = _Estimates(("name", "materialized", *measures, "note"), records, ())
    checked = [record for record in records if record["checked"]]
    if is_billed:
        total, rate = sum(r["bytes"] for r in checked), call.target.settings["price_per_tb"]
        dollars = sum(record["usd"] for record in checked)
        call.say(
            f"Total for {counted(len(checked), 'model')} on {call.target}: {size_text(total)},"
            f" {'under $0.01' if 0 < dollars < 0.005 else f'about ${dollars:,.2f}'}"
            f" at ${rate:g} a TB. Nothing was run."
        )
    else:
        call.say(f"Checked {counted(len(checked), 'model')} on {call.target}. Nothing was run.")
    failed = [f"{result.node.label}: {result.message}" for result in results if result.failed]
    if failed and not call["no_raise"]:
        heading = f"{counted(len(failed), 'model')} could not be estimated."
        outcome.error = NodesFailedError(listed(heading, failed))
    return outcome


def _record(call: Call, result: NodeResult) -> dict[str, Any]:
    estimate = result.details.get("estimate")
    count, billed = estimate and estimate.bytes, estimate and estimate.billed_bytes
    return {
        "name": result.node.label,
        "materialized": result.node.config.get("materialized", ""),
        "checked": estimate is not None,
        "rows": estimate and estimate.rows,
        "bytes": count,
        "size": "" if count is None else size_text(count),
        "usd": None if billed is None else price(billed, call.target.settings["price_per_tb"]),
        "note": result.message or "",
    }
