"""Bytes: what is reported, what is capped, and what is free."""

import pytest

from sqlmagic_models import SqlmagicError
from tests.support.kernel import Kernel

GB = 1024**3
TABLE = "{{ config(materialized='table') }}"
HUGE = "select n, 'x' as tag from main.huge"


@pytest.fixture(autouse=True)
def _sizes(site, server):
    site.sql("create table huge as select 1 as n; create table small as select 1 as n")
    server.bill({"main.huge": 2048 * GB, "main.small": 1000, "`view`\nlimit": 11 * GB})


def test_results_carry_the_bytes_and_a_link_to_the_job(site, server):
    site.models(m=TABLE + HUGE)
    site.write({"tests/t.sql": "select * from main.small where n = 2"})
    results = site.project.build().set_index("name")
    assert results.bytes_processed.to_dict() == {"m": 2048 * GB, "t": 1000}
    [job] = [r.body["jobReference"]["jobId"] for r in server.sent("jobs.insert") if HUGE in r.sql]
    assert f"project={site.database}&j=bq:US:{job}&" in results.job_link["m"]


def test_maximum_bytes_billed_goes_with_every_query(site, server):
    site.profile(maximum_bytes_billed=GB)
    site.models(m=TABLE + HUGE)
    for attempt in (site.project.run, lambda: site.project.show("m", max_bytes=0)):
        with pytest.raises(SqlmagicError, match="raise `maximum_bytes_billed`"):
            attempt()
    site.project.query("select 1 as n")
    sent = {r.configuration["query"]["maximumBytesBilled"] for r in server.sent("jobs.insert")}
    assert sent == {str(GB)}


def test_above_the_cap_a_model_is_saved_and_not_run(site, server):
    with Kernel(site.root) as kernel:
        said = kernel.run(f"%%model m\n{HUGE}").text
        assert (site.root / "models/m.sql").read_text().strip() == HUGE
        for part in ("2 TB", "the cap is 10 GB", "n INT64, tag STRING", "--max-bytes 2048GB"):
            assert part in said
        assert "--max-bytes 2048GB" in kernel.fail(f"%%dbt\n{HUGE}").error
        assert "--max-bytes" in kernel.fail(f"%%model other -o rows\n{HUGE}").text
        assert (site.root / "models/other.sql").exists() and server.sent("jobs.insert") == []
        assert "1 row" in kernel.run(f"%%model m --max-bytes 2048GB\n{HUGE}").text


def test_the_cap_covers_all_that_a_preview_would_run(site, server):
    inspecting = "select {{ adapter.get_columns_in_relation(ref('m')) | length }} as n"
    site.models(m=TABLE + HUGE, inspecting=inspecting, view=HUGE)
    site.project.run("view")
    server.requests.clear()
    for attempt in (
        lambda: site.project.query("select 1 {% do run_query('select * from main.huge') %}"),
        lambda: site.project.query("select * from {{ ref('m') }}"),
        lambda: site.project.query(f"create table main.copy as {HUGE}", write=True),
        lambda: site.project.show("inspecting"),
        lambda: site.project.ref("view"),
    ):
        with pytest.raises(SqlmagicError, match="--max-bytes"):
            attempt()
    assert server.sent("jobs.insert") == []


def test_the_target_sets_the_cap(site):
    site.profile(preview_max_bytes="3TB")
    assert len(site.project.query(HUGE)) == 1
    with pytest.raises(SqlmagicError, match="the cap is 999 B"):
        site.project.query("select * from main.small", max_bytes=999)


@pytest.mark.parametrize(
    ("count", "accuracy"), [(5, "LOWER_BOUND"), (0, "PRECISE")], ids=["external", "row policy"]
)
def test_a_query_of_unknown_size_is_held_to_the_cap_by_bigquery(site, server, count, accuracy):
    unknown = {"totalBytesProcessed": str(count), "totalBytesProcessedAccuracy": accuracy}
    server.on("dry run", (200, {"statistics": {"query": unknown}}))
    with pytest.raises(SqlmagicError, match=r"(?s)bytesBilledLimitExceeded.*larger --max-bytes"):
        site.project.query(HUGE)


def test_cost_is_not_that_of_a_cached_result(site, server):
    site.models(m=TABLE + HUGE)
    site.project.cost()
    [asked] = server.sent("dry run")
    assert asked.configuration["query"]["useQueryCache"] is False


def test_cost_says_when_it_is_only_the_least(site, server):
    least = {"totalBytesProcessed": "0", "totalBytesProcessedAccuracy": "LOWER_BOUND"}
    server.on("dry run", (200, {"statistics": {"query": least}}))
    site.models(m=TABLE + HUGE)
    assert "at least this" in site.project.cost().note[0]


def test_a_wildcard_source_is_read_by_a_query(site, server):
    site.sql("create table events_1 as select 1 as n; create table events_2 as select 2 as n")
    source = {"name": "main", "tables": [{"name": "events", "identifier": "events_*"}]}
    site.write({"models/s.yml": {"sources": [source]}})
    server.on("tables.get", (200, {"type": "TABLE", "schema": {"fields": []}}))
    assert sorted(site.project.source("main", "events").n) == [1, 2]


def test_a_built_table_is_read_with_no_query(site, server):
    site.models(m=TABLE + "select n from main.huge, unnest([1, 2, 3])")
    site.write({"models/s.yml": {"sources": [{"name": "main", "tables": [{"name": "huge"}]}]}})
    site.project.run()
    server.requests.clear()
    assert (len(site.project.ref("m")), len(site.project.source("main", "huge"))) == (3, 1)
    with pytest.raises(SqlmagicError, match="more than 2 rows"):
        site.project.ref("m", max_rows=2)
    kinds = [request.kind for request in server.requests]
    assert set(kinds) == {"datasets.get", "tables.get", "tabledata.list"}
    assert kinds.count("tabledata.list") == 2


def test_cost_gives_bytes_a_price_and_a_total_and_runs_nothing(site, server, caplog):
    caplog.set_level("INFO")
    site.models(big=TABLE + HUGE, little=f"{TABLE} select * from main.small", free="select 1 as n")
    costs = site.project.cost().set_index("name")
    assert costs["bytes"].to_dict() == {"big": 2048 * GB, "free": 0, "little": 1000}
    assert costs.usd.to_dict() == {"big": 12.5, "free": 0, "little": 6.25 * 10 / 1024**2}
    assert "Total for 3 models on dev (bigquery): 2 TB, about $12.50" in caplog.text
    assert server.sent("jobs.insert") == []
    site.profile(price_per_tb=10)
    assert site.project.cost("big").usd.tolist() == [20]


def test_cost_estimates_the_next_run_of_an_incremental_model(site):
    source = "main.{{ 'small' if is_incremental() else 'huge' }}"
    site.models(m=f"{{{{ config(materialized='incremental') }}}} select n from {source}")
    assert site.project.cost()["size"].tolist() == ["2 TB"]
    site.project.run()
    assert site.project.cost()[["size", "note"]].values.tolist() == [
        ["1000 B", "the next incremental run"]
    ]
    assert site.project.cost(full_refresh=True)["size"].tolist() == ["2 TB"]
