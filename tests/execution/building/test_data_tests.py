import pytest

from tests.execution.building.support import FAILING, RAW, configured, failure, raw
from tests.support.site import statuses


def outcome(site, test, *values, **options):
    columns = [{"name": "v", "data_tests": [test]}]
    raw(site, "v text", *values, columns=columns)
    [result] = site.project.test(no_raise=True, **options).itertuples()
    return result.status, result.failures


def accepting(*values, **more):
    return {"accepted_values": {"arguments": {"values": list(values)} | more}}


RELATED = {"relationships": {"arguments": {"to": "ref('parent')", "field": "v"}}}


@pytest.mark.parametrize(
    ("test", "good", "bad", "failures"),
    [
        ("not_null", ["''"], ["null", "null"], 2),
        ("unique", ["'a'", "null", "null"], ["'a'", "'a'"], 1),
        (accepting("a", "it's"), ["'a'", "'it''s'", "null"], ["'b'", "'b'", "'c'"], 2),
        (accepting("a", None), ["'a'", "null"], ["'b'", "'None'"], 2),
        (accepting("'a'", "null", quote=False), ["'a'"], ["'b'"], 1),
        (RELATED, ["'a'", "null"], ["'b'", "'b'"], 2),
    ],
)
def test_the_generic_tests(site, test, good, bad, failures):
    site.models(parent=configured("select 'a' as v union select null", materialized="ephemeral"))
    assert outcome(site, test, *good) == ("pass", 0)
    assert outcome(site, test, *good, *bad) == ("fail", failures)


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"severity": "warn"}, ("warn", 3)),
        ({"error_if": "> 3"}, ("warn", 3)),
        ({"error_if": "> 2", "warn_if": "> 5"}, ("fail", 3)),
        ({"error_if": "> 5", "warn_if": "> 3"}, ("pass", 0)),
        ({"where": "v <> 'a' or v is null -- some"}, ("fail", 2)),
        ({"limit": 2}, ("fail", 2)),
        ({"fail_calc": "sum(n_records)"}, ("fail", 6)),
        ({"fail_calc": "sum(n_records)", "where": "false"}, ("pass", 0)),
    ],
)
@pytest.mark.on_bigquery_every(2)
def test_configs_decide_the_status(site, config, expected):
    assert outcome(site, {"unique": {"config": config}}, *["'a'", "'b'", "'c'"] * 2) == expected


def test_a_projects_own_test_materialization(site):
    macro = """
        {% materialization test, default %}
          {% do context.update({'sql': sql ~ ' limit 2'}) %}
          {{ return(dbt.materialization_test_default()) }}
        {% endmaterialization %}
    """
    site.write({"macros/own.sql": macro})
    assert outcome(site, "not_null", "null", "null", "null") == ("fail", 2)
    site.write({"macros/own.sql": "{% materialization test, default %}{% endmaterialization %}"})
    assert outcome(site, "not_null", "'a'")[0] == "error"


def test_warn_error_makes_a_warning_fail(duck):
    test = {"not_null": {"config": {"severity": "warn"}}}
    assert outcome(duck, test, "null", warn_error=True) == ("fail", 1)


def test_a_test_that_cannot_run_is_an_error_even_if_it_only_warns(site):
    broken = {
        "missing": configured("select * from nowhere", severity="warn"),
        "failing": f"select * from ({FAILING}) as f where id < 0",
        "blank": "-- nothing yet",
        "two": "select 1; select 1 where false",
        "severity": configured("select 1 as n", severity="wran"),
        "calc": configured("select 1 as n union all select 2", fail_calc="n"),
        "words": configured("select 'a' as n", fail_calc="max(n)", warn_if="= ''", error_if="= ''"),
    }
    site.write({f"tests/{name}.sql": sql for name, sql in broken.items()})
    assert statuses(site.project.test(no_raise=True)) == dict.fromkeys(broken, "error")


@pytest.mark.parametrize(
    ("config", "flag", "kind"),
    [
        ({}, True, "table"),
        ({"store_failures": True}, False, "table"),
        ({"store_failures_as": "view"}, False, "view"),
        ({"store_failures": False}, True, None),
    ],
)
def test_failures_are_stored_and_then_cleared(site, config, flag, kind):
    raw(site, "n int", "1", "-1")
    site.write({"tests/negative.sql": configured(f"select n from {RAW} where n < 0", **config)})
    assert "1 failure" in failure(site.project.test, store_failures=flag)
    stored = "main_dbt_test__audit.negative"
    assert site.relations().get(stored) == kind
    if kind:
        assert site.rows(stored) == [(-1,)]
        site.sql("delete from raw where true")
        site.project.test(store_failures=flag)
        assert site.rows(stored) == []
