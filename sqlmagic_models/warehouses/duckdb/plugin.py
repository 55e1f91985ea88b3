"""The entry point of the type `duckdb`."""

from pathlib import Path
from typing import ClassVar

from sqlmagic_models.adapters.plugin import WarehousePlugin
from sqlmagic_models.adapters.warehouse import Warehouse
from sqlmagic_models.core.target import Target
from sqlmagic_models.execution.materializations import Builder, Materializations
from sqlmagic_models.warehouses.duckdb import external, macros
from sqlmagic_models.warehouses.duckdb.adapter import DuckDBAdapter
from sqlmagic_models.warehouses.duckdb.dialect import DUCKDB
from sqlmagic_models.warehouses.duckdb.profile import DuckDBProfile


class DuckDBBuilder(Builder):
    materializations: ClassVar[Materializations] = {
        **Builder.materializations,
        "external": external.materialize,
    }


class DuckDBPlugin(WarehousePlugin):
    dialect = DUCKDB
    identity_fields = ("path", "host", "port")  # Stored records are named by all three.
    macro_modules = (macros,)
    subclasses = (DuckDBProfile, DuckDBAdapter, DuckDBBuilder)
    connects_early = True  # A file with many tables takes a while to open.

    def open(self, target: Target, root: Path) -> Warehouse:
        from sqlmagic_models.warehouses.duckdb.warehouse import DuckDBWarehouse

        return DuckDBWarehouse(target, root)
