"""A model's `unique_key`, as SQL that can join two relations with NULL equal to NULL."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence

from sqlmagic_models import sqltext
from sqlmagic_models.errors import SqlmagicError, suggest
from sqlmagic_models.relations import Column, quote

_NAME = re.compile(r'[^\W\d][\w$]*|"[^"]+"')


class UniqueKey:
    """Its parts are columns, or expressions over them."""

    def __init__(self, configured: str | Sequence[str], columns: Iterable[Column]) -> None:
        self._names = {column.name.lower(): column.name for column in columns}
        self._names |= {name: name for name in self._names.values()}
        given = [configured] if isinstance(configured, str) else configured
        self.parts = [part for text in given for part in self._split(str(text))]

    def require(self, where: str) -> None:
        """Raise if a part names a column that is not there."""
        for part in self.parts:
            if _NAME.fullmatch(part) and not self._column(part):
                raise SqlmagicError(
                    f"The unique_key '{part}' is not a column of {where}.",
                    hint=suggest(part, self._names),
                )

    def require_in(self, table: Iterable[Column], hint: str) -> None:
        """In a join, a column that only one side has would be compared with itself."""
        theirs = UniqueKey(self.parts, table)
        for part in self.parts:
            if self._qualified(part, "side").lower() != theirs._qualified(part, "side").lower():
                message = f"The unique_key '{part}' needs a column that the table does not have."
                raise SqlmagicError(message, hint=hint)

    def of(self, alias: str) -> list[str]:
        return [self._qualified(part, alias) for part in self.parts]

    def join(self, left: str, right: str, warehouse: str, null_free: Collection[str] = ()) -> str:
        """`null_free` parts are known to hold no NULL on one side, so an index can serve them."""
        return "\n  and ".join(
            f"{a} = {b}" if part in null_free else null_safe_equals(a, b, warehouse)
            for part, a, b in zip(self.parts, self.of(left), self.of(right), strict=True)
        )

    def _column(self, text: str) -> str | None:
        name = text.strip('"')
        return self._names.get(name) or self._names.get(name.lower())

    def _split(self, text: str) -> list[str]:
        if self._column(text):
            return [text]
        commas, depth = [], 0
        for token in sqltext.tokens(text):
            depth += (token[0] in "([") - (token[0] in ")]")
            if token[0] == "," and not depth:
                commas.append(token.start())
        edges = zip([-1, *commas], [*commas, len(text)], strict=True)
        return [text[start + 1 : end].strip() for start, end in edges]

    def _qualified(self, part: str, alias: str) -> str:
        if column := self._column(part):
            return f"{alias}.{quote(column)}"
        tokens = list(sqltext.tokens(part))
        words = ["", *(token[0].lower() for token in tokens), ""]
        for index, token in reversed(list(enumerate(tokens))):
            is_value = words[index] not in (".", ":", "as") and words[index + 2] not in (".", "(")
            if is_value and (column := self._column(token[0])):
                part = f"{part[: token.start()]}{alias}.{quote(column)}{part[token.end() :]}"
        return f"({part})"


def null_safe_equals(a: str, b: str, warehouse: str) -> str:
    if warehouse != "postgres":
        return f"{a} is not distinct from {b}"
    # Postgres joins on `is not distinct from` with a nested loop. Arrays treat NULLs as equal and
    # can be hashed, but must have one type: the `case`, which the planner folds away, gives it.
    sides = (
        f"array[case when false then {other} else {one} end]" for one, other in ((a, b), (b, a))
    )
    return " = ".join(sides)
