"""The shell frontend: `sqlmagic VERB ...`, with dbt's exit codes."""

import json
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext, redirect_stdout
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from sqlmagic_models.commands.dispatch import perform, read_line
from sqlmagic_models.commands.grammar import HelpWantedError
from sqlmagic_models.commands.options import DATA_FORMATS
from sqlmagic_models.core.environment import Environment
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.events import Event, Listener, Message, NodeFinished, masked
from sqlmagic_models.frontends.views.outcome_values import ViewRenderer, data_of, text_of
from sqlmagic_models.frontends.views.progress_lines import ProgressLines
from sqlmagic_models.services.task import Frontend
from sqlmagic_models.services.workspace import Workspace, find_root

# These print data, so what they say about it must stay out of a pipe.
_DATA_VERBS = frozenset(
    {"ls", "show", "query", "ref", "source", "failures", "compile", "results", "dag", "docs"}
)


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    try:
        _run(words)
    except HelpWantedError as wanted:
        click.echo(wanted.message)
    except SqlmagicError as error:
        said = _for_shell(masked(str(error)))  # a faulty line can hold a secret too
        click.echo(f"{click.style('Error:', fg='red')} {said}", err=True)
        return error.exit_code
    except KeyboardInterrupt:
        click.echo("Interrupted.", err=True)
        return 2
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0


def _run(words: Sequence[str]) -> None:
    if list(words) in (["--version"], ["-V"], ["-v"]):
        from importlib.metadata import version

        raise HelpWantedError(f"sqlmagic-models {version('sqlmagic-models')}")
    verb, given = read_line(words, "sqlmagic")
    options = verb.settle(given, {}, Environment.nearest(Path.cwd()))
    root = find_root(options["project_dir"]) if "project_dir" in options else None
    workspace = Workspace(root, {}, {})
    is_data = options.get("output") in DATA_FORMATS
    to_stderr = is_data or verb.name in _DATA_VERBS
    with (
        closing(workspace),
        redirect_stdout(sys.stderr) if to_stderr else nullcontext(),  # a Python model may print
        _progress(options, to_stderr=to_stderr) as progress,
    ):

        def listen(event: Event) -> None:
            if isinstance(event, Message):
                event = Message(_for_shell(event.text), event.level)
            progress(event)

        outcome = perform(verb, given, workspace, Frontend(listen, ViewRenderer(), is_shell=True))
    if text := data_of(outcome, options["output"]) if is_data else text_of(outcome):
        click.echo(text, color=True)  # or click would strip escape codes from the data
    if outcome.error:
        raise outcome.error


def _progress(options: Mapping[str, Any], *, to_stderr: bool) -> AbstractContextManager[Listener]:
    as_json = options.get("log_format") == "json"
    if as_json or not (sys.stderr if to_stderr else sys.stdout).isatty():
        return nullcontext(_plain_lines(as_json, to_stderr=to_stderr))
    from sqlmagic_models.frontends.views.terminal import Terminal

    return closing(Terminal(to_stderr=to_stderr, coloured=options.get("use_colors", True)))


def _plain_lines(as_json: bool, *, to_stderr: bool) -> Listener:
    lines: list[str] = []
    describe = ProgressLines(lines.append)

    def listen(event: Event) -> None:
        describe(event)
        while lines:
            line = _for_shell(lines.pop(0))
            if as_json:
                info = {"level": _level(event), "msg": line, "ts": datetime.now(UTC).isoformat()}
                line = json.dumps({"info": info})
            click.echo(line, err=to_stderr)

    return listen


def _level(event: Event) -> str:
    if isinstance(event, NodeFinished) and event.result.failed:
        return "error"
    return event.level if isinstance(event, Message) and event.level != "print" else "info"


def _for_shell(text: str) -> str:
    return text.replace("%dbt use ", "--project-dir ").replace("%dbt ", "sqlmagic ")
