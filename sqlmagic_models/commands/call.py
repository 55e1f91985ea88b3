"""One command under way: its options, and the parts of the engine that it asks for."""

import functools
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from sqlmagic_models.compilation.runtime import Runtime
from sqlmagic_models.core.environment import Environment
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.events import Level, Listener, Reporter
from sqlmagic_models.core.memo import memoised, same
from sqlmagic_models.core.nodes import Node
from sqlmagic_models.core.storage import inside
from sqlmagic_models.core.target import Target
from sqlmagic_models.execution.artifacts import TargetFolder
from sqlmagic_models.execution.manifest_json import project_contents
from sqlmagic_models.graph.dag import Dag
from sqlmagic_models.graph.state_comparison import Artifacts, StateComparison
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.macros import all_macros
from sqlmagic_models.parsing.manifest import manifest
from sqlmagic_models.parsing.named_selectors import named_selectors
from sqlmagic_models.parsing.node_dicts import node_dict
from sqlmagic_models.parsing.packages import project_flag, root_setting
from sqlmagic_models.parsing.profiles import current_target, passwords
from sqlmagic_models.services.workspace import Workspace


@dataclass(frozen=True)
class Frontend:
    """Where a command came from."""

    listener: Listener
    # A shell only warns of a selector that matches nothing, as dbt does.
    is_shell: bool = False
    waits_for_artifacts: bool = True
    # The variables whose DataFrames a scratch query may read.
    namespace: Mapping[str, Any] = field(default_factory=dict)

    def environment(self, root: Path) -> Environment:
        """A shell looks for `.env` from its working folder first, as dbt does."""
        return Environment.nearest(*([Path.cwd()] if self.is_shell else []), root)


@dataclass
class Call:
    workspace: Workspace
    frontend: Frontend
    options: dict[str, Any]
    reporter: Reporter
    # The options that were typed, without those of `use`, the environment and the defaults.
    given: Mapping[str, Any]

    def __getitem__(self, name: str) -> Any:
        return self.options.get(name)

    @property
    def inputs(self) -> Inputs:
        return self.workspace.inputs

    def render_with(self, **arguments: Any) -> None:
        """From here on, templates and the engine see these among the command's options.

        Those that choose the target or the state must be set before either is first used.
        """
        invocation = self.inputs.invocation
        if not same((changed := replace(invocation, **arguments)).arguments, invocation.arguments):
            self.inputs.begin(changed)

    def say(self, text: str, level: Level = "info") -> None:
        self.reporter.say(text, level)

    def warn(self, text: str) -> None:
        if self["warn_error"]:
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
        if runtime.state and self["defer"]:
            self.workspace.finish_writes()
            runtime.state.manifest  # noqa: B018 - before this command can overwrite it
        return runtime

    @property
    def dag(self) -> Dag:
        return _dag(self.inputs)

    @property
    def target_path(self) -> Path:
        root, given = self.workspace.root, self["target_path"]
        # A clone can bring a `.env`, so that is trusted no more than dbt_project.yml.
        if given and given not in self.inputs.invocation.environment.from_dotenv.values():
            return root.joinpath(given)
        return inside(root, given or root_setting(self.inputs, "target-path") or "target")

    @functools.cached_property
    def folder(self) -> TargetFolder:
        return TargetFolder(self.target_path, self.inputs.invocation)

    @property
    def selectors(self) -> list[str]:
        return [*(self["selectors"] or ()), *(self["select"] or ())]

    @property
    def narrows(self) -> bool:
        """Whether the command names part of the project."""
        return bool(self.selectors or self["selector"])

    def selected(self, kinds: Collection[str]) -> list[Node]:
        """The chosen nodes of these kinds, in the project's order."""
        from sqlmagic_models.graph.selectors import Selector, line_definition

        dag, named = self.dag, named_selectors(self.inputs)
        for warning in (*map(str, dag.manifest.problems), *dag.manifest.warnings):
            self.warn(warning)
        mode = self["indirect_selection"] or project_flag(self.inputs, "indirect_selection")
        comparison = functools.cache(self._comparison) if self["state"] else None
        selector = Selector(dag, named, mode or "eager", comparison)
        name = self["selector"]
        if not (name or self.selectors or self["exclude"]):
            name = next((key for key, each in named.items() if each.get("default") is True), None)
        if name and self.selectors:
            raise SqlmagicError("Give --selector or --select, not both.")
        wanted = [f"selector:{name}"] if name else self.selectors
        chosen = selector.select(line_definition(wanted, self["exclude"] or ()))
        for message in selector.unmatched:
            if not self.frontend.is_shell and not name:
                raise SqlmagicError(message)
            self.warn(message)
        types = set(" ".join(self["resource_type"] or ()).split())
        kinds = set(kinds) - set(" ".join(self["exclude_resource_type"] or ()).split())
        kinds &= kinds if types <= {"default"} or "all" in types else types
        return [n for key, n in dag.nodes.items() if key in chosen and n.resource_type in kinds]

    def _comparison(self) -> StateComparison:
        project = manifest(self.inputs)
        self.workspace.finish_writes()
        return StateComparison(
            Artifacts(self.workspace.root / self["state"]),
            Artifacts(self.target_path),
            lambda node: node_dict(node, project.parents[node.unique_id]),
            {macro.unique_id: macro.text for macro in all_macros(self.inputs)},
        )

    def write_manifest(self, compiled_sql: Mapping[str, str]) -> None:
        if self["write_json"]:
            # Read now: the write runs while a later command changes the cache.
            contents = project_contents(self.inputs)
            write = functools.partial(
                self.folder.write_manifest, contents, compiled_sql, self.workspace.encoded
            )
            self.workspace.write_later("manifest.json", write)


@memoised
def _dag(inputs: Inputs) -> Dag:
    return Dag(manifest(inputs))
