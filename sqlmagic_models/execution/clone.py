"""`clone`: a relation of another environment, made readable in this one."""

from __future__ import annotations

from contextlib import ExitStack

from sqlmagic_models.compilation.compiler import Compiled
from sqlmagic_models.compilation.run_scope import RunScope
from sqlmagic_models.execution.materializations.build import Build
from sqlmagic_models.relations import VIEW
from sqlmagic_models.results import SUCCESS, NodeResult


def clone(scope: RunScope) -> NodeResult:
    """Neither warehouse can copy a table for free, so the clone is a view."""
    node, connection = scope.node, scope.connection()
    original = scope.runtime.state.relation(node) if scope.runtime.state else None
    if original is None:
        return NodeResult(node, SUCCESS, "no-op: not in the state's manifest")
    if (original.database, original.key) == (node.relation.database, node.relation.key):
        return NodeResult(node, SUCCESS, "no-op: it is the original")
    with connection.lock(node.relation), ExitStack() as afterwards, connection.transaction():
        if scope.existing and not scope.call("should_full_refresh"):
            return NodeResult(node, SUCCESS, "no-op: it exists already")
        build = Build(Compiled(scope, ""), connection, scope.existing, lambda _: False, afterwards)
        with build.replacing(VIEW) as view:
            build.run_macro("get_create_view_as_sql", view, f"select * from {original}")
        if node.config["grants"]:
            scope.call("apply_grants", build.existing, node.config["grants"], False)
    return NodeResult(node, SUCCESS, f"view of {original}", details={"cloned": True})
