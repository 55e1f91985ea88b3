"""Decides whether a cell may replace a file. Versions are compared by content, never by time."""

from __future__ import annotations

import codecs
import difflib
import enum
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sqlmagic_models.authoring.history import Action, History, version_of
from sqlmagic_models.errors import SqlmagicError
from sqlmagic_models.parsing.files import decode
from sqlmagic_models.storage import inside, locked_state, write_atomically

SHORT_HASH = 12
_DIFF_LINES = 60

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


class GuardedFile:
    def __init__(self, root: Path, path: str, seen: Seen, name: Callable[[], str]) -> None:
        """`name` gives what `%model` calls the file."""
        self.path = path
        self._root = root
        self._file = inside(root, path)
        self._seen = seen
        self._name = name
        self._history = History(root, self._file.relative_to(root).as_posix())

    def decide(self, text: str, overwrite: str | None) -> Decision:
        """Raises if the file holds work that the cell's author has not seen."""
        if (content := self._content()) is None:
            return Decision(Verdict.CREATE)
        held, offered = version_of(content), version_of(text.encode())
        if held == offered:
            return Decision(Verdict.LEAVE)
        diff, short = self._diff(content, text), held[:SHORT_HASH]
        if self._seen.get(self._file) == held or overwrite in (short, held):
            return Decision(Verdict.REPLACE, diff, short)
        steps = self._history.steps()
        if any(step.version == offered for step in steps):
            return Decision(Verdict.OLDER, diff, short)
        last = next((step.version for step in reversed(steps) if step.action != "found"), None)
        if held == last and self._file not in self._seen:  # as an earlier kernel left it
            return Decision(Verdict.REPLACE, diff, short)
        cause = "was changed elsewhere" if steps else "exists, and was never loaded into a cell"
        raise SqlmagicError(
            f"{self.path} {cause}, so it was kept. This cell would change it so:\n{diff}",
            hint=f"Load it with `%model {self._name()}`,"
            f" or replace it by adding --overwrite {short} to this cell.",
        )

    def save(self, text: str, overwrite: str | None) -> Decision:
        with locked_state(self._root):
            decision = self.decide(text, overwrite)  # again: checking the SQL took time
            if decision.verdict is Verdict.LEAVE:
                self._note("loaded", self._content() or b"")
            elif decision.verdict is not Verdict.OLDER:
                self._replace("saved", text)
        return decision

    def load(self) -> str:
        if (content := self._content()) is None:
            raise SqlmagicError(f"There is no {self.path}.")
        text = decode(content, self.path)
        with locked_state(self._root):
            self._note("loaded", content)
        return text

    def undo(self) -> tuple[str, Path | None]:
        """Gives the diff, and where the version that was replaced is kept."""
        with locked_state(self._root):
            content, trail = self._content(), self._history.trail()
            if content is not None and trail[-1:] == [version_of(content)]:
                trail.pop()
            if not trail:
                raise SqlmagicError(f"There is no earlier version of {self.path}.")
            text = decode(self._history.content(trail[-1]), self.path)
            self._replace("restored", text)
            kept = None if content is None else self._history.keep(content)
        return self._diff(content or b"", text), kept

    def _content(self) -> bytes | None:
        try:
            return self._file.read_bytes()
        except FileNotFoundError:
            return None

    def _replace(self, action: Action, text: str) -> None:
        old, new = self._content(), text.encode()
        if old is not None:
            if not os.access(self._file, os.W_OK):
                raise SqlmagicError(f"{self.path} is read-only, so it was kept.")
            self._history.keep(old)
            if self._history.trail()[-1:] != [version_of(old)]:
                self._history.record("found", old)
            if old.count(b"\r\n") * 2 > old.count(b"\n"):
                new = new.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
            new = codecs.BOM_UTF8 + new if old.startswith(codecs.BOM_UTF8) else new
        self._history.keep(new)
        write_atomically(self._file, new)
        self._note(action, new)

    def _note(self, action: Action, content: bytes) -> None:
        version = self._seen[self._file] = version_of(content)
        last = self._history.steps()[-1:]
        if (
            action != "loaded"
            or not last
            or last[0].version != version
            or last[0].action == "found"
        ):
            self._history.record(action, content)

    def _diff(self, content: bytes, text: str) -> str:
        before = content.decode("utf-8-sig", errors="replace").splitlines()
        lines = list(difflib.unified_diff(before, text.splitlines(), lineterm="", n=1))[2:]
        more = [f"... and {len(lines) - _DIFF_LINES} more lines"] * (len(lines) > _DIFF_LINES)
        return "\n".join(lines[:_DIFF_LINES] + more)
