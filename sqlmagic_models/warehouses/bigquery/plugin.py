"""The entry point of the type `bigquery`."""

from pathlib import Path

from sqlmagic_models.adapters.plugin import WarehousePlugin
from sqlmagic_models.adapters.warehouse import Warehouse
from sqlmagic_models.core.target import Target
from sqlmagic_models.warehouses.bigquery import ddl_macros, expression_macros
from sqlmagic_models.warehouses.bigquery.adapter import BigQueryAdapter, BigQueryParsingAdapter
from sqlmagic_models.warehouses.bigquery.dialect import BIGQUERY
from sqlmagic_models.warehouses.bigquery.materializations import BigQueryBuilder
from sqlmagic_models.warehouses.bigquery.profile import BigQueryProfile


class BigQueryPlugin(WarehousePlugin):
    dialect = BIGQUERY
    # There is one BigQuery, and the name of a relation includes its project. So a target has none
    # of these fields, but stored records are named by all three.
    identity_fields = ("path", "host", "port")
    macro_modules = (ddl_macros, expression_macros)
    subclasses = (BigQueryProfile, BigQueryParsingAdapter, BigQueryAdapter, BigQueryBuilder)
    bills_by_bytes = True

    def open(self, target: Target, root: Path) -> Warehouse:
        from sqlmagic_models.warehouses.bigquery.warehouse import BigQueryWarehouse

        return BigQueryWarehouse(target, root)
