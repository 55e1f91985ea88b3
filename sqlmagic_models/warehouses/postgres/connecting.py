"""From a profile's fields to an open session."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

import psycopg2

from sqlmagic_models.core.errors import SqlmagicError, UnreachableError, WarehouseError
from sqlmagic_models.core.target import Target
from sqlmagic_models.warehouses.postgres.pinning import PinnedSession, is_behind_pooler
from sqlmagic_models.warehouses.postgres.session import Session

_DEFAULTS: dict[str, Any] = {
    "port": 5432,
    "connect_timeout": 10,
    "application_name": "dbt",
    "retries": 1,
}
_LIBPQ_FIELDS = (
    *("host", "port", "user", "password", "connect_timeout", "application_name"),
    *("sslmode", "sslcert", "sslkey", "sslrootcert", "keepalives_idle"),
)
_POLL_SECONDS = 0.05


def connect(target: Target, cancelled: threading.Event) -> Session:
    """Connect, and on failure retry `retries` times: at once, then after 1, 4, 9... seconds."""
    settings = _DEFAULTS | {k: v for k, v in target.settings.items() if v not in (None, "")}
    reason = ""
    for attempt in range(max(0, int(settings["retries"])) + 1):
        if cancelled.wait(max(0, attempt - 1) ** 2):
            raise WarehouseError("Cancelled.")
        try:
            return unless_cancelled(lambda: _open(target.database, settings), cancelled)
        except (psycopg2.Error, SqlmagicError) as error:
            reason = _reason(error)
    if cancelled.is_set():
        raise WarehouseError("Cancelled.")
    # Raised out here so that the driver's error, which holds the connection, is not its context.
    raise UnreachableError(
        f"Cannot connect to Postgres at {settings.get('host')}:{settings['port']}: {reason}",
        hint=f"Check that the server is running, and the output '{target.name}' of the profile "
        f"'{target.profile_name}'.",
    ) from None


def unless_cancelled[Value: Session | None](
    opening: Callable[[], Value], cancelled: threading.Event
) -> Value:
    """Nothing interrupts a wait for a server or a pooler, so it is in a thread we can leave."""
    opened: Future[Value] = Future()

    def work() -> None:
        try:
            opened.set_result(opening())
        except Exception as error:
            opened.set_exception(error)

    def abandon(_: object) -> None:
        """Close the connection, which a kernel's last traceback would otherwise keep open."""
        if not opened.exception() and isinstance(session := opened.result(), Session):
            session.close()

    try:
        threading.Thread(target=work, daemon=True).start()
        while not wait([opened], _POLL_SECONDS).done:
            if cancelled.is_set():
                raise WarehouseError("Cancelled.")
    except BaseException:
        opened.add_done_callback(abandon)
        raise
    return opened.result()


def _open(database: str, settings: dict[str, Any]) -> Session:
    fields: dict[str, Any] = {k: str(settings[k]) for k in _LIBPQ_FIELDS if k in settings}
    if fields.get("keepalives_idle") == "0":  # means the system's default, but libpq rejects it
        del fields["keepalives_idle"]
    driver = psycopg2.connect(dbname=database, client_encoding="UTF8", **fields)
    try:
        is_pinned = settings.get("pool_mode") != "session" and is_behind_pooler(driver)
        session = (PinnedSession if is_pinned else Session)(driver, settings)
        session.start()
        return session
    except BaseException:
        driver.close()
        raise


def _reason(error: Exception) -> str:
    """Return the first line of libpq's message, without the address."""
    line = str(error).strip().partition("\n")[0]
    return line.split(" failed: ", 1)[-1].removeprefix("FATAL:").strip()
