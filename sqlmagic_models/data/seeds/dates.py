"""Reads dates and timestamps, and spells them as ISO 8601."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from sqlmagic_models.data.seeds.arrays import (
    CellError,
    TypedColumn,
    all_match,
    any_holds,
    first_row,
    first_value,
    map_distinct,
    matches,
    replace,
)

_ISO_DATE = r"\d{4}-\d\d-\d\d"
_LOOSE_DATE = r"\d{4}-\d\d?-\d\d?"
_OFFSET = r"(?:Z|[-+]\d\d(?::?\d\d)?)"
# Warehouses keep microseconds, so only zeros may follow them.
_T_TIMESTAMP = rf"\d{{4}}-?\d\d-?\d\dT\d\d(?::?\d\d(?::?\d\d(?:[.,]\d{{1,6}}0*)?)?)?{_OFFSET}?"
ISO_LIKE = rf"{_LOOSE_DATE}(?:[T ].*)?"

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NAME = rf"(?i:{'|'.join(month[:3] for month in _MONTHS.split())})[a-z]*"
_DAY = (
    rf"\d{{4}}[/.]\d\d?[/.]\d\d?|(?:\d\d?[-/.]\d\d?[-/.]|\d\d?[- ]{_MONTH_NAME}[- ]"
    rf"|{_MONTH_NAME} \d\d?,? )\d{{4}}"
)
_TIME = r"(?:[ T]+(\d\d?):(\d\d)(?::(\d\d)(?:\.(\d{1,6}))?)?(?: ?([AaPp])[Mm])?)?"
_LOCAL = re.compile(rf"({_DAY}){_TIME}")
ANY_SPELLING = rf"{ISO_LIKE}|(?:{_DAY}|\d\d?/\d\d?/\d\d){_TIME}"

EXCEL_HINT = "In the spreadsheet, format the column as YYYY-MM-DD, and save it again."
_EXCEL_DAY_ZERO = date(1899, 12, 30)


def infer_iso(values: pa.Array) -> TypedColumn | None:
    """Read the date formats that dbt-core does. All values must be valid, and in one format."""
    if not re.match(r"\d{4}", first_value(values)) or pc.starts_with(values, "0000").true_count:
        return None
    with suppress(ValueError, OverflowError):  # Arrow's errors are ValueErrors too.
        if all_match(values, _T_TIMESTAMP):
            return _timestamps_in_utc(values)
        has_time = " " in first_value(values)
        if not all_match(values, _ISO_DATE + r" \d\d:\d\d:\d\d" * has_time):
            if not all_match(values, _LOOSE_DATE + r" +\d\d?:\d\d?:\d\d?" * has_time):
                return None
            values = replace(map_distinct(values, _zero_padded), " +", " ")
        values.cast(pa.timestamp("us"))
        return TypedColumn("timestamp" if has_time else "date", values)
    return None


def read_local(values: pa.Array) -> TypedColumn | None:
    """Read dates such as `31/01/2024` and `Jan 31, 2024`. An ambiguous column raises an error."""
    if not all_match(values, _LOCAL.pattern):
        return None
    has_time = any_holds(values, ":")
    # Nobody writes month.day.year.
    orders = (True,) if all_match(values, r"\d+\.\d+\..*") else (True, False)
    readings = []
    for day_first in orders:
        with suppress(ValueError):
            readings.append(map_distinct(values, partial(_as_iso, day_first, has_time)))
    if not readings:
        return None
    if (row := first_row(pc.not_equal(readings[0], readings[-1]))) is not None:
        raise CellError(
            row,
            "could have the day or the month first",
            "Write the dates as YYYY-MM-DD, or declare the column text in column_types.",
        )
    return TypedColumn("timestamp" if has_time else "date", readings[0])


def as_declared(values: pa.Array) -> pa.Array:
    """Read a column declared as a date or timestamp. Refuse values a warehouse would guess at."""
    if local := read_local(values):
        return local.values
    if may_be_excel(values):  # The file does not say whether they count from 1900 or from 1904.
        problem = "is Excel's number for a date, not a date"
        raise CellError(first_row(values.is_valid()) or 0, problem, EXCEL_HINT)
    if (row := first_row(matches(values, r"\d\d?[-/.]\d\d?[-/.]\d.*"))) is not None:
        problem = (
            "cannot be read: the dates are not all valid in one spelling with a four-digit year"
        )
        raise CellError(row, problem, "Write the dates as YYYY-MM-DD.")
    return values


def may_be_excel(values: pa.Array) -> bool:
    """Excel keeps a date as a count of days, which has five digits from 1927 to 2173."""
    return all_match(values, r"\d{5}(?:\.\d+)?")


def are_excel_months(values: pa.Array) -> bool:
    """Whether four or more counts of days are each the first of a month, or each the last."""
    counts = [float(count) for count in pc.unique(values.drop_null())[:100].to_pylist()]
    return len(counts) > 3 and any(
        all(n % 1 == 0 and (_EXCEL_DAY_ZERO + timedelta(n + after)).day == 1 for n in counts)
        for after in (0, 1)
    )


def _zero_padded(value: str) -> str:
    return re.sub(r"\b\d\b", r"0\g<0>", value)


def _timestamps_in_utc(values: pa.Array) -> TypedColumn:
    if all_match(values, rf"{_ISO_DATE}T\d\d:\d\d:\d\d(?:\.\d{{1,6}})?Z?"):
        values = pc.utf8_replace_slice(pc.utf8_rtrim(values, "Z"), 10, 11, " ")
        values.cast(pa.timestamp("us"))
        return TypedColumn("timestamp", values)
    shifted = matches(values, r".*T.*[-+].*[1-9].*").true_count
    note = "has offsets, so it is converted to UTC. Declare it timestamptz to keep the zone."
    return TypedColumn("timestamp", map_distinct(values, _in_utc), note if shifted else "")


def _in_utc(value: str) -> str:
    moment = datetime.fromisoformat(value)
    offset = moment.utcoffset()
    return str((moment - offset if offset else moment).replace(tzinfo=None))


def _as_iso(day_first: bool, has_time: bool, value: str) -> str:
    written, *clock, fraction, half = _LOCAL.findall(value)[0]
    day, month, year = re.findall(r"\w+", written)
    if day.isalpha() or (len(day) < 4 and month.isdigit() and not day_first):
        day, month = month, day
    elif len(day) == 4:
        day, year = year, day
    if month.isalpha():
        month = [name.startswith(month.lower()) for name in _MONTHS.split()].index(True) + 1
    hour, minute, second = (int(part or 0) for part in clock)
    if half:
        hour = hour % 12 + (12 if half in "Pp" else 0)
    microsecond = int(fraction.ljust(6, "0"))
    moment = datetime(int(year), int(month), int(day), hour, minute, second, microsecond)
    return str(moment if has_time else moment.date())
