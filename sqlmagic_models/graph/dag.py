"""The graph of a manifest's nodes. A cycle blocks only the nodes in it, so it does not raise."""

import functools
import graphlib
from collections.abc import Collection, Iterable, Mapping

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.nodes import REFERABLE, TEST, UNIT_TEST, Manifest, Node, cycle_error


class Dag:
    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.nodes = nodes = manifest.nodes
        self._parents = {key: [p for p in manifest.parents[key] if p in nodes] for key in nodes}
        self._children: dict[str, list[str]] = {key: [] for key in nodes}
        for child, parents in self._parents.items():
            for parent in parents:
                self._children[parent].append(child)

    def parents(self, unique_id: str) -> list[str]:
        return list(self._parents[unique_id])

    def children(self, unique_id: str) -> list[str]:
        return list(self._children[unique_id])

    def descendants(self, sources: Iterable[str], depth: int | None = None) -> set[str]:
        """Return these nodes and their descendants."""
        return _reach(self._children, sources, depth)

    def ancestors(self, sources: Iterable[str], depth: int | None = None) -> set[str]:
        """Return these nodes and their ancestors."""
        return _reach(self._parents, sources, depth)

    def problem(self, node: Node) -> SqlmagicError | None:
        return node.problem or self._cycles.get(node.unique_id)

    @functools.cached_property
    def _cycles(self) -> dict[str, SqlmagicError]:
        inner = {key: parents for key, parents in self._parents.items() if self._children[key]}
        try:
            graphlib.TopologicalSorter(inner).prepare()
        except graphlib.CycleError:
            return self._find_cycles()
        return {}

    def _find_cycles(self) -> dict[str, SqlmagicError]:
        import networkx as nx  # slow to load

        reads: nx.DiGraph[str] = nx.DiGraph()
        reads.add_edges_from((key, p) for key, parents in self._parents.items() for p in parents)
        errors: dict[str, SqlmagicError] = {}
        for component in nx.strongly_connected_components(reads):
            start = min(component)
            if len(component) > 1 or reads.has_edge(start, start):
                edges = nx.find_cycle(reads.subgraph(component), start)
                error = cycle_error([self.nodes[edge[0]] for edge in edges])
                errors |= dict.fromkeys(component, error)
        return errors

    def waits(self, selected: Collection[str], *, tests_first: bool) -> dict[str, set[str]]:
        """Return what each selected node, and each of their ancestors, must wait for.

        With `tests_first`, as in `dbt build`, a node also waits for the selected tests of its
        ancestors.
        """
        relevant = self.ancestors(selected)
        waits = {n: set() if n in self._cycles else set(self.parents(n)) for n in relevant}
        is_unit = {key: self.nodes[key].resource_type == UNIT_TEST for key in selected}
        for test in sorted(selected, key=is_unit.__getitem__) if tests_first else ():
            if self.nodes[test].resource_type == TEST:
                for node in relevant.intersection(self._first_below_all(self.parents(test))):
                    if node not in self._cycles and self.nodes[node].resource_type in REFERABLE:
                        waits[node].add(test)
            elif self.nodes[test].resource_type == UNIT_TEST:  # It runs just before its model.
                for model in self.parents(test):
                    waits[test] = set() if model in self._cycles else set(self.parents(model))
                    waits[test] |= {w for w in waits[model] if self.nodes[w].resource_type == TEST}
                    waits[model].add(test)
        return waits

    def _first_below_all(self, parents: list[str]) -> Iterable[str]:
        """Return the nearest nodes that descend from every one of `parents`."""
        if len(parents) < 2:
            return self.children(parents[0]) if parents else ()
        below = set.intersection(*(self.descendants(self._children[parent]) for parent in parents))
        return [node for node in below if below.isdisjoint(self._parents[node])]


def _reach(edges: Mapping[str, list[str]], sources: Iterable[str], depth: int | None) -> set[str]:
    reached = set(sources)
    layer = reached
    for _ in range(len(edges) if depth is None else depth):
        if not (layer := {other for key in layer for other in edges[key]} - reached):
            break
        reached |= layer
    return reached
