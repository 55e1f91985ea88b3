"""A Postgres warehouse with no project around it."""

import pytest


@pytest.fixture
def database(cluster):
    return cluster.create_database()


@pytest.fixture
def warehouse(cluster, database):
    with cluster.warehouse(database) as opened:
        yield opened


@pytest.fixture
def db(warehouse):
    with warehouse.connection() as connection:
        yield connection
