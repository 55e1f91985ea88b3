"""What a cell does with the value of a `%dbt` line, which decides who shows that value.

IPython turns the line into a call, and lets an extension rewrite a cell's syntax tree before it
runs. We put a mark before each such line, so the answer goes with it into a loop or a function.
"""

import ast
import enum
from collections.abc import Iterator
from typing import Any


class ValueUse(enum.Enum):
    """The values are the marks: Unicode's noncharacters, which no one types."""

    KEPT = "\ufdd0"  # It is assigned, returned or passed on.
    DISPLAYED = "\ufdd1"  # It is the value of its cell.
    DROPPED = "\ufdd2"  # The line is any other statement of its own.


class LineMarker(ast.NodeTransformer):
    def __init__(self, shell: Any) -> None:
        others = [each for each in shell.ast_transformers if type(each).__module__ != __name__]
        shell.ast_transformers = [*others, self]
        # The cell that loads the extension is past rewriting, so its lines are known by their text.
        running = shell.displayhook.exec_result
        code = shell.transform_cell(running.info.raw_cell) if running else ""
        self._unmarked = {line.value: use for line, use in _dbt_lines(ast.parse(code))}

    def visit_Module(self, cell: ast.Module) -> ast.Module:
        for line, use in _dbt_lines(cell):
            line.value = f"{use.value}{line.value!s}"
        return cell

    def read(self, line: str) -> tuple[str, ValueUse]:
        """The line without its mark, and what the mark says."""
        if line[:1] in ValueUse:
            return line[1:], ValueUse(line[0])
        return line, self._unmarked.get(line, ValueUse.KEPT)


def _dbt_lines(cell: ast.Module) -> Iterator[tuple[ast.Constant, ValueUse]]:
    for parent in ast.walk(cell):
        for child in ast.iter_child_nodes(parent):
            match child:
                case ast.Call(
                    ast.Attribute(attr="run_line_magic"),
                    [ast.Constant("dbt"), ast.Constant(str()) as line],
                ):
                    if not isinstance(parent, ast.Expr):
                        yield line, ValueUse.KEPT
                    else:
                        is_last = parent is cell.body[-1]
                        yield line, ValueUse.DISPLAYED if is_last else ValueUse.DROPPED
