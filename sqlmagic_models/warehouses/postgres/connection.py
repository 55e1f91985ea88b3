"""The warehouse protocol on one session: the catalog, locks, and the way to the bulk paths."""

import hashlib
import json
import string
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from psycopg2 import errorcodes

from sqlmagic_models.adapters.warehouse import (
    Capabilities,
    Connection,
    Estimate,
    Response,
    retyping,
)
from sqlmagic_models.core.errors import SqlmagicError, WarehouseError
from sqlmagic_models.core.relations import Column, Policy, Relation, literal, quote
from sqlmagic_models.sql import sql_text
from sqlmagic_models.warehouses.postgres import catalog, foreign_keys, swapping
from sqlmagic_models.warehouses.postgres.dialect import POSTGRES
from sqlmagic_models.warehouses.postgres.session import ServerError, Session

if TYPE_CHECKING:
    import pyarrow as pa

_FOLD = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_ARRAY_TYPE_STEM_BYTES = 56
_FIRST_WITH_MERGE = 15
_SQL_TYPES = b"sqlmagic_types"


class PostgresConnection(Connection):
    capabilities = Capabilities(
        search_path=True,
        unlogged_tables=True,
        adds_constraints=True,
        max_name_bytes=63,
    )
    dialect = POSTGRES

    def __init__(self, session: Session, database: str) -> None:
        super().__init__()
        self.session = session
        self.swapped = False
        self._database = database
        self._detached: list[foreign_keys.ForeignKey] = []

    @contextmanager
    def transaction(self, *, rehearsal: bool = False) -> Iterator[None]:
        self._detached = []
        with super().transaction(rehearsal=rehearsal):
            yield

    @contextmanager
    def lock(self, relation: Relation) -> Iterator[None]:
        key = _lock_key(relation)
        turn = foreign_keys.turn_query(self._name(relation))
        with ExitStack() as held:
            has_turn = self.execute(f"select pg_advisory_lock({key}); {turn}").rows
            held.callback(self._tidy, f"select pg_advisory_unlock({key})")
            if has_turn:
                held.callback(self._tidy, foreign_keys.END_TURN)
            yield

    def create_schema(self, schema: Relation) -> None:
        self._refuse_other_database(schema)
        name = _schema_name(schema)
        # `if not exists` needs the right to create, and fails if it loses a race.
        if self.execute(f"select 1 from pg_namespace where nspname = {literal(name)}").rows:
            return
        try:
            self.session.attempt(f"create schema {quote(name)}")
        except ServerError as error:
            if error.code not in (errorcodes.UNIQUE_VIOLATION, errorcodes.DUPLICATE_SCHEMA):
                raise

    def swap(
        self, staged: Relation, existing: Relation, rebuilt_later: Callable[[Relation], bool]
    ) -> None:
        self._refuse_if_cancelled()
        self.swapped = True
        later = self._in_this_database(rebuilt_later)
        self._detached += swapping.swap(self.session, staged, existing, later)

    def alter(
        self, table: Relation, changes: Sequence[str], rebuilt_later: Callable[[Relation], bool]
    ) -> None:
        self._refuse_if_cancelled()
        sql = f"alter table {self._name(table)} {', '.join(changes)}"
        with nullcontext() if self.session.in_transaction else self.transaction():
            swapping.alter(self.session, table, sql, self._in_this_database(rebuilt_later))

    def defer_references(self, table: Relation, rebuilt_later: Callable[[Relation], bool]) -> None:
        self._refuse_if_cancelled()
        later = self._in_this_database(rebuilt_later)
        self._detached += foreign_keys.detach(self.session, self._name(table), later, own=True)

    def analyze(self, table: Relation) -> None:
        self._execute_soon(f"analyze {self._name(table)}")

    def drop(self, relation: Relation) -> None:
        if relation.schema:
            super().drop(relation)
        else:
            self._execute_soon(f"drop {relation.keyword} if exists {self._name(relation)}")

    def find(self, relation: Relation) -> Relation | None:
        found = self.execute(catalog.kind_of(self._name(relation))).rows
        kind = catalog.KINDS.get(found[0][0]) if found else None
        return replace(relation, type=kind) if kind else None

    def relations(self, schema: Relation) -> list[Relation]:
        self._refuse_other_database(schema)
        name = _schema_name(schema)
        return [
            Relation(self._database, name, identifier, catalog.KINDS[kind])
            for identifier, kind in self.execute(catalog.relations_in(name)).rows
        ]

    def catalog(self, schema: Relation) -> Sequence[tuple[Any, ...]]:
        self._refuse_other_database(schema)
        return self.execute(catalog.columns_in(_schema_name(schema))).rows

    def schemas(self, database: str | None) -> list[str]:
        self._refuse_other_database(Relation(database and database.strip('"')))
        return [name for (name,) in self.execute(catalog.SCHEMAS).rows]

    def columns(self, relation: Relation) -> list[Column]:
        found = self.execute(catalog.columns_of(self._name(relation))).rows
        return [Column.from_description(name, kind) for name, kind in found]

    def describe(self, query: str) -> list[Column]:
        self._refuse_if_cancelled()
        fields = catalog.fields_of(self.session, query)
        if not fields:
            return []
        # The driver hides domains and some sizes, such as that of timestamp(3). A view has them.
        names = ", ".join(f"c{position}" for position in range(len(fields)))
        view = f"create temporary view described ({names}) as {sql_text.enclosed(query)}"
        try:
            rows = self.session.rehearse(f"{view}; {catalog.columns_of('pg_temp.described')}").rows
        except ServerError:  # a read-only server, or a type that no view can have
            rows = self.execute(catalog.types_of(fields)).rows
        return [
            Column.from_description(field.name, kind)
            for field, (_, kind) in zip(fields, rows, strict=True)
        ]

    def estimate(self, query: str) -> Estimate:
        [step] = json.loads(self.execute(f"explain (format json) {query}").rows[0][-1])
        return Estimate(rows=int(step["Plan"]["Plan Rows"]))

    def with_types(self, rows: pa.Table, query: str) -> pa.Table:
        types = [column.data_type for column in self.describe(query)]
        return rows.replace_schema_metadata({_SQL_TYPES: json.dumps(types)})

    def _restore_types(self, table: str, rows: pa.Table) -> None:
        """Postgres gives json, uuid, enums and the like as text, and never casts them back."""
        if types := json.loads((rows.schema.metadata or {}).get(_SQL_TYPES, "[]")):
            for column, kind in zip(self.describe(f"select * from {table}"), types, strict=True):
                if column.dtype in ("text", "text[]") and kind not in (column.dtype, "record"):
                    self.execute(f"alter table {table} {retyping(column, kind)}")

    def load(self, relation: Relation, rows: pa.Table) -> None:
        from sqlmagic_models.warehouses.postgres import loading

        self._refuse_if_cancelled()
        loading.load(self.session, self._name(relation), rows)

    @contextmanager
    def expose(self, name: str, rows: pa.Table) -> Iterator[None]:
        from sqlmagic_models.warehouses.postgres import loading

        table = f"pg_temp.{quote(name)}"
        self.execute(f"create temporary table {table} ({loading.column_definitions(rows.schema)})")
        try:
            self.load(Relation(identifier=name), rows)
            self.analyze(Relation(identifier=name))  # autovacuum cannot see temporary tables
            self._restore_types(table, rows)
            yield
        finally:
            self._tidy(f"drop table {table}")

    def _before_commit(self) -> None:
        for key in self._detached:
            foreign_keys.restore(self.session, key)

    def _execute(self, sql: str) -> Response:
        if sql == "begin" and self.in_transaction:
            self.session.defer(sql)
            return Response()
        if self.session.major_version < _FIRST_WITH_MERGE:
            self._refuse_merge(sql)
        response = self.session.run(sql)
        if sql == "commit" and response.message == "ROLLBACK":
            raise WarehouseError("Nothing was committed, since an earlier statement failed.")
        return response

    def _refuse_merge(self, sql: str) -> None:
        if "merge" in map(sql_text.verb, sql_text.statements(sql)):
            raise WarehouseError(
                f"`merge` needs Postgres {_FIRST_WITH_MERGE} or later, and this server is Postgres"
                f" {self.session.major_version}.",
                hint="Upgrade it, or use incremental_strategy='delete+insert'.",
            )

    def _fetch(self, query: str) -> pa.Table:
        from sqlmagic_models.warehouses.postgres import fetching

        return fetching.fetch(self.session, query)

    def _interrupt(self) -> None:
        self.session.interrupt()

    def _execute_soon(self, sql: str) -> None:
        if self.in_transaction:
            self.session.defer(sql)
        else:
            self.execute(sql)

    def _tidy(self, sql: str) -> None:
        with suppress(SqlmagicError):  # then a rollback or the session's reset does it
            self.session.run(sql)

    def _in_this_database(self, ask: Callable[[Relation], bool]) -> Callable[[Relation], bool]:
        return lambda relation: ask(replace(relation, database=self._database))

    def _name(self, relation: Relation) -> str:
        self._refuse_other_database(relation)
        name = relation.include(database=False).render()
        return name if relation.schema else f"pg_temp.{name}"

    def _refuse_other_database(self, relation: Relation) -> None:
        name = relation.database
        if name and _folded(name, relation.quote_policy.database) != self._database:
            raise WarehouseError(
                f"{replace(relation, include_policy=Policy()).render()} is not in the database "
                f"'{self._database}', and Postgres cannot reach across databases.",
                hint="Remove its `database` setting, or use a target for that database.",
            )


def _lock_key(relation: Relation) -> int:
    """Shared by names that compete for a name in pg_type, where the later of two builds fails.

    Postgres calls a relation's array type `_name`, cut to fit, and varies its ends if it is taken.
    """
    schema, name = relation.key
    stem = name.lstrip("_").encode()[:_ARRAY_TYPE_STEM_BYTES]
    digest = hashlib.blake2b(schema.encode() + b"\0" + stem, digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def _schema_name(relation: Relation) -> str:
    return _folded(relation.schema or "", relation.quote_policy.schema)


def _folded(name: str, quoted: bool) -> str:
    return name if quoted else name.translate(_FOLD)
