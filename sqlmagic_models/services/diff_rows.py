"""The service that shows what rebuilding a model would change."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sqlmagic_models.compilation.compiler import Compiled
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.nodes import REFERABLE, SNAPSHOT, Node
from sqlmagic_models.execution.preview import previewing
from sqlmagic_models.execution.temporary_nodes import stand_in
from sqlmagic_models.services.earlier_runs import use_command_of_last_build
from sqlmagic_models.services.insight.diff import (
    CHANGES,
    Difference,
    Pair,
    RelationDiff,
    column_changes,
    paired,
)
from sqlmagic_models.services.insight.row_keys import declared_key, given_key
from sqlmagic_models.services.outcomes import Rows
from sqlmagic_models.services.previews import RowsRequest
from sqlmagic_models.services.selection import Selection, one_node, own_tests
from sqlmagic_models.services.task import Task


@dataclass(frozen=True, kw_only=True)
class DiffRequest(Selection, RowsRequest):
    # The columns that identify a row, in place of those that the model declares.
    key: Sequence[str] = ()
    no_key: bool = False


def diff(task: Task, request: DiffRequest) -> Rows:
    """The rows that would differ if a model were rebuilt now. Nothing is changed."""
    use_command_of_last_build(task, [node := one_node(task, request, REFERABLE)])
    task.use_options(replace(task.options, full_refresh=node.materialized == "incremental"))
    node = one_node(task, request, REFERABLE)  # as it parses under those options
    if node.is_ephemeral or node.resource_type == SNAPSHOT:
        kind = "ephemeral" if node.is_ephemeral else "a snapshot"
        raise SqlmagicError(
            f"'{node.label}' is {kind}, so it is never rebuilt.",
            hint="Compare a model that reads it.",
        )
    if request.key and request.no_key:
        raise SqlmagicError("Give --key or --no-key, not both.")
    wanted = request.limits

    def compare(compiled: Compiled) -> tuple[RelationDiff, Difference, dict[str, str]]:
        connection, new = compiled.scope.connection(), stand_in(compiled)
        is_built = connection.find(node.relation) is not None
        old = str(node.relation) if is_built else f"(select * from {new} where false) as nothing"
        pairs = paired(
            built := connection.describe(f"select * from {old}"),
            connection.describe(f"select * from {new}"),
            folds_case=compiled.scope.dialect.folds_columns,
        )
        comparison = RelationDiff(
            old, new, pairs, _key(task, request, node, pairs), compiled.scope.dialect
        )
        if not is_built:
            task.say(f"'{node.label}' is not built, so all its rows are new.")
        return comparison, comparison.run(connection, wanted), column_changes(built, pairs)

    comparison, difference, columns = previewing(task.runtime, node, compare, builds=False)
    task.say("\n".join(_summary(task, request, node, comparison, difference, columns)))
    if wanted.limit is not None and difference.rows.num_rows > wanted.limit:
        task.say(f"Preview: the first {wanted.limit:,} of them.")
    summary = difference.counts | {"key": list(comparison.key), "columns": columns}
    return Rows(difference.rows.slice(0, wanted.limit), summary=summary)


def _key(task: Task, request: DiffRequest, node: Node, pairs: Sequence[Pair]) -> list[str]:
    if request.key:
        return given_key(request.key, pairs, node)
    return [] if request.no_key else declared_key(node, own_tests(task, node), pairs)


def _summary(
    task: Task,
    request: DiffRequest,
    node: Node,
    comparison: RelationDiff,
    difference: Difference,
    columns: dict[str, str],
) -> Iterator[str]:
    counts, key = difference.counts, comparison.key
    rebuilt = "rebuilt with --full-refresh" if node.materialized == "incremental" else "rebuilt"
    yield f"If {node.label} were {rebuilt} on {task.target}:"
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
    elif counts["added"] and counts["removed"] and not request.no_key:
        yield "  With no key, a changed row is one removed and one added. Give one with --key."
