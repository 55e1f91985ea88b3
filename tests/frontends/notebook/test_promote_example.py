"""From a DataFrame to a project in a real kernel, where Run All stays harmless."""

import nbformat

from tests.support.kernel import Kernel
from tests.support.manual import ROOT

NOTEBOOK = nbformat.read(ROOT / "example_notebooks/promote.ipynb", 4)
CELLS = [cell for cell in NOTEBOOK.cells if cell.cell_type == "code"]
TOP_PAGES = """\
%%model wikipedia/top_pages
---
description: The twenty most read pages of each day.
columns:
  - name: page
    data_tests: [not_null]
---
{{ config(materialized='table') }}
select * from {{ ref('daily') }}
qualify row_number() over (partition by day order by views desc) <= 20"""
ANALYSIS = [
    "%dbt init wiki",
    "%%dbt -o daily\nselect page, day, sum(views) as views from views_df group by 1, 2",
    "%dbt promote daily --to wikipedia",
    TOP_PAGES,
    "%dbt run wikipedia",
    "top = %dbt ref top_pages",
    "%dbt test wikipedia --no-raise\nbad = %dbt failures top_pages",
]


def files(project):
    found = (path for top in ("models", "seeds") for path in (project / top).rglob("*.*"))
    return {path.relative_to(project).as_posix(): path.read_text() for path in found}


def test_the_example_twice_in_one_kernel_and_again_in_a_new_one(tmp_path):
    assert len(CELLS) <= 8 and not any(cell.outputs or cell.execution_count for cell in CELLS)

    def run_all(kernel):
        shown = [kernel.run(cell.source).text for cell in CELLS]
        return shown[-1], files(tmp_path / "bakery")

    with Kernel(tmp_path, load=False) as kernel:
        diff, first = run_all(kernel)
        assert "7540" in diff and "6760" in diff
        assert "accepted_values" in first["models/shops/schema.yml"]
        assert run_all(kernel)[1] == first
        kernel.restart()
        assert run_all(kernel)[1] == first


def test_a_whole_analysis_twice_with_a_frame_that_changes(shared_kernel, tmp_path):
    kernel = shared_kernel
    for views in (5, 6):
        columns = {"page": ["a", "a", None], "day": [1, 1, 1], "views": [views, 1, 2]}
        kernel.run(f"import pandas as pd\nviews_df = pd.DataFrame({columns})")
        for cell in ANALYSIS:
            shown = kernel.run(cell.replace("init wiki", f"init '{tmp_path / 'wiki'}'"))
            assert "Warning" not in shown.text
        assert kernel.value("sorted(top.views.tolist())") == [2, views + 1]
        assert kernel.value("bad.views.tolist()") == [2]
    assert kernel.run("%model top_pages").next_input == TOP_PAGES.replace("wikipedia/", "")
