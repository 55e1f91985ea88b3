import collections

import duckdb
import pytest

from tests.support.bigquery.respelling import respelling


@pytest.fixture
def duck(duck):
    """With its file held open, as by a notebook's own connection. That halves these tests' time."""
    with duckdb.connect(duck.root / "shop.duckdb"):
        yield duck


@pytest.fixture
def site(any_site):
    return respelling(any_site)


def pytest_collection_modifyitems(items):
    """The emulator is slow, so it gets only every nth case of a test that asks for that."""
    seen = collections.Counter()

    def is_kept(item):
        mark = item.get_closest_marker("on_bigquery_every")
        if not mark or item.callspec.params["any_site"] != "bigquery":
            return True
        seen[item.function] += 1
        return (seen[item.function] - 1) % mark.args[0] == 0

    items[:] = filter(is_kept, items)


def pytest_configure(config):
    config.addinivalue_line("markers", "on_bigquery_every(n): there, only every nth case runs")
