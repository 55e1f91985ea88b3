"""Labels for jobs, within BigQuery's rules."""

import re
from collections.abc import Mapping
from typing import Any

from sqlmagic_models.core.errors import WarehouseError

_MOST_LABELS = 64
_MOST_CHARACTERS = 63


def job_labels(wanted: Mapping[str, Any]) -> dict[str, str]:
    labels = {_key(name): _clean(value) for name, value in wanted.items()}
    if len(labels) > _MOST_LABELS:
        raise WarehouseError(
            f"The query comment makes {len(labels)} labels, and a job may have {_MOST_LABELS}."
        )
    return labels


def _clean(text: Any) -> str:
    return re.sub(r"[^a-z0-9_-]", "_", str(text).strip().lower())[:_MOST_CHARACTERS]


def _key(name: str) -> str:
    """The key of a label must start with a letter."""
    return key if (key := _clean(name))[:1].isalpha() else _clean(f"x{key}")
