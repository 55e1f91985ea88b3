"""`clone`: a relation of another environment, made readable in this one."""

from sqlmagic_models.compilation.compiler import Compiled
from sqlmagic_models.compilation.run_scope import RunScope
from sqlmagic_models.core.results import SUCCESS, NodeResult
from sqlmagic_models.execution.materializations import new_build


def clone(scope: RunScope) -> NodeResult:
    node, connection = scope.node, scope.connection()
    original = scope.runtime.state.relation(node) if scope.runtime.state else None
    if original is None:
        return NodeResult(node, SUCCESS, "no-op: not in the state's manifest")
    if (original.database, original.key) == (node.relation.database, node.relation.key):
        return NodeResult(node, SUCCESS, "no-op: it is the original")
    configured = connection.using(node_config=node.config)
    with configured, connection.lock(node.relation), connection.transaction():
        if scope.existing and not scope.call("should_full_refresh"):
            return NodeResult(node, SUCCESS, "no-op: it exists already")
        build = new_build(Compiled(scope, ""), scope.existing)
        made = build.clone(original)
        if node.config["grants"]:
            scope.call("apply_grants", build.existing, node.config["grants"], False)
    return NodeResult(node, SUCCESS, f"{made} of {original}", details={"cloned": True})
