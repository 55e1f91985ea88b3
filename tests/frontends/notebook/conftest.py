import pytest

from tests.support.kernel import Kernel


@pytest.fixture(scope="session")
def shared_kernel(tmp_path_factory):
    """It works in a folder of its own, so every project lies elsewhere."""
    with Kernel(tmp_path_factory.mktemp("notebooks")) as kernel:
        yield kernel


@pytest.fixture
def kernel(shared_kernel, duck):
    """A kernel that has opened `duck`."""
    shared_kernel.run(f"%dbt use '{duck.root}'")
    return shared_kernel
