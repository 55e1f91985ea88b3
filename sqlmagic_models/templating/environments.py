"""The sandboxed Jinja environments, and the filters that dbt adds."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

import jinja2
from jinja2.nativetypes import NativeCodeGenerator
from jinja2.sandbox import SandboxedEnvironment

from sqlmagic_models.errors import SqlmagicError


class _Sandbox(SandboxedEnvironment):
    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        # agate tables can read and write any file.
        touches_files = attr in ("to_csv", "to_json", "from_csv", "from_json", "from_fixed")
        return not touches_files and super().is_safe_attribute(obj, attr, value)


class _NativeSandbox(_Sandbox):
    code_generator_class = NativeCodeGenerator


class _Lenient(jinja2.ChainableUndefined):
    """While parsing, a model may use what only exists at run time, such as a query's result."""

    __slots__ = ()
    # Jinja asks a callable for these, and must not get another undefined value.
    unsafe_callable = alters_data = False
    jinja_pass_arg = None

    def __call__(self, *args: Any, **kwargs: Any) -> _Lenient:  # type: ignore[override]
        return self


def _converting(name: str, *kinds: type) -> Callable[..., Any]:
    @jinja2.pass_context  # or Jinja would fold a constant back into text
    def convert(_: object, value: Any) -> Any:
        try:
            converted = ast.literal_eval(value.strip()) if isinstance(value, str) else value
        except (ValueError, SyntaxError):
            converted = {"true": True, "false": False}.get(value.lower(), value)
        if kinds and type(converted) not in kinds:
            raise SqlmagicError(f"The filter {name} cannot convert {value!r}.")
        return converted

    return convert


def _environment(kind: type[_Sandbox], **options: Any) -> jinja2.Environment:
    environment = kind(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"], **options)
    for name in ("as_text", "as_bool", "as_number", "as_native"):
        environment.filters[name] = lambda value: value
    environment.filters["is_list"] = lambda value: isinstance(value, list)
    return environment


SQL = _environment(_Sandbox)
PARSING = _environment(_Sandbox, undefined=_Lenient)
YAML = _environment(_NativeSandbox)
YAML.filters.update(
    as_text=str,
    as_bool=_converting("as_bool", bool),
    as_number=_converting("as_number", int, float),
    as_native=_converting("as_native"),
)
