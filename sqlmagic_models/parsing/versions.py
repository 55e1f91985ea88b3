"""A versioned model's YAML entry, unfolded into one entry for each version."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from sqlmagic_models.nodes import version_order


def model_versions(model: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each version's entry, with the name of the file that should define it."""
    numbers = [version["v"] for version in model["versions"]]
    latest = model.get("latest_version", max(numbers, key=version_order))
    shared = {key: value for key, value in model.items() if key != "versions"}
    for version in model["versions"]:
        entry = shared | version | {"latest_version": latest}
        entry["config"] = (model.get("config") or {}) | (version.get("config") or {})
        entry["columns"] = _columns(model.get("columns") or [], version.get("columns") or [])
        yield str(version.get("defined_in") or f"{model['name']}_v{version['v']}"), entry


def _columns(shared: list[dict[str, Any]], own: list[dict[str, Any]]) -> list[dict[str, Any]]:
    rule = next((item for item in own if "name" not in item), {})
    include, exclude = rule.get("include", "all"), rule.get("exclude") or ()
    kept = [
        column
        for column in shared
        if (include in ("all", "*") or column["name"] in include) and column["name"] not in exclude
    ]
    return list({column["name"]: column for column in (*kept, *own) if "name" in column}.values())
