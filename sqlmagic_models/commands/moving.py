"""The verb that renames or moves a model or seed."""

import posixpath

from sqlmagic_models.commands.call import Call
from sqlmagic_models.commands.grammar import verb
from sqlmagic_models.commands.guarding import OVERWRITE, new_batch, pass_over
from sqlmagic_models.commands.options import argument
from sqlmagic_models.commands.outcomes import Outcome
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


@verb("mv", argument("old"), argument("new", metavar="[FOLDER/]NEW"), OVERWRITE)
def mv(call: Call) -> Outcome:
    """Rename or move a model or seed, and rewrite the refs and YAML that name it."""
    inputs, old, batch = call.inputs, stem_of(call["old"]), new_batch(call)
    wanted = call["new"] + old if call["new"].endswith("/") else call["new"]
    name, folder = stem_of(wanted), posixpath.dirname(wanted)
    earlier = (to for moved, to in Journal(inputs.root).moves() if moved == old)
    done = next((to for to in earlier if stem_of(to) == name and is_in_folder(to, folder)), None)
    already = f"'{old}' was moved to {done} already."
    try:
        kind, path = find_file(inputs, call["old"])
    except SqlmagicError:
        if not done:
            raise
        batch.note_deed(old + posixpath.splitext(done)[1], MOVED + done)
        batch.commit({})
        pass_over(call, already, old, name)
        return Outcome()
    if done and call.workspace.author.in_notebook and (code := batch.missing_code(old)):
        again = "" if path == done else f" To move {path} there too, add --overwrite {code}."
        pass_over(call, already + again, old, name)
    else:
        _move(call, batch, kind, path, wanted)
    return Outcome()


def _move(call: Call, batch: Batch, kind: str, path: str, wanted: str) -> None:
    inputs, old = call.inputs, stem_of(path)
    node = checked_node(inputs, kind, path, old) if kind in (MODEL, SEED) else None
    if node is None or node.version is not None:
        raise SqlmagicError(f"Only seeds and models without versions can be moved, not {path}.")
    folder, name = split_name(kind, wanted)
    homes = resource_folders(inputs, root_name(inputs), kind)
    if folder and not any(f"{folder}/".startswith(f"{home}/") for home in homes):
        folder = posixpath.join(homes[0], folder)
    to = posixpath.join(folder or posixpath.dirname(path), name + posixpath.splitext(path)[1])
    batch.note_deed(key_of(path), MOVED + to)
    if to == path:
        batch.commit({})
        call.say(f"'{old}' is at {path} already.")
        return
    plan_move(inputs, batch, node, to)
    warnings = checked_move(inputs, batch, node, to)
    batch.commit({old: path, name: to}, moved=(path, to))
    call.say(f"Moved {path} to {to}.")
    for other in sorted(batch.changed.keys() - {path, to}):
        call.say(f"Saved {other}.\n{batch.diff(other)}")
    for warning in warnings:
        call.say(warning, "warn")
