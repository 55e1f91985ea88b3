"""Which version of each node we last built on a target, and so what is out of date.

A node's signature covers its own fingerprint and the signatures of its parents, so an edit
reaches everything below it. The record is disposable: without it, what exists counts as current.
"""

from __future__ import annotations

import graphlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from sqlmagic_models.nodes import SNAPSHOT, Node, cycle_error
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.node_scope import digest
from sqlmagic_models.parsing.references import links
from sqlmagic_models.storage import STATE_FOLDER, locked_state, write_atomically
from sqlmagic_models.target import Target

OUT_OF_DATE = "out of date"


@dataclass(frozen=True, slots=True)
class Ancestry:
    """Some nodes and all above them, parents first."""

    nodes: dict[str, Node]
    parents: dict[str, tuple[str, ...]]

    @classmethod
    def of(cls, inputs: Inputs, start: Iterable[Node]) -> Ancestry:
        pending = list(start)
        nodes = {node.unique_id: node for node in pending}
        parents = {}
        while pending:
            node = pending.pop()
            above = links(inputs, node).parents
            parents[node.unique_id] = tuple(parent.unique_id for parent in above)
            pending += [parent for parent in above if parent.unique_id not in nodes]
            nodes |= {parent.unique_id: parent for parent in above}
        try:
            order = list(graphlib.TopologicalSorter(parents).static_order())
        except graphlib.CycleError as error:
            raise cycle_error([nodes[key] for key in error.args[1][:0:-1]]) from None
        return cls({key: nodes[key] for key in order}, parents)


class BuiltRecord:
    def __init__(self, root: Path, target: Target) -> None:
        place = [target.settings.get(field) for field in ("type", "path", "host", "port")]
        self._root = root
        self._path = root / STATE_FOLDER / "built" / f"{digest(place)}.json"

    def read(self) -> dict[str, str]:
        """The signature that each relation was built from."""
        try:
            record = json.loads(self._path.read_bytes())
        except (OSError, ValueError):
            return {}
        return record if isinstance(record, dict) else {}

    def update(self, signatures: Mapping[str, str]) -> None:
        with locked_state(self._root):
            content = json.dumps(self.read() | dict(signatures))
            write_atomically(self._path, content.encode(), durable=False)

    def note_built(self, ancestry: Ancestry, built: Mapping[str, bool]) -> None:
        """`built` says of each node whether it was built with all its rows."""
        recorded = self.read()
        held: dict[str, str] = {}
        for key, node in ancestry.nodes.items():
            signature = _signature(node, (held[parent] for parent in ancestry.parents[key]))
            if key in built:
                held[key] = signature if built[key] else OUT_OF_DATE
            else:
                held[key] = recorded.get(_key(node), signature)
        self.update({_key(ancestry.nodes[key]): held[key] for key in built})

    def note_edited(self, node: Node) -> None:
        """For a table that someone else built, which nothing would otherwise show to be behind."""
        if _key(node) and _key(node) not in self.read():
            self.update({_key(node): OUT_OF_DATE})

    def out_of_date(self, ancestry: Ancestry) -> set[str]:
        recorded = self.read()
        wanted: dict[str, str] = {}
        stale: set[str] = set()
        for key, node in ancestry.nodes.items():
            parents = ancestry.parents[key]
            wanted[key] = _signature(node, (wanted[parent] for parent in parents))
            if _key(node) in recorded:
                if recorded[_key(node)] != wanted[key]:
                    stale.add(key)
            elif node.resource_type != SNAPSHOT and not stale.isdisjoint(parents):
                stale.add(key)
        return stale


def _key(node: Node) -> str:
    is_built = node.has_relation and node.resource_type != "source"
    return digest(node.relation.render()) if is_built else ""


def _signature(node: Node, parents: Iterable[str]) -> str:
    # A snapshot holds history, which no edit above it makes wrong.
    return digest(node.fingerprint, [] if node.resource_type == SNAPSHOT else list(parents))
