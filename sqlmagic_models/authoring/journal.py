"""The record of files that were written together: `.sqlmagic/batches.jsonl`, a line a batch."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from sqlmagic_models.storage import STATE_FOLDER, append_line, read_if_there


@dataclass(frozen=True)
class Record:
    id: str
    # Each file's version before and after; None where it was absent.
    files: dict[str, list[str | None]] = field(default_factory=dict)
    # The names that `undo` knows it by, each with the path and state of its file.
    subjects: dict[str, list[Any]] = field(default_factory=dict)
    # The nodes that were made from a notebook's variables.
    promoted: list[str] = field(default_factory=list)
    # The old and the new path, if it moved a file.
    moved: list[str] = field(default_factory=list)
    # Takes back the earlier record of this id.
    undone: bool = False


class Journal:
    def __init__(self, root: Path) -> None:
        self._file = root / STATE_FOLDER / "batches.jsonl"

    def add(self, record: Record) -> None:
        """The caller holds the lock on the state folder."""
        append_line(self._file, json.dumps(asdict(record)))

    def standing(self) -> list[Record]:
        """Those that were not undone, oldest first."""
        latest = {record.id: record for record in self._records()}
        return [record for record in latest.values() if not record.undone]

    def promoted(self) -> set[str]:
        """Also those that were undone, since their relations stay in the warehouse."""
        return {name for record in self._records() for name in record.promoted}

    def moves(self) -> list[list[str]]:
        return [record.moved for record in self.standing() if record.moved]

    def whereabouts(self, name: str) -> tuple[str, str] | None:
        """The path that a file of this name was last moved from, and where it is now."""
        found = None
        for old, new in self.moves():
            if PurePosixPath(old).stem == name:
                found = old, new
            elif found and found[1] == old:
                found = found[0], new
        return found

    def _records(self) -> list[Record]:
        records = []
        for line in (read_if_there(self._file) or b"").splitlines():
            with suppress(ValueError, TypeError):  # a damaged line costs only itself
                records.append(Record(**json.loads(line)))
        return records
