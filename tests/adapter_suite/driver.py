"""Stand-ins for the suite's helpers, which drive our command line and read its JSON artifacts."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest
from dbt.adapters.factory import get_adapter_by_type
from dbt.exceptions import ParsingError
from dbt_common.exceptions import CompilationError, DbtDatabaseError

from sqlmagic_models.commands.dispatch import read_line
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.frontends.cli import main


class CommandError(ParsingError, CompilationError, DbtDatabaseError):
    """Exit code 2, by which dbt's own command line reports each of these alike."""

    def __str__(self):
        return self.msg


class Record(dict):
    """A JSON object, whose keys the suite reads as attributes."""

    def __getattr__(self, name):
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"The artifact has no '{name}' among {sorted(self)}") from None


class RunResults(list):
    def __init__(self, artifact, manifest):
        nodes = manifest.nodes | manifest.get("unit_tests", {})
        super().__init__(Record(r, node=nodes.get(r.unique_id)) for r in artifact.results)
        self.results = list(self)
        self.args = artifact.args


def run_dbt(args=None, expect_pass=True):
    return run_dbt_and_capture(args, expect_pass)[0]


def run_dbt_and_capture(args=None, expect_pass=True):
    """Runs in the working folder, which the suite's `project` fixture makes the project's."""
    words = [str(word) for word in args or ["run"]]
    _check_understood(words)
    root = Path.cwd()
    artifact = "catalog" if "docs" in words else "run_results"
    _path(root, artifact).unlink(missing_ok=True)  # an earlier command's must not be read
    with redirect_stdout(io.StringIO()) as stream, redirect_stderr(stream):
        code = main(words)
    output = stream.getvalue()
    print(f"$ sqlmagic {' '.join(words)}\n{output}")

    if "clone" in words:  # these cases go on to use a connection that dbt-core leaves behind
        get_adapter_by_type("postgres").acquire_connection("observer")
    if code == 2:
        raise CommandError(output)
    assert expect_pass is None or (code == 0) == expect_pass, f"Exit code {code}:\n{output}"

    written = _read(root, artifact)
    if written and artifact == "run_results":
        written = RunResults(written, get_manifest(root))
    return written, output


def get_manifest(project_root):
    return _read(project_root, "manifest")


def _check_understood(words):
    """A case that expects an error must not pass merely because we lack one of its options."""
    try:
        read_line(words, "sqlmagic")
    except SqlmagicError as error:
        pytest.fail(f"The command line is not understood: {error}")


def _path(root, artifact):
    return Path(root, "target", f"{artifact}.json")


def _read(root, artifact):
    path = _path(root, artifact)
    return json.loads(path.read_bytes(), object_hook=Record) if path.exists() else None
