"""`run-operation`: one macro, called with arguments from the command."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

from sqlmagic_models.adapters.warehouse import Response
from sqlmagic_models.compilation.compiler import PLAIN
from sqlmagic_models.compilation.run_scope import RunScope
from sqlmagic_models.compilation.runtime import Runtime
from sqlmagic_models.core.errors import SqlmagicError, suggest
from sqlmagic_models.core.nodes import Node
from sqlmagic_models.parsing.file_nodes import query_node
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.macros import all_macros, package_macro
from sqlmagic_models.parsing.packages import package_folders
from sqlmagic_models.sql import sql_text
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
    """After an error, the end of the session undoes what was not committed."""
    with runtime.connection(node) as connection:
        kind = _OperationScope if connection.capabilities.transactions else RunScope
        scope = kind(runtime, node, lambda: connection, PLAIN)
        returned = scope.bound(macro)(**arguments)
        if isinstance(scope, _OperationScope):
            scope.finish()
        return returned


class _OperationScope(RunScope):
    """A `statement` block begins a transaction, and the macro's own SQL may end it."""

    _begun_by: Literal["statement", "sql"] | None = None

    def execute(self, sql: str, auto_begin: bool) -> Response:
        connection, statements = self.connection(), sql_text.statements(sql)
        controls = list(filter(sql_text.controls_transaction, statements))
        if not controls:
            if auto_begin and statements and not self._begun_by:
                connection.execute("begin")
                self._begun_by = "statement"
            return connection.execute(sql)
        response = Response()
        for statement in statements:
            if statement not in controls:
                response = self.execute(statement, auto_begin)
                continue
            begins = sql_text.first_word(statement) in ("begin", "start")
            if begins != bool(self._begun_by):  # DuckDB refuses one that has nothing to do
                response = connection.execute(statement)
            self._begun_by = (self._begun_by or "sql") if begins else None
        return response

    def commit(self) -> None:
        self.execute("commit", False)

    def finish(self) -> None:
        if self._begun_by == "sql":
            self.say(f"{self.node.name} ran `begin` but no `commit`, so that was undone.", "warn")
        else:
            self.commit()
