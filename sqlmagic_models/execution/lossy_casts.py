"""Tells whether a warehouse's cast kept a value, by comparing it before and after."""

import math
import re
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal, InvalidOperation

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.yaml_text import load_yaml

_CLOCK = re.compile(
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?P<fraction>\.\d+)?)?"
    r" ?(?P<offset>[-+][\d:]+)?"
)


def is_lossy(before: object, after: object, data_type: str) -> bool:
    """`before` comes from YAML, CSV or the warehouse. `after` is its cast to `data_type`."""
    if "json" in data_type.lower():  # The warehouse keeps every digit, though its driver may not.
        return False
    match after:
        case list() | tuple() | dict():
            return any(is_lossy(*pair, data_type) for pair in _members(before, after))
        case bool():
            return False
        case int() | float() | Decimal():
            return _changes_number(before, after)
        case date() | time():
            return _changes_time(str(before), after, has_nanoseconds="_ns" in data_type.lower())
        case str() if "char" in data_type.lower() and isinstance(before, str):
            return before.startswith(after) and before.rstrip() != after.rstrip()
    return False


def _members(
    before: object, after: list[object] | tuple[object, ...] | dict[object, object]
) -> list[tuple[object, object]]:
    if isinstance(before, str):  # Such as `[1, 2]`, `array[1, 2]`, `{1,2}` or `{'a': 1}`.
        text = re.sub(r"(?i)^\s*array(?=\[)", "", before)
        if text.startswith("{") and not isinstance(after, dict):
            text = text.replace("{", "[").replace("}", "]")
        with suppress(SqlmagicError):
            before = load_yaml(text, "fixture")
    if isinstance(before, dict) and isinstance(after, dict):
        by_name = {str(name).lower(): value for name, value in after.items()}
        return [(value, by_name.get(str(name).lower())) for name, value in before.items()]
    if isinstance(before, list | tuple) and not isinstance(after, dict):
        return list(zip(before, after, strict=False))
    return []


def _changes_number(before: object, after: int | float | Decimal) -> bool:
    try:
        written = Decimal(str(before))
    except InvalidOperation:
        return False
    if not written.is_finite() or written == Decimal(str(after)):
        return False
    if not isinstance(after, float) or not math.isfinite(after):
        return True
    # A float holds few decimals exactly. It keeps a value if it rounds to the digits that were
    # written, or if it is as close as a float comes to a long fraction, such as a third.
    error = abs(Decimal(after) - written)
    last_digit = Decimal(1).scaleb(int(written.normalize().as_tuple().exponent))
    return error * 2 > last_digit and error > min(abs(written).scaleb(-15), Decimal("1e-9"))


def _changes_time(before: str, after: date | time, *, has_nanoseconds: bool) -> bool:
    if not (clock := _CLOCK.search(before)):
        return False
    hour, minute, second, fraction = (Decimal(part or 0) for part in clock.groups()[:4])
    if not isinstance(after, datetime | time):
        return any((hour, minute, second, fraction))
    if isinstance(after, time) and re.search(r"\d", before[: clock.start()]):
        return True  # The date is gone.
    is_offset_dropped = (
        after.tzinfo is None
        and bool((clock["offset"] or "").strip("+-:0"))
        and (after.hour, after.minute) == (int(hour), int(minute))
    )
    # Python's times end at microseconds, so finer ones cannot be checked.
    is_rounded = not has_nanoseconds and fraction.scaleb(6) != after.microsecond
    return is_offset_dropped or is_rounded
