"""Splits text into CSV records that know their lines.

Arrow reads the bulk of a file. This reads its first lines, untidy files, and faults: Arrow reports
no lines and accepts broken quotes, and the `csv` module forgets which fields were quoted.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sqlmagic_models.seeds.source import Source, count_line_ends

MAX_COLUMNS = 16_384  # As in Excel.

_QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'
_LINE_END = r"\r\n|\r|\n|\Z"


@dataclass(slots=True)
class Record:
    line: int
    end: int  # The offset in the text at which the next record starts.
    fields: list[str]  # As typed, with their quotes.

    @property
    def cells(self) -> list[str]:
        """The values, without quotes or outer spaces."""
        return [_unquoted(field).strip() for field in self.fields]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def is_blank(self) -> bool:
        return not any(_unquoted(field).strip() for field in self.fields)


def read_records(
    source: Source, delimiter: str, start: int = 0, *, spaced: bool = False
) -> Iterator[Record]:
    """The records from offset `start`. If `spaced`, spaces after a delimiter belong to it."""
    text, mark = source.text, re.escape(delimiter)
    spaces = "" if delimiter == " " else " *+"
    unquoted_line = re.compile(rf'([^"\r\n]*+)(?:{_LINE_END})')
    field = re.compile(
        rf'{spaces if spaced else ""}(?:({_QUOTED}){spaces}|(?!")([^{mark}\r\n]*+))'
        rf"(?:({mark})|{_LINE_END})"
    )
    position, line = start, count_line_ends(text[:start]) + 1
    while position < len(text):
        first_line = line
        if not spaced and (match := unquoted_line.match(text, position)):
            fields, position = match[1].split(delimiter, MAX_COLUMNS), match.end()
        else:
            fields = []
            while len(fields) <= MAX_COLUMNS:
                if not (match := field.match(text, position)):
                    raise source.error(
                        "A quote that opens on this line does not close at the end of its value.",
                        line,
                        'Close it, and write a quote inside a quoted value twice: "5"" nail".',
                    )
                fields.append(match[1] or match[2])
                position = match.end()
                line += count_line_ends(match[1]) if match[1] else 0
                if not match[3]:
                    break
        if len(fields) > MAX_COLUMNS:
            raise source.error(
                f"The row has more than the limit of {MAX_COLUMNS:,} columns.",
                first_line,
                "Put each row on a line of its own.",
            )
        yield Record(first_line, position, fields)
        line += 1


def has_sound_quotes(text: str, delimiter: str) -> bool:
    """Whether every quote that opens a field is closed where that field ends."""
    inside = rf"[^{re.escape(delimiter)}\r\n]"
    quote = rf'(?<!{inside}){_QUOTED}(?!{inside})|(?<={inside})"'
    return '"' not in text or bool(re.fullmatch(rf'[^"]*+(?:(?:{quote})[^"]*+)*+', text))


def _unquoted(field: str) -> str:
    return field[1:-1].replace('""', '"') if field.startswith('"') else field
