"""What the templates of one command share."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from sqlmagic_models.events import Reporter
from sqlmagic_models.nodes import SOURCE
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.manifest import manifest
from sqlmagic_models.parsing.node_dicts import node_dict
from sqlmagic_models.warehouses import Connection, Warehouse

Connect = Callable[[], Connection]


@dataclass
class Runtime:
    inputs: Inputs
    warehouse: Warehouse
    reporter: Reporter
    selected: list[str] = field(default_factory=list)

    def argument(self, name: str) -> Any:
        """One of the command's options."""
        return self.inputs.invocation.arguments.get(name)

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
        sections = (
            "nodes",
            "sources",
            "exposures",
            "groups",
            "metrics",
            "semantic_models",
            "saved_queries",
        )
        graph: dict[str, Any] = {section: {} for section in sections}
        for unique_id, node in project.nodes.items():
            section = "sources" if node.resource_type == SOURCE else "nodes"
            graph[section][unique_id] = copy.deepcopy(node_dict(node, project.parents[unique_id]))
        return graph
