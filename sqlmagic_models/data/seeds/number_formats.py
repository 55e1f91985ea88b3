"""Respells numbers that carry thousands marks, decimal commas, or a currency or percent sign."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from sqlmagic_models.data.seeds.arrays import (
    CellError,
    all_match,
    any_holds,
    first_row,
    matches,
    replace,
)

# Spreadsheets switch to these where the comma is the decimal mark.
_DECIMAL_COMMA_DELIMITERS = ";\t"
_UNITS = "$£€¥¢₹₩₪₫₭₮₦₱₡₤฿%"
_SPACES = " \u00a0\u202f"
_DECIMAL_POINT_NUMBER = r"-?(?:(?:0|[1-9]\d*|[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+)(?:\.\d+)?|\.\d+)"
_DECIMAL_COMMA_NUMBER = (
    rf"-?(?:0|[1-9]\d*|[1-9]\d{{0,2}}(?:[.{_SPACES}]\d{{3}})+)(?:,\d+)?(?:[eE][-+]?\d{{1,3}})?"
)
_AMOUNT = rf"-?(?:[{_UNITS}][{_SPACES}]?)?-?[\d.,][-+\deE.,{_SPACES}]*[{_UNITS}]?"


@dataclass(frozen=True)
class NumberFormat:
    """How one file writes its numbers."""

    delimiter: str
    is_delimiter_guessed: bool
    columns: Sequence[pa.Array]

    def respell(self, values: pa.Array) -> pa.Array | None:
        """The values as plain numbers, or None if they need no change or are not amounts."""
        marks = f"{_UNITS}{_SPACES},{'.' if self.delimiter in _DECIMAL_COMMA_DELIMITERS else ''}"
        if not any_holds(values, marks) or not all_match(values, _AMOUNT):
            return None
        bare = _without_unit(values)
        plain = self.without_decimal_commas(bare)
        if plain is None and all_match(bare, _DECIMAL_POINT_NUMBER):
            plain = pc.replace_substring(bare, ",", "")
        return None if plain is None or plain.equals(values) else plain

    def without_decimal_commas(self, values: pa.Array) -> pa.Array | None:
        """Rewrite numbers such as `1.234,5` as plain ones. Return None for any other notation."""
        if self.delimiter not in _DECIMAL_COMMA_DELIMITERS or not any_holds(values, ".,"):
            return None
        if not all_match(values, _DECIMAL_COMMA_NUMBER):
            return None
        if all_match(values, _DECIMAL_POINT_NUMBER):
            if not self._settles_on_comma(values):
                return None
        elif not any_holds(values, ",") and "," not in self._decimal_marks:
            return None  # A value such as `10.100.200.250` may not be a number.
        return pc.replace_substring(replace(values, f"[.{_SPACES}]"), ",", ".")

    def _settles_on_comma(self, values: pa.Array) -> bool:
        """Whether the comma is the decimal mark in values such as `1,234` that read both ways."""
        marks, has_comma = self._decimal_marks, any_holds(values, ",")
        if marks == {"."} or (has_comma and marks == {","}):
            return "," in marks
        # With no evidence, the point is the decimal mark. A file of semicolons is ambiguous, unless
        # it has only points and `delimiter` is set, since dbt-core then reads them as decimal
        # marks.
        if not marks and (self.delimiter != ";" or not (has_comma or self.is_delimiter_guessed)):
            return False
        raise CellError(
            first_row(matches(values, ".*[.,].*")) or 0,
            "could have a decimal mark or a thousands mark",
            "Write the column without thousands marks, or add a zero to this value's decimals. "
            "To keep it as typed, declare it text in column_types.",
        )

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks that some column of the file is certainly using for decimals."""
        marks = set()
        for column in self.columns:
            bare = _without_unit(column) if all_match(column, _AMOUNT) else column
            point, comma = (
                all_match(bare, _DECIMAL_POINT_NUMBER),
                all_match(bare, _DECIMAL_COMMA_NUMBER),
            )
            mark = "." if point else ","
            if point != comma and any_holds(bare, mark):
                marks.add(mark)
        return marks


def _without_unit(values: pa.Array) -> pa.Array:
    """Drop a currency or percent sign, unless the column mixes several different ones."""
    if not any_holds(values, _UNITS):
        return values
    units = pc.unique(replace(values, f"[^{_UNITS}]")).drop_null().to_pylist()
    if len(units) > 1:
        return values
    return replace(values, f"[{_SPACES}]?[{_UNITS}][{_SPACES}]?")
