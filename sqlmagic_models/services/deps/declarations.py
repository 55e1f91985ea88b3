"""Reads what a project says about packages, without needing a profile or installed packages."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sqlmagic_models.core.errors import Place, SqlmagicError
from sqlmagic_models.core.storage import STATE_FOLDER, inside
from sqlmagic_models.core.yaml_text import load_mapping
from sqlmagic_models.parsing.inputs import Inputs, Invocation, file_text
from sqlmagic_models.parsing.packages import install_folder, resource_folders, root_name
from sqlmagic_models.parsing.profiles import PROJECT_FILE, SecretScope, project_yaml
from sqlmagic_models.parsing.settings_scope import place_in_yaml
from sqlmagic_models.services.deps.requirements import (
    Requirement,
    read_requirement,
    refuse_unknown_keys,
)

PACKAGES_FILE = "packages.yml"
DEPENDENCIES_FILE = "dependencies.yml"
_USUAL_FOLDERS = ("dbt_packages", "dbt_modules")


class Declarations:
    """The package settings of the root project, or of one package."""

    def __init__(self, root: Path, invocation: Invocation) -> None:
        self.root = root
        self.invocation = invocation
        self._inputs = self._open({})

    @property
    def name(self) -> str:
        return root_name(self._with_settings("name"))

    @property
    def required_dbt(self) -> object:
        return project_yaml(self._inputs, PROJECT_FILE).get("require-dbt-version")

    @property
    def packages_file(self) -> str:
        files = [f for f in (PACKAGES_FILE, DEPENDENCIES_FILE) if "packages" in self.document(f)]
        if len(files) > 1:
            raise SqlmagicError(f"Both {' and '.join(files)} list `packages`.", hint="Keep one.")
        return files[0] if files else PACKAGES_FILE

    def document(self, file: str) -> dict[str, Any]:
        return load_mapping(file_text(self._inputs, file) or "", file, secret=True)

    def pretend(self, file: str, text: str) -> None:
        """From now on, read `file` as if `text` had been saved to it."""
        self._inputs = self._open({file: text})

    def requirements(self, file: str | None = None) -> list[Requirement]:
        file = file or self.packages_file
        document = self.document(file)
        entries = document.get("packages") or []
        if not isinstance(entries, list) or (document and "packages" not in document):
            raise SqlmagicError("Expected `packages:` and a list below it.", Place(file))
        return [self._requirement(entry, file) for entry in entries]

    def install_folder(self) -> Path:
        """Return the folder for packages. Installing replaces it, so it must hold nothing else."""
        written = install_folder(self._with_settings("name", "-path"))
        folder = inside(self.root, written)
        # Hide the installed packages, so that a broken one cannot prevent its own replacement.
        inputs = self._with_settings("name", "-paths", packages=f"{STATE_FOLDER}/none")
        names = (*resource_folders(inputs, root_name(inputs), "properties"), STATE_FOLDER, ".git")
        ours = {(self.root / name).resolve() for name in names} - {self.root}
        overlaps = any(folder.is_relative_to(own) or own.is_relative_to(folder) for own in ours)
        is_usual = folder in [self.root / name for name in _USUAL_FOLDERS]
        if overlaps or not (is_usual or _holds_only_packages(folder)):
            raise SqlmagicError(
                f"Packages cannot go in '{written}', which holds the project's own files.",
                place_in_yaml(self._inputs, PROJECT_FILE, ("packages-install-path",)),
                hint="Set packages-install-path to a folder of its own.",
            )
        return folder

    def _requirement(self, entry: Any, file: str) -> Requirement:
        try:
            fields = SecretScope(self._inputs).rendered(entry, file, ("packages",))
            requirement = read_requirement(fields, entry)
            refuse_unknown_keys(requirement)
        except SqlmagicError as error:
            # An excerpt could hold a URL's password.
            raise error.changed(places=(Place(file),)) from None
        return requirement

    def _with_settings(self, *endings: str, packages: str | None = None) -> Inputs:
        """Open the project with only some keys of dbt_project.yml. The others may need a target."""
        settings = project_yaml(self._inputs, PROJECT_FILE)
        kept = {key: value for key, value in settings.items() if str(key).endswith(endings)}
        if packages:
            kept["packages-install-path"] = packages
        return self._open({PROJECT_FILE: json.dumps(kept, default=str, ensure_ascii=False)})

    def _open(self, overlay: Mapping[str, str]) -> Inputs:
        inputs = Inputs(self.root, overlay)
        inputs.begin(self.invocation)
        return inputs


def _holds_only_packages(folder: Path) -> bool:
    if not folder.is_dir():
        return not folder.exists()
    return all(
        entry.is_symlink()
        or (entry / PROJECT_FILE).is_file()
        or entry.name in (".gitkeep", ".gitignore", ".DS_Store")
        for entry in folder.iterdir()
    )
