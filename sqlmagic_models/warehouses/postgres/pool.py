"""Sessions that are kept from one node, and one command, to the next."""

from contextlib import suppress
from pathlib import Path

from sqlmagic_models.adapters.warehouse import Connection, Warehouse
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.target import Target
from sqlmagic_models.warehouses.postgres.connecting import connect, unless_cancelled
from sqlmagic_models.warehouses.postgres.connection import PostgresConnection
from sqlmagic_models.warehouses.postgres.dependents import drop_unused_retired
from sqlmagic_models.warehouses.postgres.session import Session


class PostgresWarehouse(Warehouse):
    def __init__(self, target: Target, root: Path) -> None:
        super().__init__(target, root)
        self._idle: list[Session] = []
        self._swapped = False

    def rest(self) -> None:
        """Keep the idle sessions, which block nobody, and drop unused retired relations."""
        if self._swapped and (session := unless_cancelled(self._take_idle, self._cancelled)):
            self._swapped = False
            try:
                with suppress(SqlmagicError):  # the next command that swaps tries again
                    drop_unused_retired(session)
            finally:
                self._keep(session)

    def close(self) -> None:
        with self._guard:
            idle, self._idle = self._idle, []
        for session in idle:
            session.close()

    def _acquire(self) -> Connection:
        cancelled = self._cancelled
        session = unless_cancelled(self._take_idle, cancelled) or connect(self.target, cancelled)
        return PostgresConnection(session, self.target.database)

    def _release(self, connection: Connection) -> None:
        assert isinstance(connection, PostgresConnection)
        self._swapped |= connection.swapped
        if connection.cancelled:  # a request still on its way would hit the next user
            connection.session.close()
        else:
            self._keep(connection.session)

    def _take_idle(self) -> Session | None:
        while True:
            with self._guard:
                if not self._idle:
                    return None
                session = self._idle.pop()
            if session.resume():
                return session
            session.close()

    def _keep(self, session: Session) -> None:
        try:
            session.reset()
        except SqlmagicError:
            session.close()
        else:
            with self._guard:
                self._idle.append(session)
