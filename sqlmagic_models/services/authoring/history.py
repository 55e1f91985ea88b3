"""Keeps every version of a file that passed through a cell, as plain files under .sqlmagic/.

`versions/HASH` holds a version's bytes. `history/HASH-OF-PATH.jsonl` has one line for each thing
that happened to a file. Lines are only appended, so a damaged line does not affect the others.
"""

import codecs
import hashlib
import os
import re
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.storage import (
    append_record,
    inside,
    read_if_there,
    read_records,
    state_folder,
    state_path,
    write_atomically,
)

# `found` is a version that we did not write, kept just before we replaced it. `edited` is a version
# that a command derived from the previous one, and that no cell has shown.
Action = Literal["saved", "promoted", "loaded", "found", "restored", "edited", "moved", "removed"]
# This separates a file's path from the name of a part of it that has its own history.
PART_MARK = " # "
SHORT_HASH = 12


@dataclass(frozen=True, slots=True)
class Step:
    path: str
    action: str
    version: str
    time: str

    def __post_init__(self) -> None:
        is_text = isinstance(self.path, str) and isinstance(self.action, str)
        if not (is_text and is_version(self.version) and datetime.fromisoformat(self.time).tzinfo):
            raise ValueError("not a step")


def is_version(text: object) -> bool:
    return isinstance(text, str) and bool(re.fullmatch("[0-9a-f]{64}", text))


def version_of(content: bytes) -> str:
    """Hash `content`, ignoring line endings, a byte order mark and final blank lines."""
    text = content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").rstrip(b"\n")
    return hashlib.sha256(text).hexdigest()


def version_or_none(content: bytes | None) -> str | None:
    return None if content is None else version_of(content)


def history_of(root: Path, path: str, part: str = "") -> History:
    """Return a file's history. A symbolic link shares the history of its target."""
    file = inside(root, path).relative_to(root).as_posix()
    return History(root, file + PART_MARK + part if part else file)


def recorded_paths(root: Path) -> list[str]:
    """Return every file that has a history, most recently touched first."""
    journals = state_path(state_folder(root), "history").glob("*.jsonl")
    last = [step for journal in journals for step in read_records(journal, Step)[-1:]]
    last = [step for step in last if PART_MARK not in step.path]
    return [step.path for step in sorted(last, key=lambda step: step.time, reverse=True)]


class History:
    def __init__(self, root: Path, path: str) -> None:
        self._path = path
        self._folder = state_folder(root)
        name = hashlib.sha256(os.fsencode(path)).hexdigest()
        self._journal = state_path(self._folder, f"history/{name}.jsonl")

    def steps(self) -> list[Step]:
        return read_records(self._journal, Step)

    def keep(self, content: bytes) -> Path:
        """Store a version's bytes. The caller holds the lock on the state folder, as for `add`."""
        file = self.place_of(version_of(content))
        if read_if_there(file) != content:
            write_atomically(file, content)
        return file

    def new_step(self, action: Action, content: bytes) -> Step:
        return Step(self._path, action, self.keep(content).name, datetime.now(UTC).isoformat())

    def add(self, step: Step) -> None:
        if step not in self.steps():
            append_record(self._journal, asdict(step))

    def keep_found(self, content: bytes) -> None:
        """Record what a file holds just before it is replaced, unless that is already recorded."""
        found = self.new_step("found", content)
        if [step.version for step in self.trail()[-1:]] != [found.version]:
            self.add(found)

    def inherited(self, earlier: History) -> list[Step]:
        return [replace(step, path=self._path) for step in earlier.steps()]

    def content(self, version: str) -> bytes:
        file = self.place_of(version)
        if not file.is_file() or version_of(content := file.read_bytes()) != version:
            raise SqlmagicError(f"Version {version[:12]} of {self._path} is missing or damaged.")
        return content

    def trail(self) -> list[Step]:
        """Return the versions that `undo` can go back through, each as a step, oldest first."""
        trail: list[Step] = []
        for step in self.steps():
            if step.action == "removed":
                trail.clear()
            elif step.action == "restored" and any(s.version == step.version for s in trail):
                while trail[-1].version != step.version:
                    trail.pop()
            elif not trail or trail[-1].version != step.version:
                trail.append(step)
        return trail

    def place_of(self, version: str) -> Path:
        return state_path(self._folder, f"versions/{version}")
