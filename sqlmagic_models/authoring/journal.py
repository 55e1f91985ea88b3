"""The record of files that were written together: `.sqlmagic/batches.jsonl`, a line a batch."""

from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from sqlmagic_models.authoring.history import is_version
from sqlmagic_models.storage import append_record, read_records, state_folder, state_path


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

    def __post_init__(self) -> None:
        """It may come from a damaged line."""
        kinds = [*map(type, (self.files, self.subjects, self.promoted, self.moved))]
        if kinds != [dict, dict, list, list] or len(self.moved) not in (0, 2):
            raise ValueError("not a record")
        versions = [v for old, new in self.files.values() for v in (old, new) if v is not None]
        paths = [path for path, _, _ in self.subjects.values()]
        texts = [self.id, *self.promoted, *self.moved, *paths]
        if not all(map(is_version, versions)) or not all(isinstance(t, str) for t in texts):
            raise ValueError("not a record")


class Journal:
    def __init__(self, root: Path) -> None:
        self._file = state_path(state_folder(root), "batches.jsonl")

    def add(self, record: Record) -> None:
        """The caller holds the lock on the state folder."""
        append_record(self._file, asdict(record))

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
        return read_records(self._file, Record)
