"""The errors that users see: what went wrong, where, and what to do next."""

import difflib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

_CALLERS_SHOWN = 3


@dataclass(frozen=True, slots=True)
class Place:
    """A line of a project file, or of a notebook cell."""

    path: str
    line: int | None = None
    excerpt: str = ""

    def __str__(self) -> str:
        where = self.path if self.line is None else f"{self.path}, line {self.line}"
        return f"{where}: {self.excerpt}" if self.excerpt else where

    @classmethod
    def within(cls, path: str, text: str, line: int, first_line: int = 1) -> Place:
        """The place of `line` in `text`, which starts at `first_line` of its file."""
        lines = text.split("\n")
        line = max(1, min(line, len(lines)))
        return cls(path, first_line + line - 1, lines[line - 1].strip()[:120])


@dataclass(frozen=True, slots=True)
class UnknownName:
    """The name that an error is about, if the project has nothing of that name."""

    name: str
    is_node: bool = False  # Otherwise it is a macro, a generic test or a package.


class SqlmagicError(Exception):
    """An error that the user can fix. `places` starts at the fault, and goes on to its callers."""

    exit_code = 2

    def __init__(
        self, message: str, *places: Place, hint: str = "", unknown: UnknownName | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.places = places
        self.hint = hint
        self.unknown = unknown

    def __str__(self) -> str:
        places = self.places
        if len(places) > _CALLERS_SHOWN:
            places = (*places[: _CALLERS_SHOWN - 1], places[-1])
        where = [f"  {'from' if depth else 'at'} {place}" for depth, place in enumerate(places)]
        return "\n".join([self.message, *where, *filter(None, [self.hint])])

    def at(self, *places: Place) -> Self:
        """Return a copy with `places` added. Errors are cached, so the original must not change."""
        return self.changed(places=(*self.places, *places))

    def reworded(self, reword: Callable[[str], str]) -> Self:
        places = tuple(Place(p.path, p.line, reword(p.excerpt)) for p in self.places)
        return self.changed(message=reword(self.message), places=places, hint=reword(self.hint))

    def changed(self, **attributes: object) -> Self:
        other = type(self).__new__(type(self))
        vars(other).update(vars(self), **attributes)
        other.args = (other.message,)
        return other

    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines in place of a traceback through our code."""
        return f"\x1b[31mSqlmagicError\x1b[0m: {self}".split("\n")


class NodesFailedError(SqlmagicError):
    """The command ran to its end, but a node errored or a test failed."""

    exit_code = 1


class WarehouseError(SqlmagicError):
    """The warehouse rejected `sql`. `line` is the line of `sql` at which it reported the error."""

    def __init__(
        self, message: str, *, sql: str = "", line: int | None = None, hint: str = ""
    ) -> None:
        super().__init__(message, hint=hint)
        self.sql = sql
        self.line = line


class UnreachableError(SqlmagicError):
    """There is no connection to the warehouse, so nothing is known about the SQL."""


class Interrupted(KeyboardInterrupt):
    """An interrupt, after which everything that was running has stopped."""

    def _render_traceback_(self) -> list[str]:
        return ["Interrupted. Running queries were cancelled, and nothing was left half built."]


def suggest(name: str, known: Iterable[str]) -> str:
    """Return a "Did you mean" hint with the known names nearest to `name`, or an empty string."""
    by_folded = {candidate.casefold(): candidate for candidate in sorted(known)}
    near = difflib.get_close_matches(name.casefold(), by_folded, n=3)
    return f"Did you mean {' or '.join(repr(by_folded[n]) for n in near)}?" if near else ""
