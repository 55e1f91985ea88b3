"""dbt's macros that shape a build, and whose work our engine does in another way.

A project's override of one could not take effect, so it is an error and not silently ignored.
"""

_NAMES = """
    assert_columns_equivalent build_snapshot_staging_table build_snapshot_table
    call_dcl_statements check_for_schema_changes check_schema_exists create_columns
    create_csv_table create_or_replace_clone diff_column_data_types
    get_alter_materialized_view_as_sql get_assert_columns_equivalent get_catalog
    get_catalog_relations get_dcl_statement_list get_drop_index_sql
    get_incremental_microbatch_sql get_select_subquery get_table_columns_and_constraints
    get_unit_test_sql list_relations_without_caching list_schemas load_csv_rows post_snapshot
    reset_csv_table snapshot_merge_sql snapshot_staging_table sync_column_schemas
"""
REPLACED = frozenset(_NAMES.split())
