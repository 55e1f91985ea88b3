"""The verbs that bring back a file, or an earlier version of it."""

import posixpath
import shlex
from datetime import datetime

from sqlmagic_models.authoring.destinations import (
    cell_name,
    find_file,
    stem_of,
)
from sqlmagic_models.authoring.guard import SHORT_HASH, Guard
from sqlmagic_models.authoring.history import recorded_paths, version_of
from sqlmagic_models.authoring.journal import Journal
from sqlmagic_models.authoring.undoing import undo_alone, undo_together
from sqlmagic_models.commands.call import Call
from sqlmagic_models.commands.grammar import verb
from sqlmagic_models.commands.guarding import (
    entry_guard,
    guarded_file,
    new_batch,
    own_entry,
    say_changes,
)
from sqlmagic_models.commands.options import argument
from sqlmagic_models.commands.outcomes import Listing, Loaded, Outcome
from sqlmagic_models.errors import SqlmagicError
from sqlmagic_models.nodes import MODEL
from sqlmagic_models.storage import STATE_FOLDER, read_editable


@verb("load", argument("name"), takes_cell=True)
def load(call: Call) -> Outcome:
    """Load a file into this cell, to edit and save it again."""
    try:
        kind, path = find_file(call.inputs, call["name"])
    except SqlmagicError:
        _refuse_moved(call)
        raise
    magic = "%%model" if kind == MODEL else f"%%dbt {kind}"
    body = guarded_file(call, kind, path).load()
    entry = own_entry(call, kind, path)
    if entry and (front_matter := entry.front_matter(new_batch(call).text(entry.path))):
        entry_guard(call, entry).note_loaded(front_matter.encode())
        body = f"---\n{front_matter}---\n{body}"
    language = " --python" if path.endswith(".py") else ""
    return Loaded(f"{magic} {shlex.quote(cell_name(call.inputs, kind, path))}{language}", body)


@verb("undo", argument("name"))
def undo(call: Call) -> Outcome:
    """Bring back the version of a file before its last save.

    Files that were written together come back together. Repeat it to go further back.
    """
    if undo_together(call.workspace.root, batch := new_batch(call), stem_of(call["name"])):
        say_changes(call, batch, ("Restored", "Restored", "Removed"))
        return Outcome()
    kind, path = _file_with_history(call)
    kept = undo_alone(batch, guarded_file(call, kind, path))
    call.say(f"Restored {path}.\n{batch.diff(path)}")
    if kept:
        call.say(
            f"The version that it replaced is kept in {kept.relative_to(call.workspace.root)}."
        )
    return Outcome()


@verb("history", argument("name"))
def history(call: Call) -> Outcome:
    """List the saved versions of a file, and of its YAML entry, oldest first."""
    root, (kind, path) = call.workspace.root, _file_with_history(call)
    held: dict[str, tuple[Guard, bytes | None]] = {}
    held["file"] = guarded_file(call, kind, path), read_editable(root, path)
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
        for step in guard.steps()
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
        raise SqlmagicError(f"'{name}' was moved to {moved[1]}.") from None
