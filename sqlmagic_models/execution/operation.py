"""`run-operation`: one macro, called with arguments from the command."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sqlmagic_models.compilation.compiler import PLAIN
from sqlmagic_models.compilation.run_scope import RunScope
from sqlmagic_models.compilation.runtime import Runtime
from sqlmagic_models.errors import SqlmagicError, suggest
from sqlmagic_models.nodes import Node
from sqlmagic_models.parsing.file_nodes import query_node
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.macros import all_macros, package_macro
from sqlmagic_models.parsing.packages import package_folders
from sqlmagic_models.templating.macro import BUILTIN_PACKAGE, Macro


def find_operation(inputs: Inputs, written: str) -> tuple[Macro, Node]:
    """The macro `NAME` or `PACKAGE.NAME`, and a node that stands for its call."""
    package, _, name = written.rpartition(".")
    for owner in [package] if package else [*package_folders(inputs), BUILTIN_PACKAGE]:
        if macro := package_macro(inputs, owner, name):
            node = replace(
                query_node(inputs, ""), unique_id=macro.unique_id, name=name, file=macro.file
            )
            return macro, node if macro.builtin else replace(node, package=owner)
    hint = suggest(name, (macro.name for macro in all_macros(inputs)))
    raise SqlmagicError(f"There is no macro named '{written}'.", hint=hint)


def call_operation(runtime: Runtime, macro: Macro, node: Node, arguments: Mapping[str, Any]) -> Any:
    """Each statement commits as it runs."""
    with runtime.connection(node) as connection:
        return RunScope(runtime, node, lambda: connection, PLAIN).bound(macro)(**arguments)
