"""Warns of packages that are renamed, are unpinned, or have a secret in their URL."""

from collections.abc import Iterator, Sequence

from sqlmagic_models.services.deps.fetching_packages import Package
from sqlmagic_models.services.deps.hub import Hub
from sqlmagic_models.services.deps.lock import LOCK_FILE
from sqlmagic_models.services.deps.requirements import GIT, HUB, TARBALL, Requirement


def warnings_about(
    requirements: Sequence[Requirement], packages: Sequence[Package], hub: Hub
) -> list[str]:
    everything = [*requirements, *(need for package in packages for need in package.needs)]
    return list(dict.fromkeys(text for each in everything for text in _warnings(each, hub)))


def _warnings(requirement: Requirement, hub: Hub) -> Iterator[str]:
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
