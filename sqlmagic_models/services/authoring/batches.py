"""Changes to several files that are written all together or not at all, and undone together."""

import itertools
import os
import re
import uuid
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.storage import check_file_size, inside, locked_state, read_editable
from sqlmagic_models.core.text_files import decode
from sqlmagic_models.services.authoring.author import Author
from sqlmagic_models.services.authoring.front_matter import NEW_FILE
from sqlmagic_models.services.authoring.guard import (
    Decision,
    Guard,
    Origin,
    SaveAction,
    codes_in,
    in_style_of,
)
from sqlmagic_models.services.authoring.history import (
    Action,
    Step,
    history_of,
    version_of,
    version_or_none,
)
from sqlmagic_models.services.authoring.journal import BatchRecord
from sqlmagic_models.services.authoring.ledger import OVERWROTE, Ledger, LedgerEntry
from sqlmagic_models.services.authoring.line_diffs import diff_of
from sqlmagic_models.services.authoring.pending import PendingWrite, resume_pending
from sqlmagic_models.services.authoring.yaml_edits import edited, values_of

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


class Batch:
    """Gathers changes in memory. Nothing is written before `commit`."""

    def __init__(self, root: Path, author: Author, overwrite: str | None = None) -> None:
        self._root = root
        self._author = author
        self._overwrite = overwrite
        self._ledger_entries: list[LedgerEntry] = []
        self._met_old_text = False
        self._before: dict[str, bytes | None] = {}
        self._after: dict[str, bytes | None] = {}
        self._actions: dict[str, Action] = {}
        self._notes: list[tuple[Guard, Action, bytes]] = []

    def content(self, path: str) -> bytes | None:
        """Return the file's bytes, with the changes made so far."""
        if path not in self._after:
            self._before[path] = self._after[path] = read_editable(self._root, path)
        return self._after[path]

    def text(self, path: str) -> str:
        """Return the file's text verbatim, or the start of a YAML file if it does not exist."""
        content = self.content(path)
        return NEW_FILE if content is None else decode(content, path, verbatim=True)

    def put(self, path: str, content: bytes | None, action: Action = "edited") -> None:
        """Change a file without asking the guard. Use it for edits made to the current content."""
        self.content(path)
        check_file_size(path, len(content or b""))
        self._after[path], self._actions[path] = content, action

    def edit_yaml(self, path: str, change: Callable[[dict[str, Any]], object]) -> None:
        values = values_of(text := self.text(path), path)
        change(values)
        self.put(path, edited(text, values, path).encode())

    def guard(self, path: str, name: Callable[[], str], part: str = "") -> Guard:
        return Guard(self._root, path, self._author, name, part)

    def save(
        self, path: str, text: str, name: Callable[[], str], origin: Origin = Origin.CELL
    ) -> Decision:
        """Save `text` if the guard allows it.

        The file keeps its line endings, unless the text is a DataFrame, in which they may be data.
        """
        if unfit := _NOT_TEXT.search(text):
            message = f"{path} could not be read again with {unfit[0]!a} in it."
            raise SqlmagicError(message, hint="Remove that character.")
        old, new = self.content(path), text.encode()
        new = new if origin is Origin.FRAME else in_style_of(old, new)
        decision = self._judge(self.guard(path, name), old, text, origin)
        if decision.writes:
            self.put(path, new, "saved" if origin is Origin.CELL else "promoted")
        return decision

    def save_part(
        self,
        guard: Guard,
        read: Callable[[str], str | None],
        whole: str,
        origin: Origin = Origin.CELL,
        held: str | None = None,
    ) -> Decision:
        """Make `whole` the file's text, if the guard allows the change to one part of it.

        `read` extracts that part from a text. `held`, if given, stands for the part's current text.
        """
        held = read(self.text(guard.path)) if held is None else held
        decision = self._judge(guard, held.encode() if held else None, read(whole) or "", origin)
        if decision.writes:
            self.put(guard.path, whole.encode())
        return decision

    def _judge(self, guard: Guard, held: bytes | None, text: str, origin: Origin) -> Decision:
        decision = guard.judge(held, text, self._overwrite, origin)
        self._ledger_entries += guard.ledger_entries(text, decision, self._overwrite, origin)
        if decision.action is SaveAction.OLDER:
            self._met_old_text = True
        elif origin is not Origin.CELL:
            self.note(guard, "promoted", text)
        else:
            self.note(guard, "saved" if decision.writes else "loaded", text)
        return decision

    def note(self, guard: Guard, action: Action, text: str) -> None:
        """Add a step to the history of the guard's file or YAML entry."""
        self._notes.append((guard, action, text.encode()))

    def add_to_ledger(self, key: str, action: str) -> None:
        self._ledger_entries.append((key, action))

    def missing_code(self, key: str) -> str | None:
        """Return the code that `--overwrite` needs to repeat a command, or None if it was given."""
        before = [f"{path} {version_or_none(self._before[path])}" for path in self.changed]
        code = Ledger(self._root).code(key, version_of(" ".join(before).encode()))
        if code not in codes_in(self._overwrite):
            return code
        self.add_to_ledger(key, OVERWROTE + code)
        return None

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
        """The changed files as an overlay, to parse the project as it would be after `commit`."""
        return {
            path: decode(new, path, verbatim=path.endswith(".csv"))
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
        """Write the changes. `subjects` maps each name that `undo` will accept to its file."""
        alone = len(self.changed) == 1 and set(self.changed) <= set(subjects.values())
        record = BatchRecord(uuid.uuid4().hex, self._versions(), {}, [*promoted], [*(moved or ())])
        self._commit(record, bool(self.changed and (promoted or not alone)), subjects)
        if self.changed or self._met_old_text:
            self._author.wrote |= dict.fromkeys(subjects, bool(self.changed))

    def commit_undoing(self, record_id: str | None) -> None:
        """Write the changes as an undo. `record_id` names the batch that is undone, if any."""
        self._commit(
            BatchRecord(record_id or "", self._versions(), undone=True), bool(record_id), {}
        )
        # Forget the undone version. The guard then goes by the history, as for a new kernel.
        for path, content in self.changed.items():
            self._author.seen.pop(inside(self._root, path), None)
            if content is None:
                self._author.removed.add(Path(path).stem)

    def _versions(self) -> dict[str, list[str | None]]:
        return {
            path: [version_or_none(self._before[path]), version_or_none(new)]
            for path, new in self.changed.items()
        }

    def _commit(
        self, record: BatchRecord, is_journalled: bool, subjects: Mapping[str, str]
    ) -> None:
        changed = self.changed
        is_saved = not changed
        try:
            with locked_state(self._root):
                resume_pending(self._root)
                self._keep_old_texts()
                steps = self._steps(record.moved)
                pending = PendingWrite(
                    record, is_journalled, dict(subjects), steps, self._ledger_entries
                )
                if changed:
                    pending.write(self._root, changed)
                is_saved = True
                pending.finish(self._root)
        except OSError as error:
            cause = f"{error.strerror}: {error.filename}"
            if not is_saved:
                raise SqlmagicError(f"Nothing was saved. {cause}") from None
            if changed:
                raise SqlmagicError(
                    f"Saved {', '.join(changed)}, but could not add that to the history. {cause}"
                ) from None
        finally:
            for guard, action, content in self._notes if is_saved else ():
                if action != "edited":
                    guard.see(content)

    def _keep_old_texts(self) -> None:
        for path in self.changed:
            if read_editable(self._root, path) != (old := self._before[path]):
                raise SqlmagicError(f"{path} was changed elsewhere just now, so it was kept.")
            if old is not None:
                if not os.access(inside(self._root, path), os.W_OK):
                    raise SqlmagicError(f"{path} is read-only, so nothing was written.")
                history_of(self._root, path).keep_found(old)

    def _steps(self, moved: list[str]) -> list[Step]:
        histories = {path: history_of(self._root, path) for path in self.changed}
        steps = histories[moved[1]].inherited(histories[moved[0]]) if moved else []
        for path, new in self.changed.items():
            content = self._before[path] or b"" if new is None else new
            steps.append(histories[path].new_step(self._actions[path], content))
        for guard, notes in itertools.groupby(self._notes, lambda note: note[0]):
            if guard.part or guard.path not in histories:
                steps += guard.new_steps([note[1:] for note in notes])
        return steps
