"""The verbs that return rows."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from sqlmagic_models.commands.call import Call
from sqlmagic_models.commands.grammar import verb
from sqlmagic_models.commands.invocations import render_as_last_built
from sqlmagic_models.commands.options import (
    FULL_REFRESH,
    NOT_RUNNING,
    ROWS,
    SELECTION,
    argument,
    flag,
    ignored,
    value,
)
from sqlmagic_models.commands.outcomes import Outcome
from sqlmagic_models.commands.previews import (
    extent,
    limit_option,
    preview_node,
    scratch_query,
    shown,
)
from sqlmagic_models.commands.retesting import render_as_last_tested
from sqlmagic_models.compilation.compiler import Compiled
from sqlmagic_models.core.errors import SqlmagicError, WarehouseError
from sqlmagic_models.core.nodes import (
    ANALYSIS,
    REFERABLE,
    SEED,
    SOURCE,
    TEST,
    UNIT_TEST,
    Node,
    Ref,
    SourceRef,
)
from sqlmagic_models.execution.preview import build_command, previewing
from sqlmagic_models.execution.rows import RowLimits, fetch, node_rows, relation_rows
from sqlmagic_models.execution.workers import interruptibly
from sqlmagic_models.parsing.packages import root_name
from sqlmagic_models.parsing.references import links, resolve
from sqlmagic_models.services.insight.failing_rows import compared_rows, failing_rows, labelled
from sqlmagic_models.sql.ctes import up_to_cte
from sqlmagic_models.state.build_record import Ancestry, BuiltRecord

if TYPE_CHECKING:
    import pyarrow as pa

WRITE = flag("--write", help="Allow statements that change the warehouse.")


def one_node(call: Call, kinds: Collection[str]) -> Node:
    """The node that the selectors name. Tests that only come along with it do not count."""
    if not call.selectors:
        raise SqlmagicError("Name a model.")
    if len(call.selectors) == 1 and call.selectors[0].isidentifier():
        try:  # the common case, with no need to parse the rest of the project
            return resolve(call.inputs, root_name(call.inputs), Ref(call.selectors[0]))
        except SqlmagicError:
            pass
    nodes = call.selected(kinds)
    nodes = [node for node in nodes if node.resource_type not in (TEST, UNIT_TEST)] or nodes
    if len(nodes) != 1:
        names = ", ".join(node.label for node in nodes[:6]) or "none"
        raise SqlmagicError(
            f"Name one node: '{' '.join(call.selectors)}' selects {len(nodes)} ({names})."
        )
    return nodes[0]


def own_tests(call: Call, node: Node) -> list[Node]:
    """Not the generic tests of other nodes, such as a `relationships` that points at this one."""
    dag = call.dag
    children = (dag.nodes[child] for child in dag.children(node.unique_id))
    tests = (child for child in children if child.resource_type == TEST)
    return [test for test in tests if not test.test or test.test.attached_to == node.unique_id]


@verb(
    "show",
    *SELECTION,
    value("--inline", metavar="SQL", help="A query to show instead."),
    value("--cte", metavar="NAME", help="Show this CTE of the query."),
    limit_option(),
    *ROWS,
    *NOT_RUNNING,
    FULL_REFRESH,  # only for templates to see: a preview is always of the whole model
    *ignored("introspect"),
    previews=True,
)
def show(call: Call) -> Outcome:
    """Preview the rows of a model's current SQL. Nothing that exists is changed."""
    if call["inline"]:
        if call["cte"] is not None:
            raise SqlmagicError("Give --cte or --inline, not both.")
        return scratch_query(call, call["inline"])
    node = one_node(call, [*REFERABLE, ANALYSIS, TEST])
    return shown(call, preview_node(call, node) if call["cte"] is None else _cte_rows(call, node))


def _cte_rows(call: Call, node: Node) -> pa.Table:
    if node.resource_type == SEED or node.is_python:
        raise SqlmagicError(f"'{node.label}' is not SQL, so it has no CTEs.")

    def rows(compiled: Compiled) -> pa.Table:
        cut = replace(
            compiled,
            body=up_to_cte(
                compiled.statement, call["cte"], f"'{node.label}'", compiled.scope.dialect
            ),
        )
        with cut.blamed():
            return node_rows(cut, extent(call), call.frontend.namespace)

    return previewing(call.runtime, node, rows)


@verb("query", argument("sql"), limit_option(-1), WRITE, *ROWS, needs_project=False)
def query(call: Call) -> Outcome:
    """All rows of a scratch query, which may use dbt's Jinja."""
    return scratch_query(call, call["sql"])


@verb(
    "ref",
    argument("name"),
    value("--version", metavar="V", help="The version of a versioned model."),
    *ROWS,
)
def ref(call: Call) -> Outcome:
    """All rows of a built model, seed or snapshot."""
    package, _, name = call["name"].rpartition(".")
    reference = Ref(name, package or None, call["version"])
    render_as_last_built(call, [resolve(call.inputs, root_name(call.inputs), reference)])
    node = resolve(call.inputs, root_name(call.inputs), reference)
    if node.is_ephemeral:
        return shown(call, preview_node(call, node))
    outcome = _relation_rows(call, node)
    record = BuiltRecord(call.workspace.root, call.target)
    if node.unique_id in record.out_of_date(Ancestry.of(call.inputs, [node])):
        call.say(
            f"'{name}' or a parent has changed since it was built."
            f" To catch up: {build_command(node, with_parents=True)}",
            "warn",
        )
    return outcome


@verb("source", argument("source"), argument("table"), *ROWS)
def source(call: Call) -> Outcome:
    """All rows of a source's table."""
    reference = SourceRef(call["source"], call["table"])
    return _relation_rows(call, resolve(call.inputs, root_name(call.inputs), reference))


def _relation_rows(call: Call, node: Node) -> Outcome:
    if node.problem:
        raise node.problem.at()

    def read() -> object:
        with call.runtime.warehouse.connection() as connection:
            return relation_rows(connection, node.relation, extent(call))

    return _read(call, read, [node])


def _read(call: Call, read: Callable[[], object], needed: Sequence[Node]) -> Outcome:
    """If the warehouse refuses because one of `needed` is not built, the error says so."""
    warehouse = call.runtime.warehouse
    try:
        with warehouse.capped(call["max_bytes"]):
            return shown(call, interruptibly(warehouse, read))
    except WarehouseError:
        with warehouse.connection() as connection:
            ours = (node for node in needed if node.has_relation and node.resource_type != SOURCE)
            if not (absent := next((n for n in ours if not connection.find(n.relation)), None)):
                raise
    raise SqlmagicError(
        f"'{absent.label}' has not been built on {call.target}.",
        hint=f"Build it with: {build_command(absent, with_parents=bool(absent.references))}",
    )


def rows_of_test(call: Call, test: Node, wanted: RowLimits, whole: bool) -> pa.Table:
    subject = call.dag.nodes.get(test.test.attached_to) if whole and test.test else None
    rows = subject and failing_rows(call.runtime, test, wanted, subject)
    return failing_rows(call.runtime, test, wanted) if rows is None else rows


@verb(
    "failures",
    *SELECTION,
    flag("--whole", help="For a test, the whole rows of the model that it tests."),
    *ROWS,
)
def failures(call: Call) -> Outcome:
    """A test's failing rows, or the whole rows of a model that fail any of its tests."""
    kinds = [*REFERABLE, SOURCE, TEST, UNIT_TEST]
    # By name first, since the node may be enabled only by the vars of its run.
    if not render_as_last_tested(call, " ".join(call.selectors)):
        render_as_last_tested(call, one_node(call, kinds).label)
    node = one_node(call, kinds)
    runtime, dag = call.runtime, call.dag
    if node.resource_type == UNIT_TEST:
        return _read(call, lambda: compared_rows(runtime, node, extent(call)), [])
    if node.resource_type == TEST:
        tested = links(call.inputs, node).parents
        return _read(call, lambda: rows_of_test(call, node, extent(call), call["whole"]), tested)
    if problem := dag.problem(dag.nodes[node.unique_id]):
        raise problem.at()
    tests = own_tests(call, node)

    def gather() -> object:
        found = [(test.name, failing_rows(runtime, test, extent(call), node)) for test in tests]
        failed = [(name, table) for name, table in found if table is not None]
        call.say(f"Failing tests of {node.label}: {len(failed)} of {len(tests)}.")
        if not failed and not node.is_ephemeral:  # no rows, but the model's columns
            with runtime.warehouse.connection() as connection:
                failed = [
                    (
                        "",
                        fetch(
                            connection, f"select * from {node.relation} where false", RowLimits()
                        ),
                    )
                ]
        return labelled(failed)

    return _read(call, gather, [node])
