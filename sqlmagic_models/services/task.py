"""One command under way: the open project, the target, and where its messages go."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from sqlmagic_models.compilation.runtime import Runtime
from sqlmagic_models.core.environment import Environment
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.events import Level, Listener, Reporter
from sqlmagic_models.core.memo import memoised, same
from sqlmagic_models.core.run_options import RunOptions
from sqlmagic_models.core.storage import inside
from sqlmagic_models.core.target import Target
from sqlmagic_models.execution.artifacts import TargetFolder
from sqlmagic_models.execution.manifest_json import project_contents
from sqlmagic_models.graph.dag import Dag
from sqlmagic_models.parsing.inputs import Inputs, Invocation
from sqlmagic_models.parsing.manifest import manifest
from sqlmagic_models.parsing.packages import root_setting
from sqlmagic_models.parsing.profiles import current_target, passwords
from sqlmagic_models.services.outcomes import BuiltColumns
from sqlmagic_models.services.workspace import Workspace

if TYPE_CHECKING:
    import pyarrow as pa


class Renderer(Protocol):
    """Draws the two things that a service needs before it ends, to write or to log them."""

    def docs_site(
        self,
        inputs: Inputs,
        compiled: Mapping[str, str | None],
        columns: Mapping[str, BuiltColumns],
    ) -> str: ...

    def table(self, rows: pa.Table) -> str: ...


@dataclass(frozen=True)
class Frontend:
    """Where a command came from."""

    listener: Listener
    renderer: Renderer
    # A shell only warns of a selector that matches nothing, as dbt does.
    is_shell: bool = False
    waits_for_artifacts: bool = True
    # The variables whose DataFrames a scratch query may read.
    namespace: Mapping[str, Any] = field(default_factory=dict)

    def environment(self, root: Path | None) -> Environment:
        """A shell looks for `.env` from its working folder first, as dbt does."""
        if root is None:
            return Environment()
        return Environment.nearest(*([Path.cwd()] if self.is_shell else []), root)


def new_invocation(options: RunOptions, environment: Environment) -> Invocation:
    given = {option.name: getattr(options, option.name) for option in fields(RunOptions)}
    return Invocation(**given, environment=environment)


@dataclass
class Task:
    """Every service takes one, beside its request. `runner.run_task` makes it."""

    workspace: Workspace
    frontend: Frontend
    reporter: Reporter
    # The options as the caller gave them. A retry, for one, goes on to work under others.
    requested: RunOptions

    @property
    def inputs(self) -> Inputs:
        return self.workspace.inputs

    @property
    def options(self) -> Invocation:
        """The options that are now in force."""
        return self.inputs.invocation

    def use_options(self, options: Invocation) -> None:
        """From here on, templates and the engine see these.

        Those that choose the target or the state must be set before either is first used.
        """
        if not same(options.arguments, self.options.arguments):
            self.inputs.begin(options)

    def say(self, text: str, level: Level = "info") -> None:
        self.reporter.say(text, level)

    def warn(self, text: str) -> None:
        if self.options.warn_error:
            raise SqlmagicError(text)
        self.say(text, "warn")

    @functools.cached_property
    def target(self) -> Target:
        target = current_target(self.inputs)
        self.reporter.keep_secret(passwords(target.settings))
        return target

    @functools.cached_property
    def runtime(self) -> Runtime:
        runtime = Runtime(self.inputs, self.workspace.warehouse(self.target), self.reporter)
        if runtime.state and runtime.state.folder.resolve() == self.target_path.resolve():
            self.warn(
                f"The state and target directories are the same: '{self.target_path.name}'."
                " This command overwrites its state."
            )
        if runtime.state and self.requested.defer:
            self.workspace.finish_writes()
            runtime.state.manifest  # noqa: B018 - read it before this command can overwrite it
        return runtime

    @property
    def dag(self) -> Dag:
        return _dag(self.inputs)

    @property
    def target_path(self) -> Path:
        root, given = self.workspace.root, self.options.target_path
        # A git clone can bring a `.env`, so that is trusted no more than dbt_project.yml.
        if given and given not in self.options.environment.from_dotenv.values():
            return root.joinpath(given)
        return inside(root, given or root_setting(self.inputs, "target-path") or "target")

    @functools.cached_property
    def folder(self) -> TargetFolder:
        return TargetFolder(self.target_path, self.options)

    def write_manifest(self, compiled_sql: Mapping[str, str]) -> None:
        if self.options.write_json:
            # Read the project now, because a later command may change the cache during the write.
            contents = project_contents(self.inputs)
            write = functools.partial(
                self.folder.write_manifest, contents, compiled_sql, self.workspace.encoded
            )
            self.workspace.write_later("manifest.json", write)


@memoised
def _dag(inputs: Inputs) -> Dag:
    return Dag(manifest(inputs))
