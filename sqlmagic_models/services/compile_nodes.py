"""The services that parse and compile the project, and change nothing in the warehouse."""

from collections import Counter
from dataclasses import dataclass

from sqlmagic_models.compilation.compiler import compile_node
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.nodes import ANALYSIS, MODEL, SNAPSHOT, TEST, Node
from sqlmagic_models.core.wording import counted
from sqlmagic_models.execution.run import Run
from sqlmagic_models.execution.workers import interruptibly
from sqlmagic_models.parsing.file_nodes import query_node
from sqlmagic_models.parsing.macros import macro_problems
from sqlmagic_models.services.node_runs import listed, run_nodes
from sqlmagic_models.services.outcomes import Code, Outcome, Report
from sqlmagic_models.services.selection import Selection, selected
from sqlmagic_models.services.task import Task

COMPILED_KINDS = (MODEL, SNAPSHOT, TEST, ANALYSIS)


@dataclass(frozen=True, kw_only=True)
class CompileRequest(Selection):
    # A query to compile in place of the selection.
    inline: str | None = None


def parse(task: Task) -> Outcome:
    """Read the whole project, report all that is wrong with it, and write manifest.json."""
    target, dag = task.target, task.dag
    task.write_manifest({})
    for warning in dag.manifest.warnings:
        task.warn(warning)
    found = (
        *dag.manifest.problems,
        *macro_problems(task.inputs, dag.manifest.name),
        *map(dag.problem, dag.nodes.values()),
    )
    if problems := dict.fromkeys(str(problem) for problem in found if problem):
        raise SqlmagicError(
            listed(f"The project has {counted(len(problems), 'problem')}.", problems)
        )
    kinds = Counter(node.resource_type for node in dag.nodes.values())
    counts = ", ".join(counted(count, kind.replace("_", " ")) for kind, count in kinds.items())
    task.say(f"Found {counts or 'nothing yet'}, for {target}.")
    return Outcome()


def compile_sql(task: Task, request: CompileRequest) -> Code | Report:
    """Write the SQL of nodes to target/compiled. For one node, also return it."""
    if request.inline:
        return Code(compiled_sql(task, query_node(task.inputs, request.inline)))
    nodes = selected(task, request, COMPILED_KINDS)
    named = [node for node in nodes if node.resource_type != TEST] or nodes
    report = run_nodes(task, nodes, action=Run.compile, is_whole_project=not request.narrows)
    if len(named) != 1 or not request.select or report.error:
        return report
    [code] = (r.compiled_code for r in report.results if r.node.unique_id == named[0].unique_id)
    return Code(code or "")


def compiled_sql(task: Task, node: Node) -> str:
    """One node's SQL. Whatever its macros do in the warehouse is rolled back."""

    def render() -> str:
        with task.runtime.lazy_connection(rehearsal=True) as connect:
            return compile_node(task.runtime, node, connect).sql

    return interruptibly(task.runtime.warehouse, render)
