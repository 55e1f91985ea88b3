"""The `indexes` config."""

import uuid
from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.relations import Relation
from sqlmagic_models.templating.scope import Scope


class Index(NamedTuple):
    columns: tuple[str, ...]
    unique: bool
    method: str | None

    @classmethod
    def configured(cls, entry: object) -> Index:
        if not isinstance(entry, Mapping) or not entry.get("columns"):
            raise SqlmagicError("Each of `indexes` needs `columns`, such as {'columns': ['id']}.")
        if unknown := entry.keys() - {"columns", "unique", "type"}:
            raise SqlmagicError(f"An index has columns, unique and type, but no `{min(unknown)}`.")
        if not isinstance(unique := entry.get("unique", False), bool):
            raise SqlmagicError(f"An index's `unique` is true or false, not {unique!r}.")
        columns = [entry["columns"]] if isinstance(entry["columns"], str) else entry["columns"]
        return cls(tuple(columns), unique, entry.get("type"))


def default__get_create_index_sql(
    scope: Scope, relation: Relation, index_dict: Mapping[str, Any]
) -> str:
    index = Index.configured(index_dict)
    kind = "unique index" if index.unique else "index"
    method = f" using {index.method}" if index.method else ""
    columns = ", ".join(index.columns)
    return f"create {kind} index_{uuid.uuid4().hex} on {relation}{method} ({columns})"


def default__create_indexes(scope: Scope, relation: Relation) -> str:
    entries = scope["config"].get("indexes") or []
    for entry in entries if isinstance(entries, list) else [entries]:
        scope["adapter"].execute(scope.call("get_create_index_sql", relation, entry) or "", True)
    return ""
