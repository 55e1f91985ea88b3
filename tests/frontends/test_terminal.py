"""`sqlmagic` on a terminal, and in a pipe."""

import contextlib
import os
import pty
import re
import subprocess
import sys

import pytest

COMMAND = [sys.executable, "-m", "sqlmagic_models", "run"]
COLOUR = re.compile(r"\x1b\[(\d+;)*3[1-7]m")


@pytest.fixture
def project(duck):
    duck.models(good="{{ log('[red]as typed[/red]', info=true) }} select 1", bad="select nope")
    return duck.root


def on_a_terminal(folder, *words):
    ours, theirs = pty.openpty()
    env = {"TERM": "xterm", "COLUMNS": "120", "HOME": os.environ["HOME"], "PYTHONUTF8": "1"}
    with subprocess.Popen([*COMMAND, *words], cwd=folder, env=env, stdout=theirs):
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # how Linux ends a terminal
            while more := os.read(ours, 4096):
                shown += more
    os.close(ours)
    return shown.decode()


def test_a_terminal_gets_colour_and_a_bar(project):
    shown = on_a_terminal(project)
    assert "\x1b[32m✓ success" in shown and "\x1b[31m✕ error" in shown
    assert "2/2" in shown and "[red]as typed[/red]" in shown
    assert shown.rindex("\x1b[?25h") > shown.rindex("\x1b[?25l")  # the cursor is back
    assert not COLOUR.search(on_a_terminal(project, "--no-use-colors"))


def test_a_pipe_gets_lines_like_dbt_s(project):
    shown = subprocess.run(COMMAND, cwd=project, capture_output=True, text=True).stdout
    assert re.search(r"^\d of 2 OK model good \.+ \[view in [\d.]+s\]$", shown, re.MULTILINE)
    assert shown.endswith("Done. PASS=1 WARN=0 ERROR=1 SKIP=0 NO-OP=0 TOTAL=2\n")
    assert "\x1b" not in shown
