"""Splits CSV text into values, with Arrow's parser.

Arrow accepts a quote that never closes, and does not report lines. So this module also checks the
quotes, and finds the line on which each row starts.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
from pyarrow import csv

from sqlmagic_models.core.errors import Place, SqlmagicError

MAX_COLUMNS = 16_384  # As in Excel.

_QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'
_LINE_END = re.compile(r"\r\n?|\n")


@dataclass(frozen=True)
class CsvFile:
    path: str
    text: str
    delimiter: str = ","

    def error(self, message: str, line: int, hint: str) -> SqlmagicError:
        place = Place.within(self.path, _LINE_END.sub("\n", self.text), line)
        return SqlmagicError(message, place, hint=hint)

    @cached_property
    def _in_value(self) -> str:
        """A pattern for any character that does not end a value."""
        return rf"[^{re.escape(self.delimiter)}\r\n]"

    @cached_property
    def quoted_value(self) -> str:
        """A pattern for a quoted value. The quote must come first, so `5" nail` is plain text."""
        spaces = "" if self.delimiter == " " else " *+"
        return rf"(?<!{self._in_value}){_QUOTED}{spaces}(?!{self._in_value})"

    def _with_sound_quotes(self, plain: str) -> re.Pattern[str]:
        return re.compile(
            rf'{plain}*+(?:(?:{self.quoted_value}|(?<={self._in_value})"){plain}*+)*+'
        )

    def rows(self, start: int = 0) -> Iterator[Row]:
        """The rows from the offset `start`, blank ones included."""
        pattern, text = self._with_sound_quotes(r'[^"\r\n]'), self.text
        line = len(_LINE_END.findall(text, 0, start)) + 1
        while start < len(text) and (row := pattern.match(text, start)):
            line_end = _LINE_END.match(text, row.end())
            if not line_end and row.end() < len(text):
                raise self.error(
                    "A quote that opens on this line does not close at the end of its value.",
                    line + len(_LINE_END.findall(row[0])),
                    'Close it, and write a quote inside a quoted value twice: "5"" nail".',
                )
            start = (line_end or row).end()
            yield Row(self, line, row[0], start)
            line += len(_LINE_END.findall(row[0])) + 1

    def without_spaces(self, *, before_values: bool) -> CsvFile:
        """Empties unquoted values of only spaces, and may drop the spaces that lead any value."""
        start, space = f"(?<!{self._in_value})", f"[{' \t'.replace(self.delimiter, '')}]"
        leading = f"| ++({_QUOTED})?" if before_values else "()"
        pattern = rf"{start}(?:({_QUOTED})|{space}++(?!{self._in_value}){leading})"
        return CsvFile(self.path, re.sub(pattern, r"\1\2", self.text), self.delimiter)

    def columns(self, width: int, nulls: Collection[str] = ()) -> list[pa.Array]:
        """Parse the whole text into columns. Unquoted values in `nulls` become NULL.

        This raises ArrowInvalid if a quote is broken, or if a row that is not blank has another
        width.
        """
        text, delimiter = self.text, self.delimiter
        if '"' in text and not self._with_sound_quotes('[^"]').fullmatch(text):
            raise pa.ArrowInvalid
        # Arrow takes only ASCII delimiters, so the ASCII "unit separator" stands in for another.
        if not delimiter.isascii():
            text = re.sub(f"({self.quoted_value})|{delimiter}", lambda m: m[1] or "\x1f", text)
            delimiter = "\x1f"
        names = [str(index) for index in range(width)]
        data = b"\n" + text.encode()  # Arrow refuses empty input, and drops a leading U+FEFF.
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                invalid_row_handler=lambda row: (
                    "skip" if _is_blank(row.text, delimiter) else "error"
                ),
            ),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=nulls,
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
                check_utf8=False,
            ),
        )
        return [pa.concat_arrays(column.chunks or [pa.nulls(0, pa.string())]) for column in table]


@dataclass(frozen=True)
class Row:
    file: CsvFile
    line: int
    text: str
    end: int  # The offset in the file's text at which the next row starts.

    @cached_property
    def width(self) -> int:
        bare = re.sub(self.file.quoted_value, "", self.text) if '"' in self.text else self.text
        return bare.count(self.file.delimiter) + 1

    @property
    def is_all_quoted(self) -> bool:
        return len(re.findall(self.file.quoted_value, self.text)) == self.width

    @property
    def is_blank(self) -> bool:
        return _is_blank(self.text, self.file.delimiter)

    @cached_property
    def values(self) -> list[str]:
        if self.width > MAX_COLUMNS:
            message = f"The row has more than the limit of {MAX_COLUMNS:,} columns."
            raise self.file.error(message, self.line, "Put each row on a line of its own.")
        if '"' not in self.text:  # Starting Arrow takes longer than reading most seeds.
            return self.text.split(self.file.delimiter)
        columns = CsvFile(self.file.path, self.text, self.file.delimiter).columns(self.width)
        return [value for column in columns for value in column.to_pylist()]

    @property
    def filled(self) -> list[str]:
        """The values that are not blank, without their outer spaces."""
        return [value.strip() for value in self.values if value.strip()]


def shown(value: str) -> str:
    """Quote a value for a message, shortening it if it is long."""
    return repr(value if len(value) <= 60 else f"{value[:57]}...")


def _is_blank(row: str, delimiter: str) -> bool:
    return all(value.strip() in ("", '""') for value in row.split(delimiter))
