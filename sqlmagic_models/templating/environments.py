"""The sandboxed Jinja environments, and the filters that dbt adds."""

import ast
from collections.abc import Callable
from typing import Any

import jinja2

from sqlmagic_models.errors import SqlmagicError
from sqlmagic_models.templating.sandbox import NativeSandbox, Sandbox


class _Lenient(jinja2.ChainableUndefined):
    """While parsing, a model may use what only exists at run time, such as a query's result."""

    __slots__ = ()
    # Jinja asks a callable for this, and must not get another undefined value.
    jinja_pass_arg = None

    def __call__(self, *args: Any, **kwargs: Any) -> _Lenient:  # type: ignore[override]
        return self


class Marked(str):
    """Text that `as_number` or its like will convert, if it is all that a YAML value holds."""

    filter: str
    kinds: tuple[type, ...]

    def converted(self) -> Any:
        try:
            value = ast.literal_eval(self.strip())
        except ValueError, SyntaxError, MemoryError:
            value = {"true": True, "false": False}.get(self.lower(), str(self))
        if self.kinds and type(value) not in self.kinds:
            raise SqlmagicError(f"The filter {self.filter} cannot convert '{self}'.")
        return value


def _converting(name: str, *kinds: type) -> Callable[..., Any]:
    @jinja2.pass_context  # or Jinja would fold a constant back into plain text
    def mark(_: object, value: Any) -> Marked:
        marked = Marked(value)
        marked.filter, marked.kinds = name, kinds
        return marked

    return mark


def _environment(kind: type[Sandbox], **options: Any) -> jinja2.Environment:
    environment = kind(
        extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"], optimized=False, **options
    )
    for name in ("as_text", "as_bool", "as_number", "as_native"):
        environment.filters[name] = lambda value: value
    environment.filters["is_list"] = lambda value: isinstance(value, list)
    return environment


SQL = _environment(Sandbox)
PARSING = _environment(Sandbox, undefined=_Lenient)
YAML = _environment(NativeSandbox)
YAML.filters.update(
    as_text=str,
    as_bool=_converting("as_bool", bool),
    as_number=_converting("as_number", int, float),
    as_native=_converting("as_native"),
)
