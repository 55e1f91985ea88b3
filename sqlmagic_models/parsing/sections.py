"""A manifest in the sections that dbt gives it, for `graph` and for manifest.json."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from sqlmagic_models.nodes import EXPOSURE, SOURCE, UNIT_TEST, Manifest
from sqlmagic_models.parsing.node_dicts import node_dict

_OWN_SECTIONS = {SOURCE: "sources", EXPOSURE: "exposures", UNIT_TEST: "unit_tests"}
NODE_SECTIONS = ("nodes", *_OWN_SECTIONS.values())
# Parsing reads past these, so they are always empty.
UNREAD_SECTIONS = ("metrics", "saved_queries", "semantic_models", "functions")


def section(manifest: Manifest, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    if name == "groups":
        yield from manifest.groups.items()
    for unique_id, node in manifest.nodes.items():
        if _OWN_SECTIONS.get(node.resource_type, "nodes") == name:
            yield unique_id, node_dict(node, manifest.parents[unique_id])
    for test, parents in manifest.idle_tests:
        if _OWN_SECTIONS.get(test.resource_type, "nodes") == name:
            yield (
                test.unique_id,
                node_dict(test, parents) | {"config": test.config | {"enabled": False}},
            )
