"""The options with which each test last ran, so that its failing rows can be read with them."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sqlmagic_models.core.storage import locked_state, state_folder, state_path, write_atomically


class TestedRun(NamedTuple):
    invocation_id: str
    # The ids and labels of its tests, and the labels of the nodes that they test.
    names: Sequence[str]
    options: Mapping[str, Any]
    # Under --favor-state, the nodes that it did not defer.
    selected: Sequence[str]

    @property
    def place(self) -> tuple[Any, Any]:
        return self.options.get("profile"), self.options.get("target")


class TestedRuns:
    """The record is disposable: without it, `failures` takes only the options that it is given."""

    def __init__(self, root: Path) -> None:
        self._root, self._path = root, state_path(state_folder(root), "results/tested.json")

    def read(self) -> list[TestedRun]:
        """Oldest first."""
        try:
            return [
                TestedRun(str(key), list(map(str, names)), dict(options), list(selected))
                for key, names, options, selected in json.loads(self._path.read_bytes())
            ]
        except OSError, ValueError, TypeError, RecursionError:
            return []

    def add(self, new: TestedRun) -> None:
        """For each target, a name stays only in its last run. Raises OSError or SqlmagicError."""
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
