"""What the verbs that return rows have in common."""

import copy
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from sqlmagic_models.adapters.dialect import Dialect
from sqlmagic_models.commands.call import Call
from sqlmagic_models.commands.options import value
from sqlmagic_models.commands.outcomes import Outcome, Plan, Rows
from sqlmagic_models.compilation.compiler import Compiled
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.memo import same
from sqlmagic_models.core.nodes import ANALYSIS, SEED, Node
from sqlmagic_models.core.wording import counted
from sqlmagic_models.data import frames
from sqlmagic_models.execution.preview import previewing
from sqlmagic_models.execution.rows import (
    PREVIEW_ROWS,
    RowLimits,
    Variables,
    node_rows,
    scratch_rows,
)
from sqlmagic_models.parsing.file_nodes import query_node
from sqlmagic_models.services.authoring.journal import Journal
from sqlmagic_models.services.authoring.named_queries import NamedQuery, look_up
from sqlmagic_models.services.authoring.table_references import call_for
from sqlmagic_models.services.authoring.undefined_names import names_in
from sqlmagic_models.sql import sql_text
from sqlmagic_models.sql.side_effects import is_plain_query

if TYPE_CHECKING:
    import pyarrow as pa

# What `explain` gives is a drawing, which a DataFrame would cut short.
_PLAN_COLUMNS = (["explain_key", "explain_value"], ["QUERY PLAN"])


class NotAQueryError(SqlmagicError):
    """An analysis has no rows to show. It is still sound, since dbt only ever compiles it."""


def _limit(call: Call) -> int | None:
    """None stands for all rows."""
    limit: int = call.options.get("limit", -1)
    return None if limit < 0 else limit


def extent(call: Call) -> RowLimits:
    return RowLimits(None if call["out"] else _limit(call), call["max_rows"])


def preview_node(call: Call, node: Node) -> pa.Table:
    return preview_with_sql(call, node)[0]


def preview_with_sql(
    call: Call, node: Node, check: Callable[[Compiled], None] = lambda _: None
) -> tuple[pa.Table, str]:
    """The SQL is what gave the rows, so parents that are behind are inlined in it."""

    def rows(compiled: Compiled) -> tuple[pa.Table, str]:
        sql = "" if node.resource_type == SEED or node.is_python else compiled.sql
        if node.resource_type == ANALYSIS and not _is_one_query(sql, compiled.scope.dialect):
            raise NotAQueryError(f"It is not one query, so it was not run. It compiles to:\n{sql}")
        check(compiled)
        return node_rows(compiled, extent(call), call.frontend.namespace), sql

    return previewing(call.runtime, node, rows)


def _is_one_query(sql: str, dialect: Dialect) -> bool:
    statements = sql_text.statements(sql, dialect)
    return len(statements) == 1 and is_plain_query(statements[0], dialect)


def reading_node(call: Call, node: Node) -> Node:
    """A query for all the rows of a model, seed, snapshot or source."""
    return query_node(call.inputs, f"select * from {{{{ {call_for(node)} }}}}")


def _variables(call: Call, reads: dict[str, NamedQuery]) -> Variables:
    """Each that a query reads is put in `reads`."""
    queries, namespace = call.workspace.queries, call.frontend.namespace

    def has(name: str) -> bool:
        return frames.is_frame(namespace[name]) if name in namespace else name in queries

    def read(name: str) -> pa.Table:
        found = look_up(name, queries, namespace)
        assert found
        reads[name] = found
        return found.readable(call.target.type)

    return Variables(has, read, Journal(call.workspace.root).promoted, bool(call["out"]))


def own_vars(call: Call) -> dict[str, Any]:
    """Those that the command does not get from how the project was opened."""
    standing = call.workspace.defaults.get("vars") or {}
    given = call["vars"] or {}
    return {k: v for k, v in given.items() if k not in standing or not same(standing[k], v)}


def scratch_query(call: Call, sql: str) -> Outcome:
    runtime, node = call.runtime, query_node(call.inputs, sql)
    runtime.strict[node.file] = names_in(sql)
    reads: dict[str, NamedQuery] = {}
    table = previewing(
        runtime,
        node,
        lambda compiled: scratch_rows(compiled, extent(call), _variables(call, reads)),
        rehearsal=not call["write"],
    )
    if table is None:
        undone = "" if call["write"] else " Nothing was changed: that takes --write."
        call.say(f"Done on {call.target}, with no rows to show.{undone}")
        if call["out"]:
            message = f"`{call['out']}` was not set, since the statement gave no rows."
            raise SqlmagicError(message, hint="Leave out -o.")
        return Outcome()
    if table.column_names in _PLAN_COLUMNS and not call["out"]:
        call.say(f"The plan on {call.target}.")
        return Plan("\n".join(map(str, table.columns[-1].to_pylist())))
    if name := call["out"]:
        chosen = {key: call[key] for key in ("target", "profile", "profiles_dir") if call[key]}
        call.workspace.queries[name] = NamedQuery(
            name, table, sql, reads, call.target.type, copy.deepcopy(own_vars(call)), chosen
        )
    return shown(call, table)


def shown(call: Call, table: pa.Table) -> Rows:
    """Says how many rows there are, and whether they are all of them."""
    limit, count = _limit(call), table.num_rows
    rows = counted(count, "row")
    if limit is not None and count > limit:
        first = f"{limit:,} of {rows}" if call["out"] else counted(limit, "row")
        rows = f"Preview: the first {first}"
    bound = f" All are in `{call['out']}`." if call["out"] else ""
    call.say(f"{rows}, on {call.target}.{bound}")
    return Rows(table.slice(0, limit), table if call["out"] else None)


def limit_option(default: int = PREVIEW_ROWS) -> click.Option:
    return value(
        "--limit",
        type=int,
        default=default,
        show_default=True,
        metavar="N",
        help="How many rows to show; -1 for all.",
    )
