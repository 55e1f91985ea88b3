"""One command under way: its options, and the parts of the engine that it asks for."""

from __future__ import annotations

import functools
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlmagic_models.compilation.runtime import Runtime
from sqlmagic_models.errors import SqlmagicError
from sqlmagic_models.events import Level, Listener, Reporter
from sqlmagic_models.execution.artifacts import TargetFolder
from sqlmagic_models.memo import memoised
from sqlmagic_models.nodes import Node
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.macros import package_macros
from sqlmagic_models.parsing.manifest import manifest
from sqlmagic_models.parsing.packages import package_folders, root_setting
from sqlmagic_models.parsing.profiles import current_target, passwords
from sqlmagic_models.storage import inside
from sqlmagic_models.target import Target
from sqlmagic_models.workspace import Workspace

if TYPE_CHECKING:
    from sqlmagic_models.graph.dag import Dag


@dataclass(frozen=True)
class Door:
    """Where a command came from."""

    listener: Listener
    # A shell only warns of a selector that matches nothing, as dbt does.
    is_shell: bool = False
    waits_for_artifacts: bool = True
    # The variables whose DataFrames a scratch query may read.
    namespace: Mapping[str, Any] = field(default_factory=dict)


@dataclass
class Call:
    workspace: Workspace
    door: Door
    options: dict[str, Any]
    reporter: Reporter

    def __getitem__(self, name: str) -> Any:
        return self.options.get(name)

    @property
    def inputs(self) -> Inputs:
        return self.workspace.inputs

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
        return Runtime(self.inputs, self.workspace.warehouse(self.target), self.reporter)

    @property
    def dag(self) -> Dag:
        return _dag(self.inputs)

    @property
    def target_path(self) -> Path:
        if given := self["target_path"]:
            return self.workspace.root.joinpath(given)
        return inside(self.workspace.root, root_setting(self.inputs, "target-path") or "target")

    @functools.cached_property
    def folder(self) -> TargetFolder:
        return TargetFolder(self.target_path, self.inputs.invocation)

    @property
    def selectors(self) -> list[str]:
        return [*(self["selectors"] or ()), *(self["select"] or ())]

    def selected(self, kinds: Collection[str]) -> list[Node]:
        """The chosen nodes of these kinds, in the project's order."""
        from sqlmagic_models.graph.selectors import select

        dag = self.dag
        for warning in (*map(str, dag.manifest.problems), *dag.manifest.warnings):
            self.warn(warning)
        selection = select(dag, self.selectors, self["exclude"] or ())
        for message in selection.unmatched:
            if not self.door.is_shell:
                raise SqlmagicError(message)
            self.warn(message)
        if self["resource_type"] and "all" not in self["resource_type"]:
            kinds = [kind for kind in kinds if kind in self["resource_type"]]
        kinds = set(kinds) - set(self["exclude_resource_type"] or ())
        return [
            n for key, n in dag.nodes.items() if key in selection.ids and n.resource_type in kinds
        ]

    def write_manifest(self, compiled_sql: Mapping[str, str]) -> None:
        if self["write_json"]:
            inputs = self.inputs  # read now: the write runs while a later command changes the cache
            macros = [
                m for p in package_folders(inputs) for m in package_macros(inputs, p).values()
            ]
            write = functools.partial(
                self.folder.write_manifest,
                manifest(inputs),
                macros,
                self.target.type,
                compiled_sql,
            )
            self.workspace.write_later("manifest.json", write)


@memoised
def _dag(inputs: Inputs) -> Dag:
    from sqlmagic_models.graph.dag import Dag  # networkx is slow to load

    return Dag(manifest(inputs))
