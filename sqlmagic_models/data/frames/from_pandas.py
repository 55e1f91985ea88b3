"""Converts a DataFrame to an Arrow table, and raises an error if a value would change."""

import datetime
import numbers
import sys
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import TYPE_CHECKING, Any, TypeGuard

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.data.frames.to_pandas import objects

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa


def is_frame(value: object) -> TypeGuard[pd.DataFrame]:
    pandas = sys.modules.get("pandas")  # if it is not loaded, there are no frames
    return pandas is not None and isinstance(value, pandas.DataFrame)


def to_arrow(name: str, frame: pd.DataFrame) -> pa.Table:
    """Convert a DataFrame. Its index becomes the first columns, unless it only numbers the rows."""
    import pyarrow as pa

    columns = [(_column_name(label), values) for label, values in frame.items()]
    arrays = {}
    for column, values in [*_index_columns(frame, dict(columns)), *columns]:
        cause = f"The DataFrame '{name}' cannot be read as a table: the column '{column}'"
        if column in arrays:
            raise SqlmagicError(f"{cause} is there twice.", hint="Give each a name of its own.")
        try:
            arrays[column] = pa.array(_convertible(values), from_pandas=True)
        except (pa.ArrowException, TypeError, ValueError, OverflowError) as error:
            raise SqlmagicError(
                f"{cause} does not fit one SQL type ({error}).",
                hint='Give it values of one type, such as with .astype("string").',
            ) from None
    return pa.table(arrays)


def _column_name(label: object) -> str:
    """Join the levels of a label, so that `agg`'s ("amount", "sum") becomes `amount_sum`."""
    parts = label if isinstance(label, tuple) else (label,)
    return "_".join(filter(None, map(str, parts)))


def _index_columns(frame: pd.DataFrame, columns: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield the index's levels as columns, named as `reset_index` would name them."""
    import pandas as pd

    for level, label in enumerate(frame.index.names):
        labels = frame.index.get_level_values(level)
        if label is None and (labels.empty or pd.api.types.is_integer_dtype(labels)):
            continue
        unnamed = f"level_{level}" if frame.index.nlevels > 1 else "index"
        name = unnamed if label is None else _column_name(label)
        if name not in columns or not labels.equals(pd.Index(columns[name])):
            yield f"{name}_index" if name in columns else name, pd.Series(labels)


def _convertible(values: Any) -> Any:
    """Convert a column to a form that Arrow takes unchanged and a warehouse has a type for."""
    import pandas as pd

    kind = values.dtype
    if isinstance(kind, pd.CategoricalDtype):
        return values.cat.rename_categories(pd.Index(_convertible(pd.Series(kind.categories))))
    if isinstance(kind, pd.SparseDtype):
        return _convertible(values.sparse.to_dense())
    if isinstance(kind, pd.PeriodDtype | pd.IntervalDtype):  # Arrow would keep only their numbers
        return values.astype("string")
    if kind == "float16":
        return values.astype("float32")
    return _of_one_kind(values) if pd.api.types.is_object_dtype(kind) else values


def _of_one_kind(values: Any) -> Any:
    """Check a column of objects. Arrow picks a type from the first, and cuts the rest to fit."""
    import pandas as pd

    inferred = pd.api.types.infer_dtype(values)
    if inferred in ("string", "boolean", "decimal", "floating", "empty"):
        return values
    filled = values.dropna().tolist()
    if inferred == "integer":
        fits = min(filled) >= -(2**63) and max(filled) < 2**63
        return values if fits else _each(values, lambda number: Decimal(int(number)))
    types = set(map(type, filled))
    kinds = {_kind_of(each) for each in types}
    if len(kinds) > 1:
        raise ValueError(f"it mixes {' and '.join(sorted(each.__name__ for each in types))}")
    if kinds <= {datetime.date, datetime.time} and types != {datetime.date}:
        zoned = {getattr(value, "tzinfo", None) is not None for value in filled}
        if len(zoned) > 1 or (True in zoned and datetime.time in kinds):
            raise ValueError("some of its time zones would be lost")
        if datetime.date in types:
            return _each(values, pd.Timestamp)
    return values


def _kind_of(cls: type) -> type:
    import numpy as np

    for kind, alike in {
        bool: (bool, np.bool_),
        datetime.date: (datetime.date, np.datetime64),
        datetime.timedelta: (datetime.timedelta, np.timedelta64),
        float: (numbers.Number,),
        str: (str,),
        bytes: (bytes, bytearray, memoryview),
        list: (list, tuple, set, np.ndarray),
        dict: (dict,),
    }.items():
        if issubclass(cls, alike):
            return kind
    return cls


def _each(values: Any, convert: Callable[[Any], object]) -> Any:
    pairs = zip(values, values.isna(), strict=True)
    return objects([None if is_null else convert(value) for value, is_null in pairs])
