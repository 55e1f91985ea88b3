"""Converts an Arrow table to a DataFrame, keeping every value exact.

When Arrow has no type for a number, a warehouse passes it as text, in a field marked `AS_INTEGER`
or `AS_DECIMAL`. It passes an infinite date or timestamp as the largest magnitude of its type.
"""

import datetime
import itertools
import math
from contextlib import suppress
from decimal import Decimal
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

AS_INTEGER = {b"sqlmagic": b"integer"}
AS_DECIMAL = {b"sqlmagic": b"decimal"}
INFINITE_DATE = 2**31 - 1
INFINITE_TIMESTAMP = 2**63 - 1
# Arrow counts an interval's time in nanoseconds, and more hours than this would wrap around.
MAX_INTERVAL_HOURS = 2**63 // (3600 * 10**9) - 1

_EPOCH = datetime.date(1970, 1, 1)
_LONGEST_TIMEDELTA = 10**8  # days
_FIRST_DAY = (datetime.date.min - _EPOCH).days
_LAST_DAY = (datetime.date.max - _EPOCH).days
_TICKS_A_DAY = {"day": 1} | {
    unit: 86_400 * 1000**power for power, unit in enumerate(("s", "ms", "us", "ns"))
}


def to_frame(table: pa.Table) -> pd.DataFrame:
    import pandas as pd

    series = [_series(*column) for column in zip(table.schema, table.columns, strict=True)]
    frame = pd.DataFrame(dict(enumerate(series)), copy=False)
    frame.columns = pd.Index(table.column_names)  # by position, since names may repeat
    return frame


def narrowed(table: pa.Table) -> pa.Table:
    """Cast the `AS_INTEGER` columns to 64-bit integers, where their values fit."""
    import pyarrow as pa

    for position, field in enumerate(table.schema):
        if field.metadata == AS_INTEGER:
            with suppress(pa.ArrowInvalid):
                table = table.set_column(position, field.name, table[position].cast(pa.int64()))
    return table


def _series(field: pa.Field, values: pa.ChunkedArray) -> Any:
    import pandas as pd
    import pyarrow as pa
    import pyarrow.compute as pc

    kind = values.type
    if field.metadata == AS_DECIMAL or (
        pa.types.is_decimal128(kind) and field.metadata != AS_INTEGER
    ):
        return _decimals(values)
    if field.metadata == AS_INTEGER:
        try:
            values, kind = values.cast(pa.int64()), pa.int64()
        except pa.ArrowInvalid:
            return objects([None if n is None else int(n) for n in values.to_pylist()])
    if pa.types.is_nested(kind):  # pandas would turn integers beside a NULL into floats
        return objects(_python_values(values))
    if pa.types.is_interval(kind):
        return _intervals(values)
    if (pa.types.is_date32(kind) or pa.types.is_timestamp(kind)) and _leaves_calendar(values):
        return objects([_python_value(scalar) for scalar in values])
    if pa.types.is_time(kind) and _ends_day(pc.max(values)):
        return objects([_python_value(scalar) for scalar in values])
    if values.null_count:
        if pa.types.is_boolean(kind):
            return values.to_pandas(types_mapper=lambda _: pd.BooleanDtype())
        if pa.types.is_integer(kind):
            nullable = pd.api.types.pandas_dtype(str(kind).replace("u", "U").replace("i", "I"))
            return values.to_pandas(types_mapper=lambda _: nullable)
        if pa.types.is_floating(kind) and pc.any(pc.is_nan(values)).as_py():
            return values.to_pandas(types_mapper=pd.ArrowDtype)  # keeps NaN apart from NULL
    series = values.to_pandas()
    # pandas shares Arrow's memory where it can, and that memory is read-only.
    borrowed = pa.types.is_primitive(kind) and values.num_chunks == 1 and not values.null_count
    return series.copy() if borrowed else series


def _decimals(values: pa.ChunkedArray) -> Any:
    """Make each distinct Decimal only once, because that is slow and amounts often repeat."""
    import numpy as np
    import pyarrow as pa

    encoded = values.combine_chunks().dictionary_encode()
    texts = encoded.dictionary.cast(pa.string()).to_numpy(zero_copy_only=False)
    made = np.fromiter(itertools.chain(map(Decimal, texts), [None]), object, len(texts) + 1)
    return objects(made[encoded.indices.fill_null(-1).to_numpy()])


def objects(values: Any) -> Any:
    import pandas as pd

    return pd.Series(values, dtype=object, copy=False)


def _python_values(values: pa.ChunkedArray) -> list[Any]:
    kind = str(values.type)
    # Arrow's own conversion is faster, but it refuses or alters values that Python lacks.
    if "time64" not in kind and "timestamp[ns" not in kind:
        with suppress(OverflowError, TypeError, ValueError):
            return list(values.to_pylist(maps_as_pydicts="strict" if "map<" in kind else None))
    return [_python_value(scalar) for scalar in values]


def _python_value(scalar: pa.Scalar) -> object:
    import pyarrow as pa

    kind = scalar.type
    if not scalar.is_valid:
        return None
    if pa.types.is_date32(kind) or pa.types.is_timestamp(kind):
        return _moment(scalar)
    if pa.types.is_time(kind) and _ends_day(scalar):
        return "24:00:00"
    if pa.types.is_struct(kind):
        return {name: _python_value(item) for name, item in scalar.items()}
    if pa.types.is_map(kind):
        pairs = [(_python_value(pair[0]), _python_value(pair[1])) for pair in scalar.values]
        return pairs if pa.types.is_nested(kind.key_type) else dict(pairs)
    if pa.types.is_union(kind):
        return _python_value(scalar.value)
    if pa.types.is_nested(kind):
        return [_python_value(item) for item in scalar.values]
    return scalar.as_py()


def _ends_day(time: pa.Scalar) -> bool:
    return bool(time.is_valid and time.value == _TICKS_A_DAY[time.type.unit])


def _intervals(values: pa.ChunkedArray) -> Any:
    """Convert intervals to timedeltas, unless one has months, which have no fixed length."""
    import pandas as pd

    spans = values.to_pylist()
    if any(span and (span.months or abs(span.days) > _LONGEST_TIMEDELTA) for span in spans):
        return values.to_pandas()
    lengths = [s and datetime.timedelta(s.days, microseconds=s.nanoseconds // 1000) for s in spans]
    return pd.Series(lengths, dtype="timedelta64[us]")


def _leaves_calendar(values: pa.ChunkedArray) -> bool:
    """Whether a value is infinite, or outside the years 1 to 9999 that Python's dates cover."""
    import pyarrow.compute as pc

    if values.null_count == len(values):
        return False
    per_day = _TICKS_A_DAY[getattr(values.type, "unit", "day")]
    return any(
        abs(end.value) >= INFINITE_TIMESTAMP or not _FIRST_DAY <= end.value // per_day <= _LAST_DAY
        for end in pc.min_max(values).values()
    )


def _moment(scalar: pa.Scalar) -> object:
    import numpy as np

    is_date = not hasattr(scalar.type, "unit")
    if abs(scalar.value) >= (INFINITE_DATE if is_date else INFINITE_TIMESTAMP):
        return math.copysign(math.inf, scalar.value)
    try:
        return scalar.as_py()
    except OverflowError:
        return np.datetime64(scalar.value, "D" if is_date else scalar.type.unit)
