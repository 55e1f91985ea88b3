"""Checks on the keys of a batch, made before anything is written."""

from __future__ import annotations

from sqlmagic_models.errors import SqlmagicError
from sqlmagic_models.execution.materializations.build import Build
from sqlmagic_models.relations import Relation
from sqlmagic_models.templating.keys import UniqueKey


def refuse_duplicates(build: Build, key: UniqueKey, batch: Relation, hint: str) -> None:
    parts = ", ".join(key.of("batch"))
    repeated = build.connection.execute(
        f"select count(*), {parts} from {batch} as batch"
        f" group by {parts} having count(*) > 1 limit 1"
    )
    for count, *values in repeated.rows:
        shown = ("NULL" if value is None else str(value) for value in values)
        named = ", ".join(f"{part} = {value}" for part, value in zip(key.parts, shown, strict=True))
        raise SqlmagicError(f"The unique_key is not unique: {count} rows have {named}.", hint=hint)


def null_free_parts(build: Build, key: UniqueKey, batch: Relation) -> list[str]:
    counts = ", ".join(f"count({part}) = count(*)" for part in key.of("batch"))
    [answers] = build.connection.execute(f"select {counts} from {batch} as batch").rows
    return [part for part, is_full in zip(key.parts, answers, strict=True) if is_full]
