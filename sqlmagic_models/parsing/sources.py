"""Sources: a node for each table that YAML declares."""

import re
from dataclasses import replace
from typing import Any

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.memo import memoised
from sqlmagic_models.core.nodes import SOURCE, Node
from sqlmagic_models.core.relations import Policy, Relation, literal
from sqlmagic_models.parsing.configs import node_configs
from sqlmagic_models.parsing.described_nodes import bare_node, broken
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.packages import package_folders
from sqlmagic_models.parsing.profiles import public_target, target_dialect
from sqlmagic_models.parsing.properties import PropertiesEntry, entries_named, rendered_entry

_CONFIG_PROPERTIES = ("tags", "meta", "freshness", "loaded_at_field", "loaded_at_query")
_NO_LIMIT = {"count": None, "period": None}
_NO_FRESHNESS = {"warn_after": _NO_LIMIT, "error_after": _NO_LIMIT, "filter": None}


@memoised
def source_tables(
    inputs: Inputs, package: str, source: str
) -> dict[str, tuple[PropertiesEntry, ...]]:
    """Return the entries of a source's tables by name. Each holds the source under `source`."""
    tables: dict[str, tuple[PropertiesEntry, ...]] = {}
    for entry in entries_named(inputs, package, "sources", source):
        if "overrides" in entry.written:
            continue
        written = _overridden(inputs, package, entry.written)
        shared = {key: value for key, value in written.items() if key != "tables"}
        for table in written.get("tables") or ():
            name = str(table["name"])
            own = PropertiesEntry(
                entry.file, (*entry.keys, "tables", name), table | {"source": shared}
            )
            tables[name] = (*tables.get(name, ()), own)
    return tables


def _overridden(inputs: Inputs, package: str, source: dict[str, Any]) -> dict[str, Any]:
    for owner in package_folders(inputs):
        for entry in entries_named(inputs, owner, "sources", source["name"]):
            if entry.written.get("overrides") == package:
                changes = {table["name"]: table for table in entry.written.get("tables") or ()}
                tables = [t | changes.get(t["name"], {}) for t in source.get("tables") or ()]
                return source | entry.written | {"tables": tables}
    return source


@memoised
def table_entries(
    inputs: Inputs, package: str, source: str, table: str
) -> tuple[PropertiesEntry, ...]:
    return source_tables(inputs, package, source).get(table, ())


@memoised
def source_node(inputs: Inputs, package: str, source: str, table: str) -> Node | None:
    entries = table_entries(inputs, package, source, table)
    if not entries:
        return None
    entry = entries[-1]
    node = bare_node(SOURCE, entry, source, table)
    node = node.changed(name=table, path=node.original_file_path)
    try:
        if len(entries) > 1:
            other = entries[0].file.file
            raise SqlmagicError(
                f"The source {source}.{table} is declared twice, here and in {other}."
            )
        return _described(inputs, node, rendered_entry(inputs, entry))
    except SqlmagicError as error:
        return broken(inputs, node, entry, error)


def _described(inputs: Inputs, node: Node, table: dict[str, Any]) -> Node:
    source = table.pop("source")
    layers = [
        layer
        for level in (source, table)
        for layer in (
            {k: level[k] for k in _CONFIG_PROPERTIES if k in level},
            level.get("config") or {},
        )
    ]
    layers = _with_inherited_freshness(layers)
    if any("loaded_at_field" in layer for layer in layers[2:]):  # the table's own
        layers.insert(2, {"loaded_at_query": None})
    config, written = node_configs(inputs, SOURCE, node.fqn, layers)
    config = {"loaded_at_field": None, "loaded_at_query": None, "freshness": _NO_FRESHNESS} | config
    quoting = (source.get("quoting") or {}) | (table.get("quoting") or {})
    relation = target_dialect(inputs).Relation(
        str(source.get("database") or source.get("project") or public_target(inputs)["database"]),
        str(source.get("schema") or source.get("dataset") or source["name"]),
        str(table.get("identifier") or node.name),
        quote_policy=Policy().updated(quoting),
    )
    location = config.get("external_location") or config["meta"].get("external_location")
    if location and target_dialect(inputs).reads_files:
        relation = replace(
            relation, stand_in=_external(str(location), node, relation, config["meta"])
        )
    always = {key: config[key] for key in ("loaded_at_field", "loaded_at_query", "meta", "tags")}
    inherited = {
        "source_description": source.get("description"),
        "source_meta": source.get("meta"),
        "source_tags": source.get("tags"),
        "loader": source.get("loader"),
        "quoting": dict.fromkeys(("database", "schema", "identifier", "column")) | quoting,
    }
    return replace(
        node,
        relation=relation,
        config=config,
        written_config=written | always,
        tags=tuple(sorted(set(config["tags"]))),
        properties=table | inherited,
    )


def _with_inherited_freshness(layers: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A table's thresholds add to its source's, unless it sets `freshness: null`."""
    inherited: dict[str, Any] | None = None
    layers = list(layers)
    for index, layer in enumerate(layers):
        if "freshness" in layer:
            own = layer["freshness"]
            inherited = (inherited or _NO_FRESHNESS) | own if isinstance(own, dict) else None
            layers[index] = layer | {"freshness": inherited}
    return layers


def _external(location: str, node: Node, relation: Relation, meta: dict[str, Any]) -> str:
    """Return SQL for an `external_location`: a path, or a call like `read_csv('{name}.csv')`."""
    fields = meta | {"name": node.name, "identifier": relation.identifier}
    fields |= {"schema": relation.schema, "database": relation.database}
    pattern = {"oldstyle": r"%\((\w+)\)s", "template": r"\$\{?(\w+)\}?"}.get(
        str(meta.get("formatter")), r"\{(\w+)\}"
    )
    location = re.sub(pattern, lambda field: str(fields.get(field[1], field[0])), location)
    if "formatter" not in meta and "{{" in location:  # doubled, as str.format wants them
        location = location.replace("{{", "{").replace("}}", "}")
    return location if "(" in location or location.startswith("'") else literal(location)
