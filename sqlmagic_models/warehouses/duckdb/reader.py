"""Keeps a file loaded between commands, in a process that only reads it.

DuckDB reads its whole catalog each time that it opens a file, and a file that stays open is locked.
The reader holds a shared lock for one statement at a time, and loads the file again if it has
changed. It must be another process: giving up a POSIX lock gives up all of a process's locks on
that file, those of the notebook's own connection too.
"""

import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from multiprocessing.connection import Connection as Line
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import finalize

import duckdb

from sqlmagic_models.adapters.warehouse import Response
from sqlmagic_models.core.errors import WarehouseError
from sqlmagic_models.core.relations import Relation
from sqlmagic_models.core.target import Target
from sqlmagic_models.sql import sql_text
from sqlmagic_models.warehouses.duckdb.connection import (
    SESSION_STATE,
    SURVIVE_FAILED_LOOKUPS,
    DuckDBConnection,
)

if TYPE_CHECKING:
    import pyarrow as pa

_READING_VERBS = ("select", "from", "with", "describe")


class Question(NamedTuple):
    sql: str
    as_table: bool
    working_folder: str
    rehearsing: bool
    reads_working_folder: bool


class Reader:
    """Talks to the reader process. The caller itself runs whatever that does not answer."""

    def __init__(self, target: Target, root: Path) -> None:
        self._environment = dict(os.environ)
        ours, theirs = socket.socketpair()
        with theirs:
            # -P, so that no module is taken from the working folder. In a session of its own, so
            # that an interrupt of the kernel does not reach it.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.reader_process"],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        self._line = Line(ours.detach())
        self.stop = finalize(self, _end, self._process)
        self._line.send((os.getpid(), target, root))
        self._has_started = False

    @property
    def is_of_use(self) -> bool:
        """A query may depend on environment variables, such as TZ or a bucket's keys."""
        return self._process.poll() is None and self._environment == os.environ

    @property
    def is_ready(self) -> bool:
        with suppress(EOFError, OSError):
            self._has_started = self._has_started or (self._line.poll() and self._line.recv())
        return self._has_started

    def ask(self, question: Question) -> Response | pa.Table | None:
        try:
            self._line.send(question)
            answer = self._line.recv()
        except EOFError, OSError:
            self.stop()
            return None
        except BaseException:  # its answer would be taken for that of the next question
            self.stop()
            raise
        if isinstance(answer, WarehouseError):
            raise answer
        return answer


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()


class ReadingConnection(DuckDBConnection):
    """Asks the reader until there is more to do than reading, and from then on opens the file."""

    def __init__(
        self,
        reader: Reader,
        turn: threading.Lock,
        open_cursor: Callable[[], duckdb.DuckDBPyConnection],
        root: Path,
        redact: Callable[[str], str],
    ) -> None:
        """Any thread of this process holds the lock `turn` while it opens the file."""
        super().__init__(open_cursor, root, redact)
        self._reader = reader
        self._turn = turn
        self._is_asking = False
        self._has_begun = False

    def lock(self, relation: Relation) -> AbstractContextManager[object]:
        self._cursor  # noqa: B018 - only the open file keeps other processes out
        return super().lock(relation)

    def _opened(self) -> duckdb.DuckDBPyConnection:
        self._refuse_if_cancelled()
        cursor = super()._opened()
        return cursor.execute(f"begin; {SURVIVE_FAILED_LOOKUPS}") if self._has_begun else cursor

    def _execute(self, sql: str) -> Response:
        if not self.is_open and self.in_transaction:
            if sql in ("begin", "commit", "rollback"):
                self._has_begun = sql == "begin"
                return Response()
            if not sql_text.first_word(sql.replace(SURVIVE_FAILED_LOOKUPS, "")):
                return Response()
        return self._answer(sql, as_table=False) or super()._execute(sql)

    def _fetch(self, query: str) -> pa.Table:
        # A whole result is quicker to fetch here than to send from there.
        table = self._answer(query, as_table=True) if self.options.max_rows is None else None
        return super()._fetch(query) if table is None else table

    def _answer(self, sql: str, *, as_table: bool) -> Any:
        only_reads = sql_text.first_word(sql) in _READING_VERBS and not SESSION_STATE.search(sql)
        if self.is_open or not only_reads or self._turn.locked():
            return None
        question = Question(
            sql, as_table, os.getcwd(), self.rehearsing, self.options.reads_working_folder
        )
        with self._turn:
            try:
                self._is_asking = True
                return self._reader.ask(question)
            finally:
                self._is_asking = False

    def _interrupt(self) -> None:
        if self._is_asking:
            self._reader.stop()
        super()._interrupt()
