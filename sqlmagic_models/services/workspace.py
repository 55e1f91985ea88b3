"""What lasts between the commands on one project: its cache, its connections, its last results."""

import copy
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from sqlmagic_models.adapters.interrupts import uninterrupted
from sqlmagic_models.adapters.registry import open_warehouse, plugin_of
from sqlmagic_models.adapters.warehouse import Warehouse
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.memo import same
from sqlmagic_models.core.results import NodeResult
from sqlmagic_models.core.target import Target
from sqlmagic_models.execution.manifest_json import Encoded
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.profiles import PROFILES_FILE, PROJECT_FILE, current_target
from sqlmagic_models.parsing.stored_cache import StoredCache
from sqlmagic_models.services.authoring.author import Author, Seen
from sqlmagic_models.services.authoring.named_queries import Queries
from sqlmagic_models.state.tested_runs import TestedRun

# Storing the cache slows the commands that follow at once, as those of Run All do.
_STORING_PAUSE = 60
_TESTED_RUNS_KEPT = 100
_NO_PROJECT = {
    PROJECT_FILE: "{name: scratch, profile: scratch, model-paths: [], seed-paths: [],"
    " test-paths: [], snapshot-paths: [], analysis-paths: [], macro-paths: []}",
    PROFILES_FILE: "scratch: {target: memory, outputs: {memory: {type: duckdb}}}",
}


def find_root(path: str | os.PathLike[str] | None) -> Path | None:
    """The project at `path`, or with none the nearest at or above the working folder."""
    if path is None:
        here = Path.cwd()
        return next((f for f in (here, *here.parents) if (f / PROJECT_FILE).is_file()), None)
    folder = Path(path).expanduser().resolve()
    folder = folder.parent if folder.name == PROJECT_FILE else folder
    if not (folder / PROJECT_FILE).is_file():
        raise SqlmagicError(
            f"There is no {PROJECT_FILE} in {folder}.",
            hint=f"Make a project with: %dbt init {path}",
        )
    return folder


def detached(value: Any) -> Any:
    """A copy that a notebook's later edits do not reach, of all in it that can be copied."""
    try:
        return copy.deepcopy(value)
    except TypeError:  # such as a connection among the vars
        return {k: detached(v) for k, v in value.items()} if isinstance(value, dict) else value


class Workspace:
    def __init__(
        self,
        root: Path | None,
        defaults: Mapping[str, Any],
        seen: Seen,
        queries: Queries | None = None,
    ) -> None:
        """With no `root` there is no project, only an in-memory DuckDB for scratch queries."""
        self.project_root, self.has_project = root, root is not None
        self.inputs = Inputs(root or Path.cwd(), None if root else _NO_PROJECT)
        # Options that hold for every command, unless it gives its own.
        self.defaults = dict(defaults)
        self.author = Author(seen)
        self.queries = {} if queries is None else queries
        self.last_results: list[NodeResult] | None = None
        self.tested: deque[TestedRun] = deque(maxlen=_TESTED_RUNS_KEPT)
        self.lock = threading.RLock()
        # Holds the docs site's server, if one runs.
        self.serving = ExitStack()
        # Each node's JSON from the last manifest.json. Only the artifacts' thread changes it.
        self.encoded: Encoded = {}
        self._stored: StoredCache | None = None
        self._next_storing = 0.0
        self._warehouses: dict[str, Warehouse] = {}
        self._opening: threading.Thread | None = None
        self._writer = ThreadPoolExecutor(1, "sqlmagic-artifacts")
        self._writes: dict[str, Future[None]] = {}

    @property
    def root(self) -> Path:
        return self.inputs.root

    def load_cache(self) -> None:
        """Start from what an earlier process parsed, unless this one has already begun."""
        if self.has_project and self._stored is None:
            self.finish_writes()
            self._stored = StoredCache(self.inputs, self.encoded)
            self._stored.load()

    def store_cache(self) -> None:
        is_due = time.monotonic() >= self._next_storing
        if is_due and self._stored and (save := self._stored.saving()):
            self._next_storing = time.monotonic() + _STORING_PAUSE
            self.write_later("the cache", save)

    def warehouse(self, target: Target) -> Warehouse:
        known = self._warehouses.get(target.name)
        if known is None or not same(known.target, target):
            if self._opening:  # the profile changed just now
                self._opening.join()
            if known:
                known.close()
            known = self._warehouses[target.name] = open_warehouse(target, self.root)
        return known

    def open_early(self) -> None:
        """Connect in the background while the project is parsed, if the warehouse asks for that.

        The command meets any error again, and reports it.
        """

        def connect(warehouse: Warehouse) -> None:
            with suppress(SqlmagicError), warehouse.connection():
                pass

        def start(warehouse: Warehouse) -> None:
            self._opening = threading.Thread(target=connect, args=[warehouse])
            self._opening.start()

        with suppress(SqlmagicError):
            if plugin_of((target := current_target(self.inputs)).type).connects_early:
                uninterrupted(lambda: start(self.warehouse(target)))

    def rest(self) -> None:
        if self._opening:
            self._opening.join()
        for warehouse in self._warehouses.values():
            warehouse.rest()

    def write_later(self, name: str, write: Callable[[], None]) -> None:
        """A write that has not started gives way to a newer one of the same name."""
        if waiting := self._writes.get(name):
            waiting.cancel()
        self._writes[name] = self._writer.submit(write)

    def finish_writes(self, *, wait: bool = True) -> list[str]:
        """Gives a message for each write that failed."""
        finished = [name for name, write in self._writes.items() if wait or write.done()]
        errors = {name: self._writes.pop(name).exception() for name in finished}
        return [f"Could not write {name}: {error}" for name, error in errors.items() if error]

    def close(self) -> None:
        with self.lock:
            self.serving.close()
            self.finish_writes()
            while self._warehouses:
                self._warehouses.popitem()[1].close()
