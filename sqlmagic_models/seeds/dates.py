"""Reads dates and timestamps, and spells them as ISO 8601."""

import re
from contextlib import suppress
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from sqlmagic_models.seeds.arrays import (
    CellError,
    Typed,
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

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_MONTH_NAME = rf"(?i:{'|'.join(month[:3] for month in _MONTHS)})[a-z]*"
_DAY = (
    rf"\d{{4}}[/.]\d\d?[/.]\d\d?|(?:\d\d?[-/.]\d\d?[-/.]|\d\d?[- ]{_MONTH_NAME}[- ]"
    rf"|{_MONTH_NAME} \d\d?,? )\d{{4}}"
)
_TIME = r"(?:[ T]+(\d\d?):(\d\d)(?::(\d\d)(?:\.(\d{1,6}))?)?(?: ?([AaPp])[Mm])?)?"
LOCAL = rf"({_DAY}){_TIME}"
SHORT_YEAR = rf"\d\d?/\d\d?/\d\d{_TIME}"


def infer_iso(values: pa.Array) -> Typed | None:
    """The spellings that dbt-core types. All values must share one, and be on the calendar."""
    if not re.match(r"\d{4}", first_value(values)) or pc.starts_with(values, "0000").true_count:
        return None
    with suppress(pa.ArrowInvalid):
        for sql_type, arrow_type, strict, loose in (
            ("date", pa.date32(), _ISO_DATE, _LOOSE_DATE),
            (
                "timestamp",
                pa.timestamp("us"),
                rf"{_ISO_DATE}[ ]\d\d:\d\d:\d\d",
                rf"{_LOOSE_DATE} +\d\d?:\d\d?:\d\d?",
            ),
        ):
            if not all_match(values, strict):
                if not all_match(values, loose):
                    continue
                values = replace(map_distinct(values, _zero_padded), " +", " ")
            values.cast(arrow_type)
            return Typed(sql_type, values)
        if all_match(values, _T_TIMESTAMP):
            return _t_timestamps(values)
    return None


def read_local(values: pa.Array) -> Typed | None:
    """Spellings such as `31/01/2024` and `Jan 31, 2024`, if the column can mean only one thing."""
    if not all_match(values, LOCAL):
        return None
    has_time = any_holds(values, ":")
    # Nobody writes month.day.year.
    orders = (True,) if all_match(values, r"\d+\.\d+\..*") else (True, False)
    readings = []
    for day_first in orders:
        with suppress(ValueError):
            readings.append(_read_all(values, day_first, has_time))
    if not readings:
        return None
    if (row := first_row(pc.not_equal(readings[0], readings[-1]))) is not None:
        raise CellError(
            row,
            "could have the day or the month first",
            "Write the dates as YYYY-MM-DD, or declare the column text in column_types.",
        )
    return Typed("timestamp" if has_time else "date", readings[0])


def _zero_padded(value: str) -> str:
    return re.sub(r"\b\d\b", r"0\g<0>", value)


def _t_timestamps(values: pa.Array) -> Typed | None:
    if all_match(values, rf"{_ISO_DATE}T\d\d:\d\d:\d\d(?:\.\d{{1,6}})?Z?"):
        values = pc.utf8_replace_slice(pc.utf8_rtrim(values, "Z"), 10, 11, " ")
        values.cast(pa.timestamp("us"))
        return Typed("timestamp", values)
    try:
        in_utc = map_distinct(values, _in_utc)
    except ValueError, OverflowError:
        return None
    shifted = matches(values, r".*T.*[-+].*[1-9].*").true_count
    note = "has offsets, so it is converted to UTC. Declare it timestamptz to keep the zone."
    return Typed("timestamp", in_utc, note if shifted else "")


def _in_utc(value: str) -> str:
    moment = datetime.fromisoformat(value)
    offset = moment.utcoffset()
    return str((moment - offset if offset else moment).replace(tzinfo=None))


def _read_all(values: pa.Array, day_first: bool, has_time: bool) -> pa.Array:
    pattern = re.compile(LOCAL)

    def respell(value: str) -> str:
        match = pattern.fullmatch(value)
        assert match is not None
        *clock, fraction, half = match.groups("")[1:]
        hour, minute, second = (int(part or 0) for part in clock)
        if half:
            hour = hour % 12 + (12 if half in "Pp" else 0)
        year, month, day = _year_month_day(match[1], day_first)
        moment = datetime(year, month, day, hour, minute, second, int(fraction.ljust(6, "0")))
        return str(moment if has_time else moment.date())

    return map_distinct(values, respell)


def _year_month_day(text: str, day_first: bool) -> tuple[int, int, int]:
    first, second, third = re.findall(r"\w+", text)
    if first.isalpha():
        return int(third), _month_number(first), int(second)
    if second.isalpha():
        return int(third), _month_number(second), int(first)
    if len(first) == 4:
        return int(first), int(second), int(third)
    day, month = (first, second) if day_first else (second, first)
    return int(third), int(month), int(day)


def _month_number(name: str) -> int:
    return [month.startswith(name.lower()) for month in _MONTHS].index(True) + 1
