"""The names that any SQL template has: macros, packages, vars and the adapter."""

import functools
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from jinja2.utils import missing

from sqlmagic_models.adapters.dialect import Dialect
from sqlmagic_models.adapters.plugin import WarehousePlugin
from sqlmagic_models.adapters.registry import plugin_of
from sqlmagic_models.parsing import macros
from sqlmagic_models.parsing.inputs import Inputs, metadata_variables
from sqlmagic_models.parsing.packages import find_var, package_folders, project_flag, root_name
from sqlmagic_models.parsing.profiles import TargetScope, warehouse_type
from sqlmagic_models.parsing.project_view import ProjectView
from sqlmagic_models.templating.macro import BUILTIN_PACKAGE, BoundMacro, Macro
from sqlmagic_models.templating.parsing_adapter import Adapter, ParsingAdapter
from sqlmagic_models.templating.scope import ContextNamespace, Namespace
from sqlmagic_models.templating.template import render_text


class PackageScope(TargetScope):
    """The names that Jinja in a package's YAML can use."""

    def __init__(self, inputs: Inputs, package: str) -> None:
        super().__init__(inputs)
        self.package = package

    def find_var(self, name: str) -> tuple[Any, ...]:
        return find_var(self.inputs, self.package, name)

    @property
    def jinja_project_name(self) -> str:
        return root_name(self.inputs)


class MacroScope(PackageScope):
    jinja_execute = False

    def __init__(self, inputs: Inputs, package: str) -> None:
        super().__init__(inputs, package)
        self.macros_used: dict[str, BoundMacro] = {}
        self._results: dict[str, Any] = {}

    def _find(self, name: str) -> Any:
        if macro := macros.visible_macro(self.inputs, self.package, name):
            return self.bound(macro)
        member = self._member(name)
        if member is missing and macros.is_package(self.inputs, name):
            return Namespace(
                functools.partial(self._in_package, name),
                lambda: macros.package_macros(self.inputs, name),
            )
        return member

    def release(self) -> None:
        super().release()
        self.macros_used.clear()

    @property
    def used_only_built_ins(self) -> bool:
        return all(key.startswith(f"macro.{BUILTIN_PACKAGE}.") for key in self.uses)

    def _in_package(self, package: str, name: str) -> Any:
        macro = macros.package_macro(self.inputs, package, name)
        return self.bound(macro) if macro else missing

    def bound(self, macro: Macro) -> BoundMacro:
        key = macro.unique_id
        if key not in self.macros_used:
            locate = functools.partial(macros.place_in_macro, self.inputs, macro)
            self.macros_used[key] = BoundMacro(macro, self, locate)
            self.uses[key] = macro.text
        return self.macros_used[key]

    def dispatch(self, name: str, namespaces: str | tuple[str, ...]) -> Callable[..., Any]:
        return self.bound(macros.dispatched_macro(self.inputs, self.package, name, namespaces))

    def adapter_arguments(self) -> tuple[Any, ...]:
        flag = functools.partial(project_flag, self.inputs)
        return warehouse_type(self.inputs), self.dispatch, flag, ProjectView(self.inputs)

    def _all_names(self) -> Iterator[str]:
        yield from self._member_names()
        for package in (self.package, root_name(self.inputs), BUILTIN_PACKAGE):
            yield from macros.package_macros(self.inputs, package)
        yield from (BUILTIN_PACKAGE, *package_folders(self.inputs))

    @functools.cached_property
    def plugin(self) -> WarehousePlugin:
        return plugin_of(warehouse_type(self.inputs))

    @property
    def dialect(self) -> Dialect:
        return self.plugin.dialect

    @property
    def jinja_api(self) -> dict[str, Any]:
        return {"Relation": self.dialect.Relation, "Column": self.dialect.Column}

    @property
    def jinja_adapter(self) -> Adapter:
        return self.plugin.version_of(ParsingAdapter)(*self.adapter_arguments())

    @property
    def jinja_context(self) -> ContextNamespace:
        return ContextNamespace(self, self._all_names)

    @property
    def jinja_graph(self) -> dict[str, Any]:
        return {}

    @property
    def jinja_selected_resources(self) -> list[str]:
        return []

    @property
    def jinja_thread_id(self) -> str:
        return threading.current_thread().name if self.jinja_execute else "MainThread"

    @property
    def jinja_validation(self) -> dict[str, Any]:
        """Accept `config.get(..., validator=validation.any[...])`. Nothing is validated."""
        return {"any": defaultdict(type(None))}

    @property
    def jinja_dbt_metadata_envs(self) -> dict[str, str]:
        return dict(metadata_variables(self.inputs))

    def jinja_render(self, string: str) -> str:
        return render_text(string, self)

    def jinja_write(self, payload: str) -> str:
        return ""

    def jinja_store_result(self, name: str, response: Any, agate_table: Any = None) -> str:
        data = [] if agate_table is None else [row.values() for row in agate_table.rows]
        self._results[name] = {"response": response, "data": data, "table": agate_table}
        return ""

    def jinja_load_result(self, name: str) -> Any:
        return self._results.get(name)
