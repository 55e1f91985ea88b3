"""Finds a Python model's refs and configs in its syntax tree. Parsing never runs the model."""

import ast

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.nodes import Node
from sqlmagic_models.templating.scope import Scope


def replay_calls(node: Node, scope: Scope) -> None:
    """Make each call of `dbt.ref`, `dbt.source` and `dbt.config` in `scope`."""
    scope.call("config", materialized="table")
    line = 1
    try:
        for call in ast.walk(ast.parse(node.raw_code)):
            match call:
                case ast.Call(ast.Attribute(ast.Name("dbt"), "ref" | "source" | "config" as name)):
                    line = call.lineno
                    named = {str(each.arg): ast.literal_eval(each.value) for each in call.keywords}
                    scope.call(name, *map(ast.literal_eval, call.args), **named)
    except SyntaxError as error:
        raise SqlmagicError(
            f"Invalid Python: {error.msg}.", node.place(error.lineno or 1)
        ) from None
    except ValueError, TypeError, RecursionError:
        message = "dbt.ref, dbt.source and dbt.config take only literal values."
        raise SqlmagicError(message, node.place(line)) from None
