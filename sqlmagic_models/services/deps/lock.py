"""package-lock.yml, which dbt reads and writes too."""

import dataclasses
import hashlib
import json
from collections.abc import Sequence
from typing import Any

import yaml

from sqlmagic_models.core.errors import Place, SqlmagicError
from sqlmagic_models.services.authoring.yaml_edits import IndentingDumper
from sqlmagic_models.services.deps.declarations import Declarations
from sqlmagic_models.services.deps.fetching_packages import Package, PackageFetcher
from sqlmagic_models.services.deps.requirements import OPTIONS, Requirement

LOCK_FILE = "package-lock.yml"
_HASH_KEY = "sha1_hash"
_HINT = "Write the lock file anew with: %dbt deps --upgrade"


def lock_text(requirements: Sequence[Requirement], packages: Sequence[Package]) -> str:
    entries = [{**p.pin.fields, p.pin.kind: p.pin.label, "name": p.name} for p in packages]
    # The layout is dbt's, so that switching between the two tools changes nothing in the file.
    return yaml.dump({"packages": entries, _HASH_KEY: _hash(requirements)}, Dumper=IndentingDumper)


def locked_packages(
    project: Declarations, requirements: Sequence[Requirement], fetcher: PackageFetcher
) -> list[Package] | None:
    """Return the locked packages, or None if no lock was made from exactly these requirements."""
    try:
        if project.document(LOCK_FILE).get(_HASH_KEY) != _hash(requirements):
            return None
        pins = project.requirements(LOCK_FILE)
    except SqlmagicError as error:
        raise error.changed(hint=f"{error.hint} {_HINT}".strip()) from None
    packages, declared = [], list(requirements)
    for pin in pins:
        package = next(fetcher.matches([_with_credentials(pin, declared)]), None)
        if package is None:
            raise SqlmagicError(f"The hub no longer has {pin}.", Place(LOCK_FILE), hint=_HINT)
        packages.append(package)
        declared.extend(package.needs)
    return packages


def _with_credentials(pin: Requirement, declared: Sequence[Requirement]) -> Requirement:
    """Take the credentials from the entry that asked for the package, since the lock has none."""
    for requirement in declared:
        if (requirement.kind, requirement.label) == (pin.kind, pin.label):
            return dataclasses.replace(pin, fields={**pin.fields, pin.kind: requirement.source})
    return pin


def _hash(requirements: Sequence[Requirement]) -> str:
    lines = sorted(json.dumps(_hashed(r), sort_keys=True, default=str) for r in requirements)
    return hashlib.sha1("\n".join(lines).encode(), usedforsecurity=False).hexdigest()


def _hashed(requirement: Requirement) -> dict[str, Any]:
    fields = {**OPTIONS[requirement.kind], **requirement.fields}
    return fields | {"unrendered": requirement.written}
