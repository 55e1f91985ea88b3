"""What the services that write files have in common."""

import functools
from collections.abc import Sequence

from sqlmagic_models.core.nodes import SECTION_OF
from sqlmagic_models.parsing.packages import root_name
from sqlmagic_models.parsing.properties import entries_named
from sqlmagic_models.services.authoring.batches import Batch
from sqlmagic_models.services.authoring.destinations import cell_name, stem_of
from sqlmagic_models.services.authoring.front_matter import YamlEntry
from sqlmagic_models.services.authoring.guard import Guard
from sqlmagic_models.services.task import Task


def own_entry(task: Task, kind: str, path: str) -> YamlEntry | None:
    """A file's YAML entry, unless it is a versioned model's, which all its files share."""
    section, name = SECTION_OF.get(kind, ""), stem_of(path)
    found = entries_named(task.inputs, root_name(task.inputs), section, name)
    is_own = len(found) == 1 and found[0].keys[1] == name
    return YamlEntry(found[0].file.file, section, name) if is_own else None


def new_batch(task: Task, overwrite: str | None = None) -> Batch:
    """`overwrite` is the hash with which the user lets a kept file be replaced."""
    return Batch(task.workspace.root, task.workspace.author, overwrite)


def pass_over(task: Task, why: str, *names: str) -> None:
    """Skips a command that seems to be an old cell run again, and any `undo` that follows it."""
    task.workspace.author.wrote |= dict.fromkeys(names, False)
    task.say(why, "warn")


def diffs_of(batch: Batch) -> str:
    return "\n".join(f"{path}\n{batch.diff(path)}" for path in batch.changed)


def say_changes(
    task: Task, batch: Batch, words: Sequence[str] = ("Created", "Saved", "Removed")
) -> None:
    """`words` are for a file that is new, one that differs, and one that is gone."""
    if not batch.changed:
        task.say("The files are unchanged.")
    for path, content in batch.changed.items():
        if content is None:
            task.say(f"{words[2]} {path}.")
        elif batch.is_new(path):
            task.say(f"{words[0]} {path}.")
        else:
            task.say(f"{words[1]} {path}.\n{batch.diff(path)}")


def entry_guard(task: Task, entry: YamlEntry) -> Guard:
    return new_batch(task).guard(entry.path, lambda: entry.name, f"The entry of '{entry.name}'")


def file_guard(task: Task, kind: str, path: str) -> Guard:
    return new_batch(task).guard(path, functools.partial(cell_name, task.inputs, kind, path))
