"""Arrow to pandas and back, with every value exact.

A warehouse passes numbers that Arrow cannot hold as text, in a field marked `AS_INTEGER` or
`AS_DECIMAL`. An infinite date or timestamp is the largest magnitude that its type stores.
"""

from __future__ import annotations

import datetime
import math
import sys
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from sqlmagic_models.errors import SqlmagicError

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

AS_INTEGER = {b"sqlmagic": b"integer"}
AS_DECIMAL = {b"sqlmagic": b"decimal"}
INFINITE_DATE = 2**31 - 1
INFINITE_TIMESTAMP = 2**63 - 1

_EPOCH = datetime.date(1970, 1, 1)
_FIRST_DAY = (datetime.date.min - _EPOCH).days
_LAST_DAY = (datetime.date.max - _EPOCH).days
_MICROSECONDS_A_DAY = 86_400_000_000


def to_frame(table: pa.Table) -> pd.DataFrame:
    import pandas as pd

    series = [_series(*column) for column in zip(table.schema, table.columns, strict=True)]
    frame = pd.DataFrame(dict(enumerate(series)), copy=False)
    frame.columns = pd.Index(table.column_names)  # by position, since names may repeat
    return frame


def is_frame(value: object) -> bool:
    pandas = sys.modules.get("pandas")  # if it is not loaded, there are no frames
    return pandas is not None and isinstance(value, pandas.DataFrame)


def to_arrow(name: str, frame: pd.DataFrame) -> pa.Table:
    """A named index becomes columns, as after `groupby`; row numbers do not."""
    import pyarrow as pa

    named = [level for level in frame.index.names if level and level not in frame.columns]
    try:
        flat = frame.reset_index(named) if named else frame
        return pa.Table.from_pandas(flat.rename(columns=str), preserve_index=False)
    except (pa.ArrowException, ValueError, OverflowError) as error:
        cause = "; ".join(map(str, error.args))
        raise SqlmagicError(
            f"The DataFrame '{name}' cannot be read as a table: {cause}",
            hint="Give each column a name of its own and values of one type.",
        ) from None


def _series(field: pa.Field, values: pa.ChunkedArray) -> Any:
    import pandas as pd
    import pyarrow as pa
    import pyarrow.compute as pc

    kind = values.type
    if field.metadata == AS_DECIMAL:
        return _objects([None if text is None else Decimal(text) for text in values.to_pylist()])
    if field.metadata == AS_INTEGER:
        try:
            values, kind = values.cast(pa.int64()), pa.int64()
        except pa.ArrowInvalid:
            return _objects([None if n is None else int(n) for n in values.to_pylist()])
    if pa.types.is_nested(kind):  # pandas would turn integers beside a NULL into floats
        maps = "strict" if "map<" in str(kind) else None
        return _objects(values.to_pylist(maps_as_pydicts=maps))
    if pa.types.is_interval(kind):
        return _intervals(values)
    if (pa.types.is_date32(kind) or pa.types.is_timestamp(kind)) and _leaves_calendar(values):
        return _objects([_moment(scalar) for scalar in values])
    if values.null_count:
        if pa.types.is_boolean(kind):
            return values.to_pandas(types_mapper=lambda _: pd.BooleanDtype())
        if pa.types.is_integer(kind):
            nullable = pd.api.types.pandas_dtype(str(kind).replace("u", "U").replace("i", "I"))
            return values.to_pandas(types_mapper=lambda _: nullable)
        if pa.types.is_floating(kind) and pc.any(pc.is_nan(values)).as_py():
            return values.to_pandas(types_mapper=pd.ArrowDtype)  # keeps NaN apart from NULL
    series = values.to_pandas()
    # Arrow lends its own memory where it can, and that is read-only.
    borrowed = pa.types.is_primitive(kind) and values.num_chunks == 1 and not values.null_count
    return series.copy() if borrowed else series


def _objects(values: list[Any]) -> Any:
    import pandas as pd

    return pd.Series(values, dtype=object)


def _intervals(values: pa.ChunkedArray) -> Any:
    """Timedeltas, unless a month is involved: that has no fixed length."""
    import pandas as pd

    spans = values.to_pylist()
    if any(span and span.months for span in spans):
        return values.to_pandas()
    lengths = [s and datetime.timedelta(s.days, microseconds=s.nanoseconds // 1000) for s in spans]
    return pd.Series(lengths, dtype="timedelta64[us]")


def _leaves_calendar(values: pa.ChunkedArray) -> bool:
    """Whether a value lies outside the years 1 to 9999, which Python's dates cover."""
    import pyarrow.compute as pc

    unit = getattr(values.type, "unit", "day")
    if unit not in ("day", "us") or values.null_count == len(values):
        return False
    per_day = 1 if unit == "day" else _MICROSECONDS_A_DAY
    extremes = pc.min_max(values)
    return not all(_FIRST_DAY <= extremes[e].value // per_day <= _LAST_DAY for e in ("min", "max"))


def _moment(scalar: pa.Scalar) -> object:
    import numpy as np

    is_date = not hasattr(scalar.type, "unit")
    if scalar.is_valid and abs(scalar.value) >= (INFINITE_DATE if is_date else INFINITE_TIMESTAMP):
        return math.copysign(math.inf, scalar.value)
    try:
        return scalar.as_py()
    except OverflowError:
        return np.datetime64(scalar.value, "D") if is_date else np.datetime64(scalar.value, "us")
