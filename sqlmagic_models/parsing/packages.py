"""dbt_project.yml, of the root project and of each installed package."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from sqlmagic_models.core.errors import Place, SqlmagicError
from sqlmagic_models.core.memo import memoised
from sqlmagic_models.core.yaml_text import load_mapping
from sqlmagic_models.parsing.inputs import Inputs, command_var, file_text, files_below, folders_in
from sqlmagic_models.parsing.profiles import PROJECT_FILE, TargetScope, project_yaml
from sqlmagic_models.parsing.settings_scope import place_in_yaml

VARS_FILE = "vars.yml"
HOOK_KEYS = frozenset(
    f"{plus}{when}{dash}hook" for plus in ("", "+") for when in ("pre", "post") for dash in "-_"
)

# These keys are rendered later, where they are used, because they need more names in scope.
_RENDERED_LATER = HOOK_KEYS | {
    "on-run-start",
    "on-run-end",
    "query-comment",
    "vars",
    "sql_header",
    "+sql_header",
}
_OLD_NAMES = {
    "source-paths": "model-paths",
    "data-paths": "seed-paths",
    "modules-path": "packages-install-path",
    "tests": "data_tests",
}
_DEFAULT_FOLDERS = {
    "model": "models",
    "seed": "seeds",
    "snapshot": "snapshots",
    "test": "tests",
    "analysis": "analyses",
    "macro": "macros",
}
_MAPPINGS = (
    *("vars", "quoting", "flags", "models", "seeds", "snapshots", "data_tests", "sources"),
    *("exposures", "unit_tests", "metrics", "semantic-models", "saved-queries"),
)
# Each key has the type of its value, and what an error says that it must do.
_SHAPES: dict[str, tuple[type, str]] = {
    **dict.fromkeys(_MAPPINGS, (dict, "hold entries of the form `name: value`")),
    "dispatch": (list, "be a list"),
    **dict.fromkeys(("target-path", "packages-install-path"), (str, "be a folder's name")),
}


class ProjectFile(NamedTuple):
    package: str
    file: str  # relative to the root project's folder
    original_file_path: str  # relative to its package's folder
    path: str  # relative to its resource folder

    @property
    def stem(self) -> str:
        return posixpath.splitext(posixpath.basename(self.path))[0]

    @property
    def folders(self) -> tuple[str, ...]:
        return tuple(self.path.split("/")[:-1])


class _RootProjectScope(TargetScope):
    """The root's dbt_project.yml can read vars.yml. A package's cannot, nor can profiles.yml."""

    def find_var(self, name: str) -> tuple[Any, ...]:
        in_file = _vars_file(self.inputs)
        return super().find_var(name) or ((in_file[name],) if name in in_file else ())


@memoised
def _vars_file(inputs: Inputs) -> dict[str, Any]:
    """A file with no `vars:` key sets nothing, as in dbt. It may be meant for `--vars`."""
    declared = load_mapping(file_text(inputs, VARS_FILE) or "", VARS_FILE).get("vars") or {}
    if not isinstance(declared, dict):
        message = "Expected `vars:`, with entries of the form `name: value` below it."
        raise SqlmagicError(message, place_in_yaml(inputs, VARS_FILE, ("vars",)))
    return declared


@memoised
def _settings(inputs: Inputs, folder: str) -> dict[str, Any]:
    path = posixpath.join(folder, PROJECT_FILE)
    scope = TargetScope(inputs) if folder else _RootProjectScope(inputs)
    rendered = scope.rendered(project_yaml(inputs, path), path, (), _RENDERED_LATER)
    settings = {_OLD_NAMES.get(key, key): value for key, value in rendered.items()}
    if not folder and (declared := _vars_file(inputs)):
        if settings.get("vars"):
            raise SqlmagicError(
                f"Both {VARS_FILE} and {PROJECT_FILE} set vars.",
                place_in_yaml(inputs, path, ("vars",)),
                hint="dbt allows only one of them. Move all the vars there.",
            )
        settings["vars"] = declared
    if "source-paths" in rendered:
        settings.setdefault("seed-paths", ["data"])
    if not re.fullmatch(r"[^\d\W]\w*", str(settings.get("name") or "")):
        message = "A project needs a `name` made of letters, digits and underscores."
        raise SqlmagicError(message, place_in_yaml(inputs, path, ("name",)))
    for key, (kind, wanted) in _SHAPES.items():
        if not isinstance(settings.get(key) or kind(), kind):
            raise SqlmagicError(f"`{key}` must {wanted}.", place_in_yaml(inputs, path, (key,)))
    return settings


@memoised
def root_name(inputs: Inputs) -> str:
    return str(_settings(inputs, "")["name"])


@memoised
def install_folder(inputs: Inputs) -> str:
    configured = _settings(inputs, "").get("packages-install-path")
    only_old = not folders_in(inputs, "dbt_packages") and folders_in(inputs, "dbt_modules")
    return posixpath.normpath(configured or ("dbt_modules" if only_old else "dbt_packages"))


@memoised
def package_folders(inputs: Inputs) -> dict[str, str]:
    """The folder of each package by its name, the root project first."""
    folders = {root_name(inputs): ""}
    for folder in folders_in(inputs, install_folder(inputs)):
        path = posixpath.join(folder, PROJECT_FILE)
        if file_text(inputs, path) is not None:
            name = _settings(inputs, folder)["name"]
            if folders.setdefault(name, folder) != folder:
                raise SqlmagicError(f"Two packages are named '{name}'.", Place(path))
    return folders


def lacks_packages(inputs: Inputs) -> bool:
    """Whether more packages are listed than are installed."""
    texts = (inputs.files.text(name) or "" for name in ("packages.yml", "dependencies.yml"))
    listed = re.findall(r"^[^#\n]*\b(?:package|git|local|tarball):", "\n".join(texts), re.MULTILINE)
    return len(listed) >= len(package_folders(inputs))


def project_file(inputs: Inputs, package: str) -> str:
    return posixpath.join(package_folders(inputs)[package], PROJECT_FILE)


@memoised
def setting(inputs: Inputs, package: str, key: str) -> Any:
    return _settings(inputs, package_folders(inputs)[package]).get(key)


@memoised
def written_setting(inputs: Inputs, package: str, key: str) -> Any:
    """Return a setting with its Jinja unrendered. It may be written under its old name."""
    written = project_yaml(inputs, project_file(inputs, package))
    return next((v for name, v in written.items() if _OLD_NAMES.get(name, name) == key), None)


def root_setting(inputs: Inputs, key: str) -> Any:
    return setting(inputs, root_name(inputs), key)


@memoised
def project_flag(inputs: Inputs, name: str) -> Any:
    return (root_setting(inputs, "flags") or {}).get(name)


@memoised
def find_var(inputs: Inputs, package: str, name: str) -> tuple[Any, ...]:
    """The var as a node of `package` sees it, in a tuple that is empty if it is not set."""
    if given := command_var(inputs, name):
        return given
    for owner in (root_name(inputs), package):
        declared = setting(inputs, owner, "vars") or {}
        for values in (declared.get(package), declared):
            if isinstance(values, dict) and name in values:
                return (values[name],)
    return ()


@memoised
def resource_folders(inputs: Inputs, package: str, kind: str) -> tuple[str, ...]:
    """Return the folders for a kind of resource, relative to the package's folder.

    YAML and docs files have no default folder of their own, and may be in any of the others.
    """
    configured = setting(inputs, package, f"{kind}-paths")
    if configured is None and kind in _DEFAULT_FOLDERS:
        return (_DEFAULT_FOLDERS[kind],)
    if configured is None:
        everywhere = (resource_folders(inputs, package, other) for other in _DEFAULT_FOLDERS)
        return tuple(dict.fromkeys(folder for folders in everywhere for folder in folders))
    listed = configured if isinstance(configured, list) else [configured]
    return tuple(posixpath.normpath(str(folder)) for folder in listed)


@memoised
def resource_files(
    inputs: Inputs, package: str, kind: str, extensions: tuple[str, ...]
) -> tuple[ProjectFile, ...]:
    found = {file.file: file for file in _walk(inputs, package, kind, extensions)}
    base = package_folders(inputs)[package]
    if patterns := file_text(inputs, posixpath.join(base, ".dbtignore")):
        import pathspec

        ignored = pathspec.GitIgnoreSpec.from_lines(patterns.splitlines())
        return tuple(f for f in found.values() if not ignored.match_file(f.original_file_path))
    return tuple(found.values())


def _walk(
    inputs: Inputs, package: str, kind: str, extensions: tuple[str, ...]
) -> Iterator[ProjectFile]:
    base = package_folders(inputs)[package]
    for folder in resource_folders(inputs, package, kind):
        searched = posixpath.normpath(posixpath.join(base, folder))
        for file in files_below(inputs, searched):
            if file.lower().endswith(extensions):
                path = file.removeprefix(searched + "/")
                yield ProjectFile(package, file, f"{folder}/{path}".removeprefix("./"), path)
