"""What the verbs that run nodes have in common: the run, its artifacts, and its summary."""

import contextlib
import functools
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from sqlmagic_models.commands.call import Call
from sqlmagic_models.commands.outcomes import Report
from sqlmagic_models.commands.retesting import note_tested
from sqlmagic_models.commands.retrying import as_recorded
from sqlmagic_models.core.errors import NodesFailedError, SqlmagicError
from sqlmagic_models.core.events import RunFinished, RunPlanned
from sqlmagic_models.core.nodes import Node
from sqlmagic_models.core.results import FAIL, NodeResult
from sqlmagic_models.execution.artifacts import TargetFolder
from sqlmagic_models.execution.run import Run
from sqlmagic_models.state.last_results import LastResults

_FAILURES_SHOWN = 5


def run_nodes(
    call: Call,
    nodes: Sequence[Node],
    *,
    action: Callable[[Run], None] = Run.build,
    tests_first: bool = False,
) -> Report:
    dag, start = call.dag, time.perf_counter()
    nodes = [
        replace(node, problem=dag.problem(node)) if dag.problem(node) else node for node in nodes
    ]
    waits = dag.waits({node.unique_id for node in nodes}, tests_first=tests_first)
    run = Run(call.runtime, nodes, waits, call.folder)
    if action is not Run.compile:
        call.workspace.last_results = run.results
        call.reporter.emit(RunPlanned(dag.manifest))
    try:
        if nodes:
            action(run)
    finally:
        seconds = time.perf_counter() - start
        write_artifacts(call, run.results, run.compiled_sql, seconds)
        if run.results and action is not Run.compile:
            with contextlib.suppress(OSError, SqlmagicError):  # only the graph's marks are lost
                LastResults(call.workspace.root, call.target).add(run.results, dag.nodes)
            note_tested(call, run.results)
    if run.results:
        statuses = Counter(result.status for result in run.results)
        counts = ", ".join(f"{count} {status}" for status, count in statuses.items())
        call.reporter.emit(RunFinished(f"Finished on {call.target} in {seconds:.2f}s: {counts}."))
    elif call["changed"]:
        call.say(f"Nothing has changed on {call.target}.")
    else:
        call.warn(f"Nothing to do on {call.target}: no node of the right kind is selected.")
    return Report(run.results, error=_failure(call, run.results))


def write_artifacts(
    call: Call, results: Sequence[NodeResult], compiled_sql: Mapping[str, str], seconds: float
) -> None:
    if not call["write_json"]:
        return
    if call.inputs.invocation.arguments["which"] == "freshness":
        name, write = "sources.json", call.folder.write_freshness
    else:
        folder = TargetFolder(call.target_path, as_recorded(call))
        name, write = "run_results.json", folder.write_results
    call.workspace.write_later(name, functools.partial(write, results, seconds))
    call.write_manifest(compiled_sql)


def _failure(call: Call, results: Sequence[NodeResult]) -> SqlmagicError | None:
    failed = [result for result in results if result.failed]
    if not failed:
        # A broken file may have held nodes or tests that the whole project should have run.
        return None if call.narrows else next(iter(call.dag.manifest.problems), None)
    heading = f"{len(failed)} of {len(results)} failed on {call.target}."
    test = next((result.node for result in failed if result.status == FAIL), None)
    hint = ""
    if test:
        subject = call.dag.nodes.get(test.test.attached_to) if test.test else None
        hint = f"See the rows with: %dbt failures {(subject or test).label}"
        if call["target"] != call.workspace.defaults.get("target"):
            hint += f" --target {call.target.name}"
    # dbt's exit code is 2 for what does not parse, and 1 for what fails when it runs.
    kind = SqlmagicError if any(result.node.problem for result in failed) else NodesFailedError
    return kind(listed(heading, (f"{r.node.label}: {r.message}" for r in failed)), hint=hint)


def listed(heading: str, problems: Iterable[str]) -> str:
    lines = list(problems)
    more = [f"... and {len(lines) - _FAILURES_SHOWN} more."] * (len(lines) > _FAILURES_SHOWN)
    return "\n".join([heading, *lines[:_FAILURES_SHOWN], *more])
