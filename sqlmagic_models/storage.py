"""Writing to disk without ever leaving half a file, and our own folder in a project."""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlmagic_models.errors import SqlmagicError

STATE_FOLDER = ".sqlmagic"
_LOCK_SECONDS = 30


def inside(root: Path, path: str | Path) -> Path:
    """`path` with links followed, provided that it lies below `root`."""
    resolved = (root / path).resolve()
    if root not in resolved.parents:
        raise SqlmagicError(f"{path} is not inside the project, so it was left alone.")
    return resolved


def read_if_there(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def append_line(path: Path, line: str) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("ab") as file:
        file.write(b"\n" + line.encode())  # ends a torn line, too


def write_atomically(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Readers see the old content or the new. The file keeps its mode."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked_state(root: Path) -> Iterator[Path]:
    """The project's state folder, for this process alone until the block ends."""
    import filelock

    folder = inside(root, STATE_FOLDER)
    if not (folder / ".gitignore").exists():
        write_atomically(folder / ".gitignore", b"*\n")
    try:
        with filelock.FileLock(folder / "lock", timeout=_LOCK_SECONDS):
            yield folder
    except filelock.Timeout:
        raise SqlmagicError(
            f"Another process has held {STATE_FOLDER}/lock for {_LOCK_SECONDS} seconds."
        ) from None
