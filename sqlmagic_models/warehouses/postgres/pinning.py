"""A session through a pooler, such as PgBouncer, that lends a backend for one transaction.

A node needs one backend throughout: its advisory locks, settings, temporary tables and cursors live
there. So a transaction is always open, and each commit begins the next in the same message. The
pooler never sees the backend idle, and gets it back only once it is as we found it. If we are
cancelled or killed before that, the pooler ends the backend, since its transaction is unfinished.
"""

import re
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import psycopg2
from psycopg2 import errorcodes, extensions

from sqlmagic_models.adapters.warehouse import Response
from sqlmagic_models.core.errors import SqlmagicError, WarehouseError
from sqlmagic_models.core.relations import literal
from sqlmagic_models.sql import sql_text
from sqlmagic_models.warehouses.postgres.session import FORGET, ServerError, Session

_SETTINGS = """
    select name, setting from pg_settings where source = 'session'
    union all select 'role', current_setting('role')
"""
# A process id alone could be someone else's, if the pooler has several servers.
_BACKEND = "concat_ws(' ', {pid}, extract(epoch from pg_postmaster_start_time()))"
_NEVER_IDLE = "set idle_in_transaction_session_timeout = 0; "
# A deferred constraint that failed in the commit itself would leave no transaction open.
_CHECK_DEFERRED = "set constraints all immediate"
_NEEDS_NO_TRANSACTION = (
    errorcodes.ACTIVE_SQL_TRANSACTION,
    errorcodes.INVALID_TRANSACTION_TERMINATION,
)


def is_behind_pooler(driver: extensions.connection) -> bool:
    """A pooler greets its client with a process id of its own making."""
    [(pid,)] = Session(driver, {}).run("select pg_backend_pid()").rows
    return bool(pid != driver.info.backend_pid)


class PinnedSession(Session):
    """A session that keeps one backend of a pooler. Outside `begin`, each text still commits."""

    def __init__(self, driver: extensions.connection, settings: dict[str, Any]) -> None:
        super().__init__(driver, settings)
        self._setup += _NEVER_IDLE
        self._backend = ""
        self._found_settings: dict[str, str] = {}
        self._has_begun = False
        self._has_work = False
        self._is_in_text = False
        self._spare: Session | None = None
        # A cancel that fell between a commit and its `begin` would lose the backend.
        self._may_cancel = threading.Lock()

    @property
    def in_transaction(self) -> bool:
        return self._has_begun

    def start(self) -> None:
        self._pin()
        super().start()

    def resume(self) -> bool:
        try:
            self._pin()
        except SqlmagicError:
            return False
        return True

    def reset(self) -> None:
        """Give the backend back, with the settings that the pooler or its other clients made."""
        self._deferred, self._has_begun, self._backend = "", False, ""
        restore = "".join(
            f"select set_config({literal(name)}, {literal(value)}, false); "
            for name, value in self._found_settings.items()
        )
        self._send(f"rollback; begin; {FORGET}{restore}commit")

    def defer(self, sql: str) -> None:
        if sql == "begin":
            self._has_begun = True
        else:
            super().defer(sql)

    def run(self, sql: str) -> Response:
        statements = sql_text.statements(sql)
        if any(map(sql_text.controls_transaction, statements)):
            with self._autocommit():
                return [self._run_one(statement) for statement in statements][-1]
        try:
            return super().run(sql)
        except ServerError as error:
            if self._has_begun or len(statements) > 1 or error.code not in _NEEDS_NO_TRANSACTION:
                raise
        return self._run_outside_transaction(sql)

    @contextmanager
    def cursor(self, sql: str, offset: int = 0, *, raw: bool = False) -> Iterator[Any]:
        with self._autocommit(), self._watching_pin(), super().cursor(sql, offset, raw=raw) as made:
            self._has_work = True
            yield made

    def interrupt(self) -> None:
        if spare := self._spare:
            spare.interrupt()
            spare.hang_up()  # A pooler cancels nothing for a client that still waits for a backend.
        elif self._may_cancel.acquire(blocking=False):
            try:
                super().interrupt()
            finally:
                self._may_cancel.release()

    def _pin(self) -> None:
        own = _BACKEND.format(pid="pg_backend_pid()")
        self._found_settings = dict(self._send(f"begin; {_SETTINGS} union all select '', {own}"))
        self._backend = self._found_settings.pop("")
        self._send(f"{self._setup}commit; begin")

    def _send(self, sql: str) -> list[tuple[Any, ...]]:
        with self._watching_pin(), super().cursor(sql) as cursor:
            cursor.execute(sql)
            return list(cursor) if cursor.description else []

    def _run_one(self, statement: str) -> Response:
        if not sql_text.controls_transaction(statement):
            return super().run(statement)
        words = [token[0].lower() for token in sql_text.tokens(statement)]
        if words[0] in ("begin", "start"):
            response = super().run(statement)  # Its options apply to the transaction that is open.
            self._has_begun = True
            return response
        if "prepared" in words:
            return self._run_outside_transaction(statement)
        has_failed = self._driver.info.transaction_status == extensions.TRANSACTION_STATUS_INERROR
        commits = words[0] in ("commit", "end") and not has_failed
        self._has_begun = False
        if commits:
            super().run(_CHECK_DEFERRED)  # It may take long, and here it can be cancelled.
        self._end(commit=commits)
        self._has_begun = words[-2:] == ["and", "chain"]
        return Response("COMMIT" if commits else "ROLLBACK")

    @contextmanager
    def _autocommit(self) -> Iterator[None]:
        """End the transaction after the outermost of these blocks, unless the user has begun it."""
        if self._is_in_text:
            yield
            return
        self._is_in_text = True
        try:
            yield
            if self._has_work and not self._has_begun:
                self._end(commit=True)
        except BaseException:
            if not self._has_begun:
                with suppress(SqlmagicError):  # The first error is the one to report.
                    self._end(commit=False)
            raise
        finally:
            self._is_in_text = False

    def _end(self, *, commit: bool) -> None:
        self._deferred, self._has_work = "", False
        with self._may_cancel:
            self._send(f"{_CHECK_DEFERRED}; commit; begin" if commit else "rollback; begin")

    @contextmanager
    def _watching_pin(self) -> Iterator[None]:
        """A commit can still fail, as under `serializable`, and the pooler then takes the backend.

        It has our locks and settings, so it must end: from another backend, or by our hanging up.
        """
        try:
            yield
        finally:
            status = self._driver.info.transaction_status
            if self._backend and status == extensions.TRANSACTION_STATUS_IDLE:
                lost, self._backend = self._backend, ""
                with suppress(SqlmagicError):
                    self._send(f"""
                        begin; select pg_terminate_backend(pid) from pg_stat_activity
                        where {_BACKEND.format(pid="pid")} = {literal(lost)} and state = 'idle'
                    """)
                self.close()

    def _run_outside_transaction(self, sql: str) -> Response:
        """Run a statement such as `vacuum` on another backend, while ours keeps its locks."""
        ours = re.findall(r"set (\w+) =", self._setup)
        changed = set(self.run(_SETTINGS).rows) - self._found_settings.items()
        if names := sorted(name for name, _ in changed if name.lower() not in ours):
            raise WarehouseError(
                "Through a pooler, a statement that cannot run in a transaction would run without"
                f" this session's {', '.join(names)}.",
                sql=sql,
                hint="Make that the login's default with `alter role ... set`, or connect directly."
                " If the pooler is in session mode, add `pool_mode: session` to the target.",
            )
        info = self._driver.info
        try:
            driver = psycopg2.connect(
                extensions.make_dsn(**info.dsn_parameters), password=info.password
            )
        except psycopg2.Error as error:
            raise self._reworded(error, sql, 0) from None
        with closing(Session(driver, {})) as spare:
            self._spare = spare
            try:
                return spare.run(sql)
            finally:
                self._spare = None
