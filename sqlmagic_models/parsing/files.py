"""Reads the project's files. An unsaved cell takes the place of its file."""

import hashlib
import os
import stat
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from sqlmagic_models.core.errors import Place, SqlmagicError
from sqlmagic_models.core.storage import MAX_SEED_BYTES, check_file_size
from sqlmagic_models.core.text_files import decode

_SMALL_SEED_BYTES = 2**20
# A file that changed this recently could change again without its timestamps moving.
_SETTLED_NANOSECONDS = 2_000_000_000
# A file that nobody has asked for in this many commands is dropped from the cache.
_KEPT_LOOKS = 500


@dataclass(slots=True)
class _Reading:
    value: Any
    look: int
    stamp: tuple[int, ...] | None = None  # None if the file is missing, or too new to trust


class FolderContents(NamedTuple):
    """The files and folders directly inside a folder."""

    files: tuple[str, ...]
    folders: tuple[str, ...]
    # A walk enters these folders. Links to a parent folder, as `local: ../` makes, are left out.
    onward: tuple[str, ...]


class Files:
    """A cache of files. After each `look_again`, a file is checked on disk at most once.

    Paths are relative to the root, and use `/`.
    """

    def __init__(self, root: Path) -> None:
        self._prefix = os.path.join(root, "")
        self.overlay: dict[str, str] = {}
        self._look = 0
        self._readings: dict[tuple[object, str], _Reading] = {}
        self._listings: dict[str, tuple[list[tuple[str, ...]], tuple[str, ...]]] = {}

    def look_again(self) -> None:
        self._look += 1
        if self._look % _KEPT_LOOKS == 0:
            oldest = self._look - _KEPT_LOOKS
            self._readings = {k: r for k, r in self._readings.items() if r.look >= oldest}

    def text(self, path: str) -> str | None:
        return self.overlay[path] if path in self.overlay else self._read(_text, path)

    def checksum(self, path: str) -> str | None:
        if path in self.overlay:
            return _sum(self.overlay[path].encode())
        return self._read(_checksum, path)

    def below(self, folder: str) -> tuple[str, ...]:
        """List the files at any depth, sorted, without hidden ones such as .ipynb_checkpoints."""
        overlaid = (path for path in self.overlay if folder == "." or path.startswith(folder + "/"))
        parts = [tuple(overlaid)]
        pending = [folder]
        while pending:
            listing = self.entries(pending.pop())
            parts.append(listing.files)
            pending += listing.onward
        known = self._listings.get(folder, ([], ()))
        if known[0] != parts:
            found = tuple(sorted(set().union(*parts)))
            # Return the same tuple if nothing changed, so that the memo can compare it by identity.
            known = self._listings[folder] = parts, known[1] if found == known[1] else found
        return known[1]

    def entries(self, folder: str) -> FolderContents:
        return self._read(_entries, folder) or FolderContents((), (), ())

    def _read[Value](self, read: Callable[[str, str], Value], path: str) -> Value | None:
        reading = self._readings.get((read, path))
        if reading is None or reading.look != self._look:
            reading = self._readings[read, path] = self._revise(reading, read, path)
        value: Value | None = reading.value
        return value

    def _revise(self, old: _Reading | None, read: Callable[[str, str], Any], path: str) -> _Reading:
        location = path if os.path.isabs(path) else self._prefix + path
        try:
            status = os.stat(location)
            stamp = (status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino)
            if old and old.stamp == stamp:
                old.look = self._look
                return old
            if not stat.S_ISREG(status.st_mode) and not stat.S_ISDIR(status.st_mode):
                raise SqlmagicError("This is a pipe or a device, not a file.", Place(path))
            settled = time.time_ns() - max(stamp[:2]) > _SETTLED_NANOSECONDS
            return _Reading(read(location, path), self._look, stamp if settled else None)
        except FileNotFoundError, NotADirectoryError:
            return _Reading(None, self._look)
        except OSError as error:
            raise SqlmagicError(f"Cannot read this: {error.strerror}.", Place(path)) from None


def _text(location: str, path: str) -> str:
    with open(location, "rb", buffering=0) as file:
        check_file_size(path, os.fstat(file.fileno()).st_size)
        return decode(file.readall(), path)


def _checksum(location: str, path: str) -> str:
    with open(location, "rb") as file:
        if (size := os.path.getsize(location)) > MAX_SEED_BYTES:  # it is refused when it is read
            return str(size)
        if size > _SMALL_SEED_BYTES:
            return hashlib.file_digest(file, "sha256").hexdigest()
        return _sum(file.read())


def _sum(content: bytes) -> str:
    """Compute a seed's checksum as dbt does, which strips a small seed of outer white space."""
    is_small = len(content) <= _SMALL_SEED_BYTES
    return hashlib.sha256(content.strip() if is_small else content).hexdigest()


def _entries(location: str, folder: str) -> FolderContents:
    files, folders, onward = [], [], []
    prefix = "" if folder == "." else folder + "/"
    with os.scandir(location) as listing:
        for entry in listing:
            if entry.name.startswith((".", "#", "~")):
                continue
            if entry.is_file():
                files.append(prefix + entry.name)
            elif entry.is_dir():
                folders.append(prefix + entry.name)
                onward += [] if _leads_back(entry, location) else [prefix + entry.name]
    return FolderContents(tuple(sorted(files)), tuple(sorted(folders)), tuple(onward))


def _leads_back(entry: os.DirEntry[str], location: str) -> bool:
    """Whether this is a link that a walk has already passed through."""
    if not entry.is_symlink():
        return False
    here = Path(location)
    return any(above.resolve() == Path(entry.path).resolve() for above in (here, *here.parents))
