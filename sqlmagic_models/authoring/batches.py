"""Several files, written all or none, and undone together."""

import os
import re
import uuid
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlmagic_models.authoring.entries import NEW_FILE
from sqlmagic_models.authoring.guard import (
    Decision,
    Guard,
    GuardedFile,
    Seen,
    Verdict,
    diff_of,
    in_style_of,
)
from sqlmagic_models.authoring.history import Action, History, version_of
from sqlmagic_models.authoring.journal import Journal, Record
from sqlmagic_models.authoring.yaml_edits import edited, values_of
from sqlmagic_models.errors import SqlmagicError
from sqlmagic_models.parsing.files import decode
from sqlmagic_models.storage import (
    check_file_size,
    inside,
    locked_state,
    read_editable,
    write_together,
)

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


class Batch:
    """Gathers changes in memory. Nothing is written before `commit`."""

    def __init__(
        self, root: Path, seen: Seen, overwrite: str | None = None, *, promoting: bool = False
    ) -> None:
        self._root = root
        self._seen = seen
        self._overwrite = overwrite
        self._promoting = promoting
        self._saved: Action = "promoted" if promoting else "saved"
        self._unchanged: Action = "promoted" if promoting else "loaded"
        self._before: dict[str, bytes | None] = {}
        self._after: dict[str, bytes | None] = {}
        self._actions: dict[str, Action] = {}
        self._notes: list[tuple[Guard, Action, bytes]] = []

    def content(self, path: str) -> bytes | None:
        """With the changes so far."""
        if path not in self._after:
            self._before[path] = self._after[path] = read_editable(self._root, path)
        return self._after[path]

    def text(self, path: str) -> str:
        """As written. A file that is absent is new YAML."""
        return NEW_FILE if (content := self.content(path)) is None else as_written(content, path)

    def put(self, path: str, content: bytes | None, action: Action = "edited") -> None:
        """Past the guard: for a change that was worked out from the file as it is."""
        self.content(path)
        check_file_size(path, len(content or b""))
        self._after[path], self._actions[path] = content, action

    def edit_yaml(self, path: str, change: Callable[[dict[str, Any]], object]) -> None:
        values = values_of(text := self.text(path), path)
        change(values)
        self.put(path, edited(text, values, path).encode())

    def save(
        self, path: str, text: str, name: Callable[[], str], *, exact: bool = False
    ) -> Decision:
        """Through the guard. Unless `exact`, the file keeps its line ends."""
        if unfit := _NOT_TEXT.search(text):
            message = f"{path} could not be read again with {unfit[0]!a} in it."
            raise SqlmagicError(message, hint="Remove that character.")
        old, file = self.content(path), GuardedFile(self._root, path, self._seen, name)
        decision = file.decide(text, self._overwrite, promoting=self._promoting)
        if decision.writes:
            self.put(path, text.encode() if exact else in_style_of(old, text.encode()), self._saved)
        if decision.verdict is not Verdict.OLDER:
            self._notes.append((file, self._unchanged, self._after[path] or b""))
        return decision

    def save_part(
        self,
        path: str,
        part: str,
        read: Callable[[str], str | None],
        whole: str,
        name: Callable[[], str],
    ) -> Decision:
        """Make `whole` the file's text, if the guard allows that for the part that `read` gives."""
        held, offered = read(self.text(path)), read(whole) or ""
        guard = Guard(self._root, path, self._seen, name, part)
        decision = guard.judge(
            held.encode() if held else None, offered, self._overwrite, promoting=self._promoting
        )
        if decision.writes:
            self.put(path, whole.encode())
        if decision.verdict is not Verdict.OLDER:
            action = self._saved if decision.writes else self._unchanged
            self._notes.append((guard, action, offered.encode()))
        return decision

    def move(self, path: str, to: str) -> None:
        if self.content(to) is not None:
            raise SqlmagicError(f"{to} exists already, so nothing was moved.")
        self.put(to, self.content(path))
        self.put(path, None, "moved")

    @property
    def changed(self) -> dict[str, bytes | None]:
        return {path: new for path, new in self._after.items() if new != self._before[path]}

    @property
    def overlay(self) -> dict[str, str]:
        """For parsing the project as it would be."""
        return {
            path: new.decode("utf-8-sig") if path.endswith(".csv") else decode(new, path)
            for path, new in self.changed.items()
            if new is not None
        }

    def is_new(self, path: str) -> bool:
        return self._before[path] is None

    def diff(self, path: str) -> str:
        return diff_of(self._before[path] or b"", self._after[path] or b"")

    def commit(
        self,
        subjects: Mapping[str, str],
        *,
        promoted: Collection[str] = (),
        moved: tuple[str, str] | None = None,
    ) -> None:
        """`subjects` has the file of each name by which `undo` is to find this batch."""
        self._commit(moved, lambda: self._enter(subjects, promoted, moved))

    def commit_undoing(self, record_id: str) -> None:
        self._commit(None, lambda: Journal(self._root).add(Record(record_id, undone=True)))
        for path in self.changed:  # its cell now holds a version that the file once had
            self._seen.pop(inside(self._root, path), None)

    def _commit(self, moved: tuple[str, str] | None, enter: Callable[[], None]) -> None:
        is_saved = not self.changed
        try:
            with locked_state(self._root):
                self._write(moved)
                is_saved = True
                self._record(moved)
                enter()
        except OSError as error:
            if not is_saved:
                raise SqlmagicError(
                    f"Nothing was saved. {error.strerror}: {error.filename}"
                ) from None
            for guard, _, content in self._notes:
                guard.see(content)
            if self.changed:
                raise SqlmagicError(
                    f"Saved {', '.join(self.changed)}, but could not add that to the history."
                    f" {error.strerror}: {error.filename}"
                ) from None

    def _enter(
        self, subjects: Mapping[str, str], promoted: Collection[str], moved: tuple[str, str] | None
    ) -> None:
        journal = Journal(self._root)
        alone = len(self.changed) == 1 and set(self.changed) <= set(subjects.values())
        if not self.changed or (alone and not promoted):
            if promoted and not journal.promoted().issuperset(promoted):
                journal.add(Record(uuid.uuid4().hex, promoted=list(promoted)))
            return  # the file's own history is enough to undo it
        files = {
            path: [c if c is None else version_of(c) for c in (self._before[path], new)]
            for path, new in self.changed.items()
        }
        marks = {name: self.mark(path) for name, path in subjects.items()}
        journal.add(Record(uuid.uuid4().hex, files, marks, list(promoted), list(moved or ())))

    def history(self, path: str) -> History:
        return History(self._root, inside(self._root, path).relative_to(self._root).as_posix())

    def mark(self, path: str) -> list[Any]:
        """Differs once the file has changed, even if a later save brought the same text back."""
        content = read_editable(self._root, path)
        trail = self.history(path).trail()
        version = content if content is None else version_of(content)
        return [path, version, len(trail) + (trail[-1:] != [version])]

    def _write(self, moved: tuple[str, str] | None) -> None:
        changed = self.changed
        for path in changed:
            file, old = inside(self._root, path), self._before[path]
            if read_editable(self._root, path) != old:
                raise SqlmagicError(f"{path} was changed elsewhere just now, so it was kept.")
            if old is not None and not os.access(file, os.W_OK):
                raise SqlmagicError(f"{path} is read-only, so nothing was written.")
            if old is not None:
                self.history(path).keep_found(old)
        modes = [inside(self._root, moved[0]).stat().st_mode] if moved else []
        write_together({inside(self._root, path): new for path, new in changed.items()})
        if moved:
            with suppress(OSError):  # not every file system has modes
                inside(self._root, moved[1]).chmod(*modes)

    def _record(self, moved: tuple[str, str] | None) -> None:
        if moved:
            self.history(moved[1]).inherit(self.history(moved[0]))
        for path, new in self.changed.items():
            content = self._before[path] or b"" if new is None else new
            self.history(path).record(self._actions[path], content)
        for guard, action, content in self._notes:
            guard.note(action, content)


def as_written(content: bytes, path: str) -> str:
    """With its own line ends and byte order mark."""
    decode(content, path)  # for its error
    return content.decode()
