"""Builds one node. This is the one place that owns its lock, its transaction and its hooks."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack

from sqlmagic_models.compilation.compiler import Compiled
from sqlmagic_models.compilation.run_scope import RunScope
from sqlmagic_models.errors import SqlmagicError, suggest
from sqlmagic_models.execution.materializations import MATERIALIZATIONS, finishing
from sqlmagic_models.execution.materializations.build import Build, Outcome
from sqlmagic_models.nodes import MODEL, Node
from sqlmagic_models.parsing.macros import package_macro
from sqlmagic_models.parsing.packages import package_folders, root_name
from sqlmagic_models.relations import Relation
from sqlmagic_models.templating.macro import Macro
from sqlmagic_models.warehouses import Connection


def check_name(connection: Connection, node: Node) -> None:
    """Postgres would silently cut a long name, and two models could then share a table."""
    limit = connection.capabilities.max_name_bytes
    for name in (node.relation.schema, node.relation.identifier):
        if limit and name and (size := len(name.encode())) > limit:
            message = f"The name '{name}' has {size} bytes, and this warehouse allows {limit}."
            raise SqlmagicError(message, hint="Give the model a shorter name or alias.")


def materialize(
    compiled: Compiled, rebuilt_later: Callable[[Relation], bool], *, hooks: bool = True
) -> Outcome:
    """The caller holds the relation's lock, and held it while compiling."""
    scope, node, connection = compiled.scope, compiled.node, compiled.scope.connection()
    check_name(connection, node)
    if custom := _custom_materialization(scope):
        return _run_custom(compiled, custom, hooks)
    choices = {"view", "table", "incremental", "materialized_view", "external"}
    if node.materialized not in (choices if node.resource_type == MODEL else {node.resource_type}):
        hint = suggest(node.materialized, {*choices, "ephemeral"})
        raise SqlmagicError(
            f"A {node.resource_type} cannot be materialized as '{node.materialized}'.", hint=hint
        )

    def run_hooks(when: str, inside: bool) -> None:
        if hooks and node.config[f"{when}-hook"]:
            try:
                scope.call("run_hooks", scope[f"{when}_hooks"], inside)
            except SqlmagicError as error:
                needs_own = "transaction block" in error.message
                hint = "Give this hook `transaction: false`." if needs_own else error.hint
                raise error.changed(
                    message=f"In a {when}-hook: {error.message}", hint=hint, line=None
                ) from None

    run_hooks("pre", inside=False)
    with ExitStack() as afterwards, connection.transaction():
        run_hooks("pre", inside=True)
        # A pre-hook may have dropped the relation.
        existing = connection.find(node.relation) if node.config["pre-hook"] else scope.existing
        build = Build(compiled, connection, existing, rebuilt_later, afterwards)
        run_sql_header(scope)
        outcome = MATERIALIZATIONS[node.materialized](build)
        finishing.add_indexes(build)
        finishing.apply_grants(build, build.existing or node.relation)
        finishing.persist_docs(build, build.existing or node.relation)
        run_hooks("post", inside=True)
    run_hooks("post", inside=False)
    return outcome


def run_sql_header(scope: RunScope) -> None:
    if header := scope.node.config.get("sql_header"):
        scope.connection().execute(scope.call("render", header))


def _custom_materialization(scope: RunScope) -> Macro | None:
    """A package can add a materialization, but only the root project can replace one of ours."""
    kind, inputs = scope.node.materialized, scope.inputs
    owners = [root_name(inputs)] if kind in MATERIALIZATIONS else package_folders(inputs)
    found = (
        package_macro(inputs, owner, f"materialization_{kind}_{suffix}")
        for suffix in (scope["target"]["type"], "default")
        for owner in owners
    )
    return next(filter(None, found), None)


def _run_custom(compiled: Compiled, macro: Macro, hooks: bool) -> Outcome:
    scope = compiled.scope
    if compiled.node.raw_code:
        scope.bind(sql=compiled.query, compiled_code=compiled.query)
        scope["model"]["compiled_code"] = scope["model"]["compiled_sql"] = compiled.query
    if not hooks:
        scope.bind(pre_hooks=[], post_hooks=[])
    with ExitStack() as scope.transactions:
        scope.bound(macro)()
    main = scope.call("load_result", "main")
    return Outcome(str(main["response"]) if main else compiled.node.materialized)
