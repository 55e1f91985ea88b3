"""Refuses spreadsheet leftovers that would load as data, such as totals and a row of units.

Any of these could be real data, so each loads once its column is declared in `column_types`.
"""

import math
import re
from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import product

import pyarrow as pa
import pyarrow.compute as pc

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.data.seeds import dates
from sqlmagic_models.data.seeds.arrays import (
    NUMBER_TYPE,
    TEXT_TYPE,
    TypedColumn,
    all_match,
    any_holds,
    equals,
    first_row,
    first_value,
    is_type,
)
from sqlmagic_models.data.seeds.csv_file import shown
from sqlmagic_models.data.seeds.table import SeedTable

type Columns = Mapping[str, TypedColumn]

_TOTAL_WORD = (
    r"(?i)(?:\b|_)(?:(?:sub|grand)?tota+l[es]?|sum|all|overall|(?:zwischen)?summe|somme"
    r"|(?:ins)?gesamt\w*|(?:teil)?ergebnis)(?:\b|_)|[合小]計"
)
_UNIT = (
    r"[(\[].+[)\]]|.*[$£€¥₹%°²³µ].*|\w{1,3}/\w{1,3}|in \w+|[kmc]?[gm]|m?[ls]|k?Wh?|[kMG]B"
    r"|lbs?|oz|ft|min|hrs?|hours|days|years|pcs|units|USD|EUR|GBP|CHF|JPY"
)
_NO_VALUE = r"(?i)[-\u2013\u2014?.]*|#?n/?a|none"
_DATE_NAME = r"(?i)(?<!to.)date|datum|timestamp|(?:_at|[^s]_on)$|^(?:dob|day|month|created)$"
_ROWS_SEARCHED = 10_000  # Subtotals begin near the top, so labels are not sought further down.
_ROUNDING = 0.002  # A spreadsheet adds decimals up before it rounds them for display.


def check_for_spreadsheet_leftovers(table: SeedTable, columns: Columns) -> None:
    _check_date_numbers(table, columns)
    if len(columns) > 1 and len(next(iter(columns.values())).values) > 2:
        _check_second_header(table, columns)
        _check_units_row(table, columns)
        _check_totals(table, columns)
    for label in next(iter(columns.values())).values[-1:].drop_null().to_pylist():
        if re.fullmatch(r"(?i)\s*(grand )?totals?:?\s*", label):
            note = f"The last row, {shown(label)}, is loaded as data. Remove it if it is a sum."
            table.notes.append(note)


def _check_date_numbers(table: SeedTable, columns: Columns) -> None:
    for name, column in columns.items():
        if column.is_declared or column.type == "text" or not dates.may_be_excel(column.values):
            continue
        found = f"Excel's numbers for dates, such as {first_value(column.values)}."
        if dates.are_excel_months(column.values):
            row = first_row(column.values.is_valid()) or 0
            message = f"Column {shown(name)} holds {found}"
            raise _refusal(table, message, row, dates.EXCEL_HINT, name, column)
        if re.search(_DATE_NAME, name):  # A name proves nothing, so it never refuses a file.
            table.notes.append(
                f"Column {shown(name)} is {column.type}, but may hold {found} {dates.EXCEL_HINT}"
            )


def _check_second_header(table: SeedTable, columns: Columns) -> None:
    if all(column.type == "text" and not column.is_declared for column in columns.values()):
        repeats = reduce(pc.and_, (equals(column.values, n) for n, column in columns.items()))
        if (row := first_row(repeats)) is not None:
            advice, name = "Remove the line: it comes of joining files.", list(columns)[-1]
            raise _refusal(table, "This row repeats the header.", row, advice, name, columns[name])


def _check_units_row(table: SeedTable, columns: Columns) -> None:
    """Looks for a first row that has words above columns of numbers, and nothing else."""
    units = {}
    for name, column in columns.items():
        cell = (column.values[0].as_py() or "").strip()
        is_word = column.type == "text" and not column.is_declared and not re.match(r"\W*\d", cell)
        if re.fullmatch(_NO_VALUE, cell):
            continue
        if is_word and all_match(column.values[1:], r"[-+]?[.,]?\d[-+\d.,eE ]*"):
            units[name] = cell
        elif column.is_declared or not re.fullmatch(r"[(\[]\D*[)\]]", cell):
            return
    for name, cell in units.items():
        if re.fullmatch(_UNIT, cell):
            message = f"This row seems to hold units, such as {shown(cell)} for {shown(name)}."
            advice = "Remove it, or put them in the names."
            raise _refusal(table, message, 0, advice, name, columns[name])


def _check_totals(table: SeedTable, columns: Columns) -> None:
    if all(column.is_declared for column in columns.values()):
        return
    name, row, summed = next(_totals(columns), ("", 0, ""))
    if name and not columns[name].is_declared:
        message = f"This row holds a sum of column {shown(summed)}, so rows would count twice."
        raise _refusal(table, message, row, "Remove it, and any other totals.", name, columns[name])


def _totals(columns: Columns) -> Iterator[tuple[str, int, str]]:
    """For each total: the column that marks it, its row, and the column that it adds up."""
    numbers = {name: column.values for name, column in columns.items() if _holds_numbers(column)}
    if not numbers:
        return
    # Rows with a label such as `Total` need to hold the sum of only one column.
    labels = {name: found for name, column in columns.items() if (found := _labelled(column))}
    anywhere = [(next(iter(labels)), reduce(pc.or_, labels.values()))] if len(labels) > 1 else []
    for (name, labelled), summed in product([*labels.items(), *anywhere], numbers):
        if (row := _total_among(labelled, numbers[summed], least=2)) is not None:
            yield name, row, summed
    # A row with no such label must hold a sum in every column in which it has a number.
    name, first = next(iter(columns.items()))
    if first.values.null_count:
        unnamed = first.values.is_null()
        held = {n: values for n, values in numbers.items() if values.filter(unnamed).drop_null()}
        rows = [_total_among(unnamed, values, least=3) for values in held.values()]
        if rows and None not in rows:
            yield name, rows[0] or 0, next(iter(held))
    for row, others in ((len(first.values) - 1, slice(-1)), (0, slice(1, None))):
        totals = {n: total for n, values in numbers.items() if (total := values[row].as_py())}
        # Round sums, such as 60 after 10, 20 and 30, and sums that repeat a value, arise by chance.
        if sum(len(total.replace(".", "").strip("-0")) for total in totals.values()) > 1 and all(
            _adds_up(numbers[n][others].cast(pa.float64()), float(total), least=3)
            and not equals(numbers[n][others], total).true_count
            for n, total in totals.items()
        ):
            yield name, row, next(iter(totals))


def _labelled(column: TypedColumn) -> pa.Array | None:
    """Mark the rows that have a word such as `Total`. Return None if there are none."""
    ends = pa.concat_arrays([column.values[:_ROWS_SEARCHED], column.values[-1:]])
    if is_type(column.type, TEXT_TYPE) and pc.match_substring_regex(ends, _TOTAL_WORD).true_count:
        found = pc.match_substring_regex(column.values, _TOTAL_WORD)
        return pc.and_kleene(found, found.is_valid())
    return None


def _holds_numbers(column: TypedColumn) -> bool:
    is_number = is_type(column.type, NUMBER_TYPE)
    return is_number and (not column.is_declared or all_match(column.values, r"-?\d+\.?\d*"))


def _total_among(marked: pa.Array, written: pa.Array, least: int) -> int | None:
    """Find a marked row that holds a total of the rows that are not marked."""
    values, rounding = written.cast(pa.float64()), _ROUNDING * any_holds(written, ".")
    if not (rows := pc.indices_nonzero(pc.and_(marked, values.is_valid()))):
        return None
    first, last, others = rows[0].as_py(), rows[-1].as_py(), values.filter(pc.invert(marked))
    for row, total, parts, count in (
        (last, values[last], others, least),  # a grand total at the bottom
        (first, values[first], others, least),  # a grand total at the top
        (first, pc.sum(values.take(rows)), others, max(least, 2 * len(rows))),  # one for each group
        (first, values[first], values[:first], 3),  # a subtotal of the first rows
        (last, values[last], values[:last], 3),  # a total below a name such as `All Saints`
        (first, values[first], values[first + 1 :], 3),  # a total above one
    ):
        if _adds_up(parts, total.as_py(), count, rounding):
            return int(row)
    return None


def _adds_up(parts: pa.Array, total: float, least: int, rounding: float = 0) -> bool:
    """Whether `total` is the sum of `parts`, of which at least `least` are not zero."""
    count = parts.cast(pa.bool_()).true_count
    is_too_small = not total or (count == 2 and total in (2, 3))  # Flags and ids add up to these.
    if count < least or is_too_small or not math.isfinite(total):
        return False
    return math.isclose(pc.sum(parts).as_py(), total, rel_tol=rounding or 1e-13)


def _refusal(
    table: SeedTable, message: str, row: int, advice: str, name: str, column: TypedColumn
) -> SqlmagicError:
    keeping = f"To load it as it is, declare column_types: {{{name!r}: {column.type}}}."
    return table.error(message, row, f"{advice} {keeping}")
