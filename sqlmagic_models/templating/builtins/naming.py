"""Where a node is built, and what its helper relations are called."""

import uuid
from collections.abc import Mapping
from typing import Any

from sqlmagic_models.core.relations import TABLE, Relation
from sqlmagic_models.templating.scope import Scope

_MAX_NAME_BYTES = 63


def default__generate_schema_name(
    scope: Scope, custom_schema_name: str | None = None, node: object = None
) -> str:
    schema: str = scope["target"]["schema"]
    return schema if custom_schema_name is None else f"{schema}_{str(custom_schema_name).strip()}"


def generate_schema_name_for_env(
    scope: Scope, custom_schema_name: str | None = None, node: object = None
) -> str:
    target = scope["target"]
    in_prod = target["name"] == "prod" and custom_schema_name is not None
    return str(custom_schema_name if in_prod else target["schema"]).strip()


def default__generate_database_name(
    scope: Scope, custom_database_name: str | None = None, node: object = None
) -> str:
    return custom_database_name or str(scope["target"]["database"])


def default__generate_alias_name(
    scope: Scope, custom_alias_name: str | None = None, node: Mapping[str, Any] | None = None
) -> str:
    if custom_alias_name or node is None:
        return str(custom_alias_name).strip()
    if node.get("version") is None:
        return str(node["name"])
    return f"{node['name']}_v{str(node['version']).replace('.', '_')}"


def default__make_intermediate_relation(
    scope: Scope, base_relation: Relation, suffix: str = "__dbt_tmp"
) -> Relation:
    """A name too long for Postgres is cut, and gets a hash so that it stays unique."""
    name = f"{base_relation.identifier}{suffix}"
    if len(name.encode()) > _MAX_NAME_BYTES:
        stem = str(base_relation.identifier).encode()
        ending = f"_{uuid.uuid5(uuid.NAMESPACE_OID, name).hex[:8]}{suffix}"
        name = stem[: _MAX_NAME_BYTES - len(ending.encode())].decode(errors="ignore") + ending
    return base_relation.replace_path(identifier=name)


def default__make_temp_relation(
    scope: Scope, base_relation: Relation, suffix: str = "__dbt_tmp"
) -> Relation:
    named = default__make_intermediate_relation(scope, base_relation, suffix + uuid.uuid4().hex[:8])
    return Relation(None, None, named.identifier, TABLE, named.quote_policy)


def default__make_backup_relation(
    scope: Scope, base_relation: Relation, backup_relation_type: str, suffix: str = "__dbt_backup"
) -> Relation:
    named = default__make_intermediate_relation(scope, base_relation, suffix)
    return named.incorporate(type=backup_relation_type)
