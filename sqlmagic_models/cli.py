"""The shell door: `sqlmagic VERB ...`, with dbt's exit codes."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

import click

from sqlmagic_models.commands.call import Door
from sqlmagic_models.commands.dispatch import perform, read_line
from sqlmagic_models.commands.grammar import HelpWantedError
from sqlmagic_models.commands.progress import ProgressLines
from sqlmagic_models.errors import SqlmagicError
from sqlmagic_models.workspace import Workspace, find_root

# These print data, so what they say about it must stay out of a pipe.
_DATA_VERBS = frozenset({"ls", "show", "query", "ref", "source", "failures", "compile", "results"})


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    try:
        _run(words)
    except HelpWantedError as wanted:
        click.echo(wanted.message)
    except SqlmagicError as error:
        click.echo(f"{click.style('Error:', fg='red')} {_for_shell(str(error))}", err=True)
        return error.exit_code
    except KeyboardInterrupt:
        click.echo("Interrupted.", err=True)
        return 2
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0


def _run(words: Sequence[str]) -> None:
    if list(words) == ["--version"]:
        from importlib.metadata import version

        raise HelpWantedError(f"sqlmagic-models {version('sqlmagic-models')}")
    verb, given = read_line(words, "sqlmagic")
    opens = verb.name in ("init", "use")
    workspace = Workspace(
        None if opens else find_root(verb.settle(given, {})["project_dir"]), {}, {}
    )
    progress = ProgressLines(
        lambda line: click.echo(_for_shell(line), err=verb.name in _DATA_VERBS)
    )
    try:
        outcome = perform(verb, given, workspace, Door(progress, is_shell=True))
    finally:
        workspace.close()
    if text := outcome.text():
        click.echo(text)
    if outcome.error:
        raise outcome.error


def _for_shell(text: str) -> str:
    return text.replace("%dbt use ", "--project-dir ").replace("%dbt ", "sqlmagic ")
