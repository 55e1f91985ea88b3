"""Making, finding, renaming and dropping schemas and relations, for users' own macros."""

from collections.abc import Iterable
from typing import Any

from sqlmagic_models.core.relations import Column, Relation, quote
from sqlmagic_models.sql.sql_text import enclosed
from sqlmagic_models.templating.scope import Scope


def _run(scope: Scope, sql: str) -> str:
    scope["adapter"].execute(sql, auto_begin=True)
    return ""


def default__create_schema(scope: Scope, relation: Relation) -> str:
    return str(scope["adapter"].ensure_schema(relation) or "")


def default__drop_schema(scope: Scope, relation: Relation) -> str:
    # Postgres takes no database here, so it is named only if it is another one.
    is_elsewhere = relation.database != scope["target"]["database"]
    schema = relation.without_identifier().include(database=is_elsewhere)
    return _run(scope, f"drop schema if exists {schema} cascade")


def drop_schema_named(scope: Scope, schema_name: str) -> str:
    return str(scope.call("drop_schema", scope["adapter"].Relation(schema=schema_name)))


def default__get_drop_sql(scope: Scope, relation: Relation) -> str:
    return f"drop {relation.keyword} if exists {relation.render()} cascade"


def default__drop_relation(scope: Scope, relation: Relation) -> str:
    return _run(scope, scope.call("get_drop_sql", relation))


def drop_relation_if_exists(scope: Scope, relation: Relation | None) -> str:
    return "" if relation is None else str(scope["adapter"].drop_relation(relation) or "")


def default__truncate_relation(scope: Scope, relation: Relation) -> str:
    return _run(scope, f"truncate table {relation.render()}")


def default__rename_relation(scope: Scope, from_relation: Relation, to_relation: Relation) -> str:
    name = to_relation.include(database=False, schema=False).render()
    return _run(scope, f"alter {from_relation.keyword} {from_relation.render()} rename to {name}")


def default__alter_column_type(
    scope: Scope, relation: Relation, column_name: str, new_column_type: str
) -> str:
    column = quote(column_name)
    change = f"alter column {column} type {new_column_type} using {column}::{new_column_type}"
    return _run(scope, f"alter table {relation.render()} {change}")


def default__get_columns_in_relation(scope: Scope, relation: Relation) -> Any:
    return scope["adapter"].columns_of(relation)


def default__get_or_create_relation(
    scope: Scope, database: str | None, schema: str, identifier: str, type: str
) -> tuple[bool, Relation]:
    """Return whether the relation exists, and the relation. Nothing is created."""
    found = scope["adapter"].get_relation(database, schema, identifier)
    return bool(found), found or scope["adapter"].Relation(database, schema, identifier, type)


def default__get_empty_subquery_sql(
    scope: Scope, select_sql: str, select_sql_header: str | None = None
) -> str:
    return f"{select_sql_header or ''} select * from {enclosed(select_sql)} as empty where false"


def get_column_schema_from_query(
    scope: Scope, select_sql: str, select_sql_header: str | None = None
) -> Any:
    return scope["adapter"].get_column_schema_from_query(select_sql)


def default__alter_relation_add_remove_columns(
    scope: Scope,
    relation: Relation,
    add_columns: Iterable[Column] | None = None,
    remove_columns: Iterable[Column] | None = None,
) -> str:
    for column in add_columns or ():
        _run(scope, f"alter table {relation.render()} add {column.quoted} {column.data_type}")
    for column in remove_columns or ():
        _run(scope, f"alter table {relation.render()} drop {column.quoted}")
    return ""
