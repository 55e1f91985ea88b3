"""The verbs that look at the project, and leave the warehouse alone."""

import json
from collections import Counter
from typing import Any

import click

from sqlmagic_models.commands.call import Call
from sqlmagic_models.commands.grammar import verb
from sqlmagic_models.commands.options import (
    DATA_FORMATS,
    EMPTY,
    FULL_REFRESH,
    NOT_RUNNING,
    NOT_SELECTING,
    RESOURCE_TYPES,
    RUNNING,
    SELECTION,
    ignored,
    value,
)
from sqlmagic_models.commands.outcomes import Code, Listing, Outcome
from sqlmagic_models.commands.running import listed, run_nodes
from sqlmagic_models.compilation.compiler import compile_node
from sqlmagic_models.core.environment import environment_secrets
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.events import Redactor
from sqlmagic_models.core.nodes import (
    ANALYSIS,
    EXPOSURE,
    MODEL,
    REFERABLE,
    SEMANTIC,
    SNAPSHOT,
    SOURCE,
    TEST,
    UNIT_TEST,
    Node,
)
from sqlmagic_models.core.wording import counted
from sqlmagic_models.execution.run import Run
from sqlmagic_models.execution.workers import interruptibly
from sqlmagic_models.parsing.file_nodes import query_node
from sqlmagic_models.parsing.macros import macro_problems
from sqlmagic_models.parsing.node_dicts import node_dict

COMPILED_KINDS = (MODEL, SNAPSHOT, TEST, ANALYSIS)
_COLUMNS = (
    "name",
    "resource_type",
    "materialized",
    "relation",
    "tags",
    "path",
    "problem",
    "unique_id",
)
_JSON_KEYS = (
    "name",
    "resource_type",
    "package_name",
    "original_file_path",
    "unique_id",
    "alias",
    "source_name",
    "config",
    "tags",
    "depends_on",
)


@verb("parse", *NOT_SELECTING)
def parse(call: Call) -> Outcome:
    """Read the whole project, report all that is wrong with it, and write manifest.json."""
    target, dag = call.target, call.dag
    call.write_manifest({})
    for warning in dag.manifest.warnings:
        call.warn(warning)
    found = (
        *dag.manifest.problems,
        *macro_problems(call.inputs, dag.manifest.name),
        *map(dag.problem, dag.nodes.values()),
    )
    if problems := dict.fromkeys(str(problem) for problem in found if problem):
        raise SqlmagicError(
            listed(f"The project has {counted(len(problems), 'problem')}.", problems)
        )
    kinds = Counter(node.resource_type for node in dag.nodes.values())
    counts = ", ".join(counted(count, kind.replace("_", " ")) for kind, count in kinds.items())
    call.say(f"Found {counts or 'nothing yet'}, for {target}.")
    return Outcome()


@verb(
    "ls",
    *SELECTION,
    *RESOURCE_TYPES,
    value(
        "--output",
        type=click.Choice(["selector", "name", "path", *DATA_FORMATS]),
        default="selector",
        help="How the shell prints each node.",
    ),
    value(
        "--output-keys", multiple=True, metavar="KEY", help="The keys that --output json prints."
    ),
    *NOT_RUNNING,
)
def ls(call: Call) -> Outcome:
    """List nodes."""
    kinds = [
        *REFERABLE,
        SOURCE,
        TEST,
        UNIT_TEST,
        EXPOSURE,
        *SEMANTIC,
        *[ANALYSIS] * bool(call["resource_type"]),
    ]
    target, dag, redact = call.target, call.dag, Redactor(environment_secrets())
    nodes = sorted(call.selected(kinds), key=lambda node: node.unique_id)
    records = [
        {
            "name": node.label,
            "resource_type": node.resource_type,
            "materialized": node.config.get("materialized", ""),
            "relation": redact(str(node.relation)) if node.has_relation else "",
            "tags": list(node.tags),
            "path": node.file,
            "problem": redact(problem.message) if (problem := dag.problem(node)) else "",
            "unique_id": node.unique_id,
        }
        for node in nodes
    ]
    call.say(f"{counted(len(nodes), 'node')}, for {target}.")
    return _Nodes(
        _COLUMNS,
        records,
        [_line(call, node, redact) for node in nodes] if call.frontend.is_shell else (),
    )


class _Nodes(Listing):
    def data(self, format: str) -> str:
        """JSON is as dbt prints it: an object on each line."""
        return self.text() if format == "json" else super().data(format)


def _line(call: Call, node: Node, redact: Redactor) -> str:
    if call["output"] == "json":
        described: dict[str, Any] = node_dict(node, call.dag.manifest.parents[node.unique_id])
        keys = " ".join(call["output_keys"]).split() or _JSON_KEYS
        return json.dumps(
            {key: redact.within(described[key]) for key in keys if key in described}, default=str
        )
    if call["output"] == "path":
        return node.original_file_path
    if call["output"] == "name":
        return node.label.rpartition(":")[2]
    if node.resource_type == SOURCE:
        return f"source:{node.package}.{node.fqn[-2]}.{node.name}"
    if node.resource_type in (EXPOSURE, UNIT_TEST, *SEMANTIC):
        return f"{node.resource_type}:{node.package}.{node.unique_id.rpartition('.')[2]}"
    return ".".join(node.fqn)


@verb(
    "compile",
    *SELECTION,
    value("--inline", metavar="SQL", help="A query to compile instead."),
    FULL_REFRESH,
    EMPTY,
    *RUNNING,
    *ignored("introspect"),
)
def compile_(call: Call) -> Outcome:
    """Write the SQL of nodes to target/compiled. For one node, also return it."""
    runtime = call.runtime
    if call["inline"]:

        def render() -> str:
            with runtime.lazy_connection(rehearsal=True) as connect:
                return compile_node(runtime, query_node(call.inputs, call["inline"]), connect).sql

        return Code(interruptibly(runtime.warehouse, render))
    nodes = call.selected(COMPILED_KINDS)
    named = [node for node in nodes if node.resource_type != TEST] or nodes
    report = run_nodes(call, nodes, action=Run.compile)
    if len(named) != 1 or not call.selectors or report.error:
        return report
    [code] = (r.compiled_code for r in report.results if r.node.unique_id == named[0].unique_id)
    return Code(code or "")
