"""Chooses the SQL type that holds a column of plain numbers exactly."""

from contextlib import suppress
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from sqlmagic_models.data.seeds.arrays import (
    CellError,
    TypedColumn,
    all_match,
    any_holds,
    equals,
    first_row,
    longest,
    map_distinct,
    matches,
    null_where,
    replace,
)

_EXPONENT = r"(?:[eE][-+]?\d{1,3})?"
# Leading zeros are not allowed, because `007` is a code and not a number.
_FINITE = rf"[-+]?(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+){_EXPONENT}"
_DECLARED_NUMBER = rf"[-+]?(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*){_EXPONENT}"
_NOT_FINITE = r"(?i:nan|[-+]?inf(?:inity)?)"
_PHONE_NUMBER = r"\+\d{7,}"
_FLOAT_DIGITS = 15  # Any decimal this short survives a trip through float8.
_NUMERIC_DIGITS = 38  # DuckDB's limit.


def infer_number(values: pa.Array) -> TypedColumn | None:
    if not pc.ascii_is_decimal(values).false_count:  # Most are only digits, which need no pattern.
        is_code = pc.starts_with(values, "0").true_count > equals(values, "0").true_count
        return None if is_code else _exact_type(values)
    if not all_match(values, f"{_FINITE}|{_NOT_FINITE}"):
        return None
    if any_holds(values, "+"):
        if matches(values, _PHONE_NUMBER).true_count:
            return None
        values = pc.utf8_ltrim(values, "+")
    if any_holds(values, "nN"):
        finite = null_where(matches(values, _NOT_FINITE), values).drop_null()
        return TypedColumn("float8", values) if finite and _float_is_exact(finite) else None
    fits_float = any_holds(values, ".eE") and _float_is_exact(values)
    if fits_float:
        floats = values.cast(pa.float64())
        if pc.not_equal(floats, pc.floor(floats)).true_count:
            return TypedColumn("float8", values)
    return _exact_type(_plain(values)) or (TypedColumn("float8", values) if fits_float else None)


def as_integers(values: pa.Array, sql_type: str) -> pa.Array:
    """Postgres refuses `1.0` and `1.5` as integers. DuckDB takes both, and rounds."""
    if not any_holds(values, ".eE"):
        return values
    is_number = matches(values, _DECLARED_NUMBER)
    plain = _plain(replace(null_where(pc.invert(is_number), values), "_"))
    if (row := first_row(pc.match_substring(plain, "."))) is not None:
        raise CellError(
            row,
            f"is not a whole number, but column_types says {sql_type}",
            "Mend the value, or declare a type such as numeric(18,4).",
        )
    return pc.coalesce(plain, values)


def sized_numeric(values: pa.Array) -> str | None:
    """Widen DuckDB's default `numeric(18,3)` to fit `values`. Return None if that is impossible."""
    plain = _plain(values.filter(matches(values, _DECLARED_NUMBER)))
    whole, scale = _sizes(replace(plain, "_")) if len(plain) else (0, 0)
    scale = max(scale, 3)
    precision = min(max(whole, 15) + scale, _NUMERIC_DIGITS)
    return f"numeric({precision},{scale})" if whole + scale <= precision else None


def _float_is_exact(values: pa.Array) -> bool:
    """Whether each value, read as float8 and printed, shows the digits that were typed."""
    if longest(values) <= _FLOAT_DIGITS and not any_holds(values, "eE"):
        return True
    printed = values.cast(pa.float64()).cast(pa.string())
    differs = pc.not_equal(values, printed)
    return bool(_digits(values.filter(differs)).equals(_digits(printed.filter(differs))))


def _digits(values: pa.Array) -> pa.Array:
    return pc.utf8_trim(replace(values, r"[eE].*|[-.]"), "0")


def _plain(values: pa.Array) -> pa.Array:
    """Rewrite numbers without exponents, and without trailing zeros after the point."""
    if any_holds(values, "eE"):
        values = map_distinct(values, lambda value: format(Decimal(value), "f"))
    if any_holds(values, "."):
        trimmed = pc.utf8_rtrim(pc.utf8_rtrim(values, "0"), ".")
        values = pc.if_else(pc.match_substring(values, "."), trimmed, values)
        values = replace(values, r"^[-+]?$", "0")  # What is left of `.0`.
    return values


def _exact_type(plain: pa.Array) -> TypedColumn | None:
    if longest(plain) <= len(str(-(2**63))) and not any_holds(plain, "."):
        with suppress(pa.ArrowInvalid):
            low, high = pc.min_max(plain.cast(pa.int64())).as_py().values()
            return TypedColumn("integer" if -(2**31) <= low <= high < 2**31 else "bigint", plain)
    whole, scale = _sizes(plain)
    precision = whole + scale
    return (
        TypedColumn(f"numeric({precision},{scale})", plain)
        if precision <= _NUMERIC_DIGITS
        else None
    )


def _sizes(plain: pa.Array) -> tuple[int, int]:
    """The most digits before the point, and after it."""
    return longest(replace(plain, r"^-?0?|\..*")), longest(replace(plain, r"^[^.]*\.?"))
