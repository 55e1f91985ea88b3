"""The verbs that change the warehouse."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlmagic_models.commands import options
from sqlmagic_models.commands.call import Call
from sqlmagic_models.commands.changes import CHANGED, only_changed
from sqlmagic_models.commands.grammar import verb
from sqlmagic_models.commands.options import (
    EMPTY,
    EVENT_TIMES,
    FULL_REFRESH,
    RUNNING,
    SELECTION,
    STORE_FAILURES,
)
from sqlmagic_models.commands.outcomes import Outcome, Report, Rows
from sqlmagic_models.commands.promoting import SEED_FROM, seed_from_frame
from sqlmagic_models.commands.retrying import as_before
from sqlmagic_models.commands.running import run_nodes, write_artifacts
from sqlmagic_models.compilation.runtime import NEEDS_STATE
from sqlmagic_models.core.errors import NodesFailedError, SqlmagicError, UnreachableError
from sqlmagic_models.core.nodes import (
    EXPOSURE,
    MODEL,
    REFERABLE,
    SAVED_QUERY,
    SEED,
    SNAPSHOT,
    SOURCE,
    TEST,
    UNIT_TEST,
    Node,
)
from sqlmagic_models.core.results import ERROR, NO_OP, PASS, SUCCESS, WARN, NodeResult
from sqlmagic_models.execution.artifacts import RUN_RESULTS
from sqlmagic_models.execution.freshness import has_freshness
from sqlmagic_models.execution.operation import call_operation, find_operation
from sqlmagic_models.execution.run import Run
from sqlmagic_models.execution.workers import interruptibly

_BUILT_KINDS = (*REFERABLE, TEST, UNIT_TEST, EXPOSURE, SAVED_QUERY)
_RETRIABLE = ("run", "build", "test", "seed", "snapshot")


def _built(call: Call, kinds: Sequence[str]) -> list[Node]:
    return runnable(call, call.selected(kinds))


def runnable(call: Call, nodes: Sequence[Node]) -> list[Node]:
    """A blank model has nothing to build. An ephemeral one is compiled, if no child does that."""
    dag = call.dag
    read = {parent for node in nodes for parent in dag.parents(node.unique_id)}
    return [
        node
        for node in nodes
        if dag.problem(node)
        or node.resource_type != MODEL
        or (node.raw_code and not (node.is_ephemeral and node.unique_id in read))
    ]


@verb("run", *SELECTION, CHANGED, FULL_REFRESH, EMPTY, options.SAMPLE, *EVENT_TIMES, *RUNNING)
def run(call: Call) -> Outcome:
    """Build models, in DAG order."""
    return run_nodes(call, only_changed(call, _built(call, [MODEL])))


@verb(
    "build",
    *SELECTION,
    CHANGED,
    *options.RESOURCE_TYPES,
    FULL_REFRESH,
    EMPTY,
    STORE_FAILURES,
    options.SHOW_SEEDS,
    options.SAMPLE,
    *EVENT_TIMES,
    *RUNNING,
)
def build(call: Call) -> Outcome:
    """Load seeds, build models and snapshots, and test each before its children are built."""
    nodes = only_changed(call, _built(call, _BUILT_KINDS))
    return _showing_seeds(call, run_nodes(call, nodes, tests_first=True))


@verb("test", *SELECTION, *options.RESOURCE_TYPES, STORE_FAILURES, *RUNNING)
def test(call: Call) -> Outcome:
    """Run data tests and unit tests."""
    return run_nodes(call, call.selected([TEST, UNIT_TEST]))


@verb("seed", *SELECTION, FULL_REFRESH, *SEED_FROM, options.SHOW_SEEDS, *RUNNING)
def seed(call: Call) -> Outcome:
    """Load CSV files into tables."""
    if call["frame"] is not None:
        return seed_from_frame(call)
    return _showing_seeds(call, run_nodes(call, call.selected([SEED])))


def _showing_seeds(call: Call, report: Report) -> Report:
    for result in report.results if call["show"] else ():
        if result.node.resource_type == SEED and result.status == SUCCESS:
            with call.runtime.warehouse.connection() as connection:
                first = connection.fetch(f"select * from {result.node.relation} limit 10")
            call.say(f"{result.node.label}:\n{Rows(first).text()}")
    return report


@verb("snapshot", *SELECTION, EMPTY, *RUNNING)
def snapshot(call: Call) -> Outcome:
    """Record how rows have changed since the last snapshot."""
    return run_nodes(call, call.selected([SNAPSHOT]))


@verb("source freshness", *SELECTION, *RUNNING)
def source_freshness(call: Call) -> Outcome:
    """Check how old the newest row of each source is."""
    return run_nodes(
        call, [node for node in call.selected([SOURCE]) if has_freshness(node) or node.problem]
    )


@verb("clone", *SELECTION, *options.RESOURCE_TYPES, FULL_REFRESH, *RUNNING)
def clone(call: Call) -> Outcome:
    """Make views here of the relations that the run in --state built elsewhere."""
    if call.runtime.state is None:
        raise SqlmagicError(NEEDS_STATE)
    if call.runtime.state.folder.resolve() == call.target_path.resolve():
        raise NodesFailedError(
            "A clone would overwrite its own state.", hint="Copy the folder, and name the copy."
        )
    call.runtime.state.manifest  # noqa: B018 - so that a missing file is one error
    return run_nodes(
        call, [node for node in _built(call, REFERABLE) if node.has_relation], action=Run.clone
    )


@verb(
    "run-operation",
    options.argument("macro"),
    options.value("--args", type=options.YamlMapping(), help="Its arguments, such as '{days: 7}'."),
    options.STATE,
    *options.DEFERRAL,
    *options.NOT_RUNNING,
)
def run_operation(call: Call) -> Outcome:
    """Call a macro, and give back what it returns."""
    runtime, start = call.runtime, time.perf_counter()
    macro, node = find_operation(call.inputs, call["macro"])
    outcome, result = Returned(), NodeResult(node, SUCCESS, failures=0)
    try:
        outcome.returned = interruptibly(
            runtime.warehouse, lambda: call_operation(runtime, macro, node, call["args"] or {})
        )
        call.say(f"Ran {call['macro']} on {call.target}.")
    except UnreachableError:
        raise
    except SqlmagicError as error:
        outcome.error = NodesFailedError(error.message, *error.places, hint=error.hint)
        result = NodeResult(node, ERROR, call.reporter.redact(str(error)), 1)
    write_artifacts(call, [result], {}, time.perf_counter() - start)
    return outcome


@dataclass
class Returned(Outcome):
    returned: Any = None

    def value(self) -> Any:
        """A macro that returns nothing still renders its blank lines."""
        return self.returned.strip() or None if isinstance(self.returned, str) else self.returned


@verb(
    "retry",
    # Not from DBT_STATE: that usually names production's run, whose target a retry would take.
    options.value("--state", metavar="FOLDER", help="Retry the run whose artifacts are here."),
    *RUNNING,
)
def retry(call: Call) -> Outcome:
    """Run again what failed or was skipped in the last command, with that command's options."""
    folder = call.workspace.root / call["state"] if call["state"] else call.target_path
    before, last = _last_run(call, folder)
    if before.get("which") not in _RETRIABLE:
        raise SqlmagicError(
            f"The last command was `{before.get('which')}`, which cannot be retried."
        )
    call.inputs.begin(as_before(call, before))
    unfinished = {r["unique_id"] for r in last if r["status"] not in (SUCCESS, PASS, WARN, NO_OP)}
    nodes = [node for node in _built(call, _BUILT_KINDS) if node.unique_id in unfinished]
    return run_nodes(call, nodes, tests_first=before["which"] == "build")


@verb("results")
def results(call: Call) -> Outcome:
    """The results of the last command that ran nodes, even if it raised."""
    if last := call.workspace.last_results:
        call.say(f"The last command ran on {last[0].target}.")
    if last is not None:
        return Report(last, recalled=True)
    nodes, (before, written) = call.dag.nodes, _last_run(call, call.target_path)
    call.say(f"The last command ran on {before.get('target') or call.target.name}.")
    recorded = [
        NodeResult(
            nodes[r["unique_id"]],
            r["status"],
            r["message"],
            r["failures"],
            seconds=r["execution_time"],
        )
        for r in written
        if r["unique_id"] in nodes
    ]
    return Report(recorded, recalled=True)


def _last_run(call: Call, folder: Path) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The options and the results in run_results.json."""
    call.workspace.finish_writes()
    try:
        last = json.loads((folder / RUN_RESULTS).read_bytes())
        return last["args"], last["results"]
    except FileNotFoundError, ValueError, KeyError, TypeError:
        raise SqlmagicError(
            f"Nothing has been run yet: there is no readable {folder.name}/{RUN_RESULTS}."
        ) from None
