"""The statements that make and change relations on BigQuery."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sqlmagic_models.core.relations import (
    MATERIALIZED_VIEW,
    TABLE,
    VIEW,
    Column,
    Relation,
    scratch_name,
)
from sqlmagic_models.sql.sql_text import enclosed
from sqlmagic_models.templating.builtins import merges
from sqlmagic_models.templating.builtins.materializations import built_in
from sqlmagic_models.templating.scope import Scope
from sqlmagic_models.templating.unique_keys import UniqueKey
from sqlmagic_models.warehouses.bigquery import layouts
from sqlmagic_models.warehouses.bigquery.dialect import BIGQUERY
from sqlmagic_models.warehouses.bigquery.layouts import Layout
from sqlmagic_models.warehouses.bigquery.partitions import INGESTION_TIME, Partitioning

materialization_view_bigquery = built_in("view")
materialization_table_bigquery = built_in("table")
materialization_incremental_bigquery = built_in("incremental")
materialization_copy_bigquery = built_in("copy")


def partition_by(scope: Scope, partition_config: Partitioning | None) -> str:
    return partition_config.clause if partition_config else ""


def cluster_by(scope: Scope, raw_cluster_by: str | Sequence[str] | None) -> str:
    return "".join(Layout(None, layouts.clustering_columns(raw_cluster_by)).clauses)


def bigquery_options(scope: Scope, opts: Mapping[str, str]) -> str:
    return layouts.options_clause(opts)


def bigquery_table_options(
    scope: Scope, config: Any, node: Mapping[str, Any], temporary: bool = False
) -> str:
    return layouts.options_clause(scope["adapter"].get_table_options(config, node, temporary))


def bigquery_view_options(scope: Scope, config: Any, node: Mapping[str, Any]) -> str:
    return layouts.options_clause(scope["adapter"].get_view_options(config, node))


def _described(scope: Scope) -> Mapping[str, Any]:
    """Return `model` only if its description is needed, since it is slow to make."""
    node: Mapping[str, Any] = scope["model"] if scope["config"].persist_relation_docs() else {}
    return node


def _header(scope: Scope) -> str:
    """A project's own materialization expects to find the header in the `create` statement."""
    header = not scope["context"].get("header_is_set") and scope["config"].get("sql_header")
    return f"{header}\n" if header else ""


def _create(scope: Scope, kind: str, relation: Relation, *clauses: str) -> str:
    create = f"create or replace {kind.replace('_', ' ')} {relation.render()}"
    return _header(scope) + " ".join(filter(None, (create, *clauses)))


def bigquery__create_table_as(
    scope: Scope, temporary: bool, relation: Relation, compiled_code: str, language: str = "sql"
) -> str:
    """A temporary table is an ordinary one that expires."""
    layout, query = Layout.configured(scope["config"]), enclosed(compiled_code)
    options = scope.call("bigquery_table_options", scope["config"], _described(scope), temporary)
    is_copied = layout.partitioning and layout.partitioning.copy_partitions
    if temporary and (layout.by_ingestion or not is_copied):
        return _create(scope, TABLE, relation, options, f"as {query}")
    contracted = {} if temporary else scope["context"].get("contracted_columns", {})
    if not (partitioning := layout.by_ingestion):
        listed = contracted and f"({', '.join(contracted.values())})"
        return _create(
            scope, TABLE, relation, listed or "", *layout.clauses, options, f"as {query}"
        )
    # Such a table cannot be made from a query, and the field is not one of its columns.
    definitions = contracted or {
        column.name: f"{column.quoted} {column.data_type}"
        for column in scope["adapter"].get_column_schema_from_query(compiled_code)
    }
    kept = {n: d for n, d in definitions.items() if n.lower() != partitioning.field.lower()}
    names = ", ".join(map(BIGQUERY.quote, kept))
    empty = _create(
        scope, TABLE, relation, f"({', '.join(kept.values())})", *layout.clauses, options
    )
    rows = f"select {partitioning.ingestion_time} as sqlmagic_time, {names} from {query}"
    insert = f"insert into {relation.render()} ({INGESTION_TIME}, {names})"
    if scope["adapter"].get_relation(*relation.path.values()) is None:
        return f"{empty};\n{insert} {rows}"
    # The old table is emptied only once the rows are there. The query may even read it.
    stage = scratch_name()
    staging = f"{_header(scope)}create temp table {stage} as {rows}"
    return f"{staging};\n{empty.removeprefix(_header(scope))};\n{insert} select * from {stage}"


def bigquery__create_view_as(scope: Scope, relation: Relation, sql: str) -> str:
    options = scope.call("bigquery_view_options", scope["config"], _described(scope))
    return _create(scope, VIEW, relation, options, f"as {enclosed(sql)}")


def bigquery__get_create_materialized_view_as_sql(
    scope: Scope, relation: Relation, sql: str
) -> str:
    config, description = scope["config"], _described(scope).get("description")
    options = layouts.options_clause(layouts.options(config, MATERIALIZED_VIEW, description))
    clauses = Layout.configured(config).clauses
    return _create(scope, MATERIALIZED_VIEW, relation, *clauses, options, f"as {enclosed(sql)}")


def bigquery__refresh_materialized_view(scope: Scope, relation: Relation) -> str:
    path = f"{relation.database}.{relation.schema}.{relation.identifier}"
    return f"call BQ.REFRESH_MATERIALIZED_VIEW({BIGQUERY.literal(path)})"


def bigquery__create_indexes(scope: Scope, relation: Relation) -> str:
    return str(
        scope["exceptions"].warn(f"{relation.identifier} has indexes, which BigQuery lacks.")
    )


def bigquery__get_drop_sql(scope: Scope, relation: Relation) -> str:
    keyword = "external table" if relation.type == "external" else relation.keyword
    return f"drop {keyword} if exists {relation.render()}"


def bigquery__drop_schema(scope: Scope, relation: Relation) -> str:
    scope["adapter"].execute(f"drop schema if exists {relation.without_identifier()} cascade")
    return ""


def bigquery__make_temp_relation(
    scope: Scope, base_relation: Relation, suffix: str = "__dbt_tmp"
) -> Relation:
    named = scope["dbt"]["default__make_temp_relation"](base_relation, suffix)
    return base_relation.incorporate({"identifier": named.identifier}, type=TABLE)


def bigquery__alter_column_type(
    scope: Scope, relation: Relation, column_name: str, new_column_type: str
) -> str:
    """Most changes of type need the table written anew."""
    column = BIGQUERY.quote(column_name)
    retyped = f"select * replace ({BIGQUERY.cast(column, new_column_type)} as {column})"
    rewrite = scope.call("create_table_as", False, relation, f"{retyped} from {relation.render()}")
    scope["adapter"].execute(rewrite)
    return ""


def bigquery__alter_relation_add_remove_columns(
    scope: Scope,
    relation: Relation,
    add_columns: Iterable[Column] | None = None,
    remove_columns: Iterable[Column] | None = None,
) -> str:
    """One statement for each kind, since a table takes only five changes in ten seconds."""
    additions = (f"add column {c.quoted} {c.data_type}" for c in add_columns or ())
    removals = (f"drop column {column.quoted}" for column in remove_columns or ())
    for changes in filter(None, map(", ".join, (additions, removals))):
        scope["adapter"].execute(f"alter table {relation.render()} {changes}")
    return ""


def bigquery__alter_relation_comment(
    scope: Scope, relation: Relation, relation_comment: str
) -> str:
    scope["adapter"].update_table_description(*relation.path.values(), relation_comment)
    return ""


def bigquery__alter_column_comment(
    scope: Scope, relation: Relation, column_dict: Mapping[str, Mapping[str, Any]]
) -> str:
    if absent := scope["adapter"].update_columns(relation, column_dict):
        scope["exceptions"].warn(
            f"YAML describes columns that {relation.identifier} lacks: {', '.join(absent)}."
        )
    return ""


def bigquery__copy_grants(scope: Scope) -> bool:
    """`create or replace` keeps a relation's grants."""
    return True


def bigquery__apply_grants(
    scope: Scope,
    relation: Relation,
    grant_config: Mapping[str, Sequence[str]] | None,
    should_revoke: bool = True,
) -> str:
    if grant_config:
        scope["adapter"].set_grants(relation, grant_config)
    return ""


def grant_access_to(
    scope: Scope, entity: Any, entity_type: str, role: str | None, grant_target_dict: Any
) -> str:
    scope["adapter"].grant_access_to(entity, entity_type, role, grant_target_dict)
    return ""


def get_partitions_metadata(scope: Scope, table: Relation) -> Any:
    return scope["adapter"].get_partitions_metadata(table)


def bigquery__get_merge_sql(
    scope: Scope,
    target: Relation,
    source: Relation,
    unique_key: merges.Key,
    dest_columns: Sequence[Column],
    incremental_predicates: Sequence[str] | None = None,
) -> str:
    key = UniqueKey(unique_key or (), dest_columns, BIGQUERY)
    rest = dest_columns, incremental_predicates
    if not (unique_key and key.is_plain):
        return merges.default__get_merge_sql(scope, target, source, unique_key, *rest)
    # On bare columns BigQuery takes this for an equality, and can still skip partitions.
    pairs = zip(key.of(merges.TABLE), key.of(merges.BATCH), strict=True)
    same_key = " and ".join(f"({a} = {b} or ({a} is null and {b} is null))" for a, b in pairs)
    return merges.get_merge_on_sql(scope, target, source, same_key, *rest)


def bigquery__get_incremental_default_sql(scope: Scope, arg_dict: Mapping[str, Any]) -> str:
    return str(scope.call("get_incremental_merge_sql", arg_dict))
