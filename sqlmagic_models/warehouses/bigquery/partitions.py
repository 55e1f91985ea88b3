"""BigQuery's `partition_by` config, with the attributes and methods that dbt's templates expect."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from datetime import date
from typing import Any

from sqlmagic_models.core.errors import SqlmagicError, suggest
from sqlmagic_models.warehouses.bigquery.dialect import quote

INGESTION_TIME = "_PARTITIONTIME"

_TYPES = ("date", "timestamp", "datetime", "int64")
# How the partitions of each granularity are named.
_IDS = {"hour": "%Y%m%d%H", "day": "%Y%m%d", "month": "%Y%m", "year": "%Y"}
_DAY_OF = re.compile(r"date\s*\(\s*(`?\w+`?)\s*\)", re.IGNORECASE)
_BOUNDS = ("start", "end", "interval")


@dataclass(frozen=True, slots=True)
class Partitioning:
    field: str
    data_type: str = "date"
    granularity: str = "day"
    range: Mapping[str, int] | None = None
    time_ingestion_partitioning: bool = False
    copy_partitions: bool = False
    # The field was written as `date(column)`.
    _of_moment: bool = False

    @classmethod
    def configured(cls, written: object) -> Partitioning | None:
        if not written:
            return None
        if not isinstance(written, Mapping) or not written.get("field"):
            raise SqlmagicError(
                f"partition_by needs a `field`, and is {written!r}.",
                hint="Write it as {'field': 'created_at', 'data_type': 'timestamp'}.",
            )
        known = [each.name for each in fields(cls) if each.name[0] != "_"]
        for key in written.keys() - known:
            raise SqlmagicError(f"partition_by has no `{key}`.", hint=suggest(str(key), known))
        kind = _choice(written, "data_type", _TYPES, "date")
        granularity = _choice(written, "granularity", _IDS, "day")
        by_ingestion = bool(written.get("time_ingestion_partitioning"))
        if kind == "int64" and by_ingestion:
            raise SqlmagicError("time_ingestion_partitioning needs a date or a time, not int64.")
        if (kind, granularity) == ("date", "hour"):
            raise SqlmagicError("A date has no hours to partition by.", hint="Set its data_type.")
        bounds = _bounds(written.get("range")) if kind == "int64" else None
        copies = bool(written.get("copy_partitions"))
        name = str(written["field"])
        is_daily = (kind, granularity, by_ingestion) == ("date", "day", False)
        if day_of := is_daily and _DAY_OF.fullmatch(name):
            name = day_of[1]
        return cls(name.strip("`"), kind, granularity, bounds, by_ingestion, copies, bool(day_of))

    @property
    def clause(self) -> str:
        if self.range:
            steps = ", ".join(str(self.range[bound]) for bound in _BOUNDS)
            return f"partition by range_bucket({self.column()}, generate_array({steps}))"
        return f"partition by {self.render()}"

    def column(self, alias: str | None = None) -> str:
        """What the table is partitioned on."""
        name = INGESTION_TIME if self.time_ingestion_partitioning else quote(self.field)
        return f"{alias}.{name}" if alias else name

    def data_type_for_partition(self) -> str:
        return "timestamp" if self.time_ingestion_partitioning else self.data_type

    def render(self, alias: str | None = None) -> str:
        return self.start_of(self.column(alias))

    def start_of(self, value: str) -> str:
        """The start of the partition that a value lies in."""
        kind = self.data_type_for_partition()
        if self.range:
            start, step = self.range["start"], self.range["interval"]
            # `mod` keeps the sign, and a value may lie before the start.
            return f"({value} - mod(mod({value} - ({start}), {step}) + {step}, {step}))"
        if (kind, self.granularity) == ("date", "day"):
            return f"date({value})" if self._of_moment else value
        return f"{kind}_trunc({value}, {self.granularity})"

    render_wrapped = render

    @property
    def ingestion_time(self) -> str:
        """Where a row of the model goes in a table that is partitioned by ingestion time."""
        return f"timestamp_trunc(cast({quote(self.field)} as timestamp), {self.granularity})"

    def any_of(self, starts: Iterable[Any], alias: str) -> str:
        """A condition for the partitions that start there. Only constants let BigQuery prune."""
        column, listed = self.column(alias), list(starts)
        known = sorted(start for start in listed if start is not None)
        tests = [f"{column} is null"] * (len(known) < len(listed))
        if self.range:
            spans = _spans(known, self.range["interval"])
            tests += [f"{column} between {low} and {high}" for low, high in spans]
        elif known:
            values = (f"{self.data_type_for_partition()} '{start}'" for start in known)
            tests.append(f"{self.render(alias)} in ({', '.join(values)})")
        return f"({' or '.join(tests)})"

    def everything(self, alias: str | None = None) -> str:
        """A condition that is always true, and satisfies `require_partition_filter`."""
        return f"({self.column(alias)} is null or {self.column(alias)} is not null)"

    def is_coarser_than(self, granularity: str) -> bool:
        return granularity in list(_IDS)[: list(_IDS).index(self.granularity)]

    def id_of(self, start: int | date | None) -> str | None:
        """The name after the `$`. NULLs and values out of range have no partition of their own."""
        if isinstance(start, date):
            return start.strftime(_IDS[self.granularity]) if 1960 <= start.year < 2160 else None
        if start is None or not self.range:
            return None
        last = start + self.range["interval"] - 1
        return str(start) if self.range["start"] <= start and last < self.range["end"] else None

    def describes(self, table: Mapping[str, Any]) -> bool:
        """Whether a table of the REST API is partitioned like this."""
        held = table.get("rangePartitioning" if self.range else "timePartitioning")
        wanted = "" if self.time_ingestion_partitioning else self.field.lower()
        if not held or (held.get("field") or "").lower() != wanted:
            return False
        if self.range:
            return {bound: int(held["range"][bound]) for bound in _BOUNDS} == self.range
        return bool(held["type"].lower() == self.granularity)


def _choice(written: Mapping[str, Any], key: str, choices: Iterable[str], default: str) -> str:
    if (value := str(written.get(key) or default).lower()) not in choices:
        raise SqlmagicError(f"partition_by's {key} is one of {', '.join(choices)}, not '{value}'.")
    return value


def _bounds(written: Any) -> dict[str, int]:
    try:
        bounds = {bound: int(str(written[bound])) for bound in _BOUNDS}
    except KeyError, TypeError, ValueError:
        bounds = {}
    if not bounds or bounds["interval"] < 1:
        raise SqlmagicError(
            "Partitions of int64 need a `range` of whole numbers.",
            hint="Such as {'start': 0, 'end': 100, 'interval': 10}.",
        )
    return bounds


def _spans(starts: list[int], step: int) -> list[tuple[int, int]]:
    """Neighbours are joined, since BigQuery limits how deep an expression may be."""
    spans: list[tuple[int, int]] = []
    for start in starts:
        low = spans.pop()[0] if spans and spans[-1][1] + 1 == start else start
        spans.append((low, start + step - 1))
    return spans
