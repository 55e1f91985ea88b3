"""The Python door."""

import logging
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from sqlmagic_models.commands import VERBS
from sqlmagic_models.commands.call import Frontend
from sqlmagic_models.commands.dispatch import perform
from sqlmagic_models.commands.grammar import Verb
from sqlmagic_models.commands.outcomes import Opened, Outcome
from sqlmagic_models.commands.progress import ProgressLines
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.events import Event, Message
from sqlmagic_models.services.workspace import Workspace

if TYPE_CHECKING:
    from pandas import DataFrame

    from sqlmagic_models.frontends.views.cards import Card

_LEVELS = {"warn": logging.WARNING, "debug": logging.DEBUG}


class _Method[Value]:
    """A verb as a method. `--full-refresh` is `full_refresh=True`, and so on."""

    def __init__(self, name: str) -> None:
        self._verb = VERBS[name]

    def __get__(self, project: Project, owner: type | None = None) -> Callable[..., Value]:
        def method(*args: Any, **options: Any) -> Any:
            return project._perform(self._verb, args, options).value()

        method.__name__ = self._verb.name
        method.__doc__ = f"{self.__doc__}\n\n{self._verb.help(self._verb.name)}"
        return method


class Project:
    """A dbt project. Every call sees its files as they are at that moment."""

    run: _Method[DataFrame] = _Method("run")
    build: _Method[DataFrame] = _Method("build")
    test: _Method[DataFrame] = _Method("test")
    seed: _Method[DataFrame] = _Method("seed")
    snapshot: _Method[DataFrame] = _Method("snapshot")
    source_freshness: _Method[DataFrame] = _Method("source freshness")
    clone: _Method[DataFrame] = _Method("clone")
    run_operation: _Method[Any] = _Method("run-operation")
    docs_generate: _Method[None] = _Method("docs generate")
    docs_serve: _Method[str | None] = _Method("docs serve")
    docs: _Method[Card] = _Method("docs")
    dag: _Method[Card] = _Method("dag")
    deps: _Method[None] = _Method("deps")
    retry: _Method[DataFrame] = _Method("retry")
    results: _Method[DataFrame] = _Method("results")
    show: _Method[DataFrame] = _Method("show")
    ref: _Method[DataFrame] = _Method("ref")
    source: _Method[DataFrame] = _Method("source")
    failures: _Method[DataFrame] = _Method("failures")
    ls: _Method[DataFrame] = _Method("ls")
    compile: _Method[Any] = _Method("compile")
    parse: _Method[None] = _Method("parse")
    debug: _Method[None] = _Method("debug")
    clean: _Method[None] = _Method("clean")
    load: _Method[str] = _Method("load")
    status: _Method[DataFrame] = _Method("status")
    diff: _Method[DataFrame] = _Method("diff")
    cost: _Method[DataFrame] = _Method("cost")
    lineage: _Method[DataFrame] = _Method("lineage")
    promote: _Method[DataFrame] = _Method("promote")
    describe: _Method[DataFrame] = _Method("describe")
    mv: _Method[None] = _Method("mv")
    history: _Method[DataFrame] = _Method("history")
    undo: _Method[None] = _Method("undo")

    def __init__(
        self, path: str | os.PathLike[str] | None = None, target: str | None = None, **options: Any
    ) -> None:
        """Open the project at `path`, or the nearest. Also takes `profiles_dir` and `vars`."""
        self._open("use", path, options | {"target": target})

    @classmethod
    def init(cls, path: str | os.PathLike[str], **options: Any) -> Self:
        """Make a project on DuckDB, unless one is there, and open it."""
        project = cls.__new__(cls)
        project._open("init", path, options)
        return project

    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        project = cls.__new__(cls)
        project._workspace = workspace
        return project

    @property
    def root(self) -> Path:
        return self._workspace.root

    def query(self, sql: str, frames: Mapping[str, DataFrame] | None = None, **options: Any) -> Any:
        """All rows of a scratch query, which may use dbt's Jinja and read `frames` by name.

        With `out="name"`, later queries can read it by that name, and it can be promoted.
        """
        if "out" in options:
            options = {"limit": -1} | options | {"text": sql}
            return self._perform(VERBS["scratch"], [], options, frames).value()
        return self._perform(VERBS["query"], [sql], options, frames).value()

    def model(self, name: str, sql: str, **options: Any) -> Any:
        """Check, save and preview a model, as `%%model` does."""
        return self._perform(VERBS["model"], [name], options | {"text": sql}).value()

    def save(self, kind: str, name: str, text: str, **options: Any) -> Any:
        """Check and save another kind of file, as `%%dbt KIND NAME` does."""
        return self._perform(VERBS["save"], [kind, name], options | {"text": text}).value()

    def close(self) -> None:
        """Close the connections. A later call opens them again."""
        self._workspace.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        target = self._workspace.defaults.get("target")
        return f"Project({os.path.relpath(self.root)!r}{f', target={target!r}' if target else ''})"

    def _open(
        self, verb: str, path: str | os.PathLike[str] | None, options: dict[str, Any]
    ) -> None:
        self._workspace = Workspace(None, {}, {})
        opened = self._perform(VERBS[verb], [path and os.fspath(path)], options)
        assert isinstance(opened, Opened)
        self._workspace = Workspace(opened.root, opened.defaults, {})

    def _perform(
        self,
        verb: Verb,
        args: Any,
        options: Mapping[str, Any],
        frames: Mapping[str, Any] | None = None,
    ) -> Outcome:
        try:
            if "project_dir" in options:
                raise SqlmagicError("A Project has its own folder.", hint="Open another Project.")
            frontend = Frontend(_logging_listener(), namespace=frames or {})
            outcome = perform(verb, verb.read_arguments(args, options), self._workspace, frontend)
        except SqlmagicError as error:
            raise error.with_traceback(None) from None
        if outcome.error:
            raise outcome.error
        return outcome


def _logging_listener() -> Callable[[Event], None]:
    logger = logging.getLogger("sqlmagic_models")
    progress = ProgressLines(logger.info)

    def listen(event: Event) -> None:
        if isinstance(event, Message):
            logger.log(_LEVELS.get(event.level, logging.INFO), event.text)
        else:
            progress(event)

    return listen
