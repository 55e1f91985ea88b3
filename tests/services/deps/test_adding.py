import pytest

from sqlmagic_models.services.deps.adding import entry_for

ADDED = "  - package: acme/tools\n    version: 1.0.0\n"
DATES = "# café\npackages:\n  - package: acme/dates\n    version: ['>=1.0.0']  # why\n"
PINNED = "packages:\n- package: acme/tools  # why\n  version: {}  # old\n"


@pytest.fixture(autouse=True)
def _published(hub):
    hub.publish("acme/tools", "1.0.0")
    hub.publish("acme/dates", "1.0.0")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (None, "packages:\n" + ADDED),
        ("packages:\n", "packages:\n" + ADDED),
        ("packages: []  # none\n", "packages:  # none\n" + ADDED),
        (DATES + "\n# end\n", DATES + ADDED + "\n# end\n"),
        (DATES.replace("\n", "\r\n"), (DATES + ADDED).replace("\n", "\r\n")),
        (PINNED.format("0.9.0"), PINNED.format("1.0.0")),
        (
            "packages: [{package: acme/tools, version: 0.9.0}]",
            "packages: [{package: acme/tools, version: 1.0.0}]",
        ),
    ],
)
def test_every_other_byte_stays(shop, before, after):
    if before:
        shop.write({"packages.yml": before.encode()})
    shop.deps("--add-package", "acme/tools@1.0.0")
    assert (shop.root / "packages.yml").read_bytes().decode() == after
    assert shop.installed()["tools"] == "1.0.0"


def test_a_package_that_cannot_be_installed_is_not_added(shop):
    assert "No version meets" in shop.refusal("--add-package", "acme/tools@7.0.0")


@pytest.mark.parametrize(
    ("argument", "source", "entry"),
    [
        ("a/b@>=1.0.0,<2.0.0", "hub", {"package": "a/b", "version": [">=1.0.0", "<2.0.0"]}),
        ("git@host:a/b.git", "git", {"git": "git@host:a/b.git"}),
        ("ssh://git@host/b", "git", {"git": "ssh://git@host/b"}),
        ("ssh://git@host/b@fix/it", "git", {"git": "ssh://git@host/b", "revision": "fix/it"}),
        ("../a@b", "local", {"local": "../a@b"}),
    ],
)
def test_the_argument_is_split_at_its_version(argument, source, entry):
    assert entry_for(argument, source) == entry
