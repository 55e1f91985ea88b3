"""Decides whether a cell may replace a file. Versions are compared by content, never by time.

There are two rules. A text is saved only once: if it comes again, it is from an old cell, whatever
the file holds by then. And a new text may replace only a version that its author has seen.
`--overwrite` lifts either rule for one save.
"""

import codecs
import enum
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.storage import inside, locked_state, read_editable
from sqlmagic_models.core.text_files import decode
from sqlmagic_models.services.authoring.author import Author
from sqlmagic_models.services.authoring.history import (
    PART_MARK,
    SHORT_HASH,
    Action,
    Step,
    history_of,
    version_of,
)
from sqlmagic_models.services.authoring.journal import Journal
from sqlmagic_models.services.authoring.ledger import (
    OVERWROTE,
    PROMOTED,
    Ledger,
    LedgerEntry,
    key_of,
)
from sqlmagic_models.services.authoring.line_diffs import diff_of

# No cell has shown a version that came from one of these actions.
_UNSEEN = ("found", "edited")


class Origin(enum.Enum):
    """Where a text comes from."""

    CELL = enum.auto()
    QUERY = enum.auto()  # a promoted scratch query
    FRAME = enum.auto()  # a DataFrame, whose rows are current even if they were saved before


class SaveAction(enum.Enum):
    CREATE = enum.auto()
    LEAVE = enum.auto()  # the file is the same as the cell
    REPLACE = enum.auto()
    OLDER = enum.auto()  # the text was saved before, and the file has since changed or gone


@dataclass(frozen=True, slots=True)
class Decision:
    action: SaveAction
    diff: str = ""
    code: str = ""  # what `--overwrite` needs to write it
    is_gone: bool = False  # there is no such file now
    moved_to: str = ""  # the file's new path, if it was moved

    @property
    def writes(self) -> bool:
        return self.action in (SaveAction.CREATE, SaveAction.REPLACE)


def in_style_of(old: bytes | None, new: bytes) -> bytes:
    """Give `new` the line endings and the byte order mark of `old`."""
    if old and old.count(b"\r\n") * 2 > old.count(b"\n"):
        new = new.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
    return codecs.BOM_UTF8 + new if old and old.startswith(codecs.BOM_UTF8) else new


def codes_in(overwrite: str | None) -> list[str]:
    return [code[:SHORT_HASH] for code in overwrite.split(",")] if overwrite else []


class Guard:
    """Protects a file, or one part of a file, such as a model's entry in YAML."""

    def __init__(
        self, root: Path, path: str, author: Author, name: Callable[[], str], part: str = ""
    ) -> None:
        """`name` returns the name with which `%model` loads the file, for use in hints."""
        self.path = path
        self.history = history_of(root, path, part)
        self._root = root
        self._author = author
        self._name = name
        self.part = part
        self._seen_as = Path(f"{inside(root, path)}{PART_MARK + part if part else ''}")
        self._key = part or key_of(path)

    def judge(
        self, content: bytes | None, text: str, overwrite: str | None, origin: Origin
    ) -> Decision:
        """Decide what to do with `text`. Raise if it would replace work its author has not seen."""
        held, offered = version_of(content or b""), version_of(text.encode())
        if content is not None and held == offered:
            return Decision(SaveAction.LEAVE)
        ledger, allowed = Ledger(self._root), codes_in(overwrite)
        code = ledger.code(self._key, offered if content is None else held)
        is_old = code not in allowed and self.was_saved(text)
        if content is None:
            return self._for_absent(is_old, code, origin)
        diff, steps = diff_of(content, text.encode()), self.history.steps()
        # A promotion comes from variables and not from the file, so it may replace only an earlier
        # promotion.
        was_promoted = ledger.has(self._key, PROMOTED + held[:SHORT_HASH]) or any(
            (step.action, step.version) == ("promoted", held) for step in steps
        )
        if is_old and not (origin is Origin.FRAME and was_promoted):
            return Decision(SaveAction.OLDER, diff, code)
        # Only `mv` edits SQL files. A cell may replace such an edit unseen, because a cell that
        # restored the old refs would fail its checks.
        is_sql = not self.path.endswith((".yml", ".yaml"))
        is_seen = self.has_seen(held) or (is_sql and self.has_seen(self._before_commands(held)))
        if code in allowed or (is_seen if origin is Origin.CELL else was_promoted):
            return Decision(SaveAction.REPLACE, diff, code)
        label = f"{self.part} in {self.path}" if self.part else self.path
        replacing = f"replace it by adding --overwrite {','.join([*allowed, code])} to this cell."
        if origin is not Origin.CELL:
            raise SqlmagicError(
                f"{label} was written or changed elsewhere, so it was kept."
                f" This would change it so:\n{diff}",
                hint=f"Use another name, or {replacing}",
            )
        cause = "was changed elsewhere" if steps else "exists, and was never loaded into a cell"
        if self.has_seen(self._before_commands(held)):
            cause = "has gained what `describe --save`, `mv`, `promote` or front matter wrote"
        raise SqlmagicError(
            f"{label} {cause}, so it was kept. This cell would change it so:\n{diff}",
            hint=f"Load it with `%model {self._name()}`, or {replacing}",
        )

    def _for_absent(self, is_old: bool, code: str, origin: Origin) -> Decision:
        """Decide for a missing file. Run All must not restore a moved or deleted one."""
        name = Path(self.path).stem
        moved_to = "" if self.part else Journal(self._root).current_path(name) or ""
        # People often undo a promotion, fix one of its queries, and promote again.
        is_retry = origin is not Origin.CELL and (self.part or name in self._author.removed)
        stays_gone = is_old and (moved_to or (self._author.in_notebook and not is_retry))
        return Decision(
            SaveAction.OLDER if stays_gone else SaveAction.CREATE, "", code, True, moved_to
        )

    def was_saved(self, text: str) -> bool:
        """Whether this text was ever saved or loaded, here or in a clone that wrote the ledger."""
        version = version_of(text.encode())
        if Ledger(self._root).has(self._key, version[:SHORT_HASH]):
            return True
        return any(step.version == version for step in self.history.steps())

    def has_seen(self, version: str) -> bool:
        """Whether this kernel last loaded or saved `version`. A new kernel goes by the history."""
        shown = [step.version for step in self.history.steps() if step.action not in _UNSEEN]
        return version == self._author.seen.get(self._seen_as, shown[-1] if shown else None)

    def as_typed(self, held: str) -> str:
        """Return a YAML entry as a cell last had it, if only `describe --save` has added to it."""
        typed = self._before_commands(version := version_of(held.encode()))
        return held if typed == version else decode(self.history.content(typed), self.path)

    def _before_commands(self, version: str) -> str:
        """Return the version that our commands edited to make this one, or else this one."""
        steps = self.history.steps()
        if not steps or steps[-1].version != version:
            return version
        return next((s.version for s in reversed(steps) if s.action != "edited"), version)

    def ledger_entries(
        self, text: str, decision: Decision, overwrite: str | None, origin: Origin
    ) -> list[LedgerEntry]:
        """Return the entries to add to the ledger once `decision` has been carried out."""
        version = version_of(text.encode())[:SHORT_HASH]
        done = [version] if origin is Origin.CELL else [version, PROMOTED + version]
        if decision.code in codes_in(overwrite):
            done.append(OVERWROTE + decision.code)
        return [(self._key, action) for action in done]

    def see(self, content: bytes) -> None:
        """Remember that this kernel has seen `content`, even if the history cannot be written."""
        self._author.seen[self._seen_as] = version_of(content)

    def note_loaded(self, content: bytes) -> None:
        self.see(content)
        with suppress(OSError), locked_state(self._root):  # a read-only project can still be read
            for step in self.new_steps([("loaded", content)]):
                self.history.add(step)

    def new_steps(self, notes: list[tuple[Action, bytes]]) -> list[Step]:
        """Return the steps to record, unless they repeat the last. The caller holds the lock."""

        def says(step: Step, note: tuple[Action, bytes]) -> bool:
            is_alike = step.action not in _UNSEEN if note[0] == "loaded" else step.action == note[0]
            return is_alike and step.version == version_of(note[1])

        last = self.history.steps()[-len(notes) :]
        if len(last) == len(notes) and all(map(says, last, notes, strict=True)):
            return []
        return [self.history.new_step(action, content) for action, content in notes]

    def load(self) -> str:
        if (content := read_editable(self._root, self.path)) is None:
            raise SqlmagicError(f"There is no {self.path}.")
        text = decode(content, self.path)
        self.note_loaded(content)
        return text
