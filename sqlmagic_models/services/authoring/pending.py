"""A write is journalled before it starts, so that the next command can finish it after a kill."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from sqlmagic_models.core.storage import (
    STATE_FOLDER,
    inside,
    locked_state,
    read_editable,
    read_records,
    remove_drafts,
    state_folder,
    state_path,
    write_atomically,
    write_together,
)
from sqlmagic_models.services.authoring.history import History, Step, history_of, version_or_none
from sqlmagic_models.services.authoring.journal import BatchRecord, Journal
from sqlmagic_models.services.authoring.ledger import Ledger, LedgerEntry

_FILE = "pending.json"


@dataclass(frozen=True)
class PendingWrite:
    """A write in progress. The caller holds the lock, and every text is already in `versions/`."""

    record: BatchRecord
    # A write to one file needs no record in the journal, since its own history can undo it.
    is_journalled: bool
    # This maps each name that `undo` will accept to its file.
    subjects: dict[str, str]
    steps: list[Step]
    deeds: list[
        LedgerEntry
    ]  # These are for the ledger. The field's name is stored, so it cannot change.

    def write(self, root: Path, contents: Mapping[str, bytes | None]) -> None:
        write_atomically(_file(root), json.dumps(asdict(self)).encode(), durable=len(contents) > 1)
        try:
            self._replace(root, contents)
        except BaseException:  # the files have been put back
            _file(root).unlink()
            raise

    def finish(self, root: Path) -> None:
        """Add the write to the history, journal and ledger. It is safe to do this twice."""
        for step in self.steps:
            History(root, step.path).add(step)
        if self.is_journalled:
            marks = {name: file_state(root, path) for name, path in self.subjects.items()}
            Journal(root).add(replace(self.record, subjects=marks))
        Ledger(root).add(self.deeds)
        if self.record.files:
            _file(root).unlink()

    def resume(self, root: Path) -> str:
        """Finish a write that was cut short, and return a message for the user."""
        files = self.record.files
        remove_drafts(inside(root, path) for path in files)
        held = {path: version_or_none(read_editable(root, path)) for path in files}
        if not any(held[path] == after != before for path, (before, after) in files.items()):
            _file(root).unlink()  # it had not begun, or the user has since put the files back
            return ""
        left = {path: after for path, (before, after) in files.items() if held[path] == before}
        edited = [path for path, versions in files.items() if held[path] not in versions]
        self._replace(
            root,
            {p: None if v is None else history_of(root, p).content(v) for p, v in left.items()},
        )
        self.finish(root)
        kept = f" Changed since, and left as it is: {', '.join(edited)}." if edited else ""
        return f"Finished a write to {', '.join(files)} that was cut short.{kept}"

    def _replace(self, root: Path, contents: Mapping[str, bytes | None]) -> None:
        moved = [inside(root, path) for path in self.record.moved]
        files = {inside(root, path): content for path, content in contents.items()}
        write_together(files, modes_from={moved[1]: moved[0]} if moved else {})


def file_state(root: Path, path: str) -> list[Any]:
    """Identify a file's state. It differs after any change, even if the same text comes back."""
    version = version_or_none(read_editable(root, path))
    trail = [step.version for step in history_of(root, path).trail()]
    return [path, version, len(trail) + (trail[-1:] != [version])]


def finish_killed_write(root: Path) -> str:
    """Finish any write that was cut short, and return a message. Every command calls this first."""
    if not (root / STATE_FOLDER / _FILE).exists():
        return ""
    with locked_state(root):  # A live writer holds the lock until it has deleted the file.
        return resume_pending(root)


def resume_pending(root: Path) -> str:
    """The caller holds the lock on the state folder."""
    for pending in read_records(_file(root), _decoded):
        return pending.resume(root)
    _file(root).unlink(missing_ok=True)  # it may be damaged
    return ""


def _decoded(**fields: Any) -> PendingWrite:
    pending = PendingWrite(**fields)
    return replace(
        pending,
        record=BatchRecord(**fields["record"]),
        subjects={str(name): str(path) for name, path in dict(pending.subjects).items()},
        steps=[Step(**step) for step in fields["steps"]],
        deeds=[(str(key), str(action)) for key, action in pending.deeds],
    )


def _file(root: Path) -> Path:
    return state_path(state_folder(root), _FILE)
