"""The verbs that show what has changed, and what a change would do."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import TYPE_CHECKING, Any

from sqlmagic_models.commands.call import Call
from sqlmagic_models.commands.grammar import verb
from sqlmagic_models.commands.invocations import render_as_last_built
from sqlmagic_models.commands.options import ROWS, SELECTION, argument, flag, value
from sqlmagic_models.commands.outcomes import Listing, Outcome, Rows
from sqlmagic_models.commands.previews import extent, limit_option
from sqlmagic_models.commands.reading import one_node, own_tests
from sqlmagic_models.compilation.compiler import Compiled
from sqlmagic_models.core.errors import SqlmagicError, suggest
from sqlmagic_models.core.nodes import REFERABLE, SNAPSHOT, SOURCE, Node, Ref
from sqlmagic_models.execution.preview import previewing
from sqlmagic_models.execution.temporary_nodes import stand_in
from sqlmagic_models.parsing.packages import root_name
from sqlmagic_models.parsing.references import resolve
from sqlmagic_models.services.insight.diff import (
    CHANGES,
    Difference,
    Pair,
    RelationDiff,
    column_changes,
    paired,
)
from sqlmagic_models.services.insight.row_keys import declared_key, given_key
from sqlmagic_models.services.insight.status import BROKEN, PARTLY_OLD, lags
from sqlmagic_models.state.build_record import record_key

if TYPE_CHECKING:
    import pandas as pd

CHANGED = flag("--changed", help="Only what is unbuilt, edited or out of date; see `status`.")


@verb("status", *SELECTION)
def status(call: Call) -> Outcome:
    """List what is unbuilt, edited or out of date, and why."""
    render_as_last_built(call, call.dag.nodes.values())
    nodes = {node.unique_id: node for node in call.selected(REFERABLE)}
    records = [
        {
            "name": nodes[key].label,
            "resource_type": nodes[key].resource_type,
            "status": lag.status,
            "why": "; ".join(lag.reasons),
            "unique_id": key,
        }
        for key, lag in lags(call.runtime, call.dag, list(nodes.values())).items()
        if lag.status == BROKEN or not nodes[key].is_ephemeral
    ]
    counts = Counter(record["status"] for record in records)
    listed = {record["unique_id"] for record in records}
    counts["up to date"] = sum(n.has_relation and key not in listed for key, n in nodes.items())
    summary = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)
    call.say(f"On {call.target}: {summary or 'nothing to build'}.")
    lines = [f"{record['name']}: {record['status']} ({record['why']})" for record in records]
    return Listing(("name", "resource_type", "status", "why", "unique_id"), records, lines)


def only_changed(call: Call, nodes: Sequence[Node]) -> list[Node]:
    """With --changed, those of `nodes` that are behind, and the tests that have yet to pass."""
    if not call["changed"]:
        return list(nodes)
    runnable = [node for node in nodes if record_key(node) or call.dag.problem(node)]
    found = lags(call.runtime, call.dag, runnable)
    return [
        node
        for node in runnable
        if (lag := found.get(node.unique_id)) and (lag.status != PARTLY_OLD or call["full_refresh"])
    ]


@dataclass
class Differences(Rows):
    summary: dict[str, Any] = field(default_factory=dict)

    def value(self) -> pd.DataFrame:
        frame = super().value()
        frame.attrs.update(self.summary.items())
        return frame


@verb(
    "diff",
    *SELECTION,
    value("--key", multiple=True, metavar="COLUMN", help="The columns that identify a row."),
    flag("--no-key", help="Compare whole rows, even if the model has a key."),
    limit_option(-1),
    *ROWS,
    previews=True,
)
def diff(call: Call) -> Outcome:
    """The rows that would differ if a model were rebuilt now. Nothing is changed."""
    render_as_last_built(call, [node := one_node(call, REFERABLE)])
    call.render_with(full_refresh=node.materialized == "incremental")
    node = one_node(call, REFERABLE)  # as it parses under those options
    if node.is_ephemeral or node.resource_type == SNAPSHOT:
        kind = "ephemeral" if node.is_ephemeral else "a snapshot"
        raise SqlmagicError(
            f"'{node.label}' is {kind}, so it is never rebuilt.",
            hint="Compare a model that reads it.",
        )
    if call["key"] and call["no_key"]:
        raise SqlmagicError("Give --key or --no-key, not both.")
    wanted = extent(call)

    def compare(compiled: Compiled) -> tuple[RelationDiff, Difference, dict[str, str]]:
        connection, new = compiled.scope.connection(), stand_in(compiled)
        is_built = connection.find(node.relation) is not None
        old = str(node.relation) if is_built else f"(select * from {new} where false) as nothing"
        pairs = paired(
            built := connection.describe(f"select * from {old}"),
            connection.describe(f"select * from {new}"),
            folds_case=compiled.scope.dialect.folds_columns,
        )
        comparison = RelationDiff(old, new, pairs, _key(call, node, pairs), call.target.type)
        if not is_built:
            call.say(f"'{node.label}' is not built, so all its rows are new.")
        return comparison, comparison.run(connection, wanted), column_changes(built, pairs)

    comparison, difference, columns = previewing(call.runtime, node, compare, builds=False)
    call.say("\n".join(_summary(call, node, comparison, difference, columns)))
    if wanted.limit is not None and difference.rows.num_rows > wanted.limit:
        call.say(f"Preview: the first {wanted.limit:,} of them.")
    summary = difference.counts | {"key": list(comparison.key), "columns": columns}
    return Differences(difference.rows.slice(0, wanted.limit), summary=summary)


def _key(call: Call, node: Node, pairs: Sequence[Pair]) -> list[str]:
    if call["key"]:
        return given_key(call["key"], pairs, node)
    return [] if call["no_key"] else declared_key(node, own_tests(call, node), pairs)


def _summary(
    call: Call,
    node: Node,
    comparison: RelationDiff,
    difference: Difference,
    columns: dict[str, str],
) -> Iterator[str]:
    counts, key = difference.counts, comparison.key
    rebuilt = "rebuilt with --full-refresh" if node.materialized == "incremental" else "rebuilt"
    yield f"If {node.label} were {rebuilt} on {call.target}:"
    yield f"  Columns: {'; '.join(map(' '.join, columns.items())) or 'the same'}."
    tally = ", ".join(f"{counts[kind]:,} {kind}" for kind in CHANGES if counts[kind])
    shared = "" if all(pair.is_shared for pair in comparison.pairs) else " in the shared columns"
    yield f"  Rows: {counts['before']:,} -> {counts['after']:,}; {tally or 'none differ'}{shared}."
    if rounded := counts["rounding"]:
        yield (
            f"  In {rounded:,} of these only floats differ, past their ninth digit, as sums do"
            " from one build to the next."
        )
    if key:
        yield f"  Matched by {', '.join(key)}."
    elif counts["added"] and counts["removed"] and not call["no_key"]:
        yield "  With no key, a changed row is one removed and one added. Give one with --key."


@verb(
    "lineage",
    argument("name", metavar="NAME[.COLUMN]"),
    flag("--upstream", help="Only where the columns come from."),
    flag("--downstream", help="Only where they go."),
)
def lineage(call: Call) -> Outcome:
    """Where the columns of a model, seed or source come from, and where they go."""
    from sqlmagic_models.services.insight.lineage import (  # sqlglot is slow to load
        UNKNOWN,
        Lineage,
        Link,
    )

    node, column = _node_and_column(call, call["name"])
    if problem := call.dag.problem(node):
        raise problem.at()
    traced = Lineage(call.runtime, call.dag)
    columns = [traced.column_named(node, column)] if column else list(traced.columns(node))
    both = call["upstream"] == call["downstream"]
    links = [
        *(traced.upstream(node, columns) if both or call["upstream"] else ()),
        *(traced.downstream(node, columns) if both or call["downstream"] else ()),
    ]
    counts = Counter(link.direction for link in links if link.how != UNKNOWN)
    tally = ", ".join(f"{count:,} {direction}" for direction, count in counts.items())
    unknown = len(links) - counts.total()
    doubts = f" Could not tell for {unknown:,}: see where `how` is unknown." if unknown else ""
    call.say(f"Links of {call['name']} on {call.target}: {tally or 'none'}.{doubts}")
    names = [each.name for each in fields(Link)]
    return Listing(names, list(map(asdict, links)), list(map(str, links)))


def _node_and_column(call: Call, text: str) -> tuple[Node, str]:
    """The longest start of `text` that names a node, and the rest."""
    named: dict[str, Node] = {}
    for node in call.dag.nodes.values():
        if node.resource_type == SOURCE:
            named |= {node.label: node, node.label.removeprefix("source:"): node}
    for node in call.dag.nodes.values():
        if node.resource_type in REFERABLE:
            named |= {node.label: node, f"{node.package}.{node.label}": node}
    parts = text.split(".")
    for length in range(len(parts), 1, -1):
        if found := named.get(".".join(parts[:length])):
            return found, ".".join(parts[length:])
    try:
        found = resolve(call.inputs, root_name(call.inputs), Ref(parts[0]))
    except SqlmagicError as error:
        raise error.changed(hint=error.hint or suggest(text, named)) from None
    return call.dag.nodes.get(found.unique_id, found), ".".join(parts[1:])
