"""What the magics do: read their line, carry it out on the open project, and show the outcome."""

import re
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from sqlmagic_models.commands import VERBS
from sqlmagic_models.commands.dispatch import perform, read_line
from sqlmagic_models.commands.grammar import HelpWantedError, Verb
from sqlmagic_models.core.errors import Place, SqlmagicError, suggest
from sqlmagic_models.core.events import masked
from sqlmagic_models.core.memo import same
from sqlmagic_models.core.nodes import CELL
from sqlmagic_models.data.frames import to_frame
from sqlmagic_models.frontends.notebook.magic_line import split_line, without_semicolon
from sqlmagic_models.frontends.notebook.open_widgets import OpenWidgets
from sqlmagic_models.frontends.notebook.outputs import output_for
from sqlmagic_models.frontends.notebook.value_use import ValueUse
from sqlmagic_models.frontends.views.outcome_values import ViewRenderer, value_of
from sqlmagic_models.project import Project
from sqlmagic_models.services.authoring.author import Seen
from sqlmagic_models.services.authoring.destinations import KINDS
from sqlmagic_models.services.authoring.named_queries import Queries
from sqlmagic_models.services.outcomes import Loaded, Opened, Outcome, Rows
from sqlmagic_models.services.task import Frontend
from sqlmagic_models.services.workspace import Workspace, find_root


class NotebookSession:
    def __init__(self, shell: Any, wants_widgets: Callable[[], bool | None]) -> None:
        self._shell = shell
        self._screen = OpenWidgets(shell, wants_widgets)
        self._current: Workspace | None = None
        # Opening a project again, as Run All does, finds its cache warm.
        self._workspaces: dict[tuple[Path | None, str], Workspace] = {}
        self._seen: Seen = {}
        # Shared, since exploring often comes before `%dbt init`.
        self._queries: Queries = {}

    def current_workspace(self) -> Workspace:
        return self._current or self._workspace(find_root(None), {})

    def dbt(
        self, line: str, cell: str | None, local_names: dict[str, Any], value_use: ValueUse
    ) -> Any:
        with _reporting(in_cell=cell is not None):
            variables = ChainMap(local_names, self._shell.user_ns)  # a function's come first
            command = without_semicolon(line)
            words = split_line(command, variables)
            if cell is None:
                verb, given = read_line(words, "%dbt")
                if command == line:
                    return self._perform(verb, given, variables, value_use)
                value = self._perform(verb, given, variables, ValueUse.KEPT)
                return value if value_use is ValueUse.KEPT else None
            verb = _cell_verb(words)
            return self._perform(verb, verb.read_words(words, "%%dbt") | {"text": cell})

    def model(self, line: str, cell: str | None) -> Any:
        with _reporting(in_cell=cell is not None):
            words = split_line(line, self._shell.user_ns)
            if cell is not None:
                verb = VERBS["model"]
                return self._perform(verb, verb.read_words(words, "%%model") | {"text": cell})
            if not words or words[0] in ("--help", "-h"):
                raise HelpWantedError(
                    f"{VERBS['model'].help('%%model')}\n\n%model NAME: {VERBS['load'].summary}"
                )
            return self._perform(VERBS["load"], VERBS["load"].read_words(words, "%model"))

    def _perform(
        self,
        verb: Verb,
        given: dict[str, Any],
        variables: Mapping[str, Any] | None = None,
        value_use: ValueUse = ValueUse.DISPLAYED,
    ) -> Any:
        workspace = self._workspace_for(verb, given)
        output = output_for(self._screen, verb, given, workspace)
        frontend = Frontend(
            output,
            ViewRenderer(),
            waits_for_artifacts=False,
            namespace=variables or self._shell.user_ns,
        )
        try:
            outcome = perform(verb, given, workspace, frontend)
            value = self._take(outcome, given)
        except BaseException:
            output.finish(Outcome(), None, ValueUse.KEPT)
            raise
        value = output.finish(outcome, value, value_use)
        if outcome.error:
            raise outcome.error
        return value

    def _take(self, outcome: Outcome, given: dict[str, Any]) -> Any:
        match outcome:
            case Opened(root, defaults):
                self._current = self._workspace(root, dict(defaults))
                self._current.author.start_over()
                return Project.of(self._current)
            case Loaded(magic, body):
                text = f"{magic}\n{body}".removesuffix("\n")
                self._shell.set_next_input(text, replace=self._cell_is_only_a_load())
                return None
            case Rows(whole=whole) if whole is not None:
                self._shell.user_ns[given["out"]] = to_frame(whole)
        return value_of(outcome)

    def _cell_is_only_a_load(self) -> bool:
        """Otherwise the file goes into a new cell, so that the other lines stay."""
        running = self._shell.displayhook.exec_result
        return bool(running and re.fullmatch(r"%model\s.*", running.info.raw_cell.strip()))

    def _workspace_for(self, verb: Verb, given: dict[str, Any]) -> Workspace:
        if verb.name in ("init", "use"):
            return self._workspace(None, {})
        if self._current and "project_dir" not in given:
            return self._current
        return self._workspace(find_root(verb.settle(given, {})["project_dir"]), {})

    def _workspace(self, root: Path | None, defaults: dict[str, Any]) -> Workspace:
        key = (root, repr({name: value for name, value in defaults.items() if name != "vars"}))
        known = self._workspaces.get(key)
        if known is None or not same(known.defaults, defaults):
            if known:
                known.close()
            known = self._workspaces[key] = Workspace(root, defaults, self._seen, self._queries)
        return known


def _cell_verb(words: list[str]) -> Verb:
    if not words or words[0].startswith("-"):
        return VERBS["scratch"]
    if (word := words[0]) in KINDS:
        return VERBS["save"]
    if word in VERBS and not VERBS[word].takes_cell:
        raise SqlmagicError(f"`{word}` takes no cell.", hint=f"Use one percent sign: %dbt {word}")
    hint = suggest(word, KINDS) or f"The kinds are {', '.join(KINDS)}."
    raise SqlmagicError(f"'{word}' is not a kind of file that a cell can save.", hint=hint)


@contextmanager
def _reporting(*, in_cell: bool) -> Iterator[None]:
    try:
        yield
    except HelpWantedError as wanted:
        print(wanted.message)
    except SqlmagicError as error:
        places = tuple(_in_notebook(place) if in_cell else place for place in error.places)
        # The line itself can hold a secret. What a command raises has been masked already.
        raise error.changed(places=places).reworded(masked) from None


def _in_notebook(place: Place) -> Place:
    if place.path != CELL:
        return place
    # The first line of the cell is the magic's.
    return replace(place, path="this cell", line=place.line and place.line + 1)
