"""The statements that make relations. Our materializations and users' own both call these."""

from sqlmagic_models.core.relations import Relation
from sqlmagic_models.sql.sql_text import enclosed
from sqlmagic_models.templating.scope import Scope


def default__create_table_as(
    scope: Scope, temporary: bool, relation: Relation, compiled_code: str, language: str = "sql"
) -> str:
    kind = "table"
    if temporary:
        kind, relation = "temporary table", relation.include(database=False, schema=False)
    return f"create {kind} {relation.render()} as {enclosed(compiled_code)}"


def default__get_create_table_as_sql(
    scope: Scope, temporary: bool, relation: Relation, sql: str
) -> str:
    return str(scope.call("create_table_as", temporary, relation, sql))


def default__create_view_as(scope: Scope, relation: Relation, sql: str) -> str:
    return f"create view {relation.render()} as {enclosed(sql)}"


def default__get_create_view_as_sql(scope: Scope, relation: Relation, sql: str) -> str:
    return str(scope.call("create_view_as", relation, sql))


def default__get_create_materialized_view_as_sql(scope: Scope, relation: Relation, sql: str) -> str:
    return f"create materialized view {relation.render()} as {enclosed(sql)}"


def default__refresh_materialized_view(scope: Scope, relation: Relation) -> str:
    return f"refresh materialized view {relation.render()}"
