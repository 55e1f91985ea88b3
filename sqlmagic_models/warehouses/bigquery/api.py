"""Requests to BigQuery, each with a time-out, a few retries and a short error.

Google's session signs and sends them, and its client uploads. The client's job classes wait without
limit, cannot be interrupted, and take four round trips for a statement that needs two.
"""

import io
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, cast
from urllib.parse import quote, urlsplit

import requests
from google.api_core.exceptions import GoogleAPICallError, from_http_response
from google.auth.exceptions import GoogleAuthError, TransportError
from google.auth.transport.requests import AuthorizedSession, Request

from sqlmagic_models.core.errors import SqlmagicError, UnreachableError, WarehouseError
from sqlmagic_models.core.target import Target
from sqlmagic_models.warehouses.bigquery.credentials import credentials_for, how_to_sign_in
from sqlmagic_models.warehouses.bigquery.failures import STALE, ServiceError, tolerating

Resource = dict[str, Any]

CONNECT_SECONDS = 4
GREETING_SECONDS = 8
REQUEST_SECONDS = 60
UPLOAD_SECONDS = 600
# These pauses add up to over ten seconds, the span of BigQuery's limit on table updates.
PAUSES = (0.25, 1.0, 3.0, 8.0)
_GOOGLE = "https://bigquery.googleapis.com"
_LISTING_SIZE = 10_000
_CHECK_ENDPOINT = "Check the network, and `api_endpoint` in profiles.yml if it has one."


class ContactLostError(UnreachableError):
    """No answer came, so the request may or may not have been carried out."""


def path_of(project: str, *parts: str) -> str:
    return "".join(f"/{quote(part, safe=':$')}" for part in ("projects", project, *parts))


class Api:
    """One target's client, which all threads share. `stop` ends a wait between two attempts."""

    def __init__(self, target: Target, root: Path) -> None:
        self.settings = settings = target.settings
        self.project = str(settings.get("execution_project") or target.database)
        self.credentials = credentials_for(settings, root)
        self._session = AuthorizedSession(self.credentials, auth_request=Request())
        pool = requests.adapters.HTTPAdapter(pool_maxsize=max(64, target.threads))
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, pool)
        # Google's client, and so dbt, heeds this variable too.
        moved = settings.get("api_endpoint") or os.environ.get("BIGQUERY_EMULATOR_HOST")
        self._endpoint = (moved or _GOOGLE).rstrip("/")
        self.host = urlsplit(self._endpoint).netloc.rpartition("@")[2]
        self.is_google = not moved
        self.location: str | None = settings.get("location")
        self.home_path = path_of(target.database, "datasets", target.schema)
        # This is the location of the target's dataset, once that has been seen.
        self.home_location: str | None = None
        self._patience = settings.get("job_creation_timeout_seconds") or REQUEST_SECONDS

    def close(self) -> None:
        self._session.close()

    def greet(self) -> bool:
        """Send a request with a short time-out. Return whether the target's dataset exists."""
        self.home_location = None
        try:
            dataset = self.try_once("GET", self.home_path, {})
        except ServiceError:  # BigQuery did answer, and `home` asks again if it matters
            return False
        self.home_location = dataset.get("location")
        return True

    def home(self, stop: threading.Event) -> str | None:
        """The location of the target's dataset. None means that there is no such dataset."""
        if not self.home_location:
            self.home_location = (self.get(self.home_path, stop) or {}).get("location")
        return self.home_location

    def request(
        self,
        method: str,
        path: str,
        stop: threading.Event,
        params: Mapping[str, Any] | None = None,
        body: Resource | None = None,
    ) -> Resource:
        """Send a request. It may be retried, so it must be safe to repeat."""
        return self._retrying(lambda: self._send(method, path, params, body, self._patience), stop)

    def try_once(self, method: str, path: str, params: Mapping[str, Any]) -> Resource:
        return self._once(lambda: self._send(method, path, params, None, GREETING_SECONDS))

    def get(self, path: str, stop: threading.Event) -> Resource | None:
        with tolerating("notFound"):
            return self.request("GET", path, stop)
        return None

    def listing(self, path: str, key: str, stop: threading.Event) -> Iterator[Resource]:
        params: dict[str, Any] = {"maxResults": _LISTING_SIZE}
        while True:
            page = self.request("GET", path, stop, params)
            yield from page.get(key, ())
            if not page.get("nextPageToken"):
                return
            params["pageToken"] = page["nextPageToken"]

    def upload(self, job: Resource, content: bytes, stop: threading.Event) -> Resource:
        """Start a load job."""
        from google.cloud import bigquery  # it imports pandas, which most commands do without

        options = {"api_endpoint": self._endpoint}
        client = bigquery.Client(
            self.project, self.credentials, self._session, client_options=options
        )
        reference, configuration = job["jobReference"], job["configuration"]

        def send() -> Resource:
            started = client.load_table_from_file(
                io.BytesIO(content),
                bigquery.TableReference.from_api_repr(configuration["load"]["destinationTable"]),
                size=len(content),
                num_retries=0,
                job_id=reference["jobId"],
                location=reference.get("location"),
                job_config=cast(Any, bigquery.LoadJobConfig.from_api_repr(configuration)),
                timeout=(CONNECT_SECONDS, UPLOAD_SECONDS),
            )
            status = {"state": started.state, "errorResult": started.error_result}
            return job | {
                "jobReference": reference | {"location": started.location},
                "status": status | {"errors": started.errors or ()},
            }

        return self._retrying(send, stop)

    def _send(
        self,
        method: str,
        path: str,
        params: Mapping[str, Any] | None,
        body: Resource | None,
        seconds: float,
    ) -> Resource:
        answer = self._session.request(
            method,
            f"{self._endpoint}/bigquery/v2{path}",
            # With this header, BigQuery refuses to change what has changed since it was read.
            headers={"If-Match": body["etag"]} if body and "etag" in body else None,
            timeout=(CONNECT_SECONDS, seconds),
            params={"prettyPrint": "false", **(params or {})},
            json=body,
        )
        if not 200 <= answer.status_code < 300:
            raise from_http_response(answer)
        return dict(answer.json()) if answer.content else {}

    def _retrying(self, send: Callable[[], Resource], stop: threading.Event) -> Resource:
        for pause in PAUSES:
            try:
                return self._once(send)
            except ServiceError as error:
                if not error.may_pass:
                    raise
            except ContactLostError:
                pass
            if stop.wait(pause):
                raise WarehouseError("Cancelled.")
        return self._once(send)

    def _once(self, send: Callable[[], Resource]) -> Resource:
        try:
            return send()
        except GoogleAPICallError as error:
            raise self._refusal(error) from None
        except TransportError:
            message = "Google's sign-in service cannot be reached."
            raise ContactLostError(message, hint="Check the network, and `token_uri`.") from None
        except GoogleAuthError as error:
            raise self._not_signed_in(_sign_in_cause(error)) from None
        except requests.JSONDecodeError:
            raise self._not_bigquery() from None
        except requests.RequestException as error:
            cause = (
                "does not answer" if isinstance(error, requests.Timeout) else "cannot be reached"
            )
            message = f"BigQuery at {self.host} {cause}."
            raise ContactLostError(message, hint=_CHECK_ENDPOINT) from None

    def _refusal(self, error: GoogleAPICallError) -> SqlmagicError:
        status = int(error.code or 0)
        if status == 401:
            return self._not_signed_in("the credentials were refused")
        if status == 412:
            return ServiceError.of({"reason": STALE, "message": "It was changed meanwhile."})
        if error.errors:
            return ServiceError.of(error.errors[0])
        if status == 429 or status >= 500:  # from a proxy or Google's front end
            return ContactLostError(f"BigQuery at {self.host} answers with the status {status}.")
        if "json" in error.response.headers.get("content-type", "") and status != 404:
            return ServiceError.of({"message": error.message.partition(": ")[2]})
        return self._not_bigquery()

    def _not_signed_in(self, cause: str) -> UnreachableError:
        message = f"Cannot sign in to BigQuery: {cause}."
        return UnreachableError(message, hint=how_to_sign_in(self.settings))

    def _not_bigquery(self) -> UnreachableError:
        return UnreachableError(
            f"What answers at {self.host} is not BigQuery.", hint=_CHECK_ENDPOINT
        )


def _sign_in_cause(error: GoogleAuthError) -> str:
    """Use only the error's first argument. The second is the response, with maybe a token."""
    cause = str(error.args[0] if error.args else error).splitlines()[0].rstrip(".")
    return "the token was refused" if "necessary fields" in cause else cause[:200]
