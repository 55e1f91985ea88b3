"""Runs Python models in this process, on pandas. The result is then built like a SQL model's."""

import functools
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from sqlmagic_models.compilation.compiler import Compiled, compile_node
from sqlmagic_models.compilation.run_scope import RunScope
from sqlmagic_models.core.errors import Place, SqlmagicError
from sqlmagic_models.core.relations import scratch_name
from sqlmagic_models.data import frames


@contextmanager
def as_query(compiled: Compiled) -> Iterator[Compiled]:
    """Run a Python model, and yield a query that reads its rows. A SQL model passes through."""
    node = compiled.node
    if not node.is_python:
        yield compiled
        return
    if (
        node.materialized not in ("table", "incremental", "external")
        or node.config["incremental_strategy"] == "microbatch"
    ):
        raise SqlmagicError(
            "A Python model is a table, or incremental without microbatches.", Place(node.file)
        )
    rows, name = _run(compiled.scope), scratch_name()
    with compiled.scope.connection().expose(name, rows):
        yield replace(compiled, body=f"select * from {name}")


def _run(scope: RunScope) -> Any:
    import pyarrow as pa

    node, names = scope.node, dict[str, Any](__name__=scope.node.name)
    try:
        exec(compile(node.raw_code, node.file, "exec", dont_inherit=True), names)
        if not callable(names.get("model")):
            raise SqlmagicError("A Python model needs a function `model(dbt, session)`.")
        result = names["model"](_Dbt(scope), _Session(scope))
    except (Exception, SystemExit) as raised:
        message = f"{type(raised).__name__}: {raised}"
        error = raised if isinstance(raised, SqlmagicError) else SqlmagicError(message)
        lines = [
            n for frame, n in traceback.walk_tb(raised.__traceback__) if frame.f_globals is names
        ]
        raise error.at(node.place(lines[-1]) if lines else Place(node.file)) from None
    if isinstance(result, pa.Table):
        return result
    if not frames.is_frame(result):
        message = f"model() must return a pandas DataFrame, not {type(result).__name__}."
        raise SqlmagicError(message, Place(node.file))
    if not any(result.index.names):  # dbt-core leaves it out too
        result = result.reset_index(drop=True)
    return frames.to_arrow(node.name, result)


class _Session:
    def __init__(self, scope: RunScope) -> None:
        self._scope = scope

    def sql(self, query: str) -> Any:
        return _portable_frame()(frames.to_frame(self._scope.connection().fetch(query)))


class _Config:
    def __init__(self, scope: RunScope) -> None:
        self.get, self.meta_get = scope["config"].get, scope["config"].meta_get

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        """Do nothing, because parsing has already read `dbt.config(...)`."""


class _Dbt:
    def __init__(self, scope: RunScope) -> None:
        self._scope = scope
        self.config = _Config(scope)
        self.this = scope.node.relation
        self.is_incremental = scope.builds_incrementally()

    def ref(self, *args: Any, **kwargs: Any) -> Any:
        return self._read("{{ ref(*given, **named) }}", args, kwargs)

    def source(self, *args: Any) -> Any:
        return self._read("{{ source(*given) }}", args, {})

    def _read(self, call: str, given: Any, named: Any) -> Any:
        """Read a parent through SQL, so that ephemeral, inlined and deferred parents all work."""
        scope = self._scope
        reader = replace(scope.node, file=scope.node.name, raw_code=f"select * from {call}")
        try:
            compiled = compile_node(
                scope.runtime,
                reader,
                scope.connection,
                scope.compile_options,
                {"given": given, "named": named},
            )
        except SqlmagicError as error:
            raise error.changed(places=error.places[:-1]) from None  # the last is in `reader`
        return _Session(scope).sql(compiled.query)


@functools.cache
def _portable_frame() -> Any:
    import pandas as pd

    class Frame(pd.DataFrame):
        """Under dbt-core, a ref is the warehouse's own object. Models call these to get pandas."""

        def df(self) -> pd.DataFrame:
            return pd.DataFrame(self)

        to_df = to_pandas = toPandas = df  # noqa: N815

    return Frame
