"""One server session: sends SQL, keeps the settings known, and words what goes wrong."""

import re
import selectors
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg2
from psycopg2 import errorcodes, extensions

from sqlmagic_models.adapters.errors import (
    MissingRelationError,
    NotInTransactionError,
    TooComplexError,
    UnclosedQuoteError,
)
from sqlmagic_models.adapters.warehouse import Response
from sqlmagic_models.core.errors import SqlmagicError, UnreachableError, WarehouseError
from sqlmagic_models.core.relations import literal, quote
from sqlmagic_models.templating.budget import check_rows

# The forms of values that our readers parse. `ISO` leaves the server's order of day and month.
FORMATS = (
    "set client_encoding = 'UTF8'; set datestyle = 'ISO'; set intervalstyle = 'postgres'; "
    "set extra_float_digits = 3; set bytea_output = 'hex'; set standard_conforming_strings = on; "
)
# What `discard all` does; that cannot share a round trip with other statements.
FORGET = (
    "reset session authorization; reset role; reset all; close all; deallocate all; unlisten *; "
    "discard temp; discard sequences; select pg_advisory_unlock_all(); "
)
_WATCH_CLIENT = "set client_connection_check_interval = '1s'; "
_TRUSTED_IDLE_SECONDS = 1.0
_IDENTIFIER = re.compile(r'[^\W\d][\w$]*|"([^"]|"")+"')
_MISSING = re.compile(r'relation "(.+)" does not exist')
_JSON_OIDS = (114, 3802)


class ServerError(WarehouseError):
    """A rejected statement, with its SQLSTATE."""

    code: str | None = None
    detail = ""


class _MissingRelationError(ServerError, MissingRelationError): ...


class _UnclosedQuoteError(ServerError, UnclosedQuoteError): ...


class _TooComplexError(ServerError, TooComplexError): ...


class _NotInTransactionError(ServerError, NotInTransactionError): ...


def _error_class(code: str | None, message: str) -> type[ServerError]:
    match code:
        case errorcodes.UNDEFINED_TABLE | errorcodes.INVALID_SCHEMA_NAME:
            return _MissingRelationError
        case errorcodes.SYNTAX_ERROR if "unterminated quoted" in message:
            return _UnclosedQuoteError
        case errorcodes.STATEMENT_TOO_COMPLEX:
            return _TooComplexError
        case errorcodes.ACTIVE_SQL_TRANSACTION:
            return _NotInTransactionError
    return ServerError


class Session:
    def __init__(self, driver: extensions.connection, settings: dict[str, Any]) -> None:
        self._driver = driver
        self._address = f"{driver.info.host}:{driver.info.port}"
        self._deferred = ""
        self._setup = FORMATS + _profile_statements(settings)
        self._idle_since = 0.0
        self.major_version = driver.server_version // 10_000
        driver.autocommit = True
        extensions.register_type(_as_text(_JSON_OIDS), driver)

    def start(self) -> None:
        """Make the settings that we and the profile need."""
        if self.major_version >= 14:
            with suppress(ServerError):  # a server on Windows cannot watch its clients
                self.run(_WATCH_CLIENT)
                self._setup += _WATCH_CLIENT
        self.run(self._setup)

    @property
    def in_transaction(self) -> bool:
        is_inactive = self._driver.info.transaction_status == extensions.TRANSACTION_STATUS_IDLE
        return not is_inactive or self._deferred.startswith("begin")

    def defer(self, sql: str) -> None:
        """Save a round trip: send `sql`, which begins or is in a transaction, with the next."""
        self._deferred += f"{sql}; "

    def run(self, sql: str) -> Response:
        deferred, self._deferred = self._deferred, ""
        if sql.partition(";")[0] == "rollback":
            deferred = ""
        try:
            return self._run(deferred, sql)
        except SqlmagicError:
            if not self.in_transaction:  # a syntax error keeps even `begin` from running
                self._deferred = deferred
            raise

    def _run(self, opening: str, sql: str) -> Response:
        with self.cursor(sql, len(opening)) as cursor:
            cursor.execute(opening + sql)
            count = cursor.rowcount if cursor.rowcount >= 0 else None
            names = [column.name for column in cursor.description or ()]
            check_rows(cursor.rowcount if names else 0)
            rows = [_owned(row) for row in cursor] if names else []
            return Response(cursor.statusmessage or "OK", count, names, rows)

    def attempt(self, sql: str) -> None:
        """Run `sql` so that its failure leaves an open transaction usable."""
        if not self.in_transaction:
            self.run(sql)
            return
        try:
            self.run(f"savepoint attempt; {sql}; release attempt")
        except ServerError:
            self.run("rollback to attempt; release attempt")
            raise

    def rehearse(self, sql: str) -> Response:
        """Run `sql`, then undo it."""
        start, undo = "begin", "rollback"
        if self.in_transaction:
            start, undo = "savepoint rehearsal", "rollback to rehearsal; release rehearsal"
        try:
            return self.run(f"{start}; {sql}")
        finally:
            self.run(undo)

    @contextmanager
    def cursor(self, sql: str, offset: int = 0, *, raw: bool = False) -> Iterator[Any]:
        """A cursor whose errors blame `sql`, which starts `offset` characters into what is sent.

        A `raw` cursor leaves every value as the server's text.
        """
        if "\0" in sql:  # libpq would send only what comes before it
            line = sql.count("\n", 0, sql.index("\0")) + 1
            raise WarehouseError("Postgres allows no NUL character in SQL.", sql=sql, line=line)
        if self._deferred:
            self.run("")
        try:
            with self._driver.cursor() as cursor:
                if raw:
                    extensions.register_type(_as_text(tuple(extensions.string_types)), cursor)
                yield cursor
        except psycopg2.Error as error:
            raise self._reworded(error, sql, offset) from None
        except (ValueError, OverflowError) as error:
            raise WarehouseError(f"A value cannot be converted: {error}", sql=sql) from None

    def reset(self) -> None:
        """Return to the state that the profile describes."""
        self.run(("rollback; " if self.in_transaction else "") + FORGET + self._setup)
        self._idle_since = time.time()  # the monotonic clock may stop while a laptop sleeps

    def resume(self) -> bool:
        """Whether it can be used again after `reset`.

        That costs a round trip only after a pause, or if the server has sent something unasked.
        """
        with selectors.DefaultSelector() as selector:
            selector.register(self._driver, selectors.EVENT_READ)
            if time.time() - self._idle_since < _TRUSTED_IDLE_SECONDS and not selector.select(0):
                return True
        try:
            self.run("select")
        except SqlmagicError:
            return False
        return True

    def interrupt(self) -> None:
        with suppress(psycopg2.Error):  # a server that is gone runs nothing
            self._driver.cancel()

    def hang_up(self) -> None:
        """Unlike `close`, this works while another thread waits for the server."""
        with (
            suppress(psycopg2.Error, OSError),
            socket.socket(fileno=socket.dup(self._driver.fileno())) as line,
        ):
            line.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._driver.close()

    def _reworded(self, error: psycopg2.Error, sql: str, offset: int) -> SqlmagicError:
        report = error.diag
        message = report.message_primary or str(error).strip().partition("\n")[0]
        if self._driver.closed:
            return UnreachableError(
                f"Lost the connection to Postgres at {self._address}: {message}",
                hint="The next command connects again.",
            )
        line = None
        if report.statement_position:
            position = max(0, int(report.statement_position) - 1 - offset)
            line = sql.count("\n", 0, min(position, len(sql.rstrip()))) + 1
            if position >= len(sql) and error.pgcode == errorcodes.SYNTAX_ERROR:
                message = "syntax error at end of input"  # not at the bracket that we added
        text = "\n".join(filter(None, [message, report.message_detail, report.context]))
        kind = _error_class(error.pgcode, message)
        rejected = kind(text, sql=sql, line=line, hint=report.message_hint or "")
        rejected.code, rejected.detail = error.pgcode, report.message_detail or ""
        if isinstance(rejected, MissingRelationError) and (named := _MISSING.match(message)):
            rejected.name = named[1]
        return rejected


def _profile_statements(settings: dict[str, Any]) -> str:
    statements = ""
    if role := str(settings.get("role") or ""):
        statements += f"set role {role if _IDENTIFIER.fullmatch(role) else quote(role)}; "
    if path := settings.get("search_path"):
        statements += f"select set_config('search_path', {literal(str(path))}, false); "
    return statements


def _as_text(oids: tuple[int, ...]) -> Any:
    return extensions.new_type(oids, "TEXT", lambda text, _: text)


def _owned(row: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(bytes(value) if isinstance(value, memoryview) else value for value in row)
