"""Small helpers for Arrow arrays of strings.

Nothing here asks Arrow to convert a Python value, because that would make it import pandas.
"""

import re
from array import array
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

import pyarrow as pa
import pyarrow.compute as pc

TEXT_TYPE = r"(?:text|string|n?(?:var|bp)?char|character(?: varying)?)(?: ?\(.*\))?"
INTEGER_TYPE = r"u?(?:tiny|small|big|huge|byte)?int(?:eger|\d+)?|long|short|(?:small|big)?serial"
NUMBER_TYPE = (
    rf"{INTEGER_TYPE}|(?:(?:big)?numeric|decimal|float\d*|real|double(?: precision)?)(?: ?\(.*\))?"
)


@dataclass(frozen=True)
class TypedColumn:
    """A column with its SQL type. Every warehouse casts these `values` to `type` the same way."""

    type: str
    values: pa.Array
    note: str = ""  # Follows the column's name in a sentence.
    is_declared: bool = False


def is_type(sql_type: str, family: str) -> bool:
    return bool(re.fullmatch(family, sql_type.strip().lower()))


class CellError(Exception):
    """A value cannot be loaded. The caller adds its column and its line to the message."""

    def __init__(self, row: int, problem: str, hint: str) -> None:
        super().__init__(problem)
        self.row = row
        self.problem = problem
        self.hint = hint


def strings(values: list[str]) -> pa.Array:
    encoded = [value.encode() for value in values]
    offsets = array("i", accumulate(map(len, encoded), initial=0))
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(values), buffers)


@lru_cache
def scalar(text: str) -> pa.Scalar:
    return strings([text])[0]


def first_value(values: pa.Array) -> str:
    """The first value that is not NULL, or the empty string."""
    present = values if values and values[0].is_valid else values.drop_null()
    return str(present[0].as_py()) if present else ""


def first_row(mask: pa.Array) -> int | None:
    return int(pc.indices_nonzero(mask)[0].as_py()) if mask.true_count else None


def equals(values: pa.Array, text: str) -> pa.Array:
    return pc.equal(values, scalar(text))


def is_null_word(values: pa.Array) -> pa.Array:
    return equals(pc.ascii_lower(values), "null")


def matches(values: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(values, f"^(?:{pattern})$")


def all_match(values: pa.Array, pattern: str) -> bool:
    """Whether there are values, and all match. Trying the first alone rules out most columns."""
    if not re.fullmatch(pattern, first_value(values), re.ASCII):
        return False
    return not matches(values, pattern).false_count


def any_holds(values: pa.Array, characters: str) -> bool:
    """Whether any value holds one of `characters`. It reads the whole buffer, so pass no slice."""
    data = (values.drop_null() if values.null_count else values).buffers()[2]
    joined = bytes(data or b"")
    # Looking for the last byte alone is much quicker, and usually settles it.
    return any(each[-1] in joined and each in joined for each in map(str.encode, characters))


def replace(values: pa.Array, pattern: str, replacement: str = "") -> pa.Array:
    return pc.replace_substring_regex(values, pattern, replacement)


def null_where(mask: pa.Array, values: pa.Array) -> pa.Array:
    return pc.if_else(mask, pa.nulls(1, pa.string())[0], values) if mask.true_count else values


def map_distinct(values: pa.Array, change: Callable[[str], str]) -> pa.Array:
    """Apply a Python function to each distinct value, for rare formats that Arrow cannot read."""
    encoded = values.dictionary_encode()
    changed = [change(value) for value in encoded.dictionary.to_pylist()]
    return strings(changed).take(encoded.indices)


def longest(values: pa.Array) -> int:
    return int(pc.max(pc.binary_length(values)).as_py() or 0)
