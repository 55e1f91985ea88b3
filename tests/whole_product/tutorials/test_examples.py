"""The example notebooks for BigQuery and Postgres, which start their own stand-ins."""

import nbformat
import pytest

from tests.support.kernel import Kernel
from tests.support.manual import ROOT


@pytest.mark.parametrize(
    ("name", "stop", "expression", "expected"),
    [
        ("bigquery", "emulator", "daily.groupby('day').size().tolist()", [3, 3, 3]),
        ("postgres", "server", "_.crossings.tolist()", [30, 30, 30]),
    ],
    ids=["on the emulator", "on postgres"],
)
def test_an_example_runs_twice(tmp_path, name, stop, expression, expected):
    notebook = nbformat.read(ROOT / f"example_notebooks/{name}.ipynb", 4)
    start, *cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in (start, *cells))
    with Kernel(tmp_path, env={"PYTHONPATH": str(ROOT)}, load=False) as kernel:
        kernel.run(start.source)
        try:
            for _ in range(2):
                for cell in cells:
                    assert "Warning" not in (said := kernel.run(cell.source).text), said
                assert kernel.value(expression) == expected
        finally:
            kernel.run(f"{stop}.__exit__()")
