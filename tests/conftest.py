import os

import pytest

from tests.support.postgres import Cluster
from tests.support.site import Site


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, tmp_path_factory):
    """Nothing of the developer's own dbt set-up, and nothing that goes online."""
    for name in [name for name in os.environ if name.startswith("DBT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path_factory.getbasetemp()))
    monkeypatch.setenv("DO_NOT_TRACK", "1")


@pytest.fixture(scope="session")
def cluster():
    with Cluster() as running:
        yield running


@pytest.fixture
def duck(tmp_path):
    """A project on DuckDB, for what does not depend on the warehouse."""
    site = Site(tmp_path / "shop")
    with site.project:
        yield site


@pytest.fixture
def postgres(tmp_path, cluster):
    site = Site(tmp_path / "shop", cluster)
    with site.project:
        yield site
    cluster.drop_database(site.database)


@pytest.fixture(params=["duckdb", "postgres"])
def site(request):
    """A project on each warehouse in turn."""
    return request.getfixturevalue("duck" if request.param == "duckdb" else "postgres")
