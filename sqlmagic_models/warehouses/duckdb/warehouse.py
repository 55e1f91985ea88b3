"""Opens the database for the length of a command, so that its file is free between cells."""

import itertools
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from sqlmagic_models.adapters.interrupts import uninterrupted
from sqlmagic_models.adapters.locks import named_lock
from sqlmagic_models.adapters.warehouse import Connection, Warehouse
from sqlmagic_models.core.errors import SqlmagicError, UnreachableError
from sqlmagic_models.core.events import Redactor
from sqlmagic_models.core.relations import literal, quote
from sqlmagic_models.core.target import Target
from sqlmagic_models.warehouses.duckdb.connection import DuckDBConnection
from sqlmagic_models.warehouses.duckdb.credentials import credentials
from sqlmagic_models.warehouses.duckdb.paths import is_local

if TYPE_CHECKING:
    from sqlmagic_models.warehouses.duckdb.reader import Reader

# A file is kept loaded once opening it has taken this much processor time in all: about as much
# as starting the reader takes. A small file gets there in ten commands, and a large one in one.
_OPENING_BUDGET = 0.1
# Fields that the reader would have to repeat: they attach, download or hold secrets.
_BEYOND_READING = ("attach", "config_options", "extensions", "secrets")
# Fields of dbt-duckdb that change what a query reads, or how a build is undone.
_UNSUPPORTED = (
    "plugins",
    "filesystems",
    "remote",
    "use_credential_provider",
    "disable_transactions",
)
_SHAPES = {
    "secrets": list,
    "attach": list,
    "settings": dict,
    "config_options": dict,
    "retries": dict,
}


class DuckDBWarehouse(Warehouse):
    def __init__(self, target: Target, root: Path) -> None:
        super().__init__(target, root)
        self._database: duckdb.DuckDBPyConnection | None = None
        self._prepared = False
        self._idle: list[duckdb.DuckDBPyConnection] = []
        self.path = self._anchored(target.settings["path"])
        self._opening = named_lock(os.path.realpath(self.path))
        self._reader: Reader | None = None
        self._opening_seconds = 0.0
        _check_fields(target)
        self._redact = Redactor(credentials(target.settings))

    def rest(self) -> None:
        uninterrupted(self._rest)

    def _rest(self) -> None:
        self._idle.clear()
        if not self.path.startswith(":memory:"):
            self._close_file()
        elif self._database:  # it must stay open, but the files that it attached need not
            for attachment in self._attachments():
                if not attachment["path"].startswith(":memory:"):
                    self._database.execute(f"detach database if exists {attachment['alias']}")
        self._prepared = False

    def close(self) -> None:
        self._close_file()
        if self._reader:
            self._reader.stop()
        self._reader = None

    def _close_file(self) -> None:
        self._idle.clear()
        database, self._database, self._prepared = self._database, None, False
        if database:
            database.close()

    def _acquire(self) -> Connection:
        if (
            self._opening_seconds > _OPENING_BUDGET
            and not self._database
            and (reader := uninterrupted(self._ready_reader))
        ):
            from sqlmagic_models.warehouses.duckdb.reader import ReadingConnection

            return ReadingConnection(reader, self._opening, self._cursor, self.root, self._redact)
        cursor = self._cursor()
        return DuckDBConnection(lambda: cursor, self.root, self._redact)

    def _ready_reader(self) -> Reader | None:
        from sqlmagic_models.warehouses.duckdb.reader import Reader

        if (
            os.name != "posix"
            or not is_local(self.path)
            or any(map(self.target.settings.get, _BEYOND_READING))
        ):
            return None
        with self._guard, suppress(OSError):
            if self._reader and not self._reader.is_of_use:
                self._reader.stop()
                self._reader, self._opening_seconds = None, 0.0
                return None
            self._reader = self._reader or Reader(self.target, self.root)
            return self._reader if self._reader.is_ready else None
        return None

    def _cursor(self) -> duckdb.DuckDBPyConnection:
        with suppress(IndexError):
            return self._idle.pop()
        cancelled = self._cancelled
        attempts = (self.target.settings.get("retries") or {}).get("connect_attempts") or 1
        for attempt in itertools.count(1):
            try:
                return uninterrupted(self._new_cursor)
            except duckdb.Error as error:
                reason = self._redact(str(error))
            if attempt >= int(attempts) or cancelled.wait(2 ** (attempt - 1)):
                break
        raise self._unreachable(reason)  # out here, so that DuckDB's error is not its context

    def _new_cursor(self) -> duckdb.DuckDBPyConnection:
        with self._opening:
            cursor = self._open().cursor()
        return cursor.execute(";".join(self._session_statements()))

    def _release(self, connection: Connection) -> None:
        assert isinstance(connection, DuckDBConnection)
        if (cursor := connection.release()) and self._database:  # Else it closed with the file.
            self._idle.append(cursor)

    def _open(self) -> duckdb.DuckDBPyConnection:
        if self._database is None:
            # With no config unless the profile has one, so that a notebook's own connection to
            # this file can stay open: DuckDB shares a file only between equal configs.
            options = self.target.settings.get("config_options") or {}
            start = time.thread_time()
            self._database = duckdb.connect(self.path, config=options)
            self._opening_seconds += time.thread_time() - start
        if not self._prepared:
            for statement in self._database_statements():
                self._database.execute(statement)
            self._prepared = True
        return self._database

    def _database_statements(self) -> Iterator[str]:
        settings = self.target.settings
        for extension in settings.get("extensions") or ():
            named = extension if isinstance(extension, dict) else {"name": extension}
            yield from self._loading(str(named["name"]), named.get("repo"))
        for number, secret in enumerate(settings.get("secrets") or ()):
            fields = {
                key: value for key, value in secret.items() if key not in ("name", "persistent")
            }
            name = quote(str(secret.get("name") or f"_dbt_secret_{number + 1}"))
            yield f"create or replace secret {name} ({_options(fields)})"
        for attachment in self._attachments():
            options = {
                key: attachment[key]
                for key in ("type", "secret", "read_only")
                if attachment.get(key)
            }
            listed = _options(options | (attachment.get("options") or {}))
            yield (
                f"attach if not exists {literal(attachment['path'])} as {attachment['alias']}"
                + (f" ({listed})" if listed else "")
            )

    def _loading(self, extension: str, repository: str | None) -> Iterator[str]:
        assert self._database
        known = (
            f"select installed from duckdb_extensions() where extension_name = {literal(extension)}"
        )
        if self._database.execute(known).fetchone() != (True,):
            source = (
                repository
                if re.fullmatch(r"\w+", repository or "")
                else repository and literal(repository)
            )
            yield f"install {literal(extension)}" + (f" from {source}" if source else "")
        yield f"load {literal(extension)}"

    def _session_statements(self) -> Iterator[str]:
        # Otherwise a table that is missing would be looked for among our own Python variables.
        yield "set session python_enable_replacements = false"
        yield "set enable_progress_bar = false"
        yield f"set file_search_path = {literal(str(self.root))}"
        for name, value in (self.target.settings.get("settings") or {}).items():
            yield f"set {quote(name)} = {_value(value)}"

    def _attachments(self) -> Iterator[dict[str, Any]]:
        for attachment in self.target.settings.get("attach") or ():
            path = str(attachment.get("path"))
            alias = quote(attachment.get("alias") or Path(path).name.partition(".")[0])
            is_file = str(attachment.get("type", "duckdb")).lower() in ("duckdb", "sqlite")
            yield attachment | {"path": self._anchored(path) if is_file else path, "alias": alias}

    def _anchored(self, path: str) -> str:
        return str(self.root / os.path.expanduser(path)) if is_local(path) else path

    def _unreachable(self, reason: str) -> UnreachableError:
        if held := re.search(r'file "(.+?)": Conflicting lock is held in (.+?\(PID \d+\))', reason):
            return UnreachableError(
                f"{held[1]} is open in another process: {held[2]}.",
                hint="Close it there, or wait until that process is done, and try again.",
            )
        if re.search("different configuration|is already attached", reason):
            return UnreachableError(
                f"{self._redact(self.path)} is open in this process, in a way that DuckDB cannot"
                " share: read-only, attached, or with another config.",
                hint="Close or detach it. A plain duckdb.connect(path) can stay open.",
            )
        # Later lines would quote a part of the statement, and so perhaps a part of a secret.
        return UnreachableError(f"Cannot open {self._redact(self.path)}: {reason.splitlines()[0]}")


def _check_fields(target: Target) -> None:
    for field in _UNSUPPORTED:
        if target.settings.get(field):
            raise SqlmagicError(
                f"The target '{target.name}' has `{field}`, which is not supported."
            )
    for field, shape in _SHAPES.items():
        value = target.settings.get(field) or shape()
        entries = value if isinstance(value, list) else [value]
        if not isinstance(value, shape) or not all(isinstance(entry, dict) for entry in entries):
            wanted = "a list of mappings" if shape is list else "a mapping"
            raise SqlmagicError(f"In the target '{target.name}', `{field}` must be {wanted}.")
    if (target.settings.get("retries") or {}).get("query_attempts") not in (None, 1):
        raise SqlmagicError("`query_attempts` is not supported: a statement is never sent twice.")


def _options(options: Mapping[str, Any]) -> str:
    bare = ("type", "provider", "secret")
    return ", ".join(
        f"{key} {value if key in bare else _value(value)}" for key, value in options.items()
    )


def _value(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, dict):
        return f"map {{{', '.join(f'{_value(k)}: {_value(v)}' for k, v in value.items())}}}"
    return str(value).lower() if isinstance(value, bool) else literal(str(value))
