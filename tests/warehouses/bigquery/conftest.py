"""A BigQuery project that talks to the scripted server, and can reach nothing else."""

import re

import pytest
import requests

from sqlmagic_models.warehouses.bigquery import api, jobs
from tests.support.bigquery.scripted import Scripted


@pytest.fixture
def server(emulator, monkeypatch):
    """It also gets whatever is meant for one of Google's addresses, before any socket opens."""
    send = requests.adapters.HTTPAdapter.send
    with Scripted(emulator) as scripted:

        def on_loopback(adapter, request, **settings):
            request.url = re.sub(
                r"^https?://(?!127\.0\.0\.1:)[^/]+", scripted.endpoint, request.url
            )
            return send(adapter, request, **settings | {"proxies": {}})

        monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", on_loopback)
        yield scripted


@pytest.fixture
def site(bigquery, server, monkeypatch):
    monkeypatch.setattr(api, "PAUSES", (0.01,) * len(api.PAUSES))
    monkeypatch.setattr(jobs, "FIRST_RETRY_SECONDS", 0.01)
    bigquery.output["api_endpoint"] = server.endpoint
    bigquery.profile()
    return bigquery
