"""Postgres's SQL, where it differs from the default dialect."""

import re
from collections.abc import Iterable

from sqlmagic_models.adapters.dialect import Dialect, bytewise
from sqlmagic_models.core import relations

_EXACT = frozenset({"boolean", "uuid", "bytea", "jsonb"})
# Postgres reserves these besides the words that DuckDB does.
_RESERVED = frozenset(
    {"authorization", "binary", "collation", "concurrently", "cross", "current_schema", "freeze"}
    | {"full", "ilike", "inner", "is", "isnull", "join", "left", "like", "natural", "notnull"}
    | {"outer", "overlaps", "right", "similar", "tablesample", "verbose", "system_user"}
)


class PostgresDialect(Dialect):
    sqlglot_name = "postgres"
    folds_columns = False

    def comparable(self, value: str, column: relations.Column) -> str:
        """Some types have no equality, and others a loose one."""
        is_exact = column.is_number() or column.is_moment() or column.dtype in _EXACT
        return value if is_exact else bytewise(value)

    def same_key(self, a: str, b: str) -> str:
        # Postgres joins on `is not distinct from` with a nested loop. Arrays treat NULLs as equal
        # and can be hashed, but must have one type: the `case`, which is folded away, gives it.
        sides = (
            f"array[case when false then {other} else {one} end]" for one, other in ((a, b), (b, a))
        )
        return " = ".join(sides)

    def is_reserved(self, name: str) -> bool:
        return name in _RESERVED

    def column_name(self, expression: str, is_call: bool) -> str:
        word = re.match(r"\w+", expression) if is_call else None
        return word[0].lower() if word else "?column?"

    def seed_warning(self, name: str, columns: Iterable[str]) -> str | None:
        odd = next((column for column in columns if "%" in column), None)
        return odd and (
            "On Postgres, dbt-core cannot load a seed with % in a column's name. If it is to"
            f" build this project, rename {odd!r} in `{name}`."
        )


POSTGRES = PostgresDialect()
