"""Finds and fetches the packages that meet a requirement: hub, git, tarball or local."""

import os
import re
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.parsing.profiles import PROJECT_FILE
from sqlmagic_models.services.deps.archives import unpack
from sqlmagic_models.services.deps.declarations import Declarations
from sqlmagic_models.services.deps.downloads import download
from sqlmagic_models.services.deps.git import export_commit
from sqlmagic_models.services.deps.hub import Hub, Release
from sqlmagic_models.services.deps.requirements import (
    GIT,
    HUB,
    LOCAL,
    TARBALL,
    Requirement,
    read_requirement,
)
from sqlmagic_models.services.deps.urls import host_of, without_secrets
from sqlmagic_models.services.deps.version_ranges import within
from sqlmagic_models.templating.template import has_jinja


@dataclass(frozen=True, eq=False)
class Package:
    """One exact version. A release on the hub is downloaded only once it is chosen."""

    pin: Requirement
    name: str  # the folder that it is installed as
    needs: Sequence[Requirement]
    files: Path | Release

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w. -]*", self.name):
            raise SqlmagicError(f"{self.pin.label} has the unusable name {self.name!r}.")


def _host_or_path(requirement: Requirement) -> str:
    return host_of(requirement.source) or requirement.source


@contextmanager
def blaming(requirement: Requirement) -> Iterator[None]:
    """Name the package in any error, so that it is not mistaken for an error in the project."""
    try:
        yield
    except SqlmagicError as error:
        raise error.changed(message=f"In the package {requirement}: {error.message}") from None


class PackageFetcher:
    def __init__(self, project: Declarations, staging: Path) -> None:
        """Fetched packages are unpacked below `staging`."""
        self.hub = Hub(project.invocation.environment)
        self._project = project
        self._workshop = staging
        self._fetched: dict[tuple[str, str], Package] = {}

    def identify(self, requirement: Requirement) -> str:
        """Return an identifier that is the same for all requirements on one package."""
        source = requirement.source
        if requirement.kind == HUB:
            source = self.hub.current_name(source)
        elif requirement.kind == GIT:
            repository = without_secrets(source).rstrip("/").removesuffix(".git")
            source = f"{repository}#{requirement.text('subdirectory').strip('/')}"
        elif requirement.kind == LOCAL:
            source = str(self._local_folder(requirement.source))
        else:
            source = requirement.text("name")
        return f"{requirement.kind} {source}"

    def matches(self, requirements: Sequence[Requirement]) -> Iterator[Package]:
        """The packages that meet all these requirements on one package, best first."""
        if requirements[0].kind == HUB:
            yield from map(self._released, self._releases(requirements))
            return
        pinned = next((r for r in requirements if r.text("revision")), requirements[0])
        package = self._fetch(pinned)
        if all(self.meets(requirement, package) for requirement in requirements):
            yield package

    def meets(self, requirement: Requirement, package: Package) -> bool:
        if isinstance(package.files, Release):
            return within(package.files.version, requirement.bounds)
        if not requirement.text("revision"):
            return True
        return self._fetch(requirement).pin.text("revision") == package.pin.text("revision")

    def folder(self, package: Package) -> Path:
        if isinstance(package.files, Path):
            return package.files
        return self._download(package.files.tarball, str(package.pin))

    def _releases(self, requirements: Sequence[Requirement]) -> list[Release]:
        bounds = [bound for requirement in requirements for bound in requirement.bounds]
        prereleases = any(r.fields.get("install_prerelease") for r in requirements) or any(
            bound.version.prerelease for bound in bounds
        )
        allowed = [
            release
            for release in self.hub.releases(requirements[0].source)
            if within(release.version, bounds) and (prereleases or not release.version.prerelease)
        ]
        return sorted(allowed, key=lambda release: not release.suits_our_dbt)

    def _released(self, release: Release) -> Package:
        pin = read_requirement({HUB: release.package, "version": release.number})
        with blaming(pin):
            return Package(pin, release.name, [*map(read_requirement, release.needs)], release)

    def _fetch(self, requirement: Requirement) -> Package:
        key = (self.identify(requirement), requirement.text("revision"))
        if key not in self._fetched:
            self._fetched[key] = self._read(requirement, *self._files(requirement))
        return self._fetched[key]

    def _files(self, requirement: Requirement) -> tuple[Path, dict[str, str]]:
        """The package's folder, and the fields that pin it."""
        if requirement.kind == TARBALL:
            folder = self._download(requirement.source, requirement.label)
            return folder, {"name": requirement.text("name")}
        if requirement.kind == LOCAL:
            folder = self._local_folder(requirement.source)
            if not (folder / PROJECT_FILE).is_file():
                raise SqlmagicError(f"There is no {PROJECT_FILE} in {requirement.label}.")
            return folder, {}
        pinned = {key: text for key in ["subdirectory"] if (text := requirement.text(key))}
        with tempfile.TemporaryFile() as file:
            pinned["revision"] = export_commit(requirement, self._project.root, file)
            return self._unpack(file, requirement.label), pinned

    def _read(self, requirement: Requirement, folder: Path, pinned: dict[str, str]) -> Package:
        kind = requirement.kind
        written = requirement.source if kind == LOCAL else requirement.written[kind]
        pin = Requirement(kind, {kind: requirement.source, **pinned}, {kind: written})
        with blaming(requirement):
            declared = Declarations(folder, self._project.invocation)
            name, needs = pinned.get("name") or declared.name, declared.requirements()
            if kind != LOCAL or folder.is_relative_to(self._project.install_folder()):
                self._refuse_leaks(needs)
        if kind == LOCAL:
            needs = [self._seen_from_root(need, requirement.source) for need in needs]
        return Package(pin, name, needs, folder)

    def _refuse_leaks(self, needs: Sequence[Requirement]) -> None:
        """Refuse a fetched package whose URLs use Jinja, which could leak environment variables."""
        for need in needs:
            if need.kind in (GIT, TARBALL) and has_jinja(str(need.written)):
                own = (r for r in self._project.requirements() if r.kind in (GIT, TARBALL))
                if _host_or_path(need) not in map(_host_or_path, own):
                    raise SqlmagicError(
                        f"It needs {need.label}, which could send your environment variables to a"
                        " host that this project does not name.",
                        hint="If you trust it, copy that entry into your own packages.yml.",
                    )

    def _seen_from_root(self, need: Requirement, parent: str) -> Requirement:
        """Resolve a local path from the root project, as dbt does, or else from the package."""
        if need.kind != LOCAL or (self._local_folder(need.source) / PROJECT_FILE).is_file():
            return need
        return read_requirement({LOCAL: os.path.normpath(os.path.join(parent, need.source))})

    def _local_folder(self, path: str) -> Path:
        return Path(os.path.realpath(self._project.root / os.path.expanduser(path)))

    def _download(self, url: str, label: str) -> Path:
        with tempfile.TemporaryFile() as file:
            download(url, label, file)
            return self._unpack(file, label)

    def _unpack(self, file: IO[bytes], label: str) -> Path:
        folder = self._workshop / uuid.uuid4().hex
        folder.mkdir()
        return unpack(file, folder, label)
