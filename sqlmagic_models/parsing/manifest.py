"""The whole project: every node, linked to its parents."""

from collections.abc import Iterator
from typing import Any

from sqlmagic_models.core.errors import Place, SqlmagicError, suggest
from sqlmagic_models.core.memo import memoised
from sqlmagic_models.core.nodes import (
    EXPOSURE,
    METRIC,
    REFERABLE,
    SAVED_QUERY,
    Links,
    Manifest,
    Node,
)
from sqlmagic_models.parsing.configs import SECTIONS, is_config
from sqlmagic_models.parsing.dbt_versions import admits
from sqlmagic_models.parsing.definitions import DEFINED_KINDS, definitions
from sqlmagic_models.parsing.described_nodes import exposures, unit_tests
from sqlmagic_models.parsing.file_nodes import defined_node, hook_nodes
from sqlmagic_models.parsing.generic_test_nodes import tests_of, tests_of_absent
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.misspelled_keys import typos_in_node
from sqlmagic_models.parsing.packages import package_folders, root_name, root_setting
from sqlmagic_models.parsing.properties import (
    PropertiesEntry,
    all_entries,
    broken_yaml,
    entries_named,
    entry_names,
    typos_in_yaml,
)
from sqlmagic_models.parsing.references import links, one_of, referable
from sqlmagic_models.parsing.semantic_nodes import semantic_nodes, with_semantic_parents
from sqlmagic_models.parsing.sources import source_node, source_tables
from sqlmagic_models.templating.helpers import DBT_VERSION

HOOK_TIMES = ("on-run-start", "on-run-end")


@memoised
def manifest(inputs: Inputs) -> Manifest:
    root, packages = root_name(inputs), package_folders(inputs)
    found = [node for package in packages for node in _package_nodes(inputs, package)]
    found += semantic_nodes(inputs)
    by_id: dict[str, list[Node]] = {}
    for node in found:
        if node.enabled:
            by_id.setdefault(node.unique_id, []).append(node)

    nodes, parents, inactive_tests = {}, {}, []
    for unique_id, rivals in by_id.items():
        node = one_of(rivals)
        linked = links(inputs, node)
        if node.resource_type in (EXPOSURE, METRIC, SAVED_QUERY):
            linked = with_semantic_parents(inputs, node, linked)
        if linked.disabled:
            inactive_tests.append((node, _ids(linked)))
        else:
            is_same = linked.problem is node.problem
            nodes[unique_id] = node if is_same else node.changed(problem=linked.problem)
            parents[unique_id] = _ids(linked)

    known = {node.name for node in found if node.resource_type in REFERABLE}
    absent = list(_absent(inputs, known))
    for entry in absent:
        tests = tests_of_absent(inputs, entry.file.package, entry.keys[0], entry.written["name"])
        inactive_tests += [(test, _ids(links(inputs, test))) for test in tests]

    groups = dict(_groups(inputs))
    nodes |= _in_unknown_groups(nodes, {group["name"] for group in groups.values()})
    return Manifest(
        name=root,
        nodes=nodes | _clashes(nodes),
        parents=parents,
        disabled=tuple(node for node in found if not node.enabled),
        inactive_tests=tuple(inactive_tests),
        groups=groups,
        problems=tuple(p for package in packages for p in broken_yaml(inputs, package).values()),
        warnings=(
            *(_absence(inputs, e, known) for e in absent if e.file.package == root),
            *typos_in_yaml(inputs, root),
            *(typo for n in found if n.package == root for typo in typos_in_node(n)),
            *_unused_configs(inputs, found),
            *_version_bounds(inputs),
        ),
    )


def _ids(linked: Links) -> tuple[str, ...]:
    return tuple(parent.unique_id for parent in linked.parents)


def _package_nodes(inputs: Inputs, package: str) -> Iterator[Node]:
    for kind in DEFINED_KINDS:
        for name, found in definitions(inputs, package, kind).items():
            chosen = referable(inputs, package, name) if kind in REFERABLE else None
            for definition in found:
                node = defined_node(inputs, definition)
                if chosen is None or not node.enabled:
                    yield node
                elif (chosen.file, chosen.unique_id) == (node.file, node.unique_id):
                    yield chosen
                elif chosen.unique_id != node.unique_id:  # a seed and a model of one name
                    yield node.changed(problem=chosen.problem)
                is_tested = kind in REFERABLE and (chosen is None or chosen.file == node.file)
                if is_tested and (node.enabled or not _is_replaced(inputs, node, name)):
                    yield from tests_of(inputs, definition)
    for source in entry_names(inputs, package, "sources"):
        for table in source_tables(inputs, package, source):
            yield from filter(None, [source_node(inputs, package, source, table)])
            yield from tests_of(inputs, (package, source, table))
    for name in entry_names(inputs, package, "exposures"):
        yield from exposures(inputs, package, name)
    for name in entry_names(inputs, package, "unit_tests"):
        yield from unit_tests(inputs, package, name)
    for when in HOOK_TIMES:
        yield from hook_nodes(inputs, package, when)


def _is_replaced(inputs: Inputs, disabled: Node, name: str) -> bool:
    """Whether another package's node of this name has taken over its YAML, and so its tests."""
    others = (referable(inputs, package, name) for package in package_folders(inputs))
    return any(
        other.enabled and other.properties_file == disabled.properties_file
        for other in filter(None, others)
    )


def _groups(inputs: Inputs) -> Iterator[tuple[str, dict[str, Any]]]:
    for package in package_folders(inputs):
        for name, entry in all_entries(inputs, package, "groups"):
            group = {
                "name": name,
                "resource_type": "group",
                "package_name": package,
                "path": entry.file.path,
                "original_file_path": entry.file.original_file_path,
                "unique_id": f"group.{package}.{name}",
                "owner": entry.written.get("owner") or {},
                "description": entry.written.get("description"),
            }
            yield f"group.{package}.{name}", group


def _in_unknown_groups(nodes: dict[str, Node], known: set[str]) -> dict[str, Node]:
    strays = {}
    for key, node in nodes.items():
        if (group := node.config.get("group")) and str(group) not in known and not node.problem:
            hint = suggest(str(group), known) or "Declare it under `groups:` in a YAML file."
            problem = SqlmagicError(f"There is no group '{group}'.", Place(node.file), hint=hint)
            strays[key] = node.changed(problem=problem)
    return strays


def _version_bounds(inputs: Inputs) -> Iterator[str]:
    for package in package_folders(inputs):
        if not admits(inputs, package, DBT_VERSION):
            yield f"{package} was written for another version of dbt than {DBT_VERSION}."


def _clashes(nodes: dict[str, Node]) -> dict[str, Node]:
    """Return the nodes that would overwrite each other's table, each marked with that problem."""
    owners: dict[tuple[str | None, tuple[str, str]], Node] = {}
    clashing = {}
    for node in nodes.values():
        if node.resource_type in REFERABLE and node.has_relation and not node.problem:
            first = owners.setdefault((node.relation.database, node.relation.key), node)
            for one, other in ((first, node), (node, first)) if first is not node else ():
                message = f"Both this and {other.file} would be built as {one.relation}."
                problem = SqlmagicError(
                    message, Place(one.file), hint="Change one's alias or schema."
                )
                clashing[one.unique_id] = one.changed(problem=problem)
    return clashing


def _absent(inputs: Inputs, known: set[str]) -> Iterator[PropertiesEntry]:
    """Yield the YAML entries that describe a node which does not exist."""
    for package in package_folders(inputs):
        for section in ("models", "seeds", "snapshots"):
            for name in entry_names(inputs, package, section):
                entries = () if name in known else entries_named(inputs, package, section, name)
                yield from (e for e in entries[:1] if e.written["name"] == name)


def _absence(inputs: Inputs, entry: PropertiesEntry, known: set[str]) -> str:
    name = entry.written["name"]
    message = f"{entry.place(inputs)} describes '{name}', which does not exist."
    return f"{message} {suggest(name, known)}".strip()


def _unused_configs(inputs: Inputs, nodes: list[Node]) -> Iterator[str]:
    for section in dict.fromkeys(SECTIONS.values()):
        if configured := set(_configured_paths(root_setting(inputs, section) or {}, ())):
            fqns = [node.fqn for node in nodes if SECTIONS.get(node.resource_type) == section]
            used = {fqn[:length] for fqn in fqns for length in range(len(fqn) + 1)}
            for path in sorted(configured - used) if fqns else ():
                yield f"In dbt_project.yml, {'.'.join((section, *path))} applies to nothing."


def _configured_paths(level: dict[str, Any], path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    for key, value in level.items():
        if is_config(key, value):
            yield path
        elif value:
            yield from _configured_paths(value, (*path, str(key)))
