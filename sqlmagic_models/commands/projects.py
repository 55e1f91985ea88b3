"""The verbs that make, open, check and tidy a project."""

import glob
import os
import shutil
from pathlib import Path

from sqlmagic_models.commands.call import Call
from sqlmagic_models.commands.grammar import verb
from sqlmagic_models.commands.options import (
    NOT_SELECTING,
    OPENING,
    QUIET,
    Folder,
    argument,
    detached,
    ignored,
)
from sqlmagic_models.commands.outcomes import Opened, Outcome
from sqlmagic_models.core.errors import NodesFailedError, SqlmagicError
from sqlmagic_models.core.storage import LEDGER_FOLDER, STATE_FOLDER, inside
from sqlmagic_models.execution.workers import interruptibly
from sqlmagic_models.parsing.configs import as_list
from sqlmagic_models.parsing.inputs import Inputs, Invocation
from sqlmagic_models.parsing.packages import resource_folders, root_name, root_setting
from sqlmagic_models.parsing.profiles import (
    PROFILES_FILE,
    PROJECT_FILE,
    current_target,
    profiles_path,
)
from sqlmagic_models.services.authoring.scaffold import create_project
from sqlmagic_models.services.workspace import find_root


@verb("init", argument("path", type=Folder()), common=(*OPENING, QUIET), needs_project=False)
def init(call: Call) -> Outcome:
    """Make a project on DuckDB, unless one is there, and open it."""
    folder = Path(call["path"]).resolve()
    if (folder / PROJECT_FILE).exists():
        return _open(call, folder, "Opened")
    create_project(folder)
    return _open(call, folder, "Made")


@verb(
    "use",
    argument("path", "DBT_PROJECT_DIR", type=Folder(), required=False),
    common=(*OPENING, QUIET),
    needs_project=False,
)
def use(call: Call) -> Outcome:
    """Open a project for later commands, with a target and vars."""
    if (root := find_root(call["path"])) is None:
        raise SqlmagicError(
            f"There is no {PROJECT_FILE} in this folder or above it.",
            hint="Give its path, or make a project with: %dbt init NAME",
        )
    return _open(call, root, "Opened")


def _open(call: Call, root: Path, done: str) -> Opened:
    names = (str(option.name) for option in OPENING)
    defaults = {name: detached(call[name]) for name in names if call[name]}
    inputs, environment = Inputs(root), call.frontend.environment(root)
    # What `.env` chooses is not kept among the defaults, so that later edits to it take effect.
    chosen = use.settle(defaults, {}, environment)
    del chosen["path"], chosen["quiet"]
    inputs.begin(Invocation(**{k: v for k, v in chosen.items() if v}, environment=environment))
    call.say(f"{done} the project {root_name(inputs)}, on {current_target(inputs)}.")
    if call.frontend.is_shell and root != find_root(None):
        call.say(f"To work on it, go to {os.path.relpath(root)} or give it as --project-dir.")
    return Opened(root, defaults)


@verb("debug", *NOT_SELECTING, *ignored("connection"))
def debug(call: Call) -> Outcome:
    """Show which files and target are in use, and try to connect."""
    root = call.workspace.root
    try:
        call.say(f"Project   {root / PROJECT_FILE}")
        call.say(f"Profiles  {root / profiles_path(call.inputs)}")
        call.say(f"Target    {call.target}")
        for name, value in call.target.public.items():
            if value is not None and name not in ("name", "target_name", "type", "dbname"):
                call.say(f"  {name}: {value}")
        root_name(call.inputs)

        def connect() -> None:
            with call.runtime.warehouse.connection() as connection:
                connection.execute("select 1")

        interruptibly(call.runtime.warehouse, connect)
    except SqlmagicError as error:  # dbt's exit code for a failed check is 1
        raise NodesFailedError(error.message, *error.places, hint=error.hint) from None
    call.say("The connection works.")
    return Outcome()


@verb("clean", *NOT_SELECTING)
def clean(call: Call) -> Outcome:
    """Delete the project's `clean-targets`, but never its own files."""
    root, inputs = call.workspace.root, call.inputs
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
    call.workspace.finish_writes()
    for path in doomed:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    call.say(f"Deleted {', '.join(str(path.relative_to(root)) for path in doomed) or 'nothing'}.")
    return Outcome()
