"""The entry point of the type `postgres`."""

from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar

from sqlmagic_models.adapters.plugin import WarehousePlugin
from sqlmagic_models.adapters.warehouse import Warehouse
from sqlmagic_models.core.nodes import Node
from sqlmagic_models.core.target import Target
from sqlmagic_models.execution.materializations import Builder, Materializations
from sqlmagic_models.warehouses.postgres import grant_macros, macros, materialized_view
from sqlmagic_models.warehouses.postgres.dialect import POSTGRES
from sqlmagic_models.warehouses.postgres.profile import PostgresProfile


class PostgresBuilder(Builder):
    materializations: ClassVar[Materializations] = {
        **Builder.materializations,
        "materialized_view": materialized_view.materialize,
    }

    def idle_configs(self, node: Node, kind: str) -> Iterable[str]:
        return (name for name in super().idle_configs(node, kind) if name != "unlogged")


class PostgresPlugin(WarehousePlugin):
    dialect = POSTGRES
    identity_fields = ("path", "host", "port")  # Stored records are named by all three.
    macro_modules = (macros, grant_macros)
    subclasses = (PostgresProfile, PostgresBuilder)

    def open(self, target: Target, root: Path) -> Warehouse:
        from sqlmagic_models.warehouses.postgres.pool import PostgresWarehouse

        return PostgresWarehouse(target, root)
