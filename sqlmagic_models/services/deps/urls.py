"""Keeping the credentials in a URL out of messages and the lock file."""

import re
from urllib.parse import unquote

from sqlmagic_models.core.environment import environment_secrets
from sqlmagic_models.core.events import Redactor

# Neither pattern matches Jinja, since `{{ env_var('TOKEN') }}` only names a secret.
_USER = re.compile(r"(?<=://)([^/{}]+)@")
_SIGNED_QUERY = re.compile(r"\?(?=[^{}]*(?:token|sig|key|secret|pass|auth))([^{}]*)$", re.I)


def without_secrets(url: str) -> str:
    if url.lower().startswith("http"):  # over ssh, the user is part of the address
        url = _SIGNED_QUERY.sub("", _USER.sub("", url))
    return Redactor(environment_secrets())(url)


def host_of(url: str) -> str:
    """Return the host and port, or "" for a path or a URL that programs could read in two ways."""
    found = re.match(r"(?:\w+://(?:[^/@\\?#]*@)?([\w.:-]+)/|[\w-]+@([\w.-]+):)", url)
    return (found[1] or found[2]).lower() if found else ""


def scrubbed(text: str, url: str) -> str:
    """Mask `url` and its secrets in another program's message, which may quote any part of it."""
    found = [*_USER.findall(url), *_SIGNED_QUERY.findall(url)] if url.startswith("http") else []
    secrets = [part for whole in found for part in (whole, *whole.split(":"))]
    hidden = [url, without_secrets(url), *secrets, *map(unquote, secrets)]
    return Redactor(hidden)(text)
