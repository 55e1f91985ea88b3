"""Refuses undefined names in a cell, which Jinja would silently print as nothing.

A name is allowed if the saved file already used it. The text is checked without being rendered, so
the check also covers macros, YAML, hooks and branches that a preview does not take. A preview
watches for `suspect_names` too, as it renders.
"""

import functools
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import jinja2
import yaml
from jinja2 import nodes
from jinja2.utils import missing

from sqlmagic_models.compilation.run_scope import RunScope
from sqlmagic_models.core.errors import Place, SqlmagicError
from sqlmagic_models.core.nodes import SNAPSHOT
from sqlmagic_models.core.storage import read_editable
from sqlmagic_models.core.text_files import decode
from sqlmagic_models.parsing.inputs import Inputs, file_text
from sqlmagic_models.parsing.macro_scope import MacroScope
from sqlmagic_models.parsing.packages import root_name
from sqlmagic_models.templating.blocks import CLOSED_TAG, TAG, find_blocks
from sqlmagic_models.templating.environments import SQL, undefined_name_error
from sqlmagic_models.templating.macro import MACRO_KINDS, Macro
from sqlmagic_models.templating.template import has_jinja

# Jinja, materializations, on-run-end hooks and query comments define these only as they run.
_GIVEN_LATER = frozenset(
    {"caller", "kwargs", "loop", "self", "varargs", "compiled_code", "sql"}
    | {"database_schemas", "results", "schemas", "connection_name", "node"}
)


class _Template(NamedTuple):
    tree: nodes.Template
    lines_above: int


def names_in(text: str) -> frozenset[str]:
    """Every word inside the Jinja tags of `text`."""
    return frozenset(re.findall(r"\w+", " ".join(tag[0] for tag in CLOSED_TAG.finditer(text))))


def suspect_names(inputs: Inputs, path: str) -> frozenset[str]:
    """Return the names that the cell uses and its saved file does not, or that it stops setting."""
    cell = file_text(inputs, path) or ""
    saved = decode(read_editable(inputs.root, path) or b"", path, lossy=True)
    newly_unset = _unset_in_file(path, cell) - _unset_in_file(path, saved)
    return (names_in(cell) - names_in(saved)) | newly_unset


def refuse_undefined_names(inputs: Inputs, path: str) -> None:
    """Raise at the first undefined name that the cell for `path` prints or loops over."""
    text, scope = file_text(inputs, path) or "", MacroScope(inputs, root_name(inputs))
    for name, line in _unguarded_uses(path, _only_jinja(text) if path.endswith(".sql") else text):
        is_defined = RunScope.provides(name) or scope.resolve(name) is not missing
        if not is_defined and name in suspect_names(inputs, path):
            raise undefined_name_error(name).at(Place.within(path, text, line))


def _only_jinja(text: str) -> str:
    """Keep each tag on its line. Most edits change only SQL, and then nothing is parsed again."""
    pieces = TAG.split(text)
    pieces[::2] = ["\n" * sql.count("\n") for sql in pieces[::2]]
    return "".join(pieces)


@functools.lru_cache(maxsize=64)
def _unguarded_uses(path: str, text: str) -> tuple[tuple[str, int], ...]:
    """Return the name and the line of each use that a template neither sets nor tests."""
    uses: list[tuple[str, int]] = []
    for tree, lines_above in _templates(path, text):
        unguarded = _unset(tree) - _tested(tree) - _GIVEN_LATER - SQL.globals.keys()
        printed = _printed_or_looped_over(tree)
        uses += [(use.name, lines_above + use.lineno) for use in printed if use.name in unguarded]
    return tuple(uses)


@functools.lru_cache(maxsize=4)
def _templates(path: str, text: str) -> tuple[_Template, ...]:
    """Parse a file's templates. Invalid ones are left out, since other checks report them."""
    found: list[_Template] = []
    with suppress(SqlmagicError, yaml.YAMLError):
        for source, lines_above in _sources(path, text) if has_jinja(text) else ():
            found += _with_hooks(source, lines_above)
    return tuple(found)


def _sources(path: str, text: str) -> Iterator[tuple[str, int]]:
    """Each template of a file, and how many lines are above it."""
    if path.endswith((".yml", ".yaml")):
        for event in yaml.parse(text, yaml.CSafeLoader):
            if isinstance(event, yaml.ScalarEvent) and event.start_mark:
                yield event.value, event.start_mark.line + (event.style in ("|", ">"))
    elif path.endswith(".sql"):
        yield text, 0
        # Jinja alone cannot parse a text that has one of dbt's own blocks.
        for block in find_blocks(text, path, (*MACRO_KINDS, SNAPSHOT)):
            yield Macro.from_block(block, "", path).source, block.line - 1


def _with_hooks(source: str, lines_above: int) -> list[_Template]:
    """Parse a template and the hooks in its `config()`, which are templates of their own."""
    found = []
    with suppress(jinja2.TemplateSyntaxError, RecursionError):
        if has_jinja(source):
            found.append(_Template(tree := SQL.parse(source), lines_above))
            hooks = (k for k in tree.find_all(nodes.Keyword) if k.key in ("pre_hook", "post_hook"))
            for hook in (constant for each in hooks for constant in each.find_all(nodes.Const)):
                found += _with_hooks(str(hook.value), lines_above + hook.lineno - 1)
    return found


def _unset_in_file(path: str, text: str) -> set[str]:
    return {name for tree, _ in _templates(path, text) for name in _unset(tree)}


def _unset(tree: nodes.Template) -> set[str]:
    """The names that a template reads, and sets nowhere."""
    names = list(tree.find_all(nodes.Name))
    macros = {macro.name for macro in tree.find_all(nodes.Macro)}
    return {n.name for n in names} - {n.name for n in names if n.ctx != "load"} - macros


def _tested(tree: nodes.Template) -> set[str]:
    """Return the names in conditions, which may be guarded, as by `{% if x is defined %}`."""
    choices = tree.find_all((nodes.If, nodes.CondExpr))
    conditions = nodes.List([choice.test for choice in choices])  # type: ignore[attr-defined]
    return {name.name for name in conditions.find_all(nodes.Name)}


def _printed_or_looped_over(tree: nodes.Template) -> Iterator[nodes.Name]:
    return (name for each in tree.find_all((nodes.Output, nodes.For)) for name in _values(each))


def _values(node: nodes.Node | None) -> Iterator[nodes.Name]:
    """Yield the names whose values become part of the value of `node`."""
    match node:
        case nodes.Name():
            yield node
        case nodes.For():
            yield from _values(node.iter)
        case nodes.Filter() if node.name not in ("default", "d"):
            yield from _values(node.node)
        case (
            nodes.Output()
            | nodes.Concat()
            | nodes.CondExpr()
            | nodes.List()
            | nodes.Keyword()
            | nodes.Call(node=nodes.Name(name="config"))
        ):
            for child in node.iter_child_nodes():
                yield from _values(child)
