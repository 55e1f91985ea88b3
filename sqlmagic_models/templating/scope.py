"""The names that a template can use. Each is bound when a template first asks for it."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from jinja2.utils import missing

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.relations import Column, Relation
from sqlmagic_models.templating.helpers import HELPERS

_PREFIX = "jinja_"


class Scope:
    """A subclass provides the name `x` by having a method or property `jinja_x`."""

    # While a node is built, the executor offers these two steps to dbt's materialization macros.
    run_built_in: Callable[[str], None] | None = None
    change_schema: Callable[[str, Relation, Relation], list[Column]] | None = None

    def __init__(self) -> None:
        self._bound: dict[str, Any] = {}

    def resolve(self, name: str) -> Any:
        if name not in self._bound:
            self._bound[name] = self._find(name)
        return self._bound[name]

    def bind(self, **values: Any) -> None:
        self._bound.update(values)

    def release(self) -> None:
        """Bound macros hold a reference to this scope. Clearing them breaks that cycle, so both are
        freed at once."""
        self._bound.clear()
        self.run_built_in = self.change_schema = None

    def __getitem__(self, name: str) -> Any:
        value = self.resolve(name)
        if value is missing:
            raise SqlmagicError(f"'{name}' is not available here.")
        return value

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        """Call a macro as a template would, so that a project's override of it takes effect."""
        return self[name](*args, **kwargs)

    def _find(self, name: str) -> Any:
        return self._member(name)

    @classmethod
    def provides(cls, name: str) -> bool:
        return hasattr(cls, _PREFIX + name)

    def _member(self, name: str) -> Any:
        if self.provides(name):
            return getattr(self, _PREFIX + name)
        return HELPERS.get(name, missing)

    def _member_names(self) -> list[str]:
        own = (name.removeprefix(_PREFIX) for name in dir(type(self)) if name.startswith(_PREFIX))
        return [*HELPERS, *own]

    @property
    def jinja_builtins(self) -> Namespace:
        return Namespace(self._member, self._member_names)


class Namespace(Mapping[str, Any]):
    """A dictionary for templates whose values are looked up one at a time."""

    def __init__(self, find: Callable[[str], Any], names: Callable[[], Iterable[str]]) -> None:
        self._find = find
        self._names = names

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Namespace:
        """Wrap `values` so that a template gets copies, and cannot change the originals."""
        return cls(lambda n: copy.deepcopy(values[n]) if n in values else missing, values.keys)

    def __getitem__(self, name: str) -> Any:
        value = self._find(name) if isinstance(name, str) else missing
        if value is missing:
            raise KeyError(name)
        return value

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(self._names()))

    def __len__(self) -> int:
        return len(set(self._names()))

    def __bool__(self) -> bool:
        return True  # Python would call `__len__`, and the caller would depend on every name.


class ContextNamespace(Namespace):
    """dbt's `context`, in which packages also keep state of their own."""

    def __init__(self, scope: Scope, names: Callable[[], Iterable[str]]) -> None:
        super().__init__(scope.resolve, names)
        self._scope = scope

    def update(self, values: Mapping[str, Any]) -> None:
        self._scope.bind(**values)

    def setdefault(self, name: str, default: Any = None) -> Any:
        if name not in self:
            self.update({name: default})
        return self[name]
