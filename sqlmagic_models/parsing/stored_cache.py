"""Stores the parse cache on disk for the next process. Deleting it costs only time.

The file is a pickle, and loading a pickle can run code. So it is kept in the user's own cache
folder, where a cloned project cannot put one.
"""

import dataclasses
import operator
import os
import pickle
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, BinaryIO

import platformdirs

from sqlmagic_models.adapters.registry import plugin_of
from sqlmagic_models.core.digests import digest
from sqlmagic_models.core.environment import environment_secrets
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.events import Redactor
from sqlmagic_models.core.memo import Key, MemoDump
from sqlmagic_models.parsing.inputs import (
    Inputs,
    command_argument,
    command_var,
    environment_variable,
    file_text,
    invocation_field,
    metadata_variables,
)
from sqlmagic_models.parsing.profiles import current_target, passwords, profiles_path, public_target
from sqlmagic_models.templating.builtins import builtin_macros
from sqlmagic_models.templating.macro import Macro

# Storing costs more than it saves unless this many calls, and this share of all, have run.
_LEAST_MISSES = 1000
_LEAST_SHARE = 0.05
_KEPT_SECONDS = 30 * 86_400
# These read the environment or the command line, so their values may be secrets not yet on disk.
_GIVEN = frozenset(
    {environment_variable, metadata_variables, command_var, command_argument, invocation_field}
)


class StoredCache:
    def __init__(self, inputs: Inputs, beside: dict[str, Any]) -> None:
        """`beside` holds values derived from the cache, and is stored and loaded along with it."""
        self._inputs = inputs
        self._beside = beside
        self._misses = 0

    def load(self) -> None:
        """Load the stored cache, if it is valid. `inputs` must have its invocation by now."""
        try:
            with self._path().open("rb") as file:
                if not _is_private(os.fstat(file.fileno())) or file.readline() != _release():
                    return
                dump, beside, plugin_code = _Unpickler(file, self._inputs).load()
            if any(_stamp(path) != stamp for path, stamp in plugin_code.items()):
                return
        except Exception:  # The file is missing or damaged, and pickle can then raise anything.
            return
        self._inputs.memo.restore(dump)
        self._beside.update(beside)
        self._misses = self._inputs.memo.misses

    def saving(self) -> Callable[[], None] | None:
        """Return a function that any thread can call to store the cache as it is now.

        Return None if too little has changed, or if the cache may hold a secret.
        """
        inputs, memo = self._inputs, self._inputs.memo
        if memo.misses - self._misses < max(_LEAST_MISSES, len(memo) * _LEAST_SHARE):
            return None
        self._misses = memo.misses
        dump = memo.dump(_is_parsing, [(public_target, inputs), (profiles_path, inputs)])
        if self._holds_a_secret(dump):
            return None
        stored = dump, self._beside, _plugin_stamps(current_target(inputs).type)
        return lambda: self._write(stored)

    def _holds_a_secret(self, dump: MemoDump) -> bool:
        """Whether parsing read more of the profile than `target`, or got a secret another way."""
        inputs = self._inputs
        try:
            secrets = [*environment_secrets(), *passwords(current_target(inputs).settings)]
            profile = {(current_target, inputs), (file_text, inputs, profiles_path(inputs))}
        except SqlmagicError:
            return True
        given = [
            value for key, value in zip(dump.keys, dump.values, strict=True) if key[0] in _GIVEN
        ]
        return (
            not profile.isdisjoint(dump.keys)
            or _mentions(given, Redactor(secrets))
            # The password is not checked here: on a laptop it is often the user's or database's
            # name.
            or _mentions(public_target(inputs), Redactor(environment_secrets()))
        )

    def _write(self, stored: object) -> None:
        # A failure only makes the next process slower, so it is not worth a message.
        with suppress(OSError, pickle.PicklingError, RecursionError):
            path = self._path()
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            for old in path.parent.iterdir():
                if time.time() - old.stat().st_mtime > _KEPT_SECONDS:
                    shutil.rmtree(old) if old.is_dir() else old.unlink()
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                draft = Path(folder, "draft")
                draft.touch(0o600)
                with draft.open("wb") as file:
                    file.write(_release())
                    _Pickler(file, pickle.HIGHEST_PROTOCOL).dump(stored)
                draft.replace(path)

    def _path(self) -> Path:
        folder = (platformdirs.user_cache_path("sqlmagic-models") / "projects").resolve()
        if folder.is_relative_to(self._inputs.root):
            raise PermissionError("The project could have brought this folder with it.")
        return folder / digest(self._inputs.root)


def _mentions(value: Any, redact: Redactor) -> bool:
    if isinstance(value, dict | list | tuple):
        items = value.items() if isinstance(value, dict) else value
        return any(_mentions(item, redact) for item in items)
    return redact(str(value)) != str(value)


def _is_parsing(key: Key) -> bool:
    return key[0] is not current_target and ".parsing." in key[0].__module__


def _is_private(status: os.stat_result) -> bool:
    return sys.platform == "win32" or (status.st_uid == os.getuid() and not status.st_mode & 0o022)


def _release() -> bytes:
    """Return a digest that changes with our code, and with Python, Jinja and PyYAML."""
    return f"{digest(sys.version, _LOADED_CODE)}\n".encode()


def _stamps() -> Iterator[tuple[int, int]]:
    libraries = (spec.origin for spec in map(find_spec, ("jinja2", "yaml")) if spec and spec.origin)
    ours = (
        os.path.join(folder, name)
        for folder, _, names in os.walk(Path(__file__).parents[1])
        for name in names
        if name.endswith(".py")
    )
    return map(_stamp, (*libraries, *sorted(ours)))


def _plugin_stamps(warehouse_type: str) -> dict[str, tuple[int, int]]:
    """A warehouse may come from another package, whose upgrade can change what parsing gives."""
    package = plugin_of(warehouse_type).__module__.partition(".")[0]
    modules = (m for name, m in sys.modules.copy().items() if name.partition(".")[0] == package)
    is_ours = package == __name__.partition(".")[0]
    return {} if is_ours else {m.__file__: _stamp(m.__file__) for m in modules if m.__file__}


def _stamp(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_mtime_ns, status.st_size


# This is computed on import, because a kernel keeps running old code after an upgrade.
_LOADED_CODE = tuple(_stamps())


def _own_inputs() -> Inputs:
    raise AssertionError("`_Unpickler.find_class` replaces this function.")


def _built_in(warehouse_type: str, name: str) -> Macro:
    return builtin_macros(warehouse_type)[name]


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if isinstance(value, tuple):  # Only named tuples reach this method.
            return tuple.__new__, (kind, tuple(value))
        if kind is Inputs:
            return _own_inputs, ()
        if kind is Macro and value.builtin:
            return _built_in, (value.warehouse_type, value.name)
        if isinstance(value, SqlmagicError):
            return kind.__new__, (kind, value.message), vars(value)
        if dataclasses.is_dataclass(kind) and not hasattr(value, "__dict__"):
            return kind, operator.attrgetter(*value.__match_args__)(value)
        return NotImplemented


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: BinaryIO, inputs: Inputs) -> None:
        super().__init__(file)
        self._inputs = inputs

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return (lambda: self._inputs) if found is _own_inputs else found
