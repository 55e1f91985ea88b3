"""Metrics, semantic models and saved queries. They are read and linked, and never queried."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from sqlmagic_models.core.errors import SqlmagicError, suggest
from sqlmagic_models.core.memo import memoised
from sqlmagic_models.core.nodes import METRIC, OWN_SECTIONS, SAVED_QUERY, SEMANTIC, Links, Node
from sqlmagic_models.parsing import semantic_fields as fields
from sqlmagic_models.parsing.described_nodes import bare_node, broken, configured, depending
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.packages import package_folders
from sqlmagic_models.parsing.placement import provisional_relation
from sqlmagic_models.parsing.properties import PropertiesEntry, all_entries, rendered_entry
from sqlmagic_models.parsing.references import place_of, resolve
from sqlmagic_models.parsing.relation_names import final_relation

_MEASURE = "measure"
# A semantic layer renders the Jinja under these keys. The last two are from dbt before 1.6.
_NEVER_RENDERED = frozenset({"filter", "where", "expression", "sql"})


@memoised
def _declared(inputs: Inputs, kind: str, package: str) -> list[Node]:
    nodes = []
    for _, entry in all_entries(inputs, package, OWN_SECTIONS[kind]):
        nodes.append(node := _node(inputs, kind, entry))
        for measure in node.properties.get("declared", {}).get("measures", ()):
            if measure["create_metric"]:
                measure["create_metric"] = False  # dbt's manifest resets it too.
                nodes.append(_node(inputs, METRIC, _metric_entry(entry, node, measure)))
    return nodes


def _metric_entry(entry: PropertiesEntry, model: Node, measure: dict[str, Any]) -> PropertiesEntry:
    name = str(measure["name"])
    written = {
        "name": name,
        "label": measure["label"] or name,
        "description": measure["description"] or f"Metric created from measure {name}",
        "type": "simple",
        "type_params": {"measure": name, "expr": measure["expr"] or name},
        "config": {"enabled": model.enabled, "meta": model.config["meta"]},
    }
    return PropertiesEntry(entry.file, (*entry.keys, "measures", name), written)


def _node(inputs: Inputs, kind: str, entry: PropertiesEntry) -> Node:
    node = bare_node(kind, entry, entry.written["name"])
    try:
        written = rendered_entry(inputs, entry, _NEVER_RENDERED)
        node = configured(inputs, node, written)
        if kind != METRIC:  # Match dbt's manifest, which `state:modified` may compare with.
            node = node.changed(written_config=written.get("config") or {})
        if written.get("model"):
            node = depending(inputs, node, entry, [written["model"]])
        declared = _fields(inputs, node, written)
    except SqlmagicError as error:
        return broken(inputs, node, entry, error)
    properties = {"description": written.get("description"), "declared": declared}
    if kind == SAVED_QUERY:
        properties["metrics"] = [[name] for name in declared["query_params"]["metrics"]]
    return node.changed(properties=properties)


def _fields(inputs: Inputs, node: Node, written: dict[str, Any]) -> dict[str, Any]:
    if node.resource_type == METRIC:
        return fields.metric_fields(written)
    if node.resource_type == SAVED_QUERY:
        draft = node.changed(relation=provisional_relation(inputs, node.name), config={"meta": {}})
        home = final_relation(inputs, draft)
        return fields.saved_query_fields(written, node.config, str(home.database), str(home.schema))
    place = None
    with suppress(SqlmagicError, IndexError):  # `links` reports a bad ref.
        table = resolve(inputs, node.package, node.references[0]).relation
        place = {
            "alias": table.identifier,
            "schema_name": table.schema,
            "database": table.database,
            "relation_name": str(table),
        }
    return fields.semantic_model_fields(written, node.config["meta"]) | {"node_relation": place}


def _all_declared(inputs: Inputs) -> Iterator[Node]:
    for package in package_folders(inputs):
        for kind in SEMANTIC:
            yield from _declared(inputs, kind, package)


@memoised
def _providers(inputs: Inputs) -> dict[tuple[str, str], list[Node]]:
    """The enabled nodes that declare each metric and measure, the root project's first."""
    found: dict[tuple[str, str], list[Node]] = {}
    for node in _all_declared(inputs):
        measures = node.properties.get("declared", {}).get("measures", ())
        keys = [(node.resource_type, node.name), *((_MEASURE, str(m["name"])) for m in measures)]
        for key in keys if node.enabled else ():
            found.setdefault(key, []).append(node)
    return found


def _inputs_of(node: Node) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each measure and metric that the node reads."""
    for *package, name in node.properties.get("metrics", ()):
        yield METRIC, {"name": name, "package": "".join(package)}
    params = node.properties.get("declared", {}).get("type_params", {})
    conversion = params.get("conversion_type_params") or {}
    for measure in (
        params.get("measure"),
        *map(conversion.get, ("base_measure", "conversion_measure")),
    ):
        if measure:
            yield _MEASURE, measure
    for metric in (params.get("numerator"), params.get("denominator"), *params.get("metrics", ())):
        if metric:
            yield METRIC, metric


def _provider(inputs: Inputs, kind: str, wanted: dict[str, Any]) -> Node:
    providers, name = _providers(inputs), str(wanted["name"])
    for node in providers.get((kind, name), ()):
        if wanted.get("package") in (None, "", node.package):
            return node
    hint = suggest(name, {other for each, other in providers if each == kind} - {name})
    raise SqlmagicError(f"There is no enabled {kind} named '{name}'.", hint=hint)


def semantic_nodes(inputs: Inputs) -> Iterator[Node]:
    for node in _all_declared(inputs):
        declared = node.properties.get("declared", {})
        if params := declared.get("type_params"):
            params = params | {"input_measures": _measures_below(inputs, node)}
            node = node.changed(
                properties=node.properties | {"declared": declared | {"type_params": params}}
            )
        yield node


def _measures_below(inputs: Inputs, metric: Node) -> list[dict[str, Any]]:
    measures: dict[str, dict[str, Any]] = {}
    pending, seen = list(_inputs_of(metric))[::-1], {metric.unique_id}
    while pending:
        kind, wanted = pending.pop()
        if kind == _MEASURE:
            measures.setdefault(str(wanted["name"]), wanted)
            continue
        with suppress(SqlmagicError):  # `with_semantic_parents` reports a missing metric.
            if (other := _provider(inputs, kind, wanted)).unique_id not in seen:
                seen.add(other.unique_id)
                pending += list(_inputs_of(other))[::-1]
    return list(measures.values())


def with_semantic_parents(inputs: Inputs, node: Node, linked: Links) -> Links:
    """Add the semantic models and metrics that an exposure, metric or saved query depends on."""
    parents, problem = {parent.unique_id: parent for parent in linked.parents}, linked.problem
    for kind, wanted in _inputs_of(node):
        try:
            parent = _provider(inputs, kind, wanted)
            parents[parent.unique_id] = parent
        except SqlmagicError as error:
            problem = problem or error.at(place_of(inputs, node))
    return Links(tuple(parents.values()), problem)
