"""Query jobs of one connection: their settings, their session, and what they may cost."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from sqlmagic_models.adapters.errors import TooComplexError, TooCostlyError
from sqlmagic_models.adapters.warehouse import StatementOptions
from sqlmagic_models.core.errors import SqlmagicError, WarehouseError
from sqlmagic_models.core.sizes import size_text
from sqlmagic_models.warehouses.bigquery.api import Resource
from sqlmagic_models.warehouses.bigquery.catalog import fields_in
from sqlmagic_models.warehouses.bigquery.failures import ServiceError
from sqlmagic_models.warehouses.bigquery.jobs import Job, Jobs
from sqlmagic_models.warehouses.bigquery.labels import job_labels
from sqlmagic_models.warehouses.bigquery.scripts import can_dry_run, needs_session

_MOST_CHARACTERS = 1024 * 1024
_GB = 1024**3


class Queries:
    def __init__(self, jobs: Jobs, settings: Mapping[str, Any]) -> None:
        self._jobs = jobs
        self._settings = settings
        self._session: str | None = None
        # The session keeps what these header statements declared, and refuses to declare it again.
        self._declared: set[str] = set()

    @property
    def in_session(self) -> Resource:
        """What a job's configuration needs in order to see the temporary tables."""
        properties = [{"key": "session_id", "value": self._session}]
        return {"connectionProperties": properties} if self._session else {}

    def with_header(self, header: Sequence[str], sql: str) -> str:
        return "".join(each for each in header if each not in self._declared) + sql

    def dry_run(self, text: str) -> Resource:
        """Check the text with the cache off, since a cached query is said to process nothing."""
        if not can_dry_run(text):
            return {"statementType": "SCRIPT"}  # of which a dry run tells little anyway
        with _blaming(text):
            return self._jobs.dry_run(self._configuration(text) | {"useQueryCache": False})

    def run(self, sql: str, options: StatementOptions) -> Job:
        text, labels = self.with_header(options.header, sql), job_labels(options.labels)
        query = self._configuration(text)
        cap = self._cap_to_enforce(options.max_bytes, text) if options.max_bytes else None
        if cap:
            query["maximumBytesBilled"] = str(cap)
        opens_session = not self._session and needs_session(sql)
        if opens_session:
            query["createSession"] = True
        try:
            with _blaming(text):
                job = self._jobs.run({"query": query, "labels": labels})
        except ServiceError as error:
            if not cap or error.reason != "bytesBilledLimitExceeded":
                raise
            hint = f"The cap is {size_text(cap)}. To run it, add a larger --max-bytes."
            raise error.changed(hint=hint) from None
        if opens_session:
            if "sessionInfo" not in job.statistics:
                self._jobs.refresh(job)
            self._session = job.statistics["sessionInfo"]["sessionId"]
        if self._session:
            self._declared.update(options.header)
        return job

    def end_session(self) -> None:
        """End the session, whose temporary tables would otherwise be billed for a day."""
        if self._session:
            with suppress(SqlmagicError):
                self._jobs.start({"query": self._configuration("call bq.abort_session()")})

    def _configuration(self, text: str) -> Resource:
        query = {"query": text, "useLegacySql": False, **self.in_session}
        query["priority"] = self._settings["priority"].upper()
        if billed := self._settings.get("maximum_bytes_billed"):
            query["maximumBytesBilled"] = str(billed)
        return query

    def _cap_to_enforce(self, max_bytes: int, text: str) -> int | None:
        """Raise if the query is over the cap. If that is unknown, return a cap for BigQuery."""
        estimate = self.dry_run(text)
        if (count := int(estimate.get("totalBytesProcessed", 0))) > max_bytes:
            columns = ", ".join(f"{c.name} {c.data_type}" for c in fields_in(estimate))
            raise TooCostlyError(
                f"Not run: it would process {size_text(count)}, and the cap is"
                f" {size_text(max_bytes)}." + (f"\nIts columns: {columns}." if columns else ""),
                hint=f"To run it, add: --max-bytes {math.ceil(count / _GB)}GB",
            )
        is_held = (self._settings.get("maximum_bytes_billed") or math.inf) <= max_bytes
        # A table with a row access policy is always said to have no bytes.
        return None if is_held or (count and not may_be_more(estimate)) else max_bytes


def may_be_more(estimate: Resource) -> bool:
    """Whether a dry run's bytes are only the least that the query would process."""
    is_vague = estimate.get("totalBytesProcessedAccuracy") in ("UNKNOWN", "LOWER_BOUND")
    return is_vague or estimate.get("statementType") == "SCRIPT"


@contextmanager
def _blaming(text: str) -> Iterator[None]:
    if len(text) > _MOST_CHARACTERS:
        raise TooComplexError(
            f"The SQL has {len(text):,} characters, and BigQuery takes {_MOST_CHARACTERS:,}.",
            hint="Build some of its parents, so that less of it is inlined.",
        )
    try:
        yield
    except WarehouseError as error:
        raise error.changed(sql=text) from None
