"""dbt's adapter suite on our engine. dbt's own adapter stays, to look at the database."""

import inspect
import os
import shutil
from contextlib import closing
from fnmatch import fnmatchcase
from pathlib import Path
from types import SimpleNamespace

import pytest
from dbt.parser.manifest import ManifestLoader
from dbt.tests import util
from dbt_common.behavior_flags import BehaviorFlagRendered
from freezegun import freeze_time

from tests.adapter_suite import driver
from tests.adapter_suite.cases import EXPECTED_FAILURES, FAILED_BY_DBT, LEFT_OUT

FIXTURES = "dbt.tests.fixtures.project"
pytest_plugins = [FIXTURES]

GRANTEES = {f"DBT_TEST_USER_{number}": f"grantee_{number}" for number in (1, 2, 3)}
PASSWORD = "only-for-this-cluster"


def pytest_addoption(parser):
    parser.addoption("--reference", action="store_true", help="Run the cases on dbt-core itself.")


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "ignore:Class-scoped fixtures defined as instance")
    # Before collection, since the suite's modules import these by name.
    if not config.getoption("reference"):
        util.run_dbt = driver.run_dbt
        util.run_dbt_and_capture = driver.run_dbt_and_capture
        util.get_manifest = driver.get_manifest
        # The original sets the clock by patching a class of dbt-core.
        util.patch_microbatch_end_time = lambda now: freeze_time(now, tick=True)


def pytest_collection_modifyitems(config, items):
    if config.getoption("reference"):
        left_out, failing = LEFT_OUT, FAILED_BY_DBT
    else:
        left_out, failing = LEFT_OUT | FAILED_BY_DBT, EXPECTED_FAILURES
    items[:] = [item for item in items if not _reason(item, left_out)]
    for item in items:
        if reason := _reason(item, failing):
            item.add_marker(pytest.mark.xfail(reason=reason, strict=True))


def _reason(item, table):
    case = item.nodeid.partition("::Test_")[2]
    for reason, patterns in table.items():
        if any(fnmatchcase(case, p if "::" in p else f"{p}::*") for p in patterns):
            return reason
    return None


@pytest.fixture(scope="session", autouse=True)
def _own_environment(tmp_path_factory):
    """Once for all cases, since the suite's fixtures set DBT_ variables for a whole class."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("DBT_")]:
            patch.delenv(name)
        home = str(tmp_path_factory.getbasetemp())
        for name, value in (GRANTEES | {"HOME": home, "DO_NOT_TRACK": "1"}).items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="session", autouse=True)
def _quick_observer():
    """Spares dbt's adapter two slow steps that it would repeat for each class."""
    load, loaded = ManifestLoader.load_macros, []

    def load_once(*args, **kwargs):
        if not loaded:
            loaded.append(load(*args, **kwargs))
        return loaded[0]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(f"{FIXTURES}.ManifestLoader", SimpleNamespace(load_macros=load_once))
        # It walks the stack to label each flag, in a list that grows with every adapter made.
        patch.setattr(BehaviorFlagRendered, "_default_source", staticmethod(lambda: "dbt"))
        yield


@pytest.fixture(scope="session")
def output(cluster):
    """The suite asserts on the names `root` and `dbt`."""
    with closing(cluster.connect("postgres")) as admin, admin.cursor() as cursor:
        cursor.execute(f"create role root login password '{PASSWORD}'")
        cursor.execute("create database dbt owner root")
        for role in GRANTEES.values():
            cursor.execute(f"create role {role}")
    return cluster.output("dbt") | {"user": "root", "password": PASSWORD}


@pytest.fixture(scope="class")
def dbt_profile_target(output):
    return dict(output)


@pytest.fixture(scope="class")
def suite_file(request):
    """Where the class comes from. Its data files lie beside it."""
    return Path(inspect.getfile(request.cls.__bases__[-1]))


@pytest.fixture(scope="class")
def unique_schema(prefix, suite_file):
    """With fewer digits than the suite's, which one case doubles past Postgres's 63 bytes."""
    return f"test{prefix[-10:]}_{suite_file.stem[:24]}"


@pytest.fixture(scope="class")
def logs_dir(tmp_path_factory):
    return str(tmp_path_factory.mktemp("logs"))


@pytest.fixture(scope="class")
def test_data_dir(suite_file, tmp_path_factory):
    """A copy, since some cases write here."""
    copy = tmp_path_factory.mktemp("suite") / "data"
    if suite_file.with_name("data").is_dir():
        shutil.copytree(suite_file.with_name("data"), copy)
    return copy


@pytest.fixture(scope="class")
def project(project, suite_file):
    project.test_dir = suite_file.parent
    return project
