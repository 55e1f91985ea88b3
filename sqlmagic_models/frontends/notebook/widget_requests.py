"""Answers what a widget asks of the kernel, on the project and target of the cell that made it."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from markupsafe import Markup

from sqlmagic_models.commands import VERBS
from sqlmagic_models.commands.dispatch import run_options
from sqlmagic_models.commands.grammar import from_values
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.events import Listener, masked
from sqlmagic_models.core.nodes import Node
from sqlmagic_models.core.run_options import RunOptions
from sqlmagic_models.core.wording import counted
from sqlmagic_models.data.frames import to_frame
from sqlmagic_models.frontends.notebook.live_progress import LiveProgress
from sqlmagic_models.frontends.notebook.magic_line import split_line
from sqlmagic_models.frontends.views.docs_pages import Pages, aside
from sqlmagic_models.frontends.views.markup import joined
from sqlmagic_models.frontends.views.messages import notes_html
from sqlmagic_models.frontends.views.outcome_values import ViewRenderer
from sqlmagic_models.frontends.views.run_progress import RunProgress
from sqlmagic_models.frontends.views.runs import error_html
from sqlmagic_models.frontends.views.tables import Table
from sqlmagic_models.services import docs, node_panel
from sqlmagic_models.services.outcomes import FirstRows, Outcome, Report
from sqlmagic_models.services.project_graph import project_graph
from sqlmagic_models.services.runner import run_task
from sqlmagic_models.services.selection import Selection
from sqlmagic_models.services.task import Frontend, Task
from sqlmagic_models.services.workspace import Workspace, detached

_SELECTING = ("selectors", "select", "exclude", "selector")
# Of the cell's options, those that say where to work, and those that say on what.
_PLACE = ("target", "profile", "profiles_dir", "target_path", "max_bytes")
_OF_THE_RUN = ("vars", "state", "defer", "defer_state", "favor_state")


class Requests:
    def __init__(
        self, shell: Any, workspace: Workspace, given: Mapping[str, Any], target: str, widget: Any
    ) -> None:
        self.workspace, self._kernel, self._widget = workspace, shell.kernel, widget
        self._invocation = invocation = workspace.inputs.invocation
        # A retry has options that its cell does not name.
        known = {**given, **{name: value for name, value in invocation.arguments.items() if value}}
        kept = {name: known[name] for name in (*_PLACE, *_OF_THE_RUN) if name in known}
        # By name, so that a button never builds elsewhere because the profile's default changed.
        kept |= {"target": target} if target else {}
        # Settled now, since a dict of vars, the working folder and the environment can all change.
        values = detached(VERBS["dag"].settle(kept, workspace.defaults, invocation.environment))
        explicit = (name for name in _PLACE if values[name] is not None)
        self._options = run_options(VERBS["dag"], values | {"quiet": False}, explicit)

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
        run_progress, answer = RunProgress(ask := request["ask"]), None
        if ask in ("run", "test"):
            service = node_panel.run_node if ask == "run" else node_panel.test_node
            below = bool(request.get("below"))
            self._act(ask, partial(service, unique_id=request["node"], below=below))
            # A node that was just run is still out of date if a parent of it is.
            self._redraw(self._widget.selector, lambda _: None)
        elif ask == "dag":
            self._redraw(request["selector"], run_progress)
        else:
            answer = self._about_node(request, run_progress)
        return {"answer": answer, "notes": notes_html(run_progress.notes)}

    def _about_node(self, request: Mapping[str, Any], listener: Listener) -> object:
        ask, key = request["ask"], request["node"]
        if ask == "Rows":
            return _table(self._run(lambda task: node_panel.first_rows(task, key), listener))
        if ask == "failing":
            failing = partial(
                node_panel.failing_rows, unique_id=key, invocation_id=self._invocation.id
            )
            found = self._run(failing, listener, replace(self._options, which="test"))
            return _table(found) if found.table.num_rows else aside("No rows fail it now.")
        if ask == "lineage":
            links = partial(node_panel.column_lineage, unique_id=key, column=request["column"])
            return [
                asdict(link) | {"model_id": model_id, "parent_id": parent_id}
                for link, model_id, parent_id in self._run(links, listener).rows
            ]
        gather = partial(
            docs.node_page, unique_id=key, columns=ask == "Columns", code=ask == "Code"
        )
        options = replace(self._options, which="compile") if ask == "Code" else None
        page = self._run(gather, listener, options)
        pages, node = Pages.around(page), page.subject
        assert isinstance(node, Node)
        if ask == "Columns":
            return pages.columns(node, page.columns)
        if ask == "Code":
            return pages.code(node, page.compiled_sql)
        return {"About": pages.about, "Tests": pages.tests}[ask](node)

    def _act(self, title: str, service: Callable[[Task], Report]) -> None:
        watch = LiveProgress(
            RunProgress(title, named_target=self._options.target or ""),
            lambda _: self._widget.paint,
        )
        try:
            self._run(service, watch)
        finally:
            self._widget.paint(watch.stop())

    def _redraw(self, selector: str, listener: Listener) -> None:
        """The selector box holds what would follow `%dbt dag` on a line."""
        given = VERBS["dag"].read_words(split_line(selector, {}), "dag")
        if others := given.keys() - set(_SELECTING):
            option = min(others).replace("_", "-")
            raise SqlmagicError(f"This box takes selectors. Give --{option} in the cell.")
        selection = from_values(Selection, VERBS["dag"].settle(given, {}))
        options = replace(self._options, select=selection.select)
        self._widget.redraw(self._run(partial(project_graph, request=selection), listener, options))

    def _run[Result: Outcome](
        self,
        service: Callable[[Task], Result],
        listener: Listener,
        options: RunOptions | None = None,
    ) -> Result:
        frontend = Frontend(listener, ViewRenderer(), waits_for_artifacts=False)
        return run_task(service, self.workspace, frontend, options or self._options)


def _table(found: FirstRows) -> Markup:
    rows = found.table
    count = f"{'The first ' * found.has_more}{counted(rows.num_rows, 'row')}"
    table = Table.of_rows(rows, to_frame(rows), rows.num_rows).html()
    return joined(table, aside(f"{count}, as now on {found.target}."))
