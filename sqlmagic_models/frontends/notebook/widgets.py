"""The live outputs. Each is followed by a still copy, which it hides for as long as it is open.

The copy is an output of its own because JupyterLab shows only an error for a widget that is gone,
even if that widget's output also holds HTML.
"""

import json
import uuid
from collections.abc import Mapping
from typing import Any

from anywidget import AnyWidget
from IPython.display import DisplayHandle, display
from ipywidgets import Widget, widget_serialization
from traitlets import Bool, Instance, Unicode

from sqlmagic_models.frontends.notebook.widget_requests import Requests
from sqlmagic_models.frontends.views import assets, cards
from sqlmagic_models.frontends.views.graphs import Drawn, Graph
from sqlmagic_models.frontends.views.node_states import Badge
from sqlmagic_models.frontends.views.run_progress import RunProgress
from sqlmagic_models.services.outcomes import ProjectGraph
from sqlmagic_models.services.workspace import Workspace

# Older ones are closed, which leaves their still copies.
OPEN_WIDGETS = 12
_SHEETS = ("theme", "kinds", "card", "code", "table", "run", "page", "controls", "graph", "widget")
_NOTHING = {"text/plain": "", "text/html": ""}


class Assets(Widget):  # type: ignore[misc]
    """The script and the styles, which a kernel sends once for all its widgets."""

    script = Unicode().tag(sync=True)
    styles = Unicode().tag(sync=True)
    scheme = Unicode().tag(sync=True)


class WidgetManager:
    """Makes a kernel's widgets, and closes the oldest when too many are open."""

    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self._assets: Assets | None = None
        self._open: list[LiveWidget] = []

    def run_widget(
        self,
        workspace: Workspace,
        given: Mapping[str, Any],
        run_progress: RunProgress,
        place: DisplayHandle | None = None,
    ) -> RunWidget:
        widget = RunWidget(self, workspace, given, run_progress.target_name)
        widget.paint(run_progress)
        widget.show(place)
        return widget

    def dag_widget(
        self, workspace: Workspace, given: Mapping[str, Any], found: ProjectGraph
    ) -> DagWidget:
        widget = DagWidget(self, workspace, given, found.target.name)
        widget.redraw(found)
        return widget

    def register(self, widget: LiveWidget) -> None:
        self._open = [*(each for each in self._open if each.comm), widget]
        if len(self._open) > OPEN_WIDGETS:
            # A loop of runs should not cost the graph that is watching them.
            spared = [each for each in self._open if isinstance(each, DagWidget)][-1:]
            oldest = next(each for each in self._open if each not in spared)
            self._open.remove(oldest)
            oldest.close()

    def follow(
        self, workspace: Workspace, run_progress: RunProgress, marks: Mapping[str, Badge]
    ) -> None:
        """Every open graph of the project lights up, whichever cell or button began the run."""
        for each in self._open if run_progress.manifest else ():
            if isinstance(each, DagWidget) and each.comm and each.requests.workspace is workspace:
                each.follow(run_progress, marks)

    @property
    def assets(self) -> Assets:
        if self._assets is None or self._assets.comm is None:
            self._assets = Assets(
                script=assets.script("widget"),
                styles=assets.styles(*_SHEETS),
                scheme=assets.styles("scheme"),
            )
        return self._assets


class LiveWidget(AnyWidget):  # type: ignore[misc]
    """HTML, with maybe a graph between `head` and `body`. web/src/widget/widget.ts shows it."""

    _esm = assets.script("loader")
    assets = Instance(Assets).tag(sync=True, **widget_serialization)
    # Its still copy is marked with this.
    key = Unicode().tag(sync=True)
    head = Unicode().tag(sync=True)
    body = Unicode().tag(sync=True)
    # JSON, as text: ipywidgets would walk a large structure several times for each change.
    graph = Unicode().tag(sync=True)
    badges = Unicode().tag(sync=True)
    is_dag = Bool(False).tag(sync=True)

    def __init__(
        self, manager: WidgetManager, workspace: Workspace, given: Mapping[str, Any], target: str
    ) -> None:
        self._handles: list[DisplayHandle] = []
        self._graph: Graph | None = None
        super().__init__(assets=manager.assets, key=uuid.uuid4().hex)
        self._manager = manager
        self.requests = Requests(manager.shell, workspace, given, target, self)
        self.on_msg(lambda _, request, buffers: self.requests.take(request))
        manager.register(self)

    def show(self, place: DisplayHandle | None = None) -> None:
        """Displays the widget in a new output, or in `place`."""
        view = {"application/vnd.jupyter.widget-view+json": self.get_view_spec()}
        if place:
            place.update(_NOTHING | view, raw=True)
        self._handles.append(place or display(_NOTHING | view, raw=True, display_id=True))

    def close(self) -> None:
        while self._handles:  # so that the saved notebook does not refer to it
            self._handles.pop().update(_NOTHING, raw=True)
        super().close()
        self.layout.close()  # a widget of its own, which ipywidgets would keep for ever
        self._graph = None
        self.head = self.body = self.graph = self.badges = ""  # `Out` may still hold the widget

    def __del__(self) -> None:
        """ipywidgets holds an open widget, so this runs only once closed, or as the kernel ends."""

    def _draw(self, graph: Graph | None, marks: Mapping[str, Badge]) -> None:
        with self.hold_sync():
            if graph is not self._graph:
                self._graph, self.graph = graph, _json(graph.data) if graph else ""
            self.badges = _json(graph.badges(marks)) if graph else ""


class RunWidget(LiveWidget):
    _planned: tuple[int, Graph | None] = (0, None)

    def paint(self, run_progress: RunProgress) -> None:
        if run_progress.manifest and self._planned[0] != len(run_progress.nodes):
            self._planned = (
                len(run_progress.nodes),
                Graph.of_run(run_progress.manifest, run_progress.nodes),
            )
        marks = run_progress.marks()
        with self.hold_sync():
            self.head, self.body = cards.progress(run_progress, marks)
            self._draw(self._planned[1], marks)
        self._manager.follow(self.requests.workspace, run_progress, marks)

    def show_outcome(self, run_progress: RunProgress, card: cards.Card, graph: Graph | None) -> str:
        """Shows the finished run, and returns the key for its still copy."""
        with self.hold_sync():
            self.head, self.body = card.head, card.body
            self._draw(graph, run_progress.marks())
        return self.key


class DagWidget(LiveWidget):
    is_dag = Bool(True).tag(sync=True)
    selector = Unicode().tag(sync=True)
    target = Unicode().tag(sync=True)

    def redraw(self, found: ProjectGraph) -> None:
        self._drawn = drawn = Drawn.of(found)
        with self.hold_sync():
            self.selector, self.target = drawn.selector, drawn.target
            self._draw(drawn.graph, drawn.marks)

    def follow(self, run_progress: RunProgress, marks: Mapping[str, Badge]) -> None:
        if run_progress.target == self.target:
            self._draw(self._drawn.graph, merged := {**self._drawn.marks, **marks})
            if run_progress.ended:
                self._drawn.marks = merged

    def paint(self, run_progress: RunProgress) -> None:
        """Shows a run that one of the panel's buttons began."""
        marks = run_progress.marks()
        self.body = "".join(cards.progress(run_progress, marks))
        self._manager.follow(self.requests.workspace, run_progress, marks)

    def _ipython_display_(self) -> None:
        if self.comm:
            self.show()
        display(cards.graph_card(self._drawn).bundle(self.key), raw=True)

    def __repr__(self) -> str:
        return repr(cards.graph_card(self._drawn))


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))
