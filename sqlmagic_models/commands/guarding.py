"""What the verbs that write files have in common."""

import functools
from collections.abc import Sequence

from sqlmagic_models.authoring.batches import Batch
from sqlmagic_models.authoring.destinations import (
    cell_name,
    stem_of,
)
from sqlmagic_models.authoring.entries import SECTION_OF, Entry
from sqlmagic_models.authoring.guard import Guard, GuardedFile
from sqlmagic_models.commands.call import Call
from sqlmagic_models.commands.options import value
from sqlmagic_models.parsing.packages import root_name
from sqlmagic_models.parsing.properties import entries_named

OVERWRITE = value(
    "--overwrite",
    metavar="HASH",
    help="Replace this version of the file, which was changed elsewhere.",
)


def own_entry(call: Call, kind: str, path: str) -> Entry | None:
    """Not that of a versioned model, which all its files share."""
    section, name = SECTION_OF.get(kind, ""), stem_of(path)
    found = entries_named(call.inputs, root_name(call.inputs), section, name)
    is_own = len(found) == 1 and found[0].keys[1] == name
    return Entry(found[0].file.file, section, name) if is_own else None


def entry_title(entry: Entry) -> str:
    return f"The entry of '{entry.name}'"


def new_batch(call: Call, *, promoting: bool = False) -> Batch:
    return Batch(call.workspace.root, call.workspace.seen, call["overwrite"], promoting=promoting)


def say_changes(
    call: Call, batch: Batch, words: Sequence[str] = ("Created", "Saved", "Removed")
) -> None:
    """`words` are for a file that is new, one that differs, and one that is gone."""
    if not batch.changed:
        call.say("The files are unchanged.")
    for path, content in batch.changed.items():
        if content is None:
            call.say(f"{words[2]} {path}.")
        elif batch.is_new(path):
            call.say(f"{words[0]} {path}.")
        else:
            call.say(f"{words[1]} {path}.\n{batch.diff(path)}")


def entry_guard(call: Call, entry: Entry) -> Guard:
    return Guard(call.workspace.root, entry.path, call.workspace.seen, str, entry_title(entry))


def guarded_file(call: Call, kind: str, path: str) -> GuardedFile:
    name = functools.partial(cell_name, call.inputs, kind, path)
    return GuardedFile(call.workspace.root, path, call.workspace.seen, name)
