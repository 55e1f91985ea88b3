"""Limits on the work of templates, so that a runaway one gives an error and not a dead kernel."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NoReturn

from sqlmagic_models.core.errors import SqlmagicError

MAX_STEPS = 10_000_000
MAX_CALLS = 1_000_000
MAX_LENGTH = 64_000_000  # characters of one text
MAX_ITEMS = 8_000_000
MAX_BUILT = 1_000_000_000  # bytes, roughly
MAX_ROWS = 1_000_000  # as Python objects, each takes hundreds of bytes
MAX_DIGITS = 4_000  # Python prints no number that is much longer

_ITEM_BYTES = MAX_LENGTH // MAX_ITEMS
_MAX_BITS = MAX_DIGITS * 10 // 3
# These iterators can be endless. `| list` would drain one in C, which cannot be interrupted.
_ENDLESS = frozenset(
    {
        *(itertools.count, itertools.cycle, itertools.repeat, itertools.product),
        *(itertools.permutations, itertools.combinations, itertools.combinations_with_replacement),
    }
)


class Budget:
    """The work that one node may still do, shared with all the macros that it calls."""

    def __init__(self) -> None:
        self._steps = MAX_STEPS
        self._calls = MAX_CALLS
        self._bytes = MAX_BUILT

    def iterating(self, items: Iterable[Any], cost: int = 1) -> Iterator[Any]:
        for item in items:
            self.step(cost)
            yield item

    def step(self, cost: int = 1) -> None:
        self._steps -= cost
        if self._steps < 0:
            _refuse(f"{MAX_STEPS:,} turns of loops and calls of methods")

    def calling(self) -> None:
        self._calls -= 1
        if self._calls < 0:
            _refuse(f"{MAX_CALLS:,} calls of macros and functions")

    def built(self, value: Any) -> Any:
        """Charge for `value`, which the template has just made, and return it."""
        if isinstance(value, str | bytes | list | tuple):
            self._bytes -= check_size(value, len(value))
            if self._bytes < 0:
                _refuse(f"{MAX_BUILT // 10**9} GB of text and lists in all")
        elif type(value) in _ENDLESS:
            return self.iterating(value, cost=10)  # each item is a new object, often a tuple
        return value


def check_size(like: object, length: int) -> int:
    """Return the rough size in bytes of a text or list of this length. Too large a one raises."""
    is_text = isinstance(like, str | bytes)
    size = length if is_text else length * _ITEM_BYTES
    if size > MAX_LENGTH:
        _refuse(
            f"{MAX_LENGTH:,} characters in one text"
            if is_text
            else f"{MAX_ITEMS:,} items in one list"
        )
    return size


def check_operation(operator: str, left: Any, right: Any) -> None:
    """Check a product or a power beforehand, since its result could be too large to compute."""
    if isinstance(left, int) and isinstance(right, int):
        bits = left.bit_length()
        if (bits + right.bit_length() if operator == "*" else (bits - 1) * right) > _MAX_BITS:
            _refuse(f"{MAX_DIGITS:,} digits in one number")
    elif operator == "*":
        for repeated, times in ((left, right), (right, left)):
            if isinstance(repeated, str | bytes | list | tuple) and isinstance(times, int):
                check_size(repeated, len(repeated) * times)


def check_widths(like: object, arguments: Iterable[Any]) -> None:
    """Check the arguments of a function that pads its result to a given width."""
    check_size(like, max((each for each in arguments if isinstance(each, int)), default=0))


def check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise SqlmagicError(
            f"A query of a macro or hook gives more than the limit of {MAX_ROWS:,} rows.",
            hint="Aggregate or filter them in its SQL.",
        )


def joined(pieces: Iterable[str]) -> str:
    """Join a template's output after checking its size. A loop can cheaply repeat a long text."""
    pieces = list(pieces)
    check_size("", sum(map(len, pieces)))
    return "".join(pieces)


def _refuse(limit: str) -> NoReturn:
    raise SqlmagicError(
        f"This template is past the limit of {limit}.",
        hint="Look for a loop, or a value that grows, without end.",
    )
