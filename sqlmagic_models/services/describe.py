"""The service that profiles a relation, and suggests tests for it."""

from dataclasses import dataclass
from typing import NamedTuple

from sqlmagic_models.compilation.compiler import Compiled
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.nodes import REFERABLE, SECTION_OF, SOURCE, Node
from sqlmagic_models.core.wording import counted
from sqlmagic_models.execution.preview import previewing
from sqlmagic_models.services.authoring.column_statistics import ColumnStatistics, profile
from sqlmagic_models.services.authoring.front_matter import YamlEntry
from sqlmagic_models.services.authoring.history import version_of
from sqlmagic_models.services.authoring.ledger import DESCRIBED, Ledger
from sqlmagic_models.services.authoring.suggested_tests import (
    Test,
    add_to_yaml,
    name_of,
    suggested_tests,
)
from sqlmagic_models.services.file_changes import (
    diffs_of,
    entry_guard,
    new_batch,
    pass_over,
    say_changes,
)
from sqlmagic_models.services.outcomes import Listing, Outcome
from sqlmagic_models.services.previews import reading_node
from sqlmagic_models.services.selection import Selection, one_node
from sqlmagic_models.services.task import Task
from sqlmagic_models.sql.sql_text import enclosed


@dataclass(frozen=True, kw_only=True)
class DescribeRequest(Selection):
    # Whether to add its columns and the suggested tests to its YAML.
    save: bool = False
    overwrite: str | None = None


class ColumnRow(NamedTuple):
    column: str
    type: str
    nulls: int
    distinct: int
    min: str | None
    max: str | None
    histogram: str
    tests: str


def describe(task: Task, request: DescribeRequest) -> Outcome:
    """Profile the columns of a model, seed, snapshot or source, and suggest tests that hold."""
    try:
        node = one_node(task, request, [*REFERABLE, SOURCE])
    except SqlmagicError:
        if not (request.save and _is_old_cell(task, name := " ".join(request.select))):
            raise
        pass_over(task, f"'{name}' was described, and has since been moved or removed.", name)
        return Outcome()
    nodes = task.dag.nodes.values()
    others = [
        n
        for n in nodes
        if n.resource_type in (*REFERABLE, SOURCE) and n.unique_id != node.unique_id
    ]

    def study(compiled: Compiled) -> list[tuple[ColumnStatistics, list[Test]]]:
        connection, table = compiled.scope.connection(), f"{enclosed(compiled.query)} as described"
        profiles = profile(connection, table)
        return [(each, list(suggested_tests(connection, table, each, others))) for each in profiles]

    found = previewing(task.runtime, reading_node(task, node), study)
    count = max((each.rows for each, _ in found), default=0)
    task.say(f"{node.label} has {counted(count, 'row')}, on {task.target}.")
    if request.save:
        _save(task, request, node, {each.column.name: tests for each, tests in found})
    rows = [
        ColumnRow(
            column=each.column.name,
            type=each.column.data_type.lower(),
            nulls=each.rows - each.filled,
            distinct=each.distinct,
            min=each.least,
            max=each.greatest,
            histogram=each.histogram,
            tests=", ".join(map(name_of, tests)),
        )
        for each, tests in found
    ]
    return Listing(ColumnRow._fields, rows)


def _is_old_cell(task: Task, name: str) -> bool:
    return task.workspace.author.in_notebook and Ledger(task.workspace.root).has(name, DESCRIBED)


def _save(task: Task, request: DescribeRequest, node: Node, tests: dict[str, list[Test]]) -> None:
    batch = new_batch(task, request.overwrite)
    add_to_yaml(task.inputs, batch, node, tests)
    if _is_old_cell(task, node.label):
        if not batch.changed:
            task.workspace.author.wrote[node.name] = False
        elif code := batch.missing_code(node.label):
            why = f"'{node.label}' was described before, so its YAML was kept. This would be added:"
            again = f"To save it, add --overwrite {code}."
            pass_over(task, f"{why}\n{diffs_of(batch)}\n{again}", node.name)
            return
    for path in batch.changed if node.resource_type in SECTION_OF else ():
        entry = YamlEntry(path, SECTION_OF[node.resource_type], node.name)
        guard, before = entry_guard(task, entry), entry.front_matter(new_batch(task).text(path))
        # The cell that wrote the entry may go on editing it, and what is added here then stays.
        if not before:
            batch.note(guard, "loaded", "")
        if not before or guard.has_seen(version_of(guard.as_typed(before).encode())):
            batch.note(guard, "edited", entry.front_matter(batch.text(path)) or "")
    batch.add_to_ledger(node.label, DESCRIBED)
    batch.commit({node.name: node.file})
    say_changes(task, batch)
