"""The warehouse protocol on BigQuery, and the requests that only its materializations make."""

import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa

from sqlmagic_models.adapters.locks import process_lock
from sqlmagic_models.adapters.warehouse import (
    Capabilities,
    Connection,
    Estimate,
    Response,
    StatementOptions,
)
from sqlmagic_models.core.errors import SqlmagicError, WarehouseError
from sqlmagic_models.core.relations import Column, Relation
from sqlmagic_models.core.target import Target
from sqlmagic_models.sql import sql_text
from sqlmagic_models.templating.budget import check_rows
from sqlmagic_models.warehouses.bigquery import decoding, encoding, reading
from sqlmagic_models.warehouses.bigquery.adapter import resource_of
from sqlmagic_models.warehouses.bigquery.api import Api, Resource
from sqlmagic_models.warehouses.bigquery.catalog import Catalog, fields_in
from sqlmagic_models.warehouses.bigquery.dialect import BIGQUERY, BigQueryColumn, BigQueryRelation
from sqlmagic_models.warehouses.bigquery.failures import STALE, tolerating
from sqlmagic_models.warehouses.bigquery.jobs import DEFAULT_RETRIES, EXACT_TIMESTAMPS, Job, Jobs
from sqlmagic_models.warehouses.bigquery.labels import job_labels
from sqlmagic_models.warehouses.bigquery.layouts import is_iceberg
from sqlmagic_models.warehouses.bigquery.queries import Queries, may_be_more
from sqlmagic_models.warehouses.bigquery.scripts import lasting_change, with_limit

_LISTED_KINDS = ("TABLE", "SNAPSHOT")
# Wildcards and metadata views, which only a query can read.
_NOT_A_TABLE = re.compile(r"\*|INFORMATION_SCHEMA|__TABLES", re.IGNORECASE)
# In earlier versions, an entry with a condition can be neither read nor written back.
_WITH_CONDITIONS = {"accessPolicyVersion": 3}
_ACCESS_ATTEMPTS = 3
# A query that reads anything is billed as if it read at least this much.
_LEAST_BILLED = 10 * 1024**2
_TIMEOUT = "job_execution_timeout_seconds"


class BigQueryConnection(Connection):
    capabilities = Capabilities(
        sessions=False, transactions=False, max_name_bytes=1024, bare_numeric_scale=9
    )
    dialect = BIGQUERY

    def __init__(self, api: Api, target: Target, just_seen: set[str]) -> None:
        super().__init__()
        self._api = api
        self._just_seen = just_seen
        self._stop = threading.Event()
        # These are the target's settings, overridden by those in the node's config.
        self._settings = dict(target.settings)
        self._jobs = Jobs(api, self._stop, self.usage, self._settings)
        self._queries = Queries(self._jobs, self._settings)
        self._catalog = Catalog(api, target.database, self._stop)

    @contextmanager
    def using(self, **options: Any) -> Iterator[None]:
        try:
            with super().using(**options):
                self._take_node_settings()
                yield
        finally:
            self._take_node_settings()

    def _take_node_settings(self) -> None:
        config = self.options.node_config
        if not str(seconds := config.get(_TIMEOUT) or 0).isdecimal():
            raise SqlmagicError(f"`{_TIMEOUT}` is a whole number, not {seconds!r}.")
        own = {name: config.get(name) for name in ("reservation", "kms_key_name")}
        own |= {_TIMEOUT: int(seconds)}
        self._settings |= {name: own[name] or self._api.settings.get(name) for name in own}

    def close(self) -> None:
        self._queries.end_session()

    def execute(self, sql: str) -> Response:
        """Run the whole text as one job. A transaction can lie within a job, but not span jobs."""
        self._refuse_if_cancelled()
        statements = sql_text.statements(sql, BIGQUERY)
        if all(sql_text.controls_transaction(statement, BIGQUERY) for statement in statements):
            return Response()
        return self._execute(self._outgoing(sql))

    @contextmanager
    def transaction(self, *, rehearsal: bool = False) -> Iterator[None]:
        """Nothing can be rolled back, so a rehearsal refuses what would change anything."""
        self._refuse_if_cancelled()
        self.in_transaction, self.rehearsing = True, rehearsal
        try:
            yield
        finally:
            self.in_transaction = self.rehearsing = False

    def lock(self, relation: Relation) -> AbstractContextManager[object]:
        return process_lock(relation, self._refuse_if_cancelled)

    def find(self, relation: Relation) -> BigQueryRelation | None:
        self._refuse_if_cancelled()
        return self._catalog.find(relation)

    def relations(self, schema: Relation) -> list[Relation]:
        self._refuse_if_cancelled()
        return self._catalog.relations(schema)

    def schemas(self, database: str | None) -> list[str]:
        return self._catalog.datasets(database)

    def catalog(self, schema: Relation) -> Sequence[tuple[Any, ...]]:
        return self._catalog.described(self.relations(schema))

    def catalog_of(self, tables: Sequence[Relation]) -> Sequence[tuple[Any, ...]]:
        """Each table takes a request, and a source's dataset may have thousands."""
        return self._catalog.described(tables)

    def columns(self, relation: Relation) -> list[Column]:
        if relation.schema:
            found = self.find(relation)
            return [*fields_in(found.resource or {})] if found else []
        if self._queries.in_session:
            with tolerating("notFound"):
                return self.describe(f"select * from _SESSION.{_name(relation)}")
        return []

    def describe(self, query: str) -> list[Column]:
        if fields := fields_in(self._dry_run(query)):
            return [*fields]
        # After a header, it is part of a script, whose dry run gives no columns.
        empty = f"select * from {sql_text.enclosed(query)} where false limit 0"
        return [*fields_in(self._run(empty).page)]

    def estimate(self, query: str) -> Estimate:
        found = self._dry_run(query)
        count = int(found.get("totalBytesProcessed", 0))
        caveat = "at least this: BigQuery cannot tell in advance" if may_be_more(found) else ""
        return Estimate(count, billed_bytes=count and max(count, _LEAST_BILLED), caveat=caveat)

    def change_made_by(self, statement: str) -> str | None:
        """A scratch query may declare variables and functions, which end with it."""
        may_last = sql_text.is_query(statement, BIGQUERY) or lasting_change(statement)
        return super().change_made_by(statement) if may_last else None

    def gives_rows(self, statement: str) -> bool:
        return sql_text.is_query(statement, BIGQUERY)

    def last_modified(self, found: Relation) -> datetime | None:
        """For anything but a table, the modification time says nothing about the rows."""
        if (table := resource_of(found)).get("type") != "TABLE":
            return None
        return datetime.fromtimestamp(int(table["lastModifiedTime"]) / 1000, UTC)

    def reads(self, query: str, table: Relation) -> bool:
        """Whether `query` reads `table`, directly or through views."""
        return self._catalog.reference(table) in self._dry_run(query).get("referencedTables", ())

    def limited(self, query: str, count: int) -> str:
        return with_limit(query, count)

    def list_rows(self, relation: Relation, limit: int | None) -> pa.Table | None:
        found = None if _NOT_A_TABLE.search(str(relation)) else self.find(relation)
        table = dict(found.resource or {}) if found else {}
        if (
            table.get("type") not in _LISTED_KINDS
            or "streamingBuffer" in table
            or is_iceberg(table)
        ):
            return None
        fields, count = fields_in(table), int(table.get("numRows", 0))
        self.refuse_too_many(count)
        if (limit is None or count < limit) and (
            rows := self._streamed(table["tableReference"], fields, count)
        ):
            return rows

        def page(params: Mapping[str, Any]) -> Resource:
            path = f"{self._catalog.table_path(relation)}/data"
            return self._request("GET", path, params=EXACT_TIMESTAMPS | dict(params))

        with tolerating("accessDenied"):  # as when a row access policy allows only queries
            return reading.paged(fields, page({"maxResults": limit}), page, limit)
        return None

    def create_schema(self, schema: Relation) -> None:
        if (path := self._catalog.dataset_path(schema)) in self._just_seen:
            self._just_seen.discard(path)
        else:
            self._refuse_in_rehearsal("create schema")
            self._catalog.create_dataset(schema)

    def drop(self, relation: Relation) -> None:
        """Drop the relation. This works after `cancel` too, so that staged tables get cleared."""
        if not relation.schema:
            self.execute(f"drop table if exists {_name(relation)}")
            return
        self._refuse_in_rehearsal("drop")
        with tolerating("notFound"):
            self._api.request("DELETE", self._catalog.table_path(relation), self._stop)

    def drop_and_create(self, relation: Relation, statement: str) -> None:
        """Nothing has the name between the two steps, so no interrupt or time-out stops them."""
        self._refuse_if_cancelled()
        self._refuse_in_rehearsal("drop")
        never, options = threading.Event(), replace(self.options, max_bytes=None)
        retries = max(self._settings.get("job_retries", 0), DEFAULT_RETRIES)
        limits = {"job_retries": retries, "job_retry_deadline_seconds": None, _TIMEOUT: None}
        jobs = Jobs(self._api, never, self.usage, self._settings | limits)
        with tolerating("notFound"):
            self._api.request("DELETE", self._catalog.table_path(relation), never)
        Queries(jobs, self._settings).run(self._outgoing(statement), options)

    def patch(self, relation: Relation, changes: Resource) -> None:
        self._change("PATCH", self._catalog.table_path(relation), changes)

    def dataset(self, relation: Relation) -> Resource:
        return self._request("GET", self._catalog.dataset_path(relation), _WITH_CONDITIONS)

    def give_access(self, dataset: Relation, entry: Resource) -> None:
        """The list is written whole, so it must not undo a change that came after it was read."""
        for _ in range(_ACCESS_ATTEMPTS):
            held = self.dataset(dataset)
            if entry in (access := held.get("access") or []):
                return
            self._refuse_in_rehearsal("alter")
            with tolerating(STALE):
                changes = {"access": [*access, entry], "etag": held["etag"]}
                path = self._catalog.dataset_path(dataset)
                self._request("PATCH", path, _WITH_CONDITIONS, changes)
                return
        raise WarehouseError(f"Others keep changing who has access to {dataset}. Try again.")

    def iam_policy(self, relation: Relation) -> Resource:
        path = f"{self._catalog.table_path(relation)}:getIamPolicy"
        return self._request("POST", path, body={"options": {"requestedPolicyVersion": 1}})

    def set_iam_policy(self, relation: Relation, policy: Resource) -> None:
        path = f"{self._catalog.table_path(relation)}:setIamPolicy"
        self._change("POST", path, {"policy": policy})

    def copy(
        self, sources: Sequence[Relation], destination: Relation, *, append: bool = False
    ) -> None:
        """A name may end in a partition, as `events$20240101` does."""
        self._refuse_if_cancelled()
        self._refuse_in_rehearsal("copy")
        copy = {
            "sourceTables": [self._catalog.reference(source) for source in sources],
            "destinationTable": self._catalog.reference(destination),
            "writeDisposition": "WRITE_APPEND" if append else "WRITE_TRUNCATE",
        } | self._encryption
        self._jobs.run({"copy": copy, "labels": job_labels(self.options.labels)})

    def load(self, relation: Relation, rows: pa.Table) -> None:
        columns = [c for c in self.columns(relation) if isinstance(c, BigQueryColumn)]
        if not columns:
            raise WarehouseError(f"There is no table {relation} to load rows into.")
        self.load_table(relation, columns, rows, append=True)

    @contextmanager
    def expose(self, name: str, rows: pa.Table) -> Iterator[None]:
        """The table goes when the connection's session ends."""
        table, fields = BigQueryRelation(identifier=name), encoding.fields_for(rows)
        columns = ", ".join(f"{field.quoted} {field.data_type}" for field in fields)
        self._queries.run(f"create or replace temp table {table} ({columns})", StatementOptions())
        self.load_table(table, fields, rows, append=True)
        yield

    def load_table(
        self, table: Relation, fields: Sequence[BigQueryColumn], rows: pa.Table, *, append: bool
    ) -> None:
        """Add the rows to the table, or else create or replace it, in one job."""
        self._refuse_if_cancelled()
        load: Resource = {
            "destinationTable": self._catalog.reference(table),
            "schema": {"fields": [field.to_field() for field in fields]},
            "sourceFormat": "NEWLINE_DELIMITED_JSON",
            "writeDisposition": "WRITE_APPEND" if append else "WRITE_TRUNCATE",
        } | ({} if append else self._encryption)
        if table.schema:
            self._refuse_in_rehearsal("load")
        else:
            load["destinationTable"] |= {"projectId": self._api.project, "datasetId": "_SESSION"}
            load |= self._queries.in_session
        if rows.num_rows or not append:
            configuration = {"load": load, "labels": job_labels(self.options.labels)}
            self._jobs.run(configuration, encoding.json_lines(fields, rows))

    @property
    def _encryption(self) -> Resource:
        """The encryption settings for the table that a load or copy job writes."""
        key = self._settings.get("kms_key_name")
        return {"destinationEncryptionConfiguration": {"kmsKeyName": key}} if key else {}

    def _execute(self, sql: str) -> Response:
        job = self._run(sql)
        statistics = job.statistics.get("query", {})
        kind = statistics.get("statementType", "")
        if (changed := job.page.get("numDmlAffectedRows")) is not None:
            return Response(rows_affected=int(changed))
        if kind == "CREATE_TABLE_AS_SELECT" and not self._queries.in_session:
            return Response(rows_affected=self._rows_made_by(job))
        if kind.startswith(("CREATE", "ALTER", "DROP")) or not fields_in(job.page):
            return Response()
        check_rows(int(job.page.get("totalRows", 0)))
        table = self._rows_of(job)
        return Response(names=table.column_names, rows=decoding.python_rows(table))

    def _fetch(self, query: str) -> pa.Table:
        job = self._run(query)
        return self._rows_of(job) if fields_in(job.page) else pa.table({})

    def _interrupt(self) -> None:
        self._stop.set()

    def _run(self, sql: str) -> Job:
        self._refuse_if_cancelled()
        if self.rehearsing and (word := lasting_change("".join(self.options.header) + sql)):
            self._refuse_in_rehearsal(word)
        return self._queries.run(sql, self.options)

    def _dry_run(self, query: str) -> Resource:
        self._refuse_if_cancelled()
        return self._queries.dry_run(self._queries.with_header(self.options.header, query))

    def _rows_of(self, job: Job) -> pa.Table:
        fields, count = fields_in(job.page), int(job.page.get("totalRows", 0))
        self.refuse_too_many(count)
        if job.page.get("pageToken") and reading.can_stream(self._api, count):
            self._jobs.refresh(job)
            table = job.resource["configuration"]["query"].get("destinationTable")
            if table and (rows := self._streamed(table, fields, count)):
                return rows

        def page(params: Mapping[str, Any]) -> Resource:
            self._refuse_if_cancelled()
            return self._jobs.results(job, params)

        return reading.paged(fields, job.page, page)

    def _streamed(
        self, table: Resource, fields: Sequence[BigQueryColumn], count: int
    ) -> pa.Table | None:
        if not reading.can_stream(self._api, count):
            return None
        return reading.streamed(self._api, table, fields, self._refuse_if_cancelled)

    def _rows_made_by(self, job: Job) -> int | None:
        destination = job.resource["configuration"]["query"].get("destinationTable")
        if not (table := job.statistics["query"].get("ddlTargetTable") or destination):
            return None
        found = self._catalog.find(
            Relation(table["projectId"], table["datasetId"], table["tableId"])
        )
        return int((found.resource or {}).get("numRows", 0)) if found else None

    def _request(
        self,
        method: str,
        path: str,
        params: Mapping[str, Any] | None = None,
        body: Resource | None = None,
    ) -> Resource:
        self._refuse_if_cancelled()
        return self._api.request(method, path, self._stop, params, body)

    def _change(self, method: str, path: str, body: Resource) -> None:
        self._refuse_in_rehearsal("alter")
        self._request(method, path, body=body)

    def _refuse_in_rehearsal(self, word: str) -> None:
        if self.rehearsing:
            raise WarehouseError(
                f"A preview does not run `{word}`, which BigQuery cannot roll back.",
                hint="Use a temporary table, or run it in a hook or with --write.",
            )


def _name(temporary: Relation) -> str:
    return BIGQUERY.quote(temporary.identifier or "")
