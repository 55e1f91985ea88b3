"""The verb that renames or moves a model or seed."""

import posixpath

from sqlmagic_models.authoring.checks import checked_node
from sqlmagic_models.authoring.destinations import find_file, split_name, stem_of
from sqlmagic_models.authoring.journal import Journal
from sqlmagic_models.authoring.moving import checked_move, plan_move
from sqlmagic_models.commands.call import Call
from sqlmagic_models.commands.grammar import verb
from sqlmagic_models.commands.guarding import new_batch
from sqlmagic_models.commands.options import argument
from sqlmagic_models.commands.outcomes import Outcome
from sqlmagic_models.errors import SqlmagicError
from sqlmagic_models.nodes import MODEL, SEED
from sqlmagic_models.parsing.packages import resource_folders, root_name


@verb("mv", argument("old"), argument("new", metavar="[FOLDER/]NEW"))
def mv(call: Call) -> Outcome:
    """Rename or move a model or seed, and rewrite the refs and YAML that name it."""
    inputs, old = call.inputs, stem_of(call["old"])
    wanted = call["new"] + old if call["new"].endswith("/") else call["new"]
    try:
        kind, path = find_file(inputs, call["old"])
    except SqlmagicError:
        moved = Journal(inputs.root).moves()
        if [old, stem_of(wanted)] not in ([*map(stem_of, each)] for each in moved):
            raise
        call.say(f"'{old}' was moved to {stem_of(wanted)} already.")
        return Outcome()
    node = checked_node(inputs, kind, path, old) if kind in (MODEL, SEED) else None
    if node is None or node.version is not None:
        raise SqlmagicError(f"Only seeds and models without versions can be moved, not {path}.")
    folder, name = split_name(kind, wanted)
    homes = resource_folders(inputs, root_name(inputs), kind)
    if folder and not any(f"{folder}/".startswith(f"{home}/") for home in homes):
        folder = posixpath.join(homes[0], folder)
    to = posixpath.join(folder or posixpath.dirname(path), name + posixpath.splitext(path)[1])
    if to == path:
        call.say(f"'{old}' is at {path} already.")
        return Outcome()
    batch = new_batch(call)
    plan_move(inputs, batch, node, to)
    warnings = checked_move(inputs, batch, node, to)
    batch.commit({old: path, name: to}, moved=(path, to))
    call.say(f"Moved {path} to {to}.")
    for other in sorted(batch.changed.keys() - {path, to}):
        call.say(f"Saved {other}.\n{batch.diff(other)}")
    for warning in warnings:
        call.say(warning, "warn")
    return Outcome()
