"""The steps from a seed's bytes to its typed table."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from sqlmagic_models.errors import Place, SqlmagicError
from sqlmagic_models.seeds.layout import find_layout
from sqlmagic_models.seeds.source import decode

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Seed:
    """`rows` holds only strings and NULLs; the warehouse casts each column to its `types`."""

    names: list[str]
    types: list[str]
    rows: pa.Table
    notes: list[str]

    def with_sized_numerics(self, path: str) -> Seed:
        """For DuckDB, where a `numeric` with no size would round to three decimals."""
        from sqlmagic_models.seeds.numbers import sized_numeric

        types = list(self.types)
        for position, declared in enumerate(self.types):
            if declared.strip().lower() in ("numeric", "decimal", "dec"):
                if not (sized := sized_numeric(self.rows.column(position).combine_chunks())):
                    raise SqlmagicError(
                        f"The column '{self.names[position]}' needs more than DuckDB's 38 digits.",
                        Place(path),
                        hint="Declare it as text, or as float8.",
                    )
                types[position] = sized
        return replace(self, types=types)


def read_seed(
    content: bytes, path: str, *, delimiter: str | None, column_types: Mapping[str, str]
) -> Seed:
    """`path` only labels errors. A `delimiter` of None is worked out from the file."""
    # pyarrow is slow to import, and most commands read no seed.
    import pyarrow as pa

    from sqlmagic_models.seeds.cells import read_cells
    from sqlmagic_models.seeds.columns import type_columns

    cells = read_cells(find_layout(decode(content, path), delimiter))
    columns, notes = type_columns(cells, column_types)
    names = list(cells.columns)
    rows = pa.Table.from_arrays([column.values for column in columns], names=names)
    return Seed(names, [column.type for column in columns], rows, [*cells.notes, *notes])
