"""Finds a seed's delimiter and header from its first records."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from sqlmagic_models.errors import Place, SqlmagicError
from sqlmagic_models.seeds.records import Record, read_records
from sqlmagic_models.seeds.source import Source, shown

_DELIMITERS = ",;\t|"
_RECORDS_SAMPLED = 30
_FIGURE = re.compile(r"[-+]?[.,]?\d[-\d.,:/ TZ]*+|true|false", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    source: Source
    delimiter: str
    is_expected: bool  # The delimiter is the one that dbt-core would use.
    spaced: bool  # A space follows each delimiter.
    titles: list[Record]
    header: Record
    sample: list[Record]  # The first rows, without blank ones.

    @cached_property
    def width(self) -> int:
        """The fields in a row. Empty trailing ones may be on the header only, or on rows only."""
        named = max(index for index, name in enumerate(self.header.cells, 1) if name)
        widths = {len(row.fields) for row in self.sample}
        if len(widths) == 1 and min(widths) >= named:
            unnamed = (cell for row in self.sample for cell in row.cells[named:])
            if not any(unnamed):
                return min(widths)
        return len(self.header.fields)

    @property
    def quotes_everything(self) -> bool:
        records = (self.header, *self.sample)
        return all(field.startswith('"') for record in records for field in record.fields)

    @property
    def notes(self) -> list[str]:
        notes = [
            f"Skipped line {title.line}, above the header: {shown(' '.join(title.filled))}."
            for title in self.titles
        ]
        if rival := self._rival_delimiter():
            notes.append(
                f"Read as {self.width} column(s), the first being {shown(self.header.filled[0])}. "
                f"If {rival!r} separates columns, set `delimiter` to it and start at the header."
            )
        return notes

    def _rival_delimiter(self) -> str | None:
        """A delimiter that the file may have been meant to have."""
        lines = ["".join(record.cells) for record in (self.header, *self.sample)]
        if self.width > 1:
            return "," if not self.is_expected and all("," in line for line in lines) else None
        could_be_title = " " in lines[0] and len(lines) > 2
        for mark in _DELIMITERS:
            if mark in lines[0] or (could_be_title and all(mark in line for line in lines[1:])):
                return mark
        return None

    def rows(self) -> Iterator[Record]:
        return read_records(self.source, self.delimiter, self.header.end, spaced=self.spaced)


def find_layout(source: Source, configured: str | None) -> Layout:
    if configured is not None and (len(configured) != 1 or configured in '"\r\n'):
        raise SqlmagicError(
            f"The delimiter must be one character, not a quote or a line end: {configured!r}.",
            Place(source.path),
            hint='For a tab, write "\\t" in double quotes.',
        )
    expected = configured or ","
    if stated := re.match(r'(?i)("?)sep=([^"\n])\1[,;\t ]*(?:\n|\Z)', source.text):
        if configured not in (None, stated[2]):
            raise source.error(
                f"The file says its delimiter is {stated[2]!r}, but `delimiter` is {configured!r}.",
                1,
                "Change or remove the seed's `delimiter` config.",
            )
        return _layout(source, stated[2], expected, stated.end())
    if configured:
        return _layout(source, configured, expected)
    return _best_layout(source)


def _best_layout(source: Source) -> Layout:
    layouts: list[Layout] = []
    errors: dict[str, SqlmagicError] = {}
    for delimiter in _DELIMITERS:
        if delimiter == "," or delimiter in source.text:
            try:
                layouts.append(_layout(source, delimiter, ","))
            except SqlmagicError as error:
                errors[delimiter] = error
    best = max(layouts, key=_merit, default=None)
    # A delimiter that splits nothing must not hide a fault that another one met.
    first_line = source.text.lstrip().partition("\n")[0]
    if best is None or best.width == 1:
        for delimiter in sorted(errors, key=first_line.count, reverse=True):
            if best is None or delimiter in first_line or not best.is_expected:
                raise errors[delimiter]
    assert best is not None
    return best


def _merit(layout: Layout) -> tuple[int, ...]:
    """A table whose rows fit beats one with faults, which beats one column."""
    widths = [len(row.fields) for row in layout.sample]
    if layout.width == 1 or (not layout.is_expected and max(widths, default=2) == 1):
        return 0, layout.is_expected
    fits = set(widths) <= {layout.width}
    # In a tie, the commas are decimal marks or punctuation more often than semicolons are.
    return 1, fits, not layout.titles, layout.width, layout.delimiter in ";\t"


def _layout(source: Source, delimiter: str, expected: str, start: int = 0) -> Layout:
    def first_records(count: int, spaced: bool) -> list[Record]:
        records = read_records(source, delimiter, start, spaced=spaced)
        return list(islice((record for record in records if not record.is_blank), count))

    if not (first := first_records(1, spaced=False)):
        raise source.error("The seed is empty.", 1, "Its first line must name the columns.")
    spaced = _is_spaced(first[0])
    records = first_records(_RECORDS_SAMPLED, spaced)
    is_expected = delimiter == expected
    at = _header_index(records, is_expected)
    if at:
        spaced = _is_spaced(records[at])
        start = records[at - 1].end
        records[at:] = first_records(_RECORDS_SAMPLED, spaced)
    return Layout(
        source, delimiter, is_expected, spaced, records[:at], records[at], records[at + 1 :]
    )


def _is_spaced(header: Record) -> bool:
    names = [name for name in header.fields[1:] if name.strip()]
    return bool(names) and all(name.startswith(" ") for name in names)


def _header_index(records: list[Record], is_expected: bool) -> int:
    """0, unless the first records are too narrow for a header and plainly lead up to one."""
    opening = len(records[0].filled)
    if opening > 2:
        return 0
    for index in range(1, len(records)):
        above, header, rows = records[:index], records[index], records[index + 1 :]
        widest_above = max(len(record.filled) for record in above)
        if widest_above > 2:
            break
        names = header.filled
        if len(names) <= widest_above or any(map(_FIGURE.fullmatch, names)):
            continue
        if any(len(row.fields) != len(header.fields) for row in rows[:1]):
            continue
        set_apart = header.line > above[-1].line + 1
        heads_figures = any(
            any(column) and all(_FIGURE.fullmatch(cell) for cell in column if cell)
            for column in zip(*(row.cells for row in rows), strict=False)
        )
        if widest_above == 2:
            signs = set_apart and heads_figures
        elif is_expected:
            signs = set_apart or heads_figures
        else:
            # This could also be a sound file of one column, whose values hold the delimiter.
            signs = set_apart + heads_figures + (not above[0].filled[0].isidentifier()) >= 2
        # A sound header over rows with gaps, such as `,a,b` from pandas, is no title.
        if signs and not (above[0].cells[-1] and len(above[0].fields) >= len(header.fields)):
            return index
    return 0
