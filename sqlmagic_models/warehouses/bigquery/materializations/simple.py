"""Views, tables, copies and seeds: one job each."""

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.relations import TABLE, VIEW
from sqlmagic_models.execution.materializations.build import BuildResult
from sqlmagic_models.execution.materializations.seed import seed_to_load
from sqlmagic_models.parsing.configs import as_list
from sqlmagic_models.warehouses.bigquery import layouts
from sqlmagic_models.warehouses.bigquery.dialect import BigQueryColumn
from sqlmagic_models.warehouses.bigquery.materializations import contracts
from sqlmagic_models.warehouses.bigquery.materializations.build import BigQueryBuild


def view(build: BigQueryBuild) -> BuildResult:
    build.refuse_configs("enable_change_history")
    contracts.check(build, build.compiled.query)
    build.define(VIEW, "get_create_view_as_sql", build.compiled.query)
    authorize(build)
    return BuildResult("view")


def authorize(build: BigQueryBuild) -> None:
    """Lets a view or a materialized view read the datasets that its config names."""
    for dataset in as_list(build.config.get("grant_access_to")):
        build.scope.call("grant_access_to", build.node.relation, "view", None, dataset)


def table(build: BigQueryBuild, query: str | None = None) -> BuildResult:
    query = contracts.contracted(build, query or build.compiled.query)
    with build.replacing(TABLE) as relation:
        rows = build.create_table(relation, query)
    contracts.add_keys(build)
    return BuildResult("table", rows)


def copy(build: BigQueryBuild) -> BuildResult:
    """Copy the tables that the model refers to into one table, by a free copy job."""
    if not (sources := list(map(build.scope.relation_of, build.node.references))):
        raise SqlmagicError("A copy needs a ref() or a source() to copy.")
    kind = build.config.get("copy_materialization") or "table"
    build.scope["adapter"].copy_table(sources, build.node.relation, kind)
    _set_options(build)
    return BuildResult("copy")


def seed(build: BigQueryBuild) -> BuildResult:
    read = seed_to_load(build.scope)
    columns = list(map(BigQueryColumn.from_description, read.names, read.types, strict=False))
    with build.replacing(TABLE) as relation:
        build.bigquery.load_table(relation, columns, read.rows, append=False)
    _set_options(build)
    return BuildResult("seed", read.rows.num_rows)


def _set_options(build: BigQueryBuild) -> None:
    """Set the configured options on a table that a load or copy job made."""
    if options := layouts.options(build.config, TABLE):
        build.run(f"alter table {build.node.relation} set {layouts.options_clause(options)}")
