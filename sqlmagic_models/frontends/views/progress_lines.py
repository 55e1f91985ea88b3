"""Events as plain lines, laid out as dbt's are, for pipes, logs and IPython in a terminal."""

from collections import Counter
from collections.abc import Callable

from sqlmagic_models.core.events import Event, Message, NodeFinished, RunFinished, RunStarted
from sqlmagic_models.core.results import NO_OP, PASS, SKIPPED, SUCCESS, WARN, NodeResult

_LINE_WIDTH = 64
_TOTALS = ("PASS", "WARN", "ERROR", "SKIP", "NO-OP")
_TOTAL_OF = {SUCCESS: "PASS", PASS: "PASS", WARN: "WARN", SKIPPED: "SKIP", NO_OP: "NO-OP"}
_WORDS = {SUCCESS: "OK", SKIPPED: "SKIP"}


class ProgressLines:
    def __init__(self, write: Callable[[str], object]) -> None:
        self._write = write
        self._counts: Counter[str] = Counter()
        self._total = 0

    def __call__(self, event: Event) -> None:
        match event:
            case Message():
                self._write(str(event))
            case RunStarted(_, nodes):
                self._counts, self._total = Counter(), len(nodes)
            case NodeFinished(result):
                self._counts[_TOTAL_OF.get(result.status, "ERROR")] += 1
                self._write(self._line(result))
            case RunFinished(summary):
                totals = " ".join(f"{name}={self._counts[name]}" for name in _TOTALS)
                self._write(summary)
                self._write(f"Done. {totals} TOTAL={self._counts.total()}")

    def _line(self, result: NodeResult) -> str:
        node, word = result.node, _WORDS.get(result.status, result.status.upper())
        start = f"{self._counts.total()} of {self._total} {word} {node.resource_type} {node.label} "
        said = (result.message or word).partition("\n")[0].removesuffix(".")
        took = "" if result.status == SKIPPED else f" in {result.seconds:.2f}s"
        return f"{start:.<{_LINE_WIDTH}} [{said}{took}]"
