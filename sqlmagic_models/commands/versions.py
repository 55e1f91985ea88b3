"""The verbs that bring back a file, or an earlier version of it."""

import posixpath
import shlex
from contextlib import suppress
from datetime import datetime

from sqlmagic_models.commands.call import Call
from sqlmagic_models.commands.grammar import verb
from sqlmagic_models.commands.guarding import (
    OVERWRITE,
    diffs_of,
    entry_guard,
    file_guard,
    new_batch,
    own_entry,
    pass_over,
    say_changes,
)
from sqlmagic_models.commands.options import argument, value
from sqlmagic_models.commands.outcomes import Listing, Loaded, Outcome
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


@verb(
    "load",
    argument("name"),
    value("--version", metavar="HASH", help="Load this version from its history instead."),
    takes_cell=True,
)
def load(call: Call) -> Outcome:
    """Load a file into this cell, to edit and save it again."""
    try:
        kind, path = find_file(call.inputs, call["name"])
    except SqlmagicError:
        _refuse_moved(call)
        raise
    magic = "%%model" if kind == MODEL else f"%%dbt {kind}"
    magic += f" {shlex.quote(cell_name(call.inputs, kind, path))}"
    magic += " --python" if path.endswith(".py") else ""
    guard = file_guard(call, kind, path)
    if call["version"]:
        return Loaded(magic, _earlier_text(guard, call["version"]))
    body = guard.load()
    entry = own_entry(call, kind, path)
    if entry and (front_matter := entry.front_matter(new_batch(call).text(entry.path))):
        entry_guard(call, entry).note_loaded(front_matter.encode())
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


@verb("undo", argument("name"), OVERWRITE)
def undo(call: Call) -> Outcome:
    """Bring back the version of a file before its last save.

    Files that were written together come back together. Repeat it to go further back.
    """
    root, author, name = call.workspace.root, call.workspace.author, stem_of(call["name"])
    batch, may_undo = new_batch(call), author.may_undo(name)
    try:
        record_id = undo_together(root, batch, name)
        is_foreign = not record_id and undo_alone(root, batch, _file_with_history(call)[1])
        _refuse_namesakes(call, batch)
    except SqlmagicError as error:
        if may_undo:
            raise
        pass_over(call, f"Nothing was undone. {error.message}", name)
        return Outcome()
    if (is_foreign or not may_undo) and (code := batch.missing_code(name)):
        cause = "was changed elsewhere" if is_foreign else "was not just saved from here"
        why = (
            f"'{name}' {cause}, so nothing was undone. An undo would make this change:"
            f"\n{diffs_of(batch)}\nTo make it, add --overwrite {code}."
        )
        if may_undo and not author.in_notebook:
            raise SqlmagicError(why)
        pass_over(call, why, name)
        return Outcome()
    _note_restored_entry(call, batch, name)
    replaced = None if record_id else read_editable(root, next(iter(batch.changed)))
    batch.commit_undoing(record_id)
    author.wrote[name] = True
    say_changes(call, batch, ("Restored", "Restored", "Removed"))
    if replaced is not None:
        version = version_of(replaced)[:SHORT_HASH]
        call.say(f"To get back what it replaced: %model {call['name']} --version {version}")
    return Outcome()


def _refuse_namesakes(call: Call, batch: Batch) -> None:
    """The name that a move set free may have been used again."""
    for name in (stem_of(path) for path in batch.changed if batch.is_new(path)):
        node = referable(call.inputs, root_name(call.inputs), name)
        if node and node.file not in batch.changed:
            raise SqlmagicError(f"'{name}' is now the name of {node.file}, so it cannot come back.")


def _note_restored_entry(call: Call, batch: Batch, name: str) -> None:
    """So that the next front matter is not told that the entry was changed elsewhere."""
    with suppress(SqlmagicError):  # an undo may be what mends the project
        entry = own_entry(call, *find_file(call.inputs, name))
        if entry and entry.path in batch.changed:
            restored = entry.front_matter(batch.text(entry.path)) or ""
            if restored != (entry.front_matter(new_batch(call).text(entry.path)) or ""):
                batch.note(entry_guard(call, entry), "restored", restored)


@verb("history", argument("name"))
def history(call: Call) -> Outcome:
    """List the saved versions of a file, and of its YAML entry, oldest first."""
    root, (kind, path) = call.workspace.root, _file_with_history(call)
    held: dict[str, tuple[Guard, bytes | None]] = {}
    held["file"] = file_guard(call, kind, path), read_editable(root, path)
    if entry := own_entry(call, kind, path):
        front_matter = entry.front_matter(new_batch(call).text(entry.path)) or ""
        held["entry"] = entry_guard(call, entry), front_matter.encode()
    records = [
        {
            "time": datetime.fromisoformat(step.time),
            "of": part,
            "action": step.action,
            "version": step.version[:SHORT_HASH],
            "current": content is not None and step.version == version_of(content),
            "kept_in": f"{STATE_FOLDER}/versions/{step.version}",
        }
        for part, (guard, content) in held.items()
        for step in guard.history.steps()
    ]
    records.sort(key=lambda record: str(record["time"]))
    lines = [f"{r['time']!s:.19}  {r['of']:5}  {r['action']:8}  {r['version']}" for r in records]
    if not records:
        call.say(f"No version of {path} has passed through a cell.")
    return Listing(["time", "of", "action", "version", "current", "kept_in"], records, lines)


def _file_with_history(call: Call) -> tuple[str, str]:
    """Its kind and path. One that was deleted is found where a cell last saved it."""
    try:
        return find_file(call.inputs, call["name"])
    except SqlmagicError:
        ending, root = "/" + posixpath.splitext(call["name"])[0], call.workspace.root
        for path in recorded_paths(root):
            if f"/{posixpath.splitext(path)[0]}".endswith(ending):
                _refuse_moved(call)
                return MODEL, path
        raise


def _refuse_moved(call: Call) -> None:
    if moved := Journal(call.workspace.root).whereabouts(name := stem_of(call["name"])):
        raise SqlmagicError(f"'{name}' was moved to {moved}.") from None
