"""The first rows of a result, under their columns' types. pandas' own HTML takes far longer."""

import itertools
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from sqlmagic_models.core.wording import counted
from sqlmagic_models.data.frames import AS_DECIMAL, AS_INTEGER
from sqlmagic_models.frontends.views.markup import html, joined

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_ROWS, _COLUMNS, _CHARACTERS = 100, 200, 300
_TEXT_ROWS, _TEXT_CHARACTERS = 20, 50
_NULL = '<td class="null">NULL'
_SPECIAL = re.compile("[<>&]")
_NUMBER = re.compile(r"u?int\d|float|decimal|integer")
_TYPE_NAMES = {
    "string": "text",
    "large_string": "text",
    "string_view": "text",
    "double": "float64",
    "float": "float32",
    "date32[day]": "date",
    "month_day_nano_interval": "interval",
}


@dataclass(frozen=True, slots=True)
class _Column:
    name: str
    type: str
    cells: Sequence[str | None]


@dataclass(frozen=True)
class Table:
    columns: Sequence[_Column]
    # Of the whole result, of which these may be only the first.
    row_count: int
    column_count: int

    @classmethod
    def of_rows(cls, rows: pa.Table, frame: pd.DataFrame, most: int = _ROWS) -> Table:
        """`frame` has the same rows, with the values that Python gets."""
        first = frame if len(frame) <= most else frame.iloc[:most]
        columns = []
        for field, held, (_, series) in itertools.islice(
            zip(rows.schema, rows.columns, first.items(), strict=True), _COLUMNS
        ):
            values, kind = values_of(series), _type_name(field)
            if kind.startswith("decimal"):  # or a zero would be 0E-9
                values = [f"{each:f}" if isinstance(each, Decimal) else each for each in values]
            cells = _cells(values)
            if held.null_count:
                nulls = held.slice(0, most).is_null().to_pylist()
                cells = [None if null else cell for cell, null in zip(cells, nulls, strict=True)]
            columns.append(_Column(field.name, kind, cells))
        return cls(columns, rows.num_rows, rows.num_columns)

    @classmethod
    def of_records(cls, names: Sequence[str], records: Sequence[Mapping[str, Any]]) -> Table:
        columns = []
        for name in names:
            values = (record.get(name) for record in records[:_ROWS])
            columns.append(_Column(name, "", _cells("" if v is None else v for v in values)))
        return cls(columns, len(records), len(names))

    def html(self) -> Markup:
        heads, cells = [], []
        for column in self.columns:
            align = t' class="num">' if _NUMBER.match(column.type) else t">"
            kind = column.type and t' <small title="{column.type}">{column.type}</small>'
            heads.append(t"<th" + align + t"{column.name}{kind}</th>")
            # A t-string for each of thousands of cells would slow a preview down.
            opening, texts = str(html(t"<td" + align)), column.cells
            if _SPECIAL.search("".join(filter(None, texts))):
                texts = [text and str(joined(text)) for text in texts]
            cells.append([_NULL if text is None else opening + text for text in texts])
        rows = Markup("".join(f"<tr>{''.join(row)}</tr>" for row in zip(*cells, strict=True)))
        cut = self._left_out(len(cells[0]) if cells else 0)
        return html(
            t'<div class="grid" tabindex="0"><table><thead><tr>{heads}</tr></thead>'
            t"<tbody>{rows}</tbody></table></div>{cut and t'<p class="aside">{cut}</p>'}"
        )

    def text(self) -> str:
        columns = []
        for column in self.columns:
            cells = ("NULL" if cell is None else cell for cell in column.cells[:_TEXT_ROWS])
            lines = [column.name, *filter(None, [column.type]), *cells]
            lines = [_cut(line, _TEXT_CHARACTERS).replace("\n", "\\n") for line in lines]
            align, width = (
                str.rjust if _NUMBER.match(column.type) else str.ljust,
                max(map(len, lines)),
            )
            columns.append([align(line, width) for line in lines])
        rows = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
        return "\n".join([*rows, self._left_out(min(self.row_count, _TEXT_ROWS))]).rstrip()

    def _left_out(self, rows: int) -> str:
        parts = [
            f"{shown:,} of {counted(count, noun)}"
            for shown, count, noun in (
                (rows, self.row_count, "row"),
                (len(self.columns), self.column_count, "column"),
            )
            if shown < count
        ]
        return f"Displayed: the first {' and '.join(parts)}." if parts else ""


def values_of(series: pd.Series) -> list[Any]:
    """A narrow float keeps its own digits: widened, 0.1 would be 0.10000000149011612."""
    if series.dtype.kind == "f" and getattr(series.dtype, "itemsize", None) == 4:
        return [float(str(each)) for each in series.to_numpy("float32", na_value=math.nan)]
    return series.tolist()


def _cells(values: Iterable[object]) -> Sequence[str | None]:
    cells = list(map(str, values))
    is_short = max(map(len, cells), default=0) <= _CHARACTERS
    return cells if is_short else [_cut(cell, _CHARACTERS) for cell in cells]


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _type_name(field: pa.Field) -> str:
    if field.metadata in (AS_INTEGER, AS_DECIMAL):
        return "integer" if field.metadata == AS_INTEGER else "decimal"
    name = str(field.type)
    return _TYPE_NAMES.get(name) or re.sub(r"(?<=decimal)\d+|(?<=list<)\w+: |\[\w?s\]", "", name)
