"""Environment variables as a project sees them: the process's own, and those of a `.env` file."""

import io
import os
import re
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from sqlmagic_models.core.errors import Place, SqlmagicError
from sqlmagic_models.core.text_files import decode

SECRET_PREFIX = "DBT_ENV_SECRET"
_MEANT_AS_A_VARIABLE = re.compile(r"\s*(?:export +)?(\w+) *[:=]")
# A secret stays masked for as long as the process lives, because a notebook can show an output long
# after the command that read the `.env` file.
_secrets_from_files: set[str] = set()


@dataclass(frozen=True)
class Environment:
    """The variables of one project. `os.environ` is never changed, so one project's `.env` cannot
    affect another project in the same kernel."""

    dotenv: Path | None = None
    from_dotenv: Mapping[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def nearest(cls, *folders: Path) -> Environment:
        """Load the first `.env` file that is found in one of these folders or above it."""
        paths = (above / ".env" for folder in folders for above in (folder, *folder.parents))
        if (path := next(filter(os.path.isfile, paths), None)) is None:
            return cls()
        values = _read(path)
        _secrets_from_files.update(_secrets_in(values))
        return cls(path, {name: value for name, value in values.items() if name not in os.environ})

    @property
    def variables(self) -> Mapping[str, str]:
        return ChainMap(os.environ, dict(self.from_dotenv))

    def get(self, name: str) -> str | None:
        return os.environ.get(name, self.from_dotenv.get(name))


def environment_secrets() -> list[str]:
    return [*_secrets_in(os.environ), *_secrets_from_files]


def _secrets_in(variables: Mapping[str, str]) -> list[str]:
    return [variables[name] for name in variables if name.startswith(SECRET_PREFIX)]


def _read(path: Path) -> dict[str, str]:
    # `dotenv_values` would let the file's own A win in `${A}`. In dbt, the process's A wins.
    from dotenv.main import DotEnv
    from dotenv.parser import parse_stream

    try:
        text = decode(path.read_bytes(), str(path))
    except OSError as error:
        raise SqlmagicError(f"Cannot read this: {error.strerror}.", Place(str(path))) from None
    # The library only logs a line that it cannot read, and `env_var` would then give its default.
    for line in parse_stream(io.StringIO(text)):
        if line.error and (found := _MEANT_AS_A_VARIABLE.match(line.original.string)):
            place = Place(str(path), line.original.line + found[0].count("\n"))
            hint = "Write it as NAME=value, and close any quote."
            raise SqlmagicError(f"The value of {found[1]} cannot be read.", place, hint=hint)
    values = DotEnv(None, io.StringIO(text), override=False).dict()
    return {name: value for name, value in values.items() if value is not None}
