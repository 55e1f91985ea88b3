"""The fields of a DuckDB target."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from sqlmagic_models.parsing.profiles import Profile


class DuckDBProfile(Profile):
    required = ()
    public = ("path", "external_root", "extensions")

    def completed(self, settings: dict[str, Any]) -> dict[str, Any]:
        path = str(settings.get("path") or ":memory:")
        name = PurePath(_without_query(path).removeprefix("md:")).name.lstrip(".")
        stem = "memory" if path.startswith(":memory:") else name.partition(".")[0]
        database = f"{stem}_db" if stem in ("main", "temp", "system") else stem  # as DuckDB does
        defaults = {"database": database, "schema": "main", "external_root": "."}
        return defaults | settings | {"path": path}

    def public_values(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        return super().public_values(settings) | {"path": _without_query(settings["path"])}


def _without_query(path: str) -> str:
    """A URL's query may hold a token."""
    return path.partition("?")[0]
