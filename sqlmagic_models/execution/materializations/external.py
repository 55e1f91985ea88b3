"""DuckDB's external models: the rows go to a file, and a view reads it."""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath

from sqlmagic_models.errors import SqlmagicError
from sqlmagic_models.execution.materializations.build import Build, Outcome
from sqlmagic_models.relations import VIEW, literal
from sqlmagic_models.sqltext import enclosed

_FORMATS = ("parquet", "csv", "json")
_TEXT_OPTIONS = ("delimiter", "quote", "escape", "null", "dateformat", "timestampformat")


def materialize(build: Build) -> Outcome:
    if not build.connection.capabilities.external_files:
        raise SqlmagicError("Only DuckDB has external models.")
    config, options = build.config, dict(build.config.get("options") or {})
    suffix = PurePath(config.get("location") or "").suffix[1:].lower()
    format = config.get("format") or (suffix if suffix in _FORMATS else "parquet")
    if format not in _FORMATS:
        raise SqlmagicError(f"The format of an external model is one of {', '.join(_FORMATS)}.")
    partitions = [
        name for name in str(options.get("partition_by", "")).strip("()").split(",") if name
    ]
    is_folder = bool(partitions or options.get("per_thread_output"))
    stem = f"{build.scope['target']['external_root']}/{build.node.relation.identifier}"
    location = config.get("location") or (stem if is_folder else f"{stem}.{format}")
    location = build.scope.call("render", location)

    options |= {"format": format} | (
        {"partition_by": f"({','.join(partitions)})"} if partitions else {}
    )
    if format == "csv":
        options |= {
            "header": True,
            "delimiter": config.get("delimiter") or options.get("delimiter", ","),
        }
    listed = ", ".join(
        f"{k} {literal(v) if k in _TEXT_OPTIONS and v[0] != chr(39) else v}"
        for k, v in options.items()
    )

    def write(destination: object) -> int | None:
        copy = f"copy {enclosed(build.compiled.query)} to {literal(str(destination))} ({listed})"
        return build.run(copy).rows_affected

    if "://" in location:
        rows = write(location)
    else:
        final = build.scope.inputs.root / location
        _refuse_foreign_files(final, format)
        draft = build.afterwards.enter_context(_scratch_beside(final))
        rows = write(draft / final.name)
        build.afterwards.enter_context(_replacing(final, draft))

    files = f"{location}{'/*' * (len(partitions) + 1)}.{format}" if is_folder else location
    reading = {"hive_partitioning": True} if partitions else {}
    reading |= config.get(f"{format}_read_options") or {}
    arguments = "".join(
        f", {k}={literal(v) if isinstance(v, str) else v}" for k, v in reading.items()
    )
    with build.replacing(VIEW) as view:
        build.run_macro(
            "get_create_view_as_sql",
            view,
            f"select * from read_{format}({literal(files)}{arguments})",
        )
    return Outcome(f"external, {location}", rows)


def _refuse_foreign_files(final: Path, format: str) -> None:
    """A folder is replaced whole, so it must hold nothing but what a model would have written."""
    for path in final.rglob("*") if final.is_dir() else ():
        if path.is_file() and not (path.name.startswith("data_") and format in path.name):
            raise SqlmagicError(
                f"The folder {final} also holds {path.name}, so it was not replaced."
            )


@contextmanager
def _scratch_beside(final: Path) -> Iterator[Path]:
    for leftover in final.parent.glob(f".{final.name}.sqlmagic-*"):  # from a killed process
        if not final.exists() and (leftover / ".old").exists():
            (leftover / ".old").rename(final)
        shutil.rmtree(leftover)
    folder = final.with_name(f".{final.name}.sqlmagic-{uuid.uuid4().hex[:8]}")
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder)


@contextmanager
def _replacing(final: Path, scratch: Path) -> Iterator[None]:
    """Put the new file in place, and the old one back if the build then fails."""
    new, old = scratch / final.name, scratch / ".old"
    if final.is_dir():
        final.rename(old)
    elif final.exists():
        os.link(final, old)  # so that there is no moment without a file
    new.replace(final)
    try:
        yield
    except BaseException:
        final.rename(new)
        if old.exists():
            old.rename(final)
        raise
