"""What the panel beside a graph asks about one node, and what its buttons do.

A node is given by unique id and not by selector, since a folder may have a model's name.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from sqlmagic_models.core.nodes import REFERABLE
from sqlmagic_models.execution.preview import previewing
from sqlmagic_models.execution.rows import PREVIEW_ROWS, RowLimits, node_rows
from sqlmagic_models.execution.workers import interruptibly
from sqlmagic_models.services.column_links import links_of
from sqlmagic_models.services.earlier_runs import use_options_of_last_test
from sqlmagic_models.services.node_runs import run_nodes, runnable
from sqlmagic_models.services.outcomes import FirstRows, Listing, Report
from sqlmagic_models.services.previews import reading_node
from sqlmagic_models.services.project_graph import tests_by_subject
from sqlmagic_models.services.selection import node_with_id
from sqlmagic_models.services.show import rows_of_test
from sqlmagic_models.services.task import Task

if TYPE_CHECKING:
    import pyarrow as pa

    from sqlmagic_models.services.insight.lineage import Link

_FAILING_ROWS = 1000


class GraphLink(NamedTuple):
    """A link between two columns, with the unique ids of their nodes."""

    link: Link
    model_id: str
    parent_id: str | None


def first_rows(task: Task, unique_id: str) -> FirstRows:
    query, limits = reading_node(task, node_with_id(task, unique_id)), RowLimits(PREVIEW_ROWS)
    found = previewing(task.runtime, query, lambda sql: node_rows(sql, limits, {}), builds=False)
    return _first(task, found, PREVIEW_ROWS)


def failing_rows(task: Task, unique_id: str, invocation_id: str) -> FirstRows:
    """The rows that fail a test, under the options of the run with `invocation_id`."""
    use_options_of_last_test(task, unique_id, invocation_id)
    test, limits = node_with_id(task, unique_id), RowLimits(_FAILING_ROWS)
    found = interruptibly(
        task.runtime.warehouse, lambda: rows_of_test(task, test, limits, whole=True)
    )
    return _first(task, found, _FAILING_ROWS)


def _first(task: Task, found: pa.Table, most: int) -> FirstRows:
    return FirstRows(found.slice(0, most), found.num_rows > most, task.target)


def column_lineage(task: Task, unique_id: str, column: str) -> Listing[GraphLink]:
    node = node_with_id(task, unique_id)
    ids = {each.label: key for key, each in task.dag.nodes.items()} | {node.label: unique_id}
    links = links_of(task, node, column, upstream=True, downstream=True)
    rows = [GraphLink(link, ids[link.model], ids.get(link.parent or "")) for link in links]
    return Listing(GraphLink._fields, rows)


def run_node(task: Task, unique_id: str, *, below: bool) -> Report:
    """Builds a node without its tests and, with `below`, all that lies below it."""
    # A retry takes this for `build`, since `run` would leave out seeds and snapshots.
    reach = _reach(task, unique_id, below, "build")
    nodes = [
        n for key, n in task.dag.nodes.items() if key in reach and n.resource_type in REFERABLE
    ]
    return run_nodes(task, runnable(task, nodes))


def test_node(task: Task, unique_id: str, *, below: bool) -> Report:
    reach = _reach(task, unique_id, below, "test")
    attached = tests_by_subject(task.dag.manifest).items()
    found = {each.unique_id: each for key, own in attached if key in reach for each in own}
    return run_nodes(task, list(found.values()))


def _reach(task: Task, unique_id: str, below: bool, which: str) -> set[str]:
    """The nodes that a button acts on. Templates see it as the dbt command `which`."""
    task.use_options(replace(task.options, which=which))  # The node may exist only under it.
    selector = node_with_id(task, unique_id).label + "+" * below
    task.use_options(replace(task.options, select=[selector]))
    return task.dag.descendants([unique_id], None if below else 0)
