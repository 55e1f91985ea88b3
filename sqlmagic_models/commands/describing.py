"""The verb that profiles a relation, and suggests tests for it."""

from sqlmagic_models.authoring.profiles import Profile, profile
from sqlmagic_models.authoring.suggestions import Test, add_to_yaml, name_of, suggested_tests
from sqlmagic_models.commands.call import Call
from sqlmagic_models.commands.grammar import verb
from sqlmagic_models.commands.guarding import new_batch, say_changes
from sqlmagic_models.commands.options import SELECTION, flag
from sqlmagic_models.commands.outcomes import Outcome, Overview
from sqlmagic_models.commands.previews import reading_node
from sqlmagic_models.commands.reading import one_node
from sqlmagic_models.compilation.compiler import Compiled
from sqlmagic_models.execution.preview import previewing
from sqlmagic_models.nodes import REFERABLE, SOURCE
from sqlmagic_models.sqltext import enclosed
from sqlmagic_models.wording import counted


@verb(
    "describe",
    *SELECTION,
    flag("--save", help="Add its columns and those tests to its YAML."),
    previews=True,
)
def describe(call: Call) -> Outcome:
    """Profile the columns of a model, seed, snapshot or source, and suggest tests that hold."""
    node = one_node(call, [*REFERABLE, SOURCE])
    nodes = call.dag.nodes.values()
    others = [
        n
        for n in nodes
        if n.resource_type in (*REFERABLE, SOURCE) and n.unique_id != node.unique_id
    ]

    def study(compiled: Compiled) -> list[tuple[Profile, list[Test]]]:
        connection, table = compiled.scope.connection(), f"{enclosed(compiled.query)} as described"
        profiles = profile(connection, table)
        return [(each, list(suggested_tests(connection, table, each, others))) for each in profiles]

    found = previewing(call.runtime, reading_node(call, node), study)
    count = max((each.rows for each, _ in found), default=0)
    call.say(f"{node.label} has {counted(count, 'row')}, on {call.target}.")
    if call["save"]:
        batch = new_batch(call)
        add_to_yaml(call.inputs, batch, node, {each.column.name: tests for each, tests in found})
        batch.commit({node.name: node.file})
        say_changes(call, batch)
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
