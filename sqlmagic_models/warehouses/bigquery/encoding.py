"""Arrow to what a load job reads: lines of JSON, the one format that carries every type."""

import base64
import datetime
import json
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

import pyarrow as pa

from sqlmagic_models.core.errors import WarehouseError
from sqlmagic_models.data import frames
from sqlmagic_models.warehouses.bigquery.decoding import FIELDS_KEY, range_end
from sqlmagic_models.warehouses.bigquery.dialect import BigQueryColumn

_KINDS: tuple[tuple[Callable[[pa.DataType], bool], str], ...] = (
    (pa.types.is_boolean, "BOOLEAN"),
    (pa.types.is_integer, "INT64"),
    (pa.types.is_floating, "FLOAT64"),
    (pa.types.is_date, "DATE"),
    (pa.types.is_time, "TIME"),
    (pa.types.is_duration, "INTERVAL"),
    (pa.types.is_interval, "INTERVAL"),
    (pa.types.is_null, "STRING"),
    (lambda kind: "string" in str(kind), "STRING"),
    (lambda kind: "binary" in str(kind), "BYTES"),
)
_BATCH_ROWS = 10_000


def fields_for(rows: pa.Table) -> list[BigQueryColumn]:
    """The fields of a table that holds `rows` exactly."""
    described = json.loads((rows.schema.metadata or {}).get(FIELDS_KEY, "[]"))
    remembered = [BigQueryColumn.from_field(field) for field in described]
    if [field.name for field in remembered] == rows.column_names:
        return remembered
    return [
        BigQueryColumn(field.name, "BIGNUMERIC")
        if field.metadata in (frames.AS_DECIMAL, frames.AS_INTEGER)
        else _field(field.name, _narrowest(field.type, column))
        for field, column in zip(rows.schema, rows.columns, strict=True)
    ]


def _narrowest(kind: pa.DataType, column: pa.ChunkedArray) -> pa.DataType:
    if kind != pa.uint64():
        return kind
    try:
        return column.cast(pa.int64()).type
    except pa.ArrowInvalid:
        return pa.decimal128(20, 0)


def _field(name: str, kind: pa.DataType) -> BigQueryColumn:
    if pa.types.is_dictionary(kind):
        return _field(name, kind.value_type)
    if pa.types.is_struct(kind):
        members = tuple(_field(member.name, member.type) for member in kind)
        return BigQueryColumn(name, "RECORD", fields=members)
    if "list" in str(kind).partition("<")[0]:
        if not (element := _field(name, kind.value_type)).is_array():
            return replace(element, mode="REPEATED")
    elif pa.types.is_timestamp(kind):
        return BigQueryColumn(name, "TIMESTAMP" if kind.tz else "DATETIME")
    elif pa.types.is_decimal(kind):
        if kind.scale <= 38:
            is_small = kind.scale <= 9 and kind.precision - kind.scale <= 29
            return BigQueryColumn(name, "NUMERIC" if is_small else "BIGNUMERIC")
    elif not pa.types.is_nested(kind):
        for applies, found in _KINDS:
            if applies(kind):
                return BigQueryColumn(name, found)
    raise WarehouseError(f"BigQuery has no type for the column '{name}', which holds {kind}.")


def json_lines(fields: Sequence[BigQueryColumn], rows: pa.Table) -> bytes:
    """Write rows as JSON lines, by column position. BigQuery casts any text itself."""
    lines = []
    for batch in rows.to_batches(_BATCH_ROWS):
        columns = [
            _members(field, column.to_pylist())
            for field, column in zip(fields, batch.columns, strict=True)
        ]
        lines += [f"{{{','.join(filter(None, row))}}}\n" for row in zip(*columns, strict=True)]
    return "".join(lines).encode()


def _members(field: BigQueryColumn, values: Sequence[Any]) -> list[str]:
    key = json.dumps(field.name)
    return ["" if value is None else f"{key}:{_json(field, value)}" for value in values]


def _json(field: BigQueryColumn, value: Any) -> str:
    kind = field.dtype
    if isinstance(value, str) and (field.is_array() or field.fields):
        raise WarehouseError(
            f"The column '{field.name}' holds text, which cannot be loaded as {field.data_type}.",
            hint="Load it as STRING or JSON, and convert it in a model.",
        )
    if field.is_array():
        if any(item is None for item in value):
            raise WarehouseError(f"BigQuery's arrays hold no NULLs, and '{field.name}' has one.")
        return f"[{','.join(_json(field.element, item) for item in value)}]"
    if isinstance(value, dict):
        members = field.fields or [range_end(field, name) for name in value]
        written = (_members(member, [value[member.name]])[0] for member in members)
        return f"{{{','.join(filter(None, written))}}}"
    if kind == "JSON":
        return _one_line(field, value)
    if isinstance(value, bool) or (isinstance(value, float) and math.isfinite(value)):
        return json.dumps(value)
    return json.dumps(_text(field, value), ensure_ascii=False)


def _one_line(field: BigQueryColumn, document: str) -> str:
    """Put JSON text on one line without parsing it, which would round its numbers."""
    try:
        json.loads(document)
    except ValueError:
        raise WarehouseError(f"'{field.name}' holds text that is not JSON.") from None
    return document.replace("\n", " ").replace("\r", " ")


def _text(field: BigQueryColumn, value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, float):
        return json.dumps(value)  # NaN, Infinity
    if isinstance(value, Decimal):
        return f"{value:f}"
    if getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0) % 1000:
        raise WarehouseError(
            f"The column '{field.name}' has nanoseconds, and BigQuery keeps only microseconds.",
            hint="Round it first, as with .dt.round('us').",
        )
    if isinstance(value, datetime.timedelta):
        return _interval(0, 0, value // datetime.timedelta(microseconds=1))
    if isinstance(value, pa.MonthDayNano):
        return _interval(value.months, value.days, value.nanoseconds // 1000)
    if isinstance(value, datetime.datetime) and value.tzinfo:
        value = value.astimezone(datetime.UTC)
    return str(value)


def _interval(months: int, days: int, microseconds: int) -> str:
    seconds, fraction = divmod(abs(microseconds), 1_000_000)
    clock = f"{seconds // 3600}:{seconds // 60 % 60}:{seconds % 60}.{fraction:06}"
    calendar = f"{abs(months) // 12}-{abs(months) % 12}"
    return f"{'-' * (months < 0)}{calendar} {days} {'-' * (microseconds < 0)}{clock}"
