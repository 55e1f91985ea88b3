"""Memoised functions that know what they read, and run again only when one of those reads differs.

An `observed` function looks at the outside world, and is asked again at each `refresh`. A
`memoised` function may only read its arguments and other functions of these two kinds. Nothing
here knows about dbt, so there is no invalidation rule to get wrong.
"""

from __future__ import annotations

import enum
import functools
import threading
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from sqlmagic_models.errors import SqlmagicError


class _State(enum.Enum):
    CURRENT = enum.auto()
    DOUBTED = enum.auto()  # something below it changed, which may or may not matter
    UNKNOWN = enum.auto()


class _Cell:
    __slots__ = ("failed", "key", "readers", "reads", "state", "value", "version")

    def __init__(self, key: tuple[Any, ...]) -> None:
        self.key = key  # the function, then its arguments
        self.state = _State.UNKNOWN
        self.value: Any = None
        self.failed = False
        self.version = 0
        self.reads: dict[_Cell, int] = {}  # in the order read, with the version seen
        self.readers: set[_Cell] = set()


class Memo:
    def __init__(self) -> None:
        self._cells: dict[tuple[Any, ...], _Cell] = {}
        self._observations: set[_Cell] = set()
        self._running: list[dict[_Cell, int]] = []
        self._lock = threading.RLock()

    def __len__(self) -> int:
        return len(self._cells)

    def get(self, key: tuple[Any, ...], observes: bool) -> Any:
        with self._lock:
            cell = self._cells.get(key)
            if cell is None:
                cell = self._cells[key] = _Cell(key)
                if observes:
                    self._observations.add(cell)
            try:
                if cell.state is not _State.CURRENT:
                    self._update(cell)
            finally:
                if self._running:
                    self._running[-1][cell] = cell.version
            if cell.failed:
                raise cell.value.at()
            return cell.value

    def refresh(self, only: Callable[[Any], bool] | None = None) -> None:
        """Observe again, and doubt whatever depends on a difference.

        `only` chooses observations by their last argument.
        """
        with self._lock:
            try:
                for cell in list(self._observations):
                    if (only is None or only(cell.key[-1])) and _settle(cell):
                        _doubt_readers(cell)
            except BaseException:  # interrupted midway, the marks cannot be trusted
                self._cells.clear()
                self._observations.clear()
                raise

    def _update(self, cell: _Cell) -> None:
        if cell.state is _State.DOUBTED and self._reads_hold(cell):
            cell.state = _State.CURRENT
            return
        cell.state = _State.UNKNOWN
        reads: dict[_Cell, int] = {}
        try:
            self._running.append(reads)
            _settle(cell)
        finally:
            self._running.pop()
            self._relink(cell, reads)
        cell.state = _State.CURRENT

    def _reads_hold(self, cell: _Cell) -> bool:
        # In order: a later read may only make sense while the earlier ones hold.
        for read, version in cell.reads.items():
            if read.state is not _State.CURRENT:
                self._update(read)
            if read.version != version:
                return False
        return True

    def _relink(self, cell: _Cell, reads: dict[_Cell, int]) -> None:
        for read in reads:
            read.readers.add(cell)
        before, cell.reads = cell.reads, reads
        for read in before.keys() - reads.keys():
            read.readers.discard(cell)
            if not read.readers and not any(read in running for running in self._running):
                self._cells.pop(read.key, None)
                self._observations.discard(read)
                self._relink(read, {})


def _settle(cell: _Cell) -> bool:
    """Call the cell's function, and say whether the outcome is new. A failure is an outcome."""
    try:
        value, failed = cell.key[0](*cell.key[1:]), False
    except SqlmagicError as error:
        value, failed = error.at(), True
    if cell.version and failed is cell.failed and same(value, cell.value):
        return False
    cell.version += 1
    cell.value, cell.failed = value, failed
    return True


def _doubt_readers(changed: _Cell) -> None:
    pending = list(changed.readers)
    while pending:
        cell = pending.pop()
        if cell.state is _State.CURRENT:
            cell.state = _State.DOUBTED
            pending.extend(cell.readers)


def same(a: Any, b: Any) -> bool:
    """Equality as a template sees it: `1`, `True` and `1.0` differ, and so do orders."""
    if a is b:
        return True
    if type(a) is not type(b):
        return False
    if isinstance(a, str | bytes | int):
        return bool(a == b)
    if isinstance(a, tuple | list):
        return len(a) == len(b) and all(map(same, a, b))
    if isinstance(a, dict):
        return len(a) == len(b) and all(map(same, a, b)) and all(map(same, a.values(), b.values()))
    if isinstance(a, SqlmagicError):
        return same(vars(a), vars(b))
    if hasattr(a, "__dataclass_fields__"):
        return all(same(getattr(a, name), getattr(b, name)) for name in a.__match_args__)
    return bool(a == b) and repr(a) == repr(b)


class _HasMemo(Protocol):
    memo: Memo


Owner = TypeVar("Owner", bound=_HasMemo)
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def memoised(
    function: Callable[Concatenate[Owner, Arguments], Result],
) -> Callable[Concatenate[Owner, Arguments], Result]:
    """The first argument holds the table. The rest are positional and hashable."""
    return _through_memo(function, observes=False)


def observed(
    function: Callable[Concatenate[Owner, Arguments], Result],
) -> Callable[Concatenate[Owner, Arguments], Result]:
    return _through_memo(function, observes=True)


def _through_memo(function: Callable[..., Result], observes: bool) -> Callable[..., Result]:
    @functools.wraps(function)
    def lookup(owner: _HasMemo, *arguments: Any) -> Any:
        return owner.memo.get((function, owner, *arguments), observes)

    return lookup
