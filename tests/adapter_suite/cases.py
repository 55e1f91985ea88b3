"""The cases that do not run, and those that must fail, by reason.

A pattern is a case's name after `Test_`: a class, or `class::case`. It may hold `*` and `?`.
"""

LEFT_OUT = {
    "Connects to a server other than the test cluster": [
        "dbt_debug_*",
        "simple_copy_BaseSimpleCopyUppercase",
    ],
    "Calls or inspects dbt's own adapter, not the engine": [
        "basic_BaseGetCatalogForSingleRelation",
        "basic_BaseValidateConnection",
        "caching_*",
        "catalog_integrations_*",
        "utils_BaseCalculateFreshnessMethod",
        "utils_BaseValidateSqlMethod",
    ],
    "Passes before it runs any command": ["aliases_BaseAliasErrors"],
    "A base for other classes, or for an adapter to complete": [
        "constraints_BaseConstraintsColumnsEqual",
        "constraints_BaseContractSqlHeader",
        "materialized_view_MaterializedViewChanges*",
        "utils_BaseArrayUtils",
        "utils_BaseCurrentTimestamp",
        "utils_BaseDataTypeMacro",
        "utils_BaseUtils",
    ],
    "Listens to dbt-core's event objects, which no command line gives": [
        "functions_*UDF*",
        "functions_ErrorForUnsupportedType",
    ],
    "Reads rows that no artifact holds": ["dbt_show_BaseShowLimit"],
}

# These run only with --reference, which shows that they do fail.
FAILED_BY_DBT = {
    "dbt-postgres does not pass it": [
        "dbt_clone_BaseClonePossible::test_can_clone_true",
        "dbt_clone_BaseCloneSameSourceAndTarget",
        "empty_BaseTestEmptyInlineSourceRef",
        "empty_BaseTestEmptySeedFlag::test_build_empty_with_seed",
        "empty_BaseTestEmptySeedFlag::test_seed_empty_creates_table_with_zero_rows",
        "empty_BaseTestEmptySeedFlag::test_seed_empty_preserves_column_types",
        "empty_MetadataWithEmptyFlag::test_run?alter_column_type?",
        "functions_*JS*",
        "functions_*UDAF*",
        "python_model_*",
        "utils_BaseCurrentTimestampNaive::test_current_timestamp_type",
        "utils_BaseEscapeSingleQuotesBackslash",
    ],
}

EXPECTED_FAILURES = {
    "By design: a full refresh of a seed keeps the views that depend on it": [
        "simple_seed_BaseBasicSeedTests::test_simple_seed_full_refresh_flag",
        "simple_seed_BaseSeedConfigFullRefreshOn",
    ],
    "By design: a query with a LIMIT of its own can be shown": [
        "dbt_show_BaseShowDoesNotHandleDoubleLimit"
    ],
    "Compares the text of dbt's DDL; we add constraints after the table is made": [
        "constraints_BaseConstraintQuotedColumn",
        "constraints_BaseConstraintsRuntimeDdlEnforcement",
        "constraints_BaseIncrementalConstraintsRuntimeDdlEnforcement",
        "constraints_BaseModelConstraintsRuntimeEnforcement",
    ],
    "Compares the text of dbt's DDL, which builds even a new view under another name": [
        "ephemeral_BaseEphemeralMulti",
        "ephemeral_BaseEphemeralNested",
    ],
    "Wants dbt's wording of an error": [
        "basic_BaseIncrementalBadStrategy",
        "constraints_BaseIncrementalConstraintsColumnsEqual::test__constraints_wrong_column_data_types",
        "constraints_BaseTableConstraintsColumnsEqual::test__constraints_wrong_column_data_types",
        "constraints_BaseViewConstraintsColumnsEqual::test__constraints_wrong_column_data_types",
        "dbt_clone_BaseClonePossible",
        "simple_snapshot_BaseSnapshotInvalidColumnNames",
        "store_test_failures_tests_StoreTestFailuresAsExceptions",
    ],
    "Wants dbt's wording of a log line": [
        "materialized_view_MaterializedViewBasic::test_materialized_view_full_refresh"
    ],
    "Wants dbt's warning about documented columns that are missing": [
        "persist_docs_BasePersistDocsColumnMissing::test_missing_column_warning",
        "persist_docs_BasePersistDocsQuotedColumnCaseSensitive",
        "persist_docs_BasePersistDocsQuotedDescriptionNotAppliedOnMismatch",
    ],
    "`functions` resources are not supported": ["functions_CanFindScalarFunctionRelation"],
    "A query that fails while a run hook renders exits with 1, not 2": ["hooks_BaseAfterRunHooks"],
    "`show` cannot use a sql_header that is a WITH clause": ["dbt_show_BaseShowSqlHeader"],
    "The child of a broken ephemeral model is an error, not skipped": [
        "ephemeral_BaseEphemeralErrorHandling"
    ],
    "By design: `*/` in a query comment is defused, and is no error": [
        "query_comment_BaseMacroInvalidQueryComments"
    ],
}
