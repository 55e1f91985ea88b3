"""A manifest's nodes as a graph. Cycles are kept as data: they block only the nodes in them."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Collection, Iterable

import networkx as nx

from sqlmagic_models.errors import SqlmagicError
from sqlmagic_models.nodes import REFERABLE, TEST, UNIT_TEST, Manifest, Node, cycle_error


class Dag:
    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.nodes = manifest.nodes
        self._graph: nx.DiGraph[str] = nx.DiGraph()
        self._graph.add_nodes_from(manifest.nodes)
        self._graph.add_edges_from(
            (parent, child)
            for child, parents in manifest.parents.items()
            for parent in parents
            if parent in manifest.nodes
        )

    def parents(self, unique_id: str) -> list[str]:
        return list(self._graph.pred[unique_id])

    def children(self, unique_id: str) -> list[str]:
        return list(self._graph.succ[unique_id])

    def descendants(self, sources: Iterable[str], depth: int | None = None) -> set[str]:
        """With the sources themselves."""
        return _reach(self._graph, sources, depth)

    def ancestors(self, sources: Iterable[str], depth: int | None = None) -> set[str]:
        """With the sources themselves."""
        return _reach(self._graph.reverse(copy=False), sources, depth)

    def problem(self, node: Node) -> SqlmagicError | None:
        return node.problem or self._cycles.get(node.unique_id)

    @functools.cached_property
    def _cycles(self) -> dict[str, SqlmagicError]:
        errors: dict[str, SqlmagicError] = {}
        for component in nx.strongly_connected_components(self._graph):
            start = min(component)
            if len(component) > 1 or self._graph.has_edge(start, start):
                edges = nx.find_cycle(self._graph.subgraph(component).reverse(), start)
                error = cycle_error([self.nodes[edge[0]] for edge in edges])
                errors |= dict.fromkeys(component, error)
        return errors

    def waits(self, selected: Collection[str], *, tests_first: bool) -> dict[str, set[str]]:
        """What each selected node, and each node above one, must wait for.

        With `tests_first`, a node also waits for the selected tests of everything above it.
        """
        relevant = self.ancestors(selected)
        waits = {n: set() if n in self._cycles else set(self.parents(n)) for n in relevant}
        is_unit = {key: self.nodes[key].resource_type == UNIT_TEST for key in selected}
        for test in sorted(selected, key=is_unit.__getitem__) if tests_first else ():
            if self.nodes[test].resource_type == TEST:
                for node in relevant.intersection(self._first_below_all(self.parents(test))):
                    if node not in self._cycles and self.nodes[node].resource_type in REFERABLE:
                        waits[node].add(test)
            elif self.nodes[test].resource_type == UNIT_TEST:  # between a model and its parents
                for model in self.parents(test):
                    waits[test] = set() if model in self._cycles else set(self.parents(model))
                    waits[test] |= {w for w in waits[model] if self.nodes[w].resource_type == TEST}
                    waits[model].add(test)
        return waits

    def _first_below_all(self, parents: list[str]) -> Iterable[str]:
        if len(parents) < 2:
            return self.children(parents[0]) if parents else ()
        below = set.intersection(*(nx.descendants(self._graph, parent) for parent in parents))
        return [node for node in below if below.isdisjoint(self.parents(node))]


def _reach(graph: nx.DiGraph[str], sources: Iterable[str], depth: int | None) -> set[str]:
    layers = nx.bfs_layers(graph, list(sources))
    return set().union(*itertools.islice(layers, None if depth is None else depth + 1))
