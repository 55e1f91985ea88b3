"""The service that traces columns through the project."""

from collections import Counter
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

from sqlmagic_models.core.errors import SqlmagicError, suggest
from sqlmagic_models.core.nodes import REFERABLE, SOURCE, Node, Ref
from sqlmagic_models.services.outcomes import Listing
from sqlmagic_models.services.selection import node_named
from sqlmagic_models.services.task import Task

if TYPE_CHECKING:  # That module loads sqlglot, which is slow.
    from sqlmagic_models.services.insight.lineage import Link


@dataclass(frozen=True, kw_only=True)
class LineageRequest:
    # NAME or NAME.COLUMN.
    name: str
    upstream: bool = False
    downstream: bool = False


def lineage(task: Task, request: LineageRequest) -> Listing[Link]:
    """Where the columns of a model, seed or source come from, and where they go."""
    from sqlmagic_models.services.insight.lineage import UNKNOWN, Link

    node, column = _node_and_column(task, request.name)
    both = request.upstream == request.downstream
    links = links_of(
        task, node, column, upstream=both or request.upstream, downstream=both or request.downstream
    )
    counts = Counter(link.direction for link in links if link.how != UNKNOWN)
    tally = ", ".join(f"{count:,} {direction}" for direction, count in counts.items())
    unknown = len(links) - counts.total()
    doubts = f" Could not tell for {unknown:,}: see where `how` is unknown." if unknown else ""
    task.say(f"Links of {request.name} on {task.target}: {tally or 'none'}.{doubts}")
    names = [each.name for each in fields(Link)]
    return Listing(names, links, list(map(str, links)))


def links_of(
    task: Task, node: Node, column: str, *, upstream: bool, downstream: bool
) -> list[Link]:
    """With no `column`, the links of all the node's columns."""
    from sqlmagic_models.services.insight.lineage import Lineage

    if problem := task.dag.problem(node):
        raise problem.at()
    traced = Lineage(task.runtime, task.dag)
    columns = [traced.column_named(node, column)] if column else list(traced.columns(node))
    return [
        *(traced.upstream(node, columns) if upstream else ()),
        *(traced.downstream(node, columns) if downstream else ()),
    ]


def _node_and_column(task: Task, text: str) -> tuple[Node, str]:
    """The longest start of `text` that names a node, and the rest."""
    named: dict[str, Node] = {}
    for node in task.dag.nodes.values():
        if node.resource_type == SOURCE:
            named |= {node.label: node, node.label.removeprefix("source:"): node}
    for node in task.dag.nodes.values():
        if node.resource_type in REFERABLE:
            named |= {node.label: node, f"{node.package}.{node.label}": node}
    parts = text.split(".")
    for length in range(len(parts), 1, -1):
        if found := named.get(".".join(parts[:length])):
            return found, ".".join(parts[length:])
    try:
        found = node_named(task, Ref(parts[0]))
    except SqlmagicError as error:
        raise error.changed(hint=error.hint or suggest(text, named)) from None
    return task.dag.nodes.get(found.unique_id, found), ".".join(parts[1:])
