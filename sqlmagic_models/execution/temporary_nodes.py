"""Temporary tables that take the place of nodes for the length of a rehearsal."""

from dataclasses import dataclass, field

from sqlmagic_models.adapters.warehouse import Connection
from sqlmagic_models.compilation.compiler import Compiled
from sqlmagic_models.compilation.runtime import Connect, Runtime
from sqlmagic_models.core.nodes import SEED, Node
from sqlmagic_models.core.relations import TABLE, Relation, scratch_name
from sqlmagic_models.execution.materializations.seed import seed_definitions, seed_to_load
from sqlmagic_models.sql.sql_text import enclosed


@dataclass
class StandInRuntime(Runtime):
    """A runtime in which `ref` gives the temporary table of each node in `tables`."""

    tables: dict[str, Relation] = field(default_factory=dict)

    def relation(self, node: Node, connect: Connect) -> Relation:
        return self.tables.get(node.unique_id) or super().relation(node, connect)


def temporary_table(connection: Connection, query: str) -> Relation:
    table = _new_table(connection)
    connection.execute(f"create temporary table {table} as {enclosed(query)}")
    return table


def stand_in(compiled: Compiled) -> Relation:
    """A temporary table of what a first build of a model or seed would hold."""
    connection, node = compiled.scope.connection(), compiled.node
    if node.resource_type != SEED:
        table = temporary_table(connection, compiled.query)
        return _as_contracted(connection, table, node)
    table, seed = _new_table(connection), seed_to_load(compiled.scope)
    columns = seed_definitions(connection, node, seed)
    connection.execute(f"create temporary table {table} ({columns})")
    connection.load(table, seed.rows)
    return table


def _as_contracted(connection: Connection, table: Relation, node: Node) -> Relation:
    """Cast the table to the types of the model's contract, whose sizes can round values."""
    if node.materialized == "view" or not (node.config.get("contract") or {}).get("enforced"):
        return table
    declared = {str(column["name"]).lower(): column.get("data_type") for column in node.columns}
    dialect = connection.dialect
    values = (
        f"{dialect.cast(column.quoted, dialect.Column.translate_type(kind))} as {column.quoted}"
        if (kind := declared.get(column.name.lower()))
        else column.quoted
        for column in connection.describe(f"select * from {table}")
    )
    return temporary_table(connection, f"select {', '.join(values)} from {table}")


def _new_table(connection: Connection) -> Relation:
    return connection.dialect.Relation(identifier=scratch_name(), type=TABLE)
