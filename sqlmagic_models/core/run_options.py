"""The options that every service and the engine understand, whichever verb was asked for."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from sqlmagic_models.core.errors import SqlmagicError

# Templates find these among the arguments even when the verb has no such option.
_ALWAYS_SHOWN = ("which", "select", "vars", "full_refresh", "empty", "store_failures")


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """Each field but the last two is the dbt option of the same name."""

    # The dbt command that this stands for, and what it selects. They only inform templates.
    which: str = "build"
    select: Sequence[str] = field(default_factory=list)

    target: str | None = None
    profile: str | None = None
    profiles_dir: str | None = None
    vars: Mapping[str, Any] = field(default_factory=dict)

    full_refresh: bool = False
    empty: bool = False
    store_failures: bool = False
    sample: str | None = None
    event_time_start: str | None = None
    event_time_end: str | None = None

    state: str | None = None
    defer: bool = False
    defer_state: str | None = None
    favor_state: bool = False

    threads: int | None = None
    max_bytes: int | None = None
    # None leaves these two to the `flags` of dbt_project.yml.
    fail_fast: bool | None = None
    warn_error: bool | None = None

    target_path: str | None = None
    write_json: bool = True
    partial_parse: bool = True
    quiet: bool = False
    debug: bool = False
    print: bool = True

    # The names of the options that the user typed, which beat those of an earlier run.
    explicit: frozenset[str] = frozenset()
    # All of the verb's options by name, for templates and artifacts. The engine never reads them.
    declared: Mapping[str, Any] = field(default_factory=dict)

    @functools.cached_property
    def arguments(self) -> dict[str, Any]:
        """What dbt shows as `flags`, as `invocation_args_dict` and in run_results.json."""
        shown = dict(self.declared)
        for option in fields(RunOptions)[:-2]:
            name, value = option.name, getattr(self, option.name)
            if name in _ALWAYS_SHOWN or name in shown or value != option.default:
                shown[name] = value
        return shown


def makes_warnings_errors(warn_error_options: Mapping[str, Any]) -> bool:
    """Whether they make every warning an error. We have none of dbt's deprecation warnings."""
    names: dict[str, list[str]] = {"error": [], "warn": [], "silence": []}
    for key, listed in warn_error_options.items():
        if (key := {"include": "error", "exclude": "warn"}.get(key, key)) not in names:
            raise SqlmagicError(
                "Invalid value for '--warn-error-options':"
                f" its keys are error, warn and silence, not '{key}'."
            )
        names[key] += map(str, listed if isinstance(listed, list) else [listed])
    is_all = bool({"all", "*"} & set(names["error"]))
    for name in [*names["warn"], *names["silence"]] if is_all else names["error"]:
        if "Deprecat" not in name:
            raise SqlmagicError(
                f"--warn-error-options cannot single out {name}: warnings have no names here.",
                hint="Give --warn-error, which makes an error of each.",
            )
    return is_all
