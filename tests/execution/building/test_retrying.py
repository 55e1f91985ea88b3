"""`retry` builds what the last command would have, where it would have."""

from decimal import Decimal

import pytest

from sqlmagic_models import Project
from tests.execution.building.support import failure, table


@pytest.fixture
def gated(duck):
    """Its model fails until the table `gate` exists."""
    outputs = {"dev": duck.output, "prod": duck.output | {"schema": "prod"}}
    duck.write({"profiles.yml": {"shop": {"target": "dev", "outputs": outputs}}})
    duck.models(m=table("select $${{ [var('v', 0)] }}$$ as v from gate"))
    return duck


def fail(site, project, **options):
    failure(project.run, **options)
    site.sql("create table gate as select 1 as id")


def test_the_target_that_was_the_default_is_kept(gated):
    fail(gated, gated.project, full_refresh=True)
    with Project(gated.root, target="prod") as other:
        other.retry()
    assert set(gated.relations()) == {"main.gate", "main.m"}


@pytest.mark.parametrize(("given", "used"), [({}, "[2]"), ({"v": 3}, "[3]")])
def test_the_commands_vars_beat_the_projects(gated, given, used):
    with Project(gated.root, vars={"v": 1}) as project:
        fail(gated, project, vars={"v": 2})
        project.retry(vars=given)
    assert gated.rows("m") == [(used,)]


def test_vars_keep_their_types(gated):
    fail(gated, gated.project, vars="{v: {1: 2024-01-02}}")
    gated.project.retry()
    assert gated.rows("m") == [("[{1: datetime.date(2024, 1, 2)}]",)]


@pytest.mark.parametrize("value", ["made-up-salt", Decimal("1.5")])
def test_a_var_that_was_not_kept_must_be_given_again(gated, monkeypatch, value):
    monkeypatch.setenv("DBT_ENV_SECRET_SALT", "made-up-salt")
    fail(gated, gated.project, vars={"v": value})
    assert "Give it again" in failure(gated.project.retry)
    assert "made-up-salt" not in (gated.root / "target/run_results.json").read_text()
    with Project(gated.root, vars={"v": value}) as project:
        project.retry()
    assert gated.rows("m") == [(repr([value]),)]


@pytest.mark.parametrize("secret", [987654321, 'say "hunter2"\\'])
def test_a_secret_that_json_spells_otherwise_is_neither_kept_nor_retried(
    gated, monkeypatch, secret
):
    monkeypatch.setenv("DBT_ENV_SECRET_X", str(secret))
    gated.models(m=table("select id from gate"))
    fail(gated, gated.project, vars={"v": secret})
    assert "Give it again" in failure(gated.project.retry)
    recorded = (gated.root / "target/run_results.json").read_text()
    assert "987654321" not in recorded and "hunter2" not in recorded
