"""The service that renames or moves a model or seed."""

import posixpath
from dataclasses import dataclass

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.nodes import MODEL, SEED
from sqlmagic_models.parsing.packages import resource_folders, root_name
from sqlmagic_models.services.authoring.batches import Batch
from sqlmagic_models.services.authoring.checks import checked_node
from sqlmagic_models.services.authoring.destinations import (
    find_file,
    is_in_folder,
    split_name,
    stem_of,
)
from sqlmagic_models.services.authoring.journal import Journal
from sqlmagic_models.services.authoring.ledger import MOVED, key_of
from sqlmagic_models.services.authoring.moving import checked_move, plan_move
from sqlmagic_models.services.file_changes import new_batch, pass_over
from sqlmagic_models.services.outcomes import Outcome
from sqlmagic_models.services.task import Task


@dataclass(frozen=True, kw_only=True)
class MoveRequest:
    old: str
    new: str
    overwrite: str | None = None


def mv(task: Task, request: MoveRequest) -> Outcome:
    """Rename or move a model or seed, and rewrite the refs and YAML that name it."""
    inputs, old, batch = task.inputs, stem_of(request.old), new_batch(task, request.overwrite)
    wanted = request.new + old if request.new.endswith("/") else request.new
    name, folder = stem_of(wanted), posixpath.dirname(wanted)
    earlier = (to for moved, to in Journal(inputs.root).moves() if moved == old)
    done = next((to for to in earlier if stem_of(to) == name and is_in_folder(to, folder)), None)
    already = f"'{old}' was moved to {done} already."
    try:
        kind, path = find_file(inputs, request.old)
    except SqlmagicError:
        if not done:
            raise
        batch.add_to_ledger(old + posixpath.splitext(done)[1], MOVED + done)
        batch.commit({})
        pass_over(task, already, old, name)
        return Outcome()
    if done and task.workspace.author.in_notebook and (code := batch.missing_code(old)):
        again = "" if path == done else f" To move {path} there too, add --overwrite {code}."
        pass_over(task, already + again, old, name)
    else:
        _move(task, batch, kind, path, wanted)
    return Outcome()


def _move(task: Task, batch: Batch, kind: str, path: str, wanted: str) -> None:
    inputs, old = task.inputs, stem_of(path)
    node = checked_node(inputs, kind, path, old) if kind in (MODEL, SEED) else None
    if node is None or node.version is not None:
        raise SqlmagicError(f"Only seeds and models without versions can be moved, not {path}.")
    folder, name = split_name(kind, wanted)
    homes = resource_folders(inputs, root_name(inputs), kind)
    if folder and not any(f"{folder}/".startswith(f"{home}/") for home in homes):
        folder = posixpath.join(homes[0], folder)
    to = posixpath.join(folder or posixpath.dirname(path), name + posixpath.splitext(path)[1])
    batch.add_to_ledger(key_of(path), MOVED + to)
    if to == path:
        batch.commit({})
        task.say(f"'{old}' is at {path} already.")
        return
    plan_move(inputs, batch, node, to)
    warnings = checked_move(inputs, batch, node, to)
    batch.commit({old: path, name: to}, moved=(path, to))
    task.say(f"Moved {path} to {to}.")
    for other in sorted(batch.changed.keys() - {path, to}):
        task.say(f"Saved {other}.\n{batch.diff(other)}")
    for warning in warnings:
        task.say(warning, "warn")
