"""One node being built on BigQuery. What others can see changes in one statement, or not at all."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING

from sqlmagic_models.adapters.warehouse import Response
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.nodes import SEED
from sqlmagic_models.core.relations import TABLE, Column, Relation, scratch_name
from sqlmagic_models.execution.materializations.build import Build, Retyping
from sqlmagic_models.sql import sql_text
from sqlmagic_models.sql.sql_text import enclosed
from sqlmagic_models.templating.unique_keys import UniqueKey
from sqlmagic_models.warehouses.bigquery.adapter import as_bigquery, resource_of
from sqlmagic_models.warehouses.bigquery.dialect import BIGQUERY
from sqlmagic_models.warehouses.bigquery.layouts import Layout, is_plain_table, laid_out_alike
from sqlmagic_models.warehouses.bigquery.materializations import shapes

if TYPE_CHECKING:
    from sqlmagic_models.warehouses.bigquery.connection import BigQueryConnection

_DRAFT = "__sqlmagic_new"
# The changes of type that need no rewrite.
_COERCIONS = {
    "INT64": ("NUMERIC", "BIGNUMERIC", "FLOAT64"),
    "NUMERIC": ("BIGNUMERIC", "FLOAT64"),
}


@dataclass
class BigQueryBuild(Build):
    # The statements that `together` has gathered so far.
    script: list[str] | None = None
    # Within `dropping_last`, the columns that it will drop.
    doomed: list[Column] | None = None

    @property
    def bigquery(self) -> BigQueryConnection:
        return as_bigquery(self.connection)

    @property
    def layout(self) -> Layout:
        return Layout() if self.node.resource_type == SEED else Layout.configured(self.config)

    def run(self, sql: str) -> Response:
        if self.script is None:
            return super().run(sql)
        self.script.append(sql)
        return Response()

    @contextmanager
    def together(self) -> Iterator[None]:
        script: list[str] = []
        self.script = script
        try:
            yield
        finally:
            self.script = None
        self.run("\n;\n".join(["begin transaction", *script, "commit transaction"]))

    def is_replaceable(self, kind: str) -> bool:
        """Whether `create or replace` will do."""
        if not self.existing:
            return True
        held = resource_of(self.existing)
        layout = Layout() if self.existing.is_view else self.layout
        return held.get("type") == kind.upper() and layout.describes(held)

    @contextmanager
    def replacing(self, kind: str, *, in_steps: bool = False) -> Iterator[Relation]:
        self.refuse_configs("catalog_name", "catalog", "table_format")
        final, fits = replace(self.node.relation, type=kind), self.is_replaceable(kind)
        if fits and not (in_steps or self.layout.by_ingestion):
            yield final
            self._now_is(final)
            return
        with self._draft(final) as draft:
            yield draft
        # A copy is free. Unlike a rename, it takes a table with keys, and is safe to repeat.
        self._publish(draft, final, f"create or replace table {final} copy {draft}", fits)

    def define(self, kind: str, macro: str, query: str) -> Response:
        fits = self.is_replaceable(kind)
        if not fits and self.bigquery.reads(query, self.node.relation):
            raise SqlmagicError(
                f"A {kind.replace('_', ' ')} cannot replace {self.node.relation}, which it reads.",
                hint="Give the model another name or alias.",
            )
        return self._create(kind, lambda named: str(self.scope.call(macro, named, query)), fits)

    def _create(self, kind: str, statement: Callable[[Relation], str], fits: bool) -> Response:
        """If the old relation must be dropped, the statement is first tried under another name."""
        final = replace(self.node.relation, type=kind)
        if fits:
            response = self.run(statement(final))
            self._now_is(final)
            return response
        with self._draft(final) as draft:
            response = self.run(statement(draft))
        self._publish(draft, final, statement(final), fits)
        return response

    @contextmanager
    def _draft(self, final: Relation) -> Iterator[Relation]:
        """Yield a name to build under. It is always the same, so the next run clears a leftover."""
        draft = self.scope.call("make_intermediate_relation", final, _DRAFT)
        self.connection.drop(draft)
        try:
            yield draft
        except BaseException:
            self._discard(draft)
            raise

    def _publish(self, draft: Relation, final: Relation, statement: str, fits: bool) -> None:
        """Run `statement` to make the final relation. The draft is kept until that succeeds."""
        try:
            if fits:
                self.run(statement)
            else:
                self.scope.written.append(statement)
                self.bigquery.drop_and_create(final, statement)
        except SqlmagicError as error:
            kept = f"The new {final.keyword} is kept as {draft}, until the next build."
            raise error.changed(hint=f"{error.hint or ''} {kept}".strip()) from None
        self._discard(draft)
        self.existing, self.created = final, True

    def _now_is(self, final: Relation) -> None:
        if not self.existing:  # the last build may have got no further than the drop
            self._discard(self.scope.call("make_intermediate_relation", final, _DRAFT))
        self.existing, self.created = final, True

    def _discard(self, relation: Relation) -> None:
        try:
            self.connection.drop(relation)
        except SqlmagicError as error:  # the build's own outcome is the one to report
            self.scope.say(f"Cannot clear away {relation}: {error.message}", "warn")

    @contextmanager
    def temporary_table(self, query: str) -> Iterator[Relation]:
        if self.script is not None:
            table = BIGQUERY.Relation(identifier=scratch_name(), type=TABLE)
            self.run(f"create temp table {table} as {enclosed(query)}")
            yield table
            return
        suffix = f"__sqlmagic_{uuid.uuid4().hex[:8]}"
        final = replace(self.node.relation, type=TABLE)
        table = self.scope.call("make_intermediate_relation", final, suffix)
        try:
            self.create_table(table, query, temporary=True)
            yield table
        finally:
            self._discard(table)

    @contextmanager
    def keyed_table(self, query: str, key: UniqueKey, hint: str) -> Iterator[Relation]:
        with self.temporary_table(refusing_duplicates(query, key, hint)) as table:
            yield table

    @contextmanager
    def nestable(self, query: str) -> Iterator[str]:
        """A query for the same rows that can go inside another, which `with recursive` cannot."""
        opening = [token[0].lower() for token in islice(sql_text.tokens(query, BIGQUERY), 2)]
        if opening != ["with", "recursive"]:
            yield query
            return
        with self.temporary_table(query) as table:
            yield f"select * from {table}"

    def batch_columns(self, batch: Relation) -> list[Column]:
        return self.stored(super().batch_columns(batch))

    def stored(self, columns: Sequence[Column]) -> list[Column]:
        """Leave out the column that only gives the ingestion time."""
        by = self.layout.by_ingestion
        return [column for column in columns if not by or column.name.lower() != by.field.lower()]

    def null_free_parts(self, key: UniqueKey, batch: Relation) -> list[str]:
        return []  # not worth a job, since there are no indexes to gain

    def alter(
        self,
        table: Relation,
        added: Sequence[Column],
        dropped: Sequence[Column],
        retyped: Sequence[Retyping],
    ) -> None:
        rewritten = [p for p in retyped if p[1].data_type not in _COERCIONS.get(p[0].data_type, ())]
        if rewritten and self.layout.by_ingestion:
            message = f"The column '{rewritten[0][0].name}' cannot change its type in this table."
            raise SqlmagicError(message, hint="Rebuild the table with --full-refresh.")
        if rewritten:
            casts = (f"{BIGQUERY.cast(c.quoted, to.data_type)} as {c.quoted}" for c, to in retyped)
            query = f"select * replace ({', '.join(casts)}) from {self.all_of(table)}"
            self.create_table(table, query)
        elif retyped:
            changes = (f"alter column {c.quoted} set data type {to.data_type}" for c, to in retyped)
            self.run(f"alter table {table} {', '.join(changes)}")
        if self.doomed is not None:
            self.doomed, dropped = list(dropped), ()
        if added or dropped:
            self.scope.call("alter_relation_add_remove_columns", table, added, dropped)

    @contextmanager
    def dropping_last(self, table: Relation) -> Iterator[None]:
        """Columns go only once the block has succeeded, since nothing could bring them back."""
        self.doomed = []
        try:
            yield
        finally:
            doomed, self.doomed = self.doomed, None
        if doomed:
            self.alter(table, (), doomed, ())

    def all_of(self, table: Relation) -> str:
        filters = self.partition_filter() if table.key == self.node.relation.key else []
        return f"(select * from {table} where {filters[0]})" if filters else str(table)

    def partition_filter(self, alias: str | None = None) -> list[str]:
        """Return the filter that `require_partition_filter` demands of a read of all rows."""
        partitioning = self.layout.partitioning
        is_required = self.config.get("require_partition_filter") or resource_of(self.existing).get(
            "requirePartitionFilter"
        )
        return [partitioning.everything(alias)] if partitioning and is_required else []

    reconciled = shapes.reconciled

    def fitted(self, batch: Relation, offered: Sequence[Column], to: Sequence[Column]) -> Relation:
        wanted = {column.name.lower(): column for column in to}
        values = {
            c.quoted: shapes.conformed(f"sqlmagic_batch.{c.quoted}", c, wanted[c.name.lower()])
            for c in offered
            if wanted.get(c.name.lower(), c).data_type != c.data_type
        }
        if not values:
            return batch
        casts = ", ".join(f"{value} as {name}" for name, value in values.items())
        return BIGQUERY.subquery(f"select * replace ({casts}) from {batch} as sqlmagic_batch")

    def clone(self, original: Relation) -> str:
        """A table's clone is free until either is changed."""
        source, held = resource_of(self.connection.find(original)), resource_of(self.existing)
        if not is_plain_table(source):
            return super().clone(original)
        fits = not self.existing or (is_plain_table(held) and laid_out_alike(source, held))
        self._create(TABLE, lambda named: f"create or replace table {named} clone {original}", fits)
        return "clone"


def refusing_duplicates(query: str, key: UniqueKey, hint: str) -> str:
    """The same rows, or an error that names a repeated key. This saves a job and a second scan."""
    parts = key.of("sqlmagic_batch")
    count = f"count(*) over (partition by {', '.join(f'to_json_string({p})' for p in parts)})"
    named = ", ', ', ".join(
        f"{BIGQUERY.literal(f'{name} = ')}, coalesce(format('%t', {part}), 'NULL')"
        for name, part in zip(key.parts, parts, strict=True)
    )
    message = (
        "concat('The unique_key is not unique: ', cast(sqlmagic_count as string), ' rows have ',"
        f" {named}, {BIGQUERY.literal(f'. {hint}')})"
    )
    counted = f"select *, {count} as sqlmagic_count from {enclosed(query)} as sqlmagic_batch"
    return (
        f"select * except (sqlmagic_count) from ({counted}) as sqlmagic_batch"
        f" where if(sqlmagic_count > 1, error({message}), true)"
    )
