"""A manifest in the sections that dbt gives it, for `graph` and for manifest.json."""

from typing import Any, NamedTuple

from sqlmagic_models.core.nodes import NODE_SECTIONS, OWN_SECTIONS, Manifest, Node
from sqlmagic_models.parsing.node_dicts import node_dict


class Member(NamedTuple):
    node: Node
    parents: tuple[str, ...]
    is_idle: bool

    def described(self) -> dict[str, Any]:
        described = node_dict(self.node, self.parents)
        if self.is_idle:
            described["config"] = self.node.config | {"enabled": False}
        return described


def members(manifest: Manifest) -> dict[str, dict[str, Member]]:
    """By section, and then by unique id."""
    found: dict[str, dict[str, Member]] = {name: {} for name in NODE_SECTIONS}
    active = (Member(node, manifest.parents[key], False) for key, node in manifest.nodes.items())
    for member in (*active, *(Member(*idle, True) for idle in manifest.idle_tests)):
        found[OWN_SECTIONS.get(member.node.resource_type, "nodes")][member.node.unique_id] = member
    return found


def other_sections(manifest: Manifest) -> dict[str, dict[str, Any]]:
    return {"groups": manifest.groups, "functions": {}}
