"""The services that bring back a file, or an earlier version of it."""

import posixpath
import shlex
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.nodes import MODEL
from sqlmagic_models.core.storage import STATE_FOLDER, read_editable
from sqlmagic_models.core.text_files import decode
from sqlmagic_models.parsing.packages import root_name
from sqlmagic_models.parsing.references import referable
from sqlmagic_models.services.authoring.batches import Batch
from sqlmagic_models.services.authoring.destinations import cell_name, find_file, stem_of
from sqlmagic_models.services.authoring.guard import Guard
from sqlmagic_models.services.authoring.history import SHORT_HASH, recorded_paths, version_of
from sqlmagic_models.services.authoring.journal import Journal
from sqlmagic_models.services.authoring.undoing import undo_alone, undo_together
from sqlmagic_models.services.file_changes import (
    diffs_of,
    entry_guard,
    file_guard,
    new_batch,
    own_entry,
    pass_over,
    say_changes,
)
from sqlmagic_models.services.outcomes import Listing, Loaded, Outcome
from sqlmagic_models.services.selection import NameRequest
from sqlmagic_models.services.task import Task


@dataclass(frozen=True, kw_only=True)
class LoadRequest(NameRequest):
    # The start of a hash from the file's history.
    version: str | None = None


@dataclass(frozen=True, kw_only=True)
class UndoRequest(NameRequest):
    overwrite: str | None = None


class HistoryRow(NamedTuple):
    time: datetime
    of: str
    action: str
    version: str
    current: bool
    kept_in: str


def load(task: Task, request: LoadRequest) -> Loaded:
    """Load a file into this cell, to edit and save it again."""
    try:
        kind, path = find_file(task.inputs, request.name)
    except SqlmagicError:
        _refuse_moved(task, request.name)
        raise
    magic = "%%model" if kind == MODEL else f"%%dbt {kind}"
    magic += f" {shlex.quote(cell_name(task.inputs, kind, path))}"
    magic += " --python" if path.endswith(".py") else ""
    guard = file_guard(task, kind, path)
    if request.version:
        return Loaded(magic, _earlier_text(guard, request.version))
    body = guard.load()
    entry = own_entry(task, kind, path)
    if entry and (front_matter := entry.front_matter(new_batch(task).text(entry.path))):
        entry_guard(task, entry).note_loaded(front_matter.encode())
        body = f"---\n{front_matter}---\n{body}"
    return Loaded(magic, body)


def _earlier_text(guard: Guard, start: str) -> str:
    versions = {step.version for step in guard.history.steps() if step.version.startswith(start)}
    if len(versions) != 1:
        raise SqlmagicError(
            f"'{start}' does not name one version of {guard.path}.",
            hint=f"List them with: %dbt history {stem_of(guard.path)}",
        )
    return decode(guard.history.content(versions.pop()), guard.path)


def undo(task: Task, request: UndoRequest) -> Outcome:
    """Bring back the version of a file before its last save.

    Files that were written together come back together. Repeat it to go further back.
    """
    root, author, name = task.workspace.root, task.workspace.author, stem_of(request.name)
    batch, may_undo = new_batch(task, request.overwrite), author.may_undo(name)
    try:
        record_id = undo_together(root, batch, name)
        is_foreign = not record_id and undo_alone(
            root, batch, _file_with_history(task, request.name)[1]
        )
        _refuse_namesakes(task, batch)
    except SqlmagicError as error:
        if may_undo:
            raise
        pass_over(task, f"Nothing was undone. {error.message}", name)
        return Outcome()
    if (is_foreign or not may_undo) and (code := batch.missing_code(name)):
        cause = "was changed elsewhere" if is_foreign else "was not just saved from here"
        why = (
            f"'{name}' {cause}, so nothing was undone. An undo would make this change:"
            f"\n{diffs_of(batch)}\nTo make it, add --overwrite {code}."
        )
        if may_undo and not author.in_notebook:
            raise SqlmagicError(why)
        pass_over(task, why, name)
        return Outcome()
    _note_restored_entry(task, batch, name)
    replaced = None if record_id else read_editable(root, next(iter(batch.changed)))
    batch.commit_undoing(record_id)
    author.wrote[name] = True
    say_changes(task, batch, ("Restored", "Restored", "Removed"))
    if replaced is not None:
        version = version_of(replaced)[:SHORT_HASH]
        task.say(f"To get back what it replaced: %model {request.name} --version {version}")
    return Outcome()


def _refuse_namesakes(task: Task, batch: Batch) -> None:
    """The name that a move set free may have been used again."""
    for name in (stem_of(path) for path in batch.changed if batch.is_new(path)):
        node = referable(task.inputs, root_name(task.inputs), name)
        if node and node.file not in batch.changed:
            raise SqlmagicError(f"'{name}' is now the name of {node.file}, so it cannot come back.")


def _note_restored_entry(task: Task, batch: Batch, name: str) -> None:
    """So that the next front matter is not told that the entry was changed elsewhere."""
    with suppress(SqlmagicError):  # an undo may be what mends the project
        entry = own_entry(task, *find_file(task.inputs, name))
        if entry and entry.path in batch.changed:
            restored = entry.front_matter(batch.text(entry.path)) or ""
            if restored != (entry.front_matter(new_batch(task).text(entry.path)) or ""):
                batch.note(entry_guard(task, entry), "restored", restored)


def history(task: Task, request: NameRequest) -> Listing[HistoryRow]:
    """List the saved versions of a file, and of its YAML entry, oldest first."""
    root, (kind, path) = task.workspace.root, _file_with_history(task, request.name)
    held: dict[str, tuple[Guard, bytes | None]] = {}
    held["file"] = file_guard(task, kind, path), read_editable(root, path)
    if entry := own_entry(task, kind, path):
        front_matter = entry.front_matter(new_batch(task).text(entry.path)) or ""
        held["entry"] = entry_guard(task, entry), front_matter.encode()
    rows = [
        HistoryRow(
            time=datetime.fromisoformat(step.time),
            of=part,
            action=step.action,
            version=step.version[:SHORT_HASH],
            current=content is not None and step.version == version_of(content),
            kept_in=f"{STATE_FOLDER}/versions/{step.version}",
        )
        for part, (guard, content) in held.items()
        for step in guard.history.steps()
    ]
    rows.sort(key=lambda row: str(row.time))
    lines = [f"{r.time!s:.19}  {r.of:5}  {r.action:8}  {r.version}" for r in rows]
    if not rows:
        task.say(f"No version of {path} has passed through a cell.")
    return Listing(HistoryRow._fields, rows, lines)


def _file_with_history(task: Task, name: str) -> tuple[str, str]:
    """A file's kind and path. One that was deleted is found where a cell last saved it."""
    try:
        return find_file(task.inputs, name)
    except SqlmagicError:
        ending, root = "/" + posixpath.splitext(name)[0], task.workspace.root
        for path in recorded_paths(root):
            if f"/{posixpath.splitext(path)[0]}".endswith(ending):
                _refuse_moved(task, name)
                return MODEL, path
        raise


def _refuse_moved(task: Task, written: str) -> None:
    if moved := Journal(task.workspace.root).current_path(name := stem_of(written)):
        raise SqlmagicError(f"'{name}' was moved to {moved}.") from None
