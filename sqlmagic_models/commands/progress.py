"""Events as plain lines, for the shell and the notebook alike."""

from __future__ import annotations

from collections.abc import Callable

from sqlmagic_models.events import Event, Message, NodeFinished, RunStarted

_NAME_WIDTH = 48


class ProgressLines:
    def __init__(self, write: Callable[[str], object]) -> None:
        self._write = write
        self._done = self._total = self._width = 0

    def __call__(self, event: Event) -> None:
        match event:
            case Message(text, level):
                self._write(f"Warning: {text}" if level == "warn" else text)
            case RunStarted(_, nodes):
                self._done, self._total = 0, len(nodes)
                self._width = min(_NAME_WIDTH, max((len(node.label) for node in nodes), default=0))
            case NodeFinished(result):
                self._done += 1
                count = f"{self._done:>{len(str(self._total))}}/{self._total}"
                summary = (result.message or "").split("\n")[0]
                name, status = result.node.label, result.status.upper()
                line = f"{count} {status:<7} {name:<{self._width}} {result.seconds:6.2f}s"
                self._write(f"{line}  {summary}".rstrip())
