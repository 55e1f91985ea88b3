import pytest

from tests.support.browser import chromium


@pytest.fixture(scope="module")
def browser():
    """For a module only: while Playwright runs, nothing else can start an event loop."""
    with chromium() as running:
        yield running
