"""Gives each column its SQL type: the declared one, or the one that all its values fit."""

import re
from collections.abc import Mapping
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from sqlmagic_models.errors import suggest
from sqlmagic_models.seeds import dates, numbers
from sqlmagic_models.seeds.amounts import Notation
from sqlmagic_models.seeds.arrays import (
    CellError,
    Typed,
    all_match,
    any_holds,
    first_row,
    first_value,
    matches,
    null_where,
    strings,
)
from sqlmagic_models.seeds.cells import Cells
from sqlmagic_models.seeds.lookalikes import refuse_lookalikes
from sqlmagic_models.seeds.serials import SERIAL_HINT, are_serials
from sqlmagic_models.seeds.source import shown

_TEXT_TYPE = r"(?:text|string|n?(?:var|bp)?char|character(?: varying)?)(?: ?\(.*\))?"
_INTEGER_TYPE = r"u?(?:tiny|small|big|huge|byte)?int(?:eger|\d+)?|long|short|(?:small|big)?serial"
_FRACTION_TYPE = r"(?:(?:big)?numeric|decimal|float\d*|real|double(?: precision)?)(?: ?\(.*\))?"
_TIME_TYPE = r"date|datetime|timestamp[^\[]*"
_BOOLEAN = "(?i:true|false)"
_NUMBER_LIKE = r"[-+]?(?:\d+\.?\d*|\.\d+)"
_DECORATED_NUMBER = r"[-\x{2212}(]?[\d.,\pZ]*\d[-)]?"
_VALUES_SAMPLED = 100
_STRAY_VALUES = 10  # With more distinct ones, the column holds codes, such as postcodes.


def type_columns(cells: Cells, column_types: Mapping[str, str]) -> tuple[list[Typed], list[str]]:
    """The columns in order, and notes about them."""
    declared, notes = _match_names(list(cells.columns), column_types)
    trimmed = {name: _trimmed(raw) for name, raw in cells.columns.items()}
    notation = Notation(
        cells.layout.delimiter,
        [values for name, values in trimmed.items() if not _is(declared.get(name, ""), _TEXT_TYPE)],
    )
    columns = []
    for name, raw in cells.columns.items():
        values = trimmed[name]
        try:
            if name in declared:
                column = _declared(declared[name], raw, values, notation)
            else:
                column = _inferred(values, notation, cells.layout.is_expected) or _text(raw, values)
        except CellError as error:
            raise cells.layout.source.error(
                f"{shown(values[error.row].as_py())} in column {shown(name)} {error.problem}.",
                cells.line_of(error.row),
                error.hint,
            ) from None
        columns.append(column)
        if column.note:
            notes.append(f"Column {shown(name)} {column.note}")
    notes += refuse_lookalikes(cells, dict(zip(cells.columns, columns, strict=True)), declared)
    return columns, notes


def _match_names(
    names: list[str], column_types: Mapping[str, str]
) -> tuple[dict[str, str], list[str]]:
    by_folded = {name.lower(): name for name in names}
    declared, notes = {}, []
    for key, sql_type in column_types.items():
        # YAML reads a key such as 2024 as a number.
        if (name := by_folded.get(str(key).strip().lower())) is None:
            advice = suggest(str(key), names)
            notes.append(f"column_types names {key!r}, which is not a column. {advice}".strip())
        elif name == key or name not in declared:
            declared[name] = sql_type
    return declared, notes


def _is(sql_type: str, family: str) -> bool:
    return bool(re.fullmatch(family, sql_type.strip().lower()))


def _is_empty(values: pa.Array) -> pa.Array:
    return pc.equal(values, strings([""])[0])


def _is_null_word(values: pa.Array) -> pa.Array:
    return pc.equal(pc.ascii_lower(values), strings(["null"])[0])


def _trimmed(raw: pa.Array) -> pa.Array:
    """The values as any type but text sees them."""
    values = pc.utf8_trim_whitespace(raw)
    nulls = _is_empty(values)
    if any_holds(values, "uU"):
        nulls = pc.or_(nulls, _is_null_word(values))
    return null_where(nulls, values)


def _declared(sql_type: str, raw: pa.Array, values: pa.Array, notation: Notation) -> Typed:
    """The raw text, respelled only where warehouses would disagree on it or refuse it."""
    if _is(sql_type, _TEXT_TYPE):
        return Typed(sql_type, null_where(_is_empty(raw), raw))
    if _is(sql_type, f"{_INTEGER_TYPE}|{_FRACTION_TYPE}"):
        values = notation.without_decimal_commas(values) or values
        if _is(sql_type, _INTEGER_TYPE):
            values = numbers.as_integers(values, sql_type)
        return Typed(sql_type, values)
    if _is(sql_type, _TIME_TYPE):
        if local := dates.read_local(values):
            return Typed(sql_type, local.values)
        if are_serials(values):  # the file does not say whether they count from 1900 or 1904
            problem = "is Excel's number for a date, not a date"
            raise CellError(first_row(values.is_valid()) or 0, problem, SERIAL_HINT)
        # Left to them, the warehouses would each guess an order of day, month and year.
        if (row := first_row(matches(values, r"\d\d?[-/.]\d\d?[-/.]\d.*"))) is not None:
            raise CellError(
                row,
                "cannot be read: the column's dates are not all valid in one spelling "
                "with a four-digit year",
                "Write the dates as YYYY-MM-DD.",
            )
        return Typed(sql_type, values)
    # A quoted "null" is a value in JSON or an enum, and in nothing else.
    if _is(sql_type, r"jsonb?|enum.*"):
        return Typed(sql_type, null_where(_is_empty(pc.utf8_trim_whitespace(raw)), raw))
    if _is(sql_type, "bool(?:ean)?|uuid"):
        return Typed(sql_type, values)
    return Typed(sql_type, null_where(values.is_null(), raw))


def _inferred(values: pa.Array, notation: Notation, dbt_reads_file: bool) -> Typed | None:
    if values.null_count == len(values):
        return Typed("integer", values)
    if all_match(values, _BOOLEAN):
        return Typed("boolean", pc.ascii_lower(values))
    if typed := dates.infer_iso(values):
        return typed
    if (plain := notation.respell(values)) and (typed := numbers.infer_number(plain)):
        return _respelled(typed, values)
    if typed := numbers.infer_number(values):
        return typed
    # dbt-core leaves local dates as text, and models written for it parse that text.
    if not dbt_reads_file:
        with suppress(CellError):
            if typed := dates.read_local(values):
                return _respelled(typed, values)
    return None


def _respelled(typed: Typed, values: pa.Array) -> Typed:
    row = first_row(pc.not_equal(values, typed.values)) or 0
    note = (
        f"is {typed.type}: {shown(values[row].as_py())} is read as {typed.values[row].as_py()}. "
        "Declare it text in column_types to keep it as typed."
    )
    return Typed(typed.type, typed.values, note)


def _text(raw: pa.Array, values: pa.Array) -> Typed:
    if values.null_count > raw.null_count:
        # Arrow has taken the bare `null`s, so one that is left without spaces was quoted.
        raw = null_where(pc.and_not(values.is_null(), _is_null_word(raw)), raw)
    return Typed("text", raw, _why_text(values))


def _why_text(values: pa.Array) -> str:
    """Explains a text column that its author probably meant as something else."""
    sample = values.drop_null()[:_VALUES_SAMPLED]
    if not any(map(str.isdigit, "".join(sample.to_pylist()))):
        return ""
    if all_match(sample, f"{dates.ISO_LIKE}|{dates.LOCAL}|{dates.SHORT_YEAR}"):
        return (
            f"stays text, with dates such as {shown(first_value(sample))}. Write them as "
            "YYYY-MM-DD or YYYY-MM-DD HH:MM:SS, or declare date or timestamp in column_types."
        )
    for kind, pattern in (("number", _NUMBER_LIKE), ("date", dates.ISO_LIKE)):
        if matches(sample, pattern).true_count * 2 >= len(sample):
            odd = pc.unique(values.filter(pc.invert(matches(values, pattern))))
            if not 0 < len(odd) <= _STRAY_VALUES:
                return ""
            return f"stays text, because {shown(first_value(odd))} is not a plain {kind}."
    if not matches(sample, _DECORATED_NUMBER).false_count and not all_match(sample, r"[\d.]+"):
        row = first_row(pc.invert(matches(sample, _NUMBER_LIKE))) or 0
        return f"stays text, because {shown(sample[row].as_py())} is not a plain number."
    return ""
