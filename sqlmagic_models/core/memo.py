"""A cache of function calls, in which a call runs again only when something it read has changed.

An `observed` function looks at the outside world, and is called again after each `refresh`. A
`memoised` function may only read its arguments and other functions of these two kinds. Dependencies
are recorded as the functions run, so nobody has to write invalidation rules.
"""

import functools
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Concatenate, NamedTuple, Protocol

from sqlmagic_models.core.errors import SqlmagicError

# A key holds the function, the object that owns the memo, and then the other arguments.
Key = tuple[Any, ...]


@dataclass(slots=True, eq=False, repr=False)
class _Cell:
    """The cached outcome of one call. Times are ticks of the memo's clock, and 0 means never."""

    key: Key
    value: Any = None
    failed: bool = False
    changed: int = 0  # when the outcome last differed from the one before
    settled: int = 0  # when the function last ran to its end
    checked: int = 0  # the last refresh at which the outcome was known to be valid
    reads: tuple[_Cell, ...] = ()  # the calls that this one made, in order
    readers: int = 0


class MemoDump(NamedTuple):
    """The cached calls as parallel lists, ready to pickle. `reads` holds positions in them."""

    keys: list[Key]
    values: list[Any]
    failed: list[bool]
    changed: list[int]
    settled: list[int]
    reads: list[list[int]]
    clock: int


class Memo:
    def __init__(self) -> None:
        self._cells: dict[Key, _Cell] = {}
        self._running: list[dict[_Cell, None]] = []
        self._lock = threading.RLock()
        self._clock = self._refreshed = 1
        # This counts the times that a memoised function has had to run.
        self.misses = 0

    def __len__(self) -> int:
        return len(self._cells)

    def get(self, key: Key) -> Any:
        with self._lock:
            cell = self._cells.get(key)
            if cell is None:
                cell = self._cells[key] = _Cell(key)
            if self._running:
                self._running[-1][cell] = None
            if cell.checked != self._refreshed:
                self._check(cell)
            if cell.failed:
                raise cell.value.at()
            return cell.value

    def refresh(self) -> None:
        """Make every `observed` function run again the next time that it is needed."""
        with self._lock:
            self._clock = self._refreshed = self._clock + 1

    def dump(self, wanted: Callable[[Key], bool], sealed: Iterable[Key]) -> MemoDump:
        """Export the `wanted` calls that have been used, and every call that they read.

        Calls in `sealed` are exported without their reads, so they run again after a restore.
        """
        with self._lock:
            cells = [c for c in self._cells.values() if c.checked and c.reads and wanted(c.key)]
            numbers = {cell: number for number, cell in enumerate(cells)}
            seals, reads = set(map(self._cells.get, sealed)), []
            for cell in cells:  # The loop appends to this list.
                own = []
                for read in () if cell in seals else cell.reads:
                    own.append(number := numbers.setdefault(read, len(cells)))
                    if number == len(cells):
                        cells.append(read)
                reads.append(own)
            return MemoDump(
                [cell.key for cell in cells],
                [cell.value for cell in cells],
                [cell.failed for cell in cells],
                [cell.changed for cell in cells],
                [0 if cell in seals else cell.settled for cell in cells],
                reads,
                self._clock,
            )

    def restore(self, dump: MemoDump) -> None:
        """Replace the whole cache with the calls in `dump`."""
        cells = list(map(_Cell, *dump[:5], strict=False))
        for cell, numbers in zip(cells, dump.reads, strict=True):
            cell.reads = tuple(map(cells.__getitem__, numbers))
            for read in cell.reads:
                read.readers += 1
        with self._lock:
            self._clock = max(self._clock, dump.clock)
            self.refresh()
            self._cells = dict(zip(dump.keys, cells, strict=True))

    def _check(self, cell: _Cell) -> None:
        refreshed = self._refreshed
        if cell.key[0].observes:
            self._settle(cell)
        elif not cell.settled:
            self._run(cell)
        else:
            # Check the reads in order, since a later one may be valid only if the earlier ones are
            # unchanged.
            for read in cell.reads:
                if read.checked != refreshed:
                    self._check(read)
                if read.changed > cell.settled:
                    self._run(cell)
                    break
        cell.checked = refreshed

    def _run(self, cell: _Cell) -> None:
        self.misses += 1
        cell.settled = 0
        reads: dict[_Cell, None] = {}
        try:
            self._running.append(reads)
            self._settle(cell)
        finally:
            self._running.pop()
            self._relink(cell, tuple(reads))

    def _settle(self, cell: _Cell) -> None:
        """Call the function, and cache its value or its error."""
        try:
            value, failed = cell.key[0].__wrapped__(*cell.key[1:]), False
        except SqlmagicError as error:
            value, failed = error.at(), True
        self._clock += 1
        if not (cell.changed and failed is cell.failed and same(value, cell.value)):
            cell.changed, cell.value, cell.failed = self._clock, value, failed
        cell.settled = self._clock

    def _relink(self, cell: _Cell, reads: tuple[_Cell, ...]) -> None:
        """Record the cell's new reads, and drop any call that nothing reads any more."""
        for read in reads:
            read.readers += 1
        before, cell.reads = cell.reads, reads
        for read in before:
            read.readers -= 1
            if not read.readers and not any(read in running for running in self._running):
                self._cells.pop(read.key, None)
                read.settled = read.checked = 0
                self._relink(read, ())


def same(a: Any, b: Any) -> bool:
    """Compare as strictly as a template can: `1`, `True` and `1.0` differ, and key order counts."""
    if a is b:
        return True
    if type(a) is not type(b):
        return False
    if isinstance(a, str | bytes | int):
        return bool(a == b)
    if isinstance(a, tuple | list):
        return len(a) == len(b) and all(map(same, a, b, strict=True))
    if isinstance(a, dict):
        return same([*a, *a.values()], [*b, *b.values()])
    if isinstance(a, SqlmagicError):
        return same(vars(a), vars(b))
    if hasattr(a, "__dataclass_fields__"):
        return all(same(getattr(a, name), getattr(b, name)) for name in a.__match_args__)
    return bool(a == b) and repr(a) == repr(b)


class _HasMemo(Protocol):
    memo: Memo


def memoised[Owner: _HasMemo, **Arguments, Result](
    function: Callable[Concatenate[Owner, Arguments], Result],
) -> Callable[Concatenate[Owner, Arguments], Result]:
    """Cache a function in the `memo` of its first argument. Arguments must be positional and
    hashable."""
    return _through_memo(function, observes=False)


def observed[Owner: _HasMemo, **Arguments, Result](
    function: Callable[Concatenate[Owner, Arguments], Result],
) -> Callable[Concatenate[Owner, Arguments], Result]:
    """Cache a function that looks at the outside world, until the next `refresh`."""
    return _through_memo(function, observes=True)


def _through_memo[Result](function: Callable[..., Result], observes: bool) -> Callable[..., Result]:
    @functools.wraps(function)
    def lookup(*arguments: Any) -> Any:
        return arguments[0].memo.get((lookup, *arguments))

    vars(lookup)["observes"] = observes
    return lookup
