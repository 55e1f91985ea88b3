"""What one node does to its connection never reaches the next, though connections are reused."""

import pytest


@pytest.mark.parametrize(
    "hook",
    [
        "set variable left_over = 1",
        "select 1; set variable left_over = 1",
        "create temp table left_over as select 1",
        "CREATE TEMPORARY VIEW left_over AS SELECT 1",
    ],
)
@pytest.mark.parametrize("in_transaction", [True, False])
def test_a_hook_leaves_nothing_behind_on_duckdb(duck, hook, in_transaction):
    duck.models(
        first=f"{{{{ config(post_hook={ {'sql': hook, 'transaction': in_transaction} }) }}}} select 1",
        second="""{{ config(materialized='table') }} -- {{ ref('first') }}
            select getvariable('left_over') as variable,
                (select count(*) from information_schema.tables where table_name = 'left_over') as n
        """,
    )
    duck.project.run(threads=1)
    assert duck.sql("from second") == [(None, 0)]
