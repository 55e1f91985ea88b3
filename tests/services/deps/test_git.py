import pytest

from sqlmagic_models.services.deps import git
from tests.services.deps.shelf import package_files


@pytest.mark.parametrize("form", ["tag", "branch", "commit", "short commit"])
def test_a_revision_is_installed_and_locked_as_its_commit(shop, repository, form):
    commit = repository.commit(package_files("tools", "old"), tag="v1")
    repository.git("branch", "stable")
    repository.commit(package_files("tools", "new"))
    revision = {"tag": "v1", "branch": "stable", "commit": commit, "short commit": commit[:9]}[form]
    assert "Warning" not in shop.needs({"git": repository.url, "revision": revision}).deps()
    assert shop.installed() == {"tools": "old"}
    assert shop.lock()["packages"] == [{"git": repository.url, "name": "tools", "revision": commit}]


def test_a_moving_branch_warns_and_stays_locked_until_an_upgrade(shop, repository):
    repository.commit(package_files("tools", "old"))
    assert "is not pinned" in shop.needs({"git": "../repository"}).deps()
    repository.commit(package_files("tools", "new"))
    shop.deps()
    assert shop.installed() == {"tools": "old"}
    shop.deps("--upgrade")
    assert shop.installed() == {"tools": "new"}
    assert "Warning" not in shop.needs({"git": "../repository", "warn-unpinned": False}).deps()


def test_subdirectories_are_packages_of_their_own(shop, repository):
    files = {f"{n}/{path}": text for n in "ab" for path, text in package_files(n).items()}
    repository.commit(files | {"a/.gitattributes": "macros export-ignore"})
    shop.needs(*({"git": repository.url, "subdirectory": name} for name in ("a", "b/"))).deps()
    assert shop.installed().keys() == {"a", "b"}


def test_two_revisions_of_one_repository_conflict(shop, repository):
    repository.commit(package_files("tools", "old"), tag="v1")
    repository.commit(package_files("tools", "new"), tag="v2")
    shop.needs(*({"git": repository.url, "revision": tag} for tag in ("v1", "v2")))
    assert "No version meets" in shop.refusal()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"git": "--upload-pack=touch ran"}, "is not a git URL"),
        ({"git": "ext::touch ran"}, "not allowed"),
        ({"revision": "--upload-pack=touch ran"}, "is not a git tag"),
        ({"revision": "absent"}, "Cannot fetch"),
        ({"subdirectory": "a/../.."}, "not inside the repository"),
        ({"subdirectory": "absent"}, "Cannot fetch"),
    ],
)
def test_bad_input_is_refused(shop, repository, changes, message):
    repository.commit(package_files("tools"))
    assert message in shop.needs({"git": repository.url} | changes).refusal()


def test_git_never_asks_for_a_password(shop, hub, monkeypatch):
    shop.write({"ask.sh": "#!/bin/sh\ntouch asked\n"})
    (shop.root / "ask.sh").chmod(0o755)
    monkeypatch.setenv("GIT_ASKPASS", str(shop.root / "ask.sh"))
    assert "prompts disabled" in shop.needs({"git": f"{hub.url}private/tools"}).refusal()


def test_a_silent_server_is_given_up_on(shop, hub, monkeypatch):
    monkeypatch.setattr(git, "SECONDS", 1)
    assert "took more than" in shop.needs({"git": f"{hub.url}silent"}).refusal()


def test_a_revision_that_yaml_reads_as_a_number_is_not_taken_for_another(shop, repository):
    repository.commit(package_files("tools", "old"), tag="1.1")
    shop.needs({"git": repository.url, "revision": 1.1}).deps()
    repository.commit(package_files("tools", "new"), tag="1.10")
    shop.write({"packages.yml": f"packages: [{{git: '{repository.url}', revision: 1.10}}]"})
    assert "could be 1.1 or 1.10" in shop.deps("--upgrade", code=2)
    shop.needs({"git": repository.url, "revision": "1.10"}).deps()
    assert shop.installed() == {"tools": "new"}
