"""Explains typing mistakes for which a warehouse's own message is unhelpful."""

from sqlmagic_models.adapters.errors import UnclosedQuoteError
from sqlmagic_models.core.errors import SqlmagicError, WarehouseError
from sqlmagic_models.sql import sql_text

_CURLY_QUOTES = "\u2018\u2019\u201c\u201d"


def with_typo_named(error: SqlmagicError, dialect: sql_text.Syntax) -> SqlmagicError:
    if not isinstance(error, WarehouseError) or error.hint:
        return error
    if isinstance(error, UnclosedQuoteError):  # Its message quotes the SQL that we added too.
        return error.changed(message="A quote is opened here, and never closed.")
    if any(token[0] in _CURLY_QUOTES for token in sql_text.tokens(error.sql, dialect)):
        return error.changed(hint="Replace curly quotes with straight ones.")
    return error
