"""The service that lists what is behind."""

from collections import Counter
from typing import NamedTuple

from sqlmagic_models.core.nodes import REFERABLE
from sqlmagic_models.services.earlier_runs import use_command_of_last_build
from sqlmagic_models.services.insight.status import BROKEN, outdated_nodes
from sqlmagic_models.services.outcomes import Listing
from sqlmagic_models.services.selection import Selection, selected
from sqlmagic_models.services.task import Task


class StatusRow(NamedTuple):
    name: str
    resource_type: str
    status: str
    why: str
    unique_id: str


def status(task: Task, request: Selection) -> Listing[StatusRow]:
    """List what is unbuilt, edited or out of date, and why."""
    use_command_of_last_build(task, task.dag.nodes.values())
    nodes = {node.unique_id: node for node in selected(task, request, REFERABLE)}
    rows = [
        StatusRow(
            name=nodes[key].label,
            resource_type=nodes[key].resource_type,
            status=behind.status,
            why="; ".join(behind.reasons),
            unique_id=key,
        )
        for key, behind in outdated_nodes(task.runtime, task.dag, list(nodes.values())).items()
        if behind.status == BROKEN or not nodes[key].is_ephemeral
    ]
    counts = Counter(row.status for row in rows)
    behind = {row.unique_id for row in rows}
    counts["up to date"] = sum(n.has_relation and key not in behind for key, n in nodes.items())
    summary = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)
    task.say(f"On {task.target}: {summary or 'nothing to build'}.")
    lines = [f"{row.name}: {row.status} ({row.why})" for row in rows]
    return Listing(StatusRow._fields, rows, lines)
