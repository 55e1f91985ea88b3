"""One entry of packages.yml, dependencies.yml or package-lock.yml."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlmagic_models.core.errors import SqlmagicError, suggest
from sqlmagic_models.services.deps.urls import without_secrets
from sqlmagic_models.services.deps.version_ranges import Bound, read_bounds

HUB, GIT, TARBALL, LOCAL = "package", "git", "tarball", "local"
# These are the keys that each kind takes besides `name`, with the defaults that dbt hashes.
OPTIONS: Mapping[str, Mapping[str, Any]] = {
    HUB: {"version": None, "install_prerelease": False},
    GIT: {"revision": None, "warn-unpinned": None, "subdirectory": None},
    TARBALL: {},
    LOCAL: {},
}
_NEEDED = {HUB: "version", TARBALL: "name"}


@dataclass(frozen=True, eq=False, repr=False)
class Requirement:
    kind: str
    fields: Mapping[str, Any]  # rendered, so they may hold secrets
    written: Mapping[str, Any]

    @property
    def source(self) -> str:
        return str(self.fields[self.kind])

    @property
    def label(self) -> str:
        """The source without any secrets, for messages and the lock file."""
        is_url = self.kind in (GIT, TARBALL)
        return without_secrets(str(self.written[self.kind])) if is_url else self.source

    @property
    def bounds(self) -> tuple[Bound, ...]:
        return read_bounds(self.fields["version"])

    def text(self, key: str) -> str:
        value = self.fields.get(key)
        return "" if value is None else str(value)

    def __str__(self) -> str:
        wanted = self.fields.get("version") or self.text("revision")
        wanted = ", ".join(map(str, wanted)) if isinstance(wanted, list) else wanted
        return f"{self.label} {wanted}".strip()


def read_requirement(fields: object, written: Mapping[str, Any] | None = None) -> Requirement:
    if not isinstance(fields, dict):
        raise SqlmagicError("A package must be an entry such as `- package: dbt-labs/dbt_utils`.")
    if "private" in fields:
        raise SqlmagicError("`private` packages are not supported.", hint="Use `git` with its URL.")
    kinds = [kind for kind in OPTIONS if kind in fields]
    if len(kinds) != 1:
        raise SqlmagicError(f"A package needs exactly one of: {', '.join(OPTIONS)}.")
    kind = kinds[0]
    if not isinstance(fields[kind], str) or not fields[kind].strip() or "\0" in fields[kind]:
        raise SqlmagicError(f"`{kind}` must be text, and not empty.")
    requirement = Requirement(kind, fields, written or fields)
    if kind in _NEEDED and not fields.get(_NEEDED[kind]):
        raise SqlmagicError(f"{requirement.label} needs a `{_NEEDED[kind]}`.")
    if kind == HUB:
        if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", requirement.source):
            hint = "Give its owner too, as in dbt-labs/dbt_utils."
            raise SqlmagicError(f"'{requirement.label}' is not a name on the hub.", hint=hint)
        read_bounds(fields["version"])
    return requirement


def refuse_unknown_keys(requirement: Requirement) -> None:
    """A misspelt `revision` would otherwise install whatever is newest."""
    known = {requirement.kind, "name", *OPTIONS[requirement.kind]}
    for key in requirement.fields.keys() - known:
        raise SqlmagicError(
            f"A `{requirement.kind}` entry has no key `{key}`.",
            hint=suggest(str(key), known) or f"It takes: {', '.join(sorted(known))}.",
        )
