"""The ways to build a node. Each looks at the warehouse and sends statements through a `Build`."""

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import ExitStack
from typing import Any, ClassVar

from sqlmagic_models.compilation.compiler import Compiled
from sqlmagic_models.compilation.run_scope import RunScope
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.nodes import Node
from sqlmagic_models.core.relations import Relation
from sqlmagic_models.execution.materializations import incremental, seed, snapshot, view_and_table
from sqlmagic_models.execution.materializations.build import Build, BuildResult

# Each function takes the `build_class` of the `Builder` that lists it.
type Materializations = Mapping[str, Callable[[Any], BuildResult]]


def _no_materialized_view(build: Build) -> BuildResult:
    raise SqlmagicError("This warehouse has no materialized views.", hint="Use a table.")


class Builder:
    """A warehouse's way of building. The default one relies on transactions that cover DDL."""

    build_class: type[Build] = Build
    materializations: ClassVar[Materializations] = {
        "view": view_and_table.view,
        "table": view_and_table.table,
        "incremental": incremental.materialize,
        "materialized_view": _no_materialized_view,
        "seed": seed.materialize,
        "snapshot": snapshot.materialize,
    }
    # The variables that a model's SQL may use, and that have a value only while it is built.
    run_variables: Collection[str] = ()

    def idle_configs(self, node: Node, kind: str) -> Iterable[str]:
        """The configs that have no effect here. They do not change the rows, so they only warn."""
        return ("unlogged", "partitioned_by", "sorted_by")

    def query_to_check(self, compiled: Compiled) -> str:
        """The model's query, with something in the place of each of the `run_variables`."""
        return compiled.query


def builder_of(scope: RunScope) -> Builder:
    return scope.plugin.version_of(Builder)()


def new_build(
    compiled: Compiled,
    existing: Relation | None,
    rebuilt_later: Callable[[Relation], bool] = lambda _: False,
) -> Build:
    kind = builder_of(compiled.scope).build_class
    return kind(compiled, compiled.scope.connection(), existing, rebuilt_later, ExitStack())
