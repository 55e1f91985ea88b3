"""What the services that run nodes have in common: the run, its artifacts, and its summary."""

import contextlib
import functools
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from sqlmagic_models.core.errors import NodesFailedError, SqlmagicError
from sqlmagic_models.core.events import RunFinished, RunPlanned
from sqlmagic_models.core.nodes import MODEL, Node
from sqlmagic_models.core.results import FAIL, NodeResult
from sqlmagic_models.execution.artifacts import TargetFolder
from sqlmagic_models.execution.run import Run
from sqlmagic_models.services.earlier_runs import as_recorded, note_tested
from sqlmagic_models.services.outcomes import Report
from sqlmagic_models.services.task import Task
from sqlmagic_models.state.last_results import LastResults

_FAILURES_SHOWN = 5


def run_nodes(
    task: Task,
    nodes: Sequence[Node],
    *,
    action: Callable[[Run], None] = Run.build,
    tests_first: bool = False,
    is_whole_project: bool = False,
    only_changed: bool = False,
) -> Report:
    """The last two arguments say how `nodes` were chosen, which decides what is reported."""
    dag, start = task.dag, time.perf_counter()
    nodes = [
        replace(node, problem=dag.problem(node)) if dag.problem(node) else node for node in nodes
    ]
    waits = dag.waits({node.unique_id for node in nodes}, tests_first=tests_first)
    run = Run(task.runtime, nodes, waits, task.folder)
    if action is not Run.compile:
        task.workspace.last_results = run.results
        task.reporter.emit(RunPlanned(dag.manifest))
    try:
        if nodes:
            action(run)
    finally:
        seconds = time.perf_counter() - start
        write_artifacts(task, run.results, run.compiled_sql, seconds)
        if run.results and action is not Run.compile:
            with contextlib.suppress(OSError, SqlmagicError):  # only the graph's marks are lost
                LastResults(task.workspace.root, task.target).add(run.results, dag.nodes)
            note_tested(task, run.results)
    if run.results:
        statuses = Counter(result.status for result in run.results)
        counts = ", ".join(f"{count} {status}" for status, count in statuses.items())
        task.reporter.emit(RunFinished(f"Finished on {task.target} in {seconds:.2f}s: {counts}."))
    elif only_changed:
        task.say(f"Nothing has changed on {task.target}.")
    else:
        task.warn(f"Nothing to do on {task.target}: no node of the right kind is selected.")
    # A broken file may have held nodes or tests that the whole project should have run.
    problem = next(iter(dag.manifest.problems), None) if is_whole_project else None
    return Report(run.results, error=_failure(task, run.results) or problem)


def write_artifacts(
    task: Task, results: Sequence[NodeResult], compiled_sql: Mapping[str, str], seconds: float
) -> None:
    if not task.options.write_json:
        return
    if task.options.which == "freshness":
        name, write = "sources.json", task.folder.write_freshness
    else:
        folder = TargetFolder(task.target_path, as_recorded(task))
        name, write = "run_results.json", folder.write_results
    task.workspace.write_later(name, functools.partial(write, results, seconds))
    task.write_manifest(compiled_sql)


def _failure(task: Task, results: Sequence[NodeResult]) -> SqlmagicError | None:
    failed = [result for result in results if result.failed]
    if not failed:
        return None
    heading = f"{len(failed)} of {len(results)} failed on {task.target}."
    test = next((result.node for result in failed if result.status == FAIL), None)
    hint = ""
    if test:
        subject = task.dag.nodes.get(test.test.attached_to) if test.test else None
        hint = f"See the rows with: %dbt failures {(subject or test).label}"
        if task.requested.target != task.workspace.defaults.get("target"):
            hint += f" --target {task.target.name}"
    # dbt's exit code is 2 for what does not parse, and 1 for what fails when it runs.
    kind = SqlmagicError if any(result.node.problem for result in failed) else NodesFailedError
    return failure_of(failed, heading, kind, hint)


def failure_of(
    failed: Sequence[NodeResult], heading: str, kind: type[SqlmagicError], hint: str = ""
) -> SqlmagicError:
    message = listed(heading, (f"{result.node.label}: {result.message}" for result in failed))
    unknown = next((result.unknown for result in failed if result.unknown), None)
    return kind(message, hint=hint, unknown=unknown)


def listed(heading: str, problems: Iterable[str]) -> str:
    lines = list(problems)
    more = [f"... and {len(lines) - _FAILURES_SHOWN} more."] * (len(lines) > _FAILURES_SHOWN)
    return "\n".join([heading, *lines[:_FAILURES_SHOWN], *more])


def runnable(task: Task, nodes: Sequence[Node]) -> list[Node]:
    """A blank model has nothing to build. An ephemeral one is compiled, if no child does that."""
    dag = task.dag
    read = {parent for node in nodes for parent in dag.parents(node.unique_id)}
    return [
        node
        for node in nodes
        if dag.problem(node)
        or node.resource_type != MODEL
        or (node.raw_code and not (node.is_ephemeral and node.unique_id in read))
    ]
