"""How BigQuery is to store a relation: its partitions, its clustering and its options."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.relations import MATERIALIZED_VIEW, TABLE, VIEW
from sqlmagic_models.warehouses.bigquery.dialect import literal, quote
from sqlmagic_models.warehouses.bigquery.partitions import Partitioning

MAX_CLUSTERING = 4
_STAGE_HOURS = 12


class Config(Protocol):
    """A node's config, or the `config` object of a template."""

    def get(self, name: str, /) -> Any: ...


@dataclass(frozen=True, slots=True)
class Layout:
    partitioning: Partitioning | None = None
    clustering: Sequence[str] = ()

    @classmethod
    def configured(cls, config: Config) -> Layout:
        partitioning = Partitioning.configured(config.get("partition_by"))
        return cls(partitioning, clustering_columns(config.get("cluster_by")))

    @property
    def by_ingestion(self) -> Partitioning | None:
        is_so = self.partitioning and self.partitioning.time_ingestion_partitioning
        return self.partitioning if is_so else None

    @property
    def clauses(self) -> list[str]:
        clauses = [self.partitioning.clause] if self.partitioning else []
        if self.clustering:
            clauses.append(f"cluster by {', '.join(map(quote, self.clustering))}")
        return clauses

    def describes(self, table: Mapping[str, Any]) -> bool:
        """Whether a table of the REST API has this layout, as `create or replace` requires."""
        held = (table.get("clustering") or {}).get("fields") or ()
        if [name.lower() for name in held] != [name.lower() for name in self.clustering]:
            return False
        if self.partitioning:
            return self.partitioning.describes(table)
        return not (table.get("timePartitioning") or table.get("rangePartitioning"))


def is_iceberg(table: Mapping[str, Any]) -> bool:
    """The REST API gives it the type TABLE, though it can be neither cloned nor listed."""
    return "biglakeConfiguration" in table


def is_plain_table(table: Mapping[str, Any]) -> bool:
    return table.get("type") == "TABLE" and not is_iceberg(table)


def laid_out_alike(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    parts = ("timePartitioning", "rangePartitioning", "clustering")
    return all(one.get(part) == other.get(part) for part in parts)


def clustering_columns(written: str | Sequence[str] | None) -> list[str]:
    listed = written.split(",") if isinstance(written, str) and written else written or ()
    if len(listed) > MAX_CLUSTERING:
        raise SqlmagicError(f"cluster_by takes {MAX_CLUSTERING} columns, and has {len(listed)}.")
    return [str(name).strip().strip("`") for name in listed]


def labels(config: Config) -> dict[str, str]:
    from_meta = config.get("meta") if config.get("labels_from_meta") else None
    return _texts(from_meta, "meta") | _texts(config.get("labels"), "labels")


def options(config: Config, kind: str, description: str | None = None) -> dict[str, str]:
    """The SQL of each option that this kind of relation takes."""
    hours = _number(config, "hours_to_expiration")
    persists = (config.get("persist_docs") or {}).get("relation")
    found = {
        "description": persists and description and literal(description),
        "expiration_timestamp": hours and _in_hours(hours),
        "labels": _pairs(labels(config)),
        "tags": _pairs(_texts(config.get("resource_tags"), "resource_tags")),
    }
    if kind != VIEW:
        found |= _key(config)
    if kind == TABLE:
        found["enable_change_history"] = _flag(config, "enable_change_history")
    if kind == TABLE and config.get("partition_by"):
        found["require_partition_filter"] = _flag(config, "require_partition_filter")
        found["partition_expiration_days"] = _number(config, "partition_expiration_days")
    if kind == MATERIALIZED_VIEW:
        found["enable_refresh"] = _flag(config, "enable_refresh")
        found["refresh_interval_minutes"] = _number(config, "refresh_interval_minutes")
        found["allow_non_incremental_definition"] = _flag(
            config, "allow_non_incremental_definition"
        )
        found["max_staleness"] = config.get("max_staleness")
    return {name: str(value) for name, value in found.items() if value}


def stage_options(config: Config) -> dict[str, str]:
    """A staging table expires, in case the command that made it is killed."""
    return {"expiration_timestamp": _in_hours(str(_STAGE_HOURS))} | _key(config)


def options_clause(chosen: Mapping[str, str]) -> str:
    listed = ", ".join(f"{name} = {value}" for name, value in chosen.items())
    return f"options ({listed})" if listed else ""


def _key(config: Config) -> dict[str, str]:
    return {"kms_key_name": literal(str(key))} if (key := config.get("kms_key_name")) else {}


def _in_hours(hours: str) -> str:
    return f"timestamp_add(current_timestamp(), interval {hours} hour)"


def _texts(written: object, name: str) -> dict[str, str]:
    if not isinstance(pairs := written or {}, Mapping):
        raise SqlmagicError(f"`{name}` maps names to values, such as {{'team': 'sales'}}.")
    return {str(key): _text(value) for key, value in pairs.items()}


def _text(value: object) -> str:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _pairs(texts: Mapping[str, str]) -> str:
    listed = ", ".join(f"({literal(key)}, {literal(value)})" for key, value in texts.items())
    return listed and f"[{listed}]"


def _number(config: Config, name: str) -> str | None:
    if (value := config.get(name)) in (None, ""):
        return None
    if not str(value).replace(".", "", 1).isdecimal():
        raise SqlmagicError(f"`{name}` is a number, not {value!r}.")
    return str(value)


def _flag(config: Config, name: str) -> str | None:
    if (value := config.get(name)) in (None, ""):
        return None
    if (word := str(value).lower()) not in ("true", "false"):
        raise SqlmagicError(f"`{name}` is true or false, not {value!r}.")
    return word
