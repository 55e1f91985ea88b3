"""A model's `unique_key`, as SQL that can join two relations with NULL equal to NULL."""

import re
from collections.abc import Collection, Iterable, Sequence

from sqlmagic_models.adapters.dialect import Dialect
from sqlmagic_models.core.errors import SqlmagicError, suggest
from sqlmagic_models.core.relations import Column
from sqlmagic_models.sql import sql_text

_NAME = re.compile(r'[^\W\d][\w$]*|"[^"]+"|`[^`]+`')


class UniqueKey:
    """The parts of a unique key. Each is a column, or an expression over columns."""

    def __init__(
        self, configured: str | Sequence[str], columns: Iterable[Column], dialect: Dialect
    ) -> None:
        self._dialect = dialect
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

    def require_in(self, table: Iterable[Column], hint: str, lacking: str = "the table") -> None:
        """Raise if `table` lacks a column of the key. A join would compare it with itself."""
        theirs = UniqueKey(self.parts, table, self._dialect)
        for part in self.parts:
            if self._qualified(part, "side").lower() != theirs._qualified(part, "side").lower():
                message = f"The unique_key '{part}' needs a column that {lacking} does not have."
                raise SqlmagicError(message, hint=hint)

    def of(self, alias: str) -> list[str]:
        return [self._qualified(part, alias) for part in self.parts]

    def join(self, left: str, right: str, null_free: Collection[str] = ()) -> str:
        """Return the join condition. Parts in `null_free` use `=`, which can use an index."""
        same = self._dialect.same_key
        return "\n  and ".join(
            f"{a} = {b}" if part in null_free else same(a, b)
            for part, a, b in zip(self.parts, self.of(left), self.of(right), strict=True)
        )

    @property
    def is_plain(self) -> bool:
        """Whether every part is a column, and none is an expression."""
        return all(map(self._column, self.parts))

    def _column(self, text: str) -> str | None:
        name = self._dialect.unquoted(text)
        return self._names.get(name) or self._names.get(name.lower())

    def _split(self, text: str) -> list[str]:
        return [text] if self._column(text) else sql_text.split_at_commas(text, self._dialect)

    def _qualified(self, part: str, alias: str) -> str:
        quote = self._dialect.quote
        if column := self._column(part):
            return f"{alias}.{quote(column)}"
        tokens = list(sql_text.tokens(part, self._dialect))
        words = ["", *(token[0].lower() for token in tokens), ""]
        for index, token in reversed(list(enumerate(tokens))):
            is_value = words[index] not in (".", ":", "as") and words[index + 2] not in (".", "(")
            if is_value and (column := self._column(token[0])):
                part = f"{part[: token.start()]}{alias}.{quote(column)}{part[token.end() :]}"
        return f"({part})"
