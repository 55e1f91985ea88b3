"""The nodes that a request names."""

import functools
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.nodes import TEST, UNIT_TEST, Node, Ref, SourceRef
from sqlmagic_models.graph.state_comparison import Artifacts, StateComparison
from sqlmagic_models.parsing.macros import all_macros
from sqlmagic_models.parsing.manifest import manifest
from sqlmagic_models.parsing.named_selectors import named_selectors
from sqlmagic_models.parsing.node_dicts import node_dict
from sqlmagic_models.parsing.packages import project_flag, root_name
from sqlmagic_models.parsing.references import resolve
from sqlmagic_models.services.task import Task


@dataclass(frozen=True, kw_only=True)
class Selection:
    """dbt's options for choosing nodes. With none of them, it is the whole project."""

    select: Sequence[str] = ()
    exclude: Sequence[str] = ()
    selector: str | None = None
    indirect_selection: str | None = None
    resource_type: Sequence[str] = ()
    exclude_resource_type: Sequence[str] = ()

    @property
    def narrows(self) -> bool:
        """Whether it names part of the project."""
        return bool(self.select or self.selector)


@dataclass(frozen=True, kw_only=True)
class NameRequest:
    """For a service that takes a name, and not a selector."""

    name: str


def selected(task: Task, selection: Selection, kinds: Collection[str]) -> list[Node]:
    """The chosen nodes of these kinds, in the project's order."""
    from sqlmagic_models.graph.selectors import Selector, line_definition

    dag, named, state = task.dag, named_selectors(task.inputs), task.options.state
    for warning in (*map(str, dag.manifest.problems), *dag.manifest.warnings):
        task.warn(warning)
    mode = selection.indirect_selection or project_flag(task.inputs, "indirect_selection")
    comparison = functools.cache(lambda: _comparison(task, state)) if state else None
    selector = Selector(dag, named, mode or "eager", comparison)
    name = selection.selector
    if not (selection.narrows or selection.exclude):
        name = next((key for key, each in named.items() if each.get("default") is True), None)
    if name and selection.select:
        raise SqlmagicError("Give --selector or --select, not both.")
    wanted = [f"selector:{name}"] if name else selection.select
    chosen = selector.select(line_definition(wanted, selection.exclude))
    for error in selector.unmatched:
        if not task.frontend.is_shell and not name:
            raise error
        task.warn(error.message)
    types = set(" ".join(selection.resource_type).split())
    kinds = set(kinds) - set(" ".join(selection.exclude_resource_type).split())
    kinds &= kinds if types <= {"default"} or "all" in types else types
    return [n for key, n in dag.nodes.items() if key in chosen and n.resource_type in kinds]


def _comparison(task: Task, state: str) -> StateComparison:
    project = manifest(task.inputs)
    task.workspace.finish_writes()
    return StateComparison(
        Artifacts(task.workspace.root / state),
        Artifacts(task.target_path),
        lambda node: node_dict(node, project.parents[node.unique_id]),
        {macro.unique_id: macro.text for macro in all_macros(task.inputs)},
    )


def one_node(task: Task, selection: Selection, kinds: Collection[str]) -> Node:
    """The node that the selectors name. Tests that only come along with it do not count."""
    if not (words := selection.select):
        raise SqlmagicError("Name a model.")
    if len(words) == 1 and words[0].isidentifier():
        with suppress(SqlmagicError):  # This common case needs no parse of the rest of the project.
            return node_named(task, Ref(words[0]))
    nodes = selected(task, selection, kinds)
    nodes = [node for node in nodes if node.resource_type not in (TEST, UNIT_TEST)] or nodes
    if len(nodes) != 1:
        names = ", ".join(node.label for node in nodes[:6]) or "none"
        raise SqlmagicError(f"Name one node: '{' '.join(words)}' selects {len(nodes)} ({names}).")
    return nodes[0]


def node_named(task: Task, reference: Ref | SourceRef) -> Node:
    return resolve(task.inputs, root_name(task.inputs), reference)


def node_with_id(task: Task, unique_id: str) -> Node:
    if node := task.dag.nodes.get(unique_id):
        return node
    raise SqlmagicError(f"{unique_id} is no longer in the project.")


def own_tests(task: Task, node: Node) -> list[Node]:
    """Leaves out other nodes' generic tests, such as a `relationships` that points at this one."""
    dag = task.dag
    children = (dag.nodes[child] for child in dag.children(node.unique_id))
    tests = (child for child in children if child.resource_type == TEST)
    return [test for test in tests if not test.test or test.test.attached_to == node.unique_id]
