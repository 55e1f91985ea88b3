"""The four ways of signing in, and impersonation on top of any of them."""

import base64
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import google.auth
from google.auth import impersonated_credentials
from google.auth.credentials import Credentials
from google.auth.exceptions import DefaultCredentialsError
from google.oauth2 import credentials as user_credentials
from google.oauth2 import service_account

from sqlmagic_models.core.errors import UnreachableError

_SCOPES = tuple(
    f"https://www.googleapis.com/auth/{name}" for name in ("bigquery", "cloud-platform", "drive")
)
_NEW_KEY = "Make a key with: gcloud iam service-accounts keys create FILE --iam-account EMAIL"
_MENDS = {
    "oauth": "Sign in with: gcloud auth application-default login",
    "oauth-secrets": "Give the target a new `token` or `refresh_token`."
    " For a token, run: gcloud auth print-access-token",
    "service-account": _NEW_KEY,
    "service-account-json": _NEW_KEY,
}


def how_to_sign_in(settings: Mapping[str, Any]) -> str:
    hint = _MENDS[settings["method"]]
    if account := settings.get("impersonate_service_account"):
        hint += f"\nTo act as {account}, you need its role roles/iam.serviceAccountTokenCreator."
    return hint


def credentials_for(settings: Mapping[str, Any], root: Path) -> Credentials:
    """Nothing is sent yet: a token is fetched with the first request."""
    scopes = settings.get("scopes") or _SCOPES
    scopes = [scopes] if isinstance(scopes, str) else list(scopes)
    credentials = _own_credentials(settings, root, scopes)
    if account := settings.get("impersonate_service_account"):
        credentials = impersonated_credentials.Credentials(credentials, account, scopes)
    if quota_project := settings.get("quota_project"):
        credentials = credentials.with_quota_project(quota_project)
    signed_in: Credentials = credentials
    return signed_in


def _own_credentials(settings: Mapping[str, Any], root: Path, scopes: list[str]) -> Any:
    method = settings["method"]
    if method == "oauth-secrets":
        fields = ("token", "refresh_token", "client_id", "client_secret", "token_uri")
        return user_credentials.Credentials(**{f: settings.get(f) for f in fields}, scopes=scopes)
    if method == "oauth":
        try:
            return google.auth.default(scopes=scopes)[0]
        except DefaultCredentialsError:
            message = "There are no usable Google credentials on this machine."
            raise UnreachableError(message, hint=_MENDS[method]) from None
    field = "keyfile" if method == "service-account" else "keyfile_json"
    # Neither the libraries' messages nor the field are quoted: either may hold the key itself.
    try:
        key = settings[field]
        key = (root / Path(key).expanduser()).read_bytes() if field == "keyfile" else key
        return service_account.Credentials.from_service_account_info(_key(key), scopes=scopes)
    except OSError as error:
        hint = "Its path starts at the project's root."
        raise UnreachableError(f"Cannot read `keyfile`: {error.strerror}.", hint=hint) from None
    except ValueError, TypeError, KeyError, AttributeError:
        message = f"`{field}` does not hold a whole service account key."
        raise UnreachableError(message, hint=_NEW_KEY) from None


def _key(written: Any) -> dict[str, Any]:
    """Read a key that is a mapping, JSON, or JSON in base64 from an environment variable."""
    if isinstance(written, str) and not written.lstrip().startswith("{"):
        written = base64.b64decode(written)
    key = dict(written if isinstance(written, Mapping) else json.loads(written))
    return key | {"private_key": key["private_key"].replace("\\n", "\n")}
