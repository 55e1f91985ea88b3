"""What the columns of a query hold, as the warehouse counts it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from sqlmagic_models.adapters.dialect import Dialect
from sqlmagic_models.adapters.warehouse import Connection
from sqlmagic_models.core.relations import Column

FEW_VALUES = 10
_BINS = 8
_BARS = " ▁▂▃▄▅▆▇█"
_VALUES_A_QUERY = 400  # Postgres takes only so many


@dataclass
class ColumnStatistics:
    column: Column
    rows: int
    filled: int
    distinct: int
    least: str | None
    greatest: str | None
    histogram: str = ""
    # Each value of a text column that has few, the commonest first.
    values: Sequence[str] = ()


def is_key_like(column: Column) -> bool:
    return column.is_integer() or column.is_string() or column.dtype.lower() == "uuid"


def profile(connection: Connection, table: str) -> list[ColumnStatistics]:
    """Compute the statistics of each column. `table` is any SQL that may follow `from`."""
    columns = connection.describe(f"select * from {table}")
    # The alias is no column's name, since BigQuery would read that column as the whole row.
    table, dialect = f"(select * from {table}) as sqlmagic_rows", connection.dialect
    wanted = [_summary(dialect, column) for column in columns]
    [rows], *summaries = _aggregated(connection, table, [["count(*)"], *wanted])
    profiles = [
        ColumnStatistics(c, rows, *summary[:4])
        for c, summary in zip(columns, summaries, strict=True)
    ]
    ranged = [(p, s[4:]) for p, s in zip(profiles, summaries, strict=True) if s[4] is not None]
    bins = [_bins(dialect, each.column, *ends) for each, ends in ranged]
    for (each, _), counts in zip(ranged, _aggregated(connection, table, bins), strict=True):
        each.histogram = _drawn(counts)
    for each in profiles:
        if each.column.is_string() and 0 < each.distinct <= FEW_VALUES:
            name = each.column.quoted
            counted = connection.execute(
                f"select {name}, count(*) from {table} where {name} is not null"
                " group by 1 order by 2 desc, 1"
            ).rows
            each.values = [text for text, _ in counted]
            each.histogram = _drawn([count for _, count in counted])
    return profiles


def _aggregated(connection: Connection, table: str, groups: list[list[str]]) -> Iterator[list[Any]]:
    """The values of each group of aggregates, in as few scans as may be."""
    wanted = [aggregate for group in groups for aggregate in group]
    batches = (wanted[at : at + _VALUES_A_QUERY] for at in range(0, len(wanted), _VALUES_A_QUERY))
    queries = (f"select {', '.join(batch)} from {table}" for batch in batches)
    values = (value for query in queries for value in connection.execute(query).rows[0])
    return ([next(values) for _ in group] for group in groups)


def _summary(dialect: Dialect, column: Column) -> list[str]:
    name, position = column.quoted, _position(dialect, column)
    is_ordered = bool(position) or column.is_string()
    compared = name if is_ordered else dialect.as_text(name, column)  # json has no equality
    return [
        f"count({name})",
        f"count(distinct {compared})",
        *(
            f"cast({end}({name}) as {dialect.text})" if is_ordered else "null"
            for end in ("min", "max")
        ),
        *(f"{end}({position})" if position else "null" for end in ("min", "max")),
    ]


def _position(dialect: Dialect, column: Column) -> str | None:
    """Write the value as a float. NaN and the infinities become NULL."""
    if not (column.is_number() or column.is_moment()):
        return None
    value = dialect.seconds(column.quoted) if column.is_moment() else column.quoted
    number = f"cast({value} as {dialect.float})"
    return f"case when abs({number}) < cast('inf' as {dialect.float}) then {number} end"


def _bins(dialect: Dialect, column: Column, low: float, high: float) -> list[str]:
    count = min(_BINS, int(high - low) + 1) if column.is_integer() or low == high else _BINS
    edges = [low + (high / count - low / count) * step for step in range(1, count)]
    bounds = [f"cast('{edge!r}' as {dialect.float})" for edge in (-math.inf, *edges, math.inf)]
    position = _position(dialect, column)
    return [
        f"count(case when {position} >= {start} and {position} < {end} then 1 end)"
        for start, end in pairwise(bounds)
    ]


def _drawn(counts: Sequence[int]) -> str:
    tallest = max(*counts, 1)
    return "".join(_BARS[math.ceil(count / tallest * (len(_BARS) - 1))] for count in counts)
