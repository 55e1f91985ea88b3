"""Refuses what spreadsheets put in a table that would load as data, and is not.

Any of these could be meant, so each is loaded once its column is declared in `column_types`.
"""

import math
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from sqlmagic_models.errors import SqlmagicError
from sqlmagic_models.seeds.arrays import Typed, all_match, first_row, first_value, matches, strings
from sqlmagic_models.seeds.cells import Cells
from sqlmagic_models.seeds.serials import SERIAL_HINT, seem_dates
from sqlmagic_models.seeds.source import shown

_SUM = r"tota+l[es]?|sum|summe|somme|gesamt\w*|合計"
_PART_SUM = r"(?:sub|sous)[- ]?totals?|zwischensumme|teilergebnis|小計"
_TOTAL = rf"(?i)(?:(?:grand )?(?:{_SUM})(?: g.n.ral)?|{_PART_SUM}):?"
# With the name of its group, as in `North Total`, which German Excel writes as `Nord Ergebnis`.
_GROUP_SUM = rf"(?:{_SUM}|{_PART_SUM}|ergebnis)"
_GROUP_TOTAL = rf"(?i)(.+) {_GROUP_SUM}:?|{_GROUP_SUM}:? (?:for |- )?(.+)"
_FIGURE = r"[-+]?[.,]?\d[-+\d.,eE ]*"
_UNIT = (
    r"[(\[].+[)\]]|.*[$£€¥₹%°²³µ].*|\w{1,3}/\w{1,3}|in \w+|[kmc]?[gm]|m?[ls]|k?Wh?|[kMG]B"
    r"|lbs?|oz|ft|min|hrs?|hours|days|years|pcs|units|USD|EUR|GBP|CHF|JPY"
)
_NO_VALUE = r"(?i)[-\u2013\u2014?.]*|#?n/?a|none"
# Subtotals begin near the top, so a long file is not searched to its end.
_ROWS_SEARCHED = 10_000
_MARKS_CHECKED = 30


def refuse_lookalikes(
    cells: Cells, columns: dict[str, Typed], declared: Collection[str]
) -> list[str]:
    """Gives notes on those that are more likely meant."""
    table = _Table(cells, columns, declared)
    table.refuse_serials()
    if len(columns) < 2 or table.height < 3:
        return []
    table.refuse_second_header()
    table.refuse_units()
    table.refuse_totals()
    return table.refuse_subtotals()


@dataclass(frozen=True)
class _Table:
    cells: Cells
    columns: Mapping[str, Typed]
    declared: Collection[str]

    @property
    def height(self) -> int:
        return len(next(iter(self.columns.values())).values)

    def refuse_serials(self) -> None:
        for name, column in self.columns.items():
            is_open = name not in self.declared and column.type != "text"
            if is_open and seem_dates(name, column.values):
                raise self._error(
                    f"Column {shown(name)} seems to hold Excel's numbers for dates, such as "
                    f"{first_value(column.values)}.",
                    first_row(column.values.is_valid()) or 0,
                    SERIAL_HINT,
                    name,
                    column.type,
                )

    def refuse_second_header(self) -> None:
        same = None
        for name, column in self.columns.items():
            if column.type != "text" or name in self.declared:
                return
            here = pc.equal(column.values, strings([name])[0])
            if not (same := here if same is None else pc.and_(same, here)).true_count:
                return
        advice = "Remove the line: it comes of joining files."
        raise self._error("This row repeats the header.", first_row(same) or 0, advice, name)

    def refuse_units(self) -> None:
        """A first row with words where all later rows have numbers, and with nothing else."""
        filled = {n: cell for n, cell in self._row(0).items() if not re.fullmatch(_NO_VALUE, cell)}
        units = {}
        for name, cell in filled.items():
            if self._heads_figures(name, cell):
                units[name] = cell
            elif not re.fullmatch(r"[(\[]\D*[)\]]", cell):
                return
        for name, cell in units.items():
            if re.fullmatch(_UNIT, cell) and units.keys().isdisjoint(self.declared):
                message = f"This row seems to hold units, such as {shown(cell)} for {shown(name)}."
                raise self._error(message, 0, "Remove it, or put them in the names.", name)

    def refuse_totals(self) -> None:
        """A last row that adds up those above, and says so or has nothing else."""
        last, first = self._row(-1), next(iter(self.columns))
        label = next((name for name, cell in last.items() if re.fullmatch(_TOTAL, cell)), None)
        is_bare = not last[first] and self.columns[first].values.null_count == 1 and self.height > 3
        if (label or first) in self.declared or not (label or is_bare):
            return
        sums = self._sums(self.height - 1, range(self.height - 1))
        if sums and (label or len(sums) == sum(map(bool, last.values()))):
            raise self._error(
                f"The last row holds the sum of column {shown(sums[0])}, so it would count twice.",
                self.height - 1,
                "Remove it.",
                label or first,
                self.columns[label or first].type,
            )

    def refuse_subtotals(self) -> list[str]:
        """Rows that add up those above or below them, as far as the next such row."""
        notes = []
        for label, marks in self._marks():
            adding = [
                (row, part, sums[0])
                for before, row, after in zip(
                    [-1, *marks], marks, [*marks[1:], self.height], strict=False
                )
                for part in (range(before + 1, row), range(row + 1, after))
                if (sums := self._sums(row, part))
                and (label or len(sums) == sum(map(bool, self._row(row).values())))
            ]
            # With no label, one such row may be chance, as may a few among many.
            if not label and len({row for row, _, _ in adding}) < max(2, len(marks) * 2 / 3):
                continue
            for row, part, summed in adding:
                if not label or self._stands_out(row, label, part):
                    name = label or next(iter(self.columns))
                    message = (
                        f"This row holds the sum of column {shown(summed)} over {len(part)} rows"
                        " beside it, so they would count twice."
                    )
                    advice = "Remove it, and any other subtotals."
                    raise self._error(message, row, advice, name, self.columns[name].type)
            for row, _, summed in adding[:1]:
                notes.append(
                    f"Line {self.cells.line_of(row)} holds a sum of column {shown(summed)}, and is"
                    " loaded as data. Leave such rows out when you add the column up."
                )
        return notes

    def _marks(self) -> Iterator[tuple[str | None, list[int]]]:
        """The rows that each column labels as totals, then those that have no text at all."""
        texts = {n: c.values[:_ROWS_SEARCHED] for n, c in self.columns.items() if c.type == "text"}
        if len(texts) == len(self.columns):
            return
        for name, values in texts.items():
            if name not in self.declared:
                trimmed = pc.utf8_trim_whitespace(values)
                found = pc.or_(matches(trimmed, _TOTAL), matches(trimmed, _GROUP_TOTAL))
                yield name, [row for row in _first_rows(found) if self._is_label(row, name)]
        if (first := next(iter(self.columns))) not in self.declared:
            others = (values.is_null() for values in texts.values())
            is_bare = reduce(pc.and_, others, self.columns[first].values[:_ROWS_SEARCHED].is_null())
            yield None, _first_rows(is_bare)

    def _is_label(self, row: int, name: str) -> bool:
        """`Total North` is one if other rows are of North, and `Total Recall` is not."""
        cell = self._row(row)[name]
        if re.fullmatch(_TOTAL, cell):
            return True
        named = re.fullmatch(_GROUP_TOTAL, cell)
        group = strings([named[1] or named[2] if named else cell])[0]
        return bool(named) and any(
            pc.equal(raw[:_ROWS_SEARCHED], group).true_count for raw in self.cells.columns.values()
        )

    def _stands_out(self, row: int, label: str, part: range) -> bool:
        """Statistics have `Total` as one more category, in rows that are filled like the rest."""
        cells, other = self._row(row), self._row(part[-1])
        is_category = re.fullmatch(f"(?i){_SUM}", cells[label])
        return not is_category or any(other[name] and not cell for name, cell in cells.items())

    def _row(self, index: int) -> dict[str, str]:
        return {n: (raw[index].as_py() or "").strip() for n, raw in self.cells.columns.items()}

    def _heads_figures(self, name: str, cell: str) -> bool:
        column = self.columns[name]
        is_word = column.type == "text" and not re.match(r"\W*\d", cell)
        return is_word and all_match(column.values[1:], _FIGURE)

    def _sums(self, row: int, part: range) -> list[str]:
        """The columns in which that row holds the sum of those others."""
        return [
            name
            for name, column in self.columns.items()
            if _adds_up(column.values[part.start : part.stop], column.values[row].as_py())
        ]

    def _error(
        self, message: str, row: int, advice: str, name: str, sql_type: str = "text"
    ) -> SqlmagicError:
        keeping = f"To load it as it is, declare column_types: {{{name!r}: {sql_type}}}."
        return self.cells.layout.source.error(
            message, self.cells.line_of(row), f"{advice} {keeping}"
        )


def _first_rows(mask: pa.Array) -> list[int]:
    return list(pc.indices_nonzero(mask)[:_MARKS_CHECKED].to_pylist())


def _adds_up(values: pa.Array, written: str | None) -> bool:
    with suppress(ValueError):  # Arrow's is one too
        total, numbers = float(written or 0), values.drop_null().cast(pa.float64())
        is_row_number = total == 3 and numbers[-2:].to_pylist() == [1, 2]
        if total and len(numbers) > 1 and not is_row_number:
            # A spreadsheet adds the values before it rounds each to the decimals shown.
            decimals = len((written or "").partition(".")[2])
            slack = math.sqrt(len(numbers)) * 10**-decimals if decimals else 0
            return math.isclose(pc.sum(numbers).as_py(), total, abs_tol=slack)
    return False
