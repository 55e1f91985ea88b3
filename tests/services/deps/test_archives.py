from tarfile import FIFOTYPE, LNKTYPE, SYMTYPE

import pytest

from sqlmagic_models.services.deps import archives, downloads
from tests.services.deps.shelf import package_files, tarball


@pytest.fixture
def offer(shop, hub):
    def needing(more=(), top="top/", name="tools"):
        content = tarball(package_files("tools") | dict(more), top)
        return shop.needs({"tarball": hub.serve("tools.tgz", content), "name": name})

    return needing


@pytest.mark.parametrize("top", ["top/", "./", ""])
def test_a_tarball_is_installed_under_the_given_name(offer, top):
    shop = offer(top=top, name="renamed")
    shop.deps()
    assert shop.installed() == {"renamed": "1.0.0"}


@pytest.mark.parametrize("path", ["../../../../escaped", "..\\escaped", "{tmp}/escaped"])
def test_a_path_cannot_lead_out(offer, tmp_path, path):
    assert "leads out of its folder" in offer({path.format(tmp=tmp_path): "x"}).refusal()


def test_only_files_and_links_that_stay_inside_are_kept(offer, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    shop = offer(
        {
            "soft.yml": (SYMTYPE, "packages.yml"),
            "hard.yml": (LNKTYPE, "top/packages.yml"),
            "out": (SYMTYPE, str(outside)),
            "out/link": (SYMTYPE, "anywhere"),
            "up": (SYMTYPE, ".."),
            "door": (SYMTYPE, str(outside)),
            "door/file": "x",
            "pipe": (FIFOTYPE, ""),
            ".git/config": "x",
        }
    )
    shop.deps()
    folder = shop.root / "dbt_packages/tools"
    assert not list(outside.iterdir())
    extra = {path.name for path in folder.iterdir()} - {"dbt_project.yml", "packages.yml", "macros"}
    assert extra == {"soft.yml", "hard.yml", "door"}
    assert (folder / "soft.yml").read_text() == (folder / "hard.yml").read_text() != ""


def test_a_hard_link_cannot_reach_a_file_outside(offer, shop):
    link = (LNKTYPE, str(shop.root / "dbt_project.yml"))
    assert "damaged" in offer({"copy": link}).refusal()


@pytest.mark.parametrize("name", ["../models", "a/b", "..", ".hidden"])
def test_a_name_cannot_be_a_path(offer, name):
    assert "unusable name" in offer(name=name).refusal()


@pytest.mark.parametrize(
    ("module", "limit"),
    [(downloads, "MAX_BYTES"), (archives, "MAX_BYTES"), (archives, "MAX_ENTRIES")],
)
def test_limits(offer, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    assert "limit" in offer().refusal()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"<html>", "not a tar archive"),
        (tarball(package_files("tools"))[:150], "not a tar archive"),
        (tarball({"README": "x"}), "must hold one dbt_project.yml"),
    ],
    ids=["a page", "cut short", "no project"],
)
def test_what_is_not_a_package_is_refused(shop, hub, content, message):
    assert message in shop.needs({"tarball": hub.serve("x", content), "name": "x"}).refusal()


def test_a_silent_server_is_given_up_on(shop, hub, monkeypatch):
    monkeypatch.setattr(downloads, "SILENT_SECONDS", 0.05)
    assert "stopped answering" in shop.needs({"tarball": f"{hub.url}silent", "name": "x"}).refusal()
