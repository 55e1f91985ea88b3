"""What an earlier release stored opens whole, and what a later one stored is left alone.

format_1/ is a made-up project as the first release left it, with `.sqlmagic` renamed to `state`.
Never write it again: a new format adds a sample of its own.
"""

import shutil
from pathlib import Path

import duckdb
import pandas as pd
import pytest

from sqlmagic_models import Project, SqlmagicError


@pytest.fixture
def project(tmp_path):
    root = shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "shop")
    (root / "state").rename(root / ".sqlmagic")
    with duckdb.connect(root / "shop.duckdb") as connection:
        connection.execute(
            "create table numbers as from (values (1::bigint), (2)) t(n);"
            " create view promoted as select n from numbers;"
            " create view new_name as select 1 as id; create table orders as select 4 as n"
        )
    with Project(root) as opened:
        yield opened


def test_its_history_is_listed_and_undone(project):
    history = project.history("orders")
    assert list(history["version"]) == [
        "2335abd987ce",
        "802555d852ca",
        "0d92dd9f0d39",
        "dd6f6cf223cd",
    ]
    project.undo("orders")
    assert "Version 1." in project.load("orders") and "twice(1)" in project.load("orders")
    project.undo("gone")
    assert project.load("gone") == "select 'gone' as word\n"
    assert (project.root / ".sqlmagic/format").read_text() == "1\n"


def test_the_guard_knows_what_it_saved_moved_and_promoted(project):
    project.model("old_name", "select 1 as id\n")
    assert not (project.root / "models/old_name.sql").exists()
    project.model("new_name", "select 3 as id\n")
    assert project.load("new_name") == "select 3 as id\n"
    project.query("select n from numbers", {"numbers": pd.DataFrame({"n": [5]})}, out="promoted")
    project.promote("promoted")
    assert (project.root / "seeds/numbers.csv").read_text() == "n\n5\n"


def test_it_knows_what_was_built(project):
    status = project.status()
    assert list(zip(status["name"], status["why"], strict=True)) == [
        ("orders", "parent new_name changed")
    ]
    (project.root / "seeds/numbers.csv").write_text("n\n3\n")
    assert set(project.status()["name"]) == {"orders", "numbers", "promoted"}


@pytest.mark.parametrize("written", ["2\n", "one"])
def test_a_later_format_is_refused_and_untouched(project, written):
    def contents():
        files = (
            path for name in (".sqlmagic", "models") for path in (project.root / name).rglob("*")
        )
        return {path: path.is_file() and path.read_bytes() for path in files}

    (project.root / ".sqlmagic/format").write_text(written)
    before = contents()
    for verb, *arguments in (
        *(["model", "new", "select 1"], ["undo", "orders"], ["history", "orders"]),
        *(["load", "orders"], ["mv", "orders", "other"], ["status"], ["build"]),
    ):
        with pytest.raises(SqlmagicError, match=r"reads up to format 1(.|\n)*Upgrade"):
            getattr(project, verb)(*arguments)
    assert "orders" in set(project.ls()["name"])
    assert contents() == before
