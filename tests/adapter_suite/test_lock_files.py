"""Each engine takes the other's package-lock.yml. These lie here since they need dbt-core."""

import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from sqlmagic_models.frontends.cli import main
from tests.services.deps.conftest import hub, repository  # noqa: F401
from tests.services.deps.shelf import package_files, tarball


@pytest.fixture
def listed(hub, repository, monkeypatch):  # noqa: F811
    monkeypatch.setenv("DBT_ENV_SECRET_FOLDER", "repository")
    hub.publish("acme/tools", "1.0.0", "1.1.0")
    hub.publish("acme/dates", "1.0.0", needs=[{"package": "acme/tools", "version": "<1.1.0"}])
    hub.publish("acme/money", "1.0.0-b1")
    files = {f"{n}/{path}": text for n in "abc" for path, text in package_files(n).items()}
    repository.commit(files, tag="1.5")
    url = repository.url.removesuffix("repository") + "{{ env_var('DBT_ENV_SECRET_FOLDER') }}"
    return [
        {"package": "acme/dates", "version": [">=1.0.0", "<2.0.0"]},
        {
            "package": "acme/money",
            "version": "{{ var('v', '>0.1.0') }}",
            "install_prerelease": True,
        },
        {"git": url, "revision": 1.5, "subdirectory": "a"},
        {"git": url, "subdirectory": "b", "warn-unpinned": False},
        {"local": "../repository/c"},
        {"tarball": hub.serve("d.tgz", tarball(package_files("d"))), "name": "d"},
    ]


def test_both_engines_write_the_same_lock(listed, tmp_path):
    root = tmp_path / "shop"
    root.mkdir()
    (root / "dbt_project.yml").write_text("{name: shop, profile: shop}")
    (root / "packages.yml").write_text(yaml.safe_dump({"packages": listed}))
    lock, words = root / "package-lock.yml", ["deps", "--project-dir", str(root)]

    subprocess.run([Path(sys.executable).with_name("dbt"), *words], check=True, cwd=root)
    theirs = lock.read_text()
    installed = sorted((root / "dbt_packages").iterdir())
    assert main(words) == 0
    assert sorted((root / "dbt_packages").iterdir()) == installed

    lock.unlink()
    assert main(words) == 0
    assert lock.read_text() == theirs
