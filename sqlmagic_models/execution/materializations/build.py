"""One node being built, inside the executor's transaction."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from sqlmagic_models.compilation.compiler import Compiled
from sqlmagic_models.compilation.run_scope import RunScope
from sqlmagic_models.errors import SqlmagicError
from sqlmagic_models.nodes import Node
from sqlmagic_models.relations import TABLE, Relation, scratch_name
from sqlmagic_models.warehouses import Connection, Response
from sqlmagic_models.wording import counted


@dataclass(frozen=True, slots=True)
class Outcome:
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
    # Unwinds after the commit or the rollback, for effects that a transaction does not cover.
    afterwards: ExitStack
    # Whether the relation is a new one, without the old one's indexes and grants.
    created: bool = False

    @property
    def node(self) -> Node:
        return self.compiled.node

    @property
    def scope(self) -> RunScope:
        return self.compiled.scope

    @property
    def config(self) -> dict[str, Any]:
        return self.node.config

    def run(self, sql: str) -> Response:
        """Execute a statement that belongs in target/run."""
        self.scope.written.append(sql)
        return self.connection.execute(sql)

    def run_macro(self, name: str, *arguments: Any) -> Response:
        return self.run(str(self.scope.call(name, *arguments)))

    def refuse_configs(self, *unsupported: str) -> None:
        for name in filter(self.config.get, unsupported):
            raise SqlmagicError(f"The config `{name}` is not supported.")

    def before_deleting(self, table: Relation) -> None:
        self.connection.defer_references(table, self.rebuilt_later)

    @contextmanager
    def replacing(self, kind: str) -> Iterator[Relation]:
        """Gives the relation to create. It takes the old one's place when the block ends."""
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

    @contextmanager
    def temporary_table(self, query: str) -> Iterator[Relation]:
        table = Relation(identifier=scratch_name(), type=TABLE)
        self.run_macro("get_create_table_as_sql", True, table, query)
        self.connection.analyze(table)
        yield table
        self.connection.drop(table)
