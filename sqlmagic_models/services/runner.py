"""Runs a service on a project: one at a time, on fresh files, with no secret in its errors."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from sqlmagic_models.core.environment import Environment
from sqlmagic_models.core.errors import Interrupted, SqlmagicError
from sqlmagic_models.core.events import Event, Message, Reporter
from sqlmagic_models.core.garbage_collection import collector_paused
from sqlmagic_models.core.run_options import RunOptions, makes_warnings_errors
from sqlmagic_models.parsing.packages import lacks_packages, root_setting
from sqlmagic_models.services.authoring.journal import Journal
from sqlmagic_models.services.authoring.pending import finish_killed_write
from sqlmagic_models.services.outcomes import Outcome
from sqlmagic_models.services.task import Frontend, Task, new_invocation
from sqlmagic_models.services.workspace import Workspace


def run_task[Result: Outcome](
    service: Callable[[Task], Result],
    workspace: Workspace,
    frontend: Frontend,
    options: RunOptions,
    *,
    environment: Environment | None = None,
    needs_project: bool = True,
    connects_early: bool = False,
) -> Result:
    """Give `environment` if it has been read already.

    With `connects_early`, the warehouse opens in the background while the project is parsed.
    """

    def listen(event: Event) -> None:
        level = event.level if isinstance(event, Message) else "info"
        if {"print": options.print, "debug": options.debug}.get(level, not options.quiet):
            frontend.listener(event)

    task = Task(workspace, frontend, Reporter(listen), options)

    def run() -> Result:
        if needs_project and not workspace.has_project:
            raise SqlmagicError(
                "There is no dbt_project.yml in this folder or above it.",
                hint="Make a project with `%dbt init NAME`, or open one with `%dbt use PATH`.",
            )
        with workspace.lock, collector_paused():
            try:
                _begin(task, environment or frontend.environment(workspace.project_root))
                if connects_early:
                    workspace.open_early()
                if needs_project:
                    _load_project(task)
                outcome = service(task)
                workspace.store_cache()
                outcome.error = outcome.error and _with_hint(outcome.error, task)
                return outcome
            except SqlmagicError as error:
                raise _with_hint(error, task) from None
            finally:
                workspace.rest()
                for message in workspace.finish_writes(wait=frontend.waits_for_artifacts):
                    task.say(message, "warn")

    # `redact` is looked up late, since reading the profile replaces it with one that knows more.
    outcome = with_user_errors(run, workspace, lambda text: task.reporter.redact(text))
    outcome.error = outcome.error and outcome.error.reworded(task.reporter.redact)
    return outcome


def with_user_errors[Value](
    work: Callable[[], Value], workspace: Workspace, redact: Callable[[str], str]
) -> Value:
    """Turns what `work` raises into a short error with its secrets masked."""
    try:
        return work()
    except OSError as error:
        cause = f"{error.strerror}: {error.filename}" if error.filename else str(error)
        failure = SqlmagicError(redact(cause))
    except SqlmagicError as error:
        failure = error.reworded(redact)
    except MemoryError:
        failure = SqlmagicError("There is not enough memory for this command.")
    except KeyboardInterrupt:
        with workspace.lock:
            workspace.rest()  # The interrupt may have cut the first `rest` short.
        raise Interrupted from None
    raise failure  # Raised out here, it does not have the unmasked error as its context.


def _begin(task: Task, environment: Environment) -> None:
    task.reporter.keep_secret(())  # This picks up the secrets that `.env` has added.
    options = task.requested
    if task.workspace.has_project:
        _finish_killed_write(task)
    else:  # The in-memory DuckDB is the only target.
        options = replace(options, target=None, profile=None, profiles_dir=None)
    task.inputs.begin(new_invocation(options, environment))


def _finish_killed_write(task: Task) -> None:
    try:
        news = finish_killed_write(task.workspace.root)
    except OSError as error:  # A project that cannot be written can still be read.
        news = f"A write was cut short, and cannot be finished. {error.strerror}: {error.filename}"
    if news:
        task.say(news, "warn")


def _load_project(task: Task) -> None:
    """Loads the stored parse, and applies `flags` in dbt_project.yml where no option is given."""
    if task.options.partial_parse:
        task.workspace.load_cache()
    with suppress(SqlmagicError):  # The service reports a broken project, if it needs to.
        flags = root_setting(task.inputs, "flags") or {}
        if task.options.fail_fast is None and flags.get("fail_fast"):
            task.use_options(replace(task.options, fail_fast=True))
        named = flags.get("warn_error_options")
        if task.options.warn_error is None and (
            flags.get("warn_error") or (isinstance(named, dict) and makes_warnings_errors(named))
        ):
            task.use_options(replace(task.options, warn_error=True))


def _with_hint(error: SqlmagicError, task: Task) -> SqlmagicError:
    """Adds the commonest causes of an unknown macro or model, which the engine cannot know."""
    if not (unknown := error.unknown):
        return error
    with suppress(SqlmagicError):
        if not unknown.is_node and lacks_packages(task.inputs):
            return error.changed(hint="Install the project's packages with: %dbt deps")
        if unknown.is_node and (moved := Journal(task.workspace.root).current_path(unknown.name)):
            return error.changed(hint=f"'{unknown.name}' was moved to {moved}. Use its new name.")
    return error
