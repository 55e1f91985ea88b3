"""One node being built, inside the executor's transaction.

These are the steps that materializations share. BigQuery, which has no such transaction, takes
each in its own way.
"""

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from sqlmagic_models.adapters.dialect import Dialect
from sqlmagic_models.adapters.warehouse import Connection, Response, retyping
from sqlmagic_models.compilation.compiler import Compiled
from sqlmagic_models.compilation.run_scope import RunScope
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.nodes import Node
from sqlmagic_models.core.relations import TABLE, VIEW, Column, Relation, scratch_name
from sqlmagic_models.core.wording import counted
from sqlmagic_models.sql.sql_text import enclosed
from sqlmagic_models.templating.unique_keys import UniqueKey

# A pair of a table's column and a column with the type that it should get.
Retyping = tuple[Column, Column]
_READ_FROM_TEXT = ("boolean", "uuid", "json", "jsonb")


@dataclass(frozen=True, slots=True)
class BuildResult:
    message: str
    rows: int | None = None

    def __str__(self) -> str:
        if self.rows is None:
            return self.message
        return f"{self.message}, {counted(self.rows, 'row')}"


@dataclass
class Build:
    compiled: Compiled
    connection: Connection
    existing: Relation | None
    rebuilt_later: Callable[[Relation], bool]
    # This closes after the commit or rollback, for effects that no transaction covers.
    afterwards: ExitStack
    # Whether the relation is a new one, without the old one's indexes and grants.
    created: bool = False
    _batch_columns: dict[Relation, list[Column]] = field(default_factory=dict)

    @property
    def node(self) -> Node:
        return self.compiled.node

    @property
    def scope(self) -> RunScope:
        return self.compiled.scope

    @property
    def config(self) -> dict[str, Any]:
        return self.node.config

    @property
    def dialect(self) -> Dialect:
        return self.scope.dialect

    def run(self, sql: str) -> Response:
        """Execute a statement that belongs in target/run."""
        self.scope.written.append(sql)
        return self.connection.execute(sql)

    def run_macro(self, name: str, *arguments: Any) -> Response:
        return self.run(str(self.scope.call(name, *arguments)))

    def create_table(self, table: Relation, query: str, *, temporary: bool = False) -> int | None:
        return self.run_macro("get_create_table_as_sql", temporary, table, query).rows_affected

    def batch_columns(self, batch: Relation) -> list[Column]:
        """Nothing alters a batch, so the warehouse is asked once."""
        if batch not in self._batch_columns:
            self._batch_columns[batch] = self.connection.columns(batch)
        return self._batch_columns[batch]

    def unless_empty(self, query: str) -> str:
        """Under --empty, drop all rows of the query. An aggregate gives one even with no input."""
        if not self.scope.runtime.options.empty:
            return query
        return f"select * from {enclosed(query)} as sqlmagic_rows where false"

    def refuse_configs(self, *unsupported: str) -> None:
        for name in filter(self.config.get, unsupported):
            raise SqlmagicError(f"The config `{name}` is not supported.")

    def applies_change(self, change: str) -> bool:
        """Whether `on_configuration_change` allows this change to a materialized view."""
        reaction = self.config["on_configuration_change"]
        message = f"{self.node.name} has {change}, and on_configuration_change is {reaction}."
        if reaction == "fail":
            raise SqlmagicError(message)
        if reaction == "continue":
            self.scope.say(message, "warn")
        return bool(reaction != "continue")

    def before_deleting(self, table: Relation) -> None:
        self.connection.defer_references(table, self.rebuilt_later)

    @contextmanager
    def together(self) -> Iterator[None]:
        """Make the block's `run` calls succeed or fail as one. Their responses may be empty."""
        yield

    @contextmanager
    def replacing(self, kind: str, *, in_steps: bool = False) -> Iterator[Relation]:
        """Gives the relation to create. It takes the old one's place when the block ends.

        `in_steps` says that the block needs more than one statement to fill it.
        """
        final = replace(self.node.relation, type=kind)
        if self.existing is None:
            yield final
        else:
            # The old one stays readable meanwhile, by other people and by the model itself.
            suffix = f"__tmp{uuid.uuid4().hex[:8]}"
            staged = self.scope.call("make_intermediate_relation", final, suffix)
            yield staged
            self.connection.swap(staged, self.existing, self.rebuilt_later)
        self.existing, self.created = final, True

    def define(self, kind: str, macro: str, query: str) -> Response:
        """Make the node a view of that kind, by the statement that `macro` gives."""
        with self.replacing(kind) as relation:
            return self.run_macro(macro, relation, query)

    def clone(self, original: Relation) -> str:
        """Make the node a copy of `original`, and return a word for the kind of copy."""
        self.define(VIEW, "get_create_view_as_sql", f"select * from {original}")
        return "view"

    @contextmanager
    def temporary_table(self, query: str) -> Iterator[Relation]:
        table = self._stage(query)
        yield table
        self.connection.drop(table)

    def _stage(self, query: str) -> Relation:
        """Create a temporary table, which is dropped with the node's session at the latest."""
        table = Relation(identifier=scratch_name(), type=TABLE)
        self.create_table(table, query, temporary=True)
        self.connection.analyze(table)
        return table

    @contextmanager
    def keyed_table(self, query: str, key: UniqueKey, hint: str) -> Iterator[Relation]:
        """A temporary table in which no key is repeated."""
        with self.temporary_table(query) as table:
            self.refuse_duplicates(key, table, hint)
            yield table

    def refuse_duplicates(self, key: UniqueKey, batch: Relation, hint: str) -> None:
        parts = ", ".join(key.of("batch"))
        repeated = self.connection.execute(
            f"select count(*), {parts} from {batch} as batch"
            f" group by {parts} having count(*) > 1 limit 1"
        )
        for count, *values in repeated.rows:
            shown = ("NULL" if value is None else str(value) for value in values)
            named = ", ".join(f"{p} = {value}" for p, value in zip(key.parts, shown, strict=True))
            message = f"The unique_key is not unique: {count} rows have {named}."
            raise SqlmagicError(message, hint=hint)

    def null_free_parts(self, key: UniqueKey, batch: Relation) -> list[str]:
        counts = ", ".join(f"count({part}) = count(*)" for part in key.of("batch"))
        [answers] = self.connection.execute(f"select {counts} from {batch} as batch").rows
        return [part for part, is_full in zip(key.parts, answers, strict=True) if is_full]

    def alter(
        self,
        table: Relation,
        added: Sequence[Column],
        dropped: Sequence[Column],
        retyped: Sequence[Retyping],
    ) -> None:
        clauses = [f"add column {column.quoted} {column.data_type}" for column in added]
        clauses += [f"drop column {column.quoted}" for column in dropped]
        clauses += [retyping(column, to.data_type) for column, to in retyped]
        self.scope.written += [f"alter table {table} {clause}" for clause in clauses]
        self.connection.alter(table, clauses, self.rebuilt_later)

    def all_of(self, table: Relation) -> str:
        """Return what to put after `from` to read every row of `table`."""
        return str(table)

    def reconciled(
        self, table: Relation, held: Column, batch: Relation, offered: Column, mode: str
    ) -> Column:
        """Return `offered`, or `held` if this method has dealt with their difference in type."""
        return offered

    def fitted(self, batch: Relation, offered: Sequence[Column], to: Sequence[Column]) -> Relation:
        """The batch in the types of `to`, where the warehouse would not make it so by itself.

        Between text and another type, Postgres casts nothing, and DuckDB compares '07' as 7.
        """
        casts = {
            # The text type has no size, so that the cast truncates nothing.
            column.name: self.dialect.text if held.is_string() else held.data_type
            for column, held in self.across_text(offered, to)
        }
        if not casts:
            return batch
        values = (
            f"{self.dialect.cast(c.quoted, casts[c.name])} as {c.quoted}"
            if c.name in casts
            else c.quoted
            for c in self.batch_columns(batch)
        )
        # This must be a table, since a project's own strategy may look up its columns.
        return self._stage(f"select {', '.join(values)} from {batch}")

    def across_text(
        self, offered: Sequence[Column], to: Sequence[Column]
    ) -> list[tuple[Column, Column]]:
        """Find the columns that are text on only one side, and that a cast converts exactly."""
        fold = str.lower if self.dialect.folds_columns else str
        wanted = {fold(column.name): column for column in to}
        return [
            (column, held)
            for column in offered
            if (held := wanted.get(fold(column.name), column)).is_string() != column.is_string()
            and (
                held.is_string()
                or held.is_number()
                or held.is_moment()
                or held.dtype.lower() in _READ_FROM_TEXT
            )
        ]
