"""The steps from a seed's text to its typed table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Seed:
    """`rows` holds only strings and NULLs; the warehouse casts each column to its `types`."""

    names: list[str]
    types: list[str]
    rows: pa.Table
    notes: list[str]


def read_seed(
    text: str, path: str, *, delimiter: str | None, column_types: Mapping[str, str]
) -> Seed:
    """`path` only labels errors. A `delimiter` of None is worked out from the file."""
    # pyarrow is slow to import, and most commands read no seed.
    import pyarrow as pa

    from sqlmagic_models.data.seeds.column_types import type_columns
    from sqlmagic_models.data.seeds.header import find_header
    from sqlmagic_models.data.seeds.spreadsheet_checks import check_for_spreadsheet_leftovers
    from sqlmagic_models.data.seeds.table import read_table

    table = read_table(find_header(text, path, delimiter))
    columns = type_columns(table, column_types)
    check_for_spreadsheet_leftovers(table, columns)
    rows = pa.table({name: column.values for name, column in columns.items()})
    return Seed(list(columns), [column.type for column in columns.values()], rows, table.notes)
