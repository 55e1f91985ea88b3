"""Tells the numbers that Excel keeps for dates, such as 45322, from amounts of the same size."""

import re
from datetime import date, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from sqlmagic_models.seeds.arrays import all_match

SERIAL_HINT = "In the spreadsheet, format the column as YYYY-MM-DD, and save it again."

_DAY_ZERO = date(1899, 12, 30)
_SERIAL = r"\d{5}(?:\.\d+)?"
_POSSIBLE = 25_569, 73_051  # 1970 to 2099
_LIKELY = 36_526, 51_136  # 2000 to 2039
_EVENT = r"(?:creat|updat|modifi|add|open|clos|start|end|post|shipp|join|hir|order|issu)ed|due"
_DATE_NAME = (
    r"(?:.*_)?(?:date|datum|datetime|timestamp|dob|birthday|birthdate)|.*_(?:at|on)"
    rf"|date_(?:of_.*|{_EVENT})"
)
# These may as well name a count or a price.
_TIME_NAME = (
    r"(?!(?:.*_)?per_)(?:.*_)?(?:day|week|month|quarter|period|time|dt|deadline|expiry|fecha)"
    rf"|(?:first_|last_)?(?:{_EVENT})|valid_(?:from|to|until)|start|end"
)
_LEAST_VALUES = 3


def are_serials(values: pa.Array) -> bool:
    """The latest decides, since birthdays go further back."""
    return all_match(values, _SERIAL) and _POSSIBLE[0] <= _extremes(values)[1] < _POSSIBLE[1]


def seem_dates(name: str, values: pa.Array) -> bool:
    """The less the name says, the more the values must."""
    if not are_serials(values):
        return False
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", name).lower()
    if re.fullmatch(_DATE_NAME, words):
        return True
    least, greatest = _extremes(values)
    if least < _LIKELY[0] or greatest >= _LIKELY[1]:
        return False
    numbers = pc.unique(values.drop_null().cast(pa.float64()))[:100].to_pylist()
    if re.fullmatch(_TIME_NAME, words):
        return len(values) - values.null_count >= _LEAST_VALUES and any(n % 10 for n in numbers)
    return len(numbers) > _LEAST_VALUES and any(
        all(n % 1 == 0 and (_DAY_ZERO + timedelta(n + after)).day == 1 for n in numbers)
        for after in (0, 1)  # each is the first day of a month, or each the last
    )


def _extremes(values: pa.Array) -> tuple[float, float]:
    least, greatest = pc.min_max(values.cast(pa.float64())).as_py().values()
    return least, greatest
