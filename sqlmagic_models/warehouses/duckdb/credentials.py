"""The values in a DuckDB profile that no message may show. DuckDB's own errors quote them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

_SECRET_NAME = re.compile(r"pass|pwd|secret|token|key|credential|connection_string|sig", re.I)
_PUBLIC_FIELDS = ("type", "provider", "name", "scope", "region", "persistent")
_IN_URL = re.compile(r"://[^/@:]*:(.+)@")
_IN_PAIRS = re.compile(r"(\w+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|([^\s&;]+))")


def credentials(settings: Mapping[str, Any]) -> set[str]:
    found = set(_in_address(settings["path"]))
    for secret in settings.get("secrets") or ():
        found.update(_texts([v for k, v in secret.items() if k not in _PUBLIC_FIELDS]))
    attachments = settings.get("attach") or ()
    for attachment in attachments:
        found.update(_in_address(str(attachment.get("path"))))
    groups = [settings.get("settings"), settings.get("config_options")]
    for options in filter(None, [*groups, *(each.get("options") for each in attachments)]):
        for name, value in options.items():
            for text in _texts(value):
                found.update([text] if _SECRET_NAME.search(name) else _in_address(text))
    return found | {text.replace("'", "''") for text in found}


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def _in_address(address: str) -> Iterator[str]:
    pairs = _IN_PAIRS.findall(address)
    values = [quoted or bare for name, quoted, bare in pairs if _SECRET_NAME.search(name)]
    for value in (*_IN_URL.findall(address), *values):
        yield from (value, unquote(value))
