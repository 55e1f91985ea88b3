"""One command's run of a set of nodes, from the on-run-start hooks to the on-run-end hooks."""

import contextlib
import functools
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from sqlmagic_models.adapters.errors import MissingRelationError
from sqlmagic_models.adapters.warehouse import Connection
from sqlmagic_models.compilation.compiler import PLAIN, Compiled, compile_node
from sqlmagic_models.compilation.run_scope import RunScope
from sqlmagic_models.compilation.runtime import Runtime
from sqlmagic_models.core.errors import SqlmagicError, UnreachableError, WarehouseError
from sqlmagic_models.core.events import NodeFinished, NodeStarted, RunStarted
from sqlmagic_models.core.nodes import (
    EXPOSURE,
    REFERABLE,
    SAVED_QUERY,
    SNAPSHOT,
    SOURCE,
    TEST,
    UNIT_TEST,
    Node,
)
from sqlmagic_models.core.relations import Relation
from sqlmagic_models.core.results import ERROR, NO_OP, RUNTIME_ERROR, SKIPPED, SUCCESS, NodeResult
from sqlmagic_models.execution.artifacts import TargetFolder
from sqlmagic_models.execution.clone import clone
from sqlmagic_models.execution.data_tests import run_test
from sqlmagic_models.execution.executor import materialize
from sqlmagic_models.execution.freshness import check_freshness
from sqlmagic_models.execution.project_hooks import end_of_run_names, project_hooks
from sqlmagic_models.execution.python_models import as_query
from sqlmagic_models.execution.scheduler import Scheduler
from sqlmagic_models.execution.source_protection import refuse_replacing_source, source_places
from sqlmagic_models.execution.unit_tests import run_unit_test
from sqlmagic_models.execution.workers import interruptibly
from sqlmagic_models.parsing.file_nodes import query_node
from sqlmagic_models.parsing.macros import refuse_unsupported_overrides
from sqlmagic_models.parsing.packages import project_flag
from sqlmagic_models.parsing.references import links, place_of
from sqlmagic_models.state.build_record import BuildLog, BuiltRecord


@dataclass
class Run:
    runtime: Runtime
    nodes: Sequence[Node]
    waits: Mapping[str, set[str]]
    # Where compiled and executed SQL is written, if anywhere.
    folder: TargetFolder | None = None
    hooks: bool = True
    results: list[NodeResult] = field(default_factory=list)
    # By unique id, also of the ephemeral models that were compiled along the way.
    compiled_sql: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._log = BuildLog(self.runtime)
        self._done: set[str] = set()

    def build(self) -> None:
        """Each node does what its kind does: a model is built, a test run, a source checked."""
        refuse_unsupported_overrides(self.runtime.inputs)
        start, end = project_hooks(self.runtime.inputs) if self.hooks else ((), ())
        self._announce([*start, *(n for n in self.nodes if not n.is_ephemeral or n.problem), *end])
        interruptibly(self.runtime.warehouse, self._create_schemas)
        self._run_hooks(start, {})
        skips = project_flag(self.runtime.inputs, "skip_nodes_if_on_run_start_fails")
        try:
            if skips and any(result.failed for result in self.results):
                for node in self.nodes:
                    self._finish(
                        NodeResult(node, SKIPPED, "Skipped, since an on-run-start hook failed.")
                    )
            else:
                self._schedule(self._execute, self._finish_built)
        finally:
            self._record(lambda: self._log.save(self.results))
        if end:
            self._run_hooks(end, end_of_run_names(self.results))

    def compile(self) -> None:
        self._announce(self.nodes)
        self._schedule(self._compile, self._finish)

    def clone(self) -> None:
        self._announce(self.nodes)
        interruptibly(self.runtime.warehouse, self._create_schemas)
        try:
            self._schedule(self._clone, self._finish)
        finally:
            cloned = [result.node for result in self.results if result.details.get("cloned")]
            record = BuiltRecord(self.runtime.inputs.root, self.runtime.warehouse.target)
            self._record(lambda: record.forget(cloned))

    def _announce(self, nodes: Sequence[Node]) -> None:
        self.runtime.selected = [node.unique_id for node in self.nodes]
        self.runtime.reporter.emit(RunStarted(self.runtime.warehouse.target, tuple(nodes)))

    def _schedule(
        self, work: Callable[[Node], NodeResult], finish: Callable[[NodeResult], None]
    ) -> None:
        runtime = self.runtime
        threads = runtime.options.threads or runtime.warehouse.target.threads
        Scheduler(self.nodes, self.waits, finish).run(
            functools.partial(self._attempt, work),
            runtime.warehouse,
            threads,
            bool(runtime.options.fail_fast),
        )

    def _finish(self, result: NodeResult) -> None:
        result = replace(result, target=str(self.runtime.warehouse.target))
        self.results.append(result)
        self._done.add(result.node.unique_id)
        self.runtime.reporter.emit(NodeFinished(result))

    def _finish_built(self, result: NodeResult) -> None:
        if result.failed or not result.node.is_ephemeral:
            self._finish(result)

    def _attempt(self, work: Callable[[Node], NodeResult], node: Node) -> NodeResult:
        reporter = self.runtime.reporter
        reporter.emit(NodeStarted(node))
        started_at, start = datetime.now(UTC), time.perf_counter()
        try:
            if node.problem:
                raise node.problem.at()
            result = work(node)
        except Exception as raised:  # whatever it is, the other nodes must go on
            error = raised if isinstance(raised, SqlmagicError) else SqlmagicError(repr(raised))
            error = error if error.places else error.at(place_of(self.runtime.inputs, node))
            # For a source, `error` means that it is too old.
            result = NodeResult(
                node,
                RUNTIME_ERROR if node.resource_type == SOURCE else ERROR,
                str(error),
                unknown=error.unknown,
                details={
                    "stage": "Database" if isinstance(error, WarehouseError) else "Compilation"
                },
            )
        return replace(
            result,
            message=result.message and reporter.redact(result.message),
            started_at=started_at,
            seconds=time.perf_counter() - start,
            thread=threading.current_thread().name,
        )

    def _compile(self, node: Node) -> NodeResult:
        with self.runtime.lazy_connection(rehearsal=True) as connect:
            compiled = compile_node(self.runtime, node, connect)
        self._write(compiled)
        return NodeResult(node, SUCCESS, compiled_code=compiled.sql)

    def _clone(self, node: Node) -> NodeResult:
        with self.runtime.connection(node) as connection:
            return clone(RunScope(self.runtime, node, lambda: connection, PLAIN))

    def _execute(self, node: Node) -> NodeResult:
        if node.is_ephemeral:
            return self._compile(node)
        if node.resource_type in (EXPOSURE, SAVED_QUERY):
            return NodeResult(node, NO_OP)
        with self.runtime.connection(node) as connection:
            result = self._execute_on(connection, node)
            return replace(result, details=result.details | connection.usage.details)

    def _execute_on(self, connection: Connection, node: Node) -> NodeResult:
        if node.resource_type == UNIT_TEST:
            return run_unit_test(self.runtime, node, lambda: connection)
        if node.resource_type == SOURCE:
            return check_freshness(RunScope(self.runtime, node, lambda: connection, PLAIN))
        if node.resource_type == TEST:
            return self._with_sql(compile_node(self.runtime, node, lambda: connection), run_test)
        # Held while compiling, since `is_incremental()` must still be true when the SQL runs.
        with connection.lock(node.relation):
            compiled = compile_node(self.runtime, node, lambda: connection)
            return self._with_sql(compiled, self._materialize)

    def _with_sql(self, compiled: Compiled, work: Callable[[Compiled], NodeResult]) -> NodeResult:
        try:
            with compiled.blamed(), self._log.watching(compiled):
                return replace(work(compiled), compiled_code=compiled.sql)
        except MissingRelationError as error:
            raise _with_unbuilt_parent(error, compiled) from None
        finally:
            self._write(compiled)

    def _materialize(self, compiled: Compiled) -> NodeResult:
        refuse_replacing_source(compiled.scope, self._source_places)
        with as_query(compiled) as query:
            outcome = materialize(query, self._rebuilt_later, hooks=self.hooks)
        return NodeResult(compiled.node, SUCCESS, str(outcome), rows_affected=outcome.rows)

    @functools.cached_property
    def _source_places(self) -> set[tuple[str, str, str]]:
        return source_places(self.runtime.inputs, (n for n in self.nodes if n.has_relation))

    def _rebuilt_later(self, relation: Relation) -> bool:
        waiting = (
            n for n in self._by_relation.get(relation.key, ()) if n.unique_id not in self._done
        )
        return any(not (relation.is_table and self._keeps_rows(node)) for node in waiting)

    def _keeps_rows(self, node: Node) -> bool:
        return node.resource_type == SNAPSHOT or (
            node.materialized == "incremental" and not self._asks(node, "should_full_refresh")
        )

    def _asks(self, node: Node, macro: str) -> bool:
        """If the macro fails, the node meets that error again when it runs."""
        with contextlib.suppress(SqlmagicError), self.runtime.lazy_connection() as connect:
            return bool(RunScope(self.runtime, node, connect, PLAIN).call(macro))
        return False

    @functools.cached_property
    def _by_relation(self) -> dict[tuple[str, str], list[Node]]:
        nodes: dict[tuple[str, str], list[Node]] = {}
        for node in filter(self._writes, self.nodes):
            nodes.setdefault(node.relation.key, []).append(node)
        return nodes

    def _writes(self, node: Node) -> bool:
        if node.resource_type == TEST:
            return self._asks(node, "should_store_failures")
        return node.has_relation and node.resource_type != SOURCE and not node.problem

    def _write(self, compiled: Compiled) -> None:
        if self.folder is None:
            return
        unwritten = (p for p in compiled.inlined if p.node.unique_id not in self.compiled_sql)
        for each in (*map(compiled.standalone, unwritten), compiled):
            self.compiled_sql[each.node.unique_id] = sql = each.sql
            self.folder.write_sql("compiled", each.node, sql)
        self.folder.write_sql(
            "run", compiled.node, "".join(f"{sql};\n" for sql in compiled.scope.written)
        )

    def _create_schemas(self) -> None:
        """Also shows, once and before any node starts, that the warehouse can be reached."""
        schemas = {
            n.relation.without_identifier() for same in self._by_relation.values() for n in same
        }
        with self.runtime.warehouse.connection() as connection:
            scope = RunScope(
                self.runtime, query_node(self.runtime.inputs, ""), lambda: connection, PLAIN
            )
            for schema in sorted(schemas, key=str):
                try:
                    scope.call("create_schema", schema)
                except SqlmagicError as error:  # only its own nodes will fail
                    if connection.cancelled or isinstance(error, UnreachableError):
                        raise
                    self.runtime.reporter.say(f"Cannot create the schema {schema}: {error}", "warn")

    def _run_hooks(self, hooks: Sequence[Node], names: Mapping[str, Any]) -> None:
        """On one connection: a hook may count on the `set` or the `begin` of the one before."""

        def execute(hook: Node) -> NodeResult:
            connection = connect()
            with self.runtime.labelled(connection, hook), connection.using(shares_settings=True):
                compiled = compile_node(self.runtime, hook, connect, names=names)
                self._write(compiled)
                connection.execute(compiled.scope.runnable(compiled.body))
            return NodeResult(hook, SUCCESS, "hook", compiled_code=compiled.body)

        failed, skipped = False, "Skipped, since an earlier hook failed."
        with self.runtime.lazy_connection() as connect:
            for hook in hooks:
                if failed:
                    self._finish(NodeResult(hook, SKIPPED, skipped))
                else:
                    attempt = functools.partial(self._attempt, execute, hook)
                    self._finish(interruptibly(self.runtime.warehouse, attempt))
                    failed = self.results[-1].failed

    def _record(self, write: Callable[[], None]) -> None:
        try:
            write()
        except (OSError, SqlmagicError) as error:
            self.runtime.reporter.say(f"What was built could not be recorded: {error}", "warn")


def _with_unbuilt_parent(error: MissingRelationError, compiled: Compiled) -> SqlmagicError:
    """The commonest cause of a missing table, which the warehouse cannot know."""
    node, scope = compiled.node, compiled.scope
    with contextlib.suppress(SqlmagicError):
        for parent in links(scope.inputs, node).parents:
            is_named = parent.resource_type in REFERABLE and parent.has_relation
            if is_named and not scope.connection().find(parent.relation):
                hint = f"'{parent.label}' has not been built. Try: %dbt build +{parent.label}"
                return error.changed(message=error.message.splitlines()[0], hint=hint)
    return error
