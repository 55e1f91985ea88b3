"""profiles.yml: finds the target that a command runs on."""

import itertools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlmagic_models.adapters.dialect import Dialect
from sqlmagic_models.adapters.registry import find_warehouse, installed_warehouses, plugin_of
from sqlmagic_models.core.errors import Place, SqlmagicError, suggest
from sqlmagic_models.core.memo import memoised
from sqlmagic_models.core.target import Target
from sqlmagic_models.core.yaml_text import load_mapping
from sqlmagic_models.parsing.inputs import (
    Inputs,
    file_text,
    home_folder,
    invocation_field,
)
from sqlmagic_models.parsing.settings_scope import Keys, SettingsScope, place_in_yaml
from sqlmagic_models.templating.template import render_text

PROJECT_FILE = "dbt_project.yml"
PROFILES_FILE = "profiles.yml"

_NEAR_NAMES = ("profiles.yaml", "profile.yml", "profile.yaml")
_SYNONYMS = {"pass": "password", "dbname": "database"}
_SECRET_WORDS = ("pass", "secret", "token", "private_key", "access_key", "keyfile_json")
_SECRET_IN_PATH = re.compile(r"(?:token|password)=([^&\s]+)|://[^:/]*:([^@]+)@")
_LINE_END = re.compile(r"\n|\\n")


class SecretScope(SettingsScope):
    reads_secrets = True


@memoised
def project_yaml(inputs: Inputs, path: str) -> dict[str, Any]:
    text = file_text(inputs, path)
    if text is None:
        raise SqlmagicError(f"There is no {path} in {inputs.root}.")
    return load_mapping(text, path)


@memoised
def profiles_path(inputs: Inputs) -> str:
    if folder := invocation_field(inputs, "profiles_dir"):
        candidates = [os.path.join(folder, PROFILES_FILE)]
    else:
        candidates = [PROFILES_FILE, os.path.join(home_folder(inputs), ".dbt", PROFILES_FILE)]
    for path in candidates:
        if file_text(inputs, path) is not None:
            return path
    looked = " or ".join(os.path.dirname(inputs.root / path) for path in candidates)
    hint = "Write one, or name its folder with --profiles-dir."
    for folder, name in itertools.product(map(os.path.dirname, candidates), _NEAR_NAMES):
        if file_text(inputs, os.path.join(folder, name)) is not None:
            hint = f"There is a {name}: rename it."
    raise SqlmagicError(f"There is no {PROFILES_FILE} in {looked}.", hint=hint)


@memoised
def _profile_name(inputs: Inputs) -> str:
    written = project_yaml(inputs, PROJECT_FILE).get("profile")
    name = invocation_field(inputs, "profile") or SettingsScope(inputs).rendered(
        written, PROJECT_FILE, ("profile",)
    )
    if not name:
        raise SqlmagicError("This project names no `profile`.", Place(PROJECT_FILE))
    return str(name)


@memoised
def current_target(inputs: Inputs) -> Target:
    path, profile_name = profiles_path(inputs), _profile_name(inputs)
    profiles = load_mapping(file_text(inputs, path) or "", path, secret=True)
    profile = _choose(profiles, profile_name, "profile", Place(path))
    written = profile.get("target", "default")
    scope = SecretScope(inputs)
    name = str(
        invocation_field(inputs, "target")
        or scope.rendered(written, path, (profile_name, "target"))
    )
    output = _choose(profile.get("outputs"), name, "target", Place(path))
    keys = (profile_name, "outputs", name)
    settings = {
        _SYNONYMS.get(key, key): _render_field(scope, value, path, (*keys, key))
        for key, value in output.items()
    }
    try:
        return _target(inputs, name, profile_name, settings)
    except SqlmagicError as error:
        raise error.at(place_in_yaml(inputs, path, keys)) from None


def _choose(options: object, name: str, kind: str, place: Place) -> dict[str, Any]:
    options = options if isinstance(options, dict) else {}
    if isinstance(chosen := options.get(name), dict):
        return chosen
    known = [str(option) for option in options if option != "config"]
    hint = suggest(name, known) or f"It has: {', '.join(known) or 'none'}."
    raise SqlmagicError(f"There is no {kind} named '{name}'.", place, hint=hint)


def _render_field(scope: SecretScope, value: Any, path: str, keys: Keys) -> Any:
    try:
        return scope.rendered(value, path, keys)
    except SqlmagicError as error:
        if not _is_secret(keys[-1]) or "env_var(" in error.hint:
            raise
        if "env_var" not in str(value):
            return value  # a password that only looks like Jinja
        raise SqlmagicError(f"The Jinja in `{keys[-1]}` fails.", *error.places) from None


class Profile:
    """Reads a target's fields. Each warehouse has a subclass, which knows its own fields."""

    required: Sequence[str] = ("database", "schema")
    # Templates can read these in `target`, besides its name, type, database, schema and threads.
    public: Sequence[str] = ()

    def __init__(self, inputs: Inputs, target_name: str) -> None:
        self.inputs = inputs
        self.target_name = target_name

    def completed(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Check the fields and add their defaults. The result has `database` and `schema`."""
        return settings

    def public_values(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        return {field: settings.get(field) for field in self.public}

    def sign_in_from_dotenv(self, settings: Mapping[str, Any]) -> dict[str, str]:
        """Fields for the variables in `.env` that the driver would look for only in the process."""
        return {}


def _target(inputs: Inputs, name: str, profile_name: str, settings: dict[str, Any]) -> Target:
    kind = str(settings.get("type"))
    if not find_warehouse(kind):
        hint = f"The supported types are {', '.join(sorted(installed_warehouses()))}."
        raise SqlmagicError(f"The target '{name}' has the unsupported type '{kind}'.", hint=hint)
    profile = plugin_of(kind).version_of(Profile)(inputs, name)
    if absent := [field for field in profile.required if settings.get(field) is None]:
        raise SqlmagicError(f"The target '{name}' needs `{absent[0]}`.")
    settings = profile.completed(settings)
    threads = whole_number(settings, "threads", 1)
    database, schema = str(settings["database"]), str(settings["schema"])
    public = profile.public_values(settings)
    public |= {"name": name, "target_name": name, "profile_name": profile_name, "type": kind}
    public |= {"database": database, "dbname": database, "schema": schema, "threads": threads}
    settings = settings | profile.sign_in_from_dotenv(settings)
    return Target(name, profile_name, kind, database, schema, threads, settings, public)


def whole_number(settings: Mapping[str, Any], field: str, default: int) -> int:
    text = str(settings.get(field, default))
    if not text.isdecimal() or not int(text):
        raise SqlmagicError(f"`{field}` must be a whole number above 0.")
    return int(text)


def _is_secret(key: object) -> bool:
    return key != "token_uri" and any(word in str(key).lower() for word in _SECRET_WORDS)


def passwords(settings: object) -> Iterator[str]:
    """The secret values in a target's settings, at any depth."""
    if isinstance(settings, list):
        for item in settings:
            yield from passwords(item)
    elif isinstance(settings, dict):
        for key, value in settings.items():
            if _is_secret(key) and isinstance(value, str | int):
                yield str(value)
                # A key may be shown a line at a time, or with its line ends escaped.
                yield from (line for line in _LINE_END.split(str(value)) if len(line) >= 40)
            elif key == "path":  # it may be a URL or a connection string
                yield from (match[1] or match[2] for match in _SECRET_IN_PATH.finditer(str(value)))
            yield from passwords(value)


class TargetScope(SettingsScope):
    def read_var(self, name: str, default: Any) -> Any:
        """A var that is a string is rendered as it is read."""
        value = super().read_var(name, default)
        is_set_text = isinstance(value, str) and self.find_var(name)
        return render_text(value, self) if is_set_text else value

    @property
    def jinja_target(self) -> dict[str, Any]:
        return dict(public_target(self.inputs))


@memoised
def public_target(inputs: Inputs) -> dict[str, Any]:
    return current_target(inputs).public


@memoised
def warehouse_type(inputs: Inputs) -> str:
    return str(public_target(inputs)["type"])


def target_dialect(inputs: Inputs) -> Dialect:
    return plugin_of(warehouse_type(inputs)).dialect
