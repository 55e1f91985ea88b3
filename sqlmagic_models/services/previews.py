"""What the services that return rows have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sqlmagic_models.adapters.dialect import Dialect
from sqlmagic_models.compilation.compiler import Compiled
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.memo import same
from sqlmagic_models.core.nodes import ANALYSIS, SEED, Node
from sqlmagic_models.core.wording import counted
from sqlmagic_models.execution.preview import previewing
from sqlmagic_models.execution.rows import MAX_ROWS, RowLimits, node_rows
from sqlmagic_models.parsing.file_nodes import query_node
from sqlmagic_models.services.authoring.table_references import call_for
from sqlmagic_models.services.outcomes import Rows
from sqlmagic_models.services.task import Task
from sqlmagic_models.sql import sql_text
from sqlmagic_models.sql.side_effects import is_plain_query

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, kw_only=True)
class RowsRequest:
    # How many rows to show; -1 for all.
    limit: int = -1
    # With no limit, a larger result is refused; 0 allows any.
    max_rows: int = MAX_ROWS
    # A name for all the rows, however few are shown.
    out: str | None = None

    @property
    def shown_rows(self) -> int | None:
        return None if self.limit < 0 else self.limit

    @property
    def limits(self) -> RowLimits:
        return RowLimits(None if self.out else self.shown_rows, self.max_rows)


class NotAQueryError(SqlmagicError):
    """An analysis has no rows to show. It is still sound, since dbt only ever compiles it."""


def preview_with_sql(
    task: Task, request: RowsRequest, node: Node, check: Callable[[Compiled], None] = lambda _: None
) -> tuple[pa.Table, str]:
    """The SQL is what gave the rows, so parents that are behind are inlined in it."""

    def rows(compiled: Compiled) -> tuple[pa.Table, str]:
        sql = "" if node.resource_type == SEED or node.is_python else compiled.sql
        if node.resource_type == ANALYSIS and not _is_one_query(sql, compiled.scope.dialect):
            raise NotAQueryError(f"It is not one query, so it was not run. It compiles to:\n{sql}")
        check(compiled)
        return node_rows(compiled, request.limits, task.frontend.namespace), sql

    return previewing(task.runtime, node, rows)


def _is_one_query(sql: str, dialect: Dialect) -> bool:
    statements = sql_text.statements(sql, dialect)
    return len(statements) == 1 and is_plain_query(statements[0], dialect)


def reading_node(task: Task, node: Node) -> Node:
    """A query for all the rows of a model, seed, snapshot or source."""
    return query_node(task.inputs, f"select * from {{{{ {call_for(node)} }}}}")


def accumulates(task: Task, node: Node) -> bool:
    """Whether it is an incremental model whose next run adds to a table."""
    if node.materialized != "incremental":
        return False
    with task.runtime.warehouse.connection() as connection:
        return connection.find(node.relation) is not None


def own_vars(task: Task) -> dict[str, Any]:
    """The vars that the command does not get from how the project was opened."""
    standing = task.workspace.defaults.get("vars") or {}
    given = task.options.vars
    return {k: v for k, v in given.items() if k not in standing or not same(standing[k], v)}


def shown(task: Task, request: RowsRequest, table: pa.Table) -> Rows:
    """Says how many rows there are, and whether they are all of them."""
    limit, count = request.shown_rows, table.num_rows
    rows = counted(count, "row")
    if limit is not None and count > limit:
        first = f"{limit:,} of {rows}" if request.out else counted(limit, "row")
        rows = f"Preview: the first {first}"
    bound = f" All are in `{request.out}`." if request.out else ""
    task.say(f"{rows}, on {task.target}.{bound}")
    return Rows(table.slice(0, limit), table if request.out else None)
