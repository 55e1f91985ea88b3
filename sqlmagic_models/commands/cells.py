"""The verbs that move text between cells and files."""

from __future__ import annotations

import contextlib
import functools
import keyword
import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NoReturn

import click

from sqlmagic_models.authoring.checks import checked_node
from sqlmagic_models.authoring.destinations import (
    KINDS,
    MACRO,
    YAML,
    cell_name,
    destination,
    find_file,
)
from sqlmagic_models.authoring.guard import Decision, GuardedFile, Verdict
from sqlmagic_models.authoring.history import recorded_paths
from sqlmagic_models.commands.call import Call
from sqlmagic_models.commands.grammar import verb
from sqlmagic_models.commands.options import FULL_REFRESH, NO_RAISE, ROWS, argument, flag, value
from sqlmagic_models.commands.outcomes import Loaded, Outcome
from sqlmagic_models.commands.previews import limit_option, preview_node, scratch_query, shown
from sqlmagic_models.commands.reading import WRITE, own_tests
from sqlmagic_models.commands.running import run_nodes
from sqlmagic_models.compilation.compiler import compile_node
from sqlmagic_models.compilation.run_scope import Manner
from sqlmagic_models.errors import Place, SqlmagicError, UnreachableError
from sqlmagic_models.execution.built import BuiltRecord
from sqlmagic_models.execution.materializations.seed import seed_of
from sqlmagic_models.execution.preview import behind
from sqlmagic_models.nodes import ANALYSIS, CELL, MODEL, SEED, Node

if TYPE_CHECKING:
    import pyarrow as pa


def _variable(context: click.Context, option: click.Parameter, name: str | None) -> str | None:
    if name is not None and (not name.isidentifier() or keyword.iskeyword(name)):
        raise SqlmagicError(f"-o takes the name of a Python variable, not '{name}'.")
    return name


# A rule of dashes above SQL is a comment, so only a `key:` between two of them counts.
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(?:[ \t]*(?:#.*)?\n)*[\w-]+:(?s:.*?)\n---[ \t]*$", re.M)
_TEXT = value("--text", hidden=True, default="", help="")
_PREVIEWING = (
    value(
        "--out",
        "-o",
        metavar="NAME",
        callback=_variable,
        help="Also put all rows in this variable.",
    ),
    limit_option(),
    ROWS[0],
    _TEXT,
)
_SAVING = (
    argument("name", metavar="[FOLDER/]NAME"),
    flag("--draft", help="Preview, but do not save."),
    flag("--build", help="Also build it, with any parents that are behind, and run its tests."),
    value(
        "--overwrite",
        metavar="HASH",
        help="Replace this version of the file, which was changed elsewhere.",
    ),
    FULL_REFRESH,
    NO_RAISE,
    *_PREVIEWING,
)


@verb("scratch", WRITE, *_PREVIEWING, needs_project=False, takes_cell=True, previews=True)
def scratch(call: Call) -> Outcome:
    """Preview a query, which may use dbt's Jinja and read the notebook's DataFrames.

    To write a file instead: %%dbt seed|test|macro|snapshot|analysis|yaml NAME.
    """
    return scratch_query(call, call["text"])


@verb("model", *_SAVING, takes_cell=True, previews=True)
def model(call: Call) -> Outcome:
    """Check the SQL, save it as a model, and preview it."""
    return _save(call, MODEL)


@verb("save", argument("kind", type=click.Choice(KINDS), metavar="KIND"), *_SAVING, takes_cell=True)
def save(call: Call) -> Outcome:
    """Check the text, and save it as a seed, test, macro, snapshot, analysis or yaml file."""
    return _save(call, call["kind"])


@verb("load", argument("name"), takes_cell=True)
def load(call: Call) -> Outcome:
    """Load a file into this cell, to edit and save it again."""
    kind, path = find_file(call.inputs, call["name"])
    magic = "%%model" if kind == MODEL else f"%%dbt {kind}"
    return Loaded(
        f"{magic} {shlex.quote(cell_name(call.inputs, kind, path))}",
        _guarded(call, kind, path).load(),
    )


@verb("undo", argument("name"))
def undo(call: Call) -> Outcome:
    """Bring back the version of a file before its last save.

    Repeat it to go further back.
    """
    try:
        kind, path = find_file(call.inputs, call["name"])
    except SqlmagicError:
        if not (deleted := _deleted_file(call)):
            raise
        kind, path = MODEL, deleted
    diff, kept = _guarded(call, kind, path).undo()
    call.say(f"Restored {path}.\n{diff}")
    if kept:
        call.say(
            f"The version that it replaced is kept in {kept.relative_to(call.workspace.root)}."
        )
    return Outcome()


def _deleted_file(call: Call) -> str | None:
    """The path at which a cell last saved a file of that name."""
    ending = "/" + posixpath.splitext(call["name"])[0]
    paths = recorded_paths(call.workspace.root)
    return next((p for p in paths if f"/{posixpath.splitext(p)[0]}".endswith(ending)), None)


def _guarded(call: Call, kind: str, path: str) -> GuardedFile:
    name = functools.partial(cell_name, call.inputs, kind, path)
    return GuardedFile(call.workspace.root, path, call.workspace.seen, name)


def _refuse_misuse(call: Call, kind: str, text: str) -> None:
    if call["draft"] and call["build"]:
        raise SqlmagicError("A --draft is not saved, so it cannot be built.")
    if call["build"] and kind in (ANALYSIS, MACRO, YAML):
        raise SqlmagicError(f"`%%dbt {kind}` has nothing to build.", hint="Leave out --build.")
    if call["out"] and kind in (MACRO, YAML):
        raise SqlmagicError(f"`%%dbt {kind}` has no rows.", hint="Leave out -o.")
    if kind not in (YAML, SEED) and _FRONT_MATTER.match(text):
        raise SqlmagicError(
            "This cell takes only SQL, but it starts with YAML between `---` lines.",
            Place(CELL, text.count("\n", 0, text.index("---")) + 1),
            hint="Put descriptions and tests in a cell of their own: %%dbt yaml FOLDER/schema.yml",
        )


def _save(call: Call, kind: str) -> Outcome:
    inputs, text = call.inputs, call["text"].replace("\r\n", "\n")
    _refuse_misuse(call, kind, text)
    path = destination(inputs, kind, call["name"])
    name = posixpath.splitext(posixpath.basename(path))[0]
    file = _guarded(call, kind, path)
    if not call["draft"]:
        file.decide(text, call["overwrite"])  # a conflict is reported before any query runs
    with inputs.overlay({path: text}), _blaming_cell(path):
        node = checked_node(inputs, kind, path, name)
        table = _try_out(call, node) if node else None
    decision = None if call["draft"] else file.save(text, call["overwrite"])
    call.say(_what_happened(path, decision))
    if node and decision and decision.verdict in (Verdict.CREATE, Verdict.REPLACE):
        BuiltRecord(inputs.root, call.target).note_edited(node)
    outcome = Outcome() if table is None else shown(call, table)
    if call["build"] and node and decision and decision.verdict is not Verdict.OLDER:
        outcome.error = _build(call, node)
    if call["out"] and table is None:  # later cells must not go on with what it held before
        raise SqlmagicError(f"`{call['out']}` was not set, since {call.target} cannot be reached.")
    return outcome


def _try_out(call: Call, node: Node) -> pa.Table | None:
    runtime = call.runtime
    try:
        return preview_node(call, node)
    except UnreachableError as error:
        unreachable = error

    def refuse() -> NoReturn:
        raise unreachable

    # All that can be checked without a warehouse still is.
    if node.resource_type == SEED:
        seed_of(call.inputs, node)
    else:
        with contextlib.suppress(UnreachableError):
            compile_node(runtime, node, refuse, Manner(whole=True)).statement  # noqa: B018
    call.say(
        f"The SQL is unchecked, since {call.target} cannot be reached. {unreachable.message}",
        "warn",
    )
    return None


def _build(call: Call, node: Node) -> SqlmagicError | None:
    call.inputs.begin(call.inputs.invocation)
    dag = call.dag
    if node.unique_id not in dag.nodes:
        raise SqlmagicError(f"'{node.label}' is disabled, so it cannot be built.")
    # What the preview inlined must be built too, or the model would not hold the rows just shown.
    above = behind(call.runtime, node)
    nodes = [*(dag.nodes[key] for key in (*above, node.unique_id)), *own_tests(call, node)]
    call.options["select"] = [node.label]
    return run_nodes(call, [n for n in nodes if not n.is_ephemeral], tests_first=True).error


def _what_happened(path: str, decision: Decision | None) -> str:
    match decision:
        case Decision(Verdict.CREATE):
            return f"Created {path}."
        case Decision(Verdict.LEAVE):
            return f"{path} is unchanged."
        case Decision(Verdict.REPLACE, diff):
            return f"Saved {path}.\n{diff}"
        case Decision(Verdict.OLDER, _, on_disk):
            return (
                f"This cell is an earlier version of {path}, so it is only a draft and the file"
                f" was kept.\nTo go back to this version, add --overwrite {on_disk}."
            )
    return f"This is a draft: {path} was not saved."


@contextlib.contextmanager
def _blaming_cell(path: str) -> Iterator[None]:
    try:
        yield
    except SqlmagicError as error:
        places = tuple(replace(p, path=CELL) if p.path == path else p for p in error.places)
        raise error.changed(places=places) from None
