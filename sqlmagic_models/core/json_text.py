"""Writes values as JSON, in the form that dbt's artifacts use."""

import orjson

_OPTIONS = orjson.OPT_NON_STR_KEYS | orjson.OPT_UTC_Z


def to_json(value: object) -> bytes:
    try:
        return orjson.dumps(value, str, _OPTIONS)
    except TypeError:  # this is rare, and walking every value first would take longer than writing
        return orjson.dumps(_writable(value), str, _OPTIONS)


def _writable(value: object) -> object:
    """Convert what orjson refuses: integers past 64 bits, unusual keys and invalid Unicode."""
    if isinstance(value, dict):
        return {_key(key): _writable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_writable(item) for item in value]
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    return orjson.Fragment(str(value)) if type(value) is int else value


def _key(key: object) -> object:
    return key if key is None or isinstance(key, bool) else _writable(str(key))
