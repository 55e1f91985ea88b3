"""The service behind `ls`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlmagic_models.core.environment import environment_secrets
from sqlmagic_models.core.events import Redactor
from sqlmagic_models.core.nodes import (
    ANALYSIS,
    EXPOSURE,
    REFERABLE,
    SEMANTIC,
    SOURCE,
    TEST,
    UNIT_TEST,
    Node,
)
from sqlmagic_models.core.wording import counted
from sqlmagic_models.parsing.node_dicts import node_dict
from sqlmagic_models.services.outcomes import NodeListing
from sqlmagic_models.services.selection import Selection, selected
from sqlmagic_models.services.task import Task

_JSON_KEYS = (
    "name",
    "resource_type",
    "package_name",
    "original_file_path",
    "unique_id",
    "alias",
    "source_name",
    "config",
    "tags",
    "depends_on",
)


@dataclass(frozen=True, kw_only=True)
class ListRequest(Selection):
    # How the shell prints each node, and which keys its JSON has.
    output: str = "selector"
    output_keys: Sequence[str] = ()


class NodeRow(NamedTuple):
    name: str
    resource_type: str
    materialized: str
    relation: str
    tags: list[str]
    path: str
    problem: str
    unique_id: str


def ls(task: Task, request: ListRequest) -> NodeListing[NodeRow]:
    """List nodes."""
    kinds = [
        *REFERABLE,
        SOURCE,
        TEST,
        UNIT_TEST,
        EXPOSURE,
        *SEMANTIC,
        *[ANALYSIS] * bool(request.resource_type),
    ]
    target, dag, redact = task.target, task.dag, Redactor(environment_secrets())
    nodes = sorted(selected(task, request, kinds), key=lambda node: node.unique_id)
    rows = [
        NodeRow(
            name=node.label,
            resource_type=node.resource_type,
            materialized=node.config.get("materialized", ""),
            relation=redact(str(node.relation)) if node.has_relation else "",
            tags=list(node.tags),
            path=node.file,
            problem=redact(problem.message) if (problem := dag.problem(node)) else "",
            unique_id=node.unique_id,
        )
        for node in nodes
    ]
    task.say(f"{counted(len(nodes), 'node')}, for {target}.")
    lines = [_line(task, request, node, redact) for node in nodes] if task.frontend.is_shell else ()
    return NodeListing(NodeRow._fields, rows, lines)


def _line(task: Task, request: ListRequest, node: Node, redact: Redactor) -> str:
    if request.output == "json":
        described: dict[str, Any] = node_dict(node, task.dag.manifest.parents[node.unique_id])
        keys = " ".join(request.output_keys).split() or _JSON_KEYS
        return json.dumps(
            {key: redact.within(described[key]) for key in keys if key in described}, default=str
        )
    if request.output == "path":
        return node.original_file_path
    if request.output == "name":
        return node.label.rpartition(":")[2]
    if node.resource_type == SOURCE:
        return f"source:{node.package}.{node.fqn[-2]}.{node.name}"
    if node.resource_type in (EXPOSURE, UNIT_TEST, *SEMANTIC):
        return f"{node.resource_type}:{node.package}.{node.unique_id.rpartition('.')[2]}"
    return ".".join(node.fqn)
