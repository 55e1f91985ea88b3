"""The names that profiles.yml and dbt_project.yml can use, on which the other scopes build."""

import copy
from collections.abc import Callable, Collection
from typing import Any

from jinja2.utils import missing

from sqlmagic_models.core.environment import SECRET_PREFIX
from sqlmagic_models.core.errors import Place, SqlmagicError
from sqlmagic_models.core.events import Level
from sqlmagic_models.core.yaml_text import line_of
from sqlmagic_models.parsing.inputs import (
    Inputs,
    command_argument,
    command_var,
    environment_variable,
    file_text,
    invocation_field,
)
from sqlmagic_models.templating import helpers
from sqlmagic_models.templating.scope import Namespace, Scope
from sqlmagic_models.templating.template import has_jinja, render_value

Keys = tuple[str, ...]

_FLAGS = ("FULL_REFRESH", "STORE_FAILURES", "WHICH", "FAIL_FAST", "EMPTY", "DEBUG", "QUIET")


def place_in_yaml(inputs: Inputs, path: str, keys: Keys) -> Place:
    return Place(path, line_of(file_text(inputs, path) or "", keys))


class Var:
    """dbt's `var`."""

    def __init__(self, read: Callable[[str, Any], Any], find: Callable[[str], Any]) -> None:
        self._read = read
        self._find = find

    def __call__(self, var_name: str, default: Any = missing) -> Any:
        return self._read(var_name, default)

    def has_var(self, var_name: str) -> bool:
        return bool(self._find(var_name))


class SettingsScope(Scope):
    reads_secrets = False

    def __init__(self, inputs: Inputs) -> None:
        super().__init__()
        self.inputs = inputs
        # This records what the templates used, for the node's fingerprint.
        self.uses: dict[str, Any] = {}

    def rendered(self, value: Any, path: str, keys: Keys, keep: Collection[str] = ()) -> Any:
        """Render every string in a YAML value, except those under the keys in `keep`."""
        if isinstance(value, str):
            if "{" not in value and value[-1:] != "\n":
                return value
            try:
                is_prose = keys[-1:] == ("description",) and not has_jinja(value)
                return value if is_prose else render_value(value, self)
            except SqlmagicError as error:
                raise error.at(place_in_yaml(self.inputs, path, keys)) from None
        if isinstance(value, dict):
            return {
                key: item if key in keep else self.rendered(item, path, (*keys, key), keep)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self.rendered(item, path, (*keys, _name(item)), keep) for item in value]
        return value

    def say(self, text: str, level: Level) -> None:
        """Print nothing. Parsing is cached, so its messages would appear only some of the time."""

    def find_var(self, name: str) -> tuple[Any, ...]:
        return command_var(self.inputs, name)

    def missing_var(self, name: str) -> Any:
        hint = f"Pass --vars '{{{name}: ...}}', or give it a default: var('{name}', ...)."
        raise SqlmagicError(f"The var '{name}' is not set.", hint=hint)

    def read_var(self, name: str, default: Any) -> Any:
        self.uses[f"var {name}"] = found = self.find_var(name)
        if found:
            return copy.deepcopy(found[0])  # templates may change what they are given
        return self.missing_var(name) if default is missing else default

    @property
    def jinja_var(self) -> Var:
        return Var(self.read_var, self.find_var)

    def jinja_env_var(self, var: str, default: Any = None) -> Any:
        if var.startswith(SECRET_PREFIX) and not self.reads_secrets:
            raise SqlmagicError(
                f"{var} is a secret: only profiles.yml and packages.yml may read it."
            )
        self.uses[f"env_var {var}"] = value = environment_variable(self.inputs, var)
        if value is None and default is None:
            hint = f"Set it, or give it a default: env_var('{var}', ...)."
            raise SqlmagicError(f"The environment variable {var} is not set.", hint=hint)
        return default if value is None else value

    def jinja_log(self, msg: object, info: bool = False) -> str:
        self.say(str(msg), "info" if info else "debug")
        return ""

    def jinja_print(self, msg: object) -> str:
        self.say(str(msg), "print")
        return ""

    @property
    def jinja_exceptions(self) -> helpers.Exceptions:
        return helpers.Exceptions(lambda text: self.say(text, "warn"))

    @property
    def jinja_invocation_id(self) -> Any:
        return invocation_field(self.inputs, "id")

    @property
    def jinja_run_started_at(self) -> Any:
        return invocation_field(self.inputs, "started_at")

    @property
    def jinja_invocation_args_dict(self) -> dict[str, Any]:
        return copy.deepcopy(dict(invocation_field(self.inputs, "arguments")))

    @property
    def jinja_flags(self) -> Namespace:
        return Namespace(lambda name: command_argument(self.inputs, name.lower()), lambda: _FLAGS)

    @property
    def jinja_modules(self) -> Namespace:
        modules = helpers.modules()

        def find(name: str) -> Any:
            if name == "datetime":  # It can read the clock, so depend on this command's start.
                invocation_field(self.inputs, "started_at")
            return modules.get(name, missing)

        return Namespace(find, modules.keys)


def _name(item: object) -> str:
    return str(item.get("name")) if isinstance(item, dict) else str(item)
