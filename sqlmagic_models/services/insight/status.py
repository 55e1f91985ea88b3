"""What a build would have to do for the warehouse to match the project, and why."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sqlmagic_models.compilation.runtime import Runtime
from sqlmagic_models.core.nodes import MODEL, REFERABLE, SEED, SOURCE, Node
from sqlmagic_models.core.relations import Relation
from sqlmagic_models.execution.preview import existence
from sqlmagic_models.execution.workers import interruptibly
from sqlmagic_models.state.build_record import (
    Ancestry,
    BuiltRecord,
    BuiltRelation,
    record_key,
    signatures,
    version,
)
from sqlmagic_models.state.fingerprints import changed_uses, fingerprint_parts, plain_name

if TYPE_CHECKING:
    from sqlmagic_models.graph.dag import Dag

BROKEN = "broken"
UNBUILT = "unbuilt"
EDITED = "edited"
OUT_OF_DATE = "out of date"
UNKNOWN = "unknown"
PARTLY_OLD = "partly old"

# A view that calls these has query results written into its SQL, so its parents' new rows need a
# rebuild.
_QUERYING_MACROS = frozenset({"macro run_query", "macro statement"})


@dataclass(frozen=True, slots=True)
class NodeStatus:
    """How and why a node is not current."""

    status: str
    reasons: Sequence[str]
    reaches_children: bool = True


def outdated_nodes(runtime: Runtime, dag: Dag, nodes: Sequence[Node]) -> dict[str, NodeStatus]:
    """Return the status of each node that is not current, by unique id, parents first.

    A test is current once its present definition has passed on the latest build of its parents.
    """
    wanted = {node.unique_id for node in nodes}
    # Nodes in or below a cycle cannot be ordered, so the broken ones are set aside first.
    above = dag.ancestors(wanted)
    faults = {key: fault for key in sorted(above) if (fault := dag.problem(dag.nodes[key]))}
    found = {key: NodeStatus(BROKEN, [fault.message]) for key, fault in faults.items()}
    blocked = dag.descendants(faults)
    for key in sorted((blocked & above) - faults.keys()):
        culprits = (dag.nodes[parent].label for parent in dag.parents(key) if parent in blocked)
        found[key] = NodeStatus(
            OUT_OF_DATE, [f"parent {name} cannot be built" for name in culprits]
        )
    ancestry = Ancestry.of(runtime.inputs, (n for n in nodes if n.unique_id not in blocked))

    def check() -> dict[str, NodeStatus]:
        with runtime.warehouse.connection() as connection:
            return _StatusCheck(runtime, ancestry, existence(connection)).statuses()

    found |= interruptibly(runtime.warehouse, check)
    return {key: behind for key, behind in found.items() if key in wanted}


class _StatusCheck:
    def __init__(
        self, runtime: Runtime, ancestry: Ancestry, exists: Callable[[Relation], bool]
    ) -> None:
        self._ancestry, self._exists, self._target = ancestry, exists, runtime.warehouse.target
        self._refreshes = runtime.options.full_refresh
        self._entries = BuiltRecord(runtime.inputs.root, self._target).read()
        self._signatures = signatures(ancestry)
        self._statuses: dict[str, NodeStatus] = {}
        # These hold the number of the last command that changed each node's definition, and its
        # rows.
        self._defined_in: dict[str, int] = {}
        self._filled_in: dict[str, int] = {}

    def statuses(self) -> dict[str, NodeStatus]:
        for key, node in self._ancestry.nodes.items():
            entry = self._entries.get(record_key(node))
            self._note_builds(node, entry)
            if behind := self._status(node, entry):
                self._statuses[key] = behind
        return self._statuses

    def _note_builds(self, node: Node, entry: BuiltRelation | None) -> None:
        key, parents = node.unique_id, self._ancestry.parents[node.unique_id]
        defined_above = max((self._defined_in[parent] for parent in parents), default=0)
        filled_above = max((self._filled_in[parent] for parent in parents), default=0)
        if entry is None:
            defined, filled = defined_above, filled_above
        elif node.resource_type == SEED or _is_live(node, entry):
            defined, filled = entry.defined_in, max(entry.defined_in, filled_above)
        else:
            defined, filled = entry.defined_in, entry.built_in
        self._defined_in[key], self._filled_in[key] = defined, filled

    def _status(self, node: Node, entry: BuiltRelation | None) -> NodeStatus | None:
        if node.resource_type == SOURCE or (node.resource_type == MODEL and not node.raw_code):
            return None
        if node.is_ephemeral:
            above = list(self._from_parents(node, None))
            return NodeStatus(OUT_OF_DATE, above) if above else None
        if node.resource_type in REFERABLE and not self._exists(node.relation):
            return NodeStatus(UNBUILT, ["it is not in the warehouse"])
        if entry is None:
            return NodeStatus(UNKNOWN, ["another tool or folder built it"])
        if not entry.ingredients:
            return NodeStatus(EDITED, ["it was saved after another tool built it"])
        edits, others = self._edits(node, entry), list(self._from_parents(node, entry))
        if entry.doubt:
            others.append(entry.doubt)
        if entry.target != self._target.name:
            others.append(f"it was built for the target {entry.target}")
        if edits or others:
            reasons = [*(f"{_in_words(node, name)} changed" for name in edits), *others]
            return NodeStatus(EDITED if edits else OUT_OF_DATE, reasons)
        if entry.keeps_older_rows:
            reason = "older rows predate an edit; use --full-refresh"
            return NodeStatus(PARTLY_OLD, [reason], reaches_children=self._refreshes)
        return None

    def _edits(self, node: Node, entry: BuiltRelation) -> list[str]:
        now, then = fingerprint_parts(node), entry.ingredients
        names = [name for name in now | then if now.get(name) != then.get(name)]
        if "sql" in names:  # Starting or ceasing to use a macro or var is part of that edit.
            names = [name for name in names if name in now and name in then]
        inputs = self._ancestry.inputs
        edited = (plain_name(inputs, name) for name in names)
        return list(dict.fromkeys([*edited, *changed_uses(inputs, entry.uses)]))

    def _from_parents(self, node: Node, entry: BuiltRelation | None) -> Iterator[str]:
        for key in self._ancestry.parents[node.unique_id]:
            parent, behind = self._ancestry.nodes[key], self._statuses.get(key)
            name, now = parent.label, version(parent, self._signatures[key])
            if behind and behind.reaches_children:
                yield f"parent {name} is {behind.status}"
            elif entry is None:
                continue
            elif name not in entry.parents:
                if node.fingerprint_parts.get("sql") == entry.ingredients.get("sql"):
                    yield f"parent {name} is new"
            elif entry.parents[name] != now or self._defined_in[key] > entry.built_in:
                yield f"parent {name} changed"
            elif self._filled_in[key] > entry.built_in and not _is_live(node, entry):
                yield f"parent {name} may have newer rows"


def _is_live(node: Node, entry: BuiltRelation) -> bool:
    """Whether the relation shows its parents' new rows without being built again."""
    used = (name for names in entry.uses.values() for name in names)
    return node.materialized == "view" and _QUERYING_MACROS.isdisjoint(used)


def _in_words(node: Node, part: str) -> str:
    """Name a part of the fingerprint as a message does."""
    if part == "sql":
        return "its CSV" if node.resource_type == SEED else "its SQL"
    return part if " " in part else f"its {part}"
