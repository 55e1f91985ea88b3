"""A node as dbt shows it: to templates as `model`, and in manifest.json."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from sqlmagic_models.core.nodes import (
    EXPOSURE,
    METRIC,
    MODEL,
    SAVED_QUERY,
    SEED,
    SEMANTIC,
    SOURCE,
    TEST,
    UNIT_TEST,
    Node,
    Ref,
    SourceRef,
)
from sqlmagic_models.parsing.configs import as_list
from sqlmagic_models.parsing.model_versions import TEST_KEYS

_CONSTRAINT: dict[str, Any] = {
    "type": None,
    "name": None,
    "expression": None,
    "warn_unenforced": True,
    "warn_unsupported": True,
    "to": None,
    "to_columns": [],
}


def node_dict(node: Node, parents: Iterable[str] = ()) -> dict[str, Any]:
    """Describe a node as dbt does. The result shares values with the node, so do not change it."""
    identity = {
        "name": node.name,
        "resource_type": node.resource_type,
        "package_name": node.package,
        "path": node.path,
        "original_file_path": node.original_file_path,
        "unique_id": node.unique_id,
        "fqn": list(node.fqn),
        "config": node.config,
        "description": str(node.properties.get("description") or ""),
    }
    if own := _WITHOUT_RELATION.get(node.resource_type):
        return (
            identity | own(node) | {"depends_on": {"macros": [], "nodes": sources_first(parents)}}
        )
    common = identity | {
        "database": node.relation.database,
        "schema": node.relation.schema,
        "tags": list(node.tags),
        "columns": {str(column["name"]): _column(column) for column in node.columns},
        "meta": node.config.get("meta", {}),
        "patch_path": node.properties_file,
        "unrendered_config": node.written_config,
        "relation_name": str(node.relation) if node.has_relation else None,
    }
    return common | (_source(node) if node.resource_type == SOURCE else _built(node, parents))


def sources_first(parents: Iterable[str]) -> list[str]:
    """Order parents as dbt does. Packages use the order to tell which node a test belongs to."""
    return sorted(parents, key=lambda key: not key.startswith(SOURCE))


def _timestamp(written: object) -> str | None:
    try:
        moment = datetime.fromisoformat(str(written))
    except ValueError:
        return None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).isoformat()


def _column(column: dict[str, Any]) -> dict[str, Any]:
    config = column.get("config") or {}
    meta, tags = (column.get("meta") or {}) | (config.get("meta") or {}), column_tags(column)
    return {
        **{str(key): value for key, value in column.items() if key not in TEST_KEYS},
        "name": str(column["name"]),
        "description": str(column.get("description") or ""),
        "meta": meta,
        "data_type": column.get("data_type"),
        "constraints": [_CONSTRAINT | each for each in column.get("constraints") or ()],
        "quote": column.get("quote"),
        "tags": tags,
        "config": config | {"meta": meta, "tags": tags},
        "granularity": column.get("granularity"),
    }


def column_tags(item: dict[str, Any]) -> list[str]:
    return [*as_list(item.get("tags")), *as_list((item.get("config") or {}).get("tags"))]


def _source(node: Node) -> dict[str, Any]:
    properties = node.properties
    return {
        "source_name": node.fqn[-2],
        "source_description": str(properties.get("source_description") or ""),
        "source_meta": properties.get("source_meta") or {},
        "loader": str(properties.get("loader") or ""),
        "identifier": node.relation.identifier,
        "quoting": properties.get("quoting") or {},
        "loaded_at_field": node.config.get("loaded_at_field"),
        "loaded_at_query": node.config.get("loaded_at_query"),
        "freshness": node.config.get("freshness"),
        "external": properties.get("external"),
    }


def _exposure(node: Node) -> dict[str, Any]:
    fields = {key: node.properties.get(key) for key in ("type", "label", "maturity", "url")}
    owner = {"name": None, "email": None} | (node.properties.get("owner") or {})
    described = {"owner": owner, "meta": node.config["meta"], "tags": list(node.tags)}
    described["unrendered_config"] = node.written_config
    return fields | described | _references(node) | {"metrics": node.properties.get("metrics", [])}


def _semantic(node: Node) -> dict[str, Any]:
    fields = {"group": node.config.get("group"), "unrendered_config": node.written_config}
    fields |= node.properties.get("declared", {})
    fields["config"] = {key: value for key, value in node.config.items() if key != "tags"}
    if node.resource_type == METRIC:
        return fields | _references(node) | {"meta": node.config["meta"], "tags": list(node.tags)}
    fields["refs"] = _references(node)["refs"]
    return fields | {"tags": list(node.tags)} if node.resource_type == SAVED_QUERY else fields


def _unit_test(node: Node) -> dict[str, Any]:
    fields = {key: node.properties.get(key) for key in ("model", "overrides", "versions")}
    fixtures = {
        "given": node.properties.get("given", []),
        "expect": node.properties.get("expect", {}),
    }
    return fields | fixtures | {"checksum": node.checksum, "version": node.version}


_WITHOUT_RELATION = {
    EXPOSURE: _exposure,
    UNIT_TEST: _unit_test,
    **dict.fromkeys(SEMANTIC, _semantic),
}


def _references(node: Node) -> dict[str, Any]:
    refs = [ref for ref in node.references if isinstance(ref, Ref)]
    return {
        "refs": [{"name": r.name, "package": r.package, "version": r.version} for r in refs],
        "sources": [[s.source, s.table] for s in node.references if isinstance(s, SourceRef)],
        "metrics": [],
    }


def _built(node: Node, parents: Iterable[str]) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "alias": node.relation.identifier,
        "checksum": {"name": "sha256" if node.checksum else "none", "checksum": node.checksum},
        "group": node.config.get("group"),
        "docs": node.config.get("docs", {"show": True, "node_color": None}),
        "raw_code": node.raw_code,
        "depends_on": {"macros": list(node.macros)},
    }
    if node.resource_type == SEED:
        return fields
    fields["depends_on"]["nodes"] = sources_first(parents)
    fields |= {
        "language": "python" if node.is_python else "sql",
        **_references(node),
        "contract": node.config.get("contract", {"enforced": False, "alias_types": True}),
    }
    if node.resource_type == MODEL:
        fields |= {
            "access": node.config.get("access"),
            "constraints": [
                _CONSTRAINT | each for each in node.properties.get("constraints") or ()
            ],
            "time_spine": node.properties.get("time_spine"),
            "version": node.version,
            "latest_version": node.properties.get("latest_version"),
            "deprecation_date": _timestamp(node.properties.get("deprecation_date")),
        }
    if node.resource_type == TEST and (test := node.test):
        on_source = test.attached_to.startswith(SOURCE)
        fields |= {
            "column_name": test.column_name,
            "file_key_name": ".".join(node.yaml_keys[:2]),
            "attached_node": None if on_source else test.attached_to,
            "test_metadata": {
                "name": test.name,
                "kwargs": test.arguments,
                "namespace": test.namespace,
            },
        }
    return fields
