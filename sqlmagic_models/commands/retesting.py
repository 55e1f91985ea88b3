"""Reading a test's failing rows with the target, vars and other options of the run that failed."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

from sqlmagic_models.commands.call import Call
from sqlmagic_models.commands.retrying import KEPT_OPTIONS, recorded_options, recorded_vars
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.nodes import TEST, UNIT_TEST
from sqlmagic_models.core.results import SKIPPED, NodeResult
from sqlmagic_models.state.tested_runs import TestedRun, TestedRuns


def note_tested(call: Call, results: Sequence[NodeResult]) -> None:
    ran = (result.node for result in results if result.status != SKIPPED)
    if not (tests := [node for node in ran if node.resource_type in (TEST, UNIT_TEST)]):
        return
    dag, invocation, names = call.dag, call.inputs.invocation, set[str]()
    for test in tests:
        subjects = [test.test.attached_to] if test.test else dag.parents(test.unique_id)
        names |= {test.unique_id, test.label}
        names |= {dag.nodes[key].label for key in subjects if key in dag.nodes}
    selected = call.runtime.selected if invocation.arguments.get("favor_state") else []
    run = TestedRun(invocation.id, sorted(names), recorded_options(call), selected)
    # In memory the vars stay as they were given, also those that no file could hold.
    call.workspace.tested.append(run._replace(options={**run.options, "vars": invocation.vars}))
    with contextlib.suppress(OSError, SqlmagicError):
        TestedRuns(call.workspace.root).add(run)


def render_as_last_tested(call: Call, name: str, invocation_id: str | None = None) -> bool:
    """Takes each option that the command was not given from the last run that tested `name`.

    The run with `invocation_id` comes first, then this kernel's others, then any on disk.
    Gives whether there was one.
    """
    own = sorted(call.workspace.tested, key=lambda run: run.invocation_id == invocation_id)
    if run := _last(own, name, call.given):
        variables = run.options["vars"]
    elif run := _last(TestedRuns(call.workspace.root).read(), name, call.options):
        variables = {} if "vars" in call.given else recorded_vars(call, run.options)
    else:
        return False
    options = {key: run.options.get(key) for key in KEPT_OPTIONS} | {"vars": variables}
    taken = {key: value for key, value in options.items() if key not in call.given}
    call.render_with(**taken)
    call.runtime.selected = list(run.selected)
    if taken.get("vars"):
        call.say(f"With the vars of its last run: {', '.join(map(str, variables))}.")
    return True


def _last(runs: Sequence[TestedRun], name: str, wanted: Mapping[str, Any]) -> TestedRun | None:
    """Only a run on the wanted profile and target counts, if either is named."""
    named = {key: wanted[key] for key in ("profile", "target") if wanted.get(key)}
    matching = (run for run in reversed(runs) if named.items() <= run.options.items())
    return next((run for run in matching if name in run.names), None)
