"""The service that calls one macro."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sqlmagic_models.core.errors import NodesFailedError, SqlmagicError, UnreachableError
from sqlmagic_models.core.results import ERROR, SUCCESS, NodeResult
from sqlmagic_models.execution.operation import call_operation, find_operation
from sqlmagic_models.execution.workers import interruptibly
from sqlmagic_models.services.node_runs import write_artifacts
from sqlmagic_models.services.outcomes import Returned
from sqlmagic_models.services.task import Task


@dataclass(frozen=True, kw_only=True)
class OperationRequest:
    macro: str
    args: Mapping[str, Any] = field(default_factory=dict)


def run_operation(task: Task, request: OperationRequest) -> Returned:
    """Call a macro, and give back what it returns."""
    runtime, start = task.runtime, time.perf_counter()
    macro, node = find_operation(task.inputs, request.macro)
    outcome, result = Returned(), NodeResult(node, SUCCESS, failures=0)
    try:
        value = interruptibly(
            runtime.warehouse, lambda: call_operation(runtime, macro, node, request.args)
        )
        # A macro that returns nothing still renders its blank lines.
        outcome.value = value.strip() or None if isinstance(value, str) else value
        task.say(f"Ran {request.macro} on {task.target}.")
    except UnreachableError:
        raise
    except SqlmagicError as error:
        outcome.error = NodesFailedError(
            error.message, *error.places, hint=error.hint, unknown=error.unknown
        )
        result = NodeResult(node, ERROR, task.reporter.redact(str(error)), 1)
    write_artifacts(task, [result], {}, time.perf_counter() - start)
    return outcome
