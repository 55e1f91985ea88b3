"""A new, empty dbt project on DuckDB."""

import re
from pathlib import Path

from sqlmagic_models.core.storage import write_atomically

_PROJECT = """\
name: "{name}"
version: "1.0.0"
config-version: 2
profile: "{name}"

clean-targets: [target, dbt_packages]
"""
_PROFILES = """\
"{name}":
  target: dev
  outputs:
    dev:
      type: duckdb
      path: {name}.duckdb
      threads: 4
"""
_IGNORED = "target/\ndbt_packages/\nlogs/\n*.duckdb\n*.duckdb.wal\n"


def create_project(folder: Path) -> None:
    """Files that are already in `folder` stay as they are."""
    name = re.sub(r"\W+", "_", folder.name).strip("_")
    if not name or name[0].isdigit() or name in ("dbt", "main", "temp", "system", "memory"):
        name = f"project_{name}".rstrip("_")
    for resources in ("models", "seeds", "tests", "macros"):
        (folder / resources).mkdir(parents=True, exist_ok=True)
    # dbt_project.yml is written last, because its presence means that the project is complete.
    files = {".gitignore": _IGNORED, "profiles.yml": _PROFILES, "dbt_project.yml": _PROJECT}
    for path, template in files.items():
        if not (folder / path).exists():
            write_atomically(folder / path, template.format(name=name).encode())
