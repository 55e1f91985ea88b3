"""Resolves a `ref` or a `source`. Only the node that it names is parsed, not the whole project."""

import re

from sqlmagic_models.core.errors import Place, SqlmagicError, UnknownName, suggest
from sqlmagic_models.core.memo import memoised
from sqlmagic_models.core.nodes import (
    MODEL,
    REFERABLE,
    TEST,
    UNIT_TEST,
    Links,
    Node,
    Ref,
    SourceRef,
)
from sqlmagic_models.parsing.definitions import all_named, definitions
from sqlmagic_models.parsing.file_nodes import defined_node, version_files
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.packages import package_folders, root_name, setting
from sqlmagic_models.parsing.properties import entry_names, raise_if_in_broken_yaml
from sqlmagic_models.parsing.settings_scope import place_in_yaml
from sqlmagic_models.parsing.sources import source_node, source_tables


class DisabledError(SqlmagicError):
    """The node that was asked for exists, but is disabled."""


def one_of(nodes: list[Node]) -> Node:
    """Pick the enabled one of several nodes with one name. Two enabled ones are a problem."""
    first, *others = [node for node in nodes if node.enabled] or nodes[:1]
    if not others:
        return first
    message = f"'{first.name}' is defined twice, here and in {others[0].file}."
    return first.changed(
        problem=SqlmagicError(message, Place(first.file), hint="Rename or remove one.")
    )


@memoised
def referable(inputs: Inputs, package: str, name: str) -> Node | None:
    """The model, seed or snapshot that a file or block of this name defines."""
    nodes = [
        defined_node(inputs, d) for d in all_named(inputs, package, name) if d.kind in REFERABLE
    ]
    return one_of(nodes) if nodes else None


@memoised
def resolve(inputs: Inputs, package: str, reference: Ref | SourceRef) -> Node:
    """Find the node that a reference means to a node of `package`."""
    packages = package_folders(inputs)
    if isinstance(reference, Ref) and reference.package:
        owners = [reference.package] if reference.package in packages else []
    else:
        owners = list(dict.fromkeys((root_name(inputs), package, *packages)))
    disabled = None
    for owner in owners:
        if isinstance(reference, Ref):
            node = _referred(inputs, owner, reference)
        else:
            node = source_node(inputs, owner, reference.source, reference.table)
        if node and node.enabled:
            return node
        disabled = disabled or node
    if disabled:
        raise DisabledError(f"The {disabled.resource_type} '{disabled.name}' is disabled.")
    raise _not_found(inputs, reference)


def _referred(inputs: Inputs, package: str, ref: Ref) -> Node | None:
    file = version_files(inputs, package, ref.name).get(ref.version)
    node = (file and referable(inputs, package, file)) or referable(inputs, package, ref.name)
    if node is None or node.name != ref.name:
        return None
    return node if ref.version in (None, str(node.version)) else None


def _not_found(inputs: Inputs, reference: Ref | SourceRef) -> SqlmagicError:
    packages = package_folders(inputs)
    if isinstance(reference, Ref):
        known = (
            name for p in packages for kind in REFERABLE for name in definitions(inputs, p, kind)
        )
        version = f" with version {reference.version}" if reference.version else ""
        where = f" in the package '{reference.package}'" if reference.package else ""
        message = f"There is no model, seed or snapshot named '{reference.name}'{version}{where}."
        hint = suggest(reference.name, set(known) - {reference.name})
        return SqlmagicError(message, hint=hint, unknown=UnknownName(reference.name, is_node=True))
    for package in packages:
        raise_if_in_broken_yaml(inputs, package, reference.source)
    tables = (
        f"{source}.{table}"
        for package in packages
        for source in entry_names(inputs, package, "sources")
        for table in source_tables(inputs, package, source)
    )
    name = f"{reference.source}.{reference.table}"
    hint = suggest(name, tables) or "Declare it under `sources:` in a YAML file beside the models."
    return SqlmagicError(f"There is no source named '{name}'.", hint=hint)


def links(inputs: Inputs, node: Node) -> Links:
    parents: dict[str, Node] = {}
    problem, disabled = node.problem, False
    for reference in node.references:
        try:
            parent = resolve(inputs, node.package, reference)
            _check_access(inputs, node, parent)
            parents[parent.unique_id] = parent
        except SqlmagicError as error:
            disabled |= isinstance(error, DisabledError) and node.resource_type in (TEST, UNIT_TEST)
            problem = problem or error.at(_place_of(inputs, node, reference))
    return Links(tuple(parents.values()), problem, disabled)


def _check_access(inputs: Inputs, node: Node, parent: Node) -> None:
    access, group = parent.config.get("access"), parent.config.get("group")
    if node.resource_type not in REFERABLE or parent.resource_type != MODEL or access == "public":
        return
    if access == "private" and (group is None or node.config.get("group") != group):
        raise SqlmagicError(f"The model '{parent.name}' is private to the group '{group}'.")
    if node.package != parent.package and setting(inputs, parent.package, "restrict-access"):
        raise SqlmagicError(f"The model '{parent.name}' is {access} in '{parent.package}'.")


def _place_of(inputs: Inputs, node: Node, reference: Ref | SourceRef) -> Place:
    name = reference.name if isinstance(reference, Ref) else reference.table
    found = re.search(rf"""['"]{re.escape(name)}['"]\s*[,)]""", node.raw_code)
    line = node.raw_code.count("\n", 0, found.start()) + 1 if found else None
    return place_of(inputs, node, line)


def place_of(inputs: Inputs, node: Node, line: int | None = None) -> Place:
    """The place of a node, or of a line of its code."""
    if node.yaml_keys:
        return place_in_yaml(inputs, node.file, node.yaml_keys)
    return node.place(line) if line else Place(node.file)
