"""Running a node's current SQL with no `run` beforehand, and nothing that exists changed."""

import functools
import itertools
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from sqlmagic_models.adapters.errors import TooComplexError
from sqlmagic_models.adapters.warehouse import Connection
from sqlmagic_models.compilation.compiler import Compiled, compile_node
from sqlmagic_models.compilation.run_scope import CompileOptions, InspectedError
from sqlmagic_models.compilation.runtime import Connect, Runtime
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.nodes import MODEL, QUERY, SNAPSHOT, SOURCE, Node, Ref
from sqlmagic_models.core.relations import Relation
from sqlmagic_models.execution.executor import check_materialization, sql_header
from sqlmagic_models.execution.python_models import as_query
from sqlmagic_models.execution.run import Run
from sqlmagic_models.execution.temporary_nodes import StandInRuntime, stand_in
from sqlmagic_models.execution.workers import interruptibly
from sqlmagic_models.parsing.misspelled_keys import typos_in_node
from sqlmagic_models.parsing.references import links
from sqlmagic_models.state.build_record import Ancestry, BuiltRecord

_SINGLE_LOOKUPS = 8
_MANY_INLINED = 10


@dataclass
class _Plan:
    inlined: dict[str, Node] = field(default_factory=dict)
    to_build: set[str] = field(default_factory=set)


def build_command(node: Node, *, with_parents: bool = False) -> str:
    if with_parents:
        return f"%dbt build +{node.label}"
    return f"%dbt {'run' if node.resource_type == MODEL else node.resource_type} {node.label}"


def _parents_command(node: Node) -> str:
    """The node itself may be a query or an unsaved cell, which no selector can name."""
    parents = dict.fromkeys(f"+{ref.name}" for ref in node.references if isinstance(ref, Ref))
    return f"%dbt build {' '.join(parents)}"


def previewing[Value](
    runtime: Runtime,
    node: Node,
    use: Callable[[Compiled], Value],
    *,
    rehearsal: bool = True,
    builds: bool = True,
    whole: bool = True,
) -> Value:
    """Compile `node` so that it can run now, and `use` it in a transaction that is rolled back.

    Unless it `builds`, parents that cannot be inlined become temporary tables. Unless it is
    shown `whole`, an incremental model is compiled as its next run would be.
    """
    if problem := links(runtime.inputs, node).problem:
        raise problem.at()
    ancestry = Ancestry.of(runtime.inputs, [node])
    inspected: set[str] = set()
    selected = runtime.selected or ([] if node.resource_type == QUERY else [node.unique_id])
    while True:
        runtime.selected = selected  # as in its build; building its parents selects those
        attempt = functools.partial(
            _attempt, runtime, node, ancestry, inspected, use, rehearsal, builds, whole
        )
        try:
            with runtime.warehouse.capped(runtime.options.max_bytes):
                outcome = interruptibly(runtime.warehouse, attempt)
                if not isinstance(outcome, _Plan):
                    return outcome
                _build(runtime, ancestry, outcome.to_build)
        except InspectedError as error:
            if error.parent.is_ephemeral or error.parent.unique_id in inspected:
                raise
            inspected.add(error.parent.unique_id)


def behind(runtime: Runtime, *nodes: Node, spared: Collection[str] = (SNAPSHOT,)) -> list[str]:
    """What `nodes` read that is unbuilt or out of date, and what that reads in turn.

    A relation with one of the `spared` materializations is left out if it exists.
    """
    ancestry = Ancestry.of(runtime.inputs, nodes)
    stale = BuiltRecord(runtime.inputs.root, runtime.warehouse.target).out_of_date(ancestry)
    stale -= {key for key in stale if ancestry.nodes[key].materialized in spared}
    read = {key for node in nodes for key in ancestry.parents[node.unique_id]}
    with runtime.warehouse.connection() as connection:
        lagging = _lagging(ancestry, read, stale, existence(connection))
        return [parent.unique_id for parent, _ in lagging if not parent.is_ephemeral]


def _lagging(
    ancestry: Ancestry, read: set[str], stale: set[str], exists: Callable[[Relation], bool]
) -> Iterator[tuple[Node, bool]]:
    """Children first, each ancestor that cannot be read as it is, and whether it exists."""
    for key, parent in reversed(ancestry.nodes.items()):
        if key not in read or parent.resource_type == SOURCE or parent.problem:
            continue
        is_there = not parent.is_ephemeral and exists(parent.relation)
        if not is_there or key in stale:
            read.update(ancestry.parents[key])
            yield parent, is_there


def _attempt[Value](
    runtime: Runtime,
    node: Node,
    ancestry: Ancestry,
    inspected: set[str],
    use: Callable[[Compiled], Value],
    rehearsal: bool,
    builds: bool,
    whole: bool,
) -> Value | _Plan:
    """Gives the plan instead of a value if it has parents to build first."""
    with runtime.lazy_connection(rehearsal=rehearsal) as connect:
        plan = _plan(runtime, connect(), node, ancestry, inspected, builds)
        if plan.to_build and builds:
            return plan
        compile_options, tables = CompileOptions(plan.inlined, whole=True), dict[str, Relation]()
        if plan.to_build:
            runtime = StandInRuntime(
                runtime.inputs,
                runtime.warehouse,
                runtime.reporter,
                runtime.selected,
                tables,
                strict=runtime.strict,
            )
        for key in filter(plan.to_build.__contains__, ancestry.nodes):
            tables[key] = _use(runtime, ancestry.nodes[key], connect, compile_options, stand_in)
        try:
            value = _use(runtime, node, connect, replace(compile_options, whole=whole), use)
        except TooComplexError:
            if len(plan.inlined) < _MANY_INLINED:
                raise
            raise SqlmagicError(
                f"{len(plan.inlined):,} unbuilt or edited parents are too many to inline.",
                hint=f"Build them with: {_parents_command(node)}",
            ) from None
    for typo in typos_in_node(node):
        runtime.reporter.say(typo, "warn")
    if names := [ancestry.nodes[key].label for key in (*plan.inlined, *tables)]:
        listed = ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
        runtime.reporter.say(f"Inlined, since unbuilt or edited: {listed}.")
    return value


def _use[Value](
    runtime: Runtime,
    node: Node,
    connect: Connect,
    compile_options: CompileOptions,
    use: Callable[[Compiled], Value],
) -> Value:
    compiled = compile_node(runtime, node, connect, compile_options)
    with compiled.blamed(), ExitStack() as headers:
        if node.resource_type == MODEL:
            check_materialization(compiled.scope)
        for each in (*compiled.inlined, compiled):
            headers.enter_context(sql_header(each.scope))
        with as_query(compiled) as query:
            return use(query)


def _plan(
    runtime: Runtime,
    connection: Connection,
    node: Node,
    ancestry: Ancestry,
    inspected: set[str],
    builds: bool = True,
) -> _Plan:
    stale = BuiltRecord(runtime.inputs.root, runtime.warehouse.target).out_of_date(ancestry)
    plan = _Plan()
    read, needed = set(ancestry.parents[node.unique_id]), set(inspected)
    for parent, is_there in _lagging(ancestry, read, stale, existence(connection)):
        key = parent.unique_id
        if parent.is_ephemeral:
            needed.update(ancestry.parents[key] if key in needed else ())
        elif parent.resource_type == MODEL and not parent.is_python and key not in needed:
            plan.inlined[key] = parent
        elif is_there and (builds or parent.resource_type == SNAPSHOT):
            command = build_command(
                parent, with_parents=not stale.isdisjoint(ancestry.parents[key])
            )
            raise SqlmagicError(
                f"The {parent.resource_type} '{parent.label}' is out of date.",
                hint=f"Rebuild it with: {command}",
            )
        elif not builds and parent.resource_type == SNAPSHOT:
            raise SqlmagicError(
                f"The snapshot '{parent.label}' has not been built.",
                hint=f"Build it with: {build_command(parent, with_parents=True)}",
            )
        else:
            plan.to_build.add(key)
            needed.update(ancestry.parents[key])
    return plan


def existence(connection: Connection) -> Callable[[Relation], bool]:
    """Tells whether a relation exists. A few are looked up singly, and more by listing schemas."""
    asked = itertools.count()

    @functools.cache
    def names_in(schema: Relation) -> set[str]:
        return {str(relation.identifier) for relation in connection.relations(schema)}

    def exists(relation: Relation) -> bool:
        if next(asked) < _SINGLE_LOOKUPS:
            return connection.find(relation) is not None
        listed = relation.identifier in names_in(relation.without_identifier())
        return listed or (not _is_plain(relation) and connection.find(relation) is not None)

    return exists


def _is_plain(relation: Relation) -> bool:
    """Whether letter case can play no part in finding it."""
    return relation.key == (relation.schema, relation.identifier)


def _build(runtime: Runtime, ancestry: Ancestry, absent: set[str]) -> None:
    nodes = [node for key, node in ancestry.nodes.items() if key in absent]
    run = Run(
        runtime,
        nodes,
        {key: set(parents) for key, parents in ancestry.parents.items()},
        hooks=False,
    )
    run.build()
    for result in run.results:
        if result.failed:
            raise SqlmagicError(
                f"'{result.node.label}' had to be built first, and failed: {result.message}",
                unknown=result.unknown,
            )
    with runtime.warehouse.connection() as connection:
        for node in nodes:
            if connection.find(node.relation) is None:  # a materialization may make nothing
                raise SqlmagicError(
                    f"'{node.label}' was built, but {node.relation} does not exist."
                )
