"""What each model's query would cost, asked of the warehouse without running it."""

from collections.abc import Sequence
from dataclasses import replace

from sqlmagic_models.adapters.registry import plugin_of
from sqlmagic_models.compilation.compiler import Compiled
from sqlmagic_models.compilation.runtime import Runtime
from sqlmagic_models.core.errors import SqlmagicError, UnreachableError
from sqlmagic_models.core.events import Reporter
from sqlmagic_models.core.nodes import Node
from sqlmagic_models.core.results import ERROR, SKIPPED, SUCCESS, NodeResult
from sqlmagic_models.execution.materializations import Builder
from sqlmagic_models.execution.preview import previewing
from sqlmagic_models.execution.scheduler import Scheduler

_TB = 1024**4


def price(byte_count: int, price_per_tb: float) -> float:
    return byte_count / _TB * price_per_tb


def estimates(runtime: Runtime, nodes: Sequence[Node]) -> list[NodeResult]:
    """Return a result for each node, in order. A success has an `estimate` in its `details`."""
    warehouse, results = runtime.warehouse, dict[str, NodeResult]()
    quiet = replace(runtime, reporter=Reporter(lambda _: None))

    def attempt(node: Node) -> NodeResult:
        try:
            return _estimate(quiet, node)
        except UnreachableError:
            raise
        except SqlmagicError as error:
            return NodeResult(
                node, ERROR, runtime.reporter.redact(str(error)), unknown=error.unknown
            )

    with warehouse.capped(runtime.options.max_bytes):
        Scheduler(
            nodes,
            {node.unique_id: set() for node in nodes},
            lambda result: results.update({result.node.unique_id: result}),
        ).run(attempt, warehouse, runtime.options.threads or warehouse.target.threads, False)
    return [results[node.unique_id] for node in nodes]


def _estimate(runtime: Runtime, node: Node) -> NodeResult:
    if node.is_python:
        return NodeResult(node, SKIPPED, "a Python model has no SQL")
    plugin = plugin_of(runtime.warehouse.target.type)
    # These models learn which rows they need only as they run, so estimate a full build.
    whole = node.config.get("incremental_strategy") == "microbatch" or any(
        name in node.raw_code for name in plugin.version_of(Builder).run_variables
    )

    def estimate(compiled: Compiled) -> NodeResult:
        inlined = [each.node.label for each in compiled.inlined if not each.node.is_ephemeral]
        found = compiled.scope.connection().estimate(compiled.query)
        notes = {
            "billed only when it is read": node.materialized == "view" and plugin.bills_by_bytes,
            "the next incremental run": compiled.scope.builds_incrementally(),
            found.caveat: found.caveat,
            "a full build": whole,
            f"includes {', '.join(inlined)}": inlined,
        }
        note = "; ".join(note for note, applies in notes.items() if applies)
        return NodeResult(node, SUCCESS, note, details={"estimate": found})

    return previewing(runtime, node, estimate, builds=False, whole=whole)
