"""Fetching a URL, within limits of size and time."""

import time
from typing import IO

import requests
import urllib3
from requests.adapters import HTTPAdapter

from sqlmagic_models.core.errors import SqlmagicError

MAX_BYTES = 256 * 2**20
SILENT_SECONDS = 30
TOTAL_SECONDS = 600
_RETRY = urllib3.Retry(
    total=2,
    backoff_factor=0.5,
    status_forcelist=(429, 500, 502, 503, 504),
    raise_on_status=False,
    respect_retry_after_header=False,
)
# The library's own messages are not used, because they quote the URL and any secret in it.
_CAUSES = (
    (requests.exceptions.SSLError, "its certificate is not trusted"),
    (requests.exceptions.ProxyError, "the proxy cannot be reached"),
    (requests.TooManyRedirects, "it redirects without end"),
    (ValueError, "it is not an http or https URL"),
)


class NotFoundError(SqlmagicError):
    """The server answered 404."""


def download(url: str, label: str, file: IO[bytes]) -> None:
    """`label` stands for the URL in errors."""
    try:
        with requests.Session() as session:
            for scheme in ("http://", "https://"):
                session.mount(scheme, HTTPAdapter(max_retries=_RETRY))
            with session.get(url, stream=True, timeout=SILENT_SECONDS) as response:
                _save(response, label, file)
    except (requests.RequestException, urllib3.exceptions.HTTPError, ValueError) as error:
        causes = (cause for kind, cause in _CAUSES if isinstance(error, kind))
        cause = next(causes, "the server cannot be reached, or stopped answering")
        raise SqlmagicError(f"Cannot download {label}: {cause}.") from None


def _save(response: requests.Response, label: str, file: IO[bytes]) -> None:
    if not response.ok:
        failure = NotFoundError if response.status_code == 404 else SqlmagicError
        raise failure(f"Cannot download {label}: the server answered {response.status_code}.")
    deadline = time.monotonic() + TOTAL_SECONDS
    # `read1` returns whatever has arrived, so a very slow server cannot outlast the deadline.
    while chunk := response.raw.read1(2**16, decode_content=True):
        file.write(chunk)
        if file.tell() > MAX_BYTES:
            raise SqlmagicError(f"{label} is past the limit of {MAX_BYTES // 2**20} MB.")
        if time.monotonic() > deadline:
            raise SqlmagicError(f"Downloading {label} took more than {TOTAL_SECONDS} seconds.")
