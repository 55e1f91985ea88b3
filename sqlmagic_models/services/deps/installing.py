"""Gathers all packages in a staging folder, then installs them and the lock file together."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.storage import STATE_FOLDER, inside, locked_state, write_together
from sqlmagic_models.core.text_files import decode
from sqlmagic_models.services.deps.adding import with_entry
from sqlmagic_models.services.deps.declarations import Declarations
from sqlmagic_models.services.deps.fetching_packages import Package, PackageFetcher, blaming
from sqlmagic_models.services.deps.hub import Hub
from sqlmagic_models.services.deps.lock import LOCK_FILE, lock_text, locked_packages
from sqlmagic_models.services.deps.requirements import GIT, HUB, LOCAL, TARBALL, Requirement
from sqlmagic_models.services.deps.resolver import resolve
from sqlmagic_models.services.deps.version_ranges import suits_our_dbt
from sqlmagic_models.templating.helpers import DBT_VERSION


@dataclass(frozen=True)
class Installer:
    project: Declarations
    say: Callable[[str], None]
    warn: Callable[[str], None]

    def run(self, *, upgrade: bool, lock_only: bool, added: dict[str, Any] | None) -> None:
        project = self.project
        requirements = project.requirements()
        writes = {}
        if added:
            writes = self._add(added)
            requirements = project.requirements()
        if not requirements:
            self.say("This project lists no packages.")
            return
        destination = project.install_folder()
        destination.parent.mkdir(parents=True, exist_ok=True)
        # The staging folder is beside the destination, so that moving into place is a rename.
        with tempfile.TemporaryDirectory(prefix=".deps-", dir=destination.parent) as temporary:
            staging = Path(temporary)
            fetcher = PackageFetcher(project, staging)
            packages = None if upgrade else locked_packages(project, requirements, fetcher)
            if packages is None:
                packages = resolve(requirements, fetcher)
                writes[inside(project.root, LOCK_FILE)] = lock_text(requirements, packages)
            self._refuse_repeated_names([(package.name, package) for package in packages])
            needs = [*requirements, *(need for package in packages for need in package.needs)]
            for warning in dict.fromkeys(w for need in needs for w in _warnings(need, fetcher.hub)):
                self.warn(warning)
            moves = {}
            if not lock_only:
                self._gather(packages, fetcher, staging / "new", destination)
                moves = {destination: staging / "old", staging / "new": destination}
            with locked_state(project.root):
                _apply(moves, writes)
        for package in packages:
            self.say(f"{'Locked' if lock_only else 'Installed'} {package.name}: {package.pin}")

    def _add(self, entry: dict[str, Any]) -> dict[Path, str]:
        file = self.project.packages_file
        path = inside(self.project.root, file)
        written = decode(path.read_bytes(), file, verbatim=True) if path.exists() else ""
        text = with_entry(written, file, entry)
        self.project.pretend(file, text)
        return {path: text}

    def _gather(
        self, packages: Sequence[Package], fetcher: PackageFetcher, new: Path, destination: Path
    ) -> None:
        new.mkdir()
        names = []
        for package in packages:
            folder = fetcher.folder(package)
            with blaming(package.pin):
                declared = Declarations(folder, self.project.invocation)
                names.append((declared.name, package))
            if not suits_our_dbt(required := declared.required_dbt):
                self.warn(f"{package.pin} asks for dbt {required}; we follow dbt {DBT_VERSION}.")
            if package.pin.kind == LOCAL:
                _link(folder, new / package.name, destination)
            else:
                folder.rename(new / package.name)
        self._refuse_repeated_names(names)  # a folder's name need not be that of its project

    def _refuse_repeated_names(self, named: Sequence[tuple[str, Package]]) -> None:
        owners = {self.project.name: "this project"}
        for name, package in named:
            if name in owners:
                raise SqlmagicError(f"Both {owners[name]} and {package.pin} are named '{name}'.")
            owners[name] = str(package.pin)


def _warnings(requirement: Requirement, hub: Hub) -> Iterator[str]:
    """Warn of a package that is renamed, is unpinned, or has a secret in its URL."""
    kind, label = requirement.kind, requirement.label
    if kind == HUB and (current := hub.current_name(label)) != label:
        yield f"{label} is now called {current}."
    floats = kind == GIT and requirement.text("revision") in ("", "HEAD", "main", "master")
    if floats and requirement.fields.get("warn-unpinned") is not False:
        yield f"{label} is not pinned. Give a tag or a commit as its `revision`."
    if kind in (GIT, TARBALL) and label != requirement.written[kind]:
        yield (
            f"The URL of {label} holds a secret, which {LOCK_FILE} leaves out."
            " Read it with env_var(), so that dbt can install from that file too."
        )


def _link(folder: Path, link: Path, destination: Path) -> None:
    if folder.is_relative_to(destination):
        raise SqlmagicError(
            f"The local package {link.name} lies in {destination.name}, which installing replaces.",
            hint="Move it to another folder.",
        )
    try:
        link.symlink_to(os.path.relpath(folder, destination), target_is_directory=True)
    except OSError, ValueError:  # Windows may allow no links, and none between drives
        ignored = shutil.ignore_patterns(".git", ".deps-*", STATE_FOLDER, destination.name)
        shutil.copytree(folder, link, ignore=ignored)


def _apply(moves: Mapping[Path, Path], writes: Mapping[Path, str]) -> None:
    """Make all of the moves and writes, or none of them if anything fails."""
    with ExitStack() as undo:
        for source, target in moves.items():
            if source.exists():
                source.rename(target)
                undo.callback(target.rename, source)
        write_together({path: text.encode() for path, text in writes.items()})
        undo.pop_all()
