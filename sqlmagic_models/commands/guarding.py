"""What the verbs that write files have in common."""

import functools
from collections.abc import Sequence

from sqlmagic_models.commands.call import Call
from sqlmagic_models.commands.options import value
from sqlmagic_models.parsing.packages import root_name
from sqlmagic_models.parsing.properties import entries_named
from sqlmagic_models.services.authoring.batches import Batch
from sqlmagic_models.services.authoring.destinations import cell_name, stem_of
from sqlmagic_models.services.authoring.front_matter import SECTION_OF, YamlEntry
from sqlmagic_models.services.authoring.guard import Guard

OVERWRITE = value(
    "--overwrite",
    metavar="HASH",
    help="Go ahead once, where the file would be kept. The output gives the hash.",
)


def own_entry(call: Call, kind: str, path: str) -> YamlEntry | None:
    """Not that of a versioned model, which all its files share."""
    section, name = SECTION_OF.get(kind, ""), stem_of(path)
    found = entries_named(call.inputs, root_name(call.inputs), section, name)
    is_own = len(found) == 1 and found[0].keys[1] == name
    return YamlEntry(found[0].file.file, section, name) if is_own else None


def new_batch(call: Call) -> Batch:
    return Batch(call.workspace.root, call.workspace.author, call["overwrite"])


def pass_over(call: Call, why: str, *names: str) -> None:
    """For a command that is taken for an old cell. So is an `undo` that follows it."""
    call.workspace.author.wrote |= dict.fromkeys(names, False)
    call.say(why, "warn")


def diffs_of(batch: Batch) -> str:
    return "\n".join(f"{path}\n{batch.diff(path)}" for path in batch.changed)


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


def entry_guard(call: Call, entry: YamlEntry) -> Guard:
    return new_batch(call).guard(entry.path, lambda: entry.name, f"The entry of '{entry.name}'")


def file_guard(call: Call, kind: str, path: str) -> Guard:
    return new_batch(call).guard(path, functools.partial(cell_name, call.inputs, kind, path))
