"""Arrow to pandas and back, with every value exact."""

from sqlmagic_models.data.frames.from_pandas import is_frame, to_arrow
from sqlmagic_models.data.frames.to_pandas import (
    AS_DECIMAL,
    AS_INTEGER,
    INFINITE_DATE,
    INFINITE_TIMESTAMP,
    MAX_INTERVAL_HOURS,
    narrowed,
    to_frame,
)

__all__ = [
    "AS_DECIMAL",
    "AS_INTEGER",
    "INFINITE_DATE",
    "INFINITE_TIMESTAMP",
    "MAX_INTERVAL_HOURS",
    "is_frame",
    "narrowed",
    "to_arrow",
    "to_frame",
]
