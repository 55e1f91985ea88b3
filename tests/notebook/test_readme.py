import re
from pathlib import Path

from tests.support.kernel import Kernel


def test_the_cells_of_the_readme_run_twice(tmp_path):
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    cells = re.findall(r"^```\n(%.*?)^```", readme, re.MULTILINE | re.DOTALL)
    with Kernel(tmp_path) as kernel:
        for cell in cells * 2:
            kernel.run(cell)
        assert kernel.run("print(top.to_dict('records'))").printed.strip() == str(
            [{"page": "Moon", "views": 120}]
        )
