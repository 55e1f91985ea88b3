"""The services that make, open, check and tidy a project."""

import glob
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sqlmagic_models.core.environment import Environment
from sqlmagic_models.core.errors import NodesFailedError, SqlmagicError
from sqlmagic_models.core.run_options import RunOptions
from sqlmagic_models.core.storage import LEDGER_FOLDER, STATE_FOLDER, inside
from sqlmagic_models.execution.workers import interruptibly
from sqlmagic_models.parsing.configs import as_list
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.packages import resource_folders, root_name, root_setting
from sqlmagic_models.parsing.profiles import (
    PROFILES_FILE,
    PROJECT_FILE,
    current_target,
    profiles_path,
)
from sqlmagic_models.services.authoring.scaffold import create_project
from sqlmagic_models.services.outcomes import Opened, Outcome
from sqlmagic_models.services.task import Task, new_invocation
from sqlmagic_models.services.workspace import detached, find_root


@dataclass(frozen=True, kw_only=True)
class OpenRequest:
    path: str | None = None
    # Gives the options again once the project's `.env` is known, since that may choose a target.
    options_under: Callable[[Environment], RunOptions] | None = None


def init(task: Task, request: OpenRequest) -> Opened:
    """Make a project on DuckDB, unless one is there, and open it."""
    folder = Path(request.path or ".").resolve()
    if (folder / PROJECT_FILE).exists():
        return _open(task, request, folder, "Opened")
    create_project(folder)
    return _open(task, request, folder, "Made")


def use(task: Task, request: OpenRequest) -> Opened:
    """Open a project for later commands, with a target and vars."""
    if (root := find_root(request.path)) is None:
        raise SqlmagicError(
            f"There is no {PROJECT_FILE} in this folder or above it.",
            hint="Give its path, or make a project with: %dbt init NAME",
        )
    return _open(task, request, root, "Opened")


def _open(task: Task, request: OpenRequest, root: Path, done: str) -> Opened:
    asked, names = task.requested.arguments, ("target", "profile", "profiles_dir", "vars")
    # What `.env` chooses is not kept among the defaults, so that later edits to it take effect.
    defaults = {name: detached(asked[name]) for name in names if asked.get(name)}
    inputs, environment = Inputs(root), task.frontend.environment(root)
    options = request.options_under(environment) if request.options_under else task.requested
    inputs.begin(new_invocation(options, environment))
    task.say(f"{done} the project {root_name(inputs)}, on {current_target(inputs)}.")
    if task.frontend.is_shell and root != find_root(None):
        task.say(f"To work on it, go to {os.path.relpath(root)} or give it as --project-dir.")
    return Opened(root, defaults)


def debug(task: Task) -> Outcome:
    """Show which files and target are in use, and try to connect."""
    root = task.workspace.root
    try:
        task.say(f"Project   {root / PROJECT_FILE}")
        task.say(f"Profiles  {root / profiles_path(task.inputs)}")
        task.say(f"Target    {task.target}")
        for name, value in task.target.public.items():
            if value is not None and name not in ("name", "target_name", "type", "dbname"):
                task.say(f"  {name}: {value}")
        root_name(task.inputs)

        def connect() -> None:
            with task.runtime.warehouse.connection() as connection:
                connection.execute("select 1")

        interruptibly(task.runtime.warehouse, connect)
    except SqlmagicError as error:  # dbt's exit code for a failed check is 1
        raise NodesFailedError(error.message, *error.places, hint=error.hint) from None
    task.say("The connection works.")
    return Outcome()


def clean(task: Task) -> Outcome:
    """Delete the project's `clean-targets`, but never its own files."""
    root, inputs = task.workspace.root, task.inputs
    configured = root_setting(inputs, "clean-targets")
    patterns = (
        [root_setting(inputs, "target-path") or "target"]
        if configured is None
        else as_list(configured)
    )
    ours = (
        *resource_folders(inputs, root_name(inputs), "properties"),
        STATE_FOLDER,
        LEDGER_FOLDER,
        ".git",
        PROJECT_FILE,
        PROFILES_FILE,
    )
    kept = [(root / name).resolve() for name in ours]
    doomed = []
    for name in (match for pattern in patterns for match in glob.glob(str(pattern), root_dir=root)):
        path = root / name
        # A link is removed itself; what it leads to is not touched.
        path = (
            inside(root, path.parent.resolve() / "_").with_name(path.name)
            if path.is_symlink()
            else inside(root, name)
        )
        if any(path.is_relative_to(own) or own.is_relative_to(path) for own in kept):
            raise SqlmagicError(
                f"clean-targets names '{name}', which holds the project's own files.",
                hint="Nothing was deleted.",
            )
        doomed.append(path)
    task.workspace.finish_writes()
    for path in doomed:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    task.say(f"Deleted {', '.join(str(path.relative_to(root)) for path in doomed) or 'nothing'}.")
    return Outcome()
