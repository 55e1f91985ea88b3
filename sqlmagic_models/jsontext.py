"""Values to JSON, as dbt's artifacts spell them."""

import json
from datetime import datetime

import orjson


def to_json(value: object) -> bytes:
    try:
        return orjson.dumps(value, str, orjson.OPT_NON_STR_KEYS | orjson.OPT_UTC_Z)
    except TypeError:  # YAML can hold what orjson cannot, such as an integer past 64 bits
        text = json.dumps(value, ensure_ascii=False, skipkeys=True, default=_plain)
        return text.encode(errors="replace")


def _plain(value: object) -> str:
    return value.isoformat().replace("+00:00", "Z") if isinstance(value, datetime) else str(value)
