"""Running a job to its end: at most once, within its time, and no longer than it is wanted."""

import math
import re
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from sqlmagic_models.adapters.warehouse import Usage
from sqlmagic_models.core.errors import SqlmagicError, UnreachableError, WarehouseError
from sqlmagic_models.core.relations import scratch_name
from sqlmagic_models.core.wording import counted
from sqlmagic_models.warehouses.bigquery.api import Api, Resource, path_of
from sqlmagic_models.warehouses.bigquery.failures import RATE_LIMITS, ServiceError, tolerating
from sqlmagic_models.warehouses.bigquery.scripts import is_all_or_nothing

# Timestamps as whole microseconds; the default is a float, which rounds.
EXACT_TIMESTAMPS = {"formatOptions.useInt64Timestamp": "true"}
FIRST_RETRY_SECONDS = 1.0
# The retries take over ten seconds, the span of BigQuery's limit on table updates.
DEFAULT_RETRIES = 3
_FIRST_PAGE_ROWS = 20_000
# BigQuery holds a poll open for this long, and an interrupt is noticed between two polls.
_POLL_MILLISECONDS = 1000
_STOPPING_SECONDS = 3


@dataclass
class Job:
    resource: Resource
    # The first page of a query's results, with its schema and counts.
    page: Resource = field(default_factory=dict)

    @property
    def reference(self) -> Resource:
        return dict(self.resource["jobReference"])

    @property
    def statistics(self) -> Resource:
        return dict(self.resource.get("statistics", {}))

    @property
    def is_done(self) -> bool:
        return bool(self.resource.get("status", {}).get("state") == "DONE")

    @property
    def bytes_processed(self) -> int:
        said = self.page.get("totalBytesProcessed") or self.statistics.get("totalBytesProcessed")
        return int(said or 0)

    @property
    def link(self) -> str:
        reference = self.reference
        job = f"bq:{reference.get('location') or 'US'}:{reference['jobId']}"
        query = {"project": reference["projectId"], "j": job, "page": "queryresults"}
        return f"https://console.cloud.google.com/bigquery?{urlencode(query, safe=':')}"

    @property
    def failure(self) -> ServiceError | None:
        status = self.resource.get("status", {})
        if not (problem := status.get("errorResult")):
            return None
        # A load job's own message only points to the list, which names the bad value.
        details = [e["message"] for e in status.get("errors", ()) if e != problem]
        if details and "load" in self.resource["configuration"]:
            problem = problem | {"message": details[-1]}
        return ServiceError.of(problem)


class Jobs:
    """The jobs of one connection. Once `stop` is set, the running one is cancelled."""

    def __init__(
        self, api: Api, stop: threading.Event, usage: Usage, settings: Mapping[str, Any]
    ) -> None:
        self._settings = settings
        self._usage = usage
        self._api = api
        self._stop = stop

    def dry_run(self, query: Resource) -> Resource:
        """The statistics of a query that is checked and not run."""
        job = self._new({"query": query, "dryRun": True})
        answer = Job(self._api.request("POST", self._jobs_path, self._stop, body=job))
        if failure := answer.failure:
            raise failure
        return dict(answer.statistics.get("query", {}))

    def run(self, configuration: Resource, upload: bytes | None = None) -> Job:
        settings = self._settings
        limit = settings.get("job_execution_timeout_seconds")
        if limit:  # BigQuery then stops the job even if this process is killed
            configuration = configuration | {"jobTimeoutMs": str(limit * 1000)}
        retries = settings.get("job_retries", DEFAULT_RETRIES)
        give_up_at = time.monotonic() + (settings.get("job_retry_deadline_seconds") or math.inf)
        pause = FIRST_RETRY_SECONDS
        while True:
            job = self._attempt(self._new(configuration), upload, limit)
            self._usage.add(job.bytes_processed, job.link)
            if not (failure := job.failure):
                return job
            if self._stop.is_set():
                raise WarehouseError("Cancelled.")
            in_time = time.monotonic() + pause < give_up_at
            if not (failure.may_pass and retries and in_time and _did_nothing(job, failure)):
                raise failure
            if self._stop.wait(pause):
                raise WarehouseError("Cancelled.")
            retries, pause = retries - 1, min(pause * 3, 30)

    def refresh(self, job: Job) -> None:
        job.resource = self._api.request(
            "GET", self._path(job, "jobs"), self._stop, self._where(job)
        )

    def results(self, job: Job, params: Mapping[str, Any]) -> Resource:
        params = {**self._where(job), **EXACT_TIMESTAMPS, **params}
        return self._api.request("GET", self._path(job, "queries"), self._stop, params)

    def start(self, configuration: Resource) -> None:
        """Start a job whose outcome does not matter, and do not wait for it."""
        self._api.request("POST", self._jobs_path, self._stop, body=self._new(configuration))

    def _new(self, configuration: Resource) -> Resource:
        reference = {"projectId": self._api.project, "jobId": scratch_name()}
        work = configuration.get("query") or configuration.get("load") or {}
        location = self._api.location or (_has_session(work) and self._home_if_visible())
        where = {"location": location} if location else {}
        if reservation := self._settings.get("reservation"):
            configuration = configuration | {"reservation": reservation}
        return {"jobReference": reference | where, "configuration": configuration}

    def _home_if_visible(self) -> str | None:
        """A session in another location loses nothing, since its queries find no table."""
        with tolerating("accessDenied"):
            return self._api.home(self._stop)
        return None

    def _attempt(self, resource: Resource, upload: bytes | None, limit: int | None) -> Job:
        job = Job(resource)
        deadline = time.monotonic() + (limit or math.inf)
        try:
            self._submit(job, upload)
            pause = 0.05
            while not self._has_ended(job):
                if self._stop.is_set():
                    raise WarehouseError("Cancelled.")
                if time.monotonic() > deadline:
                    allowed = counted(limit or 0, "second")
                    raise WarehouseError(
                        f"The job ran for more than {allowed}, and was cancelled.",
                        hint="Raise `job_execution_timeout_seconds` in the config or profiles.yml.",
                    )
                if "query" not in resource["configuration"]:
                    self._stop.wait(pause := min(pause * 1.5, 1))
                    self.refresh(job)
        except SqlmagicError as error:
            if isinstance(error, ServiceError) and "status" not in job.resource:
                raise  # refused outright, so there is no job
            if not self._cancel(job):
                hint = f"The job may still be running: {job.link}"
                raise error.changed(hint=hint) from None
            if job.failure:
                raise
            self._has_ended(job)  # it finished first, and what it did stands
        return job

    def _submit(self, job: Job, upload: bytes | None) -> None:
        try:
            if upload is None:
                job.resource = self._api.request(
                    "POST", self._jobs_path, self._stop, body=job.resource
                )
            else:
                job.resource = self._api.upload(job.resource, upload, self._stop)
        except ServiceError as error:
            if error.reason != "duplicate" or job.reference["jobId"] not in error.message:
                raise
            # An earlier attempt got through, though its answer was lost. A job is found only in
            # its own location, which nothing but this message tells.
            if named := re.search(rf":([\w-]+)\.{job.reference['jobId']}", error.message):
                job.resource["jobReference"]["location"] = named[1]
            self.refresh(job)

    def _has_ended(self, job: Job) -> bool:
        if job.failure or "query" not in job.resource["configuration"]:
            return job.is_done
        if job.is_done and job.statistics.get("query", {}).get("ddlOperationPerformed"):
            return True
        wait = {"timeoutMs": _POLL_MILLISECONDS, "maxResults": _FIRST_PAGE_ROWS}
        try:
            job.page = self._api.try_once(
                "GET", self._path(job, "queries"), {**self._where(job), **EXACT_TIMESTAMPS, **wait}
            )
        except ServiceError, UnreachableError:
            self.refresh(job)  # only the job itself tells whether it failed, or just the poll
            if job.failure:
                return True
            job.page = self.results(job, wait)
        return bool(job.page.get("jobComplete"))

    def _cancel(self, job: Job) -> bool:
        """Cancel the job, and return whether it is known to have ended."""
        deadline, path = time.monotonic() + _STOPPING_SECONDS, self._path(job, "jobs")
        with suppress(SqlmagicError):
            job.resource = self._api.try_once("POST", f"{path}/cancel", self._where(job))["job"]
            while not job.is_done and time.monotonic() < deadline:
                time.sleep(0.1)
                job.resource = self._api.try_once("GET", path, self._where(job))
        return job.is_done

    @property
    def _jobs_path(self) -> str:
        return path_of(self._api.project, "jobs")

    def _path(self, job: Job, collection: str) -> str:
        return path_of(self._api.project, collection, job.reference["jobId"])

    def _where(self, job: Job) -> Resource:
        return {"location": job.reference.get("location") or self._api.home_location}


def _did_nothing(failed: Job, failure: ServiceError) -> bool:
    """A script keeps what its earlier statements did, so a second run would do that twice."""
    statistics = failed.statistics
    is_script = statistics.get("query", {}).get("statementType") == "SCRIPT"
    if not is_script and not int(statistics.get("numChildJobs", 0)):
        return True
    # Another error may come after the last statement took effect. A session keeps the variables.
    query = failed.resource["configuration"]["query"]
    return (
        failure.reason in RATE_LIMITS
        and not _has_session(query)
        and is_all_or_nothing(query["query"])
    )


def _has_session(work: Resource) -> bool:
    return "createSession" in work or "connectionProperties" in work
