"""What BigQuery's errors mean: whether to try again, and what to tell the user."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from sqlmagic_models.adapters.errors import MissingRelationError, TooComplexError
from sqlmagic_models.core.errors import WarehouseError

# The status says little: a rate limit is a 403, and a job's backend error a 400.
RATE_LIMITS = frozenset({"rateLimitExceeded", "jobRateLimitExceeded"})
_PASSING = RATE_LIMITS | {
    "backendError",
    "jobBackendError",
    "internalError",
    "jobInternalError",
    "badGateway",
}
STALE = "conditionNotMet"
_POSITION = re.compile(r" at \[(\d+):\d+\]")
_UNQUALIFIED = re.compile(r'Table "?(.+?)"? must be qualified')
_HINTS = {
    "bytesBilledLimitExceeded": "Read less, or raise `maximum_bytes_billed` in profiles.yml.",
} | dict.fromkeys(RATE_LIMITS, "Try again later, or with fewer `threads`.")
# The message is what tells this from the sandbox's other limits, whatever the reason.
_NO_DML = "DML queries are not allowed in the free tier"
_SANDBOX_HINT = (
    "A BigQuery sandbox cannot change rows, as incremental models and snapshots do."
    " Enable billing, or make the model a table."
)


class ServiceError(WarehouseError):
    """BigQuery refused a request, or a job failed, for `reason`."""

    reason = ""

    @classmethod
    def of(cls, problem: Mapping[str, Any]) -> ServiceError:
        """Make the error from an ErrorProto of the REST API."""
        reason = problem.get("reason", "")
        message = str(problem.get("message") or reason)
        positions = _POSITION.findall(message)
        error = _error_class(message)(
            _POSITION.sub("", message),
            line=int(positions[-1]) if positions else None,
            hint=_SANDBOX_HINT if _NO_DML in message else _HINTS.get(reason, ""),
        )
        error.reason = reason
        if isinstance(error, MissingRelationError) and (named := _UNQUALIFIED.search(message)):
            error.name = named[1]
        return error

    @property
    def may_pass(self) -> bool:
        return self.reason in _PASSING


@contextmanager
def tolerating(reason: str) -> Iterator[None]:
    try:
        yield
    except ServiceError as error:
        if error.reason != reason:
            raise


class _MissingRelationError(ServiceError, MissingRelationError): ...


class _TooComplexError(ServiceError, TooComplexError): ...


def _error_class(message: str) -> type[ServiceError]:
    if "Not found" in message or _UNQUALIFIED.search(message):
        return _MissingRelationError
    is_too_complex = "too complex" in message or "too many subqueries" in message
    return _TooComplexError if is_too_complex else ServiceError
