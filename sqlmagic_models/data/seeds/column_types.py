"""Gives each column its SQL type: the declared one, or the one that all its values fit."""

from collections.abc import Mapping
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from sqlmagic_models.core.errors import suggest
from sqlmagic_models.data.seeds import dates, numbers
from sqlmagic_models.data.seeds.arrays import (
    INTEGER_TYPE,
    NUMBER_TYPE,
    TEXT_TYPE,
    CellError,
    TypedColumn,
    all_match,
    any_holds,
    equals,
    first_row,
    first_value,
    is_null_word,
    is_type,
    matches,
    null_where,
)
from sqlmagic_models.data.seeds.csv_file import shown
from sqlmagic_models.data.seeds.number_formats import NumberFormat
from sqlmagic_models.data.seeds.table import SeedTable

_NUMBER_LIKE = r"[-+]?(?:\d+\.?\d*|\.\d+)"
_DECORATED_NUMBER = "[-\u2212(]?[0-9., \u00a0\u202f]*[0-9][-)]?"
_VALUES_SAMPLED = 100
_STRAY_VALUES = 10  # With more distinct ones, the column holds codes, such as postcodes.


def type_columns(table: SeedTable, column_types: Mapping[str, str]) -> dict[str, TypedColumn]:
    """Type every column. Where a type may surprise the author, add a note to the table."""
    declared = _declared_types(table, column_types)
    trimmed = {name: _trimmed(raw) for name, raw in table.columns.items()}
    number_format = NumberFormat(
        table.header.row.file.delimiter,
        table.header.is_guessed,
        [
            values
            for name, values in trimmed.items()
            if not is_type(declared.get(name, ""), TEXT_TYPE)
        ],
    )
    columns = {}
    for name, raw in table.columns.items():
        values = trimmed[name]
        try:
            if sql_type := declared.get(name):
                values = _as_declared(sql_type, table.as_typed[name], values, number_format)
                column = TypedColumn(sql_type, values, is_declared=True)
            else:
                column = _inferred(values, number_format) or _text(raw, values)
        except CellError as error:
            message = f"{shown(values[error.row].as_py())} in column {shown(name)} {error.problem}."
            raise table.error(message, error.row, error.hint) from None
        columns[name] = column
        if column.note:
            table.notes.append(f"Column {shown(name)} {column.note}")
    return columns


def _declared_types(table: SeedTable, column_types: Mapping[str, str]) -> dict[str, str]:
    by_folded = {name.lower(): name for name in table.columns}
    declared = {}
    for key, sql_type in column_types.items():
        if (name := by_folded.get(key.strip().lower())) is None:
            note = f"column_types names {key!r}, which is not a column."
            table.notes.append(f"{note} {suggest(key, table.columns)}".strip())
        elif name == key or name not in declared:
            declared[name] = sql_type
    return declared


def _trimmed(raw: pa.Array) -> pa.Array:
    """Trim the values, and make empty ones and the word `null` NULL, as all types but text need."""
    values = pc.utf8_trim_whitespace(raw)
    nulls = equals(values, "")
    if any_holds(values, "uU") and any_holds(values, "nN"):
        nulls = pc.or_(nulls, is_null_word(values))
    return null_where(nulls, values)


def _as_declared(
    sql_type: str, raw: pa.Array, values: pa.Array, number_format: NumberFormat
) -> pa.Array:
    """Keep the raw text, except where warehouses would read it differently or refuse it."""
    if is_type(sql_type, TEXT_TYPE):
        return null_where(equals(raw, ""), raw)
    if is_type(sql_type, NUMBER_TYPE):
        values = number_format.without_decimal_commas(values) or values
        return numbers.as_integers(values, sql_type) if is_type(sql_type, INTEGER_TYPE) else values
    if is_type(sql_type, r"date|datetime|timestamp[^\[]*"):
        return dates.as_declared(values)
    # A quoted "null" is a value in JSON or an enum, and in nothing else.
    if is_type(sql_type, r"jsonb?|enum.*"):
        return null_where(equals(pc.utf8_trim_whitespace(raw), ""), raw)
    return values if is_type(sql_type, "bool(?:ean)?|uuid") else null_where(values.is_null(), raw)


def _inferred(values: pa.Array, number_format: NumberFormat) -> TypedColumn | None:
    if values.null_count == len(values):
        return None
    if all_match(values, "(?i:true|false)"):
        return TypedColumn("boolean", pc.ascii_lower(values))
    if typed := dates.infer_iso(values):
        return typed
    if (plain := number_format.respell(values)) and (typed := numbers.infer_number(plain)):
        return _respelled(typed, values)
    if typed := numbers.infer_number(values):
        return typed
    # dbt-core leaves local dates as text, and models written for it parse that text. But dbt-core
    # cannot split a file whose delimiter we had to guess, so no such model exists.
    if number_format.is_delimiter_guessed:
        with suppress(CellError):
            if typed := dates.read_local(values):
                return _respelled(typed, values)
    return None


def _respelled(typed: TypedColumn, values: pa.Array) -> TypedColumn:
    row = first_row(pc.not_equal(values, typed.values)) or 0
    note = (
        f"is {typed.type}: {shown(values[row].as_py())} is read as {typed.values[row].as_py()}. "
        "Declare it text in column_types to keep it as typed."
    )
    return TypedColumn(typed.type, typed.values, note)


def _text(raw: pa.Array, values: pa.Array) -> TypedColumn:
    if values.null_count > raw.null_count:
        # Unquoted `null`s and spaces were removed earlier, so any that are left were quoted.
        was_quoted = pc.or_(is_null_word(raw), pc.utf8_is_space(raw))
        raw = null_where(pc.and_not(values.is_null(), was_quoted), raw)
    if values.null_count == len(values) and not pc.utf8_is_space(raw).true_count:
        return TypedColumn(
            "integer", values
        )  # dbt-core gives this type to a column with no values.
    return TypedColumn("text", raw, _why_text(values))


def _why_text(values: pa.Array) -> str:
    """Explains a text column that its author probably meant as something else."""
    sample = values.drop_null()[:_VALUES_SAMPLED]
    if not any(map(str.isdigit, "".join(sample.to_pylist()))):
        return ""
    if all_match(sample, dates.ANY_SPELLING):
        return (
            f"stays text, with dates such as {shown(first_value(sample))}. Write them as "
            "YYYY-MM-DD or YYYY-MM-DD HH:MM:SS, or declare date or timestamp in column_types."
        )
    is_decorated = all_match(sample, _DECORATED_NUMBER) and not all_match(sample, r"[\d.]+")
    for kind, pattern in (("number", _NUMBER_LIKE), ("date", dates.ISO_LIKE)):
        if matches(sample, pattern).true_count * 2 >= len(sample) or is_decorated:
            odd = pc.unique(values.filter(pc.invert(matches(values, pattern))))
            if odd and (is_decorated or len(odd) <= _STRAY_VALUES):
                return f"stays text, because {shown(first_value(odd))} is not a plain {kind}."
            break
    return ""
