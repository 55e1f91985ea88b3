"""What BigQuery's errors mean: whether to try again, and what to tell the user."""

import re
from collections.abc import Mapping
from typing import Any

from sqlmagic_models.errors import WarehouseError

# The status says little: a rate limit is a 403, and a job's backend error a 400.
_PASSING = frozenset(
    {"rateLimitExceeded", "jobRateLimitExceeded", "backendError", "jobBackendError"}
    | {"internalError", "jobInternalError", "badGateway"}
)
STALE = "conditionNotMet"
_POSITION = re.compile(r" at \[(\d+):\d+\]")
_HINTS = {
    "bytesBilledLimitExceeded": "Read less, or raise `maximum_bytes_billed` in profiles.yml.",
    "rateLimitExceeded": "Try again later, or with fewer `threads`.",
}


class ServiceError(WarehouseError):
    """BigQuery refused a request, or a job failed, for `reason`."""

    reason = ""

    @classmethod
    def of(cls, problem: Mapping[str, Any]) -> ServiceError:
        """From an ErrorProto of the REST API."""
        reason = problem.get("reason", "")
        message = str(problem.get("message") or reason)
        positions = _POSITION.findall(message)
        error = cls(
            _POSITION.sub("", message),
            line=int(positions[-1]) if positions else None,
            hint=_HINTS.get(reason, ""),
        )
        error.reason = reason
        return error

    @property
    def may_pass(self) -> bool:
        return self.reason in _PASSING
