"""Finds a warehouse's plugin by a target's `type`, and loads it when it is first used."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING

from sqlmagic_models.adapters.dialect import Dialect
from sqlmagic_models.adapters.plugin import WarehousePlugin
from sqlmagic_models.adapters.warehouse import Warehouse
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.target import Target

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

_GROUP = "sqlmagic_models.warehouses"


@functools.cache
def bundled_warehouses() -> dict[str, EntryPoint]:
    """Reading only this package's entry points is much quicker than reading every package's."""
    from importlib.metadata import distribution

    return {e.name: e for e in distribution("sqlmagic-models").entry_points.select(group=_GROUP)}


def installed_warehouses() -> dict[str, EntryPoint]:
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group=_GROUP)}


def find_warehouse(warehouse_type: str) -> EntryPoint | None:
    return bundled_warehouses().get(warehouse_type) or installed_warehouses().get(warehouse_type)


@functools.cache
def plugin_of(warehouse_type: str) -> WarehousePlugin:
    if not (entry := find_warehouse(warehouse_type)):
        raise SqlmagicError(f"No installed package offers the warehouse '{warehouse_type}'.")
    try:
        plugin: WarehousePlugin = entry.load()()
    except Exception as error:  # Another package's code may fail in any way.
        message = f"Cannot load the warehouse '{warehouse_type}' from {entry.value}: {error}"
        raise SqlmagicError(message) from error
    return plugin


def dialect_of(warehouse_type: str) -> Dialect:
    return plugin_of(warehouse_type).dialect


def open_warehouse(target: Target, root: Path) -> Warehouse:
    return plugin_of(target.type).open(target, root)
