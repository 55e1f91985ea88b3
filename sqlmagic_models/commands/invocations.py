"""The dbt command that each verb stands for, which templates see as `flags.WHICH`."""

from collections.abc import Iterable
from typing import Any

from sqlmagic_models.commands.call import Call
from sqlmagic_models.core.nodes import MODEL, Node
from sqlmagic_models.services.authoring.destinations import stem_of
from sqlmagic_models.state.build_record import BuiltRecord, record_key

# `show` is not here: it is a preview, which also inlines and builds parents.
_DBT_VERBS = (
    *("build", "clean", "clone", "compile", "debug", "deps", "docs generate", "docs serve", "init"),
    *("ls", "parse", "retry", "run", "run-operation", "seed", "snapshot", "source freshness"),
    "test",
)
# Any other verb, cell or button stands for `build`, so that it sees the rows that a build gives.
_COMMANDS = {verb: verb.split()[-1] for verb in _DBT_VERBS} | {
    "failures": "test",
    "failing": "test",
    "docs": "compile",
    "Code": "compile",
}
_OFF_UNLESS_GIVEN = {"full_refresh": False, "empty": False, "store_failures": False}
_HIDDEN_FROM_TEMPLATES = ("selectors", "text", "frame")


def arguments_of(verb: str, call: Call) -> dict[str, Any]:
    """What templates see as `invocation_args_dict` and `flags`."""
    options = {k: v for k, v in call.options.items() if k not in _HIDDEN_FROM_TEMPLATES}
    return {
        **_OFF_UNLESS_GIVEN,
        **options,
        "which": _COMMANDS.get(verb, "build"),
        "select": [stem_of(call["name"])] if call["name"] else call.selectors,
        "vars": call["vars"] or {},
    }


def render_as_last_built(call: Call, nodes: Iterable[Node]) -> None:
    """A model may tell `run` from `build`, so it is compared under the one that built it."""
    entries = BuiltRecord(call.workspace.root, call.target).read()
    built = (entries.get(record_key(node)) for node in nodes if node.resource_type == MODEL)
    last = max(filter(None, built), key=lambda entry: entry.built_in, default=None)
    if last and last.command == "run":
        call.render_with(which="run")
