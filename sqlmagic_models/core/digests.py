"""Short digests of values. They are stored in `.sqlmagic/`, so their values must never change."""

import hashlib
import json

_encode = json.JSONEncoder(default=str, skipkeys=True).encode


def digest(*values: object) -> str:
    return hashlib.sha256(_encode(values).encode()).hexdigest()[:24]
