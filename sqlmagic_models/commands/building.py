"""The verbs that change the warehouse."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlmagic_models.commands import options
from sqlmagic_models.commands.call import Call
from sqlmagic_models.commands.grammar import verb
from sqlmagic_models.commands.options import (
    EMPTY,
    EVENT_TIMES,
    FULL_REFRESH,
    RUNNING,
    SELECTION,
    STORE_FAILURES,
)
from sqlmagic_models.commands.outcomes import Outcome, Report
from sqlmagic_models.commands.running import run_nodes
from sqlmagic_models.errors import SqlmagicError
from sqlmagic_models.execution.artifacts import RUN_RESULTS
from sqlmagic_models.execution.freshness import has_freshness
from sqlmagic_models.nodes import MODEL, REFERABLE, SEED, SNAPSHOT, SOURCE, TEST, Node
from sqlmagic_models.results import PASS, SUCCESS, WARN, NodeResult

_RETRIABLE = ("run", "build", "test", "seed", "snapshot")
_KEPT_ON_RETRY = (
    "target",
    "profile",
    "profiles_dir",
    "vars",
    "full_refresh",
    "empty",
    "store_failures",
    "event_time_start",
    "event_time_end",
)


def _built(call: Call, kinds: Sequence[str]) -> list[Node]:
    """A sound ephemeral model has nothing to build, but a broken one is reported."""
    return [
        node for node in call.selected(kinds) if not node.is_ephemeral or call.dag.problem(node)
    ]


@verb("run", *SELECTION, FULL_REFRESH, EMPTY, *EVENT_TIMES, *RUNNING)
def run(call: Call) -> Outcome:
    """Build models, in DAG order."""
    return run_nodes(call, _built(call, [MODEL]))


@verb(
    "build",
    *SELECTION,
    *options.RESOURCE_TYPES,
    FULL_REFRESH,
    EMPTY,
    STORE_FAILURES,
    *EVENT_TIMES,
    *RUNNING,
)
def build(call: Call) -> Outcome:
    """Load seeds, build models and snapshots, and test each before its children are built."""
    return run_nodes(call, _built(call, [*REFERABLE, TEST]), tests_first=True)


@verb("test", *SELECTION, STORE_FAILURES, *RUNNING)
def test(call: Call) -> Outcome:
    """Run data tests."""
    return run_nodes(call, call.selected([TEST]))


@verb("seed", *SELECTION, FULL_REFRESH, *RUNNING)
def seed(call: Call) -> Outcome:
    """Load CSV files into tables."""
    return run_nodes(call, call.selected([SEED]))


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


@verb("retry", *RUNNING)
def retry(call: Call) -> Outcome:
    """Run again what failed or was skipped in the last command, with that command's options."""
    before, last = _last_run(call)
    if before.get("which") not in _RETRIABLE:
        raise SqlmagicError(
            f"The last command was `{before.get('which')}`, which cannot be retried."
        )
    # Another target would build elsewhere, so the last command's options beat a project's own.
    kept = {name: before[name] for name in _KEPT_ON_RETRY if before.get(name)}
    kept |= {"vars": (before.get("vars") or {}) | (call["vars"] or {}), "which": before["which"]}
    invocation = call.inputs.invocation
    chosen = {
        name: kept.get(name, call[name]) for name in ("target", "profile", "profiles_dir", "vars")
    }
    call.inputs.begin(replace(invocation, arguments={**invocation.arguments, **kept}, **chosen))
    unfinished = {r["unique_id"] for r in last if r["status"] not in (SUCCESS, PASS, WARN)}
    nodes = [node for node in _built(call, [*REFERABLE, TEST]) if node.unique_id in unfinished]
    return run_nodes(call, nodes, tests_first=before["which"] == "build")


@verb("results")
def results(call: Call) -> Outcome:
    """The results of the last command that ran nodes, even if it raised."""
    if call.workspace.last_results is not None:
        return Report(call.workspace.last_results, recalled=True)
    nodes = call.dag.nodes
    recorded = [
        NodeResult(
            nodes[r["unique_id"]],
            r["status"],
            r["message"],
            r["failures"],
            seconds=r["execution_time"],
        )
        for r in _last_run(call)[1]
        if r["unique_id"] in nodes
    ]
    return Report(recorded, recalled=True)


def _last_run(call: Call) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The options and the results in run_results.json."""
    call.workspace.finish_writes()
    try:
        last = json.loads((call.target_path / RUN_RESULTS).read_bytes())
        return last["args"], last["results"]
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        raise SqlmagicError(
            f"Nothing has been run yet: there is no readable {RUN_RESULTS}."
        ) from None
