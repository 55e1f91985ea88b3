import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.execution.building.support import raw

LIMITS = {
    "warn_after": {"count": 2, "period": "hour"},
    "error_after": {"count": 3, "period": "day"},
}


def check(site, kind, *hours, freshness=LIMITS, **config):
    zone = "+00" * (kind == "timestamptz")
    moments = (datetime.now(UTC) - timedelta(hours=age) for age in hours)
    rows = (f"{n}, '{moment:%Y-%m-%d %H:%M:%S}{zone}'" for n, moment in enumerate(moments))
    config = {"freshness": freshness} | (config or {"loaded_at_field": "loaded"})
    raw(site, f"id int, loaded {kind}", *rows, config=config)
    [result] = site.project.source_freshness(no_raise=True).itertuples()
    return result


@pytest.mark.parametrize("kind", ["timestamp", "timestamptz"])
def test_the_newest_row_decides_whatever_the_sessions_zone(site, kind):
    if site.cluster:
        site.sql(f"alter database {site.database} set timezone = 'Asia/Tokyo'")
    else:
        site.profile(settings={"TimeZone": "Asia/Tokyo"})
    ages = [(1, 100), (3,), (100,), ()]
    assert [check(site, kind, *hours).status for hours in ages] == [
        "pass",
        "warn",
        "error",
        "error",
    ]


def test_a_filter_or_a_query_chooses_the_rows(site):
    assert check(site, "timestamp", 1, 5, freshness=LIMITS | {"filter": "id = 1"}).status == "warn"
    query = "select min(loaded) from {{ this }};"
    assert check(site, "timestamp", 1, 100, loaded_at_query=query).status == "error"


@pytest.mark.parametrize(("field", "said"), [("id", "must be a timestamp"), ("absent", "absent")])
def test_a_check_that_cannot_run_fails(site, field, said):
    result = check(site, "timestamp", 1, loaded_at_field=field)
    assert result.status == "runtime error"
    assert said in result.message


def test_the_age_is_written_to_sources_json(duck):
    check(duck, "timestamp", 5)
    duck.project.close()
    [result] = json.loads((duck.root / "target/sources.json").read_text())["results"]
    assert round(result["max_loaded_at_time_ago_in_s"] / 3600) == 5
