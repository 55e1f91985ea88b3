"""The `indexes` config."""

from __future__ import annotations

import uuid
from dataclasses import dataclass

from sqlmagic_models.errors import SqlmagicError
from sqlmagic_models.execution.materializations.build import Build
from sqlmagic_models.parsing.configs import as_list


@dataclass(frozen=True, slots=True)
class Index:
    columns: tuple[str, ...]
    unique: bool
    method: str | None


def configured_indexes(build: Build) -> list[Index]:
    indexes = []
    for index in as_list(build.config.get("indexes")):
        if not isinstance(index, dict) or not index.get("columns"):
            raise SqlmagicError("Each of `indexes` needs `columns`, such as {'columns': ['id']}.")
        indexes.append(
            Index(tuple(as_list(index["columns"])), bool(index.get("unique")), index.get("type"))
        )
    return indexes


def create_index(build: Build, index: Index) -> None:
    kind = "unique index" if index.unique else "index"
    method = f" using {index.method}" if index.method else ""
    name = f"index_{uuid.uuid4().hex}"
    build.run(f"create {kind} {name} on {build.node.relation}{method} ({', '.join(index.columns)})")
