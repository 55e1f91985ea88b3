"""What DuckDB's errors mean. It gives no codes, so their text must tell."""

import re

from sqlmagic_models.adapters.errors import (
    MissingRelationError,
    TooComplexError,
    UnclosedQuoteError,
)
from sqlmagic_models.core.errors import WarehouseError

_MISSING = re.compile(
    r'(?:Table with name "?(.+?)"?|(?:Schema with name|Catalog) \S+) does not exist'
)
_PIVOT_HINT = "Or start the query with {{ config(materialized='table') }}, and run it again."


def failure(text: str, sql: str) -> WarehouseError:
    message, *quoted = re.split(r"\n+LINE (\d+):", text, maxsplit=1)
    message = "\n".join(filter(None, message.splitlines()[:4]))
    line = int(quoted[0]) if quoted else None
    if missing := _MISSING.search(message):
        return MissingRelationError(message, sql=sql, line=line).changed(name=missing[1] or "")
    if "unterminated quoted" in message:
        return UnclosedQuoteError(message, sql=sql, line=line)
    if "depth limit" in message:
        return TooComplexError(message, sql=sql, line=line)
    hint = _PIVOT_HINT if "PIVOT" in message and "in views" in message else ""
    return WarehouseError(message, sql=sql, line=line, hint=hint)
