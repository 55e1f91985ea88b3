"""dbt's macros that shape a build, and whose work our engine does in another way.

A project's override of one could not take effect, so it is an error and not silently ignored.
"""

from sqlmagic_models.templating.builtins import BUILTINS

_NAMES = """
    alter_column_comment alter_relation_add_remove_columns alter_relation_comment apply_grants
    assert_columns_equivalent build_snapshot_staging_table build_snapshot_table
    call_dcl_statements check_for_schema_changes check_schema_exists
    collect_freshness collect_freshness_custom_sql copy_grants create_columns create_csv_table
    create_indexes create_or_replace_clone diff_column_data_types
    get_alter_materialized_view_as_sql get_assert_columns_equivalent get_catalog
    get_catalog_relations get_create_index_sql get_dcl_statement_list get_drop_index_sql
    get_grant_sql get_incremental_microbatch_sql get_revoke_sql get_select_subquery
    get_show_grant_sql get_table_columns_and_constraints get_unit_test_sql
    list_relations_without_caching list_schemas load_csv_rows persist_docs post_snapshot
    process_schema_changes reset_csv_table should_revoke snapshot_merge_sql
    snapshot_staging_table sync_column_schemas
"""
REPLACED = frozenset(_NAMES.split()) - BUILTINS.keys()
