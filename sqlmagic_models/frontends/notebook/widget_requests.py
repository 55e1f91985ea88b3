"""Answers what a widget asks of the kernel, on the project and target of the cell that made it."""

from collections.abc import Mapping
from typing import Any

from sqlmagic_models.commands import VERBS, panels
from sqlmagic_models.commands.call import Frontend
from sqlmagic_models.commands.dispatch import perform
from sqlmagic_models.commands.grammar import Verb
from sqlmagic_models.commands.graphs import Drawn
from sqlmagic_models.commands.options import detached
from sqlmagic_models.commands.outcomes import Outcome
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.events import Listener, masked
from sqlmagic_models.frontends.notebook.live_progress import LiveProgress
from sqlmagic_models.frontends.notebook.magic_line import split_line
from sqlmagic_models.frontends.views.messages import notes_html
from sqlmagic_models.frontends.views.run_progress import RunProgress
from sqlmagic_models.frontends.views.runs import error_html
from sqlmagic_models.services.workspace import Workspace

_QUESTIONS = {
    "About": panels.about,
    "Columns": panels.columns,
    "Code": panels.code,
    "Rows": panels.rows,
    "Tests": panels.tests,
    "lineage": panels.lineage,
}
_ACTIONS = {"run": panels.run, "test": panels.test}
_SELECTING = ("selectors", "select", "exclude", "selector")
_OF_THE_RUN = ("vars", "state", "defer", "defer_state", "favor_state")
# Of the cell's options, those that say where and on what to work.
_KEPT = ("target", "profile", "profiles_dir", "target_path", "max_bytes", *_OF_THE_RUN)


class Requests:
    def __init__(
        self, shell: Any, workspace: Workspace, given: Mapping[str, Any], target: str, widget: Any
    ) -> None:
        self.workspace, self._kernel, self._widget = workspace, shell.kernel, widget
        # Settled now, since a dict of vars, the working folder and the environment can all change.
        kept = {name: given[name] for name in _KEPT if name in given}
        settled = VERBS["dag"].settle(kept, workspace.defaults)
        self._invocation = workspace.inputs.invocation
        # A retry has options that its cell does not name.
        settled |= {n: value for n, value in self._invocation.arguments.items() if value}
        self._given = detached({n: settled[n] for n in _KEPT if settled[n] is not None})
        self._given["quiet"] = False
        # By name, so that a button never builds elsewhere because the profile's default changed.
        self._given |= {"target": target} if target else {}

    def take(self, request: Mapping[str, Any]) -> None:
        """JupyterLab may deliver it on another thread, where an interrupt would not reach it."""
        self._kernel.io_loop.add_callback(self._reply, request)

    def _reply(self, request: Mapping[str, Any]) -> None:
        self._kernel.pre_handler_hook()  # between cells, the kernel ignores interrupts
        try:
            reply = self._answer(request)
        except KeyboardInterrupt:
            reply = {"error": error_html("Interrupted.")}
        except Exception as error:  # whatever it is, the widget must not wait for ever
            words = str(error) if isinstance(error, SqlmagicError) else repr(error)
            reply = {"error": error_html(masked(words))}
        finally:
            self._kernel.post_handler_hook()
        self._widget.send({"id": request.get("id"), **reply})

    def _answer(self, request: Mapping[str, Any]) -> dict[str, Any]:
        ask = request["ask"]
        about = {name: request[name] for name in ("node", "column", "below") if name in request}
        run_progress, answer = RunProgress(ask), None
        if ask in _ACTIONS:
            self._act(ask, about)
            # A node that was just run is still out of date if a parent of it is.
            self._redraw(self._widget.selector, lambda _: None)
        elif ask == "dag":
            self._redraw(request["selector"], run_progress)
        elif ask == "failing":
            answer = self._failing_rows(about, run_progress)
        else:
            answer = self._perform(_QUESTIONS[ask], about, run_progress).value()
        return {"answer": answer, "notes": notes_html(run_progress.notes)}

    def _failing_rows(self, about: dict[str, Any], listener: Listener) -> Any:
        """The vars and the deferral are those of the run that the widget shows."""
        given = {name: value for name, value in self._given.items() if name not in _OF_THE_RUN}
        given |= about | {"invocation_id": self._invocation.id}
        return perform(panels.failing, given, self.workspace, _door(listener)).value()

    def _act(self, ask: str, about: dict[str, Any]) -> None:
        watch = LiveProgress(
            RunProgress(ask, named_target=self._given.get("target", "")),
            lambda _: self._widget.paint,
        )
        try:
            self._perform(_ACTIONS[ask], about, watch)
        finally:
            self._widget.paint(watch.stop())

    def _redraw(self, selector: str, listener: Listener) -> None:
        given = VERBS["dag"].read_words(split_line(selector, {}), "dag")
        if others := given.keys() - set(_SELECTING):
            option = min(others).replace("_", "-")
            raise SqlmagicError(f"This box takes selectors. Give --{option} in the cell.")
        drawn = self._perform(VERBS["dag"], given, listener)
        assert isinstance(drawn, Drawn)
        self._widget.redraw(drawn)

    def _perform(self, verb: Verb, given: Mapping[str, Any], listener: Listener) -> Outcome:
        return perform(verb, {**given, **self._given}, self.workspace, _door(listener))


def _door(listener: Listener) -> Frontend:
    return Frontend(listener, waits_for_artifacts=False)
