"""The fields of a BigQuery target: their synonyms, defaults and checks."""

import math
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from sqlmagic_models.core.errors import SqlmagicError, suggest
from sqlmagic_models.core.sizes import parse_size
from sqlmagic_models.parsing.inputs import dotenv_variable
from sqlmagic_models.parsing.profiles import Profile
from sqlmagic_models.warehouses.bigquery.default_project import default_project

_SYNONYMS = {
    "project": "database",
    "dataset": "schema",
    "retries": "job_retries",
    "timeout_seconds": "job_execution_timeout_seconds",
}
_COUNTS = (
    "job_retries",
    "job_execution_timeout_seconds",
    "job_creation_timeout_seconds",
    "job_retry_deadline_seconds",
)
_SIZES = ("maximum_bytes_billed", "preview_max_bytes")
_DEFAULTS = {"priority": "interactive", "preview_max_bytes": "10GB", "price_per_tb": 6.25}
_METHODS = {
    "oauth": (),
    "oauth-secrets": ("refresh_token", "client_id", "client_secret", "token_uri"),
    "service-account": ("keyfile",),
    "service-account-json": ("keyfile_json",),
}
_PUBLIC = (
    *_SYNONYMS,
    *_COUNTS,
    *("method", "location", "priority", "execution_project", "maximum_bytes_billed"),
    "impersonate_service_account",
)
_SINGLE_VALUES = (
    *_PUBLIC,
    *_METHODS["oauth-secrets"],
    *("database", "schema", "threads", "token", "keyfile", "quota_project", "reservation"),
)


class BigQueryProfile(Profile):
    required = ()
    public = _PUBLIC

    def completed(self, settings: dict[str, Any]) -> dict[str, Any]:
        """The result has each field that has a synonym under both its names."""
        given = {field: value for field, value in settings.items() if value not in (None, "")}
        for field in filter(given.__contains__, _SINGLE_VALUES):
            if isinstance(given[field], list | dict):
                hint = "If it is a placeholder, put your own value there, with no brackets."
                raise SqlmagicError(f"`{field}` must be a single value.", hint=hint)
        for synonym, field in _SYNONYMS.items():
            if synonym in given and given.setdefault(field, given[synonym]) != given[synonym]:
                raise SqlmagicError(f"`{synonym}` and `{field}` mean the same, and differ here.")
        settings = _DEFAULTS | given
        method = _choice(settings, "method", _METHODS)
        settings["priority"] = _choice(settings, "priority", ("interactive", "batch"))
        needed = () if method == "oauth-secrets" and "token" in settings else _METHODS[method]
        if absent := [field for field in needed if field not in settings]:
            other = ", or a `token`" if method == "oauth-secrets" else ""
            raise SqlmagicError(f"The method {method} needs `{absent[0]}`{other}.")
        settings["database"] = settings.get("database") or default_project(self.inputs)
        for synonym in ("project", "dataset"):
            if settings.get(_SYNONYMS[synonym]) is None:
                raise SqlmagicError(f"The target '{self.target_name}' needs `{synonym}`.")
        if not str(settings.get("api_endpoint", "http://")).startswith(("http://", "https://")):
            raise SqlmagicError("`api_endpoint` must start with https:// or http://.")
        settings |= _numbers(settings)
        settings.setdefault("execution_project", settings["database"])
        return settings | {synonym: settings.get(field) for synonym, field in _SYNONYMS.items()}

    def sign_in_from_dotenv(self, settings: Mapping[str, Any]) -> dict[str, str]:
        is_default = settings["method"] == "oauth"
        key = is_default and dotenv_variable(self.inputs, "GOOGLE_APPLICATION_CREDENTIALS")
        return {"method": "service-account", "keyfile": key} if key else {}


def _choice(settings: dict[str, Any], field: str, choices: Collection[str]) -> str:
    if (chosen := str(settings.get(field, "")).lower()) not in choices:
        message = f"`{field}` must be one of {', '.join(choices)}."
        raise SqlmagicError(message, hint=suggest(chosen, choices))
    settings[field] = chosen
    return chosen


def _numbers(settings: dict[str, Any]) -> dict[str, Any]:
    numbers: dict[str, Any] = {}
    for field in settings.keys() & _COUNTS:
        if not str(settings[field]).isdecimal():
            raise SqlmagicError(f"`{field}` must be a whole number.")
        numbers[field] = int(settings[field])
    for field in settings.keys() & _SIZES:
        numbers[field] = parse_size(settings[field])
        if numbers[field] is None:
            raise SqlmagicError(f"`{field}` must be a number of bytes, or a size such as 50GB.")
    with suppress(TypeError, ValueError):
        if 0 <= (price := float(settings["price_per_tb"])) < math.inf:
            return numbers | {"price_per_tb": price}
    raise SqlmagicError("`price_per_tb` must be a number, such as 6.25.")
