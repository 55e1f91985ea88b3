"""Tables and datasets through the REST API, which is free and quicker than a job."""

import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from sqlmagic_models.core.relations import MATERIALIZED_VIEW, TABLE, VIEW, Relation
from sqlmagic_models.warehouses.bigquery.api import Api, Resource, path_of
from sqlmagic_models.warehouses.bigquery.dialect import (
    BigQueryColumn,
    BigQueryRelation,
    fields_by_path,
)
from sqlmagic_models.warehouses.bigquery.failures import ServiceError, tolerating

_KINDS = {"VIEW": VIEW, "MATERIALIZED_VIEW": MATERIALIZED_VIEW, "EXTERNAL": "external"}
_LOOKUPS_AT_ONCE = 16


def fields_in(resource: Mapping[str, Any]) -> list[BigQueryColumn]:
    """Return the columns of a table, of a page of results or of a query's statistics."""
    described = (resource.get("schema") or {}).get("fields", ())
    return [BigQueryColumn.from_field(field) for field in described]


class Catalog:
    """Looks up datasets and tables. A relation with no database is in `project`."""

    def __init__(self, api: Api, project: str, stop: threading.Event) -> None:
        self._api = api
        self._project = project
        self._stop = stop

    def reference(self, table: Relation) -> Resource:
        names = (table.database or self._project, table.schema, table.identifier)
        bare = [str(name).strip("`") for name in names]
        return dict(zip(("projectId", "datasetId", "tableId"), bare, strict=True))

    def dataset_path(self, relation: Relation) -> str:
        reference = self.reference(relation)
        return path_of(reference["projectId"], "datasets", reference["datasetId"])

    def table_path(self, relation: Relation) -> str:
        project, dataset, table = self.reference(relation).values()
        return path_of(project, "datasets", dataset, "tables", table)

    def find(self, relation: Relation) -> BigQueryRelation | None:
        if not relation.schema or not (
            table := self._api.get(self.table_path(relation), self._stop)
        ):
            return None
        return BigQueryRelation(
            relation.database,
            relation.schema,
            relation.identifier,
            _KINDS.get(table.get("type", ""), TABLE),
            relation.quote_policy,
            relation.include_policy,
            location=getattr(relation, "location", None),
            resource=table,
        )

    def relations(self, schema: Relation) -> list[Relation]:
        with tolerating("notFound"):
            tables = self._api.listing(f"{self.dataset_path(schema)}/tables", "tables", self._stop)
            return [
                BigQueryRelation(
                    schema.database,
                    schema.schema,
                    table["tableReference"]["tableId"],
                    _KINDS.get(table.get("type", ""), TABLE),
                )
                for table in tables
            ]
        return []

    def datasets(self, project: str | None) -> list[str]:
        path = path_of((project or self._project).strip("`"), "datasets")
        listed = self._api.listing(path, "datasets", self._stop)
        return [dataset["datasetReference"]["datasetId"] for dataset in listed]

    def create_dataset(self, schema: Relation) -> None:
        # Look first, since the account may lack the right to create a dataset.
        if self._api.get(self.dataset_path(schema), self._stop):
            return
        project, dataset, _ = self.reference(schema).values()
        body: Resource = {"datasetReference": {"projectId": project, "datasetId": dataset}}
        if location := self._api.location or self._home():
            body["location"] = location
        with tolerating("duplicate"):
            self._api.request("POST", path_of(project, "datasets"), self._stop, body=body)

    def _home(self) -> str | None:
        """With no location, BigQuery would put a new dataset in the US, for good."""
        try:
            return self._api.home(self._stop)
        except ServiceError as error:
            raise error.changed(
                message=f"Cannot tell in which location to make a dataset: {error.message}",
                hint="Set `location` in profiles.yml.",
            ) from None

    def described(self, tables: Sequence[Relation]) -> list[tuple[Any, ...]]:
        """The rows of `Connection.catalog`. A field of a struct is a column too."""
        with ThreadPoolExecutor(_LOOKUPS_AT_ONCE) as pool:
            found = [table for table in pool.map(self.find, tables) if table]
        rows = []
        for table in found:
            resource = table.resource or {}
            about = table.identifier, table.keyword, resource.get("description"), None
            for index, (path, field) in enumerate(fields_by_path(resource.get("schema") or {}), 1):
                kind = BigQueryColumn.from_field(field).data_type
                rows.append((*about, path, index, kind, field.get("description")))
        return rows
