"""Rows as the REST API sends them, to Arrow, a column at a time.

Google's own conversion fails on intervals, on arrays of ranges, and on BIGNUMERIC's 77th digit.
"""

import base64
import itertools
import json
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import pyarrow as pa

from sqlmagic_models.data import frames
from sqlmagic_models.warehouses.bigquery.dialect import BigQueryColumn

# A result remembers its fields, so that JSON is JSON again when a later query reads it.
FIELDS_KEY = b"bigquery_fields"

_CAST_FROM_TEXT = {
    "INT64": pa.int64(),
    "FLOAT64": pa.float64(),
    "BOOLEAN": pa.bool_(),
    "NUMERIC": pa.decimal128(38, 9),
    "DATE": pa.date32(),
    "DATETIME": pa.timestamp("us"),
}
_INTERVAL = re.compile(r"(-?)(\d+)-(\d+) (-?\d+) (-?)(\d+):(\d+):(\d+)(?:\.(\d+))?")


def to_table(fields: Sequence[BigQueryColumn], pages: Sequence[Sequence[Any]]) -> pa.Table:
    """`pages` holds what `decode_page` gave, at least once."""
    columns = [pa.chunked_array(chunks) for chunks in zip(*pages, strict=True)]
    schema = pa.schema(
        pa.field(
            field.name, column.type, metadata=frames.AS_DECIMAL if field.is_numeric() else None
        )
        for field, column in zip(fields, columns, strict=True)
    )
    return remembering(fields, pa.Table.from_arrays(columns, schema=schema))


def remembering(fields: Sequence[BigQueryColumn], table: pa.Table) -> pa.Table:
    described = json.dumps([field.to_field() for field in fields])
    return table.replace_schema_metadata({FIELDS_KEY: described})


def decode_page(fields: Sequence[BigQueryColumn], rows: Sequence[Any]) -> list[pa.Array]:
    return [
        pa.array(values, pa.string()) if field.is_numeric() else _array(field, values)
        for position, field in enumerate(fields)
        for values in [[row["f"][position]["v"] for row in rows]]
    ]


def python_rows(table: pa.Table) -> list[tuple[Any, ...]]:
    columns = [
        [text and Decimal(text) for text in column.to_pylist()]
        if field.metadata == frames.AS_DECIMAL
        else column.to_pylist()
        for field, column in zip(table.schema, table.columns, strict=True)
    ]
    return list(zip(*columns, strict=True))


def range_end(field: BigQueryColumn, name: str) -> BigQueryColumn:
    return BigQueryColumn(name, field.dtype.removeprefix("RANGE<").removesuffix(">"))


def _array(field: BigQueryColumn, values: Sequence[Any]) -> pa.Array:
    kind = field.dtype
    if field.is_array():
        offsets = [0, *itertools.accumulate(len(items or ()) for items in values)]
        elements = [item["v"] for items in values for item in items or ()]
        return pa.ListArray.from_arrays(offsets, _array(field.element, elements))
    if kind == "RECORD":
        members = {
            member.name: _array(member, [value and value["f"][position]["v"] for value in values])
            for position, member in enumerate(field.fields)
        }
        return _struct(members, values)
    if kind.startswith("RANGE"):
        ends = [value[1:-1].split(", ") if value else [None, None] for value in values]
        members = {
            name: _array(
                range_end(field, name),
                [None if pair[side] in ("UNBOUNDED", "NULL") else pair[side] for pair in ends],
            )
            for side, name in enumerate(("start", "end"))
        }
        return _struct(members, values)
    return _scalars(kind, values)


def _struct(members: dict[str, pa.Array], values: Sequence[Any]) -> pa.Array:
    absent = pa.array([value is None for value in values], pa.bool_())
    return pa.StructArray.from_arrays(list(members.values()), list(members), mask=absent)


def _scalars(kind: str, values: Sequence[Any]) -> pa.Array:
    if kind == "BYTES":
        return pa.array([v if v is None else base64.b64decode(v) for v in values], pa.binary())
    if kind == "INTERVAL":
        return pa.array([v and _interval(v) for v in values], pa.month_day_nano_interval())
    if kind == "BIGNUMERIC":
        return _big_numerics(values)
    if kind == "TIME":
        moments = _scalars("DATETIME", [value and f"1970-01-01T{value}" for value in values])
        return moments.cast(pa.time64("us"))
    text = pa.array(values, pa.string())
    if kind == "TIMESTAMP":
        return text.cast(pa.int64()).cast(pa.timestamp("us", "UTC"))
    return text.cast(_CAST_FROM_TEXT.get(kind, pa.string()))


def _big_numerics(values: Sequence[str | None]) -> pa.Array:
    """Arrow's widest decimal stores every BIGNUMERIC, though its parser stops at 76 digits."""

    def stored(text: str) -> bytes:
        whole, _, fraction = text.partition(".")
        return int(whole + fraction.ljust(38, "0")).to_bytes(32, "little", signed=True)

    binary = pa.array([value and stored(value) for value in values], pa.binary(32))
    return binary.view(pa.decimal256(76, 38))


def _interval(text: str) -> tuple[int, int, int]:
    parts = _INTERVAL.fullmatch(text)
    assert parts, text
    month_sign, years, months, days, time_sign, hours, minutes, seconds, fraction = parts.groups("")
    whole_seconds = (int(hours) * 60 + int(minutes)) * 60 + int(seconds)
    return (
        int(f"{month_sign}{int(years) * 12 + int(months)}"),
        int(days),
        int(f"{time_sign}{whole_seconds}{fraction.ljust(9, '0')}"),
    )
