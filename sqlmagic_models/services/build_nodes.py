"""The services that change the warehouse, or test what is in it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sqlmagic_models.compilation.runtime import NEEDS_STATE
from sqlmagic_models.core.errors import NodesFailedError, SqlmagicError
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
from sqlmagic_models.core.results import NO_OP, PASS, SUCCESS, WARN, NodeResult
from sqlmagic_models.execution.artifacts import RUN_RESULTS
from sqlmagic_models.execution.freshness import has_freshness
from sqlmagic_models.execution.run import Run
from sqlmagic_models.services.earlier_runs import as_before
from sqlmagic_models.services.insight.status import PARTLY_OLD, outdated_nodes
from sqlmagic_models.services.node_runs import run_nodes, runnable
from sqlmagic_models.services.outcomes import Outcome, Report
from sqlmagic_models.services.promote import seed_from_frame
from sqlmagic_models.services.selection import Selection, selected
from sqlmagic_models.services.task import Task
from sqlmagic_models.state.build_record import record_key

_BUILT_KINDS = (*REFERABLE, TEST, UNIT_TEST, EXPOSURE, SAVED_QUERY)
_RETRIABLE = ("run", "build", "test", "seed", "snapshot")


@dataclass(frozen=True, kw_only=True)
class BuildRequest(Selection):
    # Only the nodes that `status` lists.
    changed: bool = False
    # Whether to print the first rows of each seed.
    show: bool = False


@dataclass(frozen=True, kw_only=True)
class SeedRequest(BuildRequest):
    # A DataFrame, or its name in the frontend's namespace, to save as the seed first.
    frame: object = None
    overwrite: str | None = None


def run(task: Task, request: BuildRequest) -> Report:
    """Build models, in DAG order."""
    return _build(task, request, [MODEL])


def build(task: Task, request: BuildRequest) -> Report:
    """Load seeds, build models and snapshots, and test each before its children are built."""
    return _build(task, request, _BUILT_KINDS, tests_first=True)


def test(task: Task, request: BuildRequest) -> Report:
    """Run data tests and unit tests."""
    return _build(task, request, [TEST, UNIT_TEST])


def seed(task: Task, request: SeedRequest) -> Outcome:
    """Load CSV files into tables."""
    if request.frame is None:
        return _build(task, request, [SEED])
    if len(request.select) != 1:
        raise SqlmagicError("Name one seed.", hint="Write: %dbt seed NAME --from df")
    return seed_from_frame(task, request.select[0], request.frame, request.overwrite)


def snapshot(task: Task, request: BuildRequest) -> Report:
    """Record how rows have changed since the last snapshot."""
    return _build(task, request, [SNAPSHOT])


def _build(
    task: Task, request: BuildRequest, kinds: Sequence[str], *, tests_first: bool = False
) -> Report:
    nodes = runnable(task, selected(task, request, kinds))
    report = run_nodes(
        task,
        _behind(task, nodes) if request.changed else nodes,
        tests_first=tests_first,
        is_whole_project=not request.narrows,
        only_changed=request.changed,
    )
    for result in report.results if request.show else ():
        if result.node.resource_type == SEED and result.status == SUCCESS:
            with task.runtime.warehouse.connection() as connection:
                first = connection.fetch(f"select * from {result.node.relation} limit 10")
            task.say(f"{result.node.label}:\n{task.frontend.renderer.table(first)}")
    return report


def _behind(task: Task, nodes: Sequence[Node]) -> list[Node]:
    """Those of `nodes` that are behind, and the tests that have yet to pass."""
    recorded = [node for node in nodes if record_key(node) or task.dag.problem(node)]
    found, refreshes = outdated_nodes(task.runtime, task.dag, recorded), task.options.full_refresh
    return [
        node
        for node in recorded
        if (behind := found.get(node.unique_id)) and (behind.status != PARTLY_OLD or refreshes)
    ]


def source_freshness(task: Task, request: Selection) -> Report:
    """Check how old the newest row of each source is."""
    task.use_options(replace(task.options, which="freshness"))  # This chooses sources.json.
    nodes = [n for n in selected(task, request, [SOURCE]) if has_freshness(n) or n.problem]
    return run_nodes(task, nodes, is_whole_project=not request.narrows)


def clone(task: Task, request: Selection) -> Report:
    """Make views here of the relations that the run in --state built elsewhere."""
    if task.runtime.state is None:
        raise SqlmagicError(NEEDS_STATE)
    if task.runtime.state.folder.resolve() == task.target_path.resolve():
        raise NodesFailedError(
            "A clone would overwrite its own state.", hint="Copy the folder, and name the copy."
        )
    task.runtime.state.manifest  # noqa: B018 - so that a missing file is one error
    nodes = [n for n in runnable(task, selected(task, request, REFERABLE)) if n.has_relation]
    return run_nodes(task, nodes, action=Run.clone, is_whole_project=not request.narrows)


def retry(task: Task) -> Report:
    """Run again what failed or was skipped in the last command, with that command's options."""
    folder = task.workspace.root / task.options.state if task.options.state else task.target_path
    before, last = _last_run(task, folder)
    if before.get("which") not in _RETRIABLE:
        raise SqlmagicError(
            f"The last command was `{before.get('which')}`, which cannot be retried."
        )
    task.use_options(as_before(task, before))
    unfinished = {r["unique_id"] for r in last if r["status"] not in (SUCCESS, PASS, WARN, NO_OP)}
    everything = runnable(task, selected(task, Selection(), _BUILT_KINDS))
    nodes = [node for node in everything if node.unique_id in unfinished]
    return run_nodes(task, nodes, tests_first=before["which"] == "build", is_whole_project=True)


def last_results(task: Task) -> Report:
    """The results of the last command that ran nodes, even if it raised."""
    if last := task.workspace.last_results:
        task.say(f"The last command ran on {last[0].target}.")
    if last is not None:
        return Report(last, recalled=True)
    nodes, (before, written) = task.dag.nodes, _last_run(task, task.target_path)
    task.say(f"The last command ran on {before.get('target') or task.target.name}.")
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


def _last_run(task: Task, folder: Path) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The options and the results in run_results.json."""
    task.workspace.finish_writes()
    try:
        last = json.loads((folder / RUN_RESULTS).read_bytes())
        return last["args"], last["results"]
    except FileNotFoundError, ValueError, KeyError, TypeError:
        raise SqlmagicError(
            f"Nothing has been run yet: there is no readable {folder.name}/{RUN_RESULTS}."
        ) from None
