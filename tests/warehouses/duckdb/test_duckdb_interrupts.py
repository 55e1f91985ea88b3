"""An interrupt at each point where the main thread opens or closes a DuckDB file."""

import inspect
import itertools
import signal
import sys
import threading
from unittest import mock

import psutil
import pytest

from sqlmagic_models.warehouses.duckdb import warehouse
from tests.warehouses.duckdb.test_duckdb_reader import numbers, warm  # noqa: F401 - a fixture

# By qualified name. Whatever these call is watched too.
WATCHED = {
    "Workspace.open_early",
    "Workspace.rest",
    "ThreadPoolExecutor.submit",
    "Warehouse.connection",
    "ReadingConnection._answer",
}


def interrupted_at(point, command):
    """Whether `command` got as far as that point. Python looks for signals only around calls."""
    points, seen, has_signalled = itertools.count(), set(), False

    def watch(frame, event, called):
        nonlocal has_signalled
        place, outer = (frame.f_code, frame.f_lasti, event), frame
        is_ours = "sqlmagic_models" in frame.f_code.co_filename
        is_ours |= frame.f_code.co_qualname in ("Thread.start", "Popen._internal_poll")
        if not is_ours or event not in ("call", "c_return") or place in seen:
            return
        if event == "c_return" and called.__name__ == "__enter__":
            return  # Whether a `with` lets go of its lock here is up to Python itself.
        if event == "call" and frame.f_code.co_flags & inspect.CO_GENERATOR:
            return  # It may be closing as garbage, where Python drops any exception.
        while outer and outer.f_code.co_qualname not in WATCHED:
            outer = outer.f_back
        if outer and (seen.add(place) or next(points) == point):
            has_signalled = True
            sys.setprofile(None)
            signal.raise_signal(signal.SIGINT)

    sys.setprofile(watch)
    try:
        command()
    except KeyboardInterrupt as error:
        return error  # A kernel keeps the last error, and so every frame that it passed through.
    finally:
        sys.setprofile(None)
    assert not has_signalled, "The interrupt was lost."
    return None


def is_open_here(site):
    return any(
        file.path == str(site.root / "shop.duckdb") for file in psutil.Process().open_files()
    )


def sweep(site, command):
    """Gives the points after which the file was still open."""
    left_open = []
    for point in itertools.count():
        threads = set(threading.enumerate())
        if not (kept := interrupted_at(point, command)):
            break
        for thread in set(threading.enumerate()) - threads:
            if not thread.name.startswith("sqlmagic-artifacts"):
                thread.join()
        if is_open_here(site):
            left_open.append(point)
        assert numbers(site) == [1], (point, kept)
        assert not is_open_here(site), (point, kept)
    assert point > 20
    return left_open


@pytest.fixture(autouse=True)
def _debug_on_main_thread(monkeypatch):
    """It then stands for the verbs that ask the warehouse something short with no worker."""
    monkeypatch.setattr(
        "sqlmagic_models.services.project_setup.interruptibly", lambda _, work: work()
    )


@pytest.mark.parametrize("words", [["show", "a"], ["debug"]], ids=["on a worker", "on this thread"])
def test_the_file_is_closed_and_the_next_command_works(duck, monkeypatch, words):
    monkeypatch.setattr(warehouse, "_OPENING_BUDGET", float("inf"))
    duck.models(a="select 1 as n")
    duck.project.run()
    assert sweep(duck, lambda: getattr(duck.project, words[0])(*words[1:])) == []


def test_an_interrupt_during_a_statement_on_the_main_thread_is_an_interrupt(duck):
    duck.models(a="select 1 as n")
    numbers(duck)
    [engine] = duck.project._workspace._warehouses.values()
    with pytest.raises(KeyboardInterrupt), engine.connection() as connection:
        # DuckDB notices a real signal only in some runs. This is what it raises when it does.
        cursor = connection._own_cursor = mock.Mock(wraps=connection._cursor)
        cursor.execute.side_effect = RuntimeError("Query interrupted")
        connection.execute("select 1")
    assert cursor.interrupt.called and cursor.close.called
    engine.rest()
    assert numbers(duck) == [1]


def test_the_next_command_works_with_the_reading_process(warm):  # noqa: F811
    assert sweep(warm, warm.project.debug) == []
