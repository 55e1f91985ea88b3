"""Fitting a table to a batch of rows whose columns or types are not the table's."""

from collections.abc import Sequence

from sqlmagic_models.adapters.dialect import Dialect
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.relations import Column, Relation
from sqlmagic_models.execution.materializations import contracts
from sqlmagic_models.execution.materializations.build import Build

_REBUILD = "Or rebuild the table with --full-refresh."
# DuckDB's type for a bare `null`. Such a column holds no value, and can be given none.
_UNTYPED = '"NULL"'


def process(build: Build, mode: str, batch: Relation, table: Relation) -> list[Column]:
    held, offered = build.connection.columns(table), build.batch_columns(batch)
    return fit(build, table, held, batch, offered, mode)


def fit(
    build: Build,
    table: Relation,
    held: Sequence[Column],
    batch: Relation,
    offered: Sequence[Column],
    mode: str,
) -> list[Column]:
    """Alter `table` as `mode` allows, and give the columns to write. No value is ever rounded."""
    fold = str.lower if build.dialect.folds_columns else str
    old, new = ({fold(column.name): column for column in side} for side in (held, offered))
    added = [column for name, column in new.items() if name not in old]
    removed = [column for name, column in old.items() if name not in new]
    pairs = [(old[name], new[name]) for name in old if name in new]
    retyped = [
        (a, b)
        for a, b in pairs
        if b.data_type not in (a.data_type, _UNTYPED)
        and build.reconciled(table, a, batch, b, mode) is b
    ]

    incompatible = [(a, b) for a, b in retyped if not _may_widen(a, b)]
    if mode == "ignore" and not contracts.is_enforced(build):  # a contract promises every column
        added = []
    if mode in ("fail", "ignore") and (added or removed or (mode == "fail" and incompatible)):
        changes = [f"{column.name} is new" for column in added]
        changes += [f"{column.name} is gone" for column in removed]
        changes += [f"{a.name} was {a.data_type} and is {b.data_type}" for a, b in incompatible]
        hint = f"Set on_schema_change to append_new_columns or sync_all_columns. {_REBUILD}"
        raise SqlmagicError(f"The model's columns have changed: {'; '.join(changes)}.", hint=hint)

    dropped = removed if mode == "sync_all_columns" else []
    widened = []
    for column, wanted in retyped:
        syncs = mode == "sync_all_columns" and not _may_widen(column, wanted)
        grows = column.can_expand_to(wanted) or column.data_type == _UNTYPED
        if grows or (syncs and not _damaged(build, table, column, wanted)):
            widened.append((column, wanted))
        else:
            refuse_damage(build, batch, wanted, column)
    if added or dropped or widened:
        build.alter(table, added, dropped, widened)
    return [*(column for column, _ in pairs), *added]


def _may_widen(held: Column, offered: Column) -> bool:
    return held.data_type == _UNTYPED or (held.is_string() and offered.is_string())


def refuse_damage(build: Build, batch: Relation, offered: Column, held: Column) -> None:
    if offered.data_type != held.data_type and (damaged := _damaged(build, batch, offered, held)):
        raise SqlmagicError(
            f"The column '{held.name}' is {held.data_type}, which would round or cut"
            f" the new value {damaged[0]}.",
            hint="Cast the column in the model, or widen it in the table.",
        )


def _damaged(build: Build, relation: Relation, column: Column, to: Column) -> tuple[object, ...]:
    """Find a value of `column` that a cast to the type of `to` would change, as a row."""
    if (to.is_string() and to.char_size is None) or "json" in to.dtype.lower():
        return ()
    # Text may change its spelling, but not its value.
    exact = (
        _widest(build.dialect, to)
        if column.is_string() and not to.is_string()
        else column.data_type
    )
    dialect, name = build.dialect, f"held.{column.quoted}"
    cast = dialect.cast
    stored = cast(name, to.data_type)
    views = [(stored, exact)] if exact else []
    if column.is_string() and to.is_numeric():  # the widest decimals have none that is wider
        views.append((cast(stored, dialect.text), dialect.float))
    if not views:
        return ()
    differs = (f"{cast(value, kind)} is distinct from {cast(name, kind)}" for value, kind in views)
    found = build.connection.execute(
        f"select {name} from {build.all_of(relation)} as held where {' or '.join(differs)} limit 1"
    )
    return found.rows[0] if found.rows else ()


def _widest(dialect: Dialect, column: Column) -> str | None:
    """A type of the same kind that keeps more of a value, if there is one."""
    if column.is_integer() or column.is_float():
        return dialect.float
    return dialect.instant if column.is_moment() else dialect.exact_numeric(column)
