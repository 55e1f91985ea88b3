"""The macros of the package `dbt`, written in Python. Each takes the caller's scope first.

Names follow dbt's convention: `default__x` and `postgres__x` are what `adapter.dispatch('x')`
chooses from, and wherever there is a `default__x`, a macro `x` that dispatches is made for it.
"""

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType
from typing import Any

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


def _functions() -> Iterator[tuple[str, Callable[..., Any]]]:
    for found in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{found.name}")
        for name, function in inspect.getmembers(module, inspect.isfunction):
            if function.__module__ == module.__name__ and not name.startswith("_"):
                yield name, function
                if (bare := name.removeprefix("default__")) != name:
                    yield bare, _dispatcher(bare, function)


BUILTINS: Mapping[str, Macro] = MappingProxyType(
    {name: Macro(name, BUILTIN_PACKAGE, builtin=function) for name, function in _functions()}
)
