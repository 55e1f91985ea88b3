"""What one kernel, script or shell command knows of the files that it has worked on."""

import builtins
from dataclasses import dataclass, field
from pathlib import Path

# The version of each file that this kernel last loaded or saved.
Seen = dict[Path, str]


@dataclass
class Author:
    seen: Seen
    # In a notebook, any command may be an old cell that Run All has come to.
    in_notebook: bool = field(default_factory=lambda: hasattr(builtins, "__IPYTHON__"))
    # By name: True after a write, and False after an old cell that was passed over.
    wrote: dict[str, bool] = field(default_factory=dict)
    # The names of the files that its own `undo` removed.
    removed: set[str] = field(default_factory=set)

    def may_undo(self, name: str) -> bool:
        """An `undo` that follows no write of this kernel is taken for an old cell."""
        return self.wrote.get(name, not self.in_notebook)

    def start_over(self) -> None:
        """For when the project is opened again, as at the top of a Run All."""
        self.wrote.clear()
        self.removed.clear()
