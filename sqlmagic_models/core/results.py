"""What happened to a node in one command."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from sqlmagic_models.core.errors import UnknownName
from sqlmagic_models.core.nodes import Node

SUCCESS = "success"
PASS = "pass"
WARN = "warn"
FAIL = "fail"
ERROR = "error"
NO_OP = "no-op"
SKIPPED = "skipped"
PARTIAL_SUCCESS = "partial success"
RUNTIME_ERROR = "runtime error"


@dataclass(frozen=True, slots=True)
class NodeResult:
    node: Node
    status: str
    message: str | None = None
    failures: int | None = None
    rows_affected: int | None = None
    compiled_code: str | None = None
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    seconds: float = 0.0
    thread: str = "main"
    target: str = ""
    unknown: UnknownName | None = None  # from the error with which the node failed
    # This holds what only some nodes report, such as a source's age or a model's batches.
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def failed(self) -> bool:
        return self.status in (ERROR, FAIL, PARTIAL_SUCCESS, RUNTIME_ERROR)
