import re
import threading

import pytest
import yaml

from sqlmagic_models.frontends.cli import main
from tests.services.deps.shelf import Hub, Repository


@pytest.fixture(autouse=True)
def hub(_own_environment, monkeypatch):
    """In every test, so that none can reach the real hub."""
    with Hub() as server:
        monkeypatch.setenv("DBT_PACKAGE_HUB_URL", server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "repository")


class Shop:
    """A project with no profile, driven through the shell."""

    def __init__(self, site, capsys):
        self.site, self.root, self.write = site, site.root, site.write
        self._capsys = capsys
        site.write({"profiles.yml": None})

    def needs(self, *packages):
        self.write({"packages.yml": {"packages": list(packages)}})
        return self

    def deps(self, *words, code=0):
        exit_code = main(["deps", "--project-dir", str(self.root), *words])
        output = "".join(self._capsys.readouterr())
        assert exit_code == code, output
        return output

    def refusal(self, *words):
        """The error, which must have left every file as it was."""
        before = self.files()
        output = self.deps(*words, code=2)
        assert self.files() == before
        assert not list(self.root.glob(".deps-*"))
        return output

    def files(self):
        paths = [path for path in self.root.parent.rglob("*") if ".sqlmagic" not in path.parts]
        return {path: path.read_bytes() for path in paths if path.is_file()}

    def installed(self, folder="dbt_packages"):
        return {
            package.name: re.search("'(.*)'", (package / "macros/version.sql").read_text())[1]
            for package in (self.root / folder).iterdir()
        }

    def lock(self):
        return yaml.safe_load((self.root / "package-lock.yml").read_text())


@pytest.fixture
def shop(duck, capsys):
    return Shop(duck, capsys)
