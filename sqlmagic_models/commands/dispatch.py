"""Reads a command line, and hands a verb with its options to the verb's service."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from sqlmagic_models.commands import VERBS, dbt_verbs
from sqlmagic_models.commands.grammar import (
    HelpWantedError,
    Verb,
    from_values,
    with_values_attached,
)
from sqlmagic_models.core.environment import Environment
from sqlmagic_models.core.errors import SqlmagicError, suggest
from sqlmagic_models.core.events import masked
from sqlmagic_models.core.run_options import RunOptions
from sqlmagic_models.services.authoring.destinations import stem_of
from sqlmagic_models.services.outcomes import Outcome
from sqlmagic_models.services.runner import run_task, with_user_errors
from sqlmagic_models.services.task import Frontend, Task
from sqlmagic_models.services.workspace import Workspace

# What templates see as `flags.WHICH`. The others stand for `build`, to see the rows that it gives.
# So does `show`, since it also inlines and builds parents.
_WHICH = {verb.name: verb.name.split()[-1] for verb in dbt_verbs.VERBS}
_WHICH |= {"show": "build", "failures": "test", "docs": "compile"}
_HIDDEN_FROM_TEMPLATES = ("text", "frame")
_SYNONYMS = {"list": "ls", "source snapshot-freshness": "source freshness"}
_CELLS = """\
  %%dbt             Preview a scratch query.
  %%dbt KIND NAME   Save a seed, test, macro, snapshot, analysis or yaml file.
  %%model NAME      Save a model and preview it. For the options of cells: %model --help
  %model NAME       Load a file into the cell."""


def read_line(words: Sequence[str], program: str) -> tuple[Verb, dict[str, Any]]:
    """The verb, and the options that are given. As in dbt, some may come before the verb."""
    verbs = {name: verb for name, verb in VERBS.items() if not verb.takes_cell}
    verbs |= {synonym: VERBS[name] for synonym, name in _SYNONYMS.items()}
    words = with_values_attached(words)
    starts = range(len(words)) if words and words[0].startswith("-") else range(1)
    for start in starts:
        for end in (start + 2, start + 1):
            if verb := verbs.get(" ".join(words[start:end])):
                return verb, verb.read_words(
                    [*words[end:], *words[:start]], f"{program} {verb.name}"
                )
    if not words or words[0] in ("--help", "-h", "help"):
        listed = [f"  {n:<18}{v.summary}" for n, v in verbs.items() if n not in _SYNONYMS]
        usage = f"Usage: {program} VERB [OPTIONS]. For a verb's options: {program} VERB --help"
        cells = ["", _CELLS] if program.startswith("%") else []
        raise HelpWantedError("\n".join([usage, "", *listed, *cells]))
    hint = suggest(words[0], verbs) or f"See: {program} --help"
    raise SqlmagicError(f"There is no verb '{words[0]}'.", hint=hint)


def perform(
    verb: Verb, given: Mapping[str, Any], workspace: Workspace, frontend: Frontend
) -> Outcome:
    """Makes a request and options from what was given, and calls the verb's service with them."""

    def options_under(environment: Environment) -> RunOptions:
        return run_options(verb, verb.settle(given, {}, environment), given)

    def prepare() -> tuple[Callable[[Task], Outcome], dict[str, Any], Environment]:
        environment = frontend.environment(workspace.project_root)
        values = verb.settle(given, workspace.defaults, environment)
        return verb.bound_service(values | {"options_under": options_under}), values, environment

    service, values, environment = with_user_errors(prepare, workspace, masked)
    outcome = run_task(
        service,
        workspace,
        frontend,
        run_options(verb, values, given),
        environment=environment,
        needs_project=verb.needs_project,
        connects_early=verb.connects_early,
    )
    outcome.error = None if values.get("no_raise") else outcome.error
    return outcome


def run_options(verb: Verb, values: Mapping[str, Any], given: Iterable[str]) -> RunOptions:
    """The engine's share of a verb's settled options."""
    return from_values(
        RunOptions,
        {
            **values,
            "which": _WHICH.get(verb.name, "build"),
            "select": [stem_of(values["name"])] if values.get("name") else values.get("select", []),
            "explicit": frozenset(given),
            "declared": {k: v for k, v in values.items() if k not in _HIDDEN_FROM_TEMPLATES},
        },
    )
