"""The service that installs packages."""

from dataclasses import dataclass

from sqlmagic_models.services.outcomes import Outcome
from sqlmagic_models.services.task import Task


@dataclass(frozen=True, kw_only=True)
class DepsRequest:
    upgrade: bool = False
    lock: bool = False
    add_package: str | None = None
    source: str = "hub"


def deps(task: Task, request: DepsRequest) -> Outcome:
    """Install the packages that packages.yml or dependencies.yml lists."""
    # These load the network libraries, which no other verb needs.
    from sqlmagic_models.services.deps.adding import entry_for
    from sqlmagic_models.services.deps.declarations import Declarations
    from sqlmagic_models.services.deps.installing import Installer

    project = Declarations(task.workspace.root, task.options)
    added = entry_for(request.add_package, request.source) if request.add_package else None
    Installer(project, task.say, task.warn).run(
        upgrade=request.upgrade, lock_only=request.lock, added=added
    )
    return Outcome()
