"""One DuckDB cursor."""

from __future__ import annotations

import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from sqlmagic_models import frames, sqltext
from sqlmagic_models.errors import WarehouseError
from sqlmagic_models.relations import TABLE, VIEW, Column, Relation, literal, quote
from sqlmagic_models.warehouses.base import Capabilities, Connection, Response
from sqlmagic_models.warehouses.duckdb.paths import anchored

if TYPE_CHECKING:
    import pyarrow as pa

# DuckDB's export to Arrow garbles these, so they travel as text.
_AS_TEXT = re.compile(r"\b(UHUGEINT|BIGNUM|BIT|TIME WITH TIME ZONE|VARIANT)\b(?=$|[\[,)])")
_INTEGERS = ("HUGEINT", "UHUGEINT", "BIGNUM")
_NOT_ROLLED_BACK = frozenset({"copy", "export", "attach", "detach", "install", "checkpoint"})


class DuckDBConnection(Connection):
    capabilities = Capabilities(external_files=True, folds_quoted_names=True)

    def __init__(self, cursor: duckdb.DuckDBPyConnection, root: Path) -> None:
        super().__init__()
        self._cursor = cursor
        self._root = root

    def close(self) -> None:
        self._cursor.close()

    def find(self, relation: Relation) -> Relation | None:
        found = self._listing(relation, relation.identifier)
        return replace(relation, type=found[0].type) if found else None

    def relations(self, schema: Relation) -> list[Relation]:
        return self._listing(schema, None)

    def _listing(self, schema: Relation, name: str | None) -> list[Relation]:
        default = "current_database()" if schema.schema else "'temp'"
        database = literal(schema.database) if schema.database else default
        where = (
            f"lower(database_name) = lower({database})"
            f" and lower(schema_name) = lower({literal(schema.schema or 'main')})"
        )
        listings = (
            f"select {kind}_name, '{kind}' from duckdb_{kind}s() where not internal and {where}"
            + (f" and lower({kind}_name) = lower({literal(name)})" if name else "")
            for kind in (TABLE, VIEW)
        )
        rows = self.execute(" union all ".join(listings)).rows
        return [Relation(schema.database, schema.schema, found, kind) for found, kind in rows]

    def schemas(self, database: str | None) -> list[str]:
        name = literal(database.strip('"')) if database else "current_database()"
        query = (
            f"select schema_name from duckdb_schemas() where lower(database_name) = lower({name})"
        )
        return [schema for (schema,) in self.execute(query).rows]

    def columns(self, relation: Relation) -> list[Column]:
        # Asking about a missing table would end the transaction.
        return self.describe(f"from {relation.render()}") if self.find(relation) else []

    def describe(self, query: str) -> list[Column]:
        rows = self.execute(f"describe select * from {sqltext.enclosed(query)}").rows
        return [Column.from_description(name, kind) for name, kind, *_ in rows]

    def load(self, relation: Relation, rows: pa.Table) -> None:
        name = f"sqlmagic_{uuid.uuid4().hex}"
        with self.expose(name, rows):
            self.execute(f"insert into {relation.render()} select * from {name}")

    @contextmanager
    def expose(self, name: str, rows: pa.Table) -> Iterator[None]:
        with self._explaining(""):
            self._cursor.register(name, rows)
        try:
            yield
        finally:
            with suppress(duckdb.Error):  # a failed transaction takes the view with it
                self._cursor.unregister(name)

    def _execute(self, sql: str) -> Response:
        if self.rehearsing and (word := sqltext.first_word(sql)) in _NOT_ROLLED_BACK:
            raise WarehouseError(f"A preview does not run `{word}`, which cannot be rolled back.")
        with self._explaining(sql):
            result = self._cursor.execute(self._anchored(sql))
            names, rows = [column[0] for column in result.description], result.fetchall()
        if names in (["Count"], ["Success"]) and not sqltext.is_query(sqltext.statements(sql)[-1]):
            return Response(rows_affected=rows[0][0] if rows and names == ["Count"] else None)
        return Response(names=names, rows=rows)

    def _fetch(self, query: str) -> pa.Table:
        import pyarrow as pa

        with self._explaining(query):
            result = self._cursor.sql(self._anchored(query))
            if result is None:
                return pa.table({})
            names, types = result.columns, list(map(str, result.types))
            if any(map(_AS_TEXT.search, types)):
                casts = (
                    f"#{number}::{_AS_TEXT.sub('VARCHAR', kind)} as {quote(name)}"
                    for number, (name, kind) in enumerate(zip(names, types, strict=True), 1)
                )
                result = result.project(", ".join(casts))
            table = result.to_arrow_table()
        fields = [
            field.with_metadata(frames.AS_INTEGER) if kind in _INTEGERS else field
            for field, kind in zip(table.schema, types, strict=True)
        ]
        return pa.Table.from_arrays(table.columns, schema=pa.schema(fields))

    def _interrupt(self) -> None:
        with suppress(duckdb.Error):
            self._cursor.interrupt()

    def _anchored(self, sql: str) -> str:
        return anchored(sql, self._root, or_working_folder=self.reads_working_folder)

    @contextmanager
    def _explaining(self, sql: str) -> Iterator[None]:
        try:
            yield
        except duckdb.InterruptException:
            raise WarehouseError("Cancelled.") from None
        except (duckdb.Error, OSError) as error:  # Arrow reports a failed stream as an OSError
            message, *quoted = re.split(r"\n+LINE (\d+):", str(error), maxsplit=1)
            line = int(quoted[0]) if quoted else None
            summary = "\n".join(filter(None, message.splitlines()[:4]))
            raise WarehouseError(summary, sql=sql, line=line) from None
