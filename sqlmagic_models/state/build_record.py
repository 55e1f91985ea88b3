"""Records which version of each node we last built on a target, to tell what is out of date.

A node's signature covers its own fingerprint and the signatures of its parents, so an edit changes
the signatures of all its descendants. The record can be deleted safely. Without it, previews assume
that existing relations are current, and `--changed` builds them again.
"""

import json
from collections.abc import Iterable, Iterator, MutableMapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from sqlmagic_models.adapters.registry import plugin_of
from sqlmagic_models.compilation.compiler import Compiled
from sqlmagic_models.compilation.runtime import Runtime
from sqlmagic_models.core.digests import digest
from sqlmagic_models.core.nodes import (
    REFERABLE,
    SEED,
    SNAPSHOT,
    SOURCE,
    TEST,
    UNIT_TEST,
    Node,
    parents_first,
)
from sqlmagic_models.core.results import PASS, SKIPPED, SUCCESS, WARN, NodeResult
from sqlmagic_models.core.storage import locked_state, state_folder, state_path, write_atomically
from sqlmagic_models.core.target import Target
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.references import links
from sqlmagic_models.state.fingerprints import (
    Uses,
    changed_uses,
    current_uses,
    fingerprint_parts,
    names_used,
)

OUT_OF_DATE = "out of date"
_TESTS = (TEST, UNIT_TEST)


def walk_ancestors(
    inputs: Inputs, start: Iterable[Node]
) -> tuple[dict[str, Node], dict[str, tuple[str, ...]]]:
    """Return these nodes and their ancestors, and the parents of each. A cycle is no error here."""
    pending = list(start)
    nodes = {node.unique_id: node for node in pending}
    parents = {}
    while pending:
        node = pending.pop()
        above = links(inputs, node).parents
        parents[node.unique_id] = tuple(parent.unique_id for parent in above)
        pending += [parent for parent in above if parent.unique_id not in nodes]
        nodes |= {parent.unique_id: parent for parent in above}
    return nodes, parents


@dataclass(frozen=True, slots=True)
class Ancestry:
    """Some nodes and all their ancestors, with parents before their children."""

    inputs: Inputs
    nodes: dict[str, Node]
    parents: dict[str, tuple[str, ...]]

    @classmethod
    def of(cls, inputs: Inputs, start: Iterable[Node]) -> Ancestry:
        nodes, parents = walk_ancestors(inputs, start)
        order = parents_first(nodes, parents)
        return cls(inputs, {key: nodes[key] for key in order}, parents)


@dataclass(frozen=True)
class BuiltRelation:
    """The last build of a relation, or the last time that a test passed."""

    signature: str
    # This holds the fingerprint's parts. The field names are stored, so they cannot change.
    ingredients: dict[str, str] = field(default_factory=dict)
    uses: Uses = field(default_factory=dict)
    # This holds the `version` of each parent that the build read, by the parent's label.
    parents: dict[str, str] = field(default_factory=dict)
    target: str = ""
    # Commands are numbered. These are the last that built it, and the last that changed it.
    built_in: int = 0
    defined_in: int = 0
    # This says why the relation may not hold what its SQL gives, even though nothing was edited.
    doubt: str = ""
    # This is true of an incremental model that was edited and has had no full refresh since.
    keeps_older_rows: bool = False
    # This is the dbt command that built it, as its template saw it in `flags.WHICH`.
    command: str = ""
    # This holds a relation's own label, then those of its parents, through ephemeral models too.
    lineage: list[str] = field(default_factory=list)


_FIELD_TYPES = [*map(type, vars(BuiltRelation("")).values())]


class BuiltRelations(MutableMapping[str, BuiltRelation]):
    """The entries by `record_key`. Each is one line of JSON, so a preview decodes only a few."""

    def __init__(self, text: str) -> None:
        lines = (line.rstrip(",").partition(": ") for line in text.split("\n")[1:-1])
        self._written = {key.strip('"'): written for key, _, written in lines}
        number = self._written.pop("commands", "")
        # This counts the commands so far. Without it, the numbers in the entries mean nothing.
        self.commands = int(number) if number.isdecimal() else 0
        if not number.isdecimal():
            self._written.clear()

    def __getitem__(self, key: str) -> BuiltRelation:
        try:
            entry = BuiltRelation(**json.loads(self._written[key]))
        except ValueError, TypeError, RecursionError:
            raise KeyError(key) from None
        is_sound = [*map(type, vars(entry).values())] == _FIELD_TYPES
        if not is_sound or not all(isinstance(names, dict) for names in entry.uses.values()):
            raise KeyError(key)
        return entry

    def has_built(self, node: Node) -> bool:
        """An entry that only notes an edit does not count."""
        return self.get(record_key(node)) not in (None, BuiltRelation(OUT_OF_DATE))

    def __setitem__(self, key: str, entry: BuiltRelation) -> None:
        self._written[key] = json.dumps(vars(entry))

    def __delitem__(self, key: str) -> None:
        del self._written[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._written)

    def __len__(self) -> int:
        return len(self._written)

    def lineages(self) -> list[list[str]]:
        """Return every entry's `lineage`. For speed, the other fields are not decoded."""
        ends = (written.rpartition('"lineage": ')[1:] for written in self._written.values())
        try:
            lists = json.loads(f"[{','.join(end[:-1] for key, end in ends if key)}]")
        except ValueError:
            return []
        return [each for each in lists if each and isinstance(each, list)]

    def text(self) -> str:
        lines = (f'"{key}": {written}' for key, written in self._written.items())
        return "{\n" + ",\n".join([*lines, f'"commands": {self.commands}']) + "\n}"


class BuiltRecord:
    def __init__(self, root: Path, target: Target) -> None:
        place = plugin_of(target.type).identity(target)
        self._root = root
        self._path = state_path(state_folder(root), f"built/{digest(place)}.json")

    def read(self) -> BuiltRelations:
        try:
            return BuiltRelations(self._path.read_text("utf-8"))
        except OSError, ValueError:
            return BuiltRelations("")

    @contextmanager
    def editing(self) -> Iterator[BuiltRelations]:
        with locked_state(self._root):
            yield (entries := self.read())
            write_atomically(self._path, entries.text().encode(), durable=False)

    def note_edited(self, node: Node) -> None:
        """Mark an edited node as out of date even if someone else built it, so it has no entry."""
        if node.resource_type in REFERABLE and (key := record_key(node)) and key not in self.read():
            with self.editing() as entries:
                entries.setdefault(key, BuiltRelation(OUT_OF_DATE))

    def forget(self, nodes: Iterable[Node]) -> None:
        """Drop the entries of relations that no longer hold what we built."""
        with self.editing() as entries:
            for node in nodes:
                entries.pop(record_key(node), None)

    def built_below(self, node: Node) -> list[str]:
        """Return the labels of the built descendants of `node`, nearest first, without parsing."""
        labels = [node.label]
        children: dict[str, list[str]] = {}
        for label, *parents in self.read().lineages():
            for parent in parents:
                children.setdefault(parent, []).append(label)
        seen = {node.label}
        for label in labels:  # The loop appends to this list.
            labels += (below := [c for c in children.get(label, ()) if c not in seen])
            seen.update(below)
        return labels[1:]

    def out_of_date(self, ancestry: Ancestry) -> set[str]:
        """Return the nodes that were edited since they were built, or whose ancestors were."""
        entries, wanted = self.read(), signatures(ancestry)
        stale: set[str] = set()
        for key, node in ancestry.nodes.items():
            entry = entries.get(record_key(node))
            edited = entry and (
                entry.signature != wanted[key] or changed_uses(ancestry.inputs, entry.uses)
            )
            below = node.resource_type != SNAPSHOT and not stale.isdisjoint(ancestry.parents[key])
            if edited or below:
                stale.add(key)
        return stale


class BuildLog:
    """Watches one command's nodes, and then adds them to the record."""

    def __init__(self, runtime: Runtime) -> None:
        state_folder(runtime.inputs.root)  # Refuse to build if we could not record the build.
        self._runtime = runtime
        self._used: dict[str, set[tuple[str, str]]] = {}
        self._incremental: set[str] = set()

    @contextmanager
    def watching(self, compiled: Compiled) -> Iterator[None]:
        """Wrap the build or the test of `compiled` in this, to learn what it used."""
        yield
        key = compiled.node.unique_id
        self._used[key] = names_used(compiled)
        if compiled.scope.builds_incrementally():  # This is the answer from before the build.
            self._incremental.add(key)

    def save(self, results: Sequence[NodeResult]) -> None:
        """Add the results to the record. This can raise OSError or SqlmagicError."""
        inputs, target = self._runtime.inputs, self._runtime.warehouse.target
        ran = [
            result
            for result in results
            if result.status != SKIPPED and not result.node.problem and record_key(result.node)
        ]
        if not ran:
            return
        done = {r.node.unique_id: r.node for r in ran if r.status in (SUCCESS, PASS, WARN)}
        ancestry = Ancestry.of(inputs, done.values())
        with BuiltRecord(inputs.root, target).editing() as entries:
            entries.commands = number = entries.commands + 1
            held: dict[str, str] = {}
            for key, node in ancestry.nodes.items():
                slot = record_key(node)
                entry = entries.get(slot)
                if key in done:
                    parents = [(ancestry.nodes[p], held[p]) for p in ancestry.parents[key]]
                    entry = self._entry(node, parents, entry, number)
                    entries[slot] = replace(entry, lineage=_lineage(ancestry, node))
                above = (held[parent] for parent in ancestry.parents[key])
                held[key] = entry.signature if entry else _signature(node, above)
            # A late hook or batch can fail after the relation has changed.
            for slot in (record_key(r.node) for r in ran if r.node.unique_id not in done):
                if slot in entries:
                    entries[slot] = replace(entries[slot], doubt="its last build failed")

    def _entry(
        self,
        node: Node,
        parents: Sequence[tuple[Node, str]],
        before: BuiltRelation | None,
        number: int,
    ) -> BuiltRelation:
        runtime, key = self._runtime, node.unique_id
        cut = "empty" if runtime.options.empty else "sample" if runtime.options.sample else None
        partial = cut if node.resource_type != SEED else None
        option = partial or ("defer" if parents and runtime.options.defer else None)
        if node.config.get("batch_size") and runtime.options.event_time_start:
            option = option or "event-time-start"
        used = self._used.get(key, set())
        # An incremental run skips branches that the first build took, so keep what those used.
        if before and key in self._incremental:
            used |= {(package, name) for package, names in before.uses.items() for name in names}
        entry = BuiltRelation(
            OUT_OF_DATE if partial else _signature(node, (held for _, held in parents)),
            fingerprint_parts(node),
            current_uses(runtime.inputs, used),
            {parent.label: version(parent, held) for parent, held in parents},
            runtime.warehouse.target.name,
            built_in=number,
            defined_in=number,
            doubt=f"it was built with --{option}" if option else "",
            command=runtime.options.which,
        )
        if before is None:
            return entry
        edited = before.signature != entry.signature or changed_uses(runtime.inputs, before.uses)
        return replace(
            entry,
            defined_in=number if edited or before.doubt else before.defined_in,
            keeps_older_rows=key in self._incremental and bool(edited or before.keeps_older_rows),
        )


def _lineage(ancestry: Ancestry, node: Node) -> list[str]:
    if node.resource_type not in REFERABLE:
        return []
    keys = [node.unique_id]
    for key in keys:  # The loop appends to this list.
        if key == node.unique_id or ancestry.nodes[key].is_ephemeral:
            keys += set(ancestry.parents[key]).difference(keys)
    return [ancestry.nodes[key].label for key in keys]


def record_key(node: Node) -> str:
    """Return the node's key in the record. It is empty for a node that is neither built nor run."""
    if node.resource_type in _TESTS:
        return digest(node.unique_id, node.relation.database, node.relation.schema)
    is_built = node.has_relation and node.resource_type != SOURCE
    return digest(node.relation.render()) if is_built else ""


def signatures(ancestry: Ancestry) -> dict[str, str]:
    """What each node's signature would be if everything were built now."""
    wanted: dict[str, str] = {}
    for key, node in ancestry.nodes.items():
        wanted[key] = _signature(node, (wanted[parent] for parent in ancestry.parents[key]))
    return wanted


def version(parent: Node, signature: str) -> str:
    """Return a digest that changes when the parent's definition or its relation's name does."""
    return digest(signature, parent.relation.render())[:12]


def _signature(node: Node, parents: Iterable[str]) -> str:
    # A snapshot holds history, so an edit to its parents does not make it out of date.
    return digest(node.fingerprint, [] if node.resource_type == SNAPSHOT else list(parents))
