"""Decides whether a cell may replace a file. Versions are compared by content, never by time."""

import codecs
import difflib
import enum
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sqlmagic_models.authoring.history import PART_MARK, Action, History, Step, version_of
from sqlmagic_models.authoring.journal import Journal
from sqlmagic_models.errors import SqlmagicError
from sqlmagic_models.parsing.files import decode
from sqlmagic_models.storage import inside, locked_state, read_editable

SHORT_HASH = 12
_DIFF_LINES = 60
_LONGEST_COMPARED = 10_000  # lines; comparing texts is quadratic at worst
_UNSEEN = ("found", "edited")

# The version of each file that this kernel last loaded or saved.
Seen = dict[Path, str]


class Verdict(enum.Enum):
    CREATE = enum.auto()
    LEAVE = enum.auto()  # the file is the same as the cell
    REPLACE = enum.auto()
    OLDER = enum.auto()  # the cell is an earlier version of the file


@dataclass(frozen=True, slots=True)
class Decision:
    verdict: Verdict
    diff: str = ""
    on_disk: str = ""  # the short hash of the file as it was
    moved_to: str = ""  # where the file went that had this path

    @property
    def writes(self) -> bool:
        return self.verdict in (Verdict.CREATE, Verdict.REPLACE)


def diff_of(old: bytes, new: bytes) -> str:
    before, after = (c.decode("utf-8-sig", errors="replace").splitlines() for c in (old, new))
    if max(len(before), len(after)) > _LONGEST_COMPARED:
        return f"{len(before):,} lines become {len(after):,}."
    lines = list(difflib.unified_diff(before, after, lineterm="", n=1))[2:]
    more = [f"... and {len(lines) - _DIFF_LINES} more lines"] * (len(lines) > _DIFF_LINES)
    return "\n".join(lines[:_DIFF_LINES] + more)


def in_style_of(old: bytes | None, new: bytes) -> bytes:
    """`new` with the line ends and the byte order mark of `old`."""
    if old and old.count(b"\r\n") * 2 > old.count(b"\n"):
        new = new.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
    return codecs.BOM_UTF8 + new if old and old.startswith(codecs.BOM_UTF8) else new


class Guard:
    """Watches over a file, or over one part of it, such as a model's entry in YAML."""

    def __init__(
        self, root: Path, path: str, seen: Seen, name: Callable[[], str], part: str = ""
    ) -> None:
        """`name` gives what `%model` calls the file."""
        self.path = path
        self._root = root
        self._file = inside(root, path)
        self._seen = seen
        self._name = name
        self._label = f"{part} in {path}" if part else path
        suffix = PART_MARK + part if part else ""
        self._key = Path(f"{self._file}{suffix}")
        self._history = History(root, self._file.relative_to(root).as_posix() + suffix)

    def judge(
        self, content: bytes | None, text: str, overwrite: str | None, *, promoting: bool = False
    ) -> Decision:
        """Raises if `content` holds work that the author of `text` has not seen.

        What is promoted comes from variables, so its author has seen only earlier promotions.
        """
        if content is None:
            return Decision(Verdict.CREATE)
        held, offered = version_of(content), version_of(text.encode())
        if held == offered:
            return Decision(Verdict.LEAVE)
        diff, short = diff_of(content, text.encode()), held[:SHORT_HASH]
        allowed = overwrite.split(",") if overwrite else []
        steps = self._history.steps()
        is_seen = self._was_promoted(held) if promoting else self._seen.get(self._key) == held
        if is_seen or short in allowed or held in allowed:
            return Decision(Verdict.REPLACE, diff, short)
        if any(step.version == offered for step in steps):
            return Decision(Verdict.OLDER, diff, short)
        replacing = f"replace it by adding --overwrite {','.join([*allowed, short])} to this cell."
        if promoting:
            raise SqlmagicError(
                f"{self._label} was written or changed elsewhere, so it was kept."
                f" This would change it so:\n{diff}",
                hint=f"Use another name, or {replacing}",
            )
        last = next((step.version for step in reversed(steps) if step.action not in _UNSEEN), None)
        if held == last and self._key not in self._seen:  # as an earlier kernel left it
            return Decision(Verdict.REPLACE, diff, short)
        cause = "was changed elsewhere" if steps else "exists, and was never loaded into a cell"
        raise SqlmagicError(
            f"{self._label} {cause}, so it was kept. This cell would change it so:\n{diff}",
            hint=f"Load it with `%model {self._name()}`, or {replacing}",
        )

    def steps(self) -> list[Step]:
        return self._history.steps()

    def see(self, content: bytes) -> str:
        """This kernel knows the version from now on, whether or not that can be recorded."""
        version = self._seen[self._key] = version_of(content)
        return version

    def note_loaded(self, content: bytes) -> None:
        self.see(content)
        with suppress(OSError), locked_state(self._root):  # a read-only project can still be read
            self.note("loaded", content)

    def note(self, action: Action, content: bytes) -> None:
        """The caller holds the lock on the state folder."""
        version = self.see(content)
        latest = [(step.action, step.version) for step in self.steps()[-1:]]
        if action == "loaded":
            is_known = any(done not in _UNSEEN and held == version for done, held in latest)
        else:
            is_known = latest == [(action, version)]
        if not is_known:
            self._history.record(action, content)

    def _was_promoted(self, version: str) -> bool:
        return any((step.action, step.version) == ("promoted", version) for step in self.steps())


class GuardedFile(Guard):
    def decide(self, text: str, overwrite: str | None, *, promoting: bool = False) -> Decision:
        decision = self.judge(self._content(), text, overwrite, promoting=promoting)
        is_absent = decision.verdict is Verdict.CREATE
        if not (moved := is_absent and Journal(self._root).whereabouts(self._file.stem)):
            return decision
        # Run All must not bring back what was moved.
        offered = version_of(text.encode())
        is_old = any(step.version == offered for step in History(self._root, moved[0]).steps())
        is_wanted = not is_old or offered[:SHORT_HASH] in (overwrite or "").split(",")
        verdict = Verdict.CREATE if is_wanted else Verdict.OLDER
        return Decision(verdict, "", offered[:SHORT_HASH], moved[1])

    def load(self) -> str:
        if (content := self._content()) is None:
            raise SqlmagicError(f"There is no {self.path}.")
        text = decode(content, self.path)
        self.note_loaded(content)
        return text

    def _content(self) -> bytes | None:
        return read_editable(self._root, self.path)
