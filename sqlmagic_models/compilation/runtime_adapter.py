"""dbt's `adapter` at run time: a template's way to the warehouse."""

from dataclasses import dataclass
from typing import Any, Protocol

from sqlmagic_models.adapters.warehouse import Connection, Response
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.relations import Column, Relation
from sqlmagic_models.templating.parsing_adapter import Adapter


@dataclass(frozen=True)
class AdapterResponse:
    message: str
    code: str | None = None
    rows_affected: int | None = None

    def __str__(self) -> str:
        return self.message

    def to_dict(self) -> dict[str, Any]:
        return {"_message": self.message, "code": self.code, "rows_affected": self.rows_affected}


class Owner(Protocol):
    """The scope that an adapter serves."""

    def connection(self) -> Connection: ...

    def execute(self, sql: str, auto_begin: bool) -> Response: ...

    def commit(self) -> None: ...

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> Any: ...

    def runnable(self, sql: str) -> str: ...

    def builds_incrementally(self) -> bool: ...


class RuntimeAdapter(Adapter):
    """Templates can reach every public attribute, so the connection must not be one."""

    def __init__(self, owner: Owner, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._owner = owner

    def builds_incrementally(self) -> bool:
        return self._owner.builds_incrementally()

    def execute(
        self, sql: str, auto_begin: bool = False, fetch: bool = False, limit: int | None = None
    ) -> tuple[AdapterResponse, Any]:
        response = self._owner.execute(self._owner.runnable(str(sql)), auto_begin)
        summary = AdapterResponse(
            response.message, response.message.split(" ")[0], response.rows_affected
        )
        if not fetch:
            return summary, None
        from sqlmagic_models.compilation.agate_tables import agate_table

        return summary, agate_table(response.names, response.rows[:limit])

    def add_query(self, sql: str, auto_begin: bool = True, **_: object) -> None:
        self.execute(sql, auto_begin)

    def commit(self) -> str:
        self._owner.commit()
        return ""

    def get_relation(
        self, database: str | None, schema: str | None, identifier: str | None
    ) -> Relation | None:
        return self._owner.connection().find(
            self._real(self.Relation(database, schema, identifier))
        )

    def already_exists(self, schema: str, name: str) -> bool:
        return self.get_relation(None, schema, name) is not None

    def list_relations(self, database: str | None, schema: str) -> list[Relation]:
        return self._owner.connection().relations(self.Relation(database, schema))

    def list_relations_without_caching(self, schema_relation: Relation) -> list[Relation]:
        return self.list_relations(schema_relation.database, str(schema_relation.schema))

    def list_schemas(self, database: str | None) -> list[str]:
        return self._owner.connection().schemas(database)

    def check_schema_exists(self, database: str | None, schema: str) -> bool:
        return schema in self.list_schemas(database)

    def get_columns_in_relation(self, relation: Relation) -> list[Column]:
        return list(self.dispatch("get_columns_in_relation", "dbt")(relation))

    def columns_of(self, relation: Relation) -> list[Column]:
        relation = self._real(relation)
        if relation.stand_in and not self._owner.connection().find(relation):  # a file
            return self.get_column_schema_from_query(f"select * from {relation}")
        return self._stored_columns(relation)

    def _stored_columns(self, relation: Relation) -> list[Column]:
        return self._owner.connection().columns(relation)

    def get_columns_in_table(self, schema_name: str, table_name: str) -> list[Column]:
        return self.get_columns_in_relation(self.Relation(None, schema_name, table_name))

    def get_column_schema_from_query(self, sql: str) -> list[Column]:
        return self._owner.connection().describe(self._owner.runnable(sql))

    def get_missing_columns(self, from_relation: Relation, to_relation: Relation) -> list[Column]:
        present = {column.name for column in self.get_columns_in_relation(to_relation)}
        return [c for c in self.get_columns_in_relation(from_relation) if c.name not in present]

    def expand_target_column_types(self, from_relation: Relation, to_relation: Relation) -> str:
        wanted = {column.name: column for column in self.get_columns_in_relation(from_relation)}
        for column in self.get_columns_in_relation(to_relation):
            if column.name in wanted and column.can_expand_to(wanted[column.name]):
                self._owner.connection().retype(to_relation, column, wanted[column.name].data_type)
        return ""

    def ensure_schema(self, relation: Relation) -> None:
        self._owner.connection().create_schema(relation)

    def create_schema(self, relation: Relation) -> str:
        return self._through("create_schema", relation.without_identifier())

    def drop_schema(self, relation: Relation) -> str:
        return self._through("drop_schema", relation.without_identifier())

    def drop_relation(self, relation: Relation) -> str:
        found = self._owner.connection().find(relation)
        return self._through("drop_relation", found) if found else ""

    def truncate_relation(self, relation: Relation) -> str:
        return self._through("truncate_relation", relation)

    def rename_relation(self, from_relation: Relation, to_relation: Relation) -> str:
        found = self._owner.connection().find(from_relation)
        return self._through("rename_relation", found or from_relation, to_relation)

    def _through(self, macro: str, *arguments: Any) -> str:
        """Do the work by calling the macro, since a project may override it."""
        self._owner.call(macro, *arguments)
        return ""

    def cache_added(self, *relations: Relation) -> str:
        """There is no cache of relations to keep in step."""
        return ""

    cache_dropped = cache_renamed = verify_database = cache_added

    def _real(self, relation: Relation) -> Relation:
        if not isinstance(relation, Relation):
            raise SqlmagicError(f"Expected a relation, such as ref('x') gives, not {relation!r}.")
        self._owner.runnable(relation.render())
        return relation
