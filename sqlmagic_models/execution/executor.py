"""Builds one node. This is the one place that owns its lock, its transaction and its hooks."""

import functools
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from sqlmagic_models.adapters.errors import NotInTransactionError
from sqlmagic_models.adapters.warehouse import Connection
from sqlmagic_models.compilation.compiler import Compiled
from sqlmagic_models.compilation.run_scope import RunScope
from sqlmagic_models.core.errors import SqlmagicError, suggest
from sqlmagic_models.core.nodes import MODEL, SEED, SNAPSHOT, TEST, Node
from sqlmagic_models.core.relations import Relation
from sqlmagic_models.core.wording import counted
from sqlmagic_models.execution.materializations import builder_of, new_build, schema_changes
from sqlmagic_models.execution.materializations.build import Build, BuildResult
from sqlmagic_models.parsing.macros import package_macro
from sqlmagic_models.parsing.packages import package_folders, root_name
from sqlmagic_models.sql import sql_text
from sqlmagic_models.templating.macro import Macro


def check_name(connection: Connection, node: Node) -> None:
    """Postgres would silently cut a long name, and two models could then share a table."""
    limit = connection.capabilities.max_name_bytes
    for name in (node.relation.schema, node.relation.identifier):
        if limit and name and (size := len(name.encode())) > limit:
            message = f"The name '{name}' has {size} bytes, and this warehouse allows {limit}."
            raise SqlmagicError(message, hint="Give the model a shorter name or alias.")


def materialize(
    compiled: Compiled, rebuilt_later: Callable[[Relation], bool], *, hooks: bool = True
) -> BuildResult:
    """Build the node. The caller must have held the relation's lock since before compiling."""
    scope, node, connection = compiled.scope, compiled.node, compiled.scope.connection()
    check_name(connection, node)
    build = new_build(compiled, None, rebuilt_later)
    scope.change_schema = functools.partial(schema_changes.process, build)
    if not hooks:
        scope.bind(pre_hooks=[], post_hooks=[])
    with connection.using(node_config=node.config):
        if custom := custom_materialization(scope):
            outcomes: list[BuildResult] = []
            run_custom(compiled, custom, lambda kind: outcomes.append(_run_built_in(build, kind)))
            if outcomes:
                return outcomes[-1]
            main = scope.call("load_result", "main")
            return BuildResult(str(main["response"]) if main else node.materialized)
        check_materialization(scope)
        return _run_built_in(build, node.materialized)


def check_materialization(scope: RunScope) -> None:
    node = scope.node
    for_models = {*builder_of(scope).materializations, "ephemeral"} - {SEED, SNAPSHOT}
    choices = for_models if node.resource_type == MODEL else {node.resource_type}
    if node.materialized not in choices and not custom_materialization(scope):
        message = f"A {node.resource_type} cannot be materialized as '{node.materialized}'."
        raise SqlmagicError(message, hint=suggest(node.materialized, choices))


def _run_built_in(build: Build, kind: str) -> BuildResult:
    scope, node, connection = build.scope, build.node, build.connection
    for name in builder_of(scope).idle_configs(node, kind):
        if node.config.get(name):
            scope.say(f"{node.name} has the config `{name}`, which has no effect here.", "warn")
    _run_hooks(scope, "pre", inside=False)
    # A project's materialization that wraps this one may have begun the transaction.
    with build.afterwards, connection.atomically(), _keeping_rows(build):
        _run_hooks(scope, "pre", inside=True)
        # A pre-hook may have dropped the relation.
        has_hooks = node.config["pre-hook"]
        build.existing = connection.find(node.relation) if has_hooks else scope.existing
        with sql_header(scope):
            outcome = builder_of(scope).materializations[kind](build)
        _furnish(build)
        _run_hooks(scope, "post", inside=True)
    _run_hooks(scope, "post", inside=False)
    return outcome


@contextmanager
def _keeping_rows(build: Build) -> Iterator[None]:
    """Fail if a hook deletes rows under --empty, since that run would never load them again."""
    scope, node, connection = build.scope, build.node, build.connection
    if not (
        scope.runtime.options.empty
        and connection.capabilities.transactions
        and (node.config["pre-hook"] or node.config["post-hook"])
        and (scope.existing if node.resource_type == SNAPSHOT else scope.builds_incrementally())
    ):
        yield
        return
    count = f"select count(*) from {node.relation}"
    [(before,)] = connection.execute(count).rows
    yield
    [(after,)] = connection.execute(count).rows
    if after < before:
        raise SqlmagicError(
            f"Under --empty, a hook would delete {counted(before - after, 'row')} of {node.name}.",
            hint="Put that hook's SQL inside {% if not flags.EMPTY %}.",
        )


def _furnish(build: Build) -> None:
    scope, config, relation = build.scope, build.config, build.existing or build.node.relation
    if config.get("indexes") and build.created and not relation.is_view:
        scope.call("create_indexes", relation)
    if config["grants"]:
        scope.call("apply_grants", relation, config["grants"], not build.created)
    if config["persist_docs"]:
        scope.call("persist_docs", relation, scope["model"], True, True)


def _run_hooks(scope: RunScope, when: str, *, inside: bool) -> None:
    if not scope.node.config[f"{when}-hook"]:
        return
    try:
        scope.call("run_hooks", scope[f"{when}_hooks"], inside)
    except SqlmagicError as error:
        needs_own = isinstance(error, NotInTransactionError)
        hint = "Give this hook `transaction: false`." if needs_own else error.hint
        message = f"In a {when}-hook: {error.message}"
        raise error.changed(message=message, hint=hint, line=None) from None


@contextmanager
def sql_header(scope: RunScope) -> Iterator[None]:
    """The block's statements see what the node's `sql_header` declares, and get its config."""
    connection, config = scope.connection(), scope.node.config
    header = connection.options.header
    sql = scope.call("render", config["sql_header"]) if config.get("sql_header") else ""
    if sql and connection.capabilities.sessions:
        try:
            connection.execute(sql)
        except SqlmagicError as error:
            raise error.changed(message=f"In the sql_header: {error.message}", line=None) from None
    elif sql:
        ended = (f"{each.strip()}\n;\n" for each in sql_text.statements(sql, scope.dialect))
        # A parent that is inlined may have declared the same.
        header += tuple(each for each in ended if each not in header)
        scope.bind(header_is_set=True)
    with connection.using(header=header, node_config=config):
        yield


def custom_materialization(scope: RunScope) -> Macro | None:
    """A package can add a materialization, but only the root project can replace one of ours."""
    kind, inputs = scope.node.materialized, scope.inputs
    is_ours = kind == TEST or kind in builder_of(scope).materializations
    owners = [root_name(inputs)] if is_ours else package_folders(inputs)
    found = (
        package_macro(inputs, owner, f"materialization_{kind}_{suffix}")
        for suffix in (scope["target"]["type"], "default")
        for owner in owners
    )
    return next(filter(None, found), None)


def run_custom(compiled: Compiled, macro: Macro, built_in: Callable[[str], None]) -> None:
    """Run a project's materialization. `dbt.materialization_*_default()` calls `built_in`."""
    scope = compiled.scope

    def run_built_in(kind: str) -> None:
        theirs, scope.transactions = scope.transactions, None  # so that no hook commits early
        try:
            built_in(kind)
        finally:
            scope.transactions = theirs

    scope.run_built_in = run_built_in
    if compiled.node.raw_code:
        scope.bind(sql=compiled.query, compiled_code=compiled.query)
        scope["model"]["compiled_code"] = scope["model"]["compiled_sql"] = compiled.query
    with ExitStack() as scope.transactions:
        scope.bound(macro)()
