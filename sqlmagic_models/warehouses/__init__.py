"""The warehouses that a target can name. A driver is imported when its warehouse is first used."""

from pathlib import Path

from sqlmagic_models.adapters.warehouse import (
    Connection,
    Response,
    TooCostlyError,
    Warehouse,
    retyping,
)
from sqlmagic_models.core.target import Target

__all__ = ["Connection", "Response", "TooCostlyError", "Warehouse", "open_warehouse", "retyping"]


def open_warehouse(target: Target, root: Path) -> Warehouse:
    if target.type == "postgres":
        from sqlmagic_models.warehouses.postgres import PostgresWarehouse

        return PostgresWarehouse(target, root)
    if target.type == "bigquery":
        from sqlmagic_models.warehouses.bigquery import BigQueryWarehouse

        return BigQueryWarehouse(target, root)
    from sqlmagic_models.warehouses.duckdb import DuckDBWarehouse

    return DuckDBWarehouse(target, root)
