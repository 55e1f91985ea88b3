"""`docs generate`, `docs serve` and `docs NAME`. tests/frontends/browser has the site at work."""

import json
import logging
import re
import socket
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from sqlmagic_models import SqlmagicError
from tests.support.shop import write_shop


def pages(site):
    html = (site.root / "target/index.html").read_text("utf-8")
    data = json.loads(re.search(r'id="data">(.*?)</script>', html, re.DOTALL)[1])
    return {page["name"]: page for page in data["pages"]}


def get(address, path, **headers):
    connection = HTTPConnection(urlsplit(address).netloc)
    try:
        connection.request("GET", path, headers=headers)
        return connection.getresponse().status
    finally:
        connection.close()


def test_columns_have_the_warehouse_s_types(site):
    site.models(m="select 1::bigint as n", unbuilt="select 1 as n")
    described = [{"name": "N", "description": "A *count*."}, {"name": "gone"}]
    site.write({"models/schema.yml": {"models": [{"name": "m", "columns": described}]}})
    site.project.run("m")
    site.project.docs_generate()
    columns = pages(site)["m"]["sections"]["Columns"]
    assert re.search("bigint.*<em>count</em>.*gone.*not in the table", columns, re.DOTALL)
    assert "not built" in pages(site)["unbuilt"]["sections"]["Columns"]


def test_what_is_hidden_or_secret_is_not_published(duck, monkeypatch):
    monkeypatch.setenv("DBT_ENV_SECRET_X", "hunter2-swordfish")
    duck.models(
        shown="select 'hunter2-swordfish' as n",
        hidden="{{ config(docs={'show': false}) }} select 1",
    )
    duck.project.docs_generate()
    assert list(pages(duck)) == ["shown"]
    assert "swordfish" not in (duck.root / "target/index.html").read_text("utf-8")


def test_a_warning_is_given_once(duck, caplog):
    duck.models(m="select 1")
    duck.write({"models/schema.yml": {"models": [{"name": "absent"}]}})
    with caplog.at_level(logging.WARNING, "sqlmagic_models"):
        duck.project.docs_generate()
    assert caplog.text.count("describes 'absent'") == 1


def test_only_the_site_is_served_and_only_under_its_own_name(duck):
    with pytest.raises(SqlmagicError, match="docs generate"):
        duck.project.docs_serve(port=0)
    duck.configure({"asset-paths": ["assets"]})
    duck.write({"assets/logo.svg": "<svg/>", "models/m.sql": "select 1"})
    duck.project.docs_generate()
    (duck.root / "target/assets/link").symlink_to(duck.root / "profiles.yml")
    address = duck.project.docs_serve(port=0)
    assert urlsplit(address).hostname == "127.0.0.1"
    assert [get(address, path) for path in ("/", "/index.html", "/assets/logo.svg")] == [200] * 3
    others = ("/manifest.json", "/compiled/shop/models/m.sql", "/assets/", "/assets/link")
    others += ("/../profiles.yml", "/assets/../manifest.json", "/assets/%2e%2e/catalog.json")
    assert {get(address, path) for path in others} == {404}
    assert get(address, "/", Host="elsewhere.test") == 403

    assert duck.project.docs_serve(port=urlsplit(address).port) == address  # as in Run All
    duck.project.docs_serve(stop=True)
    with pytest.raises(ConnectionRefusedError):
        get(address, "/")


def test_a_port_that_is_taken_is_named(duck):
    duck.project.docs_generate()
    with socket.create_server(("127.0.0.1", 0)) as ours:
        port = ours.getsockname()[1]
        with pytest.raises(SqlmagicError, match=f"port {port}"):
            duck.project.docs_serve(port=port)


def test_one_page_as_text(duck):
    write_shop(duck)
    assert "cents  bigint" in repr(duck.project.docs("app.raw_orders"))
    assert "Cents as euros. Used by stg_orders" in repr(duck.project.docs("euros"))
    for typed, meant in (("ordrs", "orders"), ("genrate", "generate")):
        with pytest.raises(SqlmagicError, match=f"Did you mean '{meant}'"):
            duck.project.docs(typed)


@pytest.mark.parametrize("secret", ["0", "model", "div"])
def test_a_short_secret_does_not_break_the_site(duck, monkeypatch, secret):
    duck.models(a="select 1", b="from {{ ref('a') }}")
    monkeypatch.setenv("DBT_ENV_SECRET_X", secret)
    duck.project.docs_generate()
    page = pages(duck)["b"]
    assert page["id"] == "model.shop.b" and page["sections"]["Tests"].startswith("<p")
    assert "<*" not in "".join(pages(duck)["b"]["sections"].values())
