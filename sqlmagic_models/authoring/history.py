"""Every version of a file that passed through a cell, kept as plain files under .sqlmagic/.

`versions/HASH` holds a version's bytes. `history/HASH-OF-PATH.jsonl` has one line for each thing
that happened to a file. Lines are only appended, so a damaged one costs only itself.
"""

import codecs
import hashlib
import os
import re
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from sqlmagic_models.errors import SqlmagicError
from sqlmagic_models.storage import (
    append_record,
    read_if_there,
    read_records,
    state_folder,
    state_path,
    write_atomically,
)

# `found` is a version that we did not write, kept just before it was replaced. `edited` is one
# that a command made of the version before, and that no cell has shown.
Action = Literal["saved", "promoted", "loaded", "found", "restored", "edited", "moved", "removed"]
# Between a file's path and the part of it that has a history of its own.
PART_MARK = " # "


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
    """Line ends, a byte order mark and final blank lines are not part of a version."""
    text = content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").rstrip(b"\n")
    return hashlib.sha256(text).hexdigest()


def recorded_paths(root: Path) -> list[str]:
    """Every file that has a history, the latest to be touched first."""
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
        """The caller holds the lock on the state folder, as for `record`."""
        file = self.place_of(version_of(content))
        if read_if_there(file) != content:
            write_atomically(file, content)
        return file

    def record(self, action: Action, content: bytes) -> None:
        step = Step(self._path, action, self.keep(content).name, datetime.now(UTC).isoformat())
        append_record(self._journal, asdict(step))

    def keep_found(self, content: bytes) -> None:
        """For what a file holds just before it is replaced."""
        self.keep(content)
        if self.trail()[-1:] != [version_of(content)]:
            self.record("found", content)

    def inherit(self, earlier: History) -> None:
        for step in earlier.steps():
            append_record(self._journal, asdict(replace(step, path=self._path)))

    def content(self, version: str) -> bytes:
        file = self.place_of(version)
        if not file.is_file() or version_of(content := file.read_bytes()) != version:
            raise SqlmagicError(f"Version {version[:12]} of {self._path} is missing or damaged.")
        return content

    def trail(self) -> list[str]:
        """The versions that undo walks back through, oldest first."""
        trail: list[str] = []
        for step in self.steps():
            if step.action == "removed":
                trail.clear()
            elif step.action == "restored" and step.version in trail:
                while trail[-1] != step.version:
                    trail.pop()
            elif trail[-1:] != [step.version]:
                trail.append(step.version)
        return trail

    def place_of(self, version: str) -> Path:
        return state_path(self._folder, f"versions/{version}")
