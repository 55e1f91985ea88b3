import subprocess
import sys

import pytest

from sqlmagic_models.services.deps import installing
from tests.services.deps.shelf import package_files

TOOLS = {"package": "acme/tools", "version": ">=1.0.0"}


@pytest.fixture(autouse=True)
def _tools(shop, hub):
    hub.publish("acme/tools", "1.0.0")
    shop.needs(TOOLS)


def write_package(shop, folder, name, **more):
    shop.write({f"{folder}/{path}": text for path, text in package_files(name, **more).items()})


def test_the_lock_holds_until_an_upgrade_or_an_edit(shop, hub):
    shop.deps("--lock")
    assert not (shop.root / "dbt_packages").exists()
    hub.publish("acme/tools", "1.1.0")
    shop.deps()
    assert shop.installed() == {"tools": "1.0.0"}
    shop.deps("--upgrade")
    assert shop.installed() == {"tools": "1.1.0"}
    hub.publish("acme/tools", "1.2.0")
    shop.needs(TOOLS | {"version": ">=1.0.1"}).deps()
    assert shop.installed() == {"tools": "1.2.0"}


def test_a_broken_lock_says_how_to_mend_it(shop):
    shop.write({"package-lock.yml": "<<<<<<< HEAD\npackages: ["})
    assert "deps --upgrade" in shop.refusal()
    shop.deps("--upgrade")
    assert shop.installed() == {"tools": "1.0.0"}


def test_dependencies_yml_and_vars(shop):
    listed = {"packages": [TOOLS | {"version": "{{ var('wanted') }}"}]}
    shop.write({"dependencies.yml": listed})
    assert "Both packages.yml and dependencies.yml" in shop.refusal()
    shop.write({"packages.yml": None})
    shop.deps("--vars", "wanted: 1.0.0")
    assert shop.installed() == {"tools": "1.0.0"}


def test_with_nothing_listed_nothing_changes(shop):
    write_package(shop, "dbt_packages/placed", "placed")
    assert "lists no packages" in shop.needs().deps()
    assert shop.installed().keys() == {"placed"}


def test_local_packages_are_linked_with_what_they_need(shop):
    write_package(shop, "../shared/one", "one", needs=[{"local": "../two"}, TOOLS])
    write_package(shop, "../shared/two", "two")
    shop.needs({"local": "../shared/one"}).deps()
    write_package(shop, "../shared/two", "two", version="edited")
    assert shop.installed() == {"one": "1.0.0", "two": "edited", "tools": "1.0.0"}
    shop.needs(TOOLS).deps()
    assert shop.installed().keys() == {"tools"}
    assert (shop.root / "../shared/one/dbt_project.yml").exists()


@pytest.mark.parametrize(
    ("folder", "name", "message"),
    [
        ("dbt_packages/mine", "mine", "which installing replaces"),
        ("mine", "tools", "are named 'tools'"),
        ("mine", "shop", "Both this project and mine"),
        ("mine", "../models", "In the package mine: A project needs a `name`"),
    ],
)
def test_a_local_package_that_cannot_be_installed(shop, folder, name, message):
    write_package(shop, folder, name)
    assert message in shop.needs(TOOLS, {"local": folder}).refusal()


def test_neither_a_target_nor_sound_packages_are_needed(shop):
    shop.site.configure({"models": {"+enabled": "{{ target.name == var('unset') }}"}})
    shop.write({"dbt_packages/broken/dbt_project.yml": "name: ["})
    shop.deps()
    assert shop.installed() == {"tools": "1.0.0"}


def test_packages_install_path(shop):
    shop.site.configure({"packages-install-path": "{{ var('folder', 'vendor/dbt') }}"})
    shop.deps()
    shop.deps()
    assert shop.installed("vendor/dbt") == {"tools": "1.0.0"}


@pytest.mark.parametrize(
    "path", [".", "../elsewhere", "link", "models", "seeds/in", ".git/in", "notes", "packages.yml"]
)
def test_packages_never_go_outside_or_onto_the_project(shop, tmp_path, path):
    shop.write({"notes/plan.md": "x"})
    (shop.root / "link").symlink_to(tmp_path / "elsewhere")
    shop.site.configure({"packages-install-path": path})
    error = shop.refusal()
    assert "not inside the project" in error or "'s own files" in error


def test_a_failed_download_leaves_the_old_packages_and_lock(shop, hub):
    shop.deps()
    hub.publish("acme/tools", "2.0.0")
    del hub.files["/acme/tools/2.0.0"]
    assert "answered 404" in shop.refusal("--upgrade")


def test_a_failed_write_of_the_lock_brings_the_old_packages_back(shop, hub, monkeypatch):
    def disk_full(*_):
        raise OSError("No space left on device")

    shop.deps()
    hub.publish("acme/tools", "2.0.0")
    monkeypatch.setattr(installing, "write_together", disk_full)
    assert "No space" in shop.refusal("--upgrade")


def test_network_libraries_load_on_first_use():
    script = "import sys, sqlmagic_models.frontends.cli; sys.exit('requests' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
