"""The failures that the engine reacts to. Each warehouse recognises them among its own errors.

Any other rejected statement is a plain `WarehouseError`, and a lost connection is an
`UnreachableError`.
"""

from sqlmagic_models.core.errors import SqlmagicError, WarehouseError


class MissingRelationError(WarehouseError):
    """The statement names a table, a view or a schema that does not exist."""

    # The table's name, if the warehouse gives it.
    name = ""


class UnclosedQuoteError(WarehouseError):
    """A string or a quoted name does not end."""


class TooComplexError(WarehouseError):
    """The statement is too long, or nested too deeply."""


class NotInTransactionError(WarehouseError):
    """The statement can run only outside a transaction."""


class TooCostlyError(SqlmagicError):
    """The query is sound, and was not run since it would process more than the cap."""
