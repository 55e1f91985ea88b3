"""The four generic tests, and the query that judges any test."""

from collections.abc import Iterable
from decimal import Decimal

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.relations import Relation
from sqlmagic_models.sql.sql_text import enclosed
from sqlmagic_models.templating.parsing_adapter import dialect_in
from sqlmagic_models.templating.scope import Scope


def default__get_where_subquery(scope: Scope, relation: object) -> object:
    where = scope["config"].get("where")
    return f"(select * from {relation} where {where}\n) dbt_subquery" if where else relation


def tested_rows(model: object, column_name: str) -> object:
    """On BigQuery, a column of its table's name would mean the whole row, and pass any test."""
    is_namesake = (
        isinstance(model, Relation) and model.key[1] == str(column_name).strip("`").lower()
    )
    return f"{model} as dbt_rows" if is_namesake else model


def default__test_not_null(scope: Scope, model: object, column_name: str) -> str:
    return f"select *\nfrom {tested_rows(model, column_name)}\nwhere {column_name} is null"


def default__test_unique(scope: Scope, model: object, column_name: str) -> str:
    return (
        f"select {column_name} as unique_field, count(*) as n_records\n"
        f"from {tested_rows(model, column_name)}\n"
        f"where {column_name} is not null\ngroup by 1\nhaving count(*) > 1"
    )


def default__test_accepted_values(
    scope: Scope, model: object, column_name: str, values: Iterable[object], quote: bool = True
) -> str:
    if isinstance(values, str | int | float | Decimal) or values is None:
        raise SqlmagicError("accepted_values needs a list as its `values`.")
    # A NULL in the list would make `not in` pass every value.
    given = [str(value) for value in values if value is not None]
    accepted = [_quoted(scope, v) if quote else v for v in given if quote or v.lower() != "null"]
    rule = f"not in ({', '.join(accepted)})" if accepted else "is not null"
    return (
        f"select {column_name} as value_field, count(*) as n_records\n"
        f"from {tested_rows(model, column_name)}\n"
        f"where ({column_name}) {rule}\ngroup by 1"
    )


def _quoted(scope: Scope, value: str) -> str:
    # dbt pastes values between quotes, so projects write `it''s`. Both spellings mean one quote.
    quote_mark = scope.call("escape_single_quotes", "'")
    return dialect_in(scope).literal(value.replace(quote_mark, "'"))


def default__test_relationships(
    scope: Scope, model: object, column_name: str, to: object, field: str
) -> str:
    child, parent = tested_rows(model, column_name), tested_rows(to, field)
    return (
        f"select from_field\n"
        f"from (select {column_name} as from_field from {child}) as child\n"
        f"where from_field is not null and not exists (\n"
        f"    select 1 from (select {field} as to_field from {parent}) as parent\n"
        f"    where to_field = from_field\n)"
    )


def default__get_limit_subquery_sql(scope: Scope, sql: str, limit: int | None) -> str:
    return sql if limit is None else f"select * from {enclosed(sql)} as limited limit {limit}"


def default__get_test_sql(
    scope: Scope, main_sql: str, fail_calc: str, warn_if: str, error_if: str, limit: int | None
) -> str:
    rows = enclosed(scope.call("get_limit_subquery_sql", main_sql, limit))
    return (
        f"select {fail_calc} as failures, {fail_calc} {warn_if} as should_warn,"
        f" {fail_calc} {error_if} as should_error from {rows} as dbt_internal_test"
    )


def should_store_failures(scope: Scope) -> bool:
    configured = scope["config"].get("store_failures")
    return bool(scope["flags"]["STORE_FAILURES"] if configured is None else configured)
