"""Fetching rows: a first few for a preview, or all of them up to a limit."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sqlmagic_models import frames, sqltext
from sqlmagic_models.compilation.compiler import Compiled
from sqlmagic_models.errors import SqlmagicError, WarehouseError
from sqlmagic_models.execution.effects import change_made_by, is_plain_query
from sqlmagic_models.execution.stand_ins import stand_in
from sqlmagic_models.nodes import SEED
from sqlmagic_models.relations import quote
from sqlmagic_models.table_names import table_names
from sqlmagic_models.warehouses import Connection
from sqlmagic_models.warehouses.base import retyping

if TYPE_CHECKING:
    import pyarrow as pa

PREVIEW_ROWS = 100
MAX_ROWS = 5_000_000

_SQL_TYPES = b"sqlmagic_types"
_MISSING_TABLE = re.compile(r'(?:Table with name|relation) "?(.+?)"? does not exist')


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
        return fetch(connection, f"select * from {stand_in(compiled)}", extent)
    if not is_plain_query(compiled.statement):
        word = change_made_by(compiled.statement) or sqltext.first_word(compiled.statement)
        raise SqlmagicError(f"Expected a `select` query, but found `{word}`.")
    try:
        return fetch(connection, compiled.query, extent)
    except WarehouseError as error:
        missing = _MISSING_TABLE.search(error.message)
        for name, variable in _bare_names(compiled.body).items():
            is_missing = missing and missing[1].lower() == name.lower()
            if is_missing and frames.is_frame(namespace.get(variable)):
                raise error.changed(
                    message=f"'{variable}' is a DataFrame, which no other run could read.",
                    hint=f"Make it part of the project with `%dbt promote {variable}`,"
                    f" and select from {{{{ ref('{variable}') }}}}.",
                ) from None
        raise


@dataclass(frozen=True)
class Variables:
    """The notebook's frames, which a scratch query may read by name."""

    has: Callable[[str], bool]
    read: Callable[[str], pa.Table]
    # A table of one of these names was made from the variable, and so does not hide it.
    promoted: Callable[[], Collection[str]]
    # This query's result will be one of them.
    gains_result: bool = False


def scratch_rows(compiled: Compiled, extent: Extent, variables: Variables) -> pa.Table | None:
    """The rows of the last statement."""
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
        for name, variable in _bare_names(compiled.body).items():
            if not variables.has(variable):
                continue
            if _is_table(compiled, name) and variable not in variables.promoted():
                scope.say(f"Read the table {name}, not the DataFrame of that name.", "warn")
            else:
                exposed.enter_context(connection.expose(name, rows := variables.read(variable)))
                _restore_types(connection, name, rows)
        for number, sql in enumerate(runnable, 1):
            if number == len(runnable) and _gives_rows(sql):
                rows = fetch(connection, sql, extent)
                is_postgres = scope.runtime.warehouse.target.type == "postgres"
                if variables.gains_result and is_postgres and is_plain_query(sql):
                    types = [column.data_type for column in connection.describe(sql)]
                    rows = rows.replace_schema_metadata({_SQL_TYPES: json.dumps(types)})
                return rows
            connection.execute(sql)
    return None


def _restore_types(connection: Connection, name: str, rows: pa.Table) -> None:
    """Postgres gives json, uuid, enums and the like as text, and never casts them back itself."""
    if types := json.loads((rows.schema.metadata or {}).get(_SQL_TYPES, "[]")):
        columns = connection.describe(f"select * from {quote(name)}")
        for column, kind in zip(columns, types, strict=True):
            if column.dtype in ("text", "text[]") and kind not in (column.dtype, "record"):
                connection.execute(f"alter table pg_temp.{quote(name)} {retyping(column, kind)}")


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


def _bare_names(sql: str) -> dict[str, str]:
    """Each table with no schema, as it is spelled, by the name that the warehouse sees."""
    return {name.folded[0]: name.spelled[0] for name in table_names(sql) if len(name.parts) == 1}
