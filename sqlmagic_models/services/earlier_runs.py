"""The options of an earlier run: how they are recorded, and how a later command takes them up."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import yaml

from sqlmagic_models.core.environment import environment_secrets
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.events import Redactor
from sqlmagic_models.core.json_text import to_json
from sqlmagic_models.core.nodes import MODEL, TEST, UNIT_TEST, Node
from sqlmagic_models.core.results import SKIPPED, NodeResult
from sqlmagic_models.parsing.inputs import Invocation
from sqlmagic_models.services.task import Task
from sqlmagic_models.state.build_record import BuiltRecord, record_key
from sqlmagic_models.state.tested_runs import TestedRun, TestedRuns

_KEPT_OPTIONS = (
    *("which", "target", "profile", "profiles_dir", "full_refresh", "empty", "sample"),
    *("store_failures", "event_time_start", "event_time_end"),
    *("state", "defer", "defer_state", "favor_state"),
)
# For each var that JSON would change, such as a date: its YAML, or None if that would too.
_EXACT_VARS = "vars_as_yaml"


def as_recorded(task: Task) -> Invocation:
    """The options for run_results.json. They name the target, since the default may change."""
    invocation, target = task.options, task.target
    recorded = {name: _through_json(value) for name, value in invocation.vars.items()}
    exact = {
        name: _as_yaml(value)
        for name, value in invocation.vars.items()
        if repr(recorded[name]) != repr(value)
    }
    declared = {**invocation.declared, _EXACT_VARS: exact} if exact else invocation.declared
    return replace(
        invocation,
        target=target.name,
        profile=target.profile_name,
        vars=recorded,
        declared=declared,
    )


def _recorded_options(task: Task) -> dict[str, Any]:
    """The options that decide what a node compiles to, as JSON can hold them."""
    arguments = as_recorded(task).arguments
    return {k: arguments[k] for k in (*_KEPT_OPTIONS, "vars", _EXACT_VARS) if k in arguments}


def _recorded_vars(task: Task, before: Mapping[str, Any]) -> dict[str, Any]:
    """The vars of an earlier command, and no others."""
    return {k: v for k, v in _vars(task, before).items() if k in (before.get("vars") or {})}


def as_before(task: Task, before: Mapping[str, Any]) -> Invocation:
    """Another target would build elsewhere, so the last command's options beat a project's own."""
    kept = {name: before[name] for name in _KEPT_OPTIONS if before.get(name)}
    kept["vars"] = _vars(task, before)
    return replace(task.options, **kept)


def _vars(task: Task, before: Mapping[str, Any]) -> dict[str, Any]:
    now, standing = dict(task.options.vars), task.workspace.defaults.get("vars") or {}
    exact = before.get(_EXACT_VARS) or {}
    for name, recorded in (before.get("vars") or {}).items():
        is_given = name in now and (name not in standing or now[name] is not standing[name])
        if is_given or (name in now and _through_json(now[name]) == recorded):
            continue
        if name in exact and exact[name] is None:
            raise SqlmagicError(
                f"The var '{name}' of the last command was a secret or a Python object, and was"
                " not kept.",
                hint="Give it again with --vars.",
            )
        now[name] = yaml.safe_load(exact[name]) if name in exact else recorded
    return now


def _masked_json(value: object) -> str:
    """JSON with secrets masked in its strings, as in an artifact, and in its numbers too."""
    redact = Redactor(environment_secrets())
    return redact(redact.in_json(to_json(value)).decode())


def _holds_a_secret(value: object) -> bool:
    return _masked_json(value) != to_json(value).decode()


def _through_json(value: object) -> object:
    with suppress(ValueError):  # a masked number
        return json.loads(_masked_json(value))
    return None


def _as_yaml(value: object) -> str | None:
    with suppress(yaml.YAMLError):
        text = yaml.safe_dump(value, sort_keys=False)
        if not _holds_a_secret(value) and repr(value) == repr(yaml.safe_load(text)):
            return text
    return None


def note_tested(task: Task, results: Sequence[NodeResult]) -> None:
    ran = (result.node for result in results if result.status != SKIPPED)
    if not (tests := [node for node in ran if node.resource_type in (TEST, UNIT_TEST)]):
        return
    dag, invocation, names = task.dag, task.options, set[str]()
    for test in tests:
        subjects = [test.test.attached_to] if test.test else dag.parents(test.unique_id)
        names |= {test.unique_id, test.label}
        names |= {dag.nodes[key].label for key in subjects if key in dag.nodes}
    selected = task.runtime.selected if invocation.favor_state else []
    run = TestedRun(invocation.id, sorted(names), _recorded_options(task), selected)
    # In memory the vars stay as they were given, also those that no file could hold.
    task.workspace.tested.append(run._replace(options={**run.options, "vars": invocation.vars}))
    with suppress(OSError, SqlmagicError):
        TestedRuns(task.workspace.root).add(run)


def use_options_of_last_test(task: Task, name: str, invocation_id: str | None = None) -> bool:
    """Takes each option that the command was not given from the last run that tested `name`.

    The run with `invocation_id` comes first, then this kernel's others, then any on disk.
    Gives whether there was one.
    """
    own = sorted(task.workspace.tested, key=lambda run: run.invocation_id == invocation_id)
    explicit, arguments = task.options.explicit, task.options.arguments
    if run := _last(own, name, {key: arguments.get(key) for key in explicit}):
        variables = run.options["vars"]
    elif run := _last(TestedRuns(task.workspace.root).read(), name, arguments):
        variables = {} if "vars" in explicit else _recorded_vars(task, run.options)
    else:
        return False
    options = {key: run.options.get(key) for key in _KEPT_OPTIONS} | {"vars": variables}
    taken: dict[str, Any] = {key: value for key, value in options.items() if key not in explicit}
    task.use_options(replace(task.options, **taken))
    task.runtime.selected = list(run.selected)
    if taken.get("vars"):
        task.say(f"With the vars of its last run: {', '.join(map(str, variables))}.")
    return True


def _last(runs: Sequence[TestedRun], name: str, wanted: Mapping[str, Any]) -> TestedRun | None:
    """Only a run on the wanted profile and target counts, if either is named."""
    named = {key: wanted[key] for key in ("profile", "target") if wanted.get(key)}
    matching = (run for run in reversed(runs) if named.items() <= run.options.items())
    return next((run for run in matching if name in run.names), None)


def use_command_of_last_build(task: Task, nodes: Iterable[Node]) -> None:
    """A model may tell `run` from `build`, so it is compared under the one that built it."""
    entries = BuiltRecord(task.workspace.root, task.target).read()
    built = (entries.get(record_key(node)) for node in nodes if node.resource_type == MODEL)
    last = max(filter(None, built), key=lambda entry: entry.built_in, default=None)
    if last and last.command == "run":
        task.use_options(replace(task.options, which="run"))
