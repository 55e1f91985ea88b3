"""Values that DuckDB's export to Arrow would garble, put in a form that it keeps."""

import re
from collections.abc import Sequence

from sqlmagic_models.core.relations import quote
from sqlmagic_models.data.frames import MAX_INTERVAL_HOURS

# Quoted parts of a type, such as an enum's labels, are matched only to be passed over.
_AS_TEXT = re.compile(
    r"""('[^']*'|"[^"]*")"""
    r"|\b(?:UHUGEINT|BIGNUM|BIT|TIME WITH TIME ZONE|TIME_NS|VARIANT)\b(?=$|[\[,)])"
)
_NESTED_INTERVAL = re.compile(r"\bINTERVAL[\[,)]")
_TOO_LONG = "A list or struct holds an interval of a million hours or more. Cast it to text."


def exportable(names: Sequence[str], types: Sequence[str]) -> str | None:
    """Return a select list that converts what Arrow cannot take, if any column needs that."""
    columns = [f"#{number}" for number in range(1, len(names) + 1)]
    values = list(map(_exportable, columns, types, strict=False))
    if values == columns:
        return None
    return ", ".join(f"{value} as {quote(name)}" for value, name in zip(values, names, strict=True))


def _exportable(value: str, kind: str) -> str:
    if kind == "INTERVAL":
        days = f"(hour({value}) // 24)"
        in_days = f"{value} - to_hours({days} * 24) + to_days({days})"
        is_long = f"abs(hour({value})) > {MAX_INTERVAL_HOURS}"
        return f"case when {is_long} then {in_days} else {value} end"
    as_text = _AS_TEXT.sub(lambda found: found[1] or "VARCHAR", kind)
    kept = value if as_text == kind else f"{value}::{as_text}"
    if not _NESTED_INTERVAL.search(kind):
        return kept
    is_long = rf"regexp_matches({value}::varchar, '\d{{7}}:\d\d:\d\d')"
    return f"case when {is_long} then error('{_TOO_LONG}') else {kept} end"
