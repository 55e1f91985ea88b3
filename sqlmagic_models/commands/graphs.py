"""The verb that draws the project."""

import re
import shlex
from collections.abc import Mapping
from typing import TYPE_CHECKING

from sqlmagic_models.commands.call import Call
from sqlmagic_models.commands.grammar import verb
from sqlmagic_models.commands.invocations import render_as_last_built
from sqlmagic_models.commands.options import SELECTION
from sqlmagic_models.commands.outcomes import Outcome
from sqlmagic_models.core.nodes import REFERABLE, SOURCE
from sqlmagic_models.core.target import Target
from sqlmagic_models.state.build_record import Ancestry, BuiltRecord, record_key
from sqlmagic_models.state.last_results import LastResults

if TYPE_CHECKING:
    from sqlmagic_models.frontends.views.cards import Card
    from sqlmagic_models.frontends.views.graphs import Graph
    from sqlmagic_models.frontends.views.node_states import Badge


class Drawn(Outcome):
    def __init__(self, graph: Graph, marks: Mapping[str, Badge], target: Target, selector: str):
        super().__init__()
        self.graph, self.marks, self.target, self.selector = graph, marks, target, selector

    def value(self) -> Card:
        from sqlmagic_models.frontends.views.cards import graph_card

        title = f"dag {self.selector}".strip()
        return graph_card(title, str(self.target), self.graph, self.marks)

    def text(self) -> str:
        return "\n".join(self.graph.lines(self.marks))


@verb("dag", *SELECTION)
def dag(call: Call) -> Outcome:
    """Draw the graph, with how each node and its tests last fared."""
    from sqlmagic_models.frontends.views.graphs import DRAWN_KINDS, Graph

    render_as_last_built(call, call.dag.nodes.values())
    graph = Graph.of(call.dag.manifest, (node.unique_id for node in call.selected(DRAWN_KINDS)))
    words = [*call.selectors, *(["--exclude", *call["exclude"]] if call["exclude"] else [])]
    words += ["--selector", call["selector"]] if call["selector"] else []
    return Drawn(graph, _marks(call, graph), call.target, " ".join(map(_typed, words)))


def _typed(word: str) -> str:
    """As the selector box must hold it, to be read as the same word again."""
    return shlex.quote(word) if re.search(r"""[\s'"#$\\]""", word) else word


def _marks(call: Call, graph: Graph) -> dict[str, Badge]:
    """From our own records alone: a picture must not wait for the warehouse, or cost anything."""
    from sqlmagic_models.frontends.views.node_states import (
        DONE,
        FAILED,
        STALE,
        STATES,
        UNRUN,
        Badge,
        mark_of,
    )

    dag, record = call.dag, BuiltRecord(call.workspace.root, call.target)
    last_results = LastResults(call.workspace.root, call.target).read()
    last = {key: mark_of(verdict.status, verdict.seconds) for key, verdict in last_results.items()}
    broken = {key for key, node in dag.nodes.items() if dag.problem(node)}
    blocked, entries = dag.descendants(broken), record.read()
    sound = (node for node in graph.nodes if node.unique_id not in blocked)
    stale = record.out_of_date(Ancestry.of(call.inputs, sound)) if entries else set()
    unrun = Badge(UNRUN, STATES[UNRUN][1])
    marks = {test: last.get(test, unrun) for tests in graph.tests for test in tests}
    for node in graph.nodes:
        key, mark = node.unique_id, last.get(node.unique_id)
        if node.resource_type in REFERABLE and node.has_relation:
            is_built = record_key(node) in entries
            mark = mark or (Badge(DONE, "built") if is_built else unrun)
            if is_built and key in stale and mark.state != FAILED:
                mark = Badge(STALE, STATES[STALE][1])
        elif node.resource_type != SOURCE:  # never built, so an old failure would never clear
            mark = None
        marks |= {key: mark} if mark else {}
    return marks | dict.fromkeys(broken, Badge(FAILED, "broken"))
