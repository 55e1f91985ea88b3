"""Progress in a terminal: a coloured line for each node, above a bar of what is running."""

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    SpinnerColumn,
    TextColumn,
    TimeElapsedColumn,
)
from rich.table import Column
from rich.text import Text

from sqlmagic_models.core.events import (
    Event,
    Message,
    NodeFinished,
    NodeStarted,
    RunFinished,
    RunStarted,
)
from sqlmagic_models.core.results import NodeResult
from sqlmagic_models.frontends.views.node_states import (
    DONE,
    FAILED,
    STATES,
    WARNED,
    duration,
    state_of,
)

_COLOURS = {DONE: "green", FAILED: "red", WARNED: "yellow"}
_NAME_WIDTH = 48


class Terminal:
    """An event listener. `close` it, so that the bar goes and the cursor comes back."""

    def __init__(self, *, to_stderr: bool, coloured: bool) -> None:
        self._console = Console(stderr=to_stderr, no_color=None if coloured else True)
        self._progress = Progress(
            SpinnerColumn(),
            BarColumn(24),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn(
                "{task.description}",
                "dim",
                markup=False,
                table_column=Column(ratio=1, no_wrap=True),
            ),
            console=self._console,
            transient=True,
            expand=True,
        )
        self._task = self._progress.add_task("")
        self._running: dict[str, str] = {}
        self._width = 0

    def __call__(self, event: Event) -> None:
        match event:
            case Message(level=level):
                self._print(Text(str(event), "yellow" if level == "warn" else ""))
            case RunStarted(_, nodes):
                self._width = min(_NAME_WIDTH, max((len(node.label) for node in nodes), default=0))
                self._progress.reset(self._task, total=len(nodes))
                self._progress.start()
            case NodeStarted(node):
                self._running[node.unique_id] = node.label
            case NodeFinished(result):
                self._running.pop(result.node.unique_id, None)
                self._progress.advance(self._task)
                self._print(self._line(result))
            case RunFinished(summary):
                self.close()
                self._print(Text(summary, "bold"))
        self._progress.update(self._task, description=", ".join(self._running.values()))

    def close(self) -> None:
        if self._progress.live.is_started:
            self._progress.stop()

    def _print(self, text: Text) -> None:
        self._console.print(text, soft_wrap=True)

    def _line(self, result: NodeResult) -> Text:
        state = state_of(result.status)
        colour = _COLOURS.get(state, "dim")
        return Text.assemble(
            (f"{STATES[state][0]} {result.status:<7} ", colour),
            (f"{result.node.label:<{self._width}}", "bold" if result.failed else ""),
            (f" {duration(result.seconds):>7}  ", "dim"),
            ((result.message or "").partition("\n")[0], "dim" if state == DONE else colour),
        )
