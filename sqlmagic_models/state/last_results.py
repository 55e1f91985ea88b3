"""The last result of each node on a target, from whichever command last ran it."""

import json
from collections.abc import Container, Iterable
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from sqlmagic_models.core.digests import digest
from sqlmagic_models.core.results import NodeResult
from sqlmagic_models.core.storage import locked_state, state_folder, state_path, write_atomically
from sqlmagic_models.core.target import Target


class LastResult(NamedTuple):
    status: str
    message: str
    seconds: float
    timestamp: int

    @property
    def when(self) -> datetime:
        return datetime.fromtimestamp(self.timestamp)


class LastResults:
    """The stored results. They can be deleted safely: the graph then shows less."""

    def __init__(self, root: Path, target: Target) -> None:
        place = digest(target.profile_name, target.name, target.database, target.schema)
        self._root, self._path = root, state_path(state_folder(root), f"results/{place}.json")

    def read(self) -> dict[str, LastResult]:
        try:
            return {
                key: LastResult(str(status), str(message), float(seconds), int(timestamp))
                for key, (status, message, seconds, timestamp) in json.loads(
                    self._path.read_bytes()
                ).items()
            }
        except OSError, ValueError, TypeError, AttributeError:
            return {}

    def add(self, results: Iterable[NodeResult], known: Container[str]) -> None:
        """Store `results`, and drop nodes that are not `known`. Raises OSError or SqlmagicError."""
        new = {
            r.node.unique_id: LastResult(
                r.status, r.message or "", round(r.seconds, 3), int(r.started_at.timestamp())
            )
            for r in results
        }
        with locked_state(self._root):
            kept = {key: each for key, each in (self.read() | new).items() if key in known}
            write_atomically(self._path, json.dumps(kept).encode(), durable=False)
