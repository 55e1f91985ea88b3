"""The example notebook gives its results, and running it all again is harmless."""

import nbformat

from tests.support.kernel import Kernel
from tests.support.manual import ROOT

NOTEBOOK = nbformat.read(ROOT / "example_notebooks/wikipedia.ipynb", 4)
CELLS = [cell for cell in NOTEBOOK.cells if cell.cell_type == "code"]


def run_all(kernel):
    shown = "\n".join(kernel.run(cell.source).text for cell in CELLS)
    assert "Warning" not in shown and "1 fail" in shown
    assert kernel.value("len(seed)") == 56
    assert kernel.value("top.page.value_counts().to_dict()") == {"Jupiter": 6, "Octopus": 1}
    assert kernel.value("bad[['failed_test', 'day', 'page']].astype(str).values.tolist()") == [
        ["no_negative_views", "2024-03-06", "Sourdough"]
    ]
    return shown


def saved_files(folder):
    paths = [*folder.glob("wiki/models/*/*"), *folder.glob("wiki/tests/*")]
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}


def test_run_all_twice_in_one_kernel_and_again_in_a_new_one(tmp_path):
    with Kernel(tmp_path, load=False) as kernel:
        assert "Inlined" in run_all(kernel)
        first = saved_files(tmp_path)
        assert len(first) == 4
        run_all(kernel)
        kernel.restart()
        assert run_all(kernel).count("is unchanged") == 4
    assert saved_files(tmp_path) == first


def test_it_is_stored_without_outputs():
    assert not any(cell.outputs or cell.execution_count for cell in CELLS)
