"""DuckDB's external models: the rows go to a file, and a view reads it."""

import glob
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.relations import VIEW, literal
from sqlmagic_models.execution.materializations import contracts
from sqlmagic_models.execution.materializations.build import Build, BuildResult
from sqlmagic_models.parsing.configs import as_list
from sqlmagic_models.sql.sql_text import enclosed

_FORMATS = ("parquet", "csv", "json")
_TEXT_OPTIONS = ("delimiter", "quote", "escape", "null", "dateformat", "timestampformat")


def materialize(build: Build) -> BuildResult:
    build.refuse_configs("plugin", "glue_register")
    contracts.check(build, build.compiled.query)
    config, options = build.config, dict(build.config.get("options") or {})
    suffix = PurePath(config.get("location") or "").suffix[1:].lower()
    format = config.get("format") or (suffix if suffix in _FORMATS else "parquet")
    if format not in _FORMATS:
        raise SqlmagicError(f"The format of an external model is one of {', '.join(_FORMATS)}.")
    if appending := {"append", "overwrite_or_ignore"} & {k for k, v in options.items() if v}:
        raise SqlmagicError(
            f"The option `{min(appending)}` is not supported: each run replaces all the files."
        )
    listed = ",".join(as_list(options.pop("partition_by", None)))
    partitions = list(filter(None, listed.strip("()").split(",")))
    is_folder = bool(partitions or options.get("per_thread_output"))
    stem = f"{build.scope['target']['external_root']}/{build.node.relation.identifier}"
    location = config.get("location") or (stem if is_folder else f"{stem}.{format}")
    location = build.scope.call("render", location)

    options["format"] = format
    if partitions:
        options["partition_by"] = f"({','.join(partitions)})"
    if format == "csv":
        delimiter = config.get("delimiter") or options.get("delimiter", ",")
        options = {"header": True} | options | {"delimiter": delimiter}
    rows = _write(build, location, options)

    if rows == 0:  # such files, if there are any, do not tell their columns' types
        columns = build.connection.describe(build.compiled.query)
        nulls = ", ".join(f"cast(null as {c.data_type}) as {c.quoted}" for c in columns)
        query = f"select {nulls} where false"
    else:
        files = f"{location}{'/*' * (len(partitions) + 1)}.{format}" if is_folder else location
        reading = {"hive_partitioning": True} if partitions else {}
        query = _reader(format, files, reading | (config.get(f"{format}_read_options") or {}))
    build.define(VIEW, "get_create_view_as_sql", query)
    return BuildResult(f"external, {location}", rows)


def _write(build: Build, location: str, options: dict[str, Any]) -> int | None:
    listed = ", ".join(
        f"{name} {literal(str(value))}"
        if name in _TEXT_OPTIONS and not re.fullmatch("'.*'", str(value))
        else f"{name} {value}"
        for name, value in options.items()
    )

    def copy(destination: object) -> int | None:
        sql = f"copy {enclosed(build.compiled.query)} to {literal(str(destination))} ({listed})"
        return build.run(sql).rows_affected

    if "://" in location:
        return copy(location)
    final = build.scope.inputs.root / os.path.expanduser(location)
    _refuse_foreign_files(final, options["format"])
    draft = build.afterwards.enter_context(_scratch_beside(final))
    rows = copy(draft / final.name)
    build.afterwards.enter_context(_replacing(final, draft))
    return rows


def _reader(format: str, files: str, options: dict[str, Any]) -> str:
    listed = (f", {k}={literal(v) if isinstance(v, str) else v}" for k, v in options.items())
    return f"select * from read_{format}({literal(files)}{''.join(listed)})"


def _refuse_foreign_files(final: Path, format: str) -> None:
    """A folder is replaced whole, so it must hold nothing but what a model would have written."""
    for path in final.rglob("*") if final.is_dir() else ():
        if path.is_file() and not (path.name.startswith("data_") and format in path.name):
            raise SqlmagicError(
                f"The folder {final} also holds {path.name}, so it was not replaced."
            )


@contextmanager
def _scratch_beside(final: Path) -> Iterator[Path]:
    for leftover in final.parent.glob(f".{glob.escape(final.name)}.sqlmagic-*"):  # of a killed run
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
        try:
            os.link(final, old)  # so that there is no moment without a file
        except OSError:  # not every file system has links
            shutil.copy2(final, old)
    new.replace(final)
    try:
        yield
    except BaseException:
        if final.is_dir() or not old.exists():
            final.rename(new)
        if old.exists():
            old.replace(final)
        raise
