"""Amounts of data, as people write and read them. A GB is 1024 MB, as on BigQuery's bills."""

import re

_UNITS = ("B", "KB", "MB", "GB", "TB", "PB")
_WRITTEN = re.compile(r"(\d{1,20}(?:\.\d+)?) ?(?:([KMGTP])I?)?B?")


def parse_size(written: object) -> int | None:
    """Read a number of bytes or a size such as `50GB`. Anything else gives None."""
    if not (size := _WRITTEN.fullmatch(str(written).strip().upper())):
        return None
    power = _UNITS.index(f"{size[2] or ''}B")
    number = float(size[1]) if "." in size[1] else int(size[1])
    return int(number * 1024**power)


def size_text(count: int) -> str:
    power = min(max(count.bit_length() - 1, 0) // 10, len(_UNITS) - 1)
    return f"{round(count / 1024**power, 1):g} {_UNITS[power]}"
