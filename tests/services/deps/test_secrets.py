import pytest
import yaml

from tests.services.deps.shelf import Hub, package_files, tarball

PASSWORDS = [Hub.PASSWORD, "{{ env_var('DBT_ENV_SECRET_PASSWORD') }}", "{{ env_var('PASSWORD') }}"]


@pytest.fixture(params=PASSWORDS, ids=["literal", "secret", "variable"])
def private(request, hub, monkeypatch):
    name = "DBT_ENV_SECRET_PASSWORD" if "SECRET" in request.param else "PASSWORD"
    monkeypatch.setenv(name, Hub.PASSWORD)
    return hub.url.replace("//", f"//me:{request.param}@") + "private/tools"


def leaks(shop):
    found = [path for path, content in shop.files().items() if Hub.PASSWORD.encode() in content]
    return [path for path in found if path != shop.root / "packages.yml"]


def test_a_tarball_password_is_used_and_kept_nowhere(shop, hub, private):
    hub.serve("private/tools", tarball(package_files("tools")))
    shop.needs({"tarball": private, "name": "tools"})
    resolving, from_the_lock = shop.deps(), shop.deps()
    assert shop.installed() == {"tools": "1.0.0"}
    assert Hub.PASSWORD not in resolving + from_the_lock
    assert not leaks(shop)


def test_a_git_password_is_used_and_kept_nowhere(shop, repository, private, hub, monkeypatch):
    repository.commit(package_files("tools"), tag="v1")
    with_password = hub.url.replace("//", f"//me:{Hub.PASSWORD}@") + "private/tools"
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.{repository.url}.insteadOf")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", with_password)
    shop.needs({"git": private, "revision": "v1"})
    assert Hub.PASSWORD not in shop.deps() + shop.deps()
    assert shop.installed() == {"tools": "1.0.0"}
    assert not leaks(shop)
    assert not list(shop.root.rglob(".git"))


@pytest.mark.parametrize("kind", ["git", "tarball"])
def test_a_failure_shows_no_password(shop, private, kind):
    error = shop.needs({kind: private, "name": "tools"}).refusal()
    assert "private/tools" in error
    assert Hub.PASSWORD not in error


def test_a_signed_query_is_a_secret(shop, hub):
    url = hub.serve("tools", tarball(package_files("tools")))
    output = shop.needs({"tarball": f"{url}?Signature={Hub.PASSWORD}", "name": "tools"}).deps()
    assert "holds a secret" in output
    assert Hub.PASSWORD not in output
    assert not leaks(shop)


def test_a_package_sends_no_variable_to_a_host_that_the_project_does_not_name(
    shop, hub, repository, private
):
    hub.serve("private/tools", tarball(package_files("tools")))
    entry = {"tarball": private + "{{ none or '' }}", "name": "tools"}
    needing = {"packages.yml": yaml.safe_dump({"packages": [entry]})}
    repository.commit(package_files("outer") | needing, tag="v1")
    outer = {"git": repository.url, "revision": "v1"}
    assert "could send your environment variables" in shop.needs(outer).refusal()
    shop.needs(outer, entry).deps()
    assert set(shop.installed()) == {"outer", "tools"}
