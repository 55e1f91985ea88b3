"""The other end of `reader.Reader`: answers queries, and holds no lock in between."""

import fcntl
import os
import resource
import sys
import threading
import time
from dataclasses import replace
from multiprocessing.connection import Connection as Line
from pathlib import Path
from typing import BinaryIO

from sqlmagic_models.core.errors import UnreachableError, WarehouseError
from sqlmagic_models.core.target import Target
from sqlmagic_models.warehouses.duckdb.reader import Question
from sqlmagic_models.warehouses.duckdb.warehouse import DuckDBWarehouse

# To free memory, the process exits when it is idle this long or has grown this much.
_IDLE_SECONDS = 1800
_MAX_BYTES = 2**30
_PARENT_CHECK_SECONDS = 0.1
# Each checkpoint writes a new number into one of DuckDB's three headers.
_HEADER_BYTES = 3 * 4096


class _Loaded:
    def __init__(self, target: Target, root: Path) -> None:
        settings = target.settings | {"config_options": {"access_mode": "read_only"}}
        self._warehouse = DuckDBWarehouse(replace(target, settings=settings), root)
        self._version: object = None

    def answer(self, question: Question) -> object:
        """Return None if the file is being written. Closing `file` also frees DuckDB's lock."""
        path = self._warehouse.path
        with open(path, "rb") as file:
            fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            if os.path.exists(f"{path}.wal"):
                return None
            if _version_of(file) == self._version:
                return self._run(question)
        self._version = None
        self._warehouse.close()
        with open(path, "rb") as file, self._warehouse.connection():
            if os.path.exists(f"{path}.wal") or not os.path.samefile(file.fileno(), path):
                return None
            self._version = _version_of(file)
            return self._run(question)

    def _run(self, question: Question) -> object:
        os.chdir(question.working_folder)
        with (
            self._warehouse.connection() as connection,
            connection.using(reads_working_folder=question.reads_working_folder),
        ):
            connection.rehearsing = question.rehearsing
            try:
                return (connection.fetch if question.as_table else connection.execute)(question.sql)
            except WarehouseError as error:
                return None if "read-only" in error.message else error


def _version_of(file: BinaryIO) -> object:
    status = os.fstat(file.fileno())
    stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return stamp, file.read(_HEADER_BYTES)


def _peak_bytes() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def _end_with(parent: int) -> None:
    """A query may run for hours, with the file locked, before it finds that nobody waits for it.

    A closed line would not show that the parent is gone, since its forked children keep it open.
    """
    while os.getppid() == parent:
        time.sleep(_PARENT_CHECK_SECONDS)
    os._exit(0)


def serve(line: Line) -> None:
    import pyarrow  # noqa: F401 - now, while nobody waits

    parent, target, root = line.recv()
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    loaded = _Loaded(target, root)
    at_start = _peak_bytes()
    line.send(True)
    while _peak_bytes() - at_start < _MAX_BYTES and line.poll(_IDLE_SECONDS):
        question = line.recv()
        try:
            answer = loaded.answer(question)
        except OSError, UnreachableError:  # the asker meets it too, and can explain it
            answer = None
        line.send(answer)


if __name__ == "__main__":
    serve(Line(sys.stdin.fileno()))
