"""The macros of the package `dbt`, written in Python.

A macro is a public function whose first parameter is the caller's `scope`. One that only puts its
arguments into a piece of SQL is an entry in its module's `SQL_MACROS` instead.

Names follow dbt's convention: `default__x` and `postgres__x` are what `adapter.dispatch('x')`
chooses from, and wherever there is a `default__x`, a macro `x` that dispatches is made for it.
"""

import functools
import inspect
import itertools
import pkgutil
import re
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
        # Pass arguments by position, since an override may name its parameters differently.
        if kwargs or len(args) + 1 < len(signature.parameters):
            bound = signature.bind(scope, *args, **kwargs)
            bound.apply_defaults()
            args, kwargs = bound.args[1:], bound.kwargs
        return scope["adapter"].dispatch(name, BUILTIN_PACKAGE)(*args, **kwargs)

    return dispatch


def _sql_macro(declaration: str, sql: str) -> tuple[str, Callable[..., str]]:
    name, *names = re.findall(r"\w+", declaration)
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    signature = inspect.Signature([inspect.Parameter(each, kind) for each in ("scope", *names)])

    def fill_in(*args: Any, **kwargs: Any) -> str:
        return sql.format_map(signature.bind(*args, **kwargs).arguments)

    vars(fill_in)["__signature__"] = signature
    return name, fill_in


def _functions(module: ModuleType) -> Iterator[tuple[str, Callable[..., Any]]]:
    yield from itertools.starmap(_sql_macro, getattr(module, "SQL_MACROS", {}).items())
    for name, function in inspect.getmembers(module, inspect.isfunction):
        is_own = function.__module__ == module.__name__ or name.startswith("materialization_")
        if is_own and not name.startswith("_") and function.__code__.co_varnames[:1] == ("scope",):
            yield name, function


@functools.cache
def builtin_macros(warehouse_type: str) -> Mapping[str, Macro]:
    """The macros of this folder and of the warehouse. If both have a name, the warehouse wins."""
    shared = (import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__))
    modules = (*shared, *plugin_of(warehouse_type).macro_modules)
    functions = {name: function for module in modules for name, function in _functions(module)}
    for name, function in list(functions.items()):
        if (bare := name.removeprefix("default__")) != name:
            functions[bare] = _dispatcher(bare, function)
    return {
        name: Macro(name, BUILTIN_PACKAGE, builtin=function, warehouse_type=warehouse_type)
        for name, function in functions.items()
    }
