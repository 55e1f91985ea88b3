"""A DataFrame's rows as a CSV file, with the types that every warehouse reads them back by."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sqlmagic_models.adapters.dialect import Dialect
from sqlmagic_models.core.errors import SqlmagicError

if TYPE_CHECKING:
    import pyarrow as pa

# This is far below a seed's limit, since the file enters version control unseen.
MAX_BYTES = 25 * 2**20

# By the name of the Arrow type, without its parameters. DuckDB and Postgres both know these.
_SQL_TYPES = {
    "bool": "boolean",
    **dict.fromkeys(("int8", "uint8", "int16"), "smallint"),
    **dict.fromkeys(("uint16", "int32"), "integer"),
    **dict.fromkeys(("uint32", "int64"), "bigint"),
    "uint64": "numeric(20,0)",
    "float": "float4",
    "double": "float8",
    **dict.fromkeys(("date32", "date64"), "date"),
    **dict.fromkeys(("time32", "time64"), "time"),
    "duration": "interval",
    "extension<arrow.uuid>": "uuid",
    **dict.fromkeys(("string", "large_string", "string_view", "null"), "text"),
}
_NEEDS_QUOTES = r'[",;|\t\r\n]|^\s|\s$|^(?i:null)$'
_UNFIT_NAME = re.compile(r"^$|^\s|\s$|[\r\n\0]|\{[{%#]")


@dataclass(frozen=True)
class FrameSeed:
    csv: str
    column_types: dict[str, str]


def frame_seed(name: str, rows: pa.Table, dialect: Dialect) -> FrameSeed:
    """Write rows as CSV. Raise if reading the file would not give the same rows back."""
    import pyarrow as pa
    import pyarrow.compute as pc

    _check_names(name, rows.column_names)
    if rows.num_rows * rows.num_columns > MAX_BYTES:
        raise _too_large(name, rows)
    types, cells, size = {}, [], 0
    for column, values in zip(rows.column_names, rows.columns, strict=True):
        try:
            types[column], texts = _spelled(values.combine_chunks())
        except SqlmagicError as error:
            message = f"The column '{column}' of '{name}' {error.message}"
            raise SqlmagicError(message, hint=error.hint) from None
        size += (pc.sum(pc.binary_length(texts)).as_py() or 0) + len(texts)
        if size > MAX_BYTES:
            raise _too_large(name, rows)
        cells.append(_quoted(texts.cast(pa.string())).fill_null(""))
    types = {column: dialect.frame_type(kind) for column, kind in types.items()}
    lines = pc.binary_join_element_wise(*cells, ",")
    # A row of nothing but separators would be taken for padding.
    lines = pc.replace_substring_regex(lines, r"^(,*)$", r"null\1")
    header = ",".join(_quoted(pa.array(rows.column_names)).to_pylist())
    return FrameSeed("\n".join([header, *lines.to_pylist(), ""]), types)


def _check_names(name: str, columns: list[str]) -> None:
    if not columns:
        raise SqlmagicError(f"'{name}' has no columns.")
    folded = [column.lower() for column in columns]
    for column in columns:
        if _UNFIT_NAME.search(column) or folded.count(column.lower()) > 1:
            raise SqlmagicError(
                f"A seed cannot have a column named {column!r}, as '{name}' has.",
                hint="Rename it. Names differ in more than letter case, and hold no Jinja,"
                " line ends or outer spaces.",
            )


def _too_large(name: str, rows: pa.Table) -> SqlmagicError:
    return SqlmagicError(
        f"'{name}' has {rows.num_rows:,} rows, which is too much for a seed:"
        f" its file would pass {MAX_BYTES // 2**20} MiB.",
        hint="Load it into the warehouse, such as with `create table raw.NAME as select ...` in a"
        " `%%dbt --write` cell. A query that reads that table is promoted with it as a source.",
    )


def _quoted(texts: pa.Array) -> pa.Array:
    import pyarrow.compute as pc

    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(texts, _NEEDS_QUOTES), quoted, texts)


def _spelled(values: pa.Array) -> tuple[str, pa.Array]:
    """The column's SQL type, and its values as text."""
    import pyarrow as pa
    import pyarrow.compute as pc

    kind = values.type
    if pa.types.is_dictionary(kind):
        return _spelled(values.dictionary_decode())
    if pa.types.is_decimal128(kind) and kind.scale >= 0:
        digits = [None if n is None else format(n, "f") for n in values.to_pylist()]
        return f"numeric({kind.precision},{kind.scale})", pa.array(digits, pa.string())
    if pa.types.is_timestamp(kind):
        texts = _in_microseconds(values, pa.timestamp("us")).cast(pa.string())
        texts = pc.replace_substring_regex(texts, r"\.0+$", "")
        if kind.tz:
            return "timestamptz", pc.binary_join_element_wise(texts, "+00:00", "")
        return "timestamp", texts
    if not (sql_type := _SQL_TYPES.get(str(kind).partition("[")[0])):
        raise SqlmagicError(
            f"is of the type {kind}, which a seed cannot hold.",
            hint="Turn it into text, or leave it out.",
        )
    if sql_type == "interval":
        counts = _in_microseconds(values, pa.duration("us")).cast(pa.int64()).cast(pa.string())
        return sql_type, pc.binary_join_element_wise(counts, "microseconds", " ")
    if sql_type == "uuid":
        return sql_type, pa.array([n and str(n) for n in values.to_pylist()], pa.string())
    if sql_type == "time":
        values = _in_microseconds(values, pa.time64("us"))
    texts = values.cast(pa.large_string())
    if pc.any(pc.equal(texts, "")).as_py():
        raise SqlmagicError(
            "holds empty text, which a seed would read as NULL.",
            hint="Replace it with None, or with a word.",
        )
    if pc.any(pc.match_substring(texts, "\0")).as_py():
        raise SqlmagicError("holds a NUL character, which a seed cannot.", hint="Remove it.")
    return sql_type, texts


def _in_microseconds(values: pa.Array, kind: pa.DataType) -> pa.Array:
    import pyarrow as pa

    try:
        return values.cast(kind)
    except pa.ArrowInvalid:
        raise SqlmagicError(
            "is finer than the microseconds that a warehouse keeps.",
            hint='Round it with .dt.round("us").',
        ) from None
