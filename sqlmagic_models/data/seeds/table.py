"""Reads the rows under a header into named columns of raw text."""

import re
from dataclasses import dataclass, field
from itertools import islice, product, zip_longest

import pyarrow as pa
import pyarrow.compute as pc

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.data.seeds.arrays import equals, first_row, is_null_word, null_where, scalar
from sqlmagic_models.data.seeds.csv_file import CsvFile, shown
from sqlmagic_models.data.seeds.header import DELIMITERS, Header

_NULL_WORDS = tuple(map("".join, product("nN", "uU", "lL", "lL")))


@dataclass
class SeedTable:
    header: Header
    notes: list[str]
    # In both of these, an unquoted `null` is NULL and an empty cell is ''. In `columns`, an
    # unquoted cell of only spaces is '' too.
    columns: dict[str, pa.Array] = field(default_factory=dict)
    as_typed: dict[str, pa.Array] = field(default_factory=dict)
    kept: pa.Array | None = None  # Which of the file's rows are in `columns`, if not all.

    def error(self, message: str, row: int, hint: str) -> SqlmagicError:
        return self.header.row.file.error(message, self.line_of(row), hint)

    def line_of(self, row: int) -> int:
        header, width = self.header.row, self.header.width
        # These are the rows that Arrow read: it skips blank lines, and blank rows of other widths.
        rows = (r for r in header.file.rows(header.end) if r.width == width)
        rows = (r for r in rows if width > 1 or r.text.strip(" \t"))
        index = pc.indices_nonzero(self.kept)[row].as_py() if self.kept else row
        return next(islice(rows, index, None), header).line


def read_table(header: Header) -> SeedTable:
    notes = [
        f"Skipped line {title.line}, above the header: {shown(' '.join(title.filled))}."
        for title in header.titles
    ]
    table, file = SeedTable(header, notes), header.row.file
    body = CsvFile(file.path, file.text[header.row.end :], file.delimiter)
    columns = as_typed = _read_columns(header, body)
    # Spaces alone are text only in quotes, and Arrow does not say which values were quoted.
    if any(pc.ascii_is_space(column).true_count for column in columns):
        if header.width == 1 or re.search(r'"\s+"', body.text):
            columns = _read_columns(header, body.without_spaces(before_values=False))
        else:
            columns = [pc.if_else(pc.ascii_is_space(c), scalar(""), c) for c in columns]
    for name, index in _column_names(table, columns).items():
        table.columns[name] = columns[index]
        table.as_typed[name] = as_typed[index] if header.width > 1 else columns[index]
    if other := _other_likely_delimiter(header):
        notes.append(
            f"Read as {header.width} column(s), the first being {shown(header.row.filled[0])}. "
            f"If {other!r} separates columns, set `delimiter` to it and start at the header."
        )
    if header.width > 1:
        _drop_padding_rows(table)
    elif re.search(r"(?m)^ *\n", re.sub('"[^"]*"', "x", body.text.rstrip())):
        notes.append('Blank lines are not rows. Write `null` or "" for a row that is NULL.')
    return table


def _read_columns(header: Header, body: CsvFile) -> list[pa.Array]:
    file, width = header.row.file, header.width
    try:
        columns = body.columns(width, _NULL_WORDS)
    except pa.ArrowInvalid:
        row = next(r for r in file.rows(header.row.end) if r.width != width and not r.is_blank)
        raise file.error(
            f"The row has {row.width} value(s), but the header on line {header.row.line} has "
            f"{header.row.width}.",
            row.line,
            f"Give each row one value per column, quote values that hold {file.delimiter!r}, "
            "and remove any lines above or below the table.",
        ) from None
    # A program that quotes every value has no other way to write NULL than "null".
    if all(row.is_all_quoted for row in (header.row, *header.sample)):
        return [null_where(is_null_word(column), column) for column in columns]
    return columns


def _column_names(table: SeedTable, columns: list[pa.Array]) -> dict[str, int]:
    """Return each column's position by name. Columns with no name and no values are left out."""
    header = table.header.row
    names = [name.strip() for name in header.values[: len(columns)]]
    numbers: dict[str, int] = {}
    positions = {}
    for number, (name, column) in enumerate(zip_longest(names, columns), 1):
        if not name:
            if (row := first_row(pc.invert(_is_empty(column)))) is None:
                continue
            if number > 1:
                raise header.file.error(
                    f"Column {number} has no name, but holds "
                    f"{shown(column[row].as_py() or 'null')} on line {table.line_of(row)}.",
                    header.line,
                    "Name the column or empty it, and remove any lines above the header.",
                )
            name = "a"  # This is the index that pandas and R write, and dbt-core's name for it.
            while name in map(str.lower, names):
                name += "_"
            table.notes.append(f"The first column has no name, so it is called {name!r}.")
        if (earlier := numbers.setdefault(name.lower(), number)) != number:
            raise header.file.error(
                f"The header repeats the name {shown(name)}, in columns {earlier} and {number}.",
                header.line,
                "Rename one of them. Names must differ in more than letter case.",
            )
        positions[name] = number - 1
    if not numbers:
        raise header.file.error("The header is blank.", header.line, "Name the columns.")
    return positions


def _other_likely_delimiter(header: Header) -> str | None:
    first, *rest = (row.text for row in (header.row, *header.sample))
    if header.width > 1:
        return "," if header.is_guessed and all("," in row for row in (first, *rest)) else None
    could_be_title = " " in first and len(rest) > 1
    found = (d for d in DELIMITERS if d in first or (could_be_title and all(d in r for r in rest)))
    return next(found, None)


def _drop_padding_rows(table: SeedTable) -> None:
    """Drop the rows of only separators with which spreadsheets pad a table.

    In test data such a row means all NULLs, and is kept. That is recognised by other rows that also
    leave the first column empty.
    """
    first, *others = table.columns.values()
    blank = first_is_empty = _is_empty(first)
    if not blank.true_count:
        return
    for column in others:
        blank = pc.and_(blank, _is_empty(column))
    kept = filled = pc.invert(blank)
    if first_is_empty.true_count > blank.true_count:  # Keep all as far as the last filled row.
        kept = pc.cumulative_max(filled[::-1].cast(pa.int8())).cast(pa.bool_())[::-1]
    if nulls := kept.true_count - filled.true_count:
        table.notes.append(f"Loaded {nulls} row(s) of only separators as NULLs.")
    if kept.false_count:
        table.notes.append(
            f"Skipped {kept.false_count} row(s) of only separators. "
            "Write `null` in a cell to keep such a row."
        )
        table.kept = kept
        for columns in (table.columns, table.as_typed):
            columns.update({name: column.filter(kept) for name, column in columns.items()})


def _is_empty(column: pa.Array) -> pa.Array:
    return pc.and_kleene(column.is_valid(), equals(column, ""))
