"""The service behind `dag`: the nodes to draw, and how each last fared."""

import re
import shlex

from sqlmagic_models.core.nodes import EXPOSURE, REFERABLE, SOURCE, TEST, UNIT_TEST, Manifest, Node
from sqlmagic_models.services.earlier_runs import use_command_of_last_build
from sqlmagic_models.services.outcomes import ProjectGraph
from sqlmagic_models.services.selection import Selection, selected
from sqlmagic_models.services.task import Task
from sqlmagic_models.state.build_record import Ancestry, BuiltRecord
from sqlmagic_models.state.last_results import LastResults

DRAWN_KINDS = (*REFERABLE, SOURCE, EXPOSURE)


def project_graph(task: Task, request: Selection) -> ProjectGraph:
    """Draw the graph, with how each node and its tests last fared."""
    # Only our own records are read: a picture must not wait for the warehouse, or cost anything.
    use_command_of_last_build(task, task.dag.nodes.values())
    nodes, dag = selected(task, request, DRAWN_KINDS), task.dag
    record = BuiltRecord(task.workspace.root, task.target)
    broken = {key for key, node in dag.nodes.items() if dag.problem(node)}
    blocked, entries = dag.descendants(broken), record.read()
    sound = (node for node in nodes if node.unique_id not in blocked)
    words = [*request.select, *(["--exclude", *request.exclude] if request.exclude else [])]
    words += ["--selector", request.selector] if request.selector else []
    return ProjectGraph(
        dag.manifest,
        [node.unique_id for node in nodes],
        " ".join(map(_typed, words)),
        task.target,
        LastResults(task.workspace.root, task.target).read(),
        built={node.unique_id for node in nodes if entries.has_built(node)},
        stale=record.out_of_date(Ancestry.of(task.inputs, sound)) if entries else (),
        broken=broken,
    )


def _typed(word: str) -> str:
    """Quotes a word if the selector box would otherwise not read it back as it is."""
    return shlex.quote(word) if re.search(r"""[\s'"#$\\]""", word) else word


def tests_by_subject(manifest: Manifest) -> dict[str, list[Node]]:
    """A generic test belongs to the node that it is written under; any other, to all it reads."""
    tests: dict[str, list[Node]] = {}
    for key, node in manifest.nodes.items():
        if node.resource_type in (TEST, UNIT_TEST):
            for subject in [node.test.attached_to] if node.test else manifest.parents[key]:
                tests.setdefault(subject, []).append(node)
    return tests
