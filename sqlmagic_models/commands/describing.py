"""The verb that profiles a relation, and suggests tests for it."""

from sqlmagic_models.commands.call import Call
from sqlmagic_models.commands.grammar import verb
from sqlmagic_models.commands.guarding import (
    OVERWRITE,
    diffs_of,
    entry_guard,
    new_batch,
    pass_over,
    say_changes,
)
from sqlmagic_models.commands.options import SELECTION, flag
from sqlmagic_models.commands.outcomes import Outcome, Overview
from sqlmagic_models.commands.previews import reading_node
from sqlmagic_models.commands.reading import one_node
from sqlmagic_models.compilation.compiler import Compiled
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.nodes import REFERABLE, SOURCE, Node
from sqlmagic_models.core.wording import counted
from sqlmagic_models.execution.preview import previewing
from sqlmagic_models.services.authoring.column_statistics import ColumnStatistics, profile
from sqlmagic_models.services.authoring.front_matter import SECTION_OF, YamlEntry
from sqlmagic_models.services.authoring.history import version_of
from sqlmagic_models.services.authoring.ledger import DESCRIBED, Ledger
from sqlmagic_models.services.authoring.suggested_tests import (
    Test,
    add_to_yaml,
    name_of,
    suggested_tests,
)
from sqlmagic_models.sql.sql_text import enclosed


@verb(
    "describe",
    *SELECTION,
    flag("--save", help="Add its columns and those tests to its YAML."),
    OVERWRITE,
    previews=True,
)
def describe(call: Call) -> Outcome:
    """Profile the columns of a model, seed, snapshot or source, and suggest tests that hold."""
    try:
        node = one_node(call, [*REFERABLE, SOURCE])
    except SqlmagicError:
        if not (call["save"] and _is_old_cell(call, name := " ".join(call.selectors))):
            raise
        pass_over(call, f"'{name}' was described, and has since been moved or removed.", name)
        return Outcome()
    nodes = call.dag.nodes.values()
    others = [
        n
        for n in nodes
        if n.resource_type in (*REFERABLE, SOURCE) and n.unique_id != node.unique_id
    ]

    def study(compiled: Compiled) -> list[tuple[ColumnStatistics, list[Test]]]:
        connection, table = compiled.scope.connection(), f"{enclosed(compiled.query)} as described"
        profiles = profile(connection, table)
        return [(each, list(suggested_tests(connection, table, each, others))) for each in profiles]

    found = previewing(call.runtime, reading_node(call, node), study)
    count = max((each.rows for each, _ in found), default=0)
    call.say(f"{node.label} has {counted(count, 'row')}, on {call.target}.")
    if call["save"]:
        _save(call, node, {each.column.name: tests for each, tests in found})
    records = [
        {
            "column": each.column.name,
            "type": each.column.data_type.lower(),
            "nulls": each.rows - each.filled,
            "distinct": each.distinct,
            "min": each.least,
            "max": each.greatest,
            "histogram": each.histogram,
            "tests": ", ".join(map(name_of, tests)),
        }
        for each, tests in found
    ]
    return Overview(list(next(iter(records), ())), records, [])


def _is_old_cell(call: Call, name: str) -> bool:
    return call.workspace.author.in_notebook and Ledger(call.workspace.root).has(name, DESCRIBED)


def _save(call: Call, node: Node, tests: dict[str, list[Test]]) -> None:
    batch = new_batch(call)
    add_to_yaml(call.inputs, batch, node, tests)
    if _is_old_cell(call, node.label):
        if not batch.changed:
            call.workspace.author.wrote[node.name] = False
        elif code := batch.missing_code(node.label):
            why = f"'{node.label}' was described before, so its YAML was kept. This would be added:"
            again = f"To save it, add --overwrite {code}."
            pass_over(call, f"{why}\n{diffs_of(batch)}\n{again}", node.name)
            return
    for path in batch.changed if node.resource_type in SECTION_OF else ():
        entry = YamlEntry(path, SECTION_OF[node.resource_type], node.name)
        guard, before = entry_guard(call, entry), entry.front_matter(new_batch(call).text(path))
        # The cell that wrote the entry may go on editing it, and what is added here then stays.
        if not before:
            batch.note(guard, "loaded", "")
        if not before or guard.has_seen(version_of(guard.as_typed(before).encode())):
            batch.note(guard, "edited", entry.front_matter(batch.text(path)) or "")
    batch.note_deed(node.label, DESCRIBED)
    batch.commit({node.name: node.file})
    say_changes(call, batch)
