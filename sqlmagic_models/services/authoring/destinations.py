"""Finds the file that a cell's name refers to."""

import posixpath
import re
from contextlib import suppress

from sqlmagic_models.core.errors import SqlmagicError, suggest
from sqlmagic_models.core.nodes import ANALYSIS, MODEL, SEED, SNAPSHOT, TEST
from sqlmagic_models.parsing.definitions import DEFINED_KINDS, definitions, definitions_named
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.macros import package_macro
from sqlmagic_models.parsing.packages import VARS_FILE, resource_files, resource_folders, root_name
from sqlmagic_models.parsing.profiles import PROFILES_FILE, PROJECT_FILE

MACRO = "macro"
YAML = "yaml"
KINDS = (MODEL, SEED, SNAPSHOT, TEST, ANALYSIS, MACRO, YAML)

_EXTENSIONS = {MODEL: (".sql", ".py"), SEED: (".csv",), YAML: (".yml", ".yaml")}
# dbt looks for these only beside dbt_project.yml.
_AT_ROOT = (PROJECT_FILE, VARS_FILE, "packages.yml", "dependencies.yml", "selectors.yml")
_PART = re.compile(r"\w[\w .-]*(?<![ .])")
_NAME = re.compile(r"\w[\w-]*")


def stem_of(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def split_name(kind: str, written: str) -> tuple[str, str]:
    """Split `[FOLDER/]NAME` into its folder, and its name without an extension."""
    *folders, name = written.replace("\\", "/").split("/")
    stem, extension = posixpath.splitext(name)
    name = stem if extension.lower() in _EXTENSIONS.get(kind, (".sql",)) else name
    if not _NAME.fullmatch(name) or not all(map(_PART.fullmatch, folders)):
        hint = "Write NAME or FOLDER/NAME, in letters, digits and underscores."
        raise SqlmagicError(f"'{written}' cannot be the name of a {kind} file.", hint=hint)
    return "/".join(folders), name


def existing_path(inputs: Inputs, kind: str, name: str, folder: str = "") -> str | None:
    root = root_name(inputs)
    if kind == MACRO:
        macro = package_macro(inputs, root, name)
        paths = [f.file for f in resource_files(inputs, root, MACRO, (".sql",)) if f.stem == name]
        paths = paths or ([macro.file] if macro else [])
    else:
        paths = [d.file.file for d in definitions_named(inputs, root, kind, name) if not d.in_yaml]
    in_folder = [path for path in paths if is_in_folder(path, folder)]
    return next(iter(in_folder or paths), None)


def destination(inputs: Inputs, kind: str, written: str) -> str:
    """Return the path to save to: an existing file of that name, or else where `written` says."""
    folder, name = split_name(kind, written)
    if kind == YAML and not folder:
        if f"{name}.yml" in _AT_ROOT:
            return f"{name}.yml"
        if f"{name}.yml" == PROFILES_FILE:
            raise SqlmagicError(
                f"{PROFILES_FILE} may hold passwords, so it does not pass through cells.",
                hint="Change it in an editor.",
            )
    path = None if kind == YAML else existing_path(inputs, kind, name, folder)
    # A cell for one macro must not replace a file of many.
    if path and (kind not in (MACRO, SNAPSHOT) or posixpath.basename(path) == f"{name}.sql"):
        return path
    homes = resource_folders(inputs, root_name(inputs), MODEL if kind == YAML else kind)
    allowed = resource_folders(inputs, root_name(inputs), "properties") if kind == YAML else homes
    if not homes:
        raise SqlmagicError(f"{PROJECT_FILE} lists no folder for this kind of file.")
    if not any(f"{folder}/".startswith(f"{home}/") for home in allowed):
        folder = posixpath.join(homes[0], folder)
    endings = _EXTENSIONS.get(kind, (".sql",))
    endings = tuple(filter(written.endswith, endings)) or endings
    paths = [posixpath.normpath(posixpath.join(folder, name + ending)) for ending in endings]
    return next((path for path in paths if (inputs.root / path).exists()), paths[0])


def is_in_folder(path: str, folder: str) -> bool:
    """`folder` is as written in a cell, so `marts` matches `models/marts`."""
    return not folder or f"/{posixpath.dirname(path)}".endswith(f"/{folder}")


def elsewhere_error(path: str, folder: str) -> SqlmagicError:
    """Make the error for a new text whose name belongs to a file in another folder."""
    name = stem_of(path)
    return SqlmagicError(
        f"'{name}' exists already as {path}, which is not in {folder}/, so nothing was saved.",
        hint=f"Move it first with `%dbt mv {name} {folder}/`, or use another name."
        " To edit it where it is, leave out the folder.",
    )


def find_file(inputs: Inputs, written: str) -> tuple[str, str]:
    """Return the kind and path of the existing file that `written` names."""
    if written.endswith(_EXTENSIONS[YAML]):
        return YAML, destination(inputs, YAML, written)
    kinds = (SEED,) if written.endswith(".csv") else KINDS
    folder, name = split_name(kinds[0], written)
    found = []
    for kind in kinds:
        with suppress(SqlmagicError):  # the project may have no folder for this kind
            path = None if kind == YAML else existing_path(inputs, kind, name, folder)
            if (inputs.root / (path := path or destination(inputs, kind, written))).is_file():
                found.append((kind, path))
    if not found:
        known = (n for kind in DEFINED_KINDS for n in definitions(inputs, root_name(inputs), kind))
        raise SqlmagicError(f"This project has no file for '{name}'.", hint=suggest(name, known))
    # A test may have the same name as a model. The folder then tells them apart.
    return next((each for each in found if each[1].startswith(f"{folder}/")), found[0])


def cell_name(inputs: Inputs, kind: str, path: str) -> str:
    """The shortest name with which a cell loads `path` and saves to it."""
    stem = stem_of(path)
    with suppress(SqlmagicError):
        if kind != YAML and find_file(inputs, stem) == (kind, destination(inputs, kind, stem)):
            return stem if destination(inputs, kind, stem) == path else path
    return path
