"""The `ref()` or `source()` by which a model reads what a scratch query read by its raw name."""

import glob
import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sqlmagic_models.adapters.warehouse import Connection
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.nodes import REFERABLE, SOURCE, Node
from sqlmagic_models.core.relations import Relation, literal
from sqlmagic_models.core.target import Target
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.manifest import manifest
from sqlmagic_models.services.authoring.batches import Batch
from sqlmagic_models.services.authoring.destinations import stem_of
from sqlmagic_models.services.authoring.front_matter import named, yaml_file_for
from sqlmagic_models.sql import sql_text
from sqlmagic_models.sql.table_names import TableName

_FILES_SOURCE = "files"
_SYSTEM_SCHEMAS = frozenset({"information_schema", "pg_catalog"})


def call_for(node: Node) -> str:
    if node.resource_type == SOURCE:
        return f"source({node.fqn[-2]!r}, {node.name!r})"
    version = "" if node.version is None else f", v={node.version!r}"
    return f"ref({node.name!r}{version})"


def find_table(connection: Connection, name: TableName, target: Target) -> Relation | None:
    """The relation that the warehouse takes this name for, unless that is a system table."""
    *qualifiers, table = name.folded
    if not _SYSTEM_SCHEMAS.isdisjoint(map(str.lower, qualifiers)):
        return None
    if len(qualifiers) > 2 or (connection.dialect.needs_schema and not qualifiers):
        return None
    if not connection.capabilities.search_path:
        database, schema = [target.database, *(qualifiers or [target.schema])][-2:]
        relation = connection.dialect.Relation(database, schema, table)
        return relation if connection.find(relation) else None
    [(database, *schemas)] = connection.execute("select current_database(), current_schema()").rows
    if not qualifiers:
        schemas += [s for (s,) in connection.execute("select unnest(current_schemas(false))").rows]
    places = {
        0: [(database, schema) for schema in schemas if schema],
        1: [(database, *qualifiers), (*qualifiers, "main")],  # DuckDB also takes `database.table`
        2: [tuple(qualifiers)],
    }[len(qualifiers)]
    candidates = (Relation(d, s, table) for d, s in places if s not in _SYSTEM_SCHEMAS)
    return next(filter(connection.find, candidates), None)


@dataclass(frozen=True)
class FileRead:
    """`'views.csv'`, or a call such as `read_csv('views.csv')`."""

    written: str
    root: Path

    def _strings(self) -> Iterator[tuple[re.Match[str], str]]:
        for token in sql_text.tokens(self.written):
            if token[0].startswith("'"):
                yield token, token[0][1:-1].replace("''", "'")

    def _from_root(self, name: str) -> str:
        """A scratch query looks in the project first, and then beside the notebook."""
        if os.path.isabs(name) and self.root in (path := Path(name).resolve()).parents:
            return path.relative_to(self.root).as_posix()  # so that a clone finds its own
        if "." in name.strip(".") and not glob.glob(name, root_dir=self.root) and glob.glob(name):
            return Path(os.path.relpath(name, self.root)).as_posix()
        return name

    @property
    def file(self) -> str:
        return next((name for _, name in self._strings()), "")

    @property
    def name(self) -> str:
        stem = re.sub(r"\W+", "_", stem_of(self.file).partition(".")[0]).strip("_")
        return stem or self.folder or "file"

    @property
    def folder(self) -> str:
        return re.sub(r"\W+", "_", stem_of(posixpath.dirname(self.file)))

    @property
    def found(self) -> list[str]:
        return glob.glob(self._from_root(self.file), root_dir=self.root)

    @property
    def is_outside_project(self) -> bool:
        return any(self.root not in (self.root / path).resolve().parents for path in self.found)

    @property
    def location(self) -> str:
        """The read as an `external_location` of dbt-duckdb, with paths from the project's root."""
        text = self.written
        for token, name in reversed(list(self._strings())):
            text = text[: token.start()] + literal(self._from_root(name)) + text[token.end() :]
        return text


@dataclass
class TableReferences:
    """Finds the nodes for tables, and declares in `batch` the sources that the project lacks."""

    inputs: Inputs
    batch: Batch
    folder: str
    _declared: dict[tuple[str, str], str] = field(default_factory=dict)

    def known(self, relation: Relation, *, folds_case: bool) -> Node | None:
        def spelled(each: Relation) -> str:
            policy = each.quote_policy
            parts = zip(
                each.path.values(), (policy.database, policy.schema, policy.identifier), strict=True
            )
            return ".".join(
                str(p) if quoted and not folds_case else str(p).lower() for p, quoted in parts
            )

        nodes = manifest(self.inputs).nodes.values()
        readable = (n for n in nodes if n.resource_type in (*REFERABLE, SOURCE) and n.has_relation)
        same = [
            n
            for n in readable
            if not n.relation.stand_in and spelled(n.relation) == spelled(relation)
        ]
        return min(same, key=lambda node: node.resource_type == SOURCE, default=None)

    def table(self, relation: Relation, database: str) -> str:
        """Declare the table as a source. The target's `database` is left out of the YAML."""
        place = relation.database, relation.schema, None
        for node in self._nodes():  # The table joins any source that is in the same schema.
            if (node.relation.database, node.relation.schema, node.relation.stand_in) == place:
                return self._declare(node.fqn[-2], {}, str(relation.identifier), {}, str(relation))
        name, settings = str(relation.schema), {}
        if relation.database != database or any(n.fqn[-2] == name for n in self._nodes()):
            name, settings = f"{relation.database}_{name}", {"schema": relation.schema}
            settings |= {"database": relation.database} if relation.database != database else {}
        return self._declare(name, settings, str(relation.identifier), {}, str(relation))

    def file(self, read: FileRead) -> str:
        location = read.location
        if known := next((n for n in self._nodes() if n.relation.stand_in == location), None):
            return call_for(known)
        meta = {"external_location": location}
        if "{" in location:  # the usual formatter would take a struct for a placeholder
            meta["formatter"] = "template"
        return self._declare(_FILES_SOURCE, {}, read.name, {"config": {"meta": meta}}, location)

    def _nodes(self) -> list[Node]:
        project = manifest(self.inputs)
        nodes = project.nodes.values()
        return [n for n in nodes if n.resource_type == SOURCE and n.package == project.name]

    def _declare(
        self, source: str, shared: dict[str, Any], table: str, own: dict[str, Any], what: str
    ) -> str:
        is_taken = any((n.fqn[-2], n.name) == (source, table) for n in self._nodes())
        if is_taken or self._declared.setdefault((source, table), what) != what:
            raise SqlmagicError(
                f"The source {source}.{table} is something other than {what}.",
                hint="Declare that as a source under another name, and read it with source().",
            )

        def add(values: dict[str, Any]) -> None:
            (entry := named(values, "sources", source)).update(shared)
            named(entry, "tables", table).update(own)

        self.batch.edit_yaml(yaml_file_for(self.inputs, "sources", source, self.folder), add)
        return f"source({source!r}, {table!r})"
