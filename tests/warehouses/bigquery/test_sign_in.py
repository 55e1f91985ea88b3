"""Profiles, the ways of signing in, and secrets. The scripted server hands out the tokens."""

import base64
import json
from urllib.parse import parse_qsl

import google.auth
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth.exceptions import DefaultCredentialsError
from google.oauth2.credentials import Credentials

from sqlmagic_models import SqlmagicError
from tests.support.bigquery.scripted import refusal
from tests.support.bigquery.service import TOKEN

GRANTED = 200, {"access_token": "granted-token", "expires_in": 3600}
ROBOT = "robot@made-up.iam.gserviceaccount.com"
REFRESHING = {"token": None, "refresh_token": "hush-refresh", "client_secret": "hush-client"}


@pytest.fixture(scope="module")
def private_key():
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    made = rsa.generate_private_key(65537, 2048)
    return made.private_bytes(*form, serialization.NoEncryption()).decode()


@pytest.fixture
def key(server, private_key):
    server.on("/token", GRANTED)
    uri = f"{server.endpoint}/token"
    return {"client_email": ROBOT, "private_key": private_key, "token_uri": uri}


def bearer(site, server):
    assert site.project.query("select 1 as n").n.tolist() == [1]
    return server.sent("jobs.insert")[-1].headers["authorization"].removeprefix("Bearer ")


def test_a_token_is_sent_as_it_is(site, server):
    assert bearer(site, server) == TOKEN


def test_a_refresh_token_is_exchanged_once(site, server):
    server.on("/token", GRANTED)
    site.profile(**REFRESHING, client_id="app", token_uri=f"{server.endpoint}/token")
    assert [bearer(site, server), bearer(site, server)] == ["granted-token"] * 2
    [exchange] = server.sent("/token")
    assert dict(parse_qsl(exchange.content.decode()))["refresh_token"] == "hush-refresh"


@pytest.mark.parametrize("form", ["file", "mapping", "escaped", "json", "base64"])
def test_a_service_account_s_key(site, server, key, form):
    site.write({"key.json": json.dumps(key)})
    given = {
        "mapping": key,
        "escaped": key | {"private_key": key["private_key"].replace("\n", "\\n")},
        "json": json.dumps(key),
        "base64": base64.b64encode(json.dumps(key).encode()).decode(),
    }.get(form)
    method = "service-account-json" if given else "service-account"
    site.profile(
        method=method, token=None, keyfile="key.json", keyfile_json=given, scopes=["narrow"]
    )
    assert bearer(site, server) == "granted-token"
    assertion = dict(parse_qsl(server.sent("/token")[0].content.decode()))["assertion"]
    claims = json.loads(base64.urlsafe_b64decode(assertion.split(".")[1] + "=="))
    assert (claims["iss"], claims["scope"]) == (ROBOT, "narrow")


def test_oauth_takes_the_machine_s_credentials_and_sees_a_new_sign_in(site, server, monkeypatch):
    def nobody(scopes):
        raise DefaultCredentialsError("none")

    site.profile(method="oauth", token=None)
    monkeypatch.setattr(google.auth, "default", nobody)
    with pytest.raises(SqlmagicError, match="gcloud auth application-default login"):
        site.project.query("select 1")
    monkeypatch.setattr(google.auth, "default", lambda scopes: (Credentials("own"), None))
    assert bearer(site, server) == "own"


def test_impersonation_wraps_another_method(site, server):
    path = f"/v1/projects/-/serviceAccounts/{ROBOT}:generateAccessToken"
    server.on(path, (200, {"accessToken": "borrowed", "expireTime": "2999-01-01T00:00:00Z"}))
    server.on(path, refusal(403, "forbidden"), times=1)
    site.profile(impersonate_service_account=ROBOT)
    with pytest.raises(SqlmagicError, match="serviceAccountTokenCreator"):
        site.project.query("select 1")
    assert bearer(site, server) == "borrowed"
    assert server.sent(path)[-1].headers["authorization"] == f"Bearer {TOKEN}"


def test_an_expired_token_says_how_to_get_another(site, server):
    server.on("datasets.get", refusal(401, "authError"))
    with pytest.raises(SqlmagicError, match=r"(?s)Cannot sign in.*gcloud auth print-access-token"):
        site.project.query("select 1")


def test_no_secret_reaches_an_error_a_message_or_a_file(site, server, key, caplog, monkeypatch):
    caplog.set_level("INFO")
    line = key["private_key"].splitlines()[3]
    secrets = ["hush-refresh", "hush-client", TOKEN, line]
    echo = " ".join(secrets)
    server.on("/refusing", (400, {"error": "invalid_grant", "error_description": "hush-refresh"}))
    server.on("/odd", (200, {"id_token": "hush-unknown"}))
    site.models(m="select 1 as n -- {{ target }}")
    monkeypatch.setenv("KEY", json.dumps(key)[:-9])
    broken = key | {"private_key": key["private_key"].replace("PRIVATE", "x")}
    said = []
    for settings in [
        REFRESHING | {"client_id": "app", "token_uri": f"{server.endpoint}/refusing"},
        REFRESHING | {"client_id": "app", "token_uri": f"{server.endpoint}/odd"},
        {"method": "service-account-json", "keyfile_json": broken},
        {"method": "service-account-json", "keyfile_json": "{{ env_var('KEY') }}"},
        {"method": "service-account-json", "keyfile_json": key | {"private_key": f"{line} {{{{"}},
        {"method": "service-account", "keyfile": json.dumps(key)},
    ]:
        site.profile(**settings)
        for verb in (site.project.debug, site.project.run):
            with pytest.raises(SqlmagicError) as raised:
                verb()
            said.append(str(raised.value))
    site.profile(**REFRESHING | {"token": TOKEN}, keyfile_json=key)
    site.project.run()
    server.on("jobs.insert", refusal(400, "invalid", echo))
    said.append(site.project.run(no_raise=True).message[0])
    site.project.close()
    kept = [p for p in site.root.rglob("*") if p.is_file() and p.name != "profiles.yml"]
    everything = "\n".join([*said, caplog.text, *(p.read_text("latin-1") for p in kept)])
    assert "invalid_grant" in everything and "dataset" in everything
    assert [secret for secret in [*secrets, "hush-unknown"] if secret in everything] == []


def test_a_target_with_no_project_takes_the_machine_s(site, monkeypatch):
    def project():
        return site.project.query("select '{{ target.project }}' as p").p[0]

    site.profile(project=None)
    monkeypatch.setenv("CLOUDSDK_CONFIG", str(site.root / "gcloud"))
    site.write({"gcloud/active_config": "work\n", "key.json": '{"project_id": "of-key"}'})
    for name in ("first", "second"):
        site.write({"gcloud/configurations/config_work": f"[core]\nproject = {name}\n"})
        assert project() == name
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(site.root / "key.json"))
    assert project() == "of-key"
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "of-variable")
    assert project() == "of-variable"
    site.profile()
    assert project() == site.database


def test_templates_see_the_target_under_both_names(site):
    site.profile(project=None, dataset=None, database=site.database, schema="main", location="US")
    fields = "{{ target.project }} {{ target.dataset }} {{ target.schema }} {{ target.location }}"
    assert site.project.query(f"select '{fields}' as t").t[0] == f"{site.database} main main US"


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"method": "service_account"}, "Did you mean 'service-account'"),
        ({"method": "service-account"}, "needs `keyfile`"),
        ({"token": None}, "needs `refresh_token`, or a `token`"),
        ({"project": None}, "needs `project`"),
        ({"project": ["your project"]}, "`project` must be a single value"),
        ({"dataset": ""}, "needs `dataset`"),
        ({"schema": "other"}, "`dataset` and `schema` mean the same"),
        ({"priority": "urgent"}, "interactive, batch"),
        ({"retries": "many"}, "`job_retries` must be a whole number"),
        ({"maximum_bytes_billed": "lots"}, "a size such as 50GB"),
        ({"price_per_tb": "nan"}, "must be a number"),
        ({"api_endpoint": "127.0.0.1:1"}, "must start with https://"),
    ],
)
def test_a_mistake_in_the_profile_is_named_with_its_place(site, server, settings, said):
    site.profile(**settings)
    with pytest.raises(SqlmagicError, match=r"profiles.yml, line \d") as raised:
        site.project.query("select 1")
    assert said in str(raised.value) and server.requests == []
