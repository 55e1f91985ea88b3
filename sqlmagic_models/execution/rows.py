"""Fetching rows: a first few for a preview, or all of them up to a limit."""

from __future__ import annotations

import os
import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sqlmagic_models import frames, sqltext
from sqlmagic_models.compilation.compiler import Compiled
from sqlmagic_models.errors import SqlmagicError, WarehouseError
from sqlmagic_models.execution.effects import change_made_by, is_plain_query
from sqlmagic_models.execution.materializations.seed import seed_of
from sqlmagic_models.nodes import SEED
from sqlmagic_models.parsing.packages import resource_folders, root_name
from sqlmagic_models.relations import Relation, quote
from sqlmagic_models.warehouses import Connection

if TYPE_CHECKING:
    import pyarrow as pa

PREVIEW_ROWS = 100
MAX_ROWS = 5_000_000

_MISSING_TABLE = re.compile(r'(?:Table with name|relation) "?(.+?)"? does not exist')
_BEFORE_TABLE = frozenset(
    {"from", "join", "pivot", "unpivot", "describe", "summarize", "table", "using"}
)
_AFTER_TABLES = frozenset(
    {"select", "where", "group", "order", "having", "qualify", "window", "limit"}
)


@dataclass(frozen=True, slots=True)
class Extent:
    """How many rows are wanted."""

    limit: int | None = None  # more than this are left out
    max_rows: int = MAX_ROWS  # with no limit, more than this are refused; 0 allows any number


def fetch(connection: Connection, statement: str, extent: Extent) -> pa.Table:
    """With a limit, one row more than it, which shows that there are more."""
    bound = (extent.max_rows or None) if extent.limit is None else extent.limit
    if bound is not None and is_plain_query(statement):
        statement = f"select * from {sqltext.enclosed(statement)} as preview limit {bound + 1}"
    table = connection.fetch(statement)
    if extent.limit is None and bound is not None and table.num_rows > bound:
        raise SqlmagicError(
            f"The result has more than {bound:,} rows.",
            hint="Lift the limit with --max-rows N, or --max-rows 0 for none.",
        )
    return table


def node_rows(compiled: Compiled, extent: Extent, namespace: Mapping[str, Any]) -> pa.Table:
    connection, node = compiled.scope.connection(), compiled.node
    if node.resource_type == SEED:
        return _seed_rows(compiled, extent)
    if not is_plain_query(compiled.statement):
        word = change_made_by(compiled.statement) or sqltext.first_word(compiled.statement)
        raise SqlmagicError(f"Expected a `select` query, but found `{word}`.")
    try:
        return fetch(connection, compiled.query, extent)
    except WarehouseError as error:
        missing = _MISSING_TABLE.search(error.message)
        for name, variable in _frames_named(compiled.body, namespace).items():
            if missing and missing[1].lower() == name.lower():
                raise error.changed(
                    message=f"'{variable}' is a DataFrame, which no other run could read.",
                    hint=_how_to_seed(compiled, variable),
                ) from None
        raise


def _how_to_seed(compiled: Compiled, variable: str) -> str:
    inputs = compiled.scope.inputs
    folder = next(iter(resource_folders(inputs, root_name(inputs), SEED)), "seeds")
    path = os.path.relpath(inputs.root / folder / f"{variable}.csv")
    return (
        f"Make it a seed with {variable}.to_csv({path!r}, index=False),"
        f" and select from {{{{ ref('{variable}') }}}}."
    )


def _seed_rows(compiled: Compiled, extent: Extent) -> pa.Table:
    """Through a temporary table, so that the warehouse types it as it would the real one."""
    connection, seed = compiled.scope.connection(), seed_of(compiled.scope.inputs, compiled.node)
    for note in seed.notes:
        compiled.scope.say(note, "warn")
    table = Relation(identifier=f"sqlmagic_{uuid.uuid4().hex}")
    columns = (f"{quote(name)} {kind}" for name, kind in zip(seed.names, seed.types, strict=True))
    connection.execute(f"create temporary table {table} ({', '.join(columns)})")
    connection.load(table, seed.rows)
    return fetch(connection, f"select * from {table}", extent)


def scratch_rows(
    compiled: Compiled, extent: Extent, namespace: Mapping[str, Any]
) -> pa.Table | None:
    """The rows of the last statement. The SQL may read the DataFrames in `namespace`."""
    connection, scope = compiled.scope.connection(), compiled.scope
    connection.reads_working_folder = True
    statements = sqltext.statements(compiled.body)
    if connection.rehearsing and (
        change := next(filter(None, map(change_made_by, statements)), "")
    ):
        raise SqlmagicError(
            f"A scratch query changes nothing, so it does not run `{change}`.",
            hint="Add --write to run it.",
        )
    # Before any runs: one that needs a parent built makes the whole query start again.
    runnable = [
        compiled.with_parents(sql) if is_plain_query(sql) else scope.runnable(sql)
        for sql in statements
    ]
    with ExitStack() as exposed:
        for name, variable in _frames_named(compiled.body, namespace).items():
            if _is_table(compiled, name):
                scope.say(f"Read the table {name}, not the DataFrame of that name.", "warn")
            else:
                exposed.enter_context(
                    connection.expose(name, frames.to_arrow(variable, namespace[variable]))
                )
        for number, sql in enumerate(runnable, 1):
            if number == len(runnable) and _gives_rows(sql):
                return fetch(connection, sql, extent)
            connection.execute(sql)
    return None


def _gives_rows(statement: str) -> bool:
    is_plan = sqltext.first_word(statement) == "explain"
    return is_plan or is_plain_query(statement) or not change_made_by(statement)


def _is_table(compiled: Compiled, name: str) -> bool:
    # On a connection of its own, since the error would end a transaction.
    with compiled.scope.runtime.warehouse.connection() as connection:
        try:
            return bool(connection.describe(f"select * from {quote(name)}"))
        except WarehouseError:
            return False


def _frames_named(sql: str, namespace: Mapping[str, Any]) -> dict[str, str]:
    """The variable of each DataFrame that `sql` reads, by the name that the warehouse sees."""
    found = {}
    for word in _table_names(sql):
        variable = word.strip('"')
        if frames.is_frame(namespace.get(variable)):
            found[word.lower() if word == variable else variable] = variable
    return found


def _table_names(sql: str) -> Iterator[str]:
    words = ["", *(token[0] for token in sqltext.tokens(sql)), ""]
    among_tables = [False]  # for each open bracket
    for before, word, after in zip(words, words[1:], words[2:], strict=False):
        follows = before.lower() in _BEFORE_TABLE or (before in (",", "(") and among_tables[-1])
        if follows and after not in (".", "("):
            yield word
        if word == "(":
            among_tables.append(follows)
        elif word == ")" and len(among_tables) > 1:
            among_tables.pop()
        elif word.lower() == "from" or word.lower() in _AFTER_TABLES:
            among_tables[-1] = word.lower() == "from"
