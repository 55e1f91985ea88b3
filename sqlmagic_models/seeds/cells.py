"""Reads the rows under a header into named columns of raw text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, product, zip_longest

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from sqlmagic_models.seeds.arrays import first_row, matches
from sqlmagic_models.seeds.layout import Layout
from sqlmagic_models.seeds.records import Record, has_sound_quotes
from sqlmagic_models.seeds.source import shown

_NULL_WORDS = tuple(map("".join, product("nN", "uU", "lL", "lL")))
_BLANK = r"[\s\pZ]*"


@dataclass(frozen=True)
class Cells:
    layout: Layout
    columns: dict[str, pa.Array]  # A bare `null` is NULL; an empty cell is still ''.
    notes: list[str]

    def line_of(self, row: int) -> int:
        return _line_of(self.layout, row)


def read_cells(layout: Layout) -> Cells:
    notes = layout.notes
    columns = _read_columns(layout)
    if layout.width == 1:
        body = layout.source.text[layout.header.end :].rstrip()
        if re.search(r"(?m)^[ \t]*\n", body):
            notes.append('Blank lines are not rows. Write `null` or "" for a row that is NULL.')
    elif (blank := _blank_rows(columns)).true_count:
        columns = [column.filter(pc.invert(blank)) for column in columns]
        notes.append(
            f"Skipped {blank.true_count} row(s) of only separators. "
            "Write `null` in a cell to keep such a row."
        )
    named = _name_columns(layout, columns, notes)
    if last := next(iter(named.values()))[-1:].drop_null():
        label = last[0].as_py()
        if re.fullmatch(r"(?i)\s*(grand )?totals?:?\s*", label):
            notes.append(f"The last row, {shown(label)}, is loaded as data. Remove it if a sum.")
    return Cells(layout, named, notes)


def _read_columns(layout: Layout) -> list[pa.Array]:
    body, delimiter = layout.source.text[layout.header.end :], layout.delimiter
    # In a file of one column, Arrow would take a line of spaces for a row.
    untidy = layout.spaced or (layout.width == 1 and re.search(r"(?m)^[^\S\n]+$", body))
    if not untidy and delimiter.isascii() and has_sound_quotes(body, delimiter):
        with suppress(pa.ArrowInvalid):
            return _parse(body, delimiter, layout)
    return _parse("\n".join(_tidy_lines(layout)), ",", layout)


def _parse(body: str, delimiter: str, layout: Layout) -> list[pa.Array]:
    names = [str(index) for index in range(layout.width)]
    # Arrow refuses empty input, and drops U+FEFF from the start of it.
    data = b"\n" + body.encode()
    table = csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=_NULL_WORDS,
            strings_can_be_null=True,
            quoted_strings_can_be_null=layout.quotes_everything,
            check_utf8=False,
        ),
    )
    return [pa.concat_arrays(column.chunks or [pa.nulls(0, pa.string())]) for column in table]


def _tidy_lines(layout: Layout) -> Iterator[str]:
    """The rows as plain CSV. Raises at the first that is at fault."""
    needs_quotes = re.compile(r'(?!").*[,"]').match
    for row in _data_rows(layout):
        if len(row.fields) != layout.width:
            raise layout.source.error(
                f"The row has {len(row.fields)} value(s), but the header on line "
                f"{layout.header.line} has {len(layout.header.fields)}.",
                row.line,
                f"Give each row one value per column, quote values that hold "
                f"{layout.delimiter!r}, and remove any lines above or below the table.",
            )
        yield ",".join(
            '"' + field.replace('"', '""') + '"' if needs_quotes(field) else field
            for field in row.fields
        )


def _data_rows(layout: Layout) -> Iterator[Record]:
    for row in layout.rows():
        # `""` is how pandas writes a NULL in a file of one column.
        if not row.is_blank or (layout.width == len(row.fields) == 1 and row.fields[0].strip()):
            yield row


def _line_of(layout: Layout, row: int) -> int:
    return next(islice(_data_rows(layout), row, None), layout.header).line


def _is_blank(column: pa.Array) -> pa.Array:
    return pc.and_kleene(column.is_valid(), matches(column, _BLANK))


def _blank_rows(columns: list[pa.Array]) -> pa.Array:
    blank = _is_blank(columns[0])
    for column in columns[1:]:
        if not blank.true_count:
            break
        blank = pc.and_(blank, _is_blank(column))
    return blank


def _name_columns(layout: Layout, columns: list[pa.Array], notes: list[str]) -> dict[str, pa.Array]:
    header = layout.header
    names = [name.lstrip("\ufeff") for name in header.cells[: len(columns)]]
    named: dict[str, pa.Array] = {}
    numbers: dict[str, int] = {}
    for number, (name, column) in enumerate(zip_longest(names, columns), 1):
        if not name:
            if (row := first_row(pc.invert(_is_blank(column)))) is None:
                continue
            if number > 1:
                raise layout.source.error(
                    f"Column {number} has no name, but holds "
                    f"{shown(column[row].as_py() or 'null')} on line {_line_of(layout, row)}.",
                    header.line,
                    "Name the column or empty it, and remove any lines above the header.",
                )
            # The index that pandas and R write. dbt-core calls it `a`.
            name = "a"
            while name in map(str.lower, names):
                name += "_"
            notes.append(f"The first column has no name, so it is called {name!r}.")
        if (earlier := numbers.setdefault(name.lower(), number)) != number:
            raise layout.source.error(
                f"The header repeats the name {shown(name)}, in columns {earlier} and {number}.",
                header.line,
                "Rename one of them. Names must differ in more than letter case.",
            )
        named[name] = column
    return named
