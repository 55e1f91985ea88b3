"""A query's rows, by COPY, as an Arrow table."""

import io
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
from pyarrow import csv

from sqlmagic_models.sql import sql_text
from sqlmagic_models.warehouses.postgres import catalog, decoding
from sqlmagic_models.warehouses.postgres.catalog import Field
from sqlmagic_models.warehouses.postgres.session import FORMATS, Session

# Small enough that the server goes on filling the socket while we parse a block.
_BLOCK_BYTES = 1 << 20
# A query that writes cannot be a subquery, so its types are only known once it has run.
_WRITING_WORDS = frozenset({"insert", "update", "delete", "merge", "into"})


def fetch(session: Session, query: str) -> pa.Table:
    writes = any(token[0].lower() in _WRITING_WORDS for token in sql_text.tokens(query))
    can_copy = sql_text.is_query(query) and not writes
    # A hook may have changed the formats.
    fields = catalog.fields_of(session, query, first=FORMATS) if can_copy else []
    if fields:
        columns = _copy(session, query, fields)
    else:
        fields, columns = _execute(session, query)
    elements = catalog.element_types(session, {f.oid for f in fields} - decoding.KNOWN_SCALARS)
    with session.cursor(query) as cursor:
        finished = [
            decoding.finish(field, values, elements.get(field.oid), cursor)
            for field, values in zip(fields, columns, strict=True)
        ]
    schema = pa.schema(field for field, _ in finished)
    return pa.Table.from_arrays([values for _, values in finished], schema=schema)


def _copy(session: Session, query: str, fields: Sequence[Field]) -> list[pa.ChunkedArray]:
    opening = "copy "
    parser = _Parser(fields)
    with session.cursor(query, len(opening) + 1) as cursor:
        # The driver writes row by row; the buffer keeps that out of Python.
        buffer = io.BufferedWriter(parser, _BLOCK_BYTES)
        copy = f"{opening}{sql_text.enclosed(query)} to stdout (format csv)"
        # Once the parser is closed, the buffer does not try a failed block again as it is freed.
        with parser:
            cursor.copy_expert(copy, buffer)
            buffer.flush()
    return [
        pa.chunked_array(chunks, decoding.block_type(field.oid))
        for field, chunks in zip(fields, parser.columns, strict=True)
    ]


def _execute(session: Session, statement: str) -> tuple[list[Field], list[pa.Array]]:
    with session.cursor(statement, len(FORMATS), raw=True) as cursor:
        cursor.execute(FORMATS + statement)
        fields = [Field.of(column) for column in cursor.description or ()]
        rows = cursor.fetchall() if fields else []
        return fields, [
            decoding.decode_block(field.oid, pa.array([row[i] for row in rows], pa.string()))
            for i, field in enumerate(fields)
        ]


class _Parser(io.RawIOBase):
    """Turns CSV into columns as it arrives, so that the whole text is never in memory."""

    def __init__(self, fields: Sequence[Field]) -> None:
        self.columns: list[list[pa.Array]] = [[] for _ in fields]
        self._oids = [field.oid for field in fields]
        self._names = [str(position) for position in range(len(fields))]
        self._pending = b""
        self._syntax = csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False)
        self._conversion = csv.ConvertOptions(
            column_types={
                name: decoding.PLAIN.get(oid, pa.string())
                for name, oid in zip(self._names, self._oids, strict=True)
            },
            null_values=[""],
            true_values=["t"],
            false_values=["f"],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        )

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._pending += data
        if self._pending.endswith(b"\n") and self._pending.count(b'"') % 2 == 0:
            rows, self._pending = self._pending, b""
            self._parse(rows)
        return len(data)

    def _parse(self, rows: bytes) -> None:
        text = b"\n" + rows  # Arrow would strip a byte order mark from the very first value
        reading = csv.ReadOptions(
            use_threads=False, block_size=len(text) + 1, column_names=self._names, skip_rows=1
        )
        block = csv.read_csv(pa.BufferReader(text), reading, self._syntax, self._conversion)
        for chunks, oid, values in zip(self.columns, self._oids, block.columns, strict=True):
            chunks.extend(decoding.decode_block(oid, chunk) for chunk in values.chunks)
