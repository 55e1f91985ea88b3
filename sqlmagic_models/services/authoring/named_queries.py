"""What a kernel remembers of its named scratch queries, so that they can be read and promoted."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sqlmagic_models.data import frames

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa


@dataclass(frozen=True, eq=False)
class NamedQuery:
    """A notebook variable's rows, as they were when a query read or returned them."""

    name: str
    rows: pa.Table
    sql: str | None = None  # None for a DataFrame that no query gave
    reads: Mapping[str, NamedQuery] = field(default_factory=dict)
    warehouse: str = ""  # the type of the warehouse that gave the rows
    vars: Mapping[str, Any] = field(default_factory=dict)  # the query's own --vars
    connection: Mapping[str, str] = field(default_factory=dict)  # options such as --target

    def with_all_read(self) -> Iterator[NamedQuery]:
        yield self
        for read in self.reads.values():
            yield from read.with_all_read()

    def gave(self, frame: pd.DataFrame) -> bool:
        return frames.to_frame(self.rows).equals(frame)

    def readable(self, warehouse: str) -> pa.Table:
        """Return rows that `warehouse` can read. Another one may have passed numbers as text."""
        if self.sql is None or warehouse == self.warehouse:
            return frames.narrowed(self.rows)
        return frames.to_arrow(self.name, frames.to_frame(self.rows))


Queries = dict[str, NamedQuery]


def look_up(name: str, queries: Queries, namespace: Mapping[str, Any]) -> NamedQuery | None:
    """Find a variable's rows. They count as a query's result only until Python changes them."""
    query = queries.get(name)
    if name not in namespace:
        return query
    if not frames.is_frame(frame := namespace[name]):
        return None
    if query and query.gave(frame):
        return query
    return NamedQuery(name, frames.to_arrow(name, frame))
