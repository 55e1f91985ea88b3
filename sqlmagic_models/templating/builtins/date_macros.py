"""Cross-database dates and times."""

import datetime

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.templating.scope import Scope

# Each part of a difference, as so many of the next larger part.
_SUBDIVISIONS = {
    "quarter": ("year", 4),
    "month": ("year", 12),
    "hour": ("day", 24),
    "minute": ("hour", 60),
    "second": ("minute", 60),
    "millisecond": ("minute", 60_000),
    "microsecond": ("minute", 60_000_000),
}

SQL_MACROS = {
    "default__current_timestamp()": "now()",
    "default__current_timestamp_backcompat()": " current_timestamp::timestamp ",
    "default__current_timestamp_in_utc_backcompat()": (
        " (current_timestamp at time zone 'utc')::timestamp "
    ),
    "default__date_trunc(datepart, date)": "date_trunc('{datepart}', {date})",
    "default__snapshot_string_as_time(timestamp)": "'{timestamp}'::timestamp",
}


def default__snapshot_get_time(scope: Scope) -> str:
    return f"{scope.call('current_timestamp')}::timestamp"


def default__date(scope: Scope, year: int, month: int, day: int) -> str:
    return f"to_date('{datetime.date(year, month, day)}', 'YYYY-MM-DD')"


def default__dateadd(
    scope: Scope, datepart: str, interval: object, from_date_or_timestamp: str
) -> str:
    step = "3 month" if datepart.lower() == "quarter" else f"1 {datepart}"
    return f" {from_date_or_timestamp} + ((interval '{step}') * ({interval})) "


def default__datediff(scope: Scope, first_date: str, second_date: str, datepart: str) -> str:
    """The number of boundaries of `datepart` that lie between the two."""
    part = datepart.lower()
    cast = "date" if part in ("year", "quarter", "month") else "timestamp"
    first, second = (f"date_part('{part}', ({date})::{cast})" for date in (first_date, second_date))
    if part == "day":
        return f" (({second_date})::date - ({first_date})::date) "
    if part == "year":
        return f" ({second} - {first}) "
    if part == "week":
        return weeks_between(
            default__datediff(scope, first_date, second_date, "day"), "/", first_date, second_date
        )
    if part not in _SUBDIVISIONS:
        raise SqlmagicError(f"datediff does not know the date part '{datepart}'.")
    if part.endswith("second"):
        first, second = f"floor({first})", f"floor({second})"
    larger, factor = _SUBDIVISIONS[part]
    whole = default__datediff(scope, first_date, second_date, larger)
    return f" ({whole} * {factor} + {second} - {first}) "


def weeks_between(days: str, divided_by: str, first_date: str, second_date: str) -> str:
    """Weeks start on Sunday: the days between the two Sundays, over seven."""
    first, second = (
        f"date_part('dow', ({d})::timestamp)::integer" for d in (first_date, second_date)
    )
    return f" (({days} + {first} - {second}) {divided_by} 7) "


def default__last_day(scope: Scope, date: str, datepart: str) -> str:
    next_start = scope.call("dateadd", datepart, 1, scope.call("date_trunc", datepart, date))
    return f"cast( {scope.call('dateadd', 'day', -1, next_start)} as date)"


def default__get_intervals_between(
    scope: Scope, start_date: str, end_date: str, datepart: str
) -> int:
    difference = scope.call("datediff", start_date, end_date, datepart)
    answer = scope.call("run_query", f"select {difference}")
    return int(answer.rows[0][0]) if answer else 1


def default__date_spine(scope: Scope, datepart: str, start_date: str, end_date: str) -> str:
    """A row for each period from the start up to, and not including, the end."""
    periods = scope.call("get_intervals_between", start_date, end_date, datepart)
    moment = scope.call("dateadd", datepart, "step", start_date)
    return (
        f" select date_{datepart} from (select ({moment}) as date_{datepart}"
        f" from generate_series(0, {periods} - 1) as steps(step)) as spine"
        f" where date_{datepart} <= {end_date} "
    )
