"""Atomic file writes, and access to the project's `.sqlmagic/` folder."""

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
# Raise this with any change that an earlier release would misread. See docs/reference/state.md.
STATE_FORMAT = 1
MAX_TEXT_BYTES = 32 * 2**20
MAX_SEED_BYTES = 256 * 2**20
_LOCK_SECONDS = 30
_DRAFT = ".sqlmagic-{}.tmp"


def inside(root: Path, path: str | Path) -> Path:
    """Resolve the links in `path`, and raise an error unless the result is inside `root`."""
    try:
        resolved = Path(os.path.realpath(root / path))
    except ValueError, TypeError:  # it comes from YAML or a record, so it may be anything
        raise SqlmagicError(f"{str(path)!r} cannot be the name of a file.") from None
    if root not in resolved.parents:
        raise SqlmagicError(f"{path} is not inside the project, so it was left alone.")
    # Writing under `.git` could plant a hook that git would run, which a clone alone cannot do.
    if ".git" in map(str.lower, resolved.parts[len(root.parts) :]):
        raise SqlmagicError(f"{path} is among git's own files, so it was left alone.")
    return resolved


def read_if_there(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def read_editable(root: Path, path: str) -> bytes | None:
    """Read a project file that we may go on to replace. A missing file gives None."""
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
    """Append `fields` to the file as one line of JSON."""
    with _naming(path):
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file:
            # The newline comes first, so that it also ends a line that a crash left unfinished.
            file.write(b"\n" + json.dumps(fields).encode())


def read_records[Record](path: Path, make: Callable[..., Record]) -> list[Record]:
    """Read a file of JSON lines, skipping any that is damaged or that `make` rejects."""
    lines = (read_if_there(path) or b"").splitlines()
    records: Iterator[Record | None] = (_decoded(make, line) for line in lines)
    return [record for record in records if record is not None]


@functools.lru_cache(maxsize=8192)
def _decoded(make: Callable[..., Any], line: bytes) -> Any:
    """This is cached because every save reads the file's whole history again."""
    try:
        return make(**json.loads(line))
    except ValueError, TypeError, RecursionError:
        return None


def write_atomically(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Replace a file so that readers see either the old content or the new. It keeps its mode."""
    with _drafted(path, content, path, durable) as draft, _naming(path):
        draft.replace(path)


def remove_drafts(paths: Iterable[Path]) -> None:
    """Delete temporary files that a killed write left beside `paths`. The caller holds the lock."""
    for folder in {path.parent for path in paths}:
        for leftover in folder.glob(_DRAFT.format("*")):
            leftover.unlink(missing_ok=True)


def write_together(
    contents: Mapping[Path, bytes | None], modes_from: Mapping[Path, Path] | None = None
) -> None:
    """Write all of the files, or none of them if anything fails. A content of None deletes a file.

    Every new text is on the disk before the first file changes, so a full disk changes nothing. A
    file keeps its mode, or takes that of the file which `modes_from` gives for it. The caller holds
    the lock.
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
        # Deletions come last, so that a process killed while moving a file cannot lose it.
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
                if like.exists():  # The file may be private, so set the mode before writing.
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
    """Make an OSError name `path`. It would name the temporary file, or on a full disk no file."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def state_folder(root: Path) -> Path:
    """Return the path of `.sqlmagic/`, which may not exist yet. A newer format raises an error."""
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
    """Return a path in the state `folder`. Links, which a clone can bring, are refused."""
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
    """Hold the lock that keeps other processes out of `.sqlmagic/`. Create the folder if needed."""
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
