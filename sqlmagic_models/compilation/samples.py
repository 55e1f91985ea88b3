"""The span of time that `--sample` names."""

import re
from datetime import UTC, datetime
from typing import Any

from dateutil.relativedelta import relativedelta

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.yaml_text import load_yaml


def sample_span(written: str, now: datetime) -> tuple[datetime, datetime]:
    if recent := re.fullmatch(r"(\d{1,3}) +(hour|day|month|year)s?", written.strip().lower()):
        length: dict[str, Any] = {f"{recent[2]}s": int(recent[1])}
        return now - relativedelta(**length), now
    span = load_yaml(written, "--sample")
    if not isinstance(span, dict) or span.keys() != {"start", "end"}:
        raise SqlmagicError("--sample takes '3 days', or '{start: 2024-01-01, end: 2024-01-08}'.")
    return moment(span["start"]), moment(span["end"])


def moment(value: object) -> datetime:
    """Read a date or time, and return it in UTC. A time with no zone is taken to be in UTC."""
    try:
        read = datetime.fromisoformat(str(value))
    except ValueError:
        raise SqlmagicError(f"'{value}' is not a date such as 2024-01-31.") from None
    return read.astimezone(UTC) if read.tzinfo else read.replace(tzinfo=UTC)
