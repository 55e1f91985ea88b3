"""dbt's package hub, which serves one JSON document for each package."""

import io
import json
from dataclasses import dataclass
from typing import Any

from semver import Version

from sqlmagic_models.core.environment import Environment
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.services.deps.downloads import NotFoundError, download
from sqlmagic_models.services.deps.urls import without_secrets
from sqlmagic_models.services.deps.version_ranges import read_version, suits_our_dbt

DEFAULT_URL = "https://hub.getdbt.com/"


@dataclass(frozen=True)
class Release:
    package: str
    number: str  # as the hub spells it
    version: Version
    name: str
    tarball: str
    needs: list[Any]
    suits_our_dbt: bool


@dataclass(frozen=True)
class _HubPackage:
    moved_to: str
    releases: list[Release]


class Hub:
    def __init__(self, environment: Environment) -> None:
        self._url = (environment.get("DBT_PACKAGE_HUB_URL") or DEFAULT_URL).rstrip("/")
        self._listings: dict[str, _HubPackage] = {}

    def current_name(self, package: str) -> str:
        return self._names(package)[-1]

    def releases(self, package: str) -> list[Release]:
        """Return the releases, newest first, with those under the package's later names."""
        listings = [self._listing(name) for name in reversed(self._names(package))]
        found = {release.version: release for each in listings for release in each.releases}
        return [found[version] for version in sorted(found, reverse=True)]

    def _names(self, package: str) -> list[str]:
        names = [package]
        while (moved_to := self._listing(names[-1]).moved_to) not in names:
            names.append(moved_to)
        return names

    def _listing(self, package: str) -> _HubPackage:
        if package not in self._listings:
            url, answer = f"{self._url}/api/v1/{package}.json", io.BytesIO()
            try:
                download(url, without_secrets(url), answer)
                self._listings[package] = _read_listing(package, json.loads(answer.getvalue()))
            except NotFoundError:
                hub = without_secrets(self._url)
                raise SqlmagicError(f"There is no package {package} on {hub}.") from None
            except ValueError, LookupError, TypeError, AttributeError:
                raise SqlmagicError(f"The hub's answer about {package} cannot be read.") from None
        return self._listings[package]


def _read_listing(package: str, document: Any) -> _HubPackage:
    owner, name = package.split("/")
    moved_to = (
        f"{document.get('redirectnamespace') or owner}/{document.get('redirectname') or name}"
    )
    releases = [
        Release(
            package,
            number,
            version,
            str(entry["name"]),
            str(entry["downloads"]["tarball"]),
            list(entry.get("packages") or ()),
            suits_our_dbt(entry.get("require_dbt_version")),
        )
        for number, entry in document["versions"].items()
        if (version := read_version(number))
    ]
    return _HubPackage(moved_to, releases)
