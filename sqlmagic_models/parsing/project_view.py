"""dbt's own settings object, which packages reach as `adapter.config` or `builtins.ref.config`."""

import copy
from collections.abc import Callable
from typing import Any

from sqlmagic_models.parsing.inputs import Inputs, invocation_field
from sqlmagic_models.parsing.packages import package_folders, root_name, setting


class ProjectView:
    """The project's settings. The profile is left out, because it holds the passwords."""

    def __init__(self, inputs: Inputs, package: str | None = None) -> None:
        self._inputs = inputs
        self.project_name = package or root_name(inputs)

    @property
    def version(self) -> Any:
        return setting(self._inputs, self.project_name, "version")

    @property
    def quoting(self) -> dict[str, bool]:
        configured = setting(self._inputs, self.project_name, "quoting") or {}
        return dict.fromkeys(("database", "schema", "identifier"), True) | configured

    @property
    def dependencies(self) -> dict[str, ProjectView]:
        return {name: ProjectView(self._inputs, name) for name in package_folders(self._inputs)}

    @property
    def args(self) -> dict[str, Any]:
        return copy.deepcopy(dict(invocation_field(self._inputs, "arguments")))

    @property
    def cli_vars(self) -> dict[str, Any]:
        return copy.deepcopy(dict(invocation_field(self._inputs, "vars")))

    @property
    def vars(self) -> dict[str, Callable[[], Any]]:
        declared = setting(self._inputs, self.project_name, "vars") or {}
        return {"to_dict": lambda: copy.deepcopy(declared)}
