"""Structs and arrays whose fields are not the table's. BigQuery would match them by position."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any, cast

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.relations import Column, Relation
from sqlmagic_models.execution.materializations import schema_changes
from sqlmagic_models.execution.materializations.build import Build
from sqlmagic_models.warehouses.bigquery.adapter import as_bigquery, resource_of
from sqlmagic_models.warehouses.bigquery.dialect import BIGQUERY, BigQueryColumn


def _nested(column: Column) -> BigQueryColumn:
    return cast("BigQueryColumn", column)


def kinds(column: Column, prefix: str = "") -> Iterator[tuple[str, str]]:
    """The path and bare type of the column, and of each field within it."""
    nested, path = _nested(column), prefix + column.name.lower()
    kind = "STRUCT" if nested.fields else nested.dtype
    yield path, f"ARRAY<{kind}>" if nested.is_array() else kind
    for field in nested.fields:
        yield from kinds(field, f"{path}.")


def conformed(value: str, offered: Column, wanted: Column, depth: int = 0) -> str:
    """Convert `value` from the type of `offered` to that of `wanted`. Fields match by name."""
    given, to = _nested(offered), _nested(wanted)
    if given.data_type == to.data_type:
        return value
    if given.is_array() and to.is_array():
        item, place = f"sqlmagic_item{depth}", f"sqlmagic_place{depth}"
        each = conformed(item, given.element, to.element, depth + 1)
        items = f"unnest({value}) as {item} with offset as {place}"
        return f"array(select {each} from {items} order by {place})"
    if not (given.fields and to.fields):
        return BIGQUERY.cast(value, to.data_type)
    by_name = {field.name.lower(): field for field in given.fields}
    values = (
        conformed(f"{value}.{own.quoted}", own, field, depth)
        if (own := by_name.get(field.name.lower()))
        else BIGQUERY.cast("null", field.data_type)
        for field in to.fields
    )
    listed = ", ".join(f"{v} as {f.quoted}" for v, f in zip(values, to.fields, strict=True))
    return f"if({value} is null, null, struct({listed}))"


def reconciled(
    build: Build, table: Relation, held: Column, batch: Relation, offered: Column, mode: str
) -> Column:
    """See `Build.reconciled`. A query's columns have no sizes, so a size is no change of type."""
    old, new = dict(kinds(held)), dict(kinds(offered))
    if held.is_scalar() and offered.is_scalar():
        if old != new:
            return offered
        if held.numeric_precision:
            schema_changes.refuse_damage(build, batch, offered, held)
        return held
    retyped = [f"{p} was {old[p]} and is {new[p]}" for p in old if old[p] != new.get(p, old[p])]
    added = [f"{path} is new" for path in new if path not in old]
    gone = [f"{path} is gone" for path in old if path not in new]
    if retyped or (mode == "fail" and added) or (mode in ("fail", "ignore") and gone):
        changes = "; ".join([*retyped, *added, *gone])
        hint = "Rebuild the table with --full-refresh."
        raise SqlmagicError(f"The model's columns have changed: {changes}.", hint=hint)
    if added and mode != "ignore":
        schema = copy.deepcopy(resource_of(build.connection.find(table))["schema"])
        _add_fields(schema["fields"], [_nested(offered)])
        as_bigquery(build.connection).patch(table, {"schema": schema})
    return held


def _add_fields(held: list[dict[str, Any]], offered: Sequence[BigQueryColumn]) -> None:
    by_name = {field["name"].lower(): field for field in held}
    for column in offered:
        if known := by_name.get(column.name.lower()):
            _add_fields(known.get("fields") or [], column.fields)
        else:
            held.append(column.to_field())
