"""The spans of time that a microbatch model is built in. All are in UTC."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from dateutil.relativedelta import relativedelta

from sqlmagic_models.compilation.runtime import Runtime
from sqlmagic_models.compilation.samples import moment
from sqlmagic_models.core.errors import SqlmagicError

Window = tuple[datetime, datetime]

MAX_BATCHES = 100_000
_HOUR: dict[str, Any] = {"minute": 0, "second": 0, "microsecond": 0}
# For each batch size: its length, and the fields that are fixed at its start.
_SIZES = {
    "hour": (relativedelta(hours=1), _HOUR),
    "day": (relativedelta(days=1), _HOUR | {"hour": 0}),
    "month": (relativedelta(months=1), _HOUR | {"hour": 0, "day": 1}),
    "year": (relativedelta(years=1), _HOUR | {"hour": 0, "day": 1, "month": 1}),
}


def batch_windows(config: Mapping[str, Any], runtime: Runtime, continues: bool) -> list[Window]:
    for name in ("event_time", "begin", "batch_size"):
        if not config.get(name):
            raise SqlmagicError(f"A microbatch model needs the config `{name}`.")
    if config["batch_size"] not in _SIZES:
        raise SqlmagicError(f"`batch_size` is one of {', '.join(_SIZES)}.")
    step, fixed = _SIZES[config["batch_size"]]
    first, last = runtime.options.event_time_start, runtime.options.event_time_end
    if bool(first) != bool(last):
        raise SqlmagicError("Give both --event-time-start and --event-time-end, or neither.")
    end = moment(last) if last else runtime.inputs.invocation.started_at
    if first or not continues:
        start = moment(first or config["begin"]).replace(**fixed)
    else:
        start = end.replace(**fixed) - step * int(config["lookback"])
    windows: list[Window] = []
    while start < end:
        windows.append((start, start := start + step))
        if len(windows) > MAX_BATCHES:
            raise SqlmagicError(f"That is more than the limit of {MAX_BATCHES:,} batches.")
    if not windows:
        raise SqlmagicError(f"There is no batch to build: the start, {start}, is not before {end}.")
    return windows
