"""Query results as templates get them: agate tables."""

import datetime
import json
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import agate


class Integer(agate.Number):  # type: ignore[misc]
    """agate makes every number a Decimal, which `range()` and `tojson` cannot take."""

    def cast(self, value: Any) -> int | None:
        return None if value is None else int(value)


def agate_table(names: Sequence[str], rows: Sequence[tuple[Any, ...]]) -> agate.Table:
    columns = list(zip(*rows, strict=True)) or [()] * len(names)
    types = list(map(_type_of, columns))
    texts = [isinstance(kind, agate.Text) for kind in types]
    values = [
        [_text(v) if is_text else v for v, is_text in zip(row, texts, strict=True)] for row in rows
    ]
    return agate.Table(values, _distinct(names), types)


def _type_of(values: Sequence[Any]) -> agate.DataType:
    kinds = {type(value) for value in values if value is not None}
    if kinds <= {int}:
        return Integer()
    if kinds <= {int, float, Decimal}:
        return agate.Number()
    exact = {bool: agate.Boolean, datetime.date: agate.Date, datetime.datetime: agate.DateTime}
    if len(kinds) == 1 and (kind := exact.get(kinds.pop())):
        return kind()
    return agate.Text(cast_nulls=False)  # the word `null` stays a word


def _text(value: Any) -> str | None:
    if isinstance(value, dict | list | tuple):
        return json.dumps(value, default=str)
    return None if value is None else str(value)


def _distinct(names: Sequence[str]) -> list[str]:
    counts: dict[str, int] = {}
    distinct = []
    for name in names:
        counts[name] = counts.get(name, 0) + 1
        distinct.append(name if counts[name] == 1 else f"{name}_{counts[name]}")
    return distinct
