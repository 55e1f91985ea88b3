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
    """A variable's rows, as they were when a query read them or gave them."""

    name: str
    rows: pa.Table
    sql: str | None = None  # None for a DataFrame that no query gave
    reads: Mapping[str, NamedQuery] = field(default_factory=dict)
    warehouse: str = ""  # the type of the one that gave the rows
    vars: Mapping[str, Any] = field(default_factory=dict)  # those of its own --vars
    connection: Mapping[str, str] = field(default_factory=dict)  # --target and the like

    def with_all_read(self) -> Iterator[NamedQuery]:
        yield self
        for read in self.reads.values():
            yield from read.with_all_read()

    def gave(self, frame: pd.DataFrame) -> bool:
        return frames.to_frame(self.rows).equals(frame)

    def readable(self, warehouse: str) -> pa.Table:
        """Numbers that one warehouse passed as text mean nothing to another."""
        if self.sql is None or warehouse == self.warehouse:
            return frames.narrowed(self.rows)
        return frames.to_arrow(self.name, frames.to_frame(self.rows))


Queries = dict[str, NamedQuery]


def look_up(name: str, queries: Queries, namespace: Mapping[str, Any]) -> NamedQuery | None:
    """A query's result stands for the query only until Python changes or replaces it."""
    query = queries.get(name)
    if name not in namespace:
        return query
    if not frames.is_frame(frame := namespace[name]):
        return None
    if query and query.gave(frame):
        return query
    return NamedQuery(name, frames.to_arrow(name, frame))
