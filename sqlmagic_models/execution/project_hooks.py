"""on-run-start and on-run-end."""

import copy
from collections.abc import Sequence
from typing import Any

from sqlmagic_models.core.nodes import OPERATION, REFERABLE, Node
from sqlmagic_models.core.results import SUCCESS, NodeResult
from sqlmagic_models.execution.artifacts import result_dict
from sqlmagic_models.parsing.file_nodes import hook_nodes
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.manifest import HOOK_TIMES
from sqlmagic_models.parsing.node_dicts import node_dict
from sqlmagic_models.parsing.packages import package_folders


class _Record(dict[str, Any]):
    """In dbt these are objects, which packages turn into dictionaries."""

    def to_dict(self, **_: object) -> dict[str, Any]:
        return dict(self)


def _record(result: NodeResult) -> _Record:
    node = _Record(copy.deepcopy(node_dict(result.node)), compiled_code=result.compiled_code)
    record = _Record(result_dict(result), node=node)
    record["timing"] = list(map(_Record, record["timing"]))
    return record


def project_hooks(inputs: Inputs) -> list[list[Node]]:
    """Those for the start, and those for the end. Packages come before the root project."""
    root, *packages = package_folders(inputs)
    return [
        [
            hook
            for package in (*sorted(packages), root)
            for hook in hook_nodes(inputs, package, when)
        ]
        for when in HOOK_TIMES
    ]


def end_of_run_names(results: Sequence[NodeResult]) -> dict[str, Any]:
    built = (r.node for r in results if r.status == SUCCESS and r.node.resource_type in REFERABLE)
    places = list(dict.fromkeys((node.relation.database, node.relation.schema) for node in built))
    return {
        "results": [
            _record(result) for result in results if result.node.resource_type != OPERATION
        ],
        "schemas": list(dict.fromkeys(schema for _, schema in places)),
        "database_schemas": places,
    }
