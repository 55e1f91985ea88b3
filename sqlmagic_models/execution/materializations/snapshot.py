"""Snapshots: every version of each row, with the span of time in which it was current."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from jinja2.utils import missing

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.relations import TABLE, Column, Relation
from sqlmagic_models.execution.materializations import schema_changes
from sqlmagic_models.execution.materializations.build import Build, BuildResult
from sqlmagic_models.sql.sql_text import enclosed
from sqlmagic_models.templating.unique_keys import UniqueKey

# A strategy's `row_changed` compares these two.
_OLD, _NEW = "snapshotted_data", "source_data"
_HARD_DELETES = ("ignore", "invalidate", "new_record")
_OURS = "sqlmagic_"
_KEY_HINT = "Select one row for each key."


def materialize(build: Build) -> BuildResult:
    if build.existing and not build.existing.is_table:
        raise SqlmagicError(
            f"{build.existing} is a {build.existing.keyword}, and a snapshot needs a table."
        )
    strategy, query = _strategy(build), enclosed(build.unless_empty(build.compiled.query))
    columns = build.connection.describe(build.compiled.query)
    _refuse_meta_names(build, columns)
    key = UniqueKey(strategy["unique_key"], columns, build.dialect)
    key.require("the snapshot's query")
    with build.keyed_table(
        f"select *, {strategy['scd_id']} as {_OURS}id,"
        f" {strategy['updated_at']} as {_OURS}updated_at,"
        f" {build.dialect.row_id} as {_OURS}row from {query} as {_OURS}source",
        key,
        _KEY_HINT,
    ) as source:
        described = build.connection.columns(source)
        history = _History(
            build, key, source, described[:-3], _hard_deletes(build.config, strategy)
        )
        if build.existing:
            return BuildResult("snapshot", history.extend(strategy["row_changed"], described[-2]))
        return BuildResult("snapshot", history.begin())


def _refuse_meta_names(build: Build, columns: Sequence[Column]) -> None:
    names = build.scope.call("get_snapshot_table_column_names").values()
    if taken := {name.strip('"`').lower() for name in names} & {c.name.lower() for c in columns}:
        raise SqlmagicError(
            f"The query has a column {min(taken)}, which the snapshot needs for itself.",
            hint="Rename it, or set snapshot_meta_column_names.",
        )


def _strategy(build: Build) -> Mapping[str, Any]:
    if not (name := build.config.get("strategy")):
        raise SqlmagicError("A snapshot needs the config `strategy`: timestamp or check.")
    package, _, bare = str(name).rpartition(".")
    names = build.scope[package] if package else build.scope["context"]
    if (macro := names.get(f"snapshot_{bare}_strategy", missing)) is missing:
        raise SqlmagicError(
            f"There is no snapshot strategy '{name}'.", hint="Use timestamp or check."
        )
    model = build.scope["model"]
    model["compiled_code"] = model["compiled_sql"] = build.compiled.query
    build.scope.bind(compiled_code=build.compiled.query)
    strategy: Mapping[str, Any] = macro(model, _OLD, _NEW, model["config"], bool(build.existing))
    return strategy


def _hard_deletes(config: Mapping[str, Any], strategy: Mapping[str, Any]) -> str:
    invalidates = config.get("invalidate_hard_deletes") or strategy.get("invalidate_hard_deletes")
    mode = config.get("hard_deletes") or ("invalidate" if invalidates else "ignore")
    if mode not in _HARD_DELETES:
        raise SqlmagicError(f"hard_deletes is one of {', '.join(_HARD_DELETES)}, not '{mode}'.")
    return str(mode)


@dataclass
class _History:
    build: Build
    key: UniqueKey
    source: Relation
    columns: Sequence[Column]
    hard_deletes: str

    def __post_init__(self) -> None:
        names = self.build.scope.call("get_snapshot_table_column_names")
        self.id, self.updated_at, self.valid_from, self.valid_to, self.is_deleted = names.values()
        self.meta = list(names.values())[: 5 if self.hard_deletes == "new_record" else 4]
        self.table = self.build.node.relation
        self.open_end = self.build.config.get("dbt_valid_to_current") or "null"

    def begin(self) -> int | None:
        moment = f"{_OURS}updated_at"
        values = self._meta_values(f"{_OURS}id", moment, moment, deleted=False)
        meta = (f"{value} as {name}" for value, name in zip(values, self.meta, strict=True))
        selected = ", ".join((*(column.quoted for column in self.columns), *meta))
        with self.build.replacing(TABLE) as table:
            return self.build.create_table(table, f"select {selected} from {self.source}")

    def extend(self, row_changed: str, updated_at: Column) -> int | None:
        build = self.build
        held = {c.name.lower(): c for c in build.connection.columns(self.table)}
        if self.is_deleted.lower() in held and self.is_deleted not in self.meta:
            self.meta.append(self.is_deleted)  # earlier deletions are still marked in it
        if absent := [name for name in self.meta if name.strip('"`').lower() not in held]:
            raise SqlmagicError(
                f"{self.table} has no column {absent[0]}, so it is not this snapshot's table.",
                hint="Add or rename the column, or build the snapshot under another name.",
            )
        meta = {name: held.pop(name.strip('"`').lower()) for name in self.meta}
        self.key.require_in(held.values(), "Add the column and fill it, or start a new snapshot.")
        written = schema_changes.fit(
            build, self.table, list(held.values()), self.source, self.columns, "append_new_columns"
        )
        schema_changes.refuse_damage(build, self.source, updated_at, meta[self.updated_at])
        null_free = build.null_free_parts(self.key, self.source)
        self._fit_source(updated_at, meta[self.updated_at])
        same_key = self.key.join(_OLD, _NEW, null_free)
        now = self._now(meta[self.valid_from])
        # Rows that --empty or --sample leave out only seem deleted.
        is_partial = build.scope.runtime.options.empty or build.scope.runtime.sample
        with build.together():
            counts = [self._record_changes(written, same_key, row_changed, now)]
            if self.hard_deletes != "ignore" and not is_partial:
                counts.append(self._record_deletions(written, same_key, now))
        return None if None in counts else sum(filter(None, counts))

    def _fit_source(self, updated_at: Column, held: Column) -> None:
        wanted = [*self.build.connection.columns(self.table), replace(held, column=updated_at.name)]
        fitted = self.build.fitted(self.source, [*self.columns, updated_at], wanted)
        if fitted != self.source:  # two spellings of a key may have become one
            self.build.refuse_duplicates(self.key, fitted, _KEY_HINT)
        self.source = fitted

    def _now(self, valid_from: Column) -> str:
        if not valid_from.is_number():
            return f"cast({self.build.scope.call('snapshot_get_time')} as {valid_from.data_type})"
        if self.hard_deletes != "ignore":
            raise SqlmagicError("hard_deletes needs an `updated_at` that is a time, not a number.")
        return "null"  # which `greatest` passes over

    def _record_changes(
        self, columns: Sequence[Column], same_key: str, changed: str, now: str
    ) -> int | None:
        """A version starts when its row was updated, unless the key's history already reaches
        that far, as when a deleted row comes back. Then it starts now, under a new id."""
        build, row, moment = self.build, f"{_OURS}row", f"{_NEW}.{_OURS}updated_at"
        ended = f"case when not {self._is_open} then {_OLD}.{self.valid_to} end"
        current = f"{_OLD}.{_OURS}held and {self._is_open} and not {self._is_marker}"
        # A table of its own, since Postgres would misjudge its size and choose a quadratic join.
        pasts = f"""
select {_NEW}.{row}, count({_OLD}.{_OURS}held) as versions,
    max(coalesce({ended}, {_OLD}.{self.valid_from})) as reach
from {self.source} as {_NEW}
left join (select *, true as {_OURS}held from {self.table}) as {_OLD} on {same_key}
group by 1
having count(case when {current} and not coalesce({changed}, false) then 1 end) = 0"""
        # A NULL cannot end the version before.
        is_first = f"past.versions = 0 or (past.reach is null and {moment} is not null)"
        in_order = f"coalesce({moment} > past.reach, {is_first})"
        salted = build.scope.call("snapshot_hash_arguments", [f"{_NEW}.{_OURS}id", "past.versions"])
        later = build.dialect.greatest(now, "past.reach")
        with build.temporary_table(pasts) as past:
            changes = f"""
select {_NEW}.*,
    case when {in_order} then {_NEW}.{_OURS}id else {salted} end as {_OURS}version,
    case when {in_order} then {moment} else {later} end as {_OURS}start
from {self.source} as {_NEW} join {past} as past on past.{row} = {_NEW}.{row}"""
            with build.temporary_table(changes) as versions:
                build.run(
                    f"update {self.table} as {_OLD} set {self.valid_to} = {_NEW}.{_OURS}start"
                    f" from {versions} as {_NEW} where {same_key} and {self._is_open}"
                )
                values = self._meta_values(
                    f"{_OURS}version", f"{_OURS}updated_at", f"{_OURS}start", deleted=False
                )
                return self._insert(columns, values, str(versions))

    def _record_deletions(self, columns: Sequence[Column], same_key: str, now: str) -> int | None:
        gone = (
            f"{self._is_open} and not {self._is_marker}"
            f" and not exists (select 1 from {self.source} as {_NEW} where {same_key})"
        )
        moment = self.build.dialect.greatest(now, f"{_OLD}.{self.valid_from}")
        if self.hard_deletes == "new_record":
            marker = self.build.scope.call("snapshot_hash_arguments", [self.id, moment])
            values = self._meta_values(marker, moment, moment, deleted=True)
            self._insert(columns, values, f"{self.table} as {_OLD} where {gone}")
        closing = f"update {self.table} as {_OLD} set {self.valid_to} = {moment} where {gone}"
        return self.build.run(closing).rows_affected

    def _insert(self, columns: Sequence[Column], meta_values: list[str], rows: str) -> int | None:
        names = [column.quoted for column in columns]
        response = self.build.run(
            f"insert into {self.table} ({', '.join(names + self.meta)})"
            f" select {', '.join(names + meta_values)} from {rows}"
        )
        return response.rows_affected

    def _meta_values(self, id: str, updated_at: str, start: str, *, deleted: bool) -> list[str]:
        end = (
            f"coalesce(nullif({start}, {start}), {self.open_end})"  # of the same type as the start
        )
        return [id, updated_at, start, end, f"'{deleted}'"][: len(self.meta)]

    @property
    def _is_open(self) -> str:
        end = f"{_OLD}.{self.valid_to}"
        return (
            f"({end} is null)"
            if self.open_end == "null"
            else f"({end} is null or {end} = {self.open_end})"
        )

    @property
    def _is_marker(self) -> str:
        if self.is_deleted not in self.meta:
            return "false"
        return f"coalesce({_OLD}.{self.is_deleted} = 'True', false)"
