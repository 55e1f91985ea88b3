"""Turns a seed's bytes into text, and points at its lines."""

import re
from dataclasses import dataclass

from sqlmagic_models.errors import Place, SqlmagicError
from sqlmagic_models.storage import check_file_size

_SAVE_AS_CSV = 'Save it as CSV in UTF-8 (in Excel: Save As, "CSV UTF-8").'
_OTHER_FORMATS = (
    (b"PK\x03\x04", "an Excel workbook (.xlsx) or another zip file", _SAVE_AS_CSV),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook (.xls)", _SAVE_AS_CSV),
    (b"PAR1\x15", "a Parquet file", _SAVE_AS_CSV),
    (b"\x1f\x8b", "a gzip archive", "Unpack it."),
    (b"version https://git-lfs", "a Git LFS pointer", "Run `git lfs pull`."),
)


@dataclass(frozen=True)
class Source:
    path: str
    text: str

    def error(self, message: str, line: int, hint: str) -> SqlmagicError:
        place = Place.within(self.path, _with_line_feeds(self.text), line)
        return SqlmagicError(message, place, hint=hint)


def decode(content: bytes, path: str) -> Source:
    check_file_size(path, len(content))
    for signature, kind, hint in _OTHER_FORMATS:
        if content.startswith(signature):
            raise SqlmagicError(f"The seed is {kind}, not CSV text.", Place(path, 1), hint=hint)
    try:
        text = content.decode("utf-8-sig").lstrip("\ufeff")  # Some tools add a second mark.
    except UnicodeDecodeError as error:
        raise SqlmagicError(
            f"The seed is not UTF-8 text: it holds the byte 0x{error.object[error.start]:02X}.",
            Place(path, _line_at(error.object, error.start)),
            hint=_SAVE_AS_CSV,
        ) from None
    if "\0" in text:
        raise SqlmagicError(
            "The seed holds a NUL character, as UTF-16 text and fixed-width exports do.",
            Place(path, _line_at(content, content.index(0))),
            hint=f"Remove it. If the file is UTF-16: {_SAVE_AS_CSV}",
        )
    # In a file whose own lines end in a line feed, a carriage return in quotes is data.
    if re.match(r"[^\r\n]*+\r", text):
        text = _with_line_feeds(text)
    return Source(path, text)


def shown(value: str) -> str:
    """A value as a message quotes it."""
    return repr(value if len(value) <= 60 else f"{value[:57]}...")


def count_line_ends(text: str) -> int:
    return text.count("\n") + text.count("\r") - text.count("\r\n")


def _line_at(content: bytes, offset: int) -> int:
    return count_line_ends(content[:offset].decode()) + 1


def _with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
