"""Follows columns from node to node, through each one's current SQL."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sqlmagic_models.adapters.warehouse import Connection
from sqlmagic_models.compilation.compiler import compile_node
from sqlmagic_models.compilation.run_scope import CompileOptions, cte_of
from sqlmagic_models.compilation.runtime import Runtime
from sqlmagic_models.core.errors import SqlmagicError, UnreachableError, suggest
from sqlmagic_models.core.nodes import REFERABLE, SEED, SNAPSHOT, SOURCE, Node
from sqlmagic_models.execution.materializations.seed import seed_of
from sqlmagic_models.sql.column_lineage import REST, Origins, ParentTable, trace, untraced

if TYPE_CHECKING:
    from sqlmagic_models.graph.dag import Dag

UNKNOWN = "unknown"
_SNAPSHOT_COLUMNS = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to")


@dataclass(frozen=True, slots=True)
class Link:
    direction: str
    depth: int
    parent: str | None
    parent_column: str | None
    model: str
    column: str
    how: str
    detail: str

    def __str__(self) -> str:
        source = f"{self.parent}.{self.parent_column} -> " if self.parent else ""
        how = f"{self.how}: {self.detail}" if self.detail else self.how
        return f"{source}{self.model}.{self.column} ({how})"


class Lineage:
    def __init__(self, runtime: Runtime, dag: Dag) -> None:
        self._runtime, self._dag = runtime, dag
        self._traced: dict[str, dict[str, Origins]] = {}
        self._unreachable: UnreachableError | None = None

    def columns(self, node: Node) -> dict[str, Origins]:
        # Trace parents first, since `select *` needs their columns. A chain of models may be too
        # long for recursion.
        pending = [node]
        while pending:
            key, problem = pending[-1].unique_id, self._dag.problem(pending[-1])
            if key in self._traced:
                pending.pop()
            elif problem:
                self._traced[key] = untraced(problem.message)
            elif waiting := [p for p in self._dag.parents(key) if p not in self._traced]:
                pending += [self._dag.nodes[parent] for parent in waiting]
            else:
                self._traced[key] = self._trace(pending[-1])
        return self._traced[node.unique_id]

    def column_named(self, node: Node, name: str) -> str:
        known = self.columns(node)
        matches = (c for fold in (str, str.lower) for c in known if fold(c) == fold(name))
        if (found := next(matches, None)) or REST in known:
            return found or name
        hint = suggest(name, known) or f"Its columns are {', '.join(known)}."
        raise SqlmagicError(f"'{node.label}' has no column '{name}'.", hint=hint)

    def upstream(self, node: Node, columns: Sequence[str]) -> Iterator[Link]:
        pending = deque((1, node.unique_id, column) for column in columns)
        seen = set[tuple[str, str]]()
        while pending:
            depth, key, column = pending.popleft()
            child = self._dag.nodes.get(key)
            if not child or child.resource_type in (SEED, SOURCE) or (key, column) in seen:
                continue
            seen.add((key, column))
            origins = self._origins(child, column)
            for source in origins.sources:
                yield self._link("upstream", depth, source, child, column, origins)
                pending.append((depth + 1, *source))
            if origins.doubts or not origins.sources:
                yield self._link("upstream", depth, None, child, column, origins)

    def downstream(self, node: Node, columns: Sequence[str]) -> Iterator[Link]:
        pending = deque((1, node.unique_id, column) for column in columns)
        seen, doubted = set[tuple[str, str]](), set[tuple[str, str]]()
        while pending:
            depth, key, column = pending.popleft()
            if (key, column) in seen:
                continue
            seen.add((key, column))
            for child in self._children(key):
                for name, origins in self.columns(child).items():
                    for source in origins.sources:
                        if found := self._carries(source, key, column):
                            carried = column if name == REST else name
                            yield self._link("downstream", depth, found, child, carried, origins)
                            pending.append((depth + 1, child.unique_id, carried))
                    if origins.doubts and (child.unique_id, name) not in doubted:
                        doubted.add((child.unique_id, name))
                        yield self._link("downstream", depth, None, child, name, origins)

    def _carries(self, source: tuple[str, str], key: str, column: str) -> tuple[str, str] | None:
        """Return the column of node `key` that `source` reads, if it is or may be `column`."""
        if source[0] != key:
            return None
        if source[1] == column:
            return source
        listed = self._traced[key]
        if source[1] == REST and column not in listed:
            return key, column
        return source if column == REST and source[1] not in listed else None

    def _children(self, key: str) -> list[Node]:
        children = (self._dag.nodes[child] for child in self._dag.children(key))
        return [child for child in children if child.resource_type in REFERABLE]

    def _origins(self, node: Node, column: str) -> Origins:
        known = self.columns(node)
        if column in known:
            return known[column]
        rest = known[REST]
        if len(rest.sources) > 1:
            return Origins(
                doubts={"it could be from several tables whose columns are not known": None}
            )
        return Origins({(key, column): None for key, _ in rest.sources}, rest.doubts)

    def _link(
        self,
        direction: str,
        depth: int,
        source: tuple[str, str] | None,
        node: Node,
        column: str,
        origins: Origins,
    ) -> Link:
        if source is None:
            how, detail = UNKNOWN, "; ".join(origins.doubts)
            how, detail = (how, detail) if detail else ("generated", origins.expression)
            return Link(direction, depth, None, None, node.label, column, how, detail)
        key, read = source
        parent = self._dag.nodes[key].label if key in self._dag.nodes else key
        how, detail = "derived" if origins.expression else "copied", origins.expression
        if read == REST:
            how, detail = UNKNOWN, f"the columns of {parent} are not known"
        return Link(direction, depth, parent, read, node.label, column, how, detail)

    def _trace(self, node: Node) -> dict[str, Origins]:
        if node.resource_type == SOURCE:
            described = [str(column["name"]) for column in node.columns]
            return {name: Origins() for name in self._built_columns(node) or [*described, REST]}
        if node.is_python:
            return untraced("it is a Python model", self._built_columns(node))
        try:
            if node.resource_type == SEED:
                return {name: Origins() for name in seed_of(self._runtime.inputs, node).names}
            traced = self._from_sql(node)
        except SqlmagicError as error:
            traced = untraced(f"it does not compile: {error.message.splitlines()[0]}")
        if node.resource_type == SNAPSHOT:
            renamed = node.config.get("snapshot_meta_column_names") or {}
            deleted = ["dbt_is_deleted"] * (node.config.get("hard_deletes") == "new_record")
            for name in (*_SNAPSHOT_COLUMNS, *deleted):
                traced[renamed.get(name) or name] = Origins(expression="added by the snapshot")
        if REST in traced and not traced[REST].sources:
            rest = traced.pop(REST)
            traced = dict.fromkeys(self._built_columns(node) or [REST], rest) | traced
        return traced

    def _from_sql(self, node: Node) -> dict[str, Origins]:
        asked = False
        with self._runtime.lazy_connection(rehearsal=True) as connect:

            def connect_once() -> Connection:
                """Stop trying after one failure, since each try can last the profile's timeout."""
                nonlocal asked
                asked = True
                if self._unreachable:
                    raise self._unreachable.at()
                try:
                    return connect()
                except UnreachableError as error:
                    self._give_up(error)
                    raise

            compiled = compile_node(self._runtime, node, connect_once, CompileOptions(whole=True))
        parents = [self._dag.nodes[key] for key in self._dag.parents(node.unique_id)]
        traced = trace(
            compiled.statement, self._runtime.warehouse.target.type, self._tables(parents)
        )
        inspected = (parent for parent in parents if asked and parent.has_relation)
        if absent := next((p for p in inspected if not self._built_columns(p)), None):
            # Macros leave out the columns that they do not find, or put NULLs in their place.
            doubt = f"a macro asks the warehouse, which lacks {absent.label}"
            for origins in traced.values():
                if not origins.sources:
                    origins.doubts = {doubt: None}
        return traced

    def _give_up(self, error: UnreachableError) -> None:
        self._unreachable = error
        self._runtime.reporter.say(f"Going on without the warehouse. {error.message}", "warn")

    def _tables(self, parents: Sequence[Node]) -> dict[str, ParentTable]:
        return {
            str(cte_of(parent) if parent.is_ephemeral else parent.relation): ParentTable(
                parent.unique_id, list(self.columns(parent))
            )
            for parent in parents
        }

    def _built_columns(self, node: Node) -> list[str]:
        if self._unreachable or not node.has_relation:
            return []
        try:
            with self._runtime.warehouse.connection() as connection:
                return [c.name for c in connection.describe(f"select * from {node.relation}")]
        except UnreachableError as error:
            self._give_up(error)
        except SqlmagicError:  # it is not there
            pass
        return []
