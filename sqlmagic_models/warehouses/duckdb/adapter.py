"""What dbt's `adapter` does in its own way on DuckDB."""

from sqlmagic_models.compilation.runtime_adapter import RuntimeAdapter
from sqlmagic_models.core.relations import Column, Relation


class _SizedText(Column):
    """dbt-duckdb gives text a size, which DuckDB ignores. Packages write it into their SQL."""

    @property
    def data_type(self) -> str:
        return self.string_type(self.string_size())


class DuckDBAdapter(RuntimeAdapter):
    def _stored_columns(self, relation: Relation) -> list[Column]:
        columns = super()._stored_columns(relation)
        return [_SizedText(c.name, c.dtype) if c.dtype == "VARCHAR" else c for c in columns]
