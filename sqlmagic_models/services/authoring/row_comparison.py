"""Whether two results hold the same rows, in any order."""

import datetime
import math
import numbers
from collections import Counter
from collections.abc import Hashable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from sqlmagic_models.data import frames

if TYPE_CHECKING:
    import pyarrow as pa

Row = tuple[Hashable, ...]


def difference(expected: pa.Table, actual: pa.Table, tolerance: float = 0) -> str | None:
    """Describe the first way in which `actual` differs. `tolerance` is relative, for floats."""
    import pyarrow as pa

    names = expected.column_names
    if actual.column_names != names:
        return f"the columns are {', '.join(actual.column_names)}, not {', '.join(names)}"
    if actual.num_rows != expected.num_rows:
        return f"there are {actual.num_rows:,} rows, not {expected.num_rows:,}"
    with suppress(pa.ArrowException):  # Arrow is quick, but cannot sort columns of lists.
        order = [(name, "ascending") for name in names]
        if expected.equals(actual) or expected.sort_by(order).equals(actual.sort_by(order)):
            return None
    wanted, found = Counter(_rows(expected)), Counter(_rows(actual))
    missing, extra = (sorted(c.elements(), key=_order) for c in (wanted - found, found - wanted))
    for one, other in zip(missing, extra, strict=True):
        for name, old, new in zip(names, one, other, strict=True):
            if not _is_close(old, new, tolerance):
                return f"the column '{name}' holds {new!r:.60} in place of {old!r:.60}"
    return None


def _rows(table: pa.Table) -> list[Row]:
    frame = frames.to_frame(table)
    values = frame.astype(object).where(frame.notna(), None)
    return [tuple(map(_hashable, row)) for row in values.itertuples(index=False, name=None)]


def _hashable(value: Any) -> Hashable:
    if isinstance(value, dict):
        return _hashable(list(value.items()))
    if isinstance(value, list | tuple):
        return tuple(map(_hashable, value))
    if isinstance(value, datetime.datetime) and value.tzinfo:
        return value.astimezone(datetime.UTC)
    plain: Hashable = value if value == value else "NaN"
    return plain


def _order(row: Row) -> tuple[list[str], list[float]]:
    """Sort by the floats last, so that rounding errors do not change which rows are paired."""
    floats = [value for value in row if isinstance(value, float)]
    return [str(value) for value in row if not isinstance(value, float)], floats


def _is_close(old: Any, new: Any, tolerance: float) -> bool:
    if isinstance(old, float) and isinstance(new, numbers.Real):
        return math.isclose(old, new, rel_tol=tolerance, abs_tol=tolerance**1.5)
    if isinstance(old, tuple) and isinstance(new, tuple) and len(old) == len(new):
        return all(_is_close(*pair, tolerance) for pair in zip(old, new, strict=True))
    return bool(old == new)
