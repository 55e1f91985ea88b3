import threading

import pytest

from sqlmagic_models.execution import run
from tests.execution.building.support import (
    ENDLESS,
    FAILING,
    RAW,
    described,
    incremental,
    raw,
    table,
)
from tests.support.site import statuses


def reading(*parents):
    return table(" union all ".join(f"select id from {{{{ ref('{p}') }}}}" for p in parents))


def test_parents_are_built_first_whatever_their_names(site):
    site.models(z=table("select 1 as id"), y=reading("z"), x=reading("z"), a=reading("x", "y"))
    assert list(site.project.run(threads=1)["name"]) == ["z", "x", "y", "a"]
    assert site.rows("a") == [(1,), (1,)]


def test_order_and_failure_pass_through_a_model_that_is_not_selected(site):
    site.models(z=table("select 1 as id"), y=reading("z"), a=reading("y"))
    site.project.run()
    site.models(z=table(FAILING))
    assert statuses(site.project.run("a z", no_raise=True)) == {"z": "error", "a": "skipped"}


@pytest.mark.parametrize("threads", [1, 3])
def test_as_many_models_run_at_once_as_there_are_threads(site, monkeypatch, threads):
    together, materialize, seen = threading.Barrier(threads, timeout=20), run.materialize, set()

    def meeting(*arguments, **options):
        seen.add(threading.get_ident())
        together.wait()
        return materialize(*arguments, **options)

    monkeypatch.setattr(run, "materialize", meeting)
    site.models(**{f"m{n}": table("select 1 as id") for n in range(6)})
    site.project.run(threads=threads)
    assert len(seen) == threads


def test_only_what_lies_below_a_failure_is_skipped_and_retried(site):
    site.models(bad=table(FAILING), child=reading("bad"), below=reading("child"))
    site.models(apart=table("select 1 as id"))
    results = site.project.run(no_raise=True).set_index("name")
    assert dict(results["status"]) == {
        "apart": "success",
        "bad": "error",
        "child": "skipped",
        "below": "skipped",
    }
    assert "since bad failed" in results["message"]["below"]
    site.models(bad=table("select 1 as id"))
    assert statuses(site.project.retry()) == dict.fromkeys(["bad", "child", "below"], "success")
    assert site.project.retry().empty


def test_retry_keeps_the_options_of_the_last_command(site):
    site.sql("create table m as select 0 as id")
    site.models(m=incremental(FAILING))
    site.project.run(full_refresh=True, vars={"id": 5}, no_raise=True)
    site.models(m=incremental("select {{ var('id') }} as id"))
    site.project.retry()
    assert site.rows("m") == [(5,)]


@pytest.mark.parametrize(("severity", "child"), [("error", "skipped"), ("warn", "success")])
def test_build_tests_a_model_before_its_children(site, severity, child):
    site.write({"seeds/s.csv": "id\n1\n1\n"})
    site.models(m=reading("s"), child=reading("m"))
    tests = [{"unique": {"config": {"severity": severity}}}, "not_null"]
    site.write(described("m", columns=[{"name": "id", "data_tests": tests}]))
    found = statuses(site.project.build(no_raise=True))
    assert (found["not_null_m_id"], found["child"]) == ("pass", child)
    assert list(found)[-1] == "child"


@pytest.mark.timeout(60)
def test_fail_fast_cancels_what_runs_and_starts_nothing(site):
    site.models(a=table(ENDLESS), b=table(FAILING), c=table("select 1 as id"))
    results = site.project.run(fail_fast=True, no_raise=True)
    assert statuses(results) == {"a": "error", "b": "error", "c": "skipped"}
    assert site.relations() == {}


def test_empty_builds_the_columns_and_reads_no_rows(site):
    raw(site, "id int", "1")
    site.models(
        a=table(f"select r.id from {RAW} as r"),
        b=table("select count(*) as n from {{ ref('kept') }}"),
        kept=incremental(unique_key="id"),
    )
    site.project.run("kept")
    site.project.run(empty=True)
    assert [site.rows(name) for name in ("a", "b", "kept")] == [[], [(0,)], [(1,)]]
