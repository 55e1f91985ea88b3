"""Fetching rows: a first few for a preview, or all of them up to a limit."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sqlmagic_models.adapters.dialect import Dialect
from sqlmagic_models.adapters.errors import MissingRelationError
from sqlmagic_models.adapters.warehouse import Connection
from sqlmagic_models.compilation.compiler import Compiled
from sqlmagic_models.core.errors import SqlmagicError, WarehouseError
from sqlmagic_models.core.nodes import SEED
from sqlmagic_models.core.relations import Relation, quote
from sqlmagic_models.data import frames
from sqlmagic_models.execution.temporary_nodes import stand_in
from sqlmagic_models.sql import sql_text
from sqlmagic_models.sql.side_effects import change_made_by, is_plain_query
from sqlmagic_models.sql.table_names import table_names

if TYPE_CHECKING:
    import pyarrow as pa

PREVIEW_ROWS = 100
MAX_ROWS = 5_000_000


@dataclass(frozen=True, slots=True)
class RowLimits:
    """How many rows are wanted."""

    limit: int | None = None  # more than this are left out
    max_rows: int = MAX_ROWS  # with no limit, more than this are refused; 0 allows any number


def fetch(connection: Connection, statement: str, extent: RowLimits) -> pa.Table:
    """Fetch a statement's rows. One row past the limit is kept, to show that there are more."""
    with _bounded(connection, extent) as count:
        if count is not None and is_plain_query(statement, connection.dialect):
            statement = connection.limited(statement, count)
        table = connection.fetch(statement)
        connection.refuse_too_many(table.num_rows)
    return table


def relation_rows(connection: Connection, relation: Relation, extent: RowLimits) -> pa.Table:
    """Fetch a relation's rows, with no query if the warehouse can list them directly."""
    with _bounded(connection, extent) as count:
        if (table := connection.list_rows(relation, count)) is not None:
            connection.refuse_too_many(table.num_rows)
            return table
    return fetch(connection, f"select * from {relation}", extent)


@contextmanager
def _bounded(connection: Connection, extent: RowLimits) -> Iterator[int | None]:
    """Apply `max_rows` to the block, and yield how many rows to ask for."""
    max_rows = (extent.max_rows or None) if extent.limit is None else None
    bound = max_rows if extent.limit is None else extent.limit
    with connection.using(max_rows=max_rows):
        yield None if bound is None else bound + 1


def node_rows(compiled: Compiled, extent: RowLimits, namespace: Mapping[str, Any]) -> pa.Table:
    connection, node = compiled.scope.connection(), compiled.node
    if node.resource_type == SEED:
        return fetch(connection, f"select * from {stand_in(compiled)}", extent)
    statement, dialect = compiled.statement, connection.dialect
    if not is_plain_query(statement, dialect):
        word = change_made_by(statement, dialect) or sql_text.first_word(statement, dialect)
        raise SqlmagicError(f"Expected a `select` query, but found `{word}`.")
    try:
        return fetch(connection, compiled.query, extent)
    except MissingRelationError as error:
        for name, variable in _bare_names(compiled.body, dialect).items():
            if error.name.lower() == name.lower() and frames.is_frame(namespace.get(variable)):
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


def scratch_rows(compiled: Compiled, extent: RowLimits, variables: Variables) -> pa.Table | None:
    """Run a scratch query, and return the rows of its last statement."""
    connection, scope = compiled.scope.connection(), compiled.scope
    dialect = connection.dialect
    statements = sql_text.statements(compiled.body, dialect)
    changes = map(connection.change_made_by, statements)
    if connection.rehearsing and (change := next(filter(None, changes), "")):
        raise SqlmagicError(
            f"A scratch query changes nothing, so it does not run `{change}`.",
            hint="Add --write to run it.",
        )
    # Prepare them all before running any, since an unbuilt parent restarts the whole query.
    runnable = [
        compiled.with_parents(sql) if is_plain_query(sql, dialect) else scope.runnable(sql)
        for sql in statements
    ]
    with connection.using(reads_working_folder=True), ExitStack() as stack:
        for name, variable in _bare_names(compiled.body, dialect).items():
            if not variables.has(variable):
                continue
            if _is_table(compiled, name) and variable not in variables.promoted():
                scope.say(f"Read the table {name}, not the DataFrame of that name.", "warn")
            else:
                stack.enter_context(connection.expose(name, variables.read(variable)))
        if not connection.capabilities.sessions and len(runnable) > 1:
            # Variables and transactions would end with each statement, so all go together.
            *earlier, last = runnable
            if is_plain_query(last, dialect):
                header = (*connection.options.header, "".join(f"{sql};" for sql in earlier))
                stack.enter_context(connection.using(header=header))
                runnable = [last]
            else:
                runnable = [";".join(runnable)]
        for number, sql in enumerate(runnable, 1):
            if number == len(runnable) and connection.gives_rows(sql):
                rows = fetch(connection, sql, extent)
                if variables.gains_result and is_plain_query(sql, dialect):
                    return connection.with_types(rows, sql)
                return rows
            connection.execute(sql)
    return None


def _is_table(compiled: Compiled, name: str) -> bool:
    if compiled.scope.dialect.needs_schema:
        return False
    # Use another connection, since an error would end the open transaction.
    with compiled.scope.runtime.warehouse.connection() as connection:
        try:
            return bool(connection.describe(f"select * from {quote(name)}"))
        except WarehouseError:
            return False


def _bare_names(sql: str, dialect: Dialect) -> dict[str, str]:
    """Map the warehouse's name for each table with no schema to its spelling in the SQL."""
    names = table_names(sql, dialect)
    return {name.folded[0]: name.spelled[0] for name in names if len(name.parts) == 1}
