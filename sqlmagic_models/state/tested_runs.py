"""The options with which each test last ran, so that its failing rows can be read with them."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sqlmagic_models.core.storage import locked_state, state_folder, state_path, write_atomically


class TestedRun(NamedTuple):
    invocation_id: str
    # These are the ids and labels of the run's tests, and the labels of the nodes that they test.
    names: Sequence[str]
    options: Mapping[str, Any]
    # With --favor-state, these are the nodes that the run did not defer.
    selected: Sequence[str]

    @property
    def place(self) -> tuple[Any, Any]:
        return self.options.get("profile"), self.options.get("target")


class TestedRuns:
    """The stored runs. They can be deleted safely: `failures` then uses only its own options."""

    def __init__(self, root: Path) -> None:
        self._root, self._path = root, state_path(state_folder(root), "results/tested.json")

    def read(self) -> list[TestedRun]:
        """Return the runs, oldest first."""
        try:
            return [
                TestedRun(str(key), list(map(str, names)), dict(options), list(selected))
                for key, names, options, selected in json.loads(self._path.read_bytes())
            ]
        except OSError, ValueError, TypeError, RecursionError:
            return []

    def add(self, new: TestedRun) -> None:
        """Store a run, and remove its names from earlier runs on the same target.

        This can raise OSError or SqlmagicError.
        """
        superseded = set(new.names)
        with locked_state(self._root):
            earlier = (
                run._replace(names=sorted(set(run.names) - superseded))
                if run.place == new.place
                else run
                for run in self.read()
            )
            kept = [*(run for run in earlier if run.names), new]
            write_atomically(self._path, json.dumps(kept).encode(), durable=False)
