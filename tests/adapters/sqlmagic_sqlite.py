"""A small warehouse from outside the package. docs/guides/writing-a-warehouse.md explains it."""

import sqlite3
import sys
from contextlib import contextmanager
from dataclasses import replace

from sqlmagic_models.adapters.dialect import Dialect
from sqlmagic_models.adapters.errors import MissingRelationError
from sqlmagic_models.adapters.locks import process_lock
from sqlmagic_models.adapters.plugin import WarehousePlugin
from sqlmagic_models.adapters.warehouse import Capabilities, Connection, Response, Warehouse
from sqlmagic_models.core.errors import UnreachableError, WarehouseError
from sqlmagic_models.core.relations import TABLE, Column, Relation, literal, quote, scratch_name
from sqlmagic_models.parsing.profiles import Profile
from sqlmagic_models.sql import sql_text


class SQLiteRelation(Relation):
    def render(self):
        """A name in SQLite has no database."""
        return Relation.render(self.include(database=False))


class SQLiteDialect(Dialect):
    Relation = SQLiteRelation
    sqlglot_name = "sqlite"


class SQLiteProfile(Profile):
    required = public = ("path",)

    def completed(self, settings):
        return settings | {"database": "main", "schema": "main"}


def sqlite__create_schema(scope, relation):
    return ""


def sqlite__create_table_as(scope, temporary, relation, compiled_code, language="sql"):
    return f"create {'temporary ' * temporary}table {relation} as {compiled_code}"


def sqlite__create_view_as(scope, relation, sql):
    return f"create view {relation} as {sql}"


class SQLiteConnection(Connection):
    capabilities = Capabilities(folds_quoted_names=True)
    dialect = SQLiteDialect()

    def __init__(self, path):
        super().__init__()
        self.driver = sqlite3.connect(path, autocommit=True)
        # Otherwise a rename fails while a view reads the table that is being replaced.
        self.driver.execute("pragma legacy_alter_table = on")

    def _execute(self, sql):
        try:
            for statement in sql_text.statements(sql):
                cursor = self.driver.execute(statement)
            names = [column[0] for column in cursor.description or ()]
            return Response(names=names, rows=cursor.fetchall())
        except sqlite3.Error as error:
            _, is_missing, name = str(error).partition("no such table: ")
            if is_missing:
                raise MissingRelationError(str(error), sql=sql).changed(name=name) from None
            raise WarehouseError(str(error), sql=sql) from None

    def _fetch(self, query):
        import pyarrow as pa

        response = self._execute(query)
        columns = [[row[at] for row in response.rows] for at in range(len(response.names))]
        return pa.table(columns, names=response.names)

    def _interrupt(self):
        self.driver.interrupt()

    def lock(self, relation):
        return process_lock(relation, self._refuse_if_cancelled)

    def swap(self, staged, existing, rebuilt_later):
        if not staged.is_view:
            return super().swap(staged, existing, rebuilt_later)
        # SQLite cannot rename a view, so it is made again under the final name.
        listing = f"select sql from sqlite_schema where name = {literal(staged.identifier)}"
        [(sql,)] = self.execute(listing).rows
        self.drop(staged)
        self.drop(existing)
        return self.execute(sql.replace(quote(staged.identifier), quote(existing.identifier), 1))

    def schemas(self, database):
        return ["main"]

    def relations(self, schema):
        listed = self.execute("select name, type from sqlite_schema where type != 'index'").rows
        return [SQLiteRelation("main", "main", name, kind) for name, kind in listed]

    def find(self, relation):
        same = (each for each in self.relations(relation) if each.key == relation.key)
        return next((replace(relation, type=each.type) for each in same), None)

    def columns(self, relation):
        listing = f"select name, type from pragma_table_info({literal(relation.identifier)})"
        return [Column.from_description(*row) for row in self.execute(listing).rows]

    def catalog(self, schema):
        return [
            (relation.name, relation.type, None, None, column.name, at, column.data_type, None)
            for relation in self.relations(schema)
            for at, column in enumerate(self.columns(relation), 1)
        ]

    def describe(self, query):
        view = SQLiteRelation(identifier=scratch_name())
        self.execute(f"create temporary view {view} as {query}")
        return self.columns(view)

    def load(self, relation, rows):
        marks = ", ".join("?" * rows.num_columns)
        values = zip(*(column.cast("string").to_pylist() for column in rows.columns), strict=True)
        self.driver.executemany(f"insert into {relation} values ({marks})", values)

    @contextmanager
    def expose(self, name, rows):
        """The table goes when the connection closes."""
        table = SQLiteRelation(identifier=name, type=TABLE)
        columns = (
            f"{quote(field.name)} {'text' if 'string' in str(field.type) else 'numeric'}"
            for field in rows.schema
        )
        self.execute(f"create temporary table {table} ({', '.join(columns)})")
        self.load(table, rows)
        yield


class SQLiteWarehouse(Warehouse):
    def _acquire(self):
        try:
            return SQLiteConnection(self.root / self.target.settings["path"])
        except sqlite3.Error as error:
            raise UnreachableError(f"Cannot open the SQLite file: {error}") from None

    def _release(self, connection):
        connection.driver.close()

    def rest(self):
        """No connection is kept between commands."""

    close = rest


class SQLitePlugin(WarehousePlugin):
    dialect = SQLiteConnection.dialect
    identity_fields = ("path",)
    macro_modules = (sys.modules[__name__],)
    subclasses = (SQLiteProfile,)

    def open(self, target, root):
        return SQLiteWarehouse(target, root)
