"""What the engine asks of a warehouse."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from sqlmagic_models.adapters.dialect import Dialect
from sqlmagic_models.core.errors import SqlmagicError, WarehouseError
from sqlmagic_models.core.relations import Column, Relation
from sqlmagic_models.core.target import Target
from sqlmagic_models.sql import side_effects, sql_text

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, slots=True)
class Capabilities:
    # Settings, variables and temporary objects last from one statement to the next.
    sessions: bool = True
    # A transaction covers DDL. A warehouse where it does not overrides `Connection.transaction`.
    transactions: bool = True
    # A bare name is looked up in `current_schemas()`, and not only in the target's schema.
    search_path: bool = False
    unlogged_tables: bool = False
    # Even quoted names match whatever their letter case.
    folds_quoted_names: bool = False
    # Constraints can be added to a table that exists.
    adds_constraints: bool = False
    max_name_bytes: int | None = None
    # The digits after the point that a `numeric` with no size keeps, if it does not keep all.
    bare_numeric_scale: int | None = None


@dataclass(frozen=True, slots=True)
class StatementOptions:
    """What goes with a statement besides its text. A warehouse ignores what it cannot use."""

    # A comment for the warehouse's log. It holds no comment mark.
    comment: str = ""
    comment_first: bool = False
    labels: Mapping[str, Any] = field(default_factory=dict)
    # It is shown each text that `execute` and `fetch` send.
    echo: Callable[[str], None] | None = None
    # Where there are no sessions, the statements to send first. Each has its semicolon.
    header: tuple[str, ...] = ()
    # The config of the node that is being built, which may set a time-out, for example.
    node_config: Mapping[str, Any] = field(default_factory=dict)
    # A query that would process more is not run.
    max_bytes: int | None = None
    # A result with more is refused, if possible before it is downloaded.
    max_rows: int | None = None
    # Whether it may also read the files beside the notebook, as a scratch query does.
    reads_working_folder: bool = False
    # Whether a setting that applies to the whole database may reach other nodes.
    shares_settings: bool = False


@dataclass(frozen=True, slots=True)
class Response:
    """The outcome of a statement; `names` and `rows` are empty unless it returned rows."""

    message: str = "OK"
    rows_affected: int | None = None
    names: Sequence[str] = ()
    rows: Sequence[tuple[Any, ...]] = ()


@dataclass(frozen=True, slots=True)
class Estimate:
    """What a query would process, or how many rows the planner expects of it."""

    bytes: int | None = None
    rows: int | None = None
    # The bytes that the price is worked out from, which may be more than those processed.
    billed_bytes: int | None = None
    # Why the figure may be wrong.
    caveat: str = ""


@dataclass(slots=True)
class Usage:
    """What a connection's jobs have cost, on a warehouse that bills by the byte."""

    bytes_processed: int = 0
    # The job that processed most, or the last of several such.
    job_link: str = ""
    _most: int = 0

    def add(self, bytes_processed: int, job_link: str) -> None:
        self.bytes_processed += bytes_processed
        if bytes_processed >= self._most:
            self._most, self.job_link = bytes_processed, job_link

    @property
    def details(self) -> dict[str, Any]:
        """The entries to add to the `details` of a node's result."""
        used = {"bytes_processed": self.bytes_processed, "job_link": self.job_link}
        return used if self.job_link else {}


def retyping(column: Column, data_type: str) -> str:
    """Return the clause for `Connection.alter` that changes a column's type."""
    name = column.quoted
    return f"alter column {name} type {data_type} using cast({name} as {data_type})"


class Connection(ABC):
    """A connection for one thread. Outside `transaction`, each statement commits."""

    capabilities: ClassVar[Capabilities]
    dialect: ClassVar[Dialect]

    def __init__(self) -> None:
        self.in_transaction = False
        self.rehearsing = False
        self.cancelled = False
        self._options = StatementOptions()
        self.usage = Usage()

    @property
    def options(self) -> StatementOptions:
        return self._options

    @contextmanager
    def using(self, **options: Any) -> Iterator[None]:
        """These `StatementOptions` go with each statement of the block, and with no other."""
        outer, self._options = self._options, replace(self._options, **options)
        try:
            yield
        finally:
            self._options = outer

    def execute(self, sql: str) -> Response:
        """Run any number of statements, and give the outcome of the last."""
        self._refuse_if_cancelled()
        dialect = self.dialect
        if not self.in_transaction:
            return (
                self._execute(self._outgoing(sql))
                if sql_text.first_word(sql, dialect)
                else Response()
            )
        # A `commit` in a hook or macro would publish half a build, or let a preview write.
        response = Response()
        for statement in sql_text.statements(sql, dialect):
            self._refuse_if_cancelled()
            if not sql_text.controls_transaction(statement, dialect):
                response = self._execute(self._outgoing(statement))
            elif sql_text.first_word(statement) in ("rollback", "abort") and not self.rehearsing:
                raise WarehouseError(
                    "A build is one transaction, so its SQL cannot roll back.",
                    hint="Use a savepoint, or a hook with `transaction: false`.",
                )
        return response

    def fetch(self, query: str) -> pa.Table:
        """Return all rows of a query. `frames` says how to pass values that Arrow cannot hold."""
        self._refuse_if_cancelled()
        return self._fetch(self._outgoing(query))

    def estimate(self, query: str) -> Estimate:
        """Check `query` and estimate its cost, without running it."""
        self.describe(query)
        return Estimate()

    def change_made_by(self, statement: str) -> str | None:
        """The word with which a statement of a scratch query would change something."""
        return side_effects.change_made_by(statement, self.dialect)

    def gives_rows(self, statement: str) -> bool:
        is_plan = sql_text.first_word(statement, self.dialect) == "explain"
        is_query = side_effects.is_plain_query(statement, self.dialect)
        return is_plan or is_query or not self.change_made_by(statement)

    def with_types(self, rows: pa.Table, query: str) -> pa.Table:
        """Add to the rows of `query` whatever `expose` needs to give them their types back."""
        return rows

    def last_modified(self, found: Relation) -> datetime | None:
        """When the rows of a relation that `find` gave last changed, if that is recorded."""
        return None

    def limited(self, query: str, count: int) -> str:
        """A query for the first rows of `query`, in its order."""
        return f"select * from {sql_text.enclosed(query)} as preview limit {count}"

    def refuse_too_many(self, rows: int) -> None:
        if (most := self.options.max_rows) is not None and rows > most:
            raise SqlmagicError(
                f"The result has more than {most:,} rows.",
                hint="Lift the limit with --max-rows N, or --max-rows 0 for none.",
            )

    def list_rows(self, relation: Relation, limit: int | None) -> pa.Table | None:
        """The first rows of a table, if there is a cheaper way to them than a query."""
        return None

    def _outgoing(self, sql: str) -> str:
        options = self.options
        if options.comment:
            comment = f"/* {options.comment} */"
            sql = f"{comment}\n{sql}" if options.comment_first else f"{sql}\n{comment}"
        if options.echo:
            options.echo(sql)
        return sql

    @contextmanager
    def transaction(self, *, rehearsal: bool = False) -> Iterator[None]:
        """Commit the block as a whole. A rehearsal, as in a preview, is always rolled back."""
        self._refuse_if_cancelled()
        self.in_transaction, self.rehearsing = True, rehearsal
        try:
            self._execute("begin")
            yield
            if not rehearsal:
                self._before_commit()
            self._refuse_if_cancelled()
            self._execute("rollback" if rehearsal else "commit")
        except BaseException:
            with suppress(SqlmagicError):  # the first error is the one to report
                self._execute("rollback")
            raise
        finally:
            self.in_transaction = self.rehearsing = False

    def atomically(self) -> AbstractContextManager[None]:
        """The transaction that is open, or else a new one."""
        return nullcontext() if self.in_transaction else self.transaction()

    def cancel(self) -> None:
        """Stop the running statement and refuse any more. Called from another thread."""
        self.cancelled = True
        self._interrupt()

    def _refuse_if_cancelled(self) -> None:
        if self.cancelled:
            raise WarehouseError("Cancelled.")

    def _before_commit(self) -> None:  # noqa: B027 - most warehouses need nothing
        """Do what was put off until the end of the transaction."""

    def create_schema(self, schema: Relation) -> None:
        """Make the schema unless it exists."""
        self.execute(f"create schema if not exists {schema.without_identifier()}")

    def drop(self, relation: Relation) -> None:
        self.execute(f"drop {relation.keyword} if exists {relation.render()}")

    def rename(self, relation: Relation, to: Relation) -> None:
        name = to.include(database=False, schema=False).render()
        self.execute(f"alter {relation.keyword} {relation.render()} rename to {name}")

    def analyze(self, table: Relation) -> None:  # noqa: B027 - most warehouses need nothing
        """Tell the planner what a table that was just filled holds."""

    def retype(self, table: Relation, column: Column, data_type: str) -> None:
        self.alter(table, [retyping(column, data_type)], lambda _: False)

    def alter(
        self, table: Relation, changes: Sequence[str], rebuilt_later: Callable[[Relation], bool]
    ) -> None:
        """Apply clauses of `alter table`, also to columns that indexes or views use."""
        for change in changes:
            self.execute(f"alter table {table.render()} {change}")

    def defer_references(  # noqa: B027 - most warehouses need nothing
        self, table: Relation, rebuilt_later: Callable[[Relation], bool]
    ) -> None:
        """Rows of `table` are about to be deleted and put back: check foreign keys at the end."""

    def swap(
        self, staged: Relation, existing: Relation, rebuilt_later: Callable[[Relation], bool]
    ) -> None:
        """In the open transaction, put `staged` in the place of `existing`, of any kind.

        Views on `existing` go on working. If one cannot, this raises and names it, unless it is
        `rebuilt_later` by the running command.
        """
        self.drop(existing)
        self.rename(staged, existing)

    def catalog_of(self, tables: Sequence[Relation]) -> Sequence[tuple[Any, ...]]:
        """Return the rows of `catalog` for at least these tables, which share a schema."""
        return self.catalog(tables[0].without_identifier())

    @abstractmethod
    def lock(self, relation: Relation) -> AbstractContextManager[object]:
        """Wait for any other command that is building `relation`, and then keep others out."""

    @abstractmethod
    def find(self, relation: Relation) -> Relation | None:
        """Return `relation` with its type, or None if it is absent. A failed lookup raises."""

    @abstractmethod
    def relations(self, schema: Relation) -> list[Relation]:
        """The tables and views in the schema of `schema`."""

    @abstractmethod
    def catalog(self, schema: Relation) -> Sequence[tuple[Any, ...]]:
        """A row for each column in the schema: its relation's name, kind, comment and owner, and
        its own name, position, type and comment."""

    @abstractmethod
    def schemas(self, database: str | None) -> list[str]: ...

    @abstractmethod
    def columns(self, relation: Relation) -> list[Column]:
        """List the columns in order, if the relation exists. One with no schema is temporary."""

    @abstractmethod
    def describe(self, query: str) -> list[Column]:
        """The columns that `query` would give, without running it."""

    @abstractmethod
    def load(self, relation: Relation, rows: pa.Table) -> None:
        """Append `rows` to a table, column by position. The warehouse casts text to its types."""

    @abstractmethod
    def expose(self, name: str, rows: pa.Table) -> AbstractContextManager[object]:
        """Let this connection's queries read `rows` as `name`, for the length of the block."""

    @abstractmethod
    def _execute(self, sql: str) -> Response:
        """Run the SQL. Raise WarehouseError, or UnreachableError if the connection is lost."""

    @abstractmethod
    def _fetch(self, query: str) -> pa.Table: ...

    @abstractmethod
    def _interrupt(self) -> None: ...


class Warehouse(ABC):
    """Hands out connections. Nothing connects until the first one is asked for."""

    def __init__(self, target: Target, root: Path) -> None:
        self.target = target
        self.root = root
        self._busy: set[Connection] = set()
        self._guard = threading.Lock()
        self._cancelled = threading.Event()
        self._max_bytes: int | None = None

    @contextmanager
    def capped(self, max_bytes: int | None) -> Iterator[None]:
        """Limit the bytes that each query in the block may process. None means the target's cap."""
        cap = self.target.settings.get("preview_max_bytes") if max_bytes is None else max_bytes
        before, self._max_bytes = self._max_bytes, cap
        try:
            yield
        finally:
            self._max_bytes = before

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """A connection for one node or query, with no settings left over from the last."""
        connection = self._acquire()
        with self._guard:
            self._busy.add(connection)
        try:
            with connection.using(max_bytes=self._max_bytes):
                yield connection
        finally:
            with self._guard:
                self._busy.discard(connection)
            self._release(connection)

    def cancel(self) -> None:
        """Stop what every connection in use is doing, and every attempt to connect."""
        # Threads that are connecting now see the old event set. Later ones get a new event.
        cancelled, self._cancelled = self._cancelled, threading.Event()
        cancelled.set()
        with self._guard:
            for connection in self._busy:
                connection.cancel()

    @abstractmethod
    def rest(self) -> None:
        """Release whatever would block another process. This is called after each command."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _acquire(self) -> Connection:
        """Return a connection, or raise UnreachableError. Any thread may call this."""

    @abstractmethod
    def _release(self, connection: Connection) -> None: ...
