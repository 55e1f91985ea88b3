"""What an entry point names: the one object through which the engine knows a kind of warehouse."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from sqlmagic_models.adapters.dialect import Dialect
from sqlmagic_models.adapters.warehouse import Warehouse
from sqlmagic_models.core.target import Target


class WarehousePlugin(ABC):
    """Parsing loads the plugin, so its module must not import the driver. `open` does that."""

    dialect: Dialect
    # The fields of a target that tell one server, account or file from another. Each place has its
    # own record of what is built, under a name that is made from these values in this order.
    identity_fields: Sequence[str]
    # Modules whose functions join the macros of the package `dbt`, or replace those of their name.
    macro_modules: Sequence[ModuleType] = ()
    # The warehouse's own versions of `Profile`, `ParsingAdapter`, `RuntimeAdapter` and `Builder`.
    subclasses: Sequence[type] = ()
    # Whether to connect in the background while a command parses the project.
    connects_early = False
    # Whether estimates are in bytes, which are priced by the target's `price_per_tb`.
    bills_by_bytes = False

    @abstractmethod
    def open(self, target: Target, root: Path) -> Warehouse: ...

    def identity(self, target: Target) -> list[object]:
        return [target.settings.get(field) for field in ("type", *self.identity_fields)]

    def version_of[Base](self, base: type[Base]) -> type[Base]:
        """The warehouse's subclass of one of the engine's classes, or else that class itself."""
        return next((own for own in self.subclasses if issubclass(own, base)), base)
