"""What the warehouse says of a project's relations, for catalog.json."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from sqlmagic_models.compilation.runtime import Runtime
from sqlmagic_models.core.nodes import SOURCE, Node
from sqlmagic_models.core.relations import Relation

# Tools that read a catalog look this entry up before any other statistic.
_NO_STATS = {
    "id": "has_stats",
    "label": "Has Stats?",
    "value": False,
    "include": False,
    "description": "Indicates whether there are statistics for this table",
}


def read_catalog(runtime: Runtime, nodes: Iterable[Node]) -> dict[str, dict[str, Any]]:
    """Under `nodes` and `sources`, an entry for each of `nodes` that exists."""
    by_schema: dict[Relation, dict[str, list[Node]]] = defaultdict(lambda: defaultdict(list))
    for node in nodes:
        if node.has_relation and not node.problem and not node.relation.stand_in:
            by_schema[node.relation.without_identifier()][node.relation.key[1]].append(node)
    catalog: dict[str, dict[str, Any]] = {"nodes": {}, "sources": {}}
    for schema, tables in by_schema.items():
        with runtime.warehouse.connection() as connection:
            listing = connection.catalog_of([nodes[0].relation for nodes in tables.values()])
        for table, kind, comment, owner, *column in listing:
            for node in tables.get(table.lower(), ()):
                described = {"type": kind, "comment": comment, "owner": owner, "name": table}
                described |= {"database": schema.database, "schema": schema.schema}
                empty = {
                    "metadata": described,
                    "columns": {},
                    "stats": {"has_stats": _NO_STATS},
                    "unique_id": node.unique_id,
                }
                section = catalog["sources" if node.resource_type == SOURCE else "nodes"]
                fields = dict(zip(("name", "index", "type", "comment"), column, strict=True))
                section.setdefault(node.unique_id, empty)["columns"][fields["name"]] = fields
    return catalog
