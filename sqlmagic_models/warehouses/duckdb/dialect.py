"""DuckDB's SQL, where it differs from the default dialect."""

from typing import TYPE_CHECKING

from sqlmagic_models.adapters.dialect import Dialect
from sqlmagic_models.core.errors import SqlmagicError

if TYPE_CHECKING:
    import pyarrow as pa


class DuckDBDialect(Dialect):
    sqlglot_name = "duckdb"
    reads_files = reuses_aliases = chains_calls = filters_stars = True

    def column_name(self, expression: str, is_call: bool) -> str:
        return expression.replace("count(*)", "count_star()")

    def seed_type(self, name: str, kind: str, is_declared: bool, values: pa.ChunkedArray) -> str:
        """A `numeric` with no size would round to three decimals."""
        from sqlmagic_models.data.seeds.numbers import sized_numeric

        is_unsized = kind.strip().lower() in ("numeric", "decimal", "dec")
        if not (sized := sized_numeric(values.combine_chunks()) if is_unsized else kind):
            message = f"The column '{name}' needs more than DuckDB's 38 digits."
            raise SqlmagicError(message, hint="Declare it as text, or as float8.")
        return sized


DUCKDB = DuckDBDialect()
