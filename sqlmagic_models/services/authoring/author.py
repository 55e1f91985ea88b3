"""What one kernel, script or shell command remembers about the files that it has worked on."""

import builtins
from dataclasses import dataclass, field
from pathlib import Path

# This maps each file to the version that this kernel last loaded or saved.
Seen = dict[Path, str]


@dataclass
class Author:
    seen: Seen
    # In a notebook, any command may come from an old cell that Run All is running again.
    in_notebook: bool = field(default_factory=lambda: hasattr(builtins, "__IPYTHON__"))
    # For each name, this is True after a write, and False after an old cell was skipped.
    wrote: dict[str, bool] = field(default_factory=dict)
    # These are the names of the files that this kernel's own `undo` removed.
    removed: set[str] = field(default_factory=set)

    def may_undo(self, name: str) -> bool:
        """In a notebook, an `undo` that follows no write by this kernel counts as an old cell."""
        return self.wrote.get(name, not self.in_notebook)

    def start_over(self) -> None:
        """Forget this kernel's writes when the project is opened again, as Run All does first."""
        self.wrote.clear()
        self.removed.clear()
