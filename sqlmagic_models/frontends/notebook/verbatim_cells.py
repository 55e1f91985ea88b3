"""Keeps IPython from tidying the text of our cells as if it were Python.

IPython empties lines that hold only spaces, and removes prompts such as `>>>`. In a string or a
seed, that would change the rows.
"""

import itertools
import re
from typing import Any

from IPython.core.inputtransformer2 import cell_magic, leading_empty_lines

_OUR_MAGIC = re.compile(r"%%(model|dbt)\s")


def keep_cells_verbatim(shell: Any) -> None:
    steps = shell.input_transformers_cleanup
    steps[:] = [_as_call, *(step for step in steps if getattr(step, "__module__", "") != __name__)]


def _as_call(lines: list[str]) -> list[str]:
    """Takes IPython's last step first, after which the cell's text is inside a string."""
    cell = leading_empty_lines(lines)
    magics = itertools.takewhile(lambda line: line.startswith("%%"), cell)  # such as `%%time`
    return list(cell_magic(cell)) if any(map(_OUR_MAGIC.match, magics)) else lines


# With this, IPython leaves the step out when it asks whether a cell in a terminal is complete.
vars(_as_call)["has_side_effects"] = True
