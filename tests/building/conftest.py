import duckdb
import pytest


@pytest.fixture
def duck(duck):
    """With its file held open, as by a notebook's own connection. That halves these tests' time."""
    with duckdb.connect(duck.root / "shop.duckdb"):
        yield duck
