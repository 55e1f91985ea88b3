"""Views and tables."""

from sqlmagic_models.core.relations import TABLE, VIEW, Relation
from sqlmagic_models.execution.materializations import contracts
from sqlmagic_models.execution.materializations.build import Build, BuildResult


def view(build: Build) -> BuildResult:
    contracts.check(build, build.compiled.query)
    build.define(VIEW, "get_create_view_as_sql", build.compiled.query)
    return BuildResult("view")


def table(build: Build) -> BuildResult:
    with build.replacing(TABLE) as relation:
        rows = create_table(build, relation, build.compiled.query)
    contracts.add_constraints(build)
    return BuildResult("table", rows)


def create_table(build: Build, relation: Relation, query: str) -> int | None:
    if contracts.is_enforced(build):
        return contracts.create_table(build, relation, query)
    return build.create_table(relation, query)
