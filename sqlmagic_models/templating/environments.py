"""The sandboxed Jinja environments, and the filters that dbt adds."""

import ast
import copy
from collections.abc import Callable, Collection, Iterator
from typing import Any

import jinja2
from jinja2.utils import missing

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.templating.sandbox import NativeSandbox, Sandbox


class _Lenient(jinja2.ChainableUndefined):
    """An undefined value that allows anything. While a model is parsed, it may use things that
    exist only at run time, such as a query's result."""

    __slots__ = ()
    # Jinja reads this attribute of every callable, and must not get another undefined value.
    jinja_pass_arg = None

    def __call__(self, *args: Any, **kwargs: Any) -> _Lenient:  # type: ignore[override]
        return self


class ConvertibleText(str):
    """Text that passed through a filter such as `as_number`. It is converted only if it makes up a
    whole YAML value."""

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
    @jinja2.pass_context  # Without this, Jinja would fold a constant back into plain text.
    def mark(_: object, value: Any) -> ConvertibleText:
        marked = ConvertibleText(value)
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


def undefined_name_error(name: str) -> SqlmagicError:
    return SqlmagicError(
        f"Jinja has no '{name}' here, so it would stand for nothing.",
        hint=f"Put it in quotes if it is text, or set it with {{% set {name} = ... %}}. For a"
        f" Python value, write var('{name}') and pass a dict with --vars $params.",
    )


def strict_about(names: Collection[str]) -> jinja2.Environment:
    """Return a copy of `SQL` in which printing or looping over these names fails if undefined."""

    class Watched(jinja2.Undefined):
        __slots__ = ()

        def _refuse(self) -> None:
            if isinstance(name := self._undefined_name, str) and name in names:
                if self._undefined_obj is missing:
                    raise undefined_name_error(name)
                raise SqlmagicError(f"This value has no '{name}', so it would stand for nothing.")

        def __str__(self) -> str:
            self._refuse()
            return ""

        def __repr__(self) -> str:  # It is printed as part of a list.
            self._refuse()
            return super().__repr__()

        def __iter__(self) -> Iterator[Any]:
            self._refuse()
            return iter(())

        def __len__(self) -> int:
            self._refuse()
            return 0

    environment = copy.copy(SQL)
    environment.undefined = Watched
    return environment
