"""Finds a seed's delimiter and its header, from the first rows."""

import re
from dataclasses import dataclass
from itertools import islice

from sqlmagic_models.core.errors import Place, SqlmagicError
from sqlmagic_models.data.seeds.csv_file import CsvFile, Row

DELIMITERS = ",;\t|"
_ROWS_SAMPLED = 30
_NUMBER_OR_DATE = re.compile(r"[-+]?[.,]?\d[-\d.,:/ TZ]*+|true|false", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    row: Row
    titles: list[Row]  # The rows above it, which are skipped.
    sample: list[Row]  # The first rows below it, without blank ones.
    is_guessed: bool  # Whether dbt-core would use another delimiter.

    @property
    def width(self) -> int:
        """The number of values in each row. The header, or the rows, may have extra empty ones."""
        width, *others = {row.width for row in self.sample} or {self.row.width}
        if others or width == self.row.width:
            return self.row.width
        longer = self.sample if width > self.row.width else [self.row]
        spare = (value for row in longer for value in row.values[min(width, self.row.width) :])
        return self.row.width if any(map(str.strip, spare)) else width


def find_header(text: str, path: str, configured: str | None) -> Header:
    if configured is not None and (len(configured) != 1 or configured in '"\r\n'):
        raise SqlmagicError(
            f"The delimiter must be one character, not a quote or a line end: {configured!r}.",
            Place(path),
            hint='For a tab, write "\\t" in double quotes.',
        )
    text, expected = text.lstrip("\ufeff"), configured or ","
    # In a file whose own lines end in a line feed, a carriage return in quotes is data.
    if re.match(r"[^\r\n]*+\r", text):
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    file = CsvFile(path, text, expected)
    if text.startswith("version https://git-lfs"):
        raise file.error("The seed is a Git LFS pointer, not CSV text.", 1, "Run `git lfs pull`.")
    if stated := re.match(r'(?i)("?)sep=([^"\n])\1[,;\t ]*(?=\n|\Z)', text):
        if configured not in (None, stated[2]):
            message = (
                f"The file says its delimiter is {stated[2]!r}, but `delimiter` is {expected!r}."
            )
            raise file.error(message, 1, "Change or remove the seed's `delimiter` config.")
        return _header(CsvFile(path, text[stated.end() :], stated[2]), expected)
    return _header(file, expected) if configured else _header_by_best_delimiter(path, text)


def _header_by_best_delimiter(path: str, text: str) -> Header:
    headers: list[Header] = []
    errors: dict[str, SqlmagicError] = {}
    for delimiter in DELIMITERS:
        if delimiter == "," or delimiter in text:
            try:
                headers.append(_header(CsvFile(path, text, delimiter), ","))
            except SqlmagicError as error:
                errors[delimiter] = error
    best = max(headers, key=_how_well_it_splits, default=None)
    if best and best.width > 1:
        return best
    # If no delimiter splits the file, report the error that the likeliest one ran into.
    likeliest = max(DELIMITERS, key=text.lstrip().partition("\n")[0].count)
    if fault := errors.get(likeliest) or errors.get(","):
        raise fault
    return headers[0]


def _how_well_it_splits(header: Header) -> tuple[bool | int, ...]:
    """Rank a guess. Rows of equal width are best, then uneven rows, and then a single column."""
    widths, width = {row.width for row in header.sample}, header.width
    if width == 1 or (header.is_guessed and widths == {1}):
        return False, not header.is_guessed
    # In a tie, prefer semicolons and tabs: the commas are more likely decimal marks or punctuation.
    return True, widths <= {width}, not header.titles, width, header.row.file.delimiter in ";\t"


def _header(file: CsvFile, expected: str, *, may_be_spaced: bool = True) -> Header:
    rows = list(islice((row for row in file.rows() if not row.is_blank), _ROWS_SAMPLED))
    if not rows:
        raise file.error("The seed is empty.", 1, "Its first line must name the columns.")
    is_guessed = file.delimiter != expected
    at = _count_titles(rows, is_guessed)
    # In a header such as `id, name`, the space belongs to the delimiter, in every row.
    names = [name for name in rows[at].text.split(file.delimiter)[1:] if name.strip()]
    if may_be_spaced and names and all(name.startswith(" ") for name in names):
        return _header(file.without_spaces(before_values=True), expected, may_be_spaced=False)
    return Header(rows[at], rows[:at], rows[at + 1 :], is_guessed)


def _count_titles(rows: list[Row], is_guessed: bool) -> int:
    """Count the title rows at the top. Each fills at most two cells, and fewer than the header."""
    first = rows[0]
    for index, row in enumerate(rows[1:], 1):
        # A full-width first row whose last cell is filled is a header, as `,a,b` from pandas is.
        if first.width >= row.width and not first.text.rstrip(' "').endswith(first.file.delimiter):
            continue
        widest = max(len(above.filled) for above in rows[:index])
        below = rows[index + 1 :]
        if widest > 2:
            break
        if len(row.filled) <= widest or any(map(_NUMBER_OR_DATE.fullmatch, row.filled)):
            continue
        follows_blank_line = row.line > rows[index - 1].line + 1
        heads_numbers = any(
            any(column) and all(_NUMBER_OR_DATE.fullmatch(value) for value in column if value)
            for column in zip(*(map(str.strip, each.values) for each in below), strict=False)
        )
        # If the delimiter is a guess, one word may also be the header of a single column.
        reads_as_title = widest == 1 and not (is_guessed and "".join(first.filled).isidentifier())
        fits = not below or below[0].width == row.width
        if fits and follows_blank_line + heads_numbers + reads_as_title >= 2:
            return index
    return 0
