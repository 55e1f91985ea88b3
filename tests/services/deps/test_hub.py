import pytest


def on_hub(name, version, **more):
    return {"package": f"acme/{name}", "version": version, **more}


@pytest.mark.parametrize(
    ("version", "prerelease", "expected"),
    [
        ("1.2.0", False, "1.2.0"),
        ("=1.2.0", False, "1.2.0"),
        ([">=1.0.0", "<2.0.0"], False, "1.10.0"),
        (">1.2.0, <=1.9.0", False, "1.9.0"),
        (">=1.0.0", False, "1.10.0"),
        (">=1.0.0", True, "2.0.0-rc.10"),
        ([">=1.0.0", "<2.0.0"], True, "1.10.0"),
        ("2.0.0-rc.9", False, "2.0.0-rc.9"),
        (">=2.0.0rc.9", False, "2.0.0-rc.10"),
    ],
)
def test_the_newest_allowed_version_is_installed(shop, hub, version, prerelease, expected):
    hub.publish("acme/tools", "1.2.0", "1.10.0", "1.9.0", "2.0.0-rc.10", "2.0.0-rc.9")
    shop.needs(on_hub("tools", version, install_prerelease=prerelease)).deps()
    assert shop.installed() == {"tools": expected}


def test_an_open_project_sees_what_was_installed(shop, hub):
    hub.publish("acme/tools", "1.0.0", "1.1.0")
    shop.site.profile()
    for version in ("1.0.0", "1.1.0"):
        shop.needs(on_hub("tools", version)).deps()
        assert shop.site.project.query("select {{ tools.version() }} as v")["v"][0] == version


def test_an_older_version_is_taken_to_settle_a_conflict(shop, hub):
    hub.publish("acme/tools", "1.0.0", "2.0.0")
    hub.publish("acme/dates", "1.0.0", needs=[on_hub("tools", "<2.0.0")])
    hub.publish("acme/dates", "2.0.0", needs=[on_hub("tools", ">=2.0.0")])
    hub.publish("acme/money", "1.0.0", needs=[on_hub("tools", "1.0.0")])
    shop.needs(on_hub("dates", ">=1.0.0"), on_hub("money", "1.0.0")).deps()
    assert shop.installed() == {"dates": "1.0.0", "money": "1.0.0", "tools": "1.0.0"}


def test_a_conflict_names_both_sides(shop, hub):
    hub.publish("acme/tools", "1.0.0", "2.0.0")
    hub.publish("acme/dates", "1.0.0", needs=[on_hub("tools", "<2.0.0")])
    error = shop.needs(on_hub("tools", "2.0.0"), on_hub("dates", "1.0.0")).refusal()
    assert "This project needs acme/tools 2.0.0" in error
    assert "acme/dates 1.0.0 needs acme/tools <2.0.0" in error


def test_packages_may_need_each_other(shop, hub):
    hub.publish("acme/hen", "1.0.0", needs=[on_hub("egg", "1.0.0")])
    hub.publish("acme/egg", "1.0.0", needs=[on_hub("hen", "1.0.0")])
    shop.needs(on_hub("hen", "1.0.0")).deps()
    assert shop.installed().keys() == {"hen", "egg"}


def test_a_package_that_moved_is_one_package_under_both_names(shop, hub):
    hub.publish("old/tools", "1.0.0")
    hub.documents["old/tools"]["redirectnamespace"] = "acme"
    hub.publish("acme/tools", "1.0.0", "1.1.0")
    output = shop.needs({"package": "old/tools", "version": ">=1.0.0"}, on_hub("tools", "1.1.0"))
    assert "old/tools is now called acme/tools" in output.deps()
    assert shop.lock()["packages"] == [on_hub("tools", "1.1.0") | {"name": "tools"}]


def test_a_bound_on_dbt_is_a_preference_and_a_warning(shop, hub):
    hub.publish("acme/tools", "1.0.0", dbt=[">=1.0.0"])
    hub.publish("acme/tools", "2.0.0", dbt=[">=9.0.0"])
    assert "Warning" not in shop.needs(on_hub("tools", ">=1.0.0")).deps()
    assert shop.installed() == {"tools": "1.0.0"}
    assert "asks for dbt" in shop.needs(on_hub("tools", "2.0.0")).refusal("--warn-error")
    assert "Warning: acme/tools 2.0.0 asks for dbt" in shop.deps()
    assert shop.installed() == {"tools": "2.0.0"}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (on_hub("absent", "1.0.0"), "There is no package acme/absent"),
        (on_hub("tools", "3.0.0"), "The newest versions of acme/tools are: 1.0.0"),
        (on_hub("tools", 1.0), "'1.0' is not a version"),
        (on_hub("garbled", "1.0.0"), "cannot be read"),
        ({"package": "acme/tools"}, "needs a `version`"),
        ({"package": "../tools", "version": "1.0.0"}, "not a name on the hub"),
        ({"git": "repository", "revison": "v1"}, "Did you mean 'revision'"),
        ({"git": "repository", "local": "b"}, "exactly one of"),
        ({"private": "acme/tools"}, "not supported"),
        ("acme/tools", "must be an entry"),
    ],
)
def test_a_bad_entry_is_explained(shop, hub, entry, message):
    hub.publish("acme/tools", "1.0.0")
    hub.serve("api/v1/acme/garbled.json", b"<html>")
    assert message in shop.needs(entry).refusal()
