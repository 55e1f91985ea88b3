"""Writes the contents of manifest.json."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sqlmagic_models.core.json_text import to_json
from sqlmagic_models.core.memo import same
from sqlmagic_models.core.nodes import SEED, Manifest
from sqlmagic_models.parsing.docs_blocks import Doc, package_docs
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.macros import all_macros
from sqlmagic_models.parsing.manifest import manifest
from sqlmagic_models.parsing.manifest_sections import ManifestEntry, node_sections, other_sections
from sqlmagic_models.parsing.named_selectors import named_selectors
from sqlmagic_models.parsing.node_dicts import node_dict
from sqlmagic_models.parsing.packages import package_folders
from sqlmagic_models.parsing.profiles import public_target
from sqlmagic_models.templating.helpers import md5
from sqlmagic_models.templating.macro import Macro

# This caches parts of the manifest by name: the value, and the JSON that was made from it.
Encoded = dict[str, tuple[Any, bytes]]


@dataclass(frozen=True)
class Contents:
    """The values that manifest.json needs. Another thread can write them while parsing goes on."""

    manifest: Manifest
    macros: list[Macro]
    docs: dict[str, Doc]
    selectors: dict[str, dict[str, Any]]
    folders: dict[str, str]
    warehouse: str

    def json(
        self, metadata: Mapping[str, Any], compiled: Mapping[str, Mapping[str, Any]], known: Encoded
    ) -> bytes:
        """Encode the manifest, reusing and updating the parts in `known`.

        `compiled` has the fields that nodes gain when they are compiled. Nodes are encoded one at a
        time, because one large call would hold the GIL and so delay the next cell.
        """
        project, before = self.manifest, known.copy()
        known.clear()

        def part(name: str, value: Any, describe: Callable[[Any], Any]) -> bytes:
            old = before.get(name)
            known[name] = old if old and same(old[0], value) else (value, to_json(describe(value)))
            return known[name][1]

        def entry(key: str, item: ManifestEntry) -> bytes:
            text = part(key, item, ManifestEntry.described)
            if key in compiled and item.node.resource_type != SEED:
                return b"%b,%b" % (text[:-1], to_json(compiled[key])[1:])
            return text

        name = project.name
        about = {"project_name": name, "project_id": md5(name), "adapter_type": self.warehouse}
        sections = {
            "metadata": to_json({**metadata, **about}),
            **{
                section: _object({key: entry(key, item) for key, item in found.items()})
                for section, found in node_sections(project).items()
            },
            "macros": part("macros", self.macros, lambda _: dict(self._macros())),
        }
        return _object(sections | {key: to_json(value) for key, value in self._rest().items()})

    def _rest(self) -> dict[str, Any]:
        project = self.manifest
        children = _grouped((p, child) for child, above in project.parents.items() for p in above)
        grouped = ((node.config.get("group"), key) for key, node in project.nodes.items())
        return other_sections(project) | {
            "docs": {key: _doc_dict(key, doc) for key, doc in self.docs.items()},
            "selectors": self.selectors,
            "disabled": _grouped((node.unique_id, node_dict(node)) for node in project.disabled),
            "parent_map": project.parents,
            "child_map": {key: children.get(key, []) for key in project.nodes},
            "group_map": _grouped(item for item in grouped if item[0]),
        }

    def _macros(self) -> Iterator[tuple[str, dict[str, Any]]]:
        by_name = _grouped((re.sub(r"^[a-z]+__", "", m.name), m.unique_id) for m in self.macros)
        for macro in self.macros:
            path = macro.file.removeprefix(self.folders[macro.package] + "/")
            # Matching by name alone may list too many macros. For `state:modified`, that is the
            # safe side.
            words = dict.fromkeys(re.findall(r"""(\w+)(?:\s*\(|['"])""", macro.text))
            called = [
                key for word in words for key in by_name.get(word, ()) if key != macro.unique_id
            ]
            described = {
                "name": macro.name,
                "resource_type": "macro",
                "package_name": macro.package,
                "path": path,
                "original_file_path": path,
                "unique_id": macro.unique_id,
                "macro_sql": macro.text.join(macro.margins),
                "depends_on": {"macros": called},
            }
            yield macro.unique_id, described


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


def _object(entries: Mapping[str, bytes]) -> bytes:
    pieces = [piece for key, text in entries.items() for piece in (b",", to_json(key), b":", text)]
    return b"".join([b"{", *pieces[1:], b"}"])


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
