"""Views, tables, copies and seeds: one job each."""

from sqlmagic_models.dialects import layouts
from sqlmagic_models.dialects.bigquery import BigQueryColumn
from sqlmagic_models.errors import SqlmagicError
from sqlmagic_models.execution.materializations.bigquery import contracts
from sqlmagic_models.execution.materializations.bigquery.build import BigQueryBuild
from sqlmagic_models.execution.materializations.build import Outcome
from sqlmagic_models.execution.materializations.seed import seed_to_load
from sqlmagic_models.parsing.configs import as_list
from sqlmagic_models.relations import TABLE, VIEW


def view(build: BigQueryBuild) -> Outcome:
    contracts.check(build, build.compiled.query)
    build.define(VIEW, "get_create_view_as_sql", build.compiled.query)
    for dataset in as_list(build.config.get("grant_access_to")):
        build.scope.call("grant_access_to", build.node.relation, "view", None, dataset)
    return Outcome("view")


def table(build: BigQueryBuild, query: str | None = None) -> Outcome:
    query = contracts.contracted(build, query or build.compiled.query)
    with build.replacing(TABLE) as relation:
        response = build.run_macro("get_create_table_as_sql", False, relation, query)
    contracts.add_keys(build)
    return Outcome("table", response.rows_affected)


def copy(build: BigQueryBuild) -> Outcome:
    """The tables that the model names, one under another, by a free copy job."""
    if not (sources := list(map(build.scope.relation_of, build.node.references))):
        raise SqlmagicError("A copy needs a ref() or a source() to copy.")
    manner = build.config.get("copy_materialization") or "table"
    build.scope["adapter"].copy_table(sources, build.node.relation, manner)
    return Outcome("copy")


def seed(build: BigQueryBuild) -> Outcome:
    read = seed_to_load(build.scope)
    columns = list(map(BigQueryColumn.from_description, read.names, read.types, strict=False))
    options = layouts.options(build.config, TABLE)
    with build.replacing(TABLE) as relation:
        build.bigquery.load_table(relation, columns, read.rows, build.config.get("kms_key_name"))
    if options:
        build.run(f"alter table {build.node.relation} set {layouts.options_clause(options)}")
    return Outcome("seed", read.rows.num_rows)
