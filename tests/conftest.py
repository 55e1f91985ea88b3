import os

import pytest

from tests.support.bigquery.service import Emulator, RealProject
from tests.support.postgres import Cluster, PooledCluster
from tests.support.site import Site

_QUICK_FOLDERS = {"commands", "core", "data", "graph", "parsing", "seeds", "sql", "templating"}
_SETTINGS = ("DBT_", "GOOGLE_", "GCLOUD_", "CLOUDSDK_")
_SERVERS = {"cluster", "postgres", "bigquery", "emulator", "kernel", "shared_kernel"}


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, tmp_path_factory):
    """Nothing of the developer's own dbt set-up, and nothing that goes online."""
    for name in [name for name in os.environ if name.startswith(_SETTINGS)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path_factory.getbasetemp()))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("DO_NOT_TRACK", "1")
    monkeypatch.setenv("NO_GCE_CHECK", "true")


@pytest.fixture(scope="session")
def cluster(request):
    kind = PooledCluster if request.config.getoption("--pgbouncer") else Cluster
    with kind(request.config.getoption("--postgres")) as running:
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


@pytest.fixture(scope="session")
def emulator(request):
    if request.config.getoption("--real-bigquery"):
        pytest.skip("This test needs the emulator itself.")
    with Emulator() as running:
        yield running


@pytest.fixture
def bigquery(tmp_path, request):
    from tests.support.bigquery.site import BigQuerySite  # Google's client is slow to import

    real = request.config.getoption("--real-bigquery")
    service = RealProject(real) if real else request.getfixturevalue("emulator")
    site = BigQuerySite(tmp_path / "shop", service)
    with site.project:
        yield site
    service.drop_database(site.database)


def _site_on(request):
    return request.getfixturevalue("duck" if request.param == "duckdb" else request.param)


@pytest.fixture(params=["duckdb", "postgres"])
def site(request):
    """A project on DuckDB, then on Postgres."""
    return _site_on(request)


@pytest.fixture(params=["duckdb", "postgres", "bigquery"])
def any_site(request):
    """A project on each warehouse in turn."""
    return _site_on(request)


def pytest_addoption(parser):
    parser.addoption("--postgres", type=int, metavar="MAJOR", help="Default: the newest installed.")
    parser.addoption("--pgbouncer", action="store_true", help="Reach Postgres through PgBouncer.")
    parser.addoption(
        "--real-bigquery",
        metavar="PROJECT",
        help="Use this empty Google Cloud project in place of the emulator. Its queries are billed.",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "quick: part of `make test-quick`, which starts no server")
    config.addinivalue_line("markers", "not_on_bigquery(reason): a strict expected failure there")


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        given = item.callspec.params.values() if hasattr(item, "callspec") else ()
        named = {value for value in given if isinstance(value, str)}
        if "bigquery" in named and (gap := item.get_closest_marker("not_on_bigquery")):
            item.add_marker(pytest.mark.xfail(reason=gap.args[0], strict=True))
        needs_server = _SERVERS & (named | set(item.fixturenames))
        if item.path.parent.name in _QUICK_FOLDERS and not needs_server:
            item.add_marker(pytest.mark.quick)
