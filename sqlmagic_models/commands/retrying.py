"""A command's options on their way through run_results.json, so that `retry` does the same."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import yaml

from sqlmagic_models.commands.call import Call
from sqlmagic_models.core.environment import environment_secrets
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.events import Redactor
from sqlmagic_models.core.json_text import to_json
from sqlmagic_models.parsing.inputs import Invocation

KEPT_OPTIONS = (
    *("which", "target", "profile", "profiles_dir", "full_refresh", "empty", "sample"),
    *("store_failures", "event_time_start", "event_time_end"),
    *("state", "defer", "defer_state", "favor_state"),
)
# For each var that JSON would change, such as a date: its YAML, or None if that would too.
_EXACT_VARS = "vars_as_yaml"


def as_recorded(call: Call) -> Invocation:
    """With the target by name, since the default may be another one by the time of a retry."""
    invocation, target = call.inputs.invocation, call.target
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


def recorded_options(call: Call) -> dict[str, Any]:
    """Those that decide what a node compiles to, as JSON can hold them."""
    arguments = as_recorded(call).arguments
    return {k: arguments[k] for k in (*KEPT_OPTIONS, "vars", _EXACT_VARS) if k in arguments}


def recorded_vars(call: Call, before: Mapping[str, Any]) -> dict[str, Any]:
    """The vars of an earlier command, and no others."""
    return {k: v for k, v in _vars(call, before).items() if k in (before.get("vars") or {})}


def as_before(call: Call, before: Mapping[str, Any]) -> Invocation:
    """Another target would build elsewhere, so the last command's options beat a project's own."""
    kept = {name: before[name] for name in KEPT_OPTIONS if before.get(name)}
    kept["vars"] = _vars(call, before)
    return replace(call.inputs.invocation, **kept)


def _vars(call: Call, before: Mapping[str, Any]) -> dict[str, Any]:
    now, standing = dict(call["vars"] or {}), call.workspace.defaults.get("vars") or {}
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
    """In its strings, as an artifact is, and in its numbers too."""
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
