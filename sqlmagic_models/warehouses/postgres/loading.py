"""An Arrow table's rows, by COPY, into a table."""

import datetime
import json
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, types

from sqlmagic_models.core.relations import quote
from sqlmagic_models.data import frames
from sqlmagic_models.warehouses.postgres.session import Session

_BATCH_ROWS = 10_000
_CALENDAR_DAYS = range(-719_162, 2_932_897)  # the years 1 to 9999
_MICROSECONDS_A_DAY = 86_400_000_000
# By the name of the Arrow type, without its parameters.
_SQL_TYPES = {
    "bool": "boolean",
    **dict.fromkeys(("int8", "uint8", "int16"), "smallint"),
    **dict.fromkeys(("uint16", "int32"), "integer"),
    **dict.fromkeys(("uint32", "int64"), "bigint"),
    "uint64": "numeric(20,0)",
    **dict.fromkeys(("halffloat", "float"), "real"),
    "double": "double precision",
    **dict.fromkeys(("date32", "date64"), "date"),
    **dict.fromkeys(("time32", "time64"), "time"),
    **dict.fromkeys(("duration", "month_day_nano_interval"), "interval"),
    **dict.fromkeys(("binary", "large_binary", "binary_view", "fixed_size_binary"), "bytea"),
    "extension<arrow.uuid>": "uuid",
    "extension<arrow.json>": "jsonb",
}


def column_definitions(schema: pa.Schema) -> str:
    numbers = (frames.AS_DECIMAL, frames.AS_INTEGER)
    return ", ".join(
        f"{quote(field.name)} {'numeric' if field.metadata in numbers else _sql_type(field.type)}"
        for field in schema
    )


def load(session: Session, name: str, rows: pa.Table) -> None:
    sql = f"copy {name} from stdin (format csv)"
    with session.cursor(sql) as cursor:
        cursor.copy_expert(sql, _CsvSource(rows))


class _CsvSource:
    """Prints a batch at a time, while the server takes in the one before."""

    def __init__(self, rows: pa.Table) -> None:
        self._batches: Iterator[pa.RecordBatch] = filter(len, rows.to_batches(_BATCH_ROWS))

    def read(self, _size: int) -> bytes:
        batch = next(self._batches, None)
        if batch is None:
            return b""
        columns = [_printable(column) for column in batch.columns]
        sink = pa.BufferOutputStream()
        # Arrow quotes every string and no NULL, which is how COPY tells them apart.
        options = csv.WriteOptions(include_header=False, batch_size=_BATCH_ROWS)
        csv.write_csv(pa.record_batch(columns, names=batch.schema.names), sink, options)
        return bytes(sink.getvalue())


def _is_list(kind: pa.DataType) -> bool:
    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))


def _sql_type(kind: pa.DataType) -> str:
    if types.is_dictionary(kind):
        return _sql_type(kind.value_type)
    if _is_list(kind):
        element = _sql_type(kind.value_type)
        return element if element == "jsonb" else f"{element.removesuffix('[]')}[]"
    if types.is_nested(kind):
        return "jsonb"
    if types.is_decimal(kind):
        return f"numeric({kind.precision},{kind.scale})" if kind.scale >= 0 else "numeric"
    if types.is_timestamp(kind):
        return "timestamptz" if kind.tz else "timestamp"
    return _SQL_TYPES.get(str(kind).partition("[")[0], "text")


def _printable(values: pa.Array) -> pa.Array:
    """`values` in a type that Arrow prints as Postgres reads it."""
    kind = values.type
    if types.is_dictionary(kind):
        return _printable(values.dictionary_decode())
    if types.is_timestamp(kind) or types.is_date(kind):
        return _moments(values)
    if types.is_duration(kind):
        unit = {"s": "seconds", "ms": "milliseconds"}.get(kind.unit, "microseconds")
        counts = values.cast(pa.duration("us"), safe=False) if kind.unit == "ns" else values
        return pc.binary_join_element_wise(counts.cast(pa.int64()).cast(pa.string()), unit, " ")
    sql_type = _sql_type(kind)
    if types.is_nested(kind) or sql_type in ("bytea", "interval", "uuid"):
        show = _json if sql_type == "jsonb" else _text
        items = values.to_pylist(**({"maps_as_pydicts": "strict"} if "map<" in str(kind) else {}))
        return pa.array([None if item is None else show(item) for item in items], pa.string())
    if isinstance(kind, pa.BaseExtensionType):
        return _printable(values.storage)
    return values.cast(pa.string()) if types.is_string_view(kind) else values


def _moments(values: pa.Array) -> pa.Array:
    is_date = types.is_date(values.type)
    zone = "+00" if not is_date and values.type.tz else ""
    plain = values.cast(pa.date32() if is_date else pa.timestamp("us"), safe=False)
    ticks = plain.view(pa.int32() if is_date else pa.int64())
    days = ticks.fill_null(0).to_numpy() // (1 if is_date else _MICROSECONDS_A_DAY)
    unusual = pa.array((days < _CALENDAR_DAYS.start) | (days >= _CALENDAR_DAYS.stop))
    usual = pc.if_else(unusual, None, plain).cast(pa.string())
    mended = [_far_moment(tick, is_date, zone) for tick in ticks.filter(unusual).to_pylist()]
    zoned = pc.binary_join_element_wise(usual, zone, "")
    return pc.replace_with_mask(zoned, unusual, pa.array(mended, pa.string()))


def _far_moment(ticks: int, is_date: bool, zone: str) -> str:
    if abs(ticks) >= (frames.INFINITE_DATE if is_date else frames.INFINITE_TIMESTAMP):
        return "infinity" if ticks > 0 else "-infinity"
    text = str(np.datetime64(ticks, "D") if is_date else np.datetime64(ticks, "us"))
    year, month, rest = text.replace("T", " ").rsplit("-", 2)
    if int(year) > 0:
        return f"{year}-{month}-{rest}{zone}"
    return f"{1 - int(year):04}-{month}-{rest}{zone} BC"


def _text(value: Any) -> str:
    if isinstance(value, pa.MonthDayNano):
        microseconds = value.nanoseconds // 1000
        return f"{value.months:+} months {value.days:+} days {microseconds:+} microseconds"
    if isinstance(value, datetime.timedelta):
        return f"{value // datetime.timedelta(microseconds=1)} microseconds"
    if isinstance(value, bytes):
        return "\\x" + value.hex()
    if isinstance(value, list):
        return "{" + ",".join(map(_element, value)) + "}"
    return str(value)


def _element(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, list):
        return _text(value)
    return '"' + _text(value).replace("\\", "\\\\").replace('"', '\\"') + '"'


def _json(value: Any) -> str:
    """Unlike `json.dumps`, this keeps decimals as numbers, and never writes a bare NaN."""
    if isinstance(value, dict):
        members = (f"{json.dumps(_text(key))}:{_json(item)}" for key, item in value.items())
        return "{" + ",".join(members) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_json, value)) + "]"
    if isinstance(value, float | Decimal) and Decimal(value).is_finite():
        return str(value)
    return json.dumps(value if value is None or isinstance(value, int) else _text(value))
