"""A versioned model's YAML entry, unfolded into one entry for each version."""

from collections.abc import Iterator
from typing import Any

from sqlmagic_models.core.nodes import version_order

TEST_KEYS = ("data_tests", "tests")


def model_versions(model: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each version's entry, with the name of the file that should define it."""
    numbers = [version["v"] for version in model["versions"]]
    latest = model.get("latest_version", max(numbers, key=version_order))
    for version in model["versions"]:
        # A version's tests replace those of the model, whether under `tests` or `data_tests`.
        replaced = TEST_KEYS if any(version.get(key) is not None for key in TEST_KEYS) else ()
        shared = {key: value for key, value in model.items() if key not in ("versions", *replaced)}
        entry = shared | {key: value for key, value in version.items() if value is not None}
        entry["latest_version"] = latest
        entry["config"] = _layered(model.get("config") or {}, version.get("config") or {})
        entry["columns"] = _columns(model.get("columns") or [], version.get("columns") or [])
        yield str(version.get("defined_in") or f"{model['name']}_v{version['v']}"), entry


def _layered(shared: Any, own: Any) -> Any:
    """A version adds to the model's mappings and lists, such as its grants, tags and hooks."""
    if isinstance(shared, dict) and isinstance(own, dict):
        return shared | {key: _layered(shared.get(key), value) for key, value in own.items()}
    return own + shared if isinstance(shared, list) and isinstance(own, list) else own


def _columns(shared: list[dict[str, Any]], own: list[dict[str, Any]]) -> list[dict[str, Any]]:
    rule = next((item for item in own if "name" not in item), {})
    include, exclude = rule.get("include", "all"), rule.get("exclude") or ()
    kept = [
        column
        for column in shared
        if (include in ("all", "*") or column["name"] in include) and column["name"] not in exclude
    ]
    return list({column["name"]: column for column in (*kept, *own) if "name" in column}.values())
