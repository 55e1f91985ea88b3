"""What a widget asks about one node. These are not verbs of any door, but run as verbs do."""

from dataclasses import asdict, dataclass
from typing import Any

from markupsafe import Markup

from sqlmagic_models.commands.building import runnable
from sqlmagic_models.commands.call import Call
from sqlmagic_models.commands.docs import built_columns, compiled_sql, node_pages
from sqlmagic_models.commands.grammar import verb
from sqlmagic_models.commands.options import DEFERRAL, STATE, argument, flag, value
from sqlmagic_models.commands.outcomes import Outcome
from sqlmagic_models.commands.previews import reading_node
from sqlmagic_models.commands.reading import rows_of_test
from sqlmagic_models.commands.retesting import render_as_last_tested
from sqlmagic_models.commands.running import run_nodes
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.nodes import REFERABLE, UNIT_TEST, Node
from sqlmagic_models.core.wording import counted
from sqlmagic_models.data.frames import to_frame
from sqlmagic_models.execution.preview import previewing
from sqlmagic_models.execution.rows import PREVIEW_ROWS, RowLimits, node_rows
from sqlmagic_models.execution.workers import interruptibly
from sqlmagic_models.frontends.views.docs_pages import aside
from sqlmagic_models.frontends.views.graphs import tests_by_subject
from sqlmagic_models.frontends.views.markup import joined
from sqlmagic_models.frontends.views.tables import Table
from sqlmagic_models.services.insight.failing_rows import compared_rows

_FAILING_ROWS = 1000
_ABOUT = (argument("node"), STATE, *DEFERRAL)
_BELOW = flag("--below", help="Also all that lies below it.")


@dataclass
class Answer(Outcome):
    content: Any

    def value(self) -> Any:
        return self.content


def _node(call: Call) -> Node:
    if node := call.dag.nodes.get(call["node"]):
        return node
    raise SqlmagicError(f"{call['node']} is no longer in the project.")


@verb("About", *_ABOUT)
def about(call: Call) -> Outcome:
    return Answer(node_pages(call).about(_node(call)))


@verb("Columns", *_ABOUT)
def columns(call: Call) -> Outcome:
    node = _node(call)
    return Answer(node_pages(call).columns(node, built_columns(call, node)))


@verb("Code", *_ABOUT)
def code(call: Call) -> Outcome:
    node = _node(call)
    return Answer(node_pages(call).code(node, compiled_sql(call, node)))


@verb("Tests", *_ABOUT)
def tests(call: Call) -> Outcome:
    return Answer(node_pages(call).tests(_node(call)))


@verb("Rows", *_ABOUT)
def rows(call: Call) -> Outcome:
    query, extent = reading_node(call, _node(call)), RowLimits(PREVIEW_ROWS)
    found = previewing(call.runtime, query, lambda sql: node_rows(sql, extent, {}), builds=False)
    return Answer(_table(call, found, PREVIEW_ROWS))


@verb("failing", *_ABOUT, value("--invocation-id", help="The command that made the widget."))
def failing(call: Call) -> Outcome:
    render_as_last_tested(call, call["node"], call["invocation_id"])
    test, runtime, extent = _node(call), call.runtime, RowLimits(_FAILING_ROWS)
    found = interruptibly(
        runtime.warehouse,
        lambda: (
            compared_rows(runtime, test, extent)
            if test.resource_type == UNIT_TEST
            else rows_of_test(call, test, extent, whole=True)
        ),
    )
    if not found.num_rows:
        return Answer(aside("No rows fail it now."))
    return Answer(_table(call, found, _FAILING_ROWS))


def _table(call: Call, found: Any, most: int) -> Markup:
    first = found.slice(0, most)
    count = f"{'The first ' * (found.num_rows > most)}{counted(first.num_rows, 'row')}"
    table = Table.of_rows(first, to_frame(first), most).html()
    return joined(table, aside(f"{count}, as now on {call.target}."))


@verb("lineage", *_ABOUT, argument("column"))
def lineage(call: Call) -> Outcome:
    from sqlmagic_models.services.insight.lineage import Lineage  # sqlglot is slow to load

    node, traced = _node(call), Lineage(call.runtime, call.dag)
    if problem := call.dag.problem(node):
        raise problem.at()
    column = [traced.column_named(node, call["column"])]
    links = [*traced.upstream(node, column), *traced.downstream(node, column)]
    ids = {each.label: key for key, each in call.dag.nodes.items()} | {node.label: node.unique_id}
    return Answer(
        [
            asdict(link) | {"model_id": ids[link.model], "parent_id": ids.get(link.parent or "")}
            for link in links
        ]
    )


def _reach(call: Call) -> set[str]:
    """By id and not by selector, since a folder may have a model's name."""
    node = _node(call)
    call.options["select"] = [node.label + "+" * call["below"]]
    call.render_with(select=call.selectors)
    return call.dag.descendants([node.unique_id], None if call["below"] else 0)


# Named for the verb that `retry` takes it to be: only `build` also does seeds and snapshots.
@verb("build", *_ABOUT, _BELOW)
def run(call: Call) -> Outcome:
    reach = _reach(call)
    nodes = [
        n for key, n in call.dag.nodes.items() if key in reach and n.resource_type in REFERABLE
    ]
    return run_nodes(call, runnable(call, nodes))


@verb("test", *_ABOUT, _BELOW)
def test(call: Call) -> Outcome:
    reach, attached = _reach(call), tests_by_subject(call.dag.manifest).items()
    found = {each.unique_id: each for key, own in attached if key in reach for each in own}
    return run_nodes(call, list(found.values()))
