"""Groups a manifest's nodes into dbt's sections, for `graph` and for manifest.json."""

from typing import Any, NamedTuple

from sqlmagic_models.core.nodes import NODE_SECTIONS, OWN_SECTIONS, Manifest, Node
from sqlmagic_models.parsing.node_dicts import node_dict


class ManifestEntry(NamedTuple):
    node: Node
    parents: tuple[str, ...]
    is_inactive: bool

    def described(self) -> dict[str, Any]:
        described = node_dict(self.node, self.parents)
        if self.is_inactive:
            described["config"] = self.node.config | {"enabled": False}
        return described


def node_sections(manifest: Manifest) -> dict[str, dict[str, ManifestEntry]]:
    """Return the nodes by section, and then by unique id."""
    found: dict[str, dict[str, ManifestEntry]] = {name: {} for name in NODE_SECTIONS}
    active = (
        ManifestEntry(node, manifest.parents[key], False) for key, node in manifest.nodes.items()
    )
    for entry in (*active, *(ManifestEntry(*test, True) for test in manifest.inactive_tests)):
        found[OWN_SECTIONS.get(entry.node.resource_type, "nodes")][entry.node.unique_id] = entry
    return found


def other_sections(manifest: Manifest) -> dict[str, dict[str, Any]]:
    return {"groups": manifest.groups, "functions": {}}
