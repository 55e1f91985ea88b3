"""DuckDB, embedded."""

from sqlmagic_models.warehouses.duckdb.warehouse import DuckDBWarehouse

__all__ = ["DuckDBWarehouse"]
