"""Records which files were written together, one batch a line, in `.sqlmagic/batches.jsonl`."""

from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from sqlmagic_models.core.storage import append_record, read_records, state_folder, state_path
from sqlmagic_models.services.authoring.history import is_version
from sqlmagic_models.services.authoring.ledger import MOVED, PROMOTED, Ledger


@dataclass(frozen=True)
class BatchRecord:
    id: str
    # This holds each file's version before and after, with None where the file did not exist.
    files: dict[str, list[str | None]] = field(default_factory=dict)
    # This maps each name that `undo` accepts for the batch to the `file_state` of its file.
    subjects: dict[str, list[Any]] = field(default_factory=dict)
    # These nodes were made from a notebook's variables.
    promoted: list[str] = field(default_factory=list)
    # If the batch moved a file, this holds the old path and the new one.
    moved: list[str] = field(default_factory=list)
    # This marks a record that cancels the earlier record with the same id.
    undone: bool = False

    def __post_init__(self) -> None:
        """Check the fields, since they may come from a damaged line."""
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
        self._root = root
        self._file = state_path(state_folder(root), "batches.jsonl")

    def add(self, record: BatchRecord) -> None:
        """The caller holds the lock on the state folder."""
        append_record(self._file, asdict(record))

    def standing(self) -> list[BatchRecord]:
        """Return the batches that were not undone, oldest first."""
        latest = {record.id: record for record in self._records()}
        return [record for record in latest.values() if not record.undone]

    def promoted(self) -> set[str]:
        """Return the promoted names. Undone ones count, since their relations still exist."""
        names = {PurePosixPath(file).stem for file, _ in Ledger(self._root).starting(PROMOTED)}
        return names | {name for record in self._records() for name in record.promoted}

    def moves(self) -> list[tuple[str, str]]:
        """Return each name that was moved, here or in another clone, with its new path."""
        shared = Ledger(self._root).starting(MOVED)
        own = [record.moved for record in self.standing() if record.moved]
        return [(PurePosixPath(old).stem, new) for old, new in (*shared, *own)]

    def current_path(self, name: str) -> str | None:
        """Follow the moves of the file called `name`, and return where it is now."""
        moves, names = self.moves(), [name]
        for known in names:
            for path in (new for old, new in reversed(moves) if old == known):
                if (self._root / path).is_file():
                    return path
                if (stem := PurePosixPath(path).stem) not in names:
                    names.append(stem)
        return None

    def _records(self) -> list[BatchRecord]:
        return read_records(self._file, BatchRecord)
