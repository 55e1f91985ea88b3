"""Exposures and unit tests, which YAML alone defines."""

from typing import Any

from sqlmagic_models.core.digests import digest
from sqlmagic_models.core.errors import SqlmagicError, suggest
from sqlmagic_models.core.memo import memoised
from sqlmagic_models.core.nodes import EXPOSURE, UNIT_TEST, Node, Ref
from sqlmagic_models.parsing.configs import DEFAULTS, as_list, node_configs
from sqlmagic_models.parsing.file_nodes import version_files
from sqlmagic_models.parsing.inputs import Inputs, file_text
from sqlmagic_models.parsing.node_scope import ParseScope
from sqlmagic_models.parsing.packages import resource_files
from sqlmagic_models.parsing.properties import PropertiesEntry, entries_named, rendered_entry
from sqlmagic_models.templating.template import render_text


def bare_node(kind: str, entry: PropertiesEntry, *names: str) -> Node:
    file = entry.file
    return Node(
        unique_id=".".join((kind, file.package, *names)),
        resource_type=kind,
        name=entry.written["name"],
        package=file.package,
        fqn=(file.package, *file.folders, *names),
        file=file.file,
        original_file_path=file.original_file_path,
        path=file.path,
        config=DEFAULTS[kind],
        yaml_keys=entry.keys,
    )


def configured(inputs: Inputs, node: Node, properties: dict[str, Any]) -> Node:
    own = [{key: properties.get(key) for key in ("tags", "meta")}, properties.get("config") or {}]
    config = node_configs(inputs, node.resource_type, node.fqn, own).merged
    tags = tuple(dict.fromkeys(config["tags"]))
    written = node_configs(inputs, node.resource_type, node.fqn, own[1:]).written
    return node.changed(config=config, written_config=written, tags=tags, properties=properties)


def broken(inputs: Inputs, node: Node, entry: PropertiesEntry, error: SqlmagicError) -> Node:
    return node.changed(problem=error.at() if error.places else error.at(entry.place(inputs)))


@memoised
def exposures(inputs: Inputs, package: str, name: str) -> list[Node]:
    return [_exposure(inputs, entry) for entry in entries_named(inputs, package, "exposures", name)]


def _exposure(inputs: Inputs, entry: PropertiesEntry) -> Node:
    node = bare_node(EXPOSURE, entry, entry.written["name"])
    try:
        node = configured(inputs, node, rendered_entry(inputs, entry))
    except SqlmagicError as error:
        return broken(inputs, node, entry, error)
    return depending(inputs, node, entry, as_list(entry.written.get("depends_on")))


def depending(inputs: Inputs, node: Node, entry: PropertiesEntry, calls: list[Any]) -> Node:
    """Give the node the parents that `calls` name, such as `ref('orders')` or `metric('sales')`."""
    scope, metrics = ParseScope(inputs, node), list[list[str]]()
    scope.bind(metric=lambda name, *more: metrics.append(list(map(str, (name, *more)))))
    parsed = scope.record(lambda: [render_text(f"{{{{ {call} }}}}", scope) for call in calls])
    properties = node.properties | {"metrics": metrics}
    node = node.changed(references=parsed.references, properties=properties)
    return broken(inputs, node, entry, parsed.problem) if parsed.problem else node


@memoised
def unit_tests(inputs: Inputs, package: str, name: str) -> list[Node]:
    """Return a node for each unit test of this name, and for each version of its model."""
    nodes = []
    for entry in entries_named(inputs, package, "unit_tests", name):
        model, chosen = str(entry.written.get("model")), entry.written.get("versions") or {}
        versions = [version for version in version_files(inputs, package, model) if version]
        included = map(str, chosen.get("include") or versions)
        kept = [v for v in included if v not in map(str, chosen.get("exclude") or ())]
        for version in kept if versions else (None,):
            nodes.append(_unit_test(inputs, entry, Ref(model, None, version)))
    return nodes


def _unit_test(inputs: Inputs, entry: PropertiesEntry, model: Ref) -> Node:
    node = bare_node(UNIT_TEST, entry, model.name, entry.written["name"])
    node = node.changed(references=(model,), version=model.version)
    if model.version:
        node = node.changed(unique_id=f"{node.unique_id}_v{model.version}")
    try:
        properties = rendered_entry(inputs, entry)
        given = as_list(properties.get("given"))
        if not all(isinstance(fixture, dict) and "input" in fixture for fixture in given):
            raise SqlmagicError("Each of `given` needs an `input`, such as ref('orders').")
        if not isinstance(properties.get("expect"), dict):
            raise SqlmagicError("A unit test needs `expect`, with the `rows` that it expects.")
        properties["given"] = [_fixture(inputs, node.package, fixture) for fixture in given]
        properties["expect"] = _fixture(inputs, node.package, properties["expect"])
        checksum = digest([properties.get(k) for k in ("model", "given", "expect", "overrides")])
        return configured(inputs, node, properties).changed(checksum=checksum)
    except SqlmagicError as error:
        return broken(inputs, node, entry, error)


def _fixture(inputs: Inputs, package: str, written: dict[str, Any]) -> dict[str, Any]:
    """Check and load a fixture. Its `rows` become a list of mappings, or CSV or SQL text.

    They are None when the rows come from a seed's file.
    """
    format, rows, name = written.get("format", "dict"), written.get("rows"), written.get("fixture")
    if format not in ("dict", "csv", "sql"):
        raise SqlmagicError(f"The `format` of rows is dict, csv or sql, not '{format}'.")
    if name:
        files = resource_files(inputs, package, "test", (".csv", ".sql"))
        fixtures = {file.stem: file.file for file in files if file.path.startswith("fixtures/")}
        if name not in fixtures:
            raise SqlmagicError(f"There is no fixture '{name}'.", hint=suggest(name, fixtures))
        rows = file_text(inputs, fixtures[name])
    if format != "dict" and not isinstance(rows, str):
        raise SqlmagicError(f"With the format {format}, `rows` is text.")
    if format == "dict" and rows:
        if not isinstance(rows, list) or not all(isinstance(row, dict | None) for row in rows):
            raise SqlmagicError("With the format dict, `rows` is a list of mappings.")
        rows = [row or {} for row in rows]
    kept = {"input": written["input"]} if "input" in written else {}
    return kept | {"rows": rows, "format": format, "fixture": name}
