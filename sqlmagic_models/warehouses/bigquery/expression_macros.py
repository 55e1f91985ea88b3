"""The cross-database types, expressions and dates, in GoogleSQL."""

from collections.abc import Iterable

from sqlmagic_models.templating.builtins.generic_tests import tested_rows
from sqlmagic_models.templating.scope import Scope
from sqlmagic_models.warehouses.bigquery.dialect import BIGQUERY

SQL_MACROS = {
    "bigquery__type_string()": "STRING",
    "bigquery__type_int()": "INT64",
    "bigquery__type_float()": "FLOAT64",
    "bigquery__type_numeric()": "numeric",
    "bigquery__safe_cast(field, type)": "safe_cast({field} as {type})",
    "bigquery__cast_bool_to_text(field)": " cast({field} as STRING) ",
    "bigquery__hash(field)": "to_hex(md5(cast({field} as STRING)))",
    "bigquery__position(substring_text, string_text)": " strpos( {string_text}, {substring_text} )",
    "bigquery__except()": " except distinct ",
    "bigquery__intersect()": " intersect distinct ",
    "bigquery__bool_or(expression)": "logical_or({expression})",
    "bigquery__array_append(array, new_element)": "array_concat({array}, [{new_element}])",
    "bigquery__array_concat(array_1, array_2)": "array_concat({array_1}, {array_2})",
    "bigquery__current_timestamp()": "current_timestamp()",
    "bigquery__current_timestamp_backcompat()": "current_timestamp",
    "bigquery__current_timestamp_in_utc_backcompat()": "current_timestamp",
    "bigquery__date(year, month, day)": "date({year}, {month}, {day})",
    "bigquery__date_trunc(datepart, date)": (
        "timestamp_trunc(cast({date} as timestamp), {datepart})"
    ),
    "bigquery__dateadd(datepart, interval, from_date_or_timestamp)": (
        " datetime_add(cast({from_date_or_timestamp} as datetime),"
        " interval ({interval}) {datepart}) "
    ),
    "bigquery__datediff(first_date, second_date, datepart)": (
        " datetime_diff(cast({second_date} as datetime),"
        " cast({first_date} as datetime), {datepart}) "
    ),
    "bigquery__generate_series(upper_bound)": (
        " select generated_number from unnest(generate_array(1, {upper_bound}))"
        " as generated_number "
    ),
    "bigquery__string_literal(value)": "'''{value}'''",  # The value may hold line ends.
}


def bigquery__split_part(
    scope: Scope, string_text: str, delimiter_text: str, part_number: int
) -> str:
    parts, number = f"split({string_text}, {delimiter_text})", str(part_number).strip()
    if number.startswith("-"):
        parts, number = f"array_reverse({parts})", number[1:]
    return f" {parts}[safe_ordinal({number})] "


def bigquery__escape_single_quotes(scope: Scope, expression: str) -> str:
    return str(expression).replace("'", "\\'")


def bigquery__listagg(
    scope: Scope,
    measure: str,
    delimiter_text: str = "','",
    order_by_clause: str | None = None,
    limit_num: int | None = None,
) -> str:
    limit = f"limit {limit_num}" if limit_num else ""
    return f" string_agg( {measure}, {delimiter_text} {order_by_clause or ''} {limit} )"


def bigquery__array_construct(
    scope: Scope, inputs: Iterable[object] = (), data_type: str = "integer"
) -> str:
    items = " , ".join(map(str, inputs))
    return f" [ {items} ] " if items else f" ARRAY<{BIGQUERY.Column.translate_type(data_type)}>[] "


def bigquery__snapshot_get_time(scope: Scope) -> str:
    return str(scope.call("current_timestamp"))


def bigquery__snapshot_string_as_time(scope: Scope, timestamp: str) -> str:
    return f"timestamp({BIGQUERY.literal(str(timestamp))})"


def bigquery__snapshot_hash_arguments(scope: Scope, args: Iterable[str]) -> str:
    texts = (f"coalesce(cast({argument} as string), '')" for argument in args)
    return "to_hex(md5(concat(" + ", '|', ".join(texts) + ")))"


def bigquery__date_spine(scope: Scope, datepart: str, start_date: str, end_date: str) -> str:
    periods = scope.call("datediff", start_date, end_date, datepart)
    moment = scope.call("dateadd", datepart, "step", start_date)
    return (
        f" select date_{datepart} from (select ({moment}) as date_{datepart}"
        f" from unnest(generate_array(0, {periods} - 1)) as step) as spine"
        f" where date_{datepart} <= cast({end_date} as datetime) "
    )


def bigquery__test_relationships(
    scope: Scope, model: object, column_name: str, to: object, field: str
) -> str:
    """BigQuery refuses a correlated subquery on some views."""
    child, parent = tested_rows(model, column_name), tested_rows(to, field)
    return (
        f"select from_field\n"
        f"from (select {column_name} as from_field from {child}) as child\n"
        f"left join (select {field} as to_field from {parent}) as parent\n"
        f"    on to_field = from_field\nwhere from_field is not null and to_field is null"
    )
