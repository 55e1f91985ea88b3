"""The macros of the package `dbt`, written in Python. Each is a function whose first parameter is
the caller's `scope`.

Names follow dbt's convention: `default__x` and `postgres__x` are what `adapter.dispatch('x')`
chooses from, and wherever there is a `default__x`, a macro `x` that dispatches is made for it.
"""

import functools
import inspect
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from types import ModuleType
from typing import Any

from sqlmagic_models.adapters.registry import plugin_of
from sqlmagic_models.templating.macro import BUILTIN_PACKAGE, Macro
from sqlmagic_models.templating.scope import Scope


def _dispatcher(name: str, default: Callable[..., Any]) -> Callable[..., Any]:
    signature = inspect.signature(default)

    def dispatch(scope: Scope, /, *args: Any, **kwargs: Any) -> Any:
        # By position, since an override may name its parameters differently.
        if kwargs or len(args) + 1 < len(signature.parameters):
            bound = signature.bind(scope, *args, **kwargs)
            bound.apply_defaults()
            args, kwargs = bound.args[1:], bound.kwargs
        return scope["adapter"].dispatch(name, BUILTIN_PACKAGE)(*args, **kwargs)

    return dispatch


def _functions(module: ModuleType) -> Iterator[tuple[str, Callable[..., Any]]]:
    for name, function in inspect.getmembers(module, inspect.isfunction):
        is_own = function.__module__ == module.__name__ or name.startswith("materialization_")
        if is_own and not name.startswith("_") and function.__code__.co_varnames[:1] == ("scope",):
            yield name, function
            if (bare := name.removeprefix("default__")) != name:
                yield bare, _dispatcher(bare, function)


@functools.cache
def builtin_macros(warehouse_type: str) -> Mapping[str, Macro]:
    """Those of this folder, and then the warehouse's, which replace any of the same name."""
    shared = (import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__))
    return {
        name: Macro(name, BUILTIN_PACKAGE, builtin=function, warehouse_type=warehouse_type)
        for module in (*shared, *plugin_of(warehouse_type).macro_modules)
        for name, function in _functions(module)
    }
