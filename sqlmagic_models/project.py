"""The Python frontend. Editors read its signatures from project.pyi, which is made from it."""

import functools
import logging
import os
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from sqlmagic_models.commands import VERBS
from sqlmagic_models.commands.dispatch import perform
from sqlmagic_models.commands.signatures import describe_as, spell_out_options
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.events import Event, Message
from sqlmagic_models.frontends.views.outcome_values import ViewRenderer, value_of
from sqlmagic_models.frontends.views.progress_lines import ProgressLines
from sqlmagic_models.services.outcomes import Opened, Outcome
from sqlmagic_models.services.task import Frontend
from sqlmagic_models.services.workspace import Workspace

if TYPE_CHECKING:
    from pandas import DataFrame

_LEVELS = {"warn": logging.WARNING, "debug": logging.DEBUG}


def _with_options_of[Method: Callable[..., Any]](*verbs: str) -> Callable[[Method], Method]:
    """Spells out the `**options` of a method that takes the options of these verbs."""
    return lambda method: spell_out_options(method, [VERBS[name] for name in verbs])


class _Verb:
    """The method that calls a verb. It is made on first use, since that imports its service."""

    def __init__(self, name: str, returns: str = "DataFrame") -> None:
        self._name, self._returns = name, returns

    @functools.cached_property
    def _method(self) -> Callable[..., Any]:
        def method(project: Project, /, *args: Any, **options: Any) -> Any:
            return value_of(project._perform(self._name, args, options))

        return describe_as(method, VERBS[self._name], self._returns)

    def __get__(self, project: Project | None, owner: type) -> Any:
        return self._method.__get__(project, owner)


class Project:
    """A dbt project. Every call sees its files as they are at that moment."""

    run = _Verb("run")
    build = _Verb("build")
    test = _Verb("test")
    seed = _Verb("seed")
    snapshot = _Verb("snapshot")
    source_freshness = _Verb("source freshness")
    clone = _Verb("clone")
    run_operation = _Verb("run-operation", "Any")
    docs_generate = _Verb("docs generate", "None")
    docs_serve = _Verb("docs serve", "str | None")
    docs = _Verb("docs", "Card")
    dag = _Verb("dag", "Card")
    deps = _Verb("deps", "None")
    retry = _Verb("retry")
    results = _Verb("results")
    show = _Verb("show")
    ref = _Verb("ref")
    source = _Verb("source")
    failures = _Verb("failures")
    ls = _Verb("ls")
    compile = _Verb("compile", "Any")
    parse = _Verb("parse", "None")
    debug = _Verb("debug", "None")
    clean = _Verb("clean", "None")
    load = _Verb("load", "str")
    status = _Verb("status")
    diff = _Verb("diff")
    cost = _Verb("cost")
    lineage = _Verb("lineage")
    promote = _Verb("promote")
    describe = _Verb("describe")
    mv = _Verb("mv", "None")
    history = _Verb("history")
    undo = _Verb("undo", "None")

    @_with_options_of("use")
    def __init__(
        self, path: str | PathLike[str] | None = None, target: str | None = None, **options: Any
    ) -> None:
        """Open the project at `path`, or the nearest."""
        self._open("use", path, options | {"target": target})

    @classmethod
    @_with_options_of("init")
    def init(cls, path: str | PathLike[str], **options: Any) -> Self:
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

    @_with_options_of("scratch", "query")
    def query(self, sql: str, frames: Mapping[str, DataFrame] | None = None, **options: Any) -> Any:
        """All rows of a scratch query, which may use dbt's Jinja and read `frames` by name.

        With `out="name"`, later queries can read it by that name, and it can be promoted.
        """
        if "out" in options:
            options = {"limit": -1} | options | {"text": sql}
            return value_of(self._perform("scratch", [], options, frames))
        return value_of(self._perform("query", [sql], options, frames))

    @_with_options_of("model")
    def model(self, name: str, sql: str, **options: Any) -> Any:
        """Check, save and preview a model, as `%%model` does."""
        return value_of(self._perform("model", [name], options | {"text": sql}))

    @_with_options_of("save")
    def save(self, kind: str, name: str, text: str, **options: Any) -> Any:
        """Check and save another kind of file, as `%%dbt KIND NAME` does."""
        return value_of(self._perform("save", [kind, name], options | {"text": text}))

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

    def _open(self, verb: str, path: str | PathLike[str] | None, options: dict[str, Any]) -> None:
        self._workspace = Workspace(None, {}, {})
        opened = self._perform(verb, [path and os.fspath(path)], options)
        assert isinstance(opened, Opened)
        self._workspace = Workspace(opened.root, opened.defaults, {})

    def _perform(
        self,
        name: str,
        args: Any,
        options: Mapping[str, Any],
        frames: Mapping[str, Any] | None = None,
    ) -> Outcome:
        verb = VERBS[name]
        try:
            if "project_dir" in options:
                raise SqlmagicError("A Project has its own folder.", hint="Open another Project.")
            frontend = Frontend(_logging_listener(), ViewRenderer(), namespace=frames or {})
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
