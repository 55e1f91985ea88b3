import pytest


@pytest.fixture(scope="session")
def cluster():
    from tests.support.postgres import Cluster

    with Cluster() as running:
        yield running
