"""The macros of the package `dbt` that DuckDB spells in its own way."""

from sqlmagic_models.templating.builtins import expressions
from sqlmagic_models.templating.builtins.date_macros import weeks_between
from sqlmagic_models.templating.builtins.materializations import built_in
from sqlmagic_models.templating.scope import Scope

materialization_table_duckdb = built_in("table")
materialization_incremental_duckdb = built_in("incremental")
materialization_external_duckdb = built_in("external")

SQL_MACROS = {
    "duckdb__safe_cast(field, type)": "try_cast({field} as {type})",
    "duckdb__split_part(string_text, delimiter_text, part_number)": (
        " string_split({string_text}, {delimiter_text})[ {part_number} ] "
    ),
    "duckdb__any_value(expression)": "arbitrary({expression})",
    "duckdb__current_timestamp_in_utc_backcompat()": "(now() at time zone 'utc')::timestamp",
    "duckdb__date(year, month, day)": "make_date({year}, {month}, {day})",
}


def duckdb__dateadd(
    scope: Scope, datepart: str, interval: object, from_date_or_timestamp: str
) -> str:
    count = f"cast({interval} as bigint)"
    if multiple := {"quarter": (3, "month"), "week": (7, "day")}.get(datepart.lower()):
        count, datepart = f"({count} * {multiple[0]})", multiple[1]
    return f" ({from_date_or_timestamp} + {count} * interval 1 {datepart})"


def duckdb__datediff(scope: Scope, first_date: str, second_date: str, datepart: str) -> str:
    if datepart.lower() == "week":
        days = duckdb__datediff(scope, first_date, second_date, "day")
        return weeks_between(days, "//", first_date, second_date)
    return f" (date_diff('{datepart}', {first_date}::timestamp, {second_date}::timestamp )) "


def default__listagg(
    scope: Scope,
    measure: str,
    delimiter_text: str = "','",
    order_by_clause: str | None = None,
    limit_num: int | None = None,
) -> str:
    if not limit_num:
        return expressions.default__listagg(scope, measure, delimiter_text, order_by_clause)
    first = f"(array_agg( {measure} {order_by_clause or ''} ))[1:{limit_num}]"
    return f"list_aggr( {first}, 'string_agg', {delimiter_text} ) "
