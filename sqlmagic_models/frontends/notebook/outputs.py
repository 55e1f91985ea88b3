"""Shows one command: its progress as it goes, and then its outcome, once."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from IPython.display import DisplayHandle, display

from sqlmagic_models.commands.grammar import Verb
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.events import Event, Message, NodeFinished, masked
from sqlmagic_models.core.wording import counted
from sqlmagic_models.frontends.notebook.live_progress import LiveProgress, Paint
from sqlmagic_models.frontends.notebook.open_widgets import OpenWidgets
from sqlmagic_models.frontends.notebook.value_use import ValueUse
from sqlmagic_models.frontends.views import cards
from sqlmagic_models.frontends.views.graphs import Graph
from sqlmagic_models.frontends.views.messages import has_diff
from sqlmagic_models.frontends.views.progress_lines import ProgressLines
from sqlmagic_models.frontends.views.run_progress import RunProgress
from sqlmagic_models.frontends.views.runs import has_rows
from sqlmagic_models.frontends.views.tables import Table
from sqlmagic_models.services.outcomes import (
    Code,
    Listing,
    Outcome,
    Page,
    Plan,
    ProjectGraph,
    Report,
    Rows,
    Served,
)
from sqlmagic_models.services.workspace import Workspace

if TYPE_CHECKING:
    from sqlmagic_models.frontends.notebook.widgets import RunWidget

# These only tell what they are doing, which must not wait until they have done it.
_NARRATED = ("deps", "debug", "run-operation")
# What a command is run to see: those that show themselves, and those that go in its card.
_PICTURES = (ProjectGraph, Page, Plan)
_DATA = (Rows, Listing, Code)


def output_for(
    screen: OpenWidgets, verb: Verb, given: Mapping[str, Any], workspace: Workspace
) -> TextOutput | CardOutput:
    if screen.is_terminal or verb.name in _NARRATED:
        return TextOutput(screen)
    return CardOutput(screen, "build" if verb.takes_cell else verb.name, given, workspace)


class TextOutput(ProgressLines):
    def __init__(self, screen: OpenWidgets) -> None:
        super().__init__(print)
        self._screen = screen

    def finish(self, outcome: Outcome, value: Any, value_use: ValueUse) -> Any:
        if isinstance(outcome, Report) and self._total:
            if value_use is ValueUse.DISPLAYED:
                results = counted(len(outcome.results), "result")
                self._screen.pass_over(value, f"<DataFrame of {results}>")
        elif value is not None and (outcome.error or _would_go_unseen(outcome, value_use)):
            display(value)
        return value


class CardOutput:
    """An event listener that gathers all that a command shows into one card."""

    def __init__(
        self, screen: OpenWidgets, title: str, given: Mapping[str, Any], workspace: Workspace
    ) -> None:
        self._screen, self._given, self._workspace = screen, given, workspace
        self._watch = LiveProgress(
            RunProgress(title, named_target=str(given.get("target", ""))), self._begin
        )
        self._widget: RunWidget | None = None
        self._still: DisplayHandle | None = None

    def __call__(self, event: Event) -> None:
        # Nothing may come between a widget and its still copy.
        if isinstance(event, Message) and event.level == "print" and not self._widget:
            print(event.text)
        else:
            self._watch(event)

    def _begin(self, run_progress: RunProgress) -> Paint | None:
        if len(run_progress.nodes) > 1 and (manager := self._screen.widget_manager):
            self._widget = manager.run_widget(self._workspace, self._given, run_progress)
            return self._widget.paint
        if not self._screen.is_watched:
            return None
        self._still = display(cards.command_card(run_progress).bundle(), raw=True, display_id=True)
        return self._paint_still

    def _paint_still(self, run_progress: RunProgress) -> None:
        self._show(cards.command_card(run_progress))
        self._screen.follow(self._workspace, run_progress)

    def finish(self, outcome: Outcome, value: Any, value_use: ValueUse) -> Any:
        """Gives what the magic is to return."""
        run_progress, is_last = self._watch.stop(), value_use is ValueUse.DISPLAYED
        is_shown = is_last or outcome.error is not None or _would_go_unseen(outcome, value_use)
        if isinstance(outcome, Report) and is_shown and not run_progress.began:
            for result in outcome.results:  # recalled, or run with --quiet
                run_progress(NodeFinished(result))
        parts = list(_parts(outcome, value)) if is_shown else []
        if run_progress.began or run_progress.results or parts or has_diff(run_progress.notes):
            self._show_outcome(run_progress, parts)
        else:
            for note in run_progress.notes:
                print(note)
        if isinstance(outcome, ProjectGraph) and (manager := self._screen.widget_manager):
            value = manager.dag_widget(self._workspace, self._given, outcome)
        if value_use is ValueUse.DROPPED and isinstance(outcome, _PICTURES):
            display(value)
        if is_last and (parts or isinstance(outcome, Report | Served)):
            self._screen.pass_over(value)
        has_failure = any(result.failed for result in run_progress.results.values())
        if outcome.error and self._screen.is_watched and has_failure:
            outcome.error = _brief(outcome.error)
        return value

    def _show_outcome(self, run_progress: RunProgress, parts: list[cards.Card]) -> None:
        graph = (
            Graph.of_run(run_progress.manifest, run_progress.nodes)
            if run_progress.manifest
            else None
        )
        card = cards.command_card(run_progress, parts, graph)
        is_clickable = graph or any(map(has_rows, run_progress.results.values()))
        if is_clickable and not self._widget and (manager := self._screen.widget_manager):
            place, self._still = self._still, None
            self._widget = manager.run_widget(self._workspace, self._given, run_progress, place)
        self._show(card, self._widget and self._widget.show_outcome(run_progress, card, graph))
        self._screen.follow(self._workspace, run_progress)

    def _show(self, card: cards.Card, widget: str | None = None) -> None:
        if self._still:
            self._still.update(card.bundle(), raw=True)
        elif card.text:
            display(card.bundle(widget), raw=True)


def _would_go_unseen(outcome: Outcome, value_use: ValueUse) -> bool:
    is_recalled = isinstance(outcome, Report) and outcome.recalled
    return value_use is ValueUse.DROPPED and (
        is_recalled or isinstance(outcome, (*_PICTURES, *_DATA))
    )


def _parts(outcome: Outcome, value: Any) -> Iterator[cards.Card]:
    match outcome:
        case Rows(table, sql=sql, outdated=outdated):
            yield cards.table_part(Table.of_rows(table, value))
            yield from [cards.compiled_part(masked(sql))] if sql else ()
            yield from [cards.outdated_part(outdated)] if outdated else ()
        case Listing(columns):
            yield cards.table_part(Table.of_records(columns, outcome.records))
        case Code(code):
            yield cards.code_part(masked(code))


def _brief(error: SqlmagicError) -> SqlmagicError:
    """The card above it has the details. Code that catches the error still gets them."""
    brief = error.changed(message=error.message.partition("\n")[0])
    return error.changed(_render_traceback_=brief._render_traceback_)
