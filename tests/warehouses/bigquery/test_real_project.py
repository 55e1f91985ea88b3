"""The opt-in suite deletes datasets, so its guard is tried here, on the emulator."""

import pytest

from tests.support.bigquery.service import RealProject


def test_a_project_that_has_a_dataset_is_refused_and_left_alone(emulator, monkeypatch):
    monkeypatch.setenv("BIGQUERY_KEYFILE", "unused.json")
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)
    project = emulator.create_database()
    client, real = emulator.client(project), RealProject(project)
    client.create_dataset("precious")
    monkeypatch.setattr(real, "client", lambda _: client)
    with pytest.raises(RuntimeError, match="is not empty: it has main, precious"):
        real.create_database()
    with pytest.raises(AssertionError):
        real.drop_database(project)
    assert client.get_dataset("precious")
    emulator.drop_database(project)
