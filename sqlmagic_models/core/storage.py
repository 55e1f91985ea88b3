"""Writing to disk without ever leaving half a file, and our own folder in a project."""

import functools
import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlmagic_models.core.errors import Place, SqlmagicError

STATE_FOLDER = ".sqlmagic"
LEDGER_FOLDER = ".sqlmagic-ledger"
# Raise it with any change that an earlier release would misread. docs/state.md describes it.
STATE_FORMAT = 1
MAX_TEXT_BYTES = 32 * 2**20
MAX_SEED_BYTES = 256 * 2**20
_LOCK_SECONDS = 30
_DRAFT = ".sqlmagic-{}.tmp"


def inside(root: Path, path: str | Path) -> Path:
    """`path` with links followed, provided that it lies below `root`."""
    try:
        resolved = Path(os.path.realpath(root / path))
    except ValueError, TypeError:  # it comes from YAML or a record, so it may be anything
        raise SqlmagicError(f"{str(path)!r} cannot be the name of a file.") from None
    if root not in resolved.parents:
        raise SqlmagicError(f"{path} is not inside the project, so it was left alone.")
    # A clone cannot bring files there, and git would run them.
    if ".git" in map(str.lower, resolved.parts[len(root.parts) :]):
        raise SqlmagicError(f"{path} is among git's own files, so it was left alone.")
    return resolved


def read_if_there(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def read_editable(root: Path, path: str) -> bytes | None:
    """A file of the project that we may go on to replace."""
    with suppress(FileNotFoundError):
        check_file_size(path, (file := inside(root, path)).stat().st_size)
        return file.read_bytes()
    return None


def check_file_size(path: str, size: int) -> None:
    is_seed = path.lower().endswith(".csv")
    if size > (limit := MAX_SEED_BYTES if is_seed else MAX_TEXT_BYTES):
        hint = "Load the file with the warehouse's own tools, and declare it as a source."
        raise SqlmagicError(
            f"This file is larger than the limit of {limit // 2**20} MiB.",
            Place(path),
            hint=hint if is_seed else "",
        )


def append_record(path: Path, fields: Mapping[str, Any]) -> None:
    """As a line of JSON."""
    with _naming(path):
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file:
            file.write(b"\n" + json.dumps(fields).encode())  # ends a torn line, too


def read_records[Record](path: Path, make: Callable[..., Record]) -> list[Record]:
    """A line that is damaged, or whose fields `make` refuses, costs only itself."""
    lines = (read_if_there(path) or b"").splitlines()
    records: Iterator[Record | None] = (_decoded(make, line) for line in lines)
    return [record for record in records if record is not None]


@functools.lru_cache(maxsize=8192)
def _decoded(make: Callable[..., Any], line: bytes) -> Any:
    """Each save reads the file's whole history, which grows by a line with each."""
    try:
        return make(**json.loads(line))
    except ValueError, TypeError, RecursionError:
        return None


def write_atomically(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Readers see the old content or the new. The file keeps its mode."""
    with _drafted(path, content, path, durable) as draft, _naming(path):
        draft.replace(path)


def remove_drafts(paths: Iterable[Path]) -> None:
    """Those that a killed write left beside these files. The caller holds the lock."""
    for folder in {path.parent for path in paths}:
        for leftover in folder.glob(_DRAFT.format("*")):
            leftover.unlink(missing_ok=True)


def write_together(
    contents: Mapping[Path, bytes | None], modes_from: Mapping[Path, Path] | None = None
) -> None:
    """All of the files, or on any failure none. None deletes. The caller holds the lock.

    Every new text is on the disk before the first file changes, so a full disk changes nothing.
    A file keeps its mode, or takes that of the file which `modes_from` gives for it.
    """
    remove_drafts(contents)
    like = modes_from or {}
    with ExitStack() as drafting, ExitStack() as undo:
        drafts = {
            path: drafting.enter_context(
                _drafted(path, content, like.get(path, path), durable=True)
            )
            for path, content in contents.items()
            if content is not None
        }
        # Deletions come last, so that not even a kill leaves a moved file nowhere.
        for path in sorted(contents, key=lambda path: path not in drafts):
            old = read_if_there(path)
            with _naming(path):
                if path in drafts:
                    drafts[path].replace(path)
                else:
                    path.unlink(missing_ok=True)
            undo.callback(_put_back, path, old)
        undo.pop_all()


def _put_back(path: Path, old: bytes | None) -> None:
    with suppress(OSError):  # the first error is the one to report
        if old is None:
            path.unlink()
        else:
            write_atomically(path, old)


@contextmanager
def _drafted(path: Path, content: bytes, like: Path, durable: bool) -> Iterator[Path]:
    draft = path.with_name(_DRAFT.format(uuid.uuid4().hex))
    try:
        with _naming(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("xb") as file:
                if like.exists():  # before the text is in it: the file may be private
                    shutil.copymode(like, draft)
                file.write(content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
        yield draft
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """The system's error would name the draft, or for a full disk no file at all."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def state_folder(root: Path) -> Path:
    """It may not exist yet. One in a later format is refused, for reading as for writing."""
    folder = inside(root, STATE_FOLDER)
    # The first releases wrote no number, and a crash can leave the file empty.
    written = (read_if_there(state_path(folder, "format")) or b"").strip() or b"1"
    if written not in (b"%d" % known for known in range(1, STATE_FORMAT + 1)):
        raise SqlmagicError(
            f"{STATE_FOLDER}/ is in format {written[:20].decode(errors='replace')!r}, and this"
            f" release of sqlmagic-models reads up to format {STATE_FORMAT}. It was left as it is.",
            hint="Upgrade sqlmagic-models. Or move the folder away, to start with no history.",
        )
    return folder


def state_path(folder: Path, name: str) -> Path:
    """A file in the state `folder`. We make no links there, but a clone can bring them."""
    path = folder
    for part in name.split("/"):
        if (path := path / part).is_symlink():
            raise SqlmagicError(
                f"{STATE_FOLDER}/{path.relative_to(folder).as_posix()} is a link, so it was left"
                " alone.",
                hint=f"Delete the link. If {STATE_FOLDER}/ came with the project, delete it all.",
            )
    return path


@contextmanager
def locked_state(root: Path) -> Iterator[None]:
    """The project's state folder is for this process alone until the block ends."""
    import filelock

    folder = state_folder(root)
    for name, content in ((".gitignore", b"*\n"), ("format", b"%d\n" % STATE_FORMAT)):
        if not (folder / name).exists():
            write_atomically(folder / name, content)
    try:
        with filelock.FileLock(state_path(folder, "lock"), timeout=_LOCK_SECONDS):
            yield
    except filelock.Timeout:
        raise SqlmagicError(
            f"Another process has held {STATE_FOLDER}/lock for {_LOCK_SECONDS} seconds."
        ) from None
