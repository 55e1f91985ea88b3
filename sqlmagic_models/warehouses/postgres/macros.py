"""The macros of the package `dbt` that Postgres spells in its own way."""

from sqlmagic_models.core.relations import Relation
from sqlmagic_models.templating.builtins import ddl
from sqlmagic_models.templating.scope import Scope

SQL_MACROS = {
    "postgres__any_value(expression)": "min({expression})",
    # dbt's column is a float on Postgres.
    "default__generate_series(upper_bound)": (
        " select generate_series::float8 as generated_number"
        " from generate_series(1, {upper_bound}) "
    ),
}


def default__create_table_as(
    scope: Scope, temporary: bool, relation: Relation, compiled_code: str, language: str = "sql"
) -> str:
    sql = ddl.default__create_table_as(scope, temporary, relation, compiled_code)
    is_unlogged = not temporary and scope["config"].get("unlogged")
    return sql.replace("table", "unlogged table", 1) if is_unlogged else sql
