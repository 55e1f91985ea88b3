"""Chooses one version of each package, so that every requirement is met."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import resolvelib
from resolvelib.structs import RequirementInformation

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.services.deps.fetching_packages import Package, PackageFetcher
from sqlmagic_models.services.deps.requirements import HUB, Requirement

_MAX_ROUNDS = 10_000
_VERSIONS_SHOWN = 8


def resolve(requirements: Sequence[Requirement], fetcher: PackageFetcher) -> list[Package]:
    """Return the chosen packages in the order in which they are first asked for."""
    provider = _Provider(fetcher)
    resolver = resolvelib.Resolver(provider, resolvelib.BaseReporter())
    try:
        chosen = resolver.resolve(requirements, max_rounds=_MAX_ROUNDS).mapping
    except resolvelib.ResolutionImpossible as error:
        raise _conflict(error.causes, fetcher) from None
    except resolvelib.ResolutionTooDeep:
        hint = "Narrow the version ranges."
        raise SqlmagicError("There are too many combinations to try.", hint=hint) from None
    packages, wanted = [], list(requirements)
    for requirement in wanted:
        if (package := chosen[fetcher.identify(requirement)]) not in packages:
            packages.append(package)
            wanted.extend(package.needs)
    return packages


class _Provider(resolvelib.AbstractProvider[Requirement, Package, str]):
    def __init__(self, fetcher: PackageFetcher) -> None:
        self._sources = fetcher
        self._order: dict[str, int] = {}

    def identify(self, requirement_or_candidate: Requirement | Package) -> str:
        item = requirement_or_candidate
        identifier = self._sources.identify(item.pin if isinstance(item, Package) else item)
        self._order.setdefault(identifier, len(self._order))
        return identifier

    def get_preference(self, identifier: str, *_: Any, **__: Any) -> int:
        return self._order[identifier]

    def find_matches(
        self,
        identifier: str,
        requirements: Mapping[str, Iterator[Requirement]],
        incompatibilities: Mapping[str, Iterator[Package]],
    ) -> Callable[[], Iterable[Package]]:
        wanted = list(requirements[identifier])
        ruled_out = {str(package.pin) for package in incompatibilities[identifier]}
        return lambda: (p for p in self._sources.matches(wanted) if str(p.pin) not in ruled_out)

    def is_satisfied_by(self, requirement: Requirement, candidate: Package) -> bool:
        return self._sources.meets(requirement, candidate)

    def get_dependencies(self, candidate: Package) -> Sequence[Requirement]:
        return candidate.needs


def _conflict(
    causes: Iterable[RequirementInformation[Requirement, Package]], fetcher: PackageFetcher
) -> SqlmagicError:
    lines, hint = [], ""
    for requirement, parent in causes:
        lines.append(f"  {parent.pin if parent else 'This project'} needs {requirement}")
        if requirement.kind == HUB:
            newest = [r.number for r in fetcher.hub.releases(requirement.source)[:_VERSIONS_SHOWN]]
            hint = f"The newest versions of {requirement.label} are: {', '.join(newest)}."
    shown = list(dict.fromkeys(lines))[:_VERSIONS_SHOWN]
    return SqlmagicError("\n".join(["No version meets these requirements:", *shown]), hint=hint)
