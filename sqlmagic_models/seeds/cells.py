"""Reads the rows under a header into named columns of raw text."""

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
    kept: pa.Array | None  # Which of the file's rows are in `columns`, if not all.

    def line_of(self, row: int) -> int:
        return _line_of(
            self.layout, pc.indices_nonzero(self.kept)[row].as_py() if self.kept else row
        )


def read_cells(layout: Layout) -> Cells:
    notes = layout.notes
    named = _name_columns(layout, _read_columns(layout), notes)
    kept = None
    if layout.width == 1:
        body = layout.source.text[layout.header.end :].rstrip()
        if re.search(r"(?m)^[ \t]*\n", re.sub(r'"[^"]*"', "x", body)):
            notes.append('Blank lines are not rows. Write `null` or "" for a row that is NULL.')
    elif kept := _rows_to_keep(list(named.values()), notes):
        named = {name: column.filter(kept) for name, column in named.items()}
    if last := next(iter(named.values()))[-1:].drop_null():
        label = last[0].as_py()
        if re.fullmatch(r"(?i)\s*(grand )?totals?:?\s*", label):
            notes.append(
                f"The last row, {shown(label)}, is loaded as data. Remove it if it is a sum."
            )
    return Cells(layout, named, notes, kept)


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
        csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            invalid_row_handler=lambda row: (
                "error" if row.text.strip(f" \t{delimiter}") else "skip"
            ),
        ),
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
        # A record of blanks as wide as the table may be a row of NULLs. A blank line is not.
        is_line_of_spaces = len(row.fields) == 1 and not row.fields[0].strip()
        if (len(row.fields) == layout.width and not is_line_of_spaces) or not row.is_blank:
            yield row


def _line_of(layout: Layout, row: int) -> int:
    return next(islice(_data_rows(layout), row, None), layout.header).line


def _is_blank(column: pa.Array) -> pa.Array:
    return pc.and_kleene(column.is_valid(), matches(column, _BLANK))


def _rows_to_keep(columns: list[pa.Array], notes: list[str]) -> pa.Array | None:
    """Drops rows of only separators that are padding. None if there are no such rows.

    Spreadsheets pad below a table and between its parts. Test fixtures mean a row of NULLs, and
    give themselves away by leaving the first column empty on other rows too.
    """
    blank = first_is_blank = _is_blank(columns[0])
    for column in columns[1:]:
        if blank.true_count:
            blank = pc.and_(blank, _is_blank(column))
    if not blank.true_count:
        return None
    kept = filled = pc.invert(blank)
    if first_is_blank.true_count > blank.true_count:
        kept = pc.cumulative_max(filled[::-1].cast(pa.int8())).cast(pa.bool_())[::-1]
    if nulls := kept.true_count - filled.true_count:
        notes.append(f"Loaded {nulls} row(s) of only separators as NULLs.")
    if kept.false_count:
        notes.append(
            f"Skipped {kept.false_count} row(s) of only separators. "
            "Write `null` in a cell to keep such a row."
        )
    return kept


def _name_columns(layout: Layout, columns: list[pa.Array], notes: list[str]) -> dict[str, pa.Array]:
    header = layout.header
    names = header.cells[: len(columns)]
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
