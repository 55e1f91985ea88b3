"""Cross-database types and expressions.

The SQL is spaced as dbt spaces it, so that compiled models compare equal between the two engines.
"""

from collections.abc import Iterable

from sqlmagic_models.templating.scope import Scope


def default__type_string(scope: Scope) -> str:
    return "TEXT"


def default__type_int(scope: Scope) -> str:
    return "integer"


def default__type_bigint(scope: Scope) -> str:
    return "bigint"


def default__type_float(scope: Scope) -> str:
    return "float"


def default__type_numeric(scope: Scope) -> str:
    return "numeric(28,6)"


def default__type_boolean(scope: Scope) -> str:
    return "boolean"


def default__type_timestamp(scope: Scope) -> str:
    return "timestamp"


def default__cast(scope: Scope, field: str, type: str) -> str:
    return f" cast({field} as {type}) "


def default__safe_cast(scope: Scope, field: str, type: str) -> str:
    return f" cast({field} as {type}) "


def default__cast_bool_to_text(scope: Scope, field: str) -> str:
    return f" cast({field} as TEXT) "


def default__hash(scope: Scope, field: str) -> str:
    return f"md5(cast({field} as TEXT))"


def default__concat(scope: Scope, fields: Iterable[str]) -> str:
    return " || ".join(map(str, fields))


def default__length(scope: Scope, expression: str) -> str:
    return f" length( {expression} )"


def default__position(scope: Scope, substring_text: str, string_text: str) -> str:
    return f" position( {substring_text} in {string_text} )"


def default__replace(scope: Scope, field: str, old_chars: str, new_chars: str) -> str:
    return f" replace( {field}, {old_chars}, {new_chars} ) "


def default__right(scope: Scope, string_text: str, length_expression: str) -> str:
    return f" right( {string_text}, {length_expression} )"


def default__split_part(
    scope: Scope, string_text: str, delimiter_text: str, part_number: int
) -> str:
    return f" split_part( {string_text}, {delimiter_text}, {part_number} ) "


def default__escape_single_quotes(scope: Scope, expression: str) -> str:
    return str(expression).replace("'", "''")


def default__string_literal(scope: Scope, value: str) -> str:
    return f"'{value}'"


def default__equals(scope: Scope, expr1: str, expr2: str) -> str:
    if scope["adapter"].behavior.enable_truthy_nulls_equals_macro:
        return f"({expr1} is not distinct from {expr2})"
    return f"({expr1} = {expr2})"


def default__except(scope: Scope) -> str:
    return " except "


def default__intersect(scope: Scope) -> str:
    return " intersect "


def default__any_value(scope: Scope, expression: str) -> str:
    return f"any_value({expression})"


def default__bool_or(scope: Scope, expression: str) -> str:
    return f"bool_or({expression})"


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


def default__array_append(scope: Scope, array: str, new_element: str) -> str:
    return f"array_append({array}, {new_element})"


def default__array_concat(scope: Scope, array_1: str, array_2: str) -> str:
    return f"array_cat({array_1}, {array_2})"


def default__get_powers_of_two(scope: Scope, upper_bound: int) -> int:
    return max(1, (int(upper_bound) - 1).bit_length())


def default__generate_series(scope: Scope, upper_bound: int) -> str:
    return f" select generate_series as generated_number from generate_series(1, {upper_bound}) "
