"""The services that return rows."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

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
from sqlmagic_models.data import frames
from sqlmagic_models.execution.preview import build_command, previewing
from sqlmagic_models.execution.rows import (
    RowLimits,
    Variables,
    fetch,
    node_rows,
    relation_rows,
    scratch_rows,
)
from sqlmagic_models.execution.workers import interruptibly
from sqlmagic_models.parsing.file_nodes import query_node
from sqlmagic_models.parsing.references import links
from sqlmagic_models.services.authoring.journal import Journal
from sqlmagic_models.services.authoring.named_queries import NamedQuery, look_up
from sqlmagic_models.services.authoring.undefined_names import names_in
from sqlmagic_models.services.earlier_runs import (
    use_command_of_last_build,
    use_options_of_last_test,
)
from sqlmagic_models.services.insight.failing_rows import compared_rows, failing_rows, labelled
from sqlmagic_models.services.outcomes import Outcome, Plan, Rows
from sqlmagic_models.services.previews import RowsRequest, own_vars, preview_with_sql, shown
from sqlmagic_models.services.selection import Selection, node_named, one_node, own_tests
from sqlmagic_models.services.task import Task
from sqlmagic_models.sql.ctes import up_to_cte
from sqlmagic_models.state.build_record import Ancestry, BuiltRecord

if TYPE_CHECKING:
    import pyarrow as pa


# What `explain` gives is a drawing, which a DataFrame would cut short.
_PLAN_COLUMNS = (["explain_key", "explain_value"], ["QUERY PLAN"])


@dataclass(frozen=True, kw_only=True)
class QueryRequest(RowsRequest):
    text: str
    # Whether statements may change the warehouse.
    write: bool = False


@dataclass(frozen=True, kw_only=True)
class ShowRequest(Selection, RowsRequest):
    inline: str | None = None
    cte: str | None = None


@dataclass(frozen=True, kw_only=True)
class RefRequest(RowsRequest):
    name: str
    version: str | None = None


@dataclass(frozen=True, kw_only=True)
class SourceRequest(RowsRequest):
    source: str
    table: str


@dataclass(frozen=True, kw_only=True)
class FailuresRequest(Selection, RowsRequest):
    # For a test, give the whole rows of the model that it tests.
    whole: bool = False


def show(task: Task, request: ShowRequest) -> Outcome:
    """Preview the rows of a model's current SQL. Nothing that exists is changed."""
    if request.inline:
        if request.cte is not None:
            raise SqlmagicError("Give --cte or --inline, not both.")
        inline = QueryRequest(text=request.inline, limit=request.limit, max_rows=request.max_rows)
        return query(task, inline)
    node = one_node(task, request, [*REFERABLE, ANALYSIS, TEST])
    if request.cte is not None:
        return shown(task, request, _cte_rows(task, request, node, request.cte))
    return shown(task, request, preview_with_sql(task, request, node)[0])


def _cte_rows(task: Task, request: RowsRequest, node: Node, cte: str) -> pa.Table:
    if node.resource_type == SEED or node.is_python:
        raise SqlmagicError(f"'{node.label}' is not SQL, so it has no CTEs.")

    def rows(compiled: Compiled) -> pa.Table:
        body = up_to_cte(compiled.statement, cte, f"'{node.label}'", compiled.scope.dialect)
        cut = replace(compiled, body=body)
        with cut.blamed():
            return node_rows(cut, request.limits, task.frontend.namespace)

    return previewing(task.runtime, node, rows)


def query(task: Task, request: QueryRequest) -> Outcome:
    """All rows of a scratch query, which may use dbt's Jinja."""
    sql = request.text
    runtime, node = task.runtime, query_node(task.inputs, sql)
    runtime.strict[node.file] = names_in(sql)
    reads: dict[str, NamedQuery] = {}
    table = previewing(
        runtime,
        node,
        lambda compiled: scratch_rows(compiled, request.limits, _variables(task, request, reads)),
        rehearsal=not request.write,
    )
    if table is None:
        undone = "" if request.write else " Nothing was changed: that takes --write."
        task.say(f"Done on {task.target}, with no rows to show.{undone}")
        if request.out:
            message = f"`{request.out}` was not set, since the statement gave no rows."
            raise SqlmagicError(message, hint="Leave out -o.")
        return Outcome()
    if table.column_names in _PLAN_COLUMNS and not request.out:
        task.say(f"The plan on {task.target}.")
        return Plan("\n".join(map(str, table.columns[-1].to_pylist())))
    if name := request.out:
        asked = task.requested.arguments
        chosen = {
            key: asked[key] for key in ("target", "profile", "profiles_dir") if asked.get(key)
        }
        task.workspace.queries[name] = NamedQuery(
            name, table, sql, reads, task.target.type, copy.deepcopy(own_vars(task)), chosen
        )
    return shown(task, request, table)


def _variables(task: Task, request: RowsRequest, reads: dict[str, NamedQuery]) -> Variables:
    """The DataFrames and named queries that a query may read. Those it does go into `reads`."""
    queries, namespace = task.workspace.queries, task.frontend.namespace

    def has(name: str) -> bool:
        return frames.is_frame(namespace[name]) if name in namespace else name in queries

    def read(name: str) -> pa.Table:
        found = look_up(name, queries, namespace)
        assert found
        reads[name] = found
        return found.readable(task.target.type)

    return Variables(has, read, Journal(task.workspace.root).promoted, bool(request.out))


def ref(task: Task, request: RefRequest) -> Rows:
    """All rows of a built model, seed or snapshot."""
    package, _, name = request.name.rpartition(".")
    reference = Ref(name, package or None, request.version)
    use_command_of_last_build(task, [node_named(task, reference)])
    node = node_named(task, reference)
    if node.is_ephemeral:
        return shown(task, request, preview_with_sql(task, request, node)[0])
    outcome = _relation_rows(task, request, node)
    record = BuiltRecord(task.workspace.root, task.target)
    if node.unique_id in record.out_of_date(Ancestry.of(task.inputs, [node])):
        task.say(
            f"'{name}' or a parent has changed since it was built."
            f" To catch up: {build_command(node, with_parents=True)}",
            "warn",
        )
    return outcome


def source(task: Task, request: SourceRequest) -> Rows:
    """All rows of a source's table."""
    return _relation_rows(task, request, node_named(task, SourceRef(request.source, request.table)))


def _relation_rows(task: Task, request: RowsRequest, node: Node) -> Rows:
    if node.problem:
        raise node.problem.at()

    def read() -> object:
        with task.runtime.warehouse.connection() as connection:
            return relation_rows(connection, node.relation, request.limits)

    return _read(task, request, read, [node])


def _read(
    task: Task, request: RowsRequest, read: Callable[[], object], needed: Sequence[Node]
) -> Rows:
    """If the warehouse refuses because one of `needed` is not built, the error says so."""
    warehouse = task.runtime.warehouse
    try:
        with warehouse.capped(task.options.max_bytes):
            return shown(task, request, interruptibly(warehouse, read))
    except WarehouseError:
        with warehouse.connection() as connection:
            ours = (node for node in needed if node.has_relation and node.resource_type != SOURCE)
            if not (absent := next((n for n in ours if not connection.find(n.relation)), None)):
                raise
    raise SqlmagicError(
        f"'{absent.label}' has not been built on {task.target}.",
        hint=f"Build it with: {build_command(absent, with_parents=bool(absent.references))}",
    )


def rows_of_test(task: Task, test: Node, wanted: RowLimits, whole: bool) -> pa.Table:
    if test.resource_type == UNIT_TEST:
        return compared_rows(task.runtime, test, wanted)
    subject = task.dag.nodes.get(test.test.attached_to) if whole and test.test else None
    rows = subject and failing_rows(task.runtime, test, wanted, subject)
    return failing_rows(task.runtime, test, wanted) if rows is None else rows


def failures(task: Task, request: FailuresRequest) -> Rows:
    """A test's failing rows, or the whole rows of a model that fail any of its tests."""
    kinds = [*REFERABLE, SOURCE, TEST, UNIT_TEST]
    # By name first, since the node may be enabled only by the vars of its run.
    if not use_options_of_last_test(task, " ".join(request.select)):
        use_options_of_last_test(task, one_node(task, request, kinds).label)
    node = one_node(task, request, kinds)
    runtime, dag = task.runtime, task.dag
    if node.resource_type in (TEST, UNIT_TEST):
        tested = links(task.inputs, node).parents if node.resource_type == TEST else []
        return _read(
            task, request, lambda: rows_of_test(task, node, request.limits, request.whole), tested
        )
    if problem := dag.problem(dag.nodes[node.unique_id]):
        raise problem.at()
    tests = own_tests(task, node)

    def gather() -> object:
        found = [(test.name, failing_rows(runtime, test, request.limits, node)) for test in tests]
        failed = [(name, table) for name, table in found if table is not None]
        task.say(f"Failing tests of {node.label}: {len(failed)} of {len(tests)}.")
        if not failed and not node.is_ephemeral:  # no rows, but the model's columns
            with runtime.warehouse.connection() as connection:
                no_rows = f"select * from {node.relation} where false"
                failed = [("", fetch(connection, no_rows, RowLimits()))]
        return labelled(failed)

    return _read(task, request, gather, [node])
