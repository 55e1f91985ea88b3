"""`--add-package`: an edit of packages.yml that leaves every other byte as it is."""

from typing import Any

from sqlmagic_models.services.authoring.yaml_edits import edited, values_of
from sqlmagic_models.services.deps.requirements import GIT, HUB, LOCAL


def entry_for(argument: str, source: str) -> dict[str, Any]:
    """Make a packages.yml entry from `NAME@VERSION`. A git URL may hold an `@` of its own."""
    kind = HUB if source == "hub" else source
    name, at, version = argument.rpartition("@")
    is_in_address = ":" in version or ("://" in name and "/" not in name.partition("://")[2])
    if kind == LOCAL or not at or is_in_address:
        return {kind: argument}
    if kind == GIT:
        return {GIT: name, "revision": version}
    return {HUB: name, "version": version.split(",") if "," in version else version}


def with_entry(text: str, file: str, entry: dict[str, Any]) -> str:
    """Add `entry` to the text, or update the existing entry for the same package."""
    document = values_of(text, file)
    entries = document["packages"] = document.get("packages") or []
    kind, source = next(iter(entry.items()))
    if same := next((old for old in entries if old.get(kind) == source), None):
        same.update(entry)
    else:
        entries.append(entry)
    return edited(text, document, file)
