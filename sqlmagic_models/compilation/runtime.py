"""What the templates of one command share."""

import copy
import functools
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlmagic_models.adapters.warehouse import Connection, Warehouse
from sqlmagic_models.compilation.query_comments import comment_options
from sqlmagic_models.compilation.samples import sample_span
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.events import Reporter
from sqlmagic_models.core.nodes import REFERABLE, Node
from sqlmagic_models.core.relations import Relation
from sqlmagic_models.core.run_options import RunOptions
from sqlmagic_models.graph.state_comparison import Artifacts
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.manifest import manifest
from sqlmagic_models.parsing.manifest_sections import node_sections, other_sections

NEEDS_STATE = "--state or --defer-state must name the folder of another run's manifest.json."

Connect = Callable[[], Connection]


@dataclass
class Runtime:
    inputs: Inputs
    warehouse: Warehouse
    reporter: Reporter
    selected: list[str] = field(default_factory=list)
    # By the path of a cell, the names that it may not print or loop over if they are undefined.
    strict: dict[str, Collection[str]] = field(default_factory=dict, kw_only=True)

    @property
    def options(self) -> RunOptions:
        return self.inputs.invocation

    @contextmanager
    def connection(self, node: Node) -> Iterator[Connection]:
        """One whose queries say which node they are for."""
        with self.warehouse.connection() as connection, self.labelled(connection, node):
            yield connection

    def labelled(self, connection: Connection, node: Node) -> AbstractContextManager[None]:
        def echo(sql: str) -> None:
            self.reporter.say(f"On {node.unique_id}: {sql}", "debug")

        comment = comment_options(self.inputs, node)
        return connection.using(**comment, echo=echo if self.options.debug else None)

    @contextmanager
    def lazy_connection(self, *, rehearsal: bool = False) -> Iterator[Connect]:
        """Most templates never ask the warehouse anything, and need no connection."""
        with ExitStack() as stack:

            @functools.cache
            def connect() -> Connection:
                connection = stack.enter_context(self.warehouse.connection())
                if rehearsal:
                    stack.enter_context(connection.transaction(rehearsal=True))
                return connection

            yield connect

    @functools.cached_property
    def graph(self) -> dict[str, Any]:
        """dbt's `graph`. It is this command's own copy: packages keep state in it."""
        project = manifest(self.inputs)
        return copy.deepcopy(other_sections(project)) | {
            name: {key: copy.deepcopy(member.described()) for key, member in found.items()}
            for name, found in node_sections(project).items()
        }

    @functools.cached_property
    def sample(self) -> tuple[datetime, datetime] | None:
        written = self.options.sample
        return sample_span(written, self.inputs.invocation.started_at) if written else None

    @functools.cached_property
    def state(self) -> Artifacts | None:
        """The run whose relations `--defer` and `clone` use."""
        folder = self.options.defer_state or self.options.state
        return Artifacts(self.inputs.root / folder) if folder else None

    def relation(self, node: Node, connect: Connect) -> Relation:
        """Where to read a node: with `--defer`, in the other environment if this one lacks it."""
        if not self.options.defer or node.resource_type not in REFERABLE:
            return node.relation
        if self.state is None:
            raise SqlmagicError(NEEDS_STATE)
        elsewhere = self.state.relation(node)
        favored = self.options.favor_state and node.unique_id not in self.selected
        return (
            elsewhere
            if elsewhere and (favored or not connect().find(node.relation))
            else node.relation
        )
