"""The names that a node's template has when it is compiled to be run."""

import functools
import re
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from sqlmagic_models.adapters.warehouse import Connection, Response
from sqlmagic_models.compilation.runtime import Connect, Runtime
from sqlmagic_models.compilation.runtime_adapter import AdapterResponse, RuntimeAdapter
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.events import Level
from sqlmagic_models.core.nodes import OPERATION, QUERY, SOURCE, Node, Ref, SourceRef
from sqlmagic_models.core.relations import CTE_PREFIX, Relation
from sqlmagic_models.parsing.node_dicts import sources_first
from sqlmagic_models.parsing.node_scope import NodeConfig, NodeScope
from sqlmagic_models.parsing.references import links, resolve
from sqlmagic_models.sql import sql_text
from sqlmagic_models.templating.helpers import Exceptions


@dataclass(frozen=True, slots=True)
class CompileOptions:
    """How a compilation differs from that of a plain build."""

    # For a preview: the models that are read as if they were ephemeral.
    inlined: Collection[str] = ()
    # As on a first build, whatever is in the warehouse.
    whole: bool = False
    # For a microbatch: parents with an `event_time` are cut down to this span.
    window: tuple[datetime, datetime] | None = None


class InspectedError(SqlmagicError):
    """A macro needs a parent in the warehouse, but it exists only as a CTE."""

    def __init__(self, parent: Node) -> None:
        super().__init__(
            f"A macro inspects '{parent.name}', which is ephemeral and so not in the warehouse.",
            hint="Make it a view or a table.",
        )
        self.parent = parent


def cte_of(node: Node) -> Relation:
    return node.relation.cte(str(node.relation.identifier) if node.is_ephemeral else node.label)


class RunScope(NodeScope):
    jinja_execute = True

    def __init__(
        self, runtime: Runtime, node: Node, connect: Connect, compile_options: CompileOptions
    ) -> None:
        super().__init__(runtime.inputs, node)
        self.runtime = runtime
        self.compile_options = compile_options
        # Set while a project's own materialization runs, which decides when to begin and commit.
        self.transactions: ExitStack | None = None
        self.inlined: dict[str, Node] = {}
        # Parents that are read through a filter: the query of each, by the name of its CTE.
        self.filtered: dict[str, str] = {}
        # The name of the table that each of those CTEs stands in for.
        self.renamed: dict[str, str] = {}
        self.written: list[str] = []
        self._connect = connect

    def connection(self) -> Connection:
        return self._connect()

    def execute(self, sql: str, auto_begin: bool) -> Response:
        """Run what a template sends."""
        connection = self.connection()
        if auto_begin and self.transactions is not None and not connection.in_transaction:
            self.transactions.enter_context(connection.transaction())
        return connection.execute(sql)

    def commit(self) -> None:
        if self.transactions is not None:
            self.transactions.close()

    @functools.cached_property
    def existing(self) -> Relation | None:
        """The node's relation, as it was before this build."""
        return self.connection().find(self.node.relation)

    def builds_incrementally(self) -> bool:
        if self.node.materialized != "incremental" or self.compile_options.whole:
            return False
        return not self.call("should_full_refresh") and bool(
            self.existing and self.existing.is_table
        )

    def runnable(self, sql: str) -> str:
        """SQL from a macro or hook, which does not have the CTEs that the model's own SQL gets."""
        for parent in self.inlined.values():
            if _mentions(sql, cte_of(parent).render()):
                raise InspectedError(parent)
        used = {name: query for name, query in self.filtered.items() if _mentions(sql, name)}
        if used and sql_text.is_query(sql, self.dialect):
            return sql_text.with_ctes(sql, used, self.dialect)
        for name, query in used.items():
            sql = sql.replace(name, f"({query}) as {name}")
        return sql

    def relation_of(self, reference: Ref | SourceRef) -> Relation:
        parent = resolve(self.inputs, self.package, reference)
        self._require_declared(reference, parent)
        if parent.problem:
            raise parent.problem.changed(
                message=f"'{parent.name}' is broken: {parent.problem.message}"
            )
        if parent.is_ephemeral or parent.unique_id in self.compile_options.inlined:
            self.inlined[parent.unique_id] = parent
            return self.read_as(parent, self._read(parent, cte_of(parent)))
        relation = self.runtime.relation(parent, self.connection)
        return self.read_as(parent, self._read(parent, relation))

    def read_as(self, parent: Node, relation: Relation) -> Relation:
        if CTE_PREFIX in str(relation) and not parent.is_ephemeral:
            self.renamed[str(relation)] = str(parent.relation.identifier)
        return relation

    def _read(self, parent: Node, relation: Relation) -> Relation:
        if not (condition := self._filter(parent)):
            return relation
        # A CTE, unlike a subquery, works whether or not the model gives it an alias.
        name = relation.cte(f"{len(self.filtered)}_{relation.identifier}"[:40]).render()
        query = f"select * from {relation} where {condition}"
        name = next((known for known, same in self.filtered.items() if same == query), name)
        self.filtered[name] = query
        return replace(relation, stand_in=name)

    def _filter(self, parent: Node) -> str | None:
        if self.runtime.options.empty and self.node.has_relation:
            return "false"
        event_time = parent.config.get("event_time")
        sample = self.runtime.sample if self.node.has_relation else None
        spans = [span for span in (self.compile_options.window, sample) if span and event_time]
        return " and ".join(self.dialect.within(str(event_time), span) for span in spans) or None

    def _require_declared(self, reference: Ref | SourceRef, parent: Node) -> None:
        if reference in self.node.references or self.node.resource_type in (OPERATION, QUERY):
            return
        if parent.resource_type == SOURCE or parent.unique_id == self.node.unique_id:
            return
        if all(
            parent.unique_id != known.unique_id for known in links(self.inputs, self.node).parents
        ):
            raise SqlmagicError(
                f"ref('{parent.name}') is reached only at run time, so the DAG does not have it.",
                hint=f"Add the line: -- depends_on: {{{{ ref('{parent.name}') }}}}",
            )

    def say(self, text: str, level: Level) -> None:
        self.runtime.reporter.say(text, level)

    @property
    def jinja_exceptions(self) -> Exceptions:
        usual = super().jinja_exceptions
        is_strict = self.runtime.options.warn_error
        return Exceptions(usual.raise_compiler_error) if is_strict else usual

    @property
    def jinja_adapter(self) -> RuntimeAdapter:
        return self.plugin.version_of(RuntimeAdapter)(self, *self.adapter_arguments())

    @property
    def jinja_config(self) -> NodeConfig:
        return NodeConfig(self, self.node.config, lambda _: None)

    @functools.cached_property
    def jinja_model(self) -> dict[str, Any]:
        model = super().jinja_model
        parents = links(self.inputs, self.node).parents
        model["depends_on"]["nodes"] = sources_first(parent.unique_id for parent in parents)
        if window := self.compile_options.window:
            identifier = window[0].strftime(
                "%Y%m%dT%H" if model["config"]["batch_size"] == "hour" else "%Y%m%d"
            )
            model["batch"] = {
                "id": identifier,
                "event_time_start": window[0],
                "event_time_end": window[1],
            }
        return model

    @property
    def jinja_defer_relation(self) -> Relation | None:
        return self.runtime.state.relation(self.node) if self.runtime.state else None

    @property
    def jinja_graph(self) -> dict[str, Any]:
        return self.runtime.graph

    @property
    def jinja_selected_resources(self) -> list[str]:
        return list(self.runtime.selected)

    def jinja_write(self, payload: str) -> str:
        self.written.append(payload)
        return ""

    def jinja_store_raw_result(
        self,
        name: str,
        message: str | None = None,
        code: str | None = None,
        rows_affected: int | None = None,
        agate_table: Any = None,
    ) -> str:
        response = AdapterResponse(str(message), code, rows_affected)
        return self.jinja_store_result(name, response, agate_table)


def _mentions(sql: str, name: str) -> bool:
    """Whether `sql` reads this CTE, and does not itself define it."""
    return (
        name in sql
        and f"{name} as (\n" not in sql
        and bool(re.search(rf"{re.escape(name)}(?!\w)", sql))
    )
