"""The project cache on disk, for the next process. Deleting it loses nothing but time.

It is a pickle, so it lies in the user's own cache folder, where no cloned project can put one.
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

from sqlmagic_models.core.digests import digest
from sqlmagic_models.core.environment import environment_secrets
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.events import Redactor
from sqlmagic_models.core.memo import Key, Snapshot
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
from sqlmagic_models.templating.builtins import BUILTINS
from sqlmagic_models.templating.macro import Macro

# Below this much new work, or this share of the whole, storing costs more than it saves.
_LEAST_MISSES = 1000
_LEAST_SHARE = 0.05
_KEPT_SECONDS = 30 * 86_400
# What comes from the environment or the command line, and so is in no file yet.
_GIVEN = frozenset(
    {environment_variable, metadata_variables, command_var, command_argument, invocation_field}
)


class StoredCache:
    def __init__(self, inputs: Inputs, beside: dict[str, Any]) -> None:
        """`beside` holds what was made of the cache's values, and is stored with them."""
        self._inputs = inputs
        self._beside = beside
        self._misses = 0

    def load(self) -> None:
        """Call it once `inputs` has its invocation."""
        try:
            with self._path().open("rb") as file:
                if not _is_private(os.fstat(file.fileno())) or file.readline() != _release():
                    return
                snapshot, beside = _Unpickler(file, self._inputs).load()
        except Exception:  # absent, or damaged, after which pickle may raise anything
            return
        self._inputs.memo.restore(snapshot)
        self._beside.update(beside)
        self._misses = self._inputs.memo.misses

    def saving(self) -> Callable[[], None] | None:
        """What stores the cache as it is now, from any thread, if that is worth doing."""
        inputs, memo = self._inputs, self._inputs.memo
        if memo.misses - self._misses < max(_LEAST_MISSES, len(memo) * _LEAST_SHARE):
            return None
        self._misses = memo.misses
        snapshot = memo.snapshot(_is_parsing, [(public_target, inputs), (profiles_path, inputs)])
        return None if self._holds_a_secret(snapshot) else lambda: self._write(snapshot)

    def _holds_a_secret(self, snapshot: Snapshot) -> bool:
        """Whether more than the target was read of the profile, or a secret came another way."""
        inputs = self._inputs
        try:
            secrets = [*environment_secrets(), *passwords(current_target(inputs).settings)]
            profile = {(current_target, inputs), (file_text, inputs, profiles_path(inputs))}
        except SqlmagicError:
            return True
        given = [
            value
            for key, value in zip(snapshot.keys, snapshot.values, strict=True)
            if key[0] in _GIVEN
        ]
        return (
            not profile.isdisjoint(snapshot.keys)
            or _mentions(given, Redactor(secrets))
            # Not its password, which on a laptop is often the name of the user or the database.
            or _mentions(public_target(inputs), Redactor(environment_secrets()))
        )

    def _write(self, snapshot: Snapshot) -> None:
        # With no cache the next process is only slower, which is no cause for a message.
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
                    _Pickler(file, pickle.HIGHEST_PROTOCOL).dump((snapshot, self._beside))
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
    """Differs after any change to the code that parses, ours or that of Jinja and PyYAML."""
    return f"{digest(sys.version, _LOADED_CODE)}\n".encode()


def _stamps() -> Iterator[tuple[int, int]]:
    libraries = (spec.origin for spec in map(find_spec, ("jinja2", "yaml")) if spec and spec.origin)
    ours = (
        os.path.join(folder, name)
        for folder, _, names in os.walk(Path(__file__).parents[1])
        for name in names
        if name.endswith(".py")
    )
    for status in map(os.stat, (*libraries, *sorted(ours))):
        yield status.st_mtime_ns, status.st_size


# Taken now: a kernel goes on running this code after an upgrade has replaced the files.
_LOADED_CODE = tuple(_stamps())


def _own_inputs() -> Inputs:
    raise AssertionError("The unpickler answers for this.")


def _built_in(name: str) -> Macro:
    return BUILTINS[name]


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if isinstance(value, tuple):  # a named one
            return tuple.__new__, (kind, tuple(value))
        if kind is Inputs:
            return _own_inputs, ()
        if kind is Macro and value.builtin:
            return _built_in, (value.name,)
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
