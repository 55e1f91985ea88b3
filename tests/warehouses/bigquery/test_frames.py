"""Values go to BigQuery and come back exact."""

import math
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import grpc
import pandas as pd
import pytest
from google.api_core.exceptions import PermissionDenied
from google.cloud import bigquery_storage

from sqlmagic_models import SqlmagicError
from sqlmagic_models.warehouses.bigquery import api, jobs, reading

BIG = 9007199254740993
WIDE = "12345678901234567890123456789.123456789"
WIDEST = "578960446186580977117854925043439539266.34992332820282019728792003956564819967"
CASES = {
    f"{BIG}": BIG,
    f"numeric '{WIDE}'": Decimal(WIDE),
    "bignumeric '0.123456789012345678'": Decimal("0.123456789012345678"),
    "cast('0.1' as float64)": 0.1,
    "cast('-inf' as float64)": -math.inf,
    "false": False,
    "''": "",
    r"'a\'\n\\ é'": "a'\n\\ é",
    "from_hex('00ff')": b"\x00\xff",
    "date '0001-01-01'": date.min,
    "time '01:02:03.000004'": time(1, 2, 3, 4),
    "datetime '9999-12-31 23:59:59.999999'": datetime.max,
    "timestamp '2424-01-01 12:00:00.000001+02'": datetime(2424, 1, 1, 10, 0, 0, 1, tzinfo=UTC),
    "interval -90 minute": timedelta(minutes=-90),
    "interval 14 month": pd.DateOffset(months=14, days=0, nanoseconds=0),
    f"json '[{BIG}]'": f"[{BIG}]",
    f"struct({BIG} as a, [numeric '1.1'] as b)": {"a": BIG, "b": [Decimal("1.1")]},
    "[struct(date '2024-02-29' as d, cast(null as int64) as n)]": [
        {"d": date(2024, 2, 29), "n": None}
    ],
}
NUMBERS = "select n from unnest(generate_array(1, 25)) as n order by n desc"


def test_every_type_is_exact_in_a_query_a_listing_and_a_query_of_that_result(bigquery):
    values = ", ".join(f"{sql} as c{number}" for number, sql in enumerate(CASES))
    sql = f"select {values} union all select {', '.join(['null'] * len(CASES))}"
    project = bigquery.project
    project.model("m", "{{ config(materialized='table') }}" + sql, build=True)
    frame = project.query(sql)
    for each in (
        frame,
        project.ref("m"),
        project.query("select * from df", {"df": frame.iloc[:, :-1]}),
    ):
        full, empty = each.sort_values("c0").astype(object).values.tolist()
        assert full == list(CASES.values())[: len(full)]
        assert type(full[0]) is int and all(pd.isna(value) for value in empty[: len(CASES) - 1])
    assert list(project.query(f"select {values} limit 0")) == list(frame)


def test_values_that_only_the_real_service_sends(site, server):
    def field(name, kind, **more):
        return {"name": name, "type": kind, **more}

    fields = [
        field("big", "BIGNUMERIC"),
        field("bigs", "BIGNUMERIC", mode="REPEATED"),
        field("span", "RANGE", rangeElementType={"type": "TIMESTAMP"}),
        field("x", "FLOAT"),
    ]
    cells = [WIDEST, [{"v": f"-{WIDEST}"}, {"v": "-0.5"}], "[1000001, UNBOUNDED)", "NaN"]
    page = {"schema": {"fields": fields}, "rows": [{"f": [{"v": cell} for cell in cells]}]}
    server.on("jobs.getQueryResults", (200, page | {"jobComplete": True, "totalRows": "1"}))
    [(big, bigs, span, x)] = site.project.query("select 1").values.tolist()
    assert (big, bigs) == (Decimal(WIDEST), [Decimal(f"-{WIDEST}"), Decimal("-0.5")])
    assert span == {"start": datetime(1970, 1, 1, 0, 0, 1, 1, tzinfo=UTC), "end": None}
    assert math.isnan(x)


def test_pandas_types_find_their_like(bigquery):
    frame = pd.DataFrame(
        {
            "kind": pd.Categorical(["a"]),
            "unsigned": pd.array([2**64 - 1], "UInt64"),
            "zoned": [pd.Timestamp("2024-01-01 12:00", tz="Asia/Tokyo").as_unit("ns")],
            "nothing": [None],
        }
    )
    [row] = bigquery.project.query("select * from df", {"df": frame}).values.tolist()
    assert row[:3] == ["a", 2**64 - 1, datetime(2024, 1, 1, 3, tzinfo=UTC)] and pd.isna(row[3])


@pytest.mark.parametrize(
    ("value", "said"),
    [(pd.Timestamp(1), "nanoseconds"), ([1, None], "hold no NULLs"), ([[1]], "no type for")],
)
def test_what_bigquery_cannot_hold_is_refused(bigquery, value, said):
    with pytest.raises(SqlmagicError, match=said):
        bigquery.project.query("select * from df", {"df": pd.DataFrame({"v": [value]})})


def test_results_rows_and_listings_are_read_to_their_last_page(site, server, monkeypatch):
    def short(request):
        status, page = request.forward()
        start = int(request.params.get("pageToken", 0))
        more = {"pageToken": str(start + 10) if len(page["rows"]) > 10 else None}
        return status, page | more | {"rows": page["rows"][:10]}

    site.project.model("m", "{{ config(materialized='table') }}" + NUMBERS, build=True)
    site.sql("create table a (n int64); create table b (n int64)")
    server.on("jobs.getQueryResults", short)
    server.on("tabledata.list", short)
    monkeypatch.setattr(api, "_LISTING_SIZE", 2)
    assert site.project.query(NUMBERS).n.tolist() == list(range(25, 0, -1))
    assert sorted(site.project.ref("m").n) == list(range(1, 26))
    assert len(server.sent("tabledata.list")) == 3
    listed = "{{ adapter.list_relations_without_caching(ref('m')) | length }}"
    server.on("jobs.getQueryResults", lambda request: request.forward())
    assert site.project.query(f"select {listed} as n").n.tolist() == [3]
    assert len(server.sent("tables.list")) == 2


@pytest.fixture
def streams(emulator, monkeypatch):
    """Gives the Storage clients that were made. They talk to the emulator."""
    real, made = bigquery_storage.BigQueryReadClient, []

    def client(credentials):
        channel = grpc.insecure_channel(emulator.storage_address, [("grpc.enable_http_proxy", 0)])
        made.append(real(transport=real.get_transport_class("grpc")(channel=channel)))
        return made[-1]

    monkeypatch.setattr(bigquery_storage, "BigQueryReadClient", client)
    monkeypatch.setattr(reading, "STREAM_FROM_ROWS", 20)
    monkeypatch.setattr(jobs, "_FIRST_PAGE_ROWS", 5)
    return made, real


def test_many_rows_come_by_the_storage_api_but_only_from_google(site, server, streams, monkeypatch):
    (made, real), expected = streams, list(range(25, 0, -1))
    site.sql(f"create table t as {NUMBERS}")
    site.write({"models/s.yml": {"sources": [{"name": "main", "tables": [{"name": "t"}]}]}})
    assert site.project.query(NUMBERS).n.tolist() == expected and made == []
    site.profile(api_endpoint=None)  # `server` takes what is meant for Google
    server.requests.clear()
    assert site.project.query(NUMBERS).n.tolist() == expected
    assert sorted(site.project.source("main", "t").n) == sorted(expected)
    assert len(made) == 2 and len(server.sent("jobs.getQueryResults")) == 1
    assert server.sent("tabledata.list") == []

    def refuse(*_, **__):
        raise PermissionDenied("no read sessions")

    monkeypatch.setattr(real, "create_read_session", refuse)
    assert site.project.query(NUMBERS).n.tolist() == expected
