"""Runs a test's code in a process of its own, which may be capped, killed or starved of disk."""

import json
import subprocess
import sys
import textwrap

_OPENING = """\
import json, os, resource, sys
from sqlmagic_models import Project, SqlmagicError

root, given = sys.argv[1], json.load(sys.stdin)

def outcome(call, *args, **options):
    try:
        call(*args, **options)
    except SqlmagicError as error:
        return str(error)
    return "ok"

def tell(value):
    print(json.dumps(value), flush=True)
"""


def apart(root, code, given=None, **options):
    """Gives each value that `code` passed to `tell`."""
    command = [sys.executable, "-c", _OPENING + textwrap.dedent(code), str(root)]
    done = subprocess.run(
        command, input=json.dumps(given), capture_output=True, text=True, **options
    )
    assert done.returncode == 0, f"{done.stdout[-500:]}\n{done.stderr[-2000:]}"
    return [json.loads(line) for line in done.stdout.splitlines()]
