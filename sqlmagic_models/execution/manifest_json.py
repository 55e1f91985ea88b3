"""What manifest.json holds."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sqlmagic_models.nodes import SEED, Manifest
from sqlmagic_models.parsing.docs import Doc, package_docs
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.macros import all_macros
from sqlmagic_models.parsing.manifest import manifest
from sqlmagic_models.parsing.named_selectors import named_selectors
from sqlmagic_models.parsing.node_dicts import node_dict
from sqlmagic_models.parsing.packages import package_folders
from sqlmagic_models.parsing.profiles import public_target
from sqlmagic_models.parsing.sections import NODE_SECTIONS, UNREAD_SECTIONS, section
from sqlmagic_models.templating.helpers import md5
from sqlmagic_models.templating.macro import Macro

Entries = Iterable[tuple[str, Any]]


@dataclass(frozen=True)
class Contents:
    """Values from the cache, which another thread can write out while the cache moves on."""

    manifest: Manifest
    macros: list[Macro]
    docs: dict[str, Doc]
    selectors: dict[str, dict[str, Any]]
    folders: dict[str, str]
    warehouse: str

    def metadata(self) -> dict[str, Any]:
        name = self.manifest.name
        return {"project_name": name, "project_id": md5(name), "adapter_type": self.warehouse}

    def sections(self, compiled: Mapping[str, Mapping[str, Any]]) -> dict[str, Entries]:
        """`compiled` has the fields that a node gains by being compiled."""
        project = self.manifest
        sections: dict[str, Entries] = {
            name: section(project, name) for name in (*NODE_SECTIONS, "groups", *UNREAD_SECTIONS)
        }
        sections["nodes"] = (
            (key, node if node["resource_type"] == SEED else {**node, **compiled.get(key, {})})
            for key, node in sections["nodes"]
        )
        children = _grouped((p, child) for child, above in project.parents.items() for p in above)
        members = ((node.config.get("group"), key) for key, node in project.nodes.items())
        return sections | {
            "macros": self._macros(),
            "docs": ((key, _doc_dict(key, doc)) for key, doc in self.docs.items()),
            "selectors": self.selectors.items(),
            "disabled": _grouped((n.unique_id, node_dict(n)) for n in project.disabled).items(),
            "parent_map": project.parents.items(),
            "child_map": ((key, children.get(key, [])) for key in project.nodes),
            "group_map": _grouped(member for member in members if member[0]).items(),
        }

    def _macros(self) -> Iterator[tuple[str, dict[str, Any]]]:
        by_name = _grouped((re.sub(r"^[a-z]+__", "", m.name), m.unique_id) for m in self.macros)
        for macro in self.macros:
            path = macro.file.removeprefix(self.folders[macro.package] + "/")
            # By name alone, so it may list too many, which for `state:modified` is the safe side.
            words = dict.fromkeys(re.findall(r"""(\w+)(?:\s*\(|['"])""", macro.text))
            called = [
                key for word in words for key in by_name.get(word, ()) if key != macro.unique_id
            ]
            yield (
                macro.unique_id,
                {
                    "name": macro.name,
                    "resource_type": "macro",
                    "package_name": macro.package,
                    "path": path,
                    "original_file_path": path,
                    "unique_id": macro.unique_id,
                    "macro_sql": macro.text.join(macro.margins),
                    "depends_on": {"macros": called},
                },
            )


def project_contents(inputs: Inputs) -> Contents:
    folders = package_folders(inputs)
    docs = {
        f"doc.{package}.{name}": doc
        for package in folders
        for name, doc in package_docs(inputs, package).items()
        if isinstance(doc, Doc)
    }
    warehouse = public_target(inputs)["type"]
    return Contents(
        manifest(inputs), all_macros(inputs), docs, named_selectors(inputs), folders, warehouse
    )


def _grouped(pairs: Iterable[tuple[Any, Any]]) -> dict[str, list[Any]]:
    groups: dict[str, list[Any]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups


def _doc_dict(unique_id: str, doc: Doc) -> dict[str, Any]:
    return {
        "name": unique_id.rpartition(".")[2],
        "resource_type": "doc",
        "package_name": doc.file.package,
        "path": doc.file.path,
        "original_file_path": doc.file.original_file_path,
        "unique_id": unique_id,
        "block_contents": doc.text,
    }
