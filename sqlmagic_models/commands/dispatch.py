"""Carries out one command, whichever door it came through."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from typing import Any

from sqlmagic_models.commands import VERBS
from sqlmagic_models.commands.call import Call, Frontend
from sqlmagic_models.commands.grammar import HelpWantedError, Verb, with_values_attached
from sqlmagic_models.commands.invocations import arguments_of
from sqlmagic_models.commands.options import from_project
from sqlmagic_models.commands.outcomes import Outcome
from sqlmagic_models.core.environment import Environment
from sqlmagic_models.core.errors import Interrupted, SqlmagicError, suggest
from sqlmagic_models.core.events import Event, Message, Reporter
from sqlmagic_models.core.garbage_collection import collector_paused
from sqlmagic_models.parsing.inputs import Invocation
from sqlmagic_models.parsing.packages import lacks_packages, root_setting
from sqlmagic_models.services.authoring.journal import Journal
from sqlmagic_models.services.authoring.pending import finish_killed_write
from sqlmagic_models.services.workspace import Workspace

_SYNONYMS = {"list": "ls", "source snapshot-freshness": "source freshness"}
_CELLS = """\
  %%dbt             Preview a scratch query.
  %%dbt KIND NAME   Save a seed, test, macro, snapshot, analysis or yaml file.
  %%model NAME      Save a model and preview it. For the options of cells: %model --help
  %model NAME       Load a file into the cell."""

_UNKNOWN_MODEL = re.compile(r"'(\w+)' matches nothing|seed or snapshot named '(\w+)'")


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
    options: dict[str, Any] = {}

    def listen(event: Event) -> None:
        level = event.level if isinstance(event, Message) else "info"
        asked_for = {"print": options.get("print", True), "debug": options.get("debug")}
        if asked_for.get(level, not options.get("quiet")):
            frontend.listener(event)

    reporter = Reporter(listen)
    try:
        environment = (
            frontend.environment(workspace.root) if workspace.has_project else Environment()
        )
        reporter.keep_secret(())  # `.env` may have added some
        options.update(verb.settle(given, workspace.defaults, environment))
        if verb.needs_project and not workspace.has_project:
            raise SqlmagicError(
                "There is no dbt_project.yml in this folder or above it.",
                hint="Make a project with `%dbt init NAME`, or open one with `%dbt use PATH`.",
            )
        with workspace.lock, collector_paused():
            outcome = _run(verb, Call(workspace, frontend, options, reporter, given), environment)
    except OSError as error:
        cause = f"{error.strerror}: {error.filename}" if error.filename else str(error)
        raise SqlmagicError(reporter.redact(cause)) from None
    except SqlmagicError as error:
        failure = error.reworded(reporter.redact)
    except MemoryError:
        failure = SqlmagicError("There is not enough memory for this command.")
    except KeyboardInterrupt:
        with workspace.lock:
            workspace.rest()  # The interrupt may have cut this short.
        raise Interrupted from None
    else:
        outcome.error = None if options.get("no_raise") else outcome.error
        outcome.error = outcome.error and outcome.error.reworded(reporter.redact)
        return outcome
    raise failure  # out here, so that the unredacted error is not its context


def _run(verb: Verb, call: Call, environment: Environment) -> Outcome:
    workspace = call.workspace
    arguments = arguments_of(verb.name, call)
    typed = {f.name: arguments[f.name] for f in fields(Invocation) if f.name in arguments}
    if not workspace.has_project:
        typed |= dict.fromkeys(("target", "profile", "profiles_dir"))
    invocation = Invocation(**typed, declared=arguments, environment=environment)
    try:
        if workspace.has_project:
            _finish_killed_write(call)
        call.inputs.begin(invocation)
        if verb.previews:
            workspace.open_early()
        if verb.needs_project and call["partial_parse"] is not False:
            workspace.load_cache()
        if verb.needs_project:
            _take_project_flags(call)
        outcome = verb.handler(call)
        workspace.store_cache()
        outcome.error = outcome.error and _with_hint(outcome.error, call)
        return outcome
    except SqlmagicError as error:
        raise _with_hint(error, call) from None
    finally:
        workspace.rest()
        for message in workspace.finish_writes(wait=call.frontend.waits_for_artifacts):
            call.say(message, "warn")


def _finish_killed_write(call: Call) -> None:
    try:
        news = finish_killed_write(call.workspace.root)
    except OSError as error:  # a project that cannot be written can still be read
        news = f"A write was cut short, and cannot be finished. {error.strerror}: {error.filename}"
    if news:
        call.say(news, "warn")


def _take_project_flags(call: Call) -> None:
    with suppress(SqlmagicError):  # the verb reports a broken project, if it needs to
        if added := from_project(call.options, root_setting(call.inputs, "flags") or {}):
            call.options |= added
            call.render_with(**added)


def _with_hint(error: SqlmagicError, call: Call) -> SqlmagicError:
    """The commonest causes of an unknown macro or model, which the engine cannot know."""
    is_unknown = "is undefined" in error.message or "no generic test" in error.message
    with suppress(SqlmagicError):
        if is_unknown and lacks_packages(call.inputs):
            return error.changed(hint="Install the project's packages with: %dbt deps")
        if missing := _UNKNOWN_MODEL.search(error.message):
            name = missing[1] or missing[2]
            if moved := Journal(call.workspace.root).whereabouts(name):
                return error.changed(hint=f"'{name}' was moved to {moved}. Use its new name.")
    return error
