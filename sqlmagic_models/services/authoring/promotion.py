"""Plans the files that make a scratch query, and all that it reads, part of the project."""

import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sqlmagic_models.adapters.dialect import Dialect
from sqlmagic_models.adapters.registry import dialect_of
from sqlmagic_models.compilation.runtime import Runtime
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.nodes import MODEL, SEED
from sqlmagic_models.core.relations import literal
from sqlmagic_models.data import frames
from sqlmagic_models.execution.rows import RowLimits, fetch
from sqlmagic_models.services.authoring.batches import Batch
from sqlmagic_models.services.authoring.destinations import (
    destination,
    elsewhere_error,
    is_in_folder,
)
from sqlmagic_models.services.authoring.frame_seeds import frame_seed
from sqlmagic_models.services.authoring.front_matter import YamlEntry, named, yaml_file_for
from sqlmagic_models.services.authoring.guard import Decision, Origin, SaveAction
from sqlmagic_models.services.authoring.named_queries import NamedQuery
from sqlmagic_models.services.authoring.semicolons import without_final_semicolons
from sqlmagic_models.services.authoring.table_references import (
    FileRead,
    TableReferences,
    call_for,
    find_table,
)
from sqlmagic_models.services.authoring.yaml_edits import dumped, edited, values_of
from sqlmagic_models.sql.table_names import TableName, table_names
from sqlmagic_models.templating.template import has_jinja

if TYPE_CHECKING:
    import pyarrow as pa

_MOST_FILE_ROWS = 1_000_000


@dataclass(frozen=True)
class Planned:
    kind: str
    name: str
    path: str
    rows: pa.Table  # that the node must give
    decision: Decision
    origin: object  # two things of one name must be the same thing

    @property
    def is_kept(self) -> bool:
        """Whether its file has been edited since it was promoted with this same text."""
        return self.decision.action is SaveAction.OLDER


@dataclass
class Promotion:
    runtime: Runtime
    batch: Batch
    folder: str
    # These are keyed by name, and each comes after those that it reads.
    planned: dict[str, Planned] = field(default_factory=dict)
    _sources: dict[str, TableReferences] = field(default_factory=dict)

    def add(self, scratch: NamedQuery) -> None:
        if scratch.sql is None:
            self.add_seed(scratch.name, scratch.rows)
            return
        if getattr(self.planned.get(scratch.name), "origin", None) == (origin := _origin(scratch)):
            return
        for read in scratch.reads.values():
            self.add(read)
        path = self._path(MODEL, scratch.name)
        sql = self._model_sql(scratch, scratch.sql, posixpath.dirname(path))
        self._refuse_namesake(scratch.name)
        decision = self.batch.save(path, sql, lambda: path, Origin.QUERY)
        self.planned[scratch.name] = Planned(
            MODEL, scratch.name, path, scratch.rows, decision, origin
        )

    def add_seed(self, name: str, rows: pa.Table) -> None:
        seed = frame_seed(name, rows, self._dialect)
        if getattr(self.planned.get(name), "origin", None) == seed:
            return
        self._refuse_namesake(name)
        if warning := self._dialect.seed_warning(name, seed.column_types):
            self.runtime.reporter.say(warning, "warn")
        path = self._path(SEED, name)
        decision = self.batch.save(path, seed.csv, lambda: path, Origin.FRAME)
        if decision.action is not SaveAction.OLDER:
            types = self._save_types(name, path, seed.column_types)
            decision = types if types.action is SaveAction.OLDER else decision
        self.planned[name] = Planned(SEED, name, path, rows, decision, seed)

    def _save_types(self, name: str, path: str, column_types: dict[str, str]) -> Decision:
        file = yaml_file_for(self.runtime.inputs, "seeds", name, posixpath.dirname(path))
        entry, text = YamlEntry(file, "seeds", name), self.batch.text(file)

        def read(text: str) -> str | None:
            types = ((entry.values(text) or {}).get("config") or {}).get("column_types")
            return dumped(dict(sorted(types.items(), key=str))) if isinstance(types, dict) else None

        own: dict[str, Any] = named(values := values_of(text, file), "seeds", name)
        own["config"] = (own.get("config") or {}) | {"column_types": column_types}
        guard = self.batch.guard(file, lambda: path, f"The column_types of '{name}'")
        return self.batch.save_part(guard, read, edited(text, values, file), Origin.FRAME)

    def refuse_other_folder(self) -> None:
        """Refuse if the named node is outside the chosen folder. Its parents may be anywhere."""
        *_, last = self.planned.values()
        if last.decision.writes and not is_in_folder(last.path, self.folder):
            raise elsewhere_error(last.path, self.folder)

    @property
    def _dialect(self) -> Dialect:
        return dialect_of(self.runtime.warehouse.target.type)

    def _path(self, kind: str, name: str) -> str:
        return destination(self.runtime.inputs, kind, posixpath.join(self.folder, name))

    def _refuse_namesake(self, name: str) -> None:
        if name.lower() in map(str.lower, self.planned):
            raise SqlmagicError(
                f"'{name}' stood for two different things in these queries.",
                hint="Give each query and DataFrame a name of its own, and run the cells again.",
            )

    def _model_sql(self, scratch: NamedQuery, sql: str, folder: str) -> str:
        """Return the SQL with ref() or source() for its tables, and with no final semicolon."""
        sources = self._sources.setdefault(
            folder, TableReferences(self.runtime.inputs, self.batch, folder)
        )
        pieces, copied, unseen = [], 0, set(scratch.reads)
        for table in table_names(sql, self._dialect):
            alias = table.parts[-1] if table.is_qualifier else ""
            call = read = None
            if len(table.parts) == 1 and table.spelled[0] in scratch.reads:
                call = f"ref({table.spelled[0]!r})"
                unseen.discard(table.spelled[0])
            elif not table.parts:
                read = FileRead(sql[table.start : table.end], self.runtime.inputs.root)
            elif not (call := self._table_call(scratch.name, table, sources)):
                read = self._file_named(table)
            if read:
                call = self._file_call(read, sources)
                is_qualifier = re.search(rf"\b{read.name}\.(?!\w+')", _without(table, sql))
                alias = self._dialect.quote(read.name) if is_qualifier else ""
            if call:
                named_as = f" as {alias}" if alias and not table.has_alias else ""
                pieces += [sql[copied : table.start], f"{{{{ {call} }}}}{named_as}"]
                copied = table.end
        for name in unseen:
            raise SqlmagicError(
                f"'{scratch.name}' reads '{name}' through Jinja, where no ref() can be put.",
                hint=f"Write `from {name}` in its SQL, and run the cell again.",
            )
        sql = without_final_semicolons("".join(pieces) + sql[copied:], self._dialect)
        return sql.removesuffix("\n") + "\n"

    def _table_call(self, reader: str, table: TableName, sources: TableReferences) -> str | None:
        target = self.runtime.warehouse.target
        with self.runtime.warehouse.connection() as connection:
            if not (relation := find_table(connection, table, target)):
                return None
            known = sources.known(relation, folds_case=connection.capabilities.folds_quoted_names)
        if known and known.label == reader:
            raise SqlmagicError(
                f"'{reader}' reads the {known.resource_type} of that name, which it would replace.",
                hint="Give the query another name with -o.",
            )
        return call_for(known) if known else sources.table(relation, target.database)

    def _file_named(self, table: TableName) -> FileRead | None:
        """DuckDB also takes `"sales.csv"` and `sales.csv` for a file, if no table is so named."""
        read = FileRead(literal(".".join(table.spelled)), self.runtime.inputs.root)
        is_file = self._dialect.reads_files and "." in read.file
        return read if is_file and read.found else None

    def _file_call(self, read: FileRead, sources: TableReferences) -> str | None:
        """A file outside the project would be missing from a clone, so its rows come along."""
        if not read.file or has_jinja(read.written):
            return None
        if read.is_outside_project:
            name = f"raw_{read.name}"  # a DataFrame that was read from it often has its stem
            if (rows := self._rows_for_seed(read)) is not None:
                if name in self.planned and not self.planned[name].rows.equals(rows):
                    name = f"raw_{read.folder}_{read.name}"
                self.add_seed(name, rows)
                return f"ref({name!r})"
            self.runtime.reporter.say(
                f"{read.file} does not fit in a seed, so it stays where it is, as a source.",
                "warn",
            )
        return sources.file(read)

    def _rows_for_seed(self, read: FileRead) -> pa.Table | None:
        with suppress(SqlmagicError), self.runtime.warehouse.connection() as connection:
            query = f"select * from {read.location}"
            rows = frames.narrowed(fetch(connection, query, RowLimits(max_rows=_MOST_FILE_ROWS)))
            frame_seed(read.name, rows, self._dialect)
            return rows
        return None


def _without(table: TableName, sql: str) -> str:
    return f"{sql[: table.start]} {sql[table.end :]}"


def _origin(scratch: NamedQuery) -> object:
    """Return a value that is equal whenever a cell ran on the same variables."""
    if scratch.sql is None:
        return scratch.rows
    return scratch.sql, [_origin(read) for read in scratch.reads.values()]
