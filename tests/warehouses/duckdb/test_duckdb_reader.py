"""A file that is slow to open stays loaded in another process, and nobody can tell but by the time."""

import shutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from decimal import Decimal
from unittest import mock

import duckdb
import pandas as pd
import psutil
import pytest

from sqlmagic_models import SqlmagicError
from sqlmagic_models.warehouses.duckdb import warehouse
from tests.support.kernel import Kernel

WRITER = "import duckdb, os, sys; c = duckdb.connect('shop.duckdb'); c.execute(sys.argv[1]); "


def readers():
    children = psutil.Process().children()
    return [c for c in children if c.status() != "zombie" and "reader_process" in c.cmdline()[-1]]


def opens_here(work):
    """Whether `work` opens the file in this process, and its value."""
    with mock.patch.object(duckdb, "connect", wraps=duckdb.connect) as connect:
        value = work()
    return connect.called, value


def numbers(site):
    return site.project.show("a")["n"].tolist()


def warm_up(site):
    deadline = time.monotonic() + 60
    while opens_here(lambda: numbers(site))[0]:
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def warm(duck, monkeypatch):
    monkeypatch.setattr(warehouse, "_OPENING_BUDGET", -1)
    # It changes between a fixture and its test, and a change of the environment ends the reader.
    monkeypatch.setattr("_pytest.runner._update_current_test_var", lambda *_: None)
    duck.sql("create table raw as select 1 as n")
    duck.models(a="select n from raw order by n")
    warm_up(duck)
    return duck


def elsewhere(site, sql, ending="c.close()"):
    return subprocess.run([sys.executable, "-c", WRITER + ending, sql], cwd=site.root).returncode


def test_another_process_can_write_between_commands_and_its_rows_are_seen(warm):
    for n in (2, 3):
        assert elsewhere(warm, f"update raw set n = {n}") == 0
        assert opens_here(lambda: numbers(warm)) == (False, [n])


def test_rows_that_a_killed_writer_left_in_the_log_are_seen(warm):
    assert elsewhere(warm, "insert into raw values (2)", "os._exit(0)") == 0
    assert (warm.root / "shop.duckdb.wal").exists()
    assert numbers(warm) == [1, 2]


def test_the_notebook_s_own_connection_keeps_its_lock_and_its_rows_are_seen(warm):
    with duckdb.connect(warm.root / "shop.duckdb") as own:
        assert numbers(warm) == [1]
        own.execute("insert into raw values (2)")
        assert numbers(warm) == [1, 2]
        assert elsewhere(warm, "select 1") != 0


def test_a_process_that_holds_the_file_is_named(warm):
    command = [sys.executable, "-c", WRITER + "print(flush=True); input()", "select 1"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=warm.root, **pipes) as holder:
        holder.stdout.readline()
        with pytest.raises(SqlmagicError, match=f"PID {holder.pid}"):
            numbers(warm)
        holder.communicate(b"\n")


def test_a_file_that_is_replaced_or_deleted(warm):
    with duckdb.connect(other := warm.root / "other.duckdb") as connection:
        connection.execute("create table raw as select 7 as n")
    shutil.copystat(warm.root / "shop.duckdb", other)
    other.replace(warm.root / "shop.duckdb")
    assert numbers(warm) == [7]
    (warm.root / "shop.duckdb").unlink()
    with pytest.raises(SqlmagicError, match="raw does not exist"):
        numbers(warm)


def test_values_and_errors_come_back_whole(warm):
    warm.models(b="select 1.10::decimal(20, 2) as d, 2::hugeint as h", c="select 1,\nnope from raw")
    here, frame = opens_here(lambda: warm.project.show("b"))
    assert not here and frame.values.tolist() == [[Decimal("1.10"), 2]]
    with pytest.raises(SqlmagicError, match=r"(?s)nope.*c\.sql, line 2"):
        warm.project.show("c")


def test_what_needs_more_than_reading_works_and_a_preview_still_changes_nothing(warm):
    warm.sql("create sequence ids")
    warm.models(
        b="{% do run_query('select 1') %}{% do run_query('delete from raw') %} select count(*) as n from raw",
        c="select nextval('ids') as n",
    )
    assert warm.project.show("b")["n"].tolist() == [0]
    assert warm.project.show("c")["n"].tolist() == [1]
    frames = {"df": pd.DataFrame({"n": [1, 5]})}
    assert warm.project.query("from df join raw using (n)", frames, limit=9)["n"].tolist() == [1]
    warm.project.run("a")
    assert warm.rows("a") == [(1,)]


def test_cancelling_stops_its_query(warm):
    warm.models(slow="select count(*) from range(1000000000000) where hash(range) = 1")
    [reader], idle = readers(), readers()[0].cpu_times().user
    [engine] = warm.project._workspace._warehouses.values()

    def cancel_once_it_runs():
        while reader.cpu_times().user < idle + 0.3:
            time.sleep(0.02)
        engine.cancel()

    threading.Thread(target=cancel_once_it_runs, daemon=True).start()
    with pytest.raises(SqlmagicError, match="Cancelled"):
        warm.project.show("slow")
    assert not reader.is_running() and numbers(warm) == [1]


def test_it_may_die_and_it_ends_with_the_project(warm):
    readers()[0].kill()
    assert numbers(warm) == [1]
    warm_up(warm)
    warm.project.close()
    assert readers() == []


def test_a_new_environment_variable_is_seen(warm, monkeypatch):
    [before] = readers()
    monkeypatch.setenv("AWS_REGION", "made-up-1")
    warm_up(warm)
    assert not before.is_running() and readers()[0].environ()["AWS_REGION"] == "made-up-1"


def test_it_ends_with_a_kernel_that_is_killed_during_a_query(duck):
    duck.sql("create table raw as select 1 as n")
    duck.models(
        a="from raw", slow="select count(*) from range(1000000000000) where hash(range) = 1"
    )
    with Kernel(duck.root) as kernel:
        kernel.run(f"import {warehouse.__name__} as w; w._OPENING_BUDGET = -1")
        kernel.run("import os; open('pid', 'w').write(str(os.getpid()))")
        owner = psutil.Process(int((duck.root / "pid").read_text()))
        while not any(
            file.path.endswith(".duckdb") for c in owner.children() for file in c.open_files()
        ):
            kernel.run("%dbt show a")
        [reader] = owner.children()
        try:
            idle = reader.cpu_times().user
            kernel.start("%dbt show slow")
            while reader.cpu_times().user < idle + 0.3:
                time.sleep(0.02)
            owner.kill()
            while elsewhere(duck, "update raw set n = 2"):
                assert reader.cpu_times().user < idle + 20
            with suppress(psutil.NoSuchProcess):
                assert reader.status() == "zombie"
        finally:
            with suppress(psutil.NoSuchProcess):
                reader.kill()
