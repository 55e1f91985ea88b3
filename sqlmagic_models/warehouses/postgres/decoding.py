"""From the text that Postgres prints to Arrow values. What Arrow cannot hold stays text.

Common types are decoded block by block, while the server is still sending. The others wait for
`finish`, since one value, such as a NaN among decimals, decides the type of the whole column.
"""

import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlmagic_models.data import frames
from sqlmagic_models.warehouses.postgres.catalog import NUMERIC, Field

_BOOLEAN, _BYTEA, _TEXT_ARRAY, _TIME, _INTERVAL = 16, 17, 1009, 1083, 1186
# name, text, json, char, varchar, uuid, jsonb
_TEXTS = frozenset({19, 25, 114, 1042, 1043, 2950, 3802})
PLAIN = {
    _BOOLEAN: pa.bool_(),
    20: pa.int64(),
    21: pa.int16(),
    23: pa.int32(),
    26: pa.int64(),
    700: pa.float32(),
    701: pa.float64(),
}
_MOMENTS = {1082: pa.date32(), 1114: pa.timestamp("us"), 1184: pa.timestamp("us", "UTC")}
KNOWN_SCALARS = frozenset({*PLAIN, *_MOMENTS, *_TEXTS, NUMERIC, _BYTEA, _TIME, _INTERVAL})

_USUAL_MOMENT = r"^\d{4}-\d\d-\d\d( [\d:.]+([+-]\d\d(:\d\d)?)?)?$"
_ANY_MOMENT = re.compile(r"(\d+)(-\d\d-\d\d)(?: ([\d:.]+)(?:([+-])([\d:]+))?)?( BC)?")
_INTERVAL_PARTS = (
    r"^(?:\+?(?P<years>-?\d+) years? ?)?(?:\+?(?P<months>-?\d+) mons? ?)?"
    r"(?:\+?(?P<days>-?\d+) days? ?)?"
    r"(?:(?P<sign>[+-]?)(?P<hours>\d+):(?P<minutes>\d+):(?P<seconds>\d+)\.?(?P<fraction>\d*))?$"
)
_MICROSECONDS_A_DAY = 86_400_000_000
_MAX_DECIMAL_DIGITS = 38


def block_type(oid: int) -> pa.DataType:
    return PLAIN.get(oid) or _MOMENTS.get(oid) or pa.string()


def decode_block(oid: int, values: pa.Array) -> pa.Array:
    kind = block_type(oid)
    if values.type == kind:
        return values
    if oid in _MOMENTS:
        return _moments(values, kind)
    return pc.equal(values, "t") if oid == _BOOLEAN else values.cast(kind)


def finish(field: Field, values: Any, element_oid: int | None, cursor: Any) -> tuple[pa.Field, Any]:
    # Such as the time 24:00, or arrays that differ in their dimensions.
    with suppress(ValueError, TypeError, OverflowError):
        values = (
            _lists(values, element_oid, cursor) if element_oid else _decode_column(field, values)
        )
    is_decimal_text = field.oid == NUMERIC and values.type == pa.string()
    metadata = frames.AS_DECIMAL if is_decimal_text else None
    return pa.field(field.name, values.type, metadata=metadata), values


def _decode_column(field: Field, values: Any) -> Any:
    if field.oid == NUMERIC and field.size and field.scale <= field.size <= _MAX_DECIMAL_DIGITS:
        return values.cast(pa.decimal128(field.size, field.scale))
    if field.oid == _BYTEA:
        return pa.array([t and bytes.fromhex(t[2:]) for t in values.to_pylist()], pa.binary())
    if field.oid == _TIME:
        dated = pc.binary_join_element_wise("1970-01-01", values, " ")
        return dated.cast(pa.timestamp("us")).cast(pa.time64("us"))
    if field.oid == _INTERVAL:
        return _intervals(values)
    return values


def _moments(texts: pa.Array, kind: pa.DataType) -> pa.Array:
    try:
        return texts.cast(kind)
    except pa.ArrowInvalid:
        unusual = pc.invert(pc.match_substring_regex(texts, _USUAL_MOMENT)).fill_null(False)
        mended = [_ticks(text, kind) for text in texts.filter(unusual).to_pylist()]
        usual = pc.if_else(unusual, None, texts).cast(kind)
        return pc.replace_with_mask(usual, unusual, pa.array(mended, kind))


def _ticks(text: str, kind: pa.DataType) -> int:
    """Days or microseconds since 1970, for infinity, BC, far years and offsets with seconds."""
    is_date = kind == pa.date32()
    parts = _ANY_MOMENT.fullmatch(text)
    if not parts:
        infinity = frames.INFINITE_DATE if is_date else frames.INFINITE_TIMESTAMP
        return -infinity if text.startswith("-") else infinity
    year, month_and_day, clock, sign, offset, before_christ = parts.groups("")
    date = np.datetime64(f"{1 - int(year) if before_christ else year}{month_and_day}", "D")
    days = int(date.astype(np.int64))
    if is_date:
        return days
    east = -_microseconds(offset) if sign == "-" else _microseconds(offset)
    ticks = days * _MICROSECONDS_A_DAY + _microseconds(clock) - east
    if ticks >= frames.INFINITE_TIMESTAMP:
        raise OverflowError(f"{text} is later than any timestamp that Arrow holds")
    return ticks


def _microseconds(clock: str) -> int:
    parts = zip(clock.split(":"), (3600, 60, 1), strict=False)
    return sum(round(float(part or 0) * 10**6) * seconds for part, seconds in parts)


def _intervals(texts: Any) -> pa.Array:
    parts = pc.extract_regex(texts.fill_null(""), _INTERVAL_PARTS)

    def number(name: str) -> Any:
        digits = pc.struct_field(parts, name)
        pad, width = (pc.utf8_rpad, 9) if name == "fraction" else (pc.utf8_lpad, 1)
        return pad(digits, width, "0").cast(pa.int64()).to_numpy()

    if parts.null_count or number("hours").max(initial=0) > frames.MAX_INTERVAL_HOURS:
        raise OverflowError("an interval is infinite, or too long to count in nanoseconds")
    seconds = number("hours") * 3600 + number("minutes") * 60 + number("seconds")
    signs = np.where(pc.equal(pc.struct_field(parts, "sign"), "-"), -1, 1)
    packed = np.rec.fromarrays(
        [
            number("years") * 12 + number("months"),
            number("days"),
            signs * (seconds * 10**9 + number("fraction")),
        ],
        dtype=np.dtype("i4,i4,i8"),
    )
    validity = np.packbits(np.asarray(texts.is_valid(), dtype=bool), bitorder="little")
    buffers = [pa.py_buffer(validity), pa.py_buffer(packed.tobytes())]
    return pa.Array.from_buffers(pa.month_day_nano_interval(), len(texts), buffers)


def _lists(texts: Any, element_oid: int, cursor: Any) -> pa.Array:
    """The driver takes each array apart as if it were of text, which takes an open cursor."""
    lists = pa.array([cursor.cast(_TEXT_ARRAY, text) for text in texts.to_pylist()])
    if pa.types.is_null(lists.type):
        lists = lists.cast(pa.list_(pa.string()))
    return _decode_elements(lists, element_oid)


def _decode_elements(values: pa.Array, oid: int) -> pa.Array:
    if pa.types.is_list(values.type):
        elements = _decode_elements(values.values, oid)
        return pa.ListArray.from_arrays(values.offsets, elements, mask=values.is_null())
    texts = values.cast(pa.string())
    try:
        if oid == NUMERIC:
            return pa.array([text and Decimal(text) for text in texts.to_pylist()])
        decoded = _decode_column(Field("", oid), decode_block(oid, texts))
        if oid in _MOMENTS:
            pc.min_max(decoded).as_py()  # lists become Python's, which has no infinite date
    except ValueError, TypeError, OverflowError:
        return texts
    return decoded
