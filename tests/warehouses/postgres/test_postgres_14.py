"""A server from before `merge`."""

import pytest

from tests.execution.building.support import failure
from tests.support.postgres import Cluster

MODEL = """
{{{{ config(materialized='incremental', unique_key='id', incremental_strategy='{}') }}}}
select 1 as id, {} as n
"""


@pytest.fixture(scope="module")
def cluster():
    with Cluster(14) as running:
        yield running


def test_merge_is_refused_and_the_strategy_that_it_names_works(postgres):
    postgres.models(m=MODEL.format("delete+insert", 1))
    postgres.project.run()
    postgres.models(m=MODEL.format("merge", 2))
    message = failure(postgres.project.run)
    assert "`merge` needs Postgres 15 or later, and this server is Postgres 14." in message
    assert "delete+insert" in message and postgres.rows("m") == [(1, 1)]
    postgres.models(m=MODEL.format("delete+insert", 2))
    postgres.project.run()
    assert postgres.rows("m") == [(1, 2)]
