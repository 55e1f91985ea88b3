"""Part of a project as a graph to draw. Tests are not nodes in it, but badges on what they test."""

import posixpath
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from sqlmagic_models.core.nodes import EXPOSURE, REFERABLE, SOURCE, Manifest, Node
from sqlmagic_models.core.wording import counted
from sqlmagic_models.frontends.views.node_states import (
    DONE,
    FAILED,
    ICONS,
    STALE,
    STATES,
    UNRUN,
    WARNED,
    Badge,
    icon_of,
    kind_of,
    mark_of,
)
from sqlmagic_models.services.outcomes import ProjectGraph
from sqlmagic_models.services.project_graph import DRAWN_KINDS, tests_by_subject

_NO_MARK = Badge("")


def name_of(node: Node) -> str:
    """A node's name without its resource type, which its icon already shows."""
    return node.label.removeprefix(f"{node.resource_type}:")


def folder_of(node: Node) -> str:
    if node.resource_type == SOURCE:
        return f"sources/{node.fqn[-2]}"
    return "exposures" if node.resource_type == EXPOSURE else posixpath.dirname(node.file)


@dataclass(frozen=True)
class Graph:
    nodes: list[Node]
    # By position in `nodes`.
    parents: list[list[int]]
    tests: list[list[str]]

    @classmethod
    def of(cls, manifest: Manifest, keys: Iterable[str]) -> Graph:
        chosen = (manifest.nodes[key] for key in keys if key in manifest.nodes)
        nodes = [node for node in chosen if node.resource_type in DRAWN_KINDS]
        places = {node.unique_id: place for place, node in enumerate(nodes)}
        tests = tests_by_subject(manifest)
        return cls(
            nodes,
            [
                [places[p] for p in dict.fromkeys(manifest.parents[k]) if p in places]
                for k in places
            ],
            [[test.unique_id for test in tests.get(key, ())] for key in places],
        )

    @classmethod
    def of_run(cls, manifest: Manifest, keys: Collection[str]) -> Graph | None:
        """A run's nodes and the ephemeral models between them, or None if they have no edge."""
        found, pending = dict.fromkeys(keys), list(keys)
        while pending:
            for parent in manifest.parents.get(pending.pop(), ()):
                node = manifest.nodes.get(parent)
                if node and node.is_ephemeral and parent not in found:
                    found[parent] = None
                    pending.append(parent)
        graph = cls.of(manifest, found)
        is_several = sum(not node.is_ephemeral for node in graph.nodes) > 1
        return graph if is_several and any(graph.parents) else None

    @property
    def data(self) -> dict[str, Any]:
        """The `GraphData` of web/src/graph/graph.ts."""
        nodes = [
            [node.unique_id, name_of(node), kind, icon_of(kind), folder_of(node), parents]
            for node, parents in zip(self.nodes, self.parents, strict=True)
            for kind in [kind_of(node)]
        ]
        return {"nodes": nodes, "states": dict(STATES), "icons": dict(ICONS)}

    def badges(self, marks: Mapping[str, Badge]) -> list[tuple[str, str, str, str]]:
        """For each node, its own mark and then that of its tests."""
        return [
            (*marks.get(node.unique_id, _NO_MARK), *_of_tests(tests, marks))
            for node, tests in zip(self.nodes, self.tests, strict=True)
        ]

    def lines(self, marks: Mapping[str, Badge]) -> list[str]:
        """The graph as text: a line for each node, with the nodes that it reads."""
        lines = []
        for node, parents, (state, _, _, tests) in zip(
            self.nodes, self.parents, self.badges(marks), strict=True
        ):
            facts = ", ".join(filter(None, [kind_of(node), state and STATES[state][1], tests]))
            reads = ", ".join(self.nodes[parent].label for parent in parents)
            lines.append(f"{node.label} ({facts}){' <- ' if reads else ''}{reads}")
        return lines


@dataclass
class Drawn:
    """What `dag` shows: a graph, with a badge for each node and test."""

    graph: Graph
    marks: Mapping[str, Badge]
    target: str
    selector: str

    @classmethod
    def of(cls, found: ProjectGraph) -> Drawn:
        graph = Graph.of(found.manifest, found.chosen)
        return cls(graph, _marks(found, graph), str(found.target), found.selector)


def _marks(found: ProjectGraph, graph: Graph) -> dict[str, Badge]:
    last = {key: mark_of(each.status, each.seconds) for key, each in found.last_results.items()}
    unrun = Badge(UNRUN, STATES[UNRUN][1])
    marks = {test: last.get(test, unrun) for tests in graph.tests for test in tests}
    for node in graph.nodes:
        key, mark = node.unique_id, last.get(node.unique_id)
        if node.resource_type in REFERABLE and node.has_relation:
            is_built = key in found.built
            mark = mark or (Badge(DONE, "built") if is_built else unrun)
            if is_built and key in found.stale and mark.state != FAILED:
                mark = Badge(STALE, STATES[STALE][1])
        elif node.resource_type != SOURCE:  # never built, so an old failure would never clear
            mark = None
        marks |= {key: mark} if mark else {}
    return marks | dict.fromkeys(found.broken, Badge(FAILED, "broken"))


def _of_tests(tests: list[str], marks: Mapping[str, Badge]) -> Badge:
    states = [marks[test].state for test in tests if test in marks]
    if not states:
        return _NO_MARK
    state = next(state for state in STATES if state in states)
    if state in (FAILED, WARNED):
        return Badge(
            state, f"{STATES[state][0]} {states.count(state)} of {counted(len(states), 'test')}"
        )
    if state == DONE:
        return Badge(DONE, f"{STATES[DONE][0]} {counted(len(states), 'test')}")
    return Badge(UNRUN, counted(len(states), "test"))
