"""One DuckDB cursor."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from sqlmagic_models.adapters.locks import process_lock
from sqlmagic_models.adapters.warehouse import Capabilities, Connection, Estimate, Response
from sqlmagic_models.core.errors import WarehouseError
from sqlmagic_models.core.relations import (
    TABLE,
    VIEW,
    Column,
    Relation,
    literal,
    quote,
    scratch_name,
)
from sqlmagic_models.data import frames
from sqlmagic_models.sql import sql_text
from sqlmagic_models.templating.budget import MAX_ROWS, check_rows
from sqlmagic_models.warehouses.duckdb import catalog
from sqlmagic_models.warehouses.duckdb.dialect import DUCKDB
from sqlmagic_models.warehouses.duckdb.exporting import exportable
from sqlmagic_models.warehouses.duckdb.failures import failure
from sqlmagic_models.warehouses.duckdb.paths import anchored
from sqlmagic_models.warehouses.duckdb.settings import kept_to_session

if TYPE_CHECKING:
    import pyarrow as pa

_INTEGERS = ("HUGEINT", "UHUGEINT", "BIGNUM")
_NOT_ROLLED_BACK = frozenset(
    {"copy", "export", "attach", "detach", "install", "checkpoint", "force", "prepare", "import"}
)
# Settings and functions with which DuckDB goes on to write to any file.
_NAMES_A_LOG = re.compile(
    r'"?(?:log_query_path|profil(?:e|ing)_output|enable_logging|import_database|'
    r'(?:http_)?logging_(?:storage|output))"?',
    re.IGNORECASE,
)
_PLAIN_VERBS = frozenset(
    {"select", "from", "with", "describe", "create", "insert", "delete", "update", "alter", "drop"}
)
_TRANSACTION_VERBS = frozenset({"begin", "commit", "rollback"})
SESSION_STATE = re.compile(r";|\b(?:temp|temporary|setseed|(?:en|dis)able_\w+)\b", re.IGNORECASE)
SURVIVE_FAILED_LOOKUPS = (
    "set current_transaction_invalidation_policy = 'SYNTACTIC_ERRORS_DO_NOT_INVALIDATE'"
)


class DuckDBConnection(Connection):
    capabilities = Capabilities(search_path=True, folds_quoted_names=True, bare_numeric_scale=3)
    dialect = DUCKDB

    def __init__(
        self,
        open_cursor: Callable[[], duckdb.DuckDBPyConnection],
        root: Path,
        redact: Callable[[str], str],
    ) -> None:
        super().__init__()
        self._open_cursor = open_cursor
        self._own_cursor: duckdb.DuckDBPyConnection | None = None
        self._root = root
        self._redact = redact
        self._is_as_new = True

    @property
    def _cursor(self) -> duckdb.DuckDBPyConnection:
        self._own_cursor = self._own_cursor or self._opened()
        return self._own_cursor

    def _opened(self) -> duckdb.DuckDBPyConnection:
        return self._open_cursor()

    @property
    def is_open(self) -> bool:
        return self._own_cursor is not None

    def release(self) -> duckdb.DuckDBPyConnection | None:
        """Return the cursor for reuse if it holds no setting or temporary object. Else close it."""
        if not self.is_open:
            return None
        if self._is_as_new and not self.cancelled and not self.in_transaction:
            return self._cursor
        self._cursor.close()
        return None

    def lock(self, relation: Relation) -> AbstractContextManager[object]:
        """The file's own lock keeps other processes out."""
        return process_lock(relation, self._refuse_if_cancelled)

    def find(self, relation: Relation) -> Relation | None:
        if probe := catalog.probe(relation):
            try:
                # A macro may have begun a transaction of its own.
                may_spoil = self.in_transaction or not self._is_as_new
                self.execute(f"{SURVIVE_FAILED_LOOKUPS}; {probe}" if may_spoil else probe)
                return replace(relation, type=TABLE)
            except WarehouseError as error:
                name, said = relation.identifier, error.message.lower()
                if said.startswith(
                    f"catalog error: table with name {name} does not exist!".lower()
                ):
                    return None
                if said.startswith(f"catalog error: {name} is not an table".lower()):
                    return replace(relation, type=VIEW)
                if not said.startswith(("catalog error", "binder error", "not implemented error")):
                    raise
        found = self.execute(catalog.listing(relation, relation.identifier)).rows
        return replace(relation, type=found[0][1]) if found else None

    def relations(self, schema: Relation) -> list[Relation]:
        rows = self.execute(catalog.listing(schema, None)).rows
        return [Relation(schema.database, schema.schema, name, kind) for name, kind in rows]

    def alter(
        self, table: Relation, changes: Sequence[str], rebuilt_later: Callable[[Relation], bool]
    ) -> None:
        """An index blocks every change of a column, even once this transaction has dropped it."""
        indexes = self.execute(catalog.indexes_of(table)).rows
        if not indexes:
            return super().alter(table, changes, rebuilt_later)
        [(ddl,)] = self.execute(catalog.table_ddl(table)).rows
        before = self.columns(table)
        copy = table.replace_path(identifier=scratch_name())
        with self.atomically():
            self.execute(f"create table {copy} {catalog.body_of(ddl)}")
            self.execute(f"insert into {copy} from {table}")
            super().alter(copy, changes, rebuilt_later)
            self.swap(copy, table, rebuilt_later)
            gone = {c.name for c in before} - {c.name for c in self.columns(table)}
            for name, is_unique, sql in indexes:
                body = catalog.body_of(sql)
                if gone.isdisjoint(token[0].strip('"') for token in sql_text.tokens(body)):
                    kind = "unique index" if is_unique else "index"
                    self.execute(f"create {kind} {quote(name)} on {table} {body}")
        return None

    def swap(
        self, staged: Relation, existing: Relation, rebuilt_later: Callable[[Relation], bool]
    ) -> None:
        """DuckDB binds views by name, so a view that replaces its own table would read itself."""
        super().swap(staged, existing, rebuilt_later)
        if staged.is_view and existing.is_table:
            try:
                self.describe(f"from {existing.render()}")
            except WarehouseError as error:
                if "infinite recursion" not in error.message:
                    raise
                message = f"{existing} cannot become a view that reads {existing} itself."
                raise WarehouseError(message) from None

    def catalog(self, schema: Relation) -> Sequence[tuple[Any, ...]]:
        return self.execute(catalog.columns_in(schema)).rows

    def schemas(self, database: str | None) -> list[str]:
        name = literal(database.strip('"')) if database else "current_database()"
        query = (
            f"select schema_name from duckdb_schemas() where lower(database_name) = lower({name})"
        )
        return [schema for (schema,) in self.execute(query).rows]

    def columns(self, relation: Relation) -> list[Column]:
        return self.describe(f"from {relation.render()}") if self.find(relation) else []

    def describe(self, query: str) -> list[Column]:
        rows = self.execute(f"describe select * from {sql_text.enclosed(query)}").rows
        return [Column.from_description(name, kind) for name, kind, *_ in rows]

    def estimate(self, query: str) -> Estimate:
        [step] = json.loads(self.execute(f"explain (format json) {query}").rows[0][-1])
        # DuckDB leaves the estimate off some steps, such as those that only put CTEs in place.
        while not (count := int(step["extra_info"].get("Estimated Cardinality", 0))):
            if step["name"] in ("UNGROUPED_AGGREGATE", "EMPTY_RESULT"):
                return Estimate(rows=int(step["name"] == "UNGROUPED_AGGREGATE"))
            if step["name"] not in ("CTE", "PROJECTION", "ORDER_BY", "WINDOW"):
                return Estimate()
            step = step["children"][-1]
        return Estimate(rows=count)

    def load(self, relation: Relation, rows: pa.Table) -> None:
        name = scratch_name()
        with self.expose(name, rows):
            self.execute(f"insert into {relation.render()} select * from {name}")

    @contextmanager
    def expose(self, name: str, rows: pa.Table) -> Iterator[None]:
        self._is_as_new = False
        with self._explaining(""):
            self._cursor.register(name, rows)
        try:
            yield
        finally:
            with suppress(duckdb.Error):  # a failed transaction takes the view with it
                self._cursor.unregister(name)

    def _execute(self, sql: str) -> Response:
        self._refuse_lasting_effects(sql)
        self._note_session_effects(sql)
        with self._explaining(sql):
            sent = sql if self.options.shares_settings else kept_to_session(sql)
            result = self._cursor.execute(self._anchored(sent))
            names = [column[0] for column in result.description]
            rows = result.fetchmany(MAX_ROWS + 1)
        check_rows(len(rows))
        if names in (["Count"], ["Success"]) and not sql_text.is_query(
            sql_text.statements(sql)[-1]
        ):
            return Response(rows_affected=rows[0][0] if rows and names == ["Count"] else None)
        return Response(names=names, rows=rows)

    def _fetch(self, query: str) -> pa.Table:
        import pyarrow as pa

        self._refuse_lasting_effects(query)
        self._note_session_effects(query)
        with self._explaining(query):
            result = self._relation(self._anchored(query))
            if result is None:
                return pa.table({})
            names, types = result.columns, list(map(str, result.types))
            if selected := exportable(names, types):
                result = result.project(selected)
            table = result.to_arrow_table()
        fields = [
            field.with_metadata(frames.AS_INTEGER) if kind in _INTEGERS else field
            for field, kind in zip(table.schema, types, strict=True)
        ]
        return pa.Table.from_arrays(table.columns, schema=pa.schema(fields))

    def _relation(self, query: str) -> duckdb.DuckDBPyRelation | None:
        if self.in_transaction:
            self._cursor.execute(SURVIVE_FAILED_LOOKUPS)
        try:
            return self._cursor.sql(query)
        except duckdb.BinderException, duckdb.CatalogException:
            if sql_text.is_query(query):  # only `execute` tells the line
                self._cursor.execute(query)
            raise

    def _note_session_effects(self, sql: str) -> None:
        own = sql.replace(SURVIVE_FAILED_LOOKUPS, "")  # it ends with the transaction
        verbs = _PLAIN_VERBS | _TRANSACTION_VERBS if self.in_transaction else _PLAIN_VERBS
        if (sql_text.first_word(own) or "select") not in verbs or SESSION_STATE.search(own):
            self._is_as_new = False

    def _refuse_lasting_effects(self, sql: str) -> None:
        if self.rehearsing and _NAMES_A_LOG.search(sql):
            for token in sql_text.tokens(sql):
                if _NAMES_A_LOG.fullmatch(token[0]):
                    raise WarehouseError(f"A preview does not use `{token[0]}`: it writes files.")
        for word in map(sql_text.verb, sql_text.statements(sql) if self.rehearsing else ()):
            if word in _NOT_ROLLED_BACK:
                message = f"A preview does not run `{word}`, which cannot be rolled back."
                raise WarehouseError(message)

    def _interrupt(self) -> None:
        with suppress(duckdb.Error):
            if self.is_open:
                self._cursor.interrupt()

    def _anchored(self, sql: str) -> str:
        return anchored(sql, self._root, or_working_folder=self.options.reads_working_folder)

    @contextmanager
    def _explaining(self, sql: str) -> Iterator[None]:
        try:
            yield
        except duckdb.InterruptException:
            raise WarehouseError("Cancelled.") from None
        except RuntimeError as error:
            if str(error) != "Query interrupted":
                raise
            self.cancel()  # On the main thread, DuckDB reports an interrupt so, and may run on.
            raise KeyboardInterrupt from None
        except (duckdb.Error, OSError) as error:  # Arrow reports a failed stream as an OSError
            raise failure(self._redact(str(error)), sql) from None
