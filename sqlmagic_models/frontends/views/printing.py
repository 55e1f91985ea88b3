"""Whole results as the shell prints them, for a reader or a program that knows no Python."""

import json
import math
from collections import Counter
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.frontends.views.tables import values_of

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa


def printed_frame(frame: pd.DataFrame, format: str, table: pa.Table | None = None) -> str:
    """`format` is text, csv or json. Only the frame's `table` still tells a NaN from a NULL."""
    import pandas as pd

    frame = frame.copy(deep=False)
    for place in range(frame.shape[1]):
        if (series := frame.iloc[:, place]).dtype.kind in "fO":
            nulls = series.isna() if table is None else table.column(place).is_null().to_pylist()
            pairs = zip(values_of(series), nulls, strict=True)
            values = [None if is_null else _plain(value) for value, is_null in pairs]
            cells = values if format == "json" else list(map(_unnested, values))
            frame.isetitem(place, pd.Series(cells, dtype=object))  # type: ignore[arg-type]
    if format == "json":
        for name in (name for name, count in Counter(frame.columns).items() if count > 1):
            raise SqlmagicError(
                f"Several columns are named '{name}', and JSON would keep only one.",
                hint="Give each its own name.",
            )
        records = frame.astype(object).where(frame.notna(), None).to_dict("records")
        return json.dumps(records, default=str, ensure_ascii=False)
    if format == "csv" or frame.empty:
        return frame.to_csv(index=False, lineterminator="\n").removesuffix("\n")
    return frame.astype(object).where(frame.notna(), "NULL").map(str).to_string(index=False)


def _plain(value: Any) -> Any:
    match value:
        case Decimal():
            return format(value, "f")
        case float() if not math.isfinite(value):
            return json.dumps(value)  # as text, since JSON has no such number
        case bytes():
            return f"\\x{value.hex()}"
        case list() | tuple():
            return [_plain(each) for each in value]
        case dict():
            return {str(_plain(key)): _plain(each) for key, each in value.items()}
    return value


def _unnested(value: Any) -> Any:
    is_nested = isinstance(value, list | dict)
    return json.dumps(value, default=str, ensure_ascii=False) if is_nested else value
