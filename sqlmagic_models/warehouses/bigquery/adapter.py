"""The methods that dbt's `adapter` has only on BigQuery. Most are a request or two, and no job."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

from sqlmagic_models.adapters.warehouse import Connection
from sqlmagic_models.compilation.runtime_adapter import RuntimeAdapter
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.relations import TABLE, VIEW, Column, Relation
from sqlmagic_models.templating.parsing_adapter import ParsingAdapter, answering
from sqlmagic_models.warehouses.bigquery import layouts
from sqlmagic_models.warehouses.bigquery.dialect import BIGQUERY, BigQueryRelation, fields_by_path
from sqlmagic_models.warehouses.bigquery.layouts import Layout, clustering_columns
from sqlmagic_models.warehouses.bigquery.partitions import Partitioning

if TYPE_CHECKING:
    from sqlmagic_models.warehouses.bigquery.connection import BigQueryConnection


def as_bigquery(connection: Connection) -> BigQueryConnection:
    return cast("BigQueryConnection", connection)


def resource_of(found: Relation | None) -> Mapping[str, Any]:
    """What the REST API said of a relation when it was looked up."""
    return (found.resource if isinstance(found, BigQueryRelation) else None) or {}


class _ConfigReader:
    """These methods only read configs, so they also work while parsing."""

    def parse_partition_by(self, raw_partition_by: object) -> Partitioning | None:
        return Partitioning.configured(raw_partition_by)

    def get_table_options(
        self, config: Any, node: Mapping[str, Any], temporary: bool = False
    ) -> dict[str, str]:
        if temporary:
            return layouts.stage_options(config)
        return layouts.options(config, TABLE, node.get("description"))

    def get_view_options(self, config: Any, node: Mapping[str, Any]) -> dict[str, str]:
        return layouts.options(config, VIEW, node.get("description"))


class BigQueryParsingAdapter(_ConfigReader, ParsingAdapter):
    get_dataset_location = get_partitions_metadata = grant_access_to = answering(lambda: None)
    copy_table = update_table_description = set_grants = answering(lambda: None)
    alter_table_add_columns = alter_table_add_remove_columns = answering(lambda: None)
    get_columns_in_select_sql = update_columns = answering(list)
    is_replaceable = answering(lambda: True)


class BigQueryAdapter(_ConfigReader, RuntimeAdapter):
    @property
    def _connection(self) -> BigQueryConnection:
        return as_bigquery(self._owner.connection())

    def _resource(self, relation: Relation) -> Mapping[str, Any]:
        if not (found := self._connection.find(self._real(relation))):
            raise SqlmagicError(f"{relation} does not exist.")
        return resource_of(found)

    def get_columns_in_select_sql(self, select_sql: str) -> list[Column]:
        return self.get_column_schema_from_query(select_sql)

    def is_replaceable(
        self,
        relation: Relation | None,
        conf_partition: Partitioning | None,
        conf_cluster: str | Sequence[str] | None,
    ) -> bool:
        found = relation and self._connection.find(relation)
        layout = Layout(conf_partition, clustering_columns(conf_cluster))
        return not found or layout.describes(resource_of(found))

    def get_dataset_location(self, relation: Relation) -> str | None:
        return self._connection.dataset(relation).get("location")

    def get_partitions_metadata(self, table: Relation) -> Any:
        return self.execute(
            f"select * from {table.information_schema('PARTITIONS')}"
            f" where table_name = {BIGQUERY.literal(str(table.identifier))}",
            fetch=True,
        )[1]

    def copy_table(
        self, source: Relation | Sequence[Relation], destination: Relation, materialization: str
    ) -> str:
        if materialization not in ("table", "incremental"):
            raise SqlmagicError(f"A copy is a table or incremental, not '{materialization}'.")
        sources = list(map(self._real, [source] if isinstance(source, Relation) else source))
        self._connection.copy(sources, destination, append=materialization == "incremental")
        return f"COPY TABLE with materialization: {materialization}"

    def alter_table_add_columns(self, relation: Relation, columns: Iterable[Column]) -> str:
        return self.alter_table_add_remove_columns(relation, columns, ())

    def alter_table_add_remove_columns(
        self, relation: Relation, added: Iterable[Column], removed: Iterable[Column]
    ) -> str:
        self._owner.call("bigquery__alter_relation_add_remove_columns", relation, added, removed)
        return ""

    def update_table_description(
        self, database: str, schema: str, identifier: str, description: str
    ) -> str:
        relation = BigQueryRelation(database, schema, identifier)
        if self._resource(relation).get("description") != description:
            self._connection.patch(relation, {"description": str(description)})
        return ""

    def update_columns(
        self, relation: Relation, columns: Mapping[str, Mapping[str, Any]]
    ) -> list[str]:
        """Sets descriptions and policy tags, and gives the names that match no column or field."""
        table = self._resource(relation)
        held = table["schema"]
        schema = copy.deepcopy(held)
        fields, absent = {path.lower(): field for path, field in fields_by_path(schema)}, []
        for name, described in columns.items():
            if (field := fields.get(name.replace("`", "").lower())) is None:
                absent.append(name)
                continue
            if described.get("description"):
                field["description"] = str(described["description"])
            if tags := described.get("policy_tags"):
                field["policyTags"] = {"names": list(tags)}
        # BigQuery refuses any change to the schema of a materialized view.
        if schema != held and table["type"] != "MATERIALIZED_VIEW":
            self._connection.patch(relation, {"schema": schema})
        return absent

    def set_grants(self, relation: Relation, grants: Mapping[str, Sequence[str]]) -> str:
        """Set all grants in one request, so that nobody who keeps a right is ever without it."""
        policy = self._connection.iam_policy(relation)
        held = {b["role"]: sorted(b.get("members") or ()) for b in policy.get("bindings") or ()}
        wanted = {
            role: sorted(set(map(str, members))) for role, members in grants.items() if members
        }
        if held != wanted:
            bindings = [{"role": role, "members": members} for role, members in wanted.items()]
            self._connection.set_iam_policy(relation, {**policy, "bindings": bindings})
        return ""

    def grant_access_to(
        self, entity: Any, entity_type: str, role: str | None, grant_target_dict: Any
    ) -> str:
        given = grant_target_dict if isinstance(grant_target_dict, Mapping) else {}
        if not (given.get("project") and given.get("dataset")):
            raise SqlmagicError("Each of `grant_access_to` needs a `project` and a `dataset`.")
        if isinstance(entity, Relation):
            entity = dict(
                zip(("projectId", "datasetId", "tableId"), entity.path.values(), strict=True)
            )
        entry = {entity_type: entity} | ({"role": role} if role else {})
        dataset = BigQueryRelation(given["project"], given["dataset"])
        with self._connection.lock(dataset):
            self._connection.give_access(dataset, entry)
        return ""
