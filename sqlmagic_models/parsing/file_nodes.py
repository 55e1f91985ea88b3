"""Makes the nodes of models, seeds, snapshots, analyses, singular tests, hooks and queries."""

import hashlib
from typing import Any

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.memo import memoised
from sqlmagic_models.core.nodes import (
    ANALYSIS,
    CELL,
    MODEL,
    OPERATION,
    QUERY,
    SECTION_OF,
    SEED,
    SNAPSHOT,
    TEST,
    Node,
)
from sqlmagic_models.parsing.configs import as_list, combined_calls
from sqlmagic_models.parsing.definitions import Definition, code_of, definitions_named
from sqlmagic_models.parsing.inputs import Inputs, file_checksum
from sqlmagic_models.parsing.node_scope import ParseResult, ParseScope
from sqlmagic_models.parsing.packages import project_file, root_name, setting
from sqlmagic_models.parsing.placement import finished, provisional_relation
from sqlmagic_models.parsing.properties import (
    PropertiesEntry,
    find_entry,
    rendered_entry,
    versioned_entries,
)
from sqlmagic_models.parsing.python_model_calls import replay_calls
from sqlmagic_models.templating.template import Template

_SECTIONS = SECTION_OF | {TEST: "data_tests"}
# These YAML properties also count as configs.
_CONFIG_PROPERTIES = ("meta", "docs", "access", "group")


def _draft(inputs: Inputs, definition: Definition) -> Node:
    """The node as its own file alone describes it."""
    kind, name, file = definition.kind, definition.name, definition.file
    folders = (ANALYSIS, *file.folders) if kind == ANALYSIS else file.folders
    if kind == SNAPSHOT and not definition.in_yaml:
        folders += (file.stem,)
    node = Node(
        unique_id=f"{kind}.{file.package}.{name}",
        resource_type=kind,
        name=name,
        package=file.package,
        fqn=(file.package, *folders, name),
        file=file.file,
        original_file_path=file.original_file_path,
        path=f"{ANALYSIS}/{file.path}" if kind == ANALYSIS else file.path,
        relation=provisional_relation(inputs, name),
        yaml_keys=("snapshots", name) if definition.in_yaml else (),
    )
    try:
        code, first_line = code_of(inputs, definition)
        checksum = file_checksum(inputs, file.file) if kind == SEED else _checksum(code)
    except SqlmagicError as error:
        return node.changed(problem=error.at())
    return node.changed(raw_code=code, first_line=first_line, checksum=checksum or "")


def _checksum(code: str) -> str:
    return hashlib.sha256(code.encode()).hexdigest()


@memoised
def template_of(inputs: Inputs, code: str) -> Template:
    """Keep one `Template` while any node has this code, so parsing and running compile it once."""
    return Template(code)


def _evaluate(inputs: Inputs, draft: Node, template: Template) -> ParseResult:
    scope = ParseScope(inputs, draft)
    return scope.record(lambda: template.render(scope, draft.place, parsing=True))


@memoised
def _evaluated(inputs: Inputs, definition: Definition) -> tuple[Node, ParseResult]:
    draft = _draft(inputs, definition)
    if draft.is_python:
        scope = ParseScope(inputs, draft)
        return draft, scope.record(lambda: replay_calls(draft, scope))
    return draft, _evaluate(inputs, draft, template_of(inputs, draft.raw_code))


@memoised
def entry_of(inputs: Inputs, definition: Definition) -> PropertiesEntry | None:
    """Find the node's YAML. It may be in another package, unless that package has its own enabled
    node of this name."""
    entry = _entry_for(inputs, definition)
    if entry and entry.file.package != definition.file.package:
        for other in definitions_named(
            inputs, entry.file.package, definition.kind, definition.name
        ):
            if _entry_for(inputs, other) == entry and defined_node(inputs, other).enabled:
                return None
    return entry


def _entry_for(inputs: Inputs, definition: Definition) -> PropertiesEntry | None:
    package, name = definition.file.package, definition.name
    entry = find_entry(inputs, package, _SECTIONS[definition.kind], name)
    if entry is None and definition.kind == MODEL:
        # The latest version of a model may lie in a file with the model's bare name.
        latest = version_files(inputs, package, name).get(None)
        if latest and not definitions_named(inputs, package, MODEL, latest):
            return find_entry(inputs, package, "models", latest)
    if entry is None and definition.kind in (SEED, SNAPSHOT):  # old projects list them as models
        return find_entry(inputs, package, "models", name)
    return entry


@memoised
def _versioned_models(inputs: Inputs, package: str) -> dict[str, dict[str | None, str]]:
    models: dict[str, dict[str | None, str]] = {}
    for stem, model in versioned_entries(inputs, package):
        files = models.setdefault(model["name"], {})
        files[str(model["v"])] = stem
        if str(model["v"]) == str(model.get("latest_version")):
            files[None] = stem
    return models


def version_files(inputs: Inputs, package: str, name: str) -> dict[str | None, str]:
    """Return the file name of each version of a model. The latest is also under the key None."""
    return _versioned_models(inputs, package).get(name, {})


@memoised
def defined_node(inputs: Inputs, definition: Definition) -> Node:
    node, parsed = _evaluated(inputs, definition)
    layers: list[dict[str, Any]] = []
    try:
        if entry := entry_of(inputs, definition):
            properties = rendered_entry(inputs, entry)
            node = _described(node, entry, properties)
            layers = [{key: properties[key] for key in _CONFIG_PROPERTIES if key in properties}]
            layers.append(properties.get("config") or {})
    except SqlmagicError as error:
        node = node.changed(problem=node.problem or error.at())
    return finished(inputs, node, parsed, [*layers, combined_calls(parsed.configs)])


def _described(node: Node, entry: PropertiesEntry, properties: dict[str, Any]) -> Node:
    file = f"{entry.file.package}://{entry.file.original_file_path}"
    node = node.changed(properties=properties, properties_file=file)
    if "v" not in properties:
        return node
    name, version = properties["name"], properties["v"]
    return node.changed(
        name=name,
        version=version,
        unique_id=f"{MODEL}.{node.package}.{name}.v{version}",
        fqn=(*node.fqn[:-1], name, f"v{version}"),
    )


@memoised
def hook_nodes(inputs: Inputs, package: str, when: str) -> tuple[Node, ...]:
    """`when` is on-run-start or on-run-end."""
    nodes = []
    file = project_file(inputs, package)
    for index, hook in enumerate(as_list(setting(inputs, package, when))):
        name = f"{package}-{when}-{index}"
        code = str(hook.get("sql") if isinstance(hook, dict) else hook)
        draft = _loose_node(inputs, OPERATION, package, name, code, file)
        draft = draft.changed(
            fqn=(package, "hooks", name),
            original_file_path="./dbt_project.yml",
            path=f"hooks/{name}.sql",
            tags=(when,),
            yaml_keys=(when, code),
        )
        nodes.append(
            finished(inputs, draft, _evaluate(inputs, draft, template_of(inputs, code)), ())
        )
    return tuple(nodes)


def query_node(inputs: Inputs, code: str) -> Node:
    """Parse a scratch query. It belongs to no file, so it is never cached."""
    draft = _loose_node(inputs, QUERY, root_name(inputs), "query", code, CELL)
    parsed = _evaluate(inputs, draft, Template(code))
    return finished(inputs, draft, parsed, parsed.configs)


def _loose_node(inputs: Inputs, kind: str, package: str, name: str, code: str, file: str) -> Node:
    return Node(
        unique_id=f"{kind}.{package}.{name}",
        resource_type=kind,
        name=name,
        package=package,
        fqn=(package, name),
        file=file,
        relation=provisional_relation(inputs, name),
        raw_code=code,
        checksum=_checksum(code),
    )
