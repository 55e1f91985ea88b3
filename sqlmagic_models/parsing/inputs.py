"""Everything from outside that parsing may read, one small observation at a time."""

import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlmagic_models.core.environment import Environment
from sqlmagic_models.core.memo import Memo, observed
from sqlmagic_models.core.run_options import RunOptions
from sqlmagic_models.parsing.files import Files


@dataclass(frozen=True, kw_only=True)
class Invocation(RunOptions):
    """One command as templates and parsing see it: its options, and when and where it runs."""

    environment: Environment = field(default_factory=Environment)
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))


class Inputs:
    """A project's cache, and the world that it is a cache of."""

    def __init__(self, root: Path, standing: Mapping[str, str] | None = None) -> None:
        """`standing` files are laid over the disk for good."""
        self.root = root
        self.memo = Memo()
        self.files = Files(root)
        self.files.overlay.update(standing or {})
        self.invocation = Invocation()

    def begin(self, invocation: Invocation) -> None:
        """See everything as it is now."""
        self.invocation = invocation
        self.files.look_again()
        self.memo.refresh()

    @contextmanager
    def overlay(self, files: Mapping[str, str]) -> Iterator[None]:
        """Parse as if these files were saved."""
        before = self.files.overlay
        try:
            self.files.overlay = {**before, **files}
            self.memo.refresh()
            yield
        finally:
            self.files.overlay = before
            self.begin(self.invocation)


@observed
def file_text(inputs: Inputs, path: str) -> str | None:
    return inputs.files.text(path)


@observed
def file_checksum(inputs: Inputs, path: str) -> str | None:
    return inputs.files.checksum(path)


@observed
def files_below(inputs: Inputs, folder: str) -> tuple[str, ...]:
    return inputs.files.below(folder)


@observed
def folders_in(inputs: Inputs, folder: str) -> tuple[str, ...]:
    return inputs.files.entries(folder).folders


@observed
def environment_variable(inputs: Inputs, name: str) -> str | None:
    return inputs.invocation.environment.get(name)


@observed
def dotenv_variable(inputs: Inputs, name: str) -> str | None:
    return inputs.invocation.environment.from_dotenv.get(name)


def custom_environment(invocation: Invocation) -> dict[str, str]:
    """The variables that users set to have them recorded with a run."""
    prefix = "DBT_ENV_CUSTOM_ENV_"
    variables = invocation.environment.variables
    return {k.removeprefix(prefix): variables[k] for k in variables if k.startswith(prefix)}


@observed
def metadata_variables(inputs: Inputs) -> dict[str, str]:
    return custom_environment(inputs.invocation)


@observed
def home_folder(inputs: Inputs) -> str:
    return os.path.expanduser("~")


@observed
def command_var(inputs: Inputs, name: str) -> tuple[Any, ...]:
    """The value of one of `--vars` in a tuple, which is empty if it was not given."""
    given = inputs.invocation.vars
    return (given[name],) if name in given else ()


@observed
def command_argument(inputs: Inputs, name: str) -> Any:
    return inputs.invocation.arguments.get(name)


@observed
def invocation_field(inputs: Inputs, name: str) -> Any:
    return getattr(inputs.invocation, name)
