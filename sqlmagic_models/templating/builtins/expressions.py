"""Cross-database types and expressions.

The SQL is spaced as dbt spaces it, so that compiled models compare equal between the two engines.
"""

from collections.abc import Iterable

from sqlmagic_models.templating.scope import Scope

SQL_MACROS = {
    "default__type_string()": "TEXT",
    "default__type_int()": "integer",
    "default__type_bigint()": "bigint",
    "default__type_float()": "float",
    "default__type_numeric()": "numeric(28,6)",
    "default__type_boolean()": "boolean",
    "default__type_timestamp()": "timestamp",
    "default__cast(field, type)": " cast({field} as {type}) ",
    "default__safe_cast(field, type)": " cast({field} as {type}) ",
    "default__cast_bool_to_text(field)": " cast({field} as TEXT) ",
    "default__hash(field)": "md5(cast({field} as TEXT))",
    "default__length(expression)": " length( {expression} )",
    "default__position(substring_text, string_text)": (
        " position( {substring_text} in {string_text} )"
    ),
    "default__replace(field, old_chars, new_chars)": (
        " replace( {field}, {old_chars}, {new_chars} ) "
    ),
    "default__right(string_text, length_expression)": (
        " right( {string_text}, {length_expression} )"
    ),
    "default__split_part(string_text, delimiter_text, part_number)": (
        " split_part( {string_text}, {delimiter_text}, {part_number} ) "
    ),
    "default__string_literal(value)": "'{value}'",
    "default__get_true_sql()": "TRUE",
    "default__except()": " except ",
    "default__intersect()": " intersect ",
    "default__any_value(expression)": "any_value({expression})",
    "default__bool_or(expression)": "bool_or({expression})",
    "default__array_append(array, new_element)": "array_append({array}, {new_element})",
    "default__array_concat(array_1, array_2)": "array_cat({array_1}, {array_2})",
    "default__generate_series(upper_bound)": (
        " select generate_series as generated_number from generate_series(1, {upper_bound}) "
    ),
}


def default__concat(scope: Scope, fields: Iterable[str]) -> str:
    return " || ".join(map(str, fields))


def default__escape_single_quotes(scope: Scope, expression: str) -> str:
    return str(expression).replace("'", "''")


def default__equals(scope: Scope, expr1: str, expr2: str) -> str:
    if scope["adapter"].behavior.enable_truthy_nulls_equals_macro:
        return f"({expr1} is not distinct from {expr2})"
    return f"({expr1} = {expr2})"


def default__listagg(
    scope: Scope,
    measure: str,
    delimiter_text: str = "','",
    order_by_clause: str | None = None,
    limit_num: int | None = None,
) -> str:
    order = order_by_clause or ""
    if not limit_num:
        return f" string_agg( {measure}, {delimiter_text} {order} )"
    first = f"(array_agg( {measure} {order} ))[1:{limit_num}]"
    return f"array_to_string( {first}, {delimiter_text} ) "


def default__array_construct(
    scope: Scope, inputs: Iterable[object] = (), data_type: str = "integer"
) -> str:
    items = " , ".join(map(str, inputs))
    return f" array[ {items} ] " if items else f" array[]::{data_type}[] "


def default__get_powers_of_two(scope: Scope, upper_bound: int) -> int:
    return max(1, (int(upper_bound) - 1).bit_length())
