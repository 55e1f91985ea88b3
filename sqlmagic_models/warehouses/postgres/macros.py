"""The macros of the package `dbt` that Postgres spells in its own way."""

from sqlmagic_models.core.relations import Relation
from sqlmagic_models.templating.builtins import ddl
from sqlmagic_models.templating.scope import Scope


def postgres__any_value(scope: Scope, expression: str) -> str:
    return f"min({expression})"


def default__generate_series(scope: Scope, upper_bound: int) -> str:
    """dbt's column is a float on Postgres."""
    series = f"generate_series(1, {upper_bound})"
    return f" select generate_series::float8 as generated_number from {series} "


def default__create_table_as(
    scope: Scope, temporary: bool, relation: Relation, compiled_code: str, language: str = "sql"
) -> str:
    sql = ddl.default__create_table_as(scope, temporary, relation, compiled_code)
    is_unlogged = not temporary and scope["config"].get("unlogged")
    return sql.replace("table", "unlogged table", 1) if is_unlogged else sql
