"""Retries, job ids, time-outs, interrupts and labels."""

import socket
import time
from collections import Counter
from functools import partial

import pandas as pd
import pytest

from sqlmagic_models import SqlmagicError
from sqlmagic_models.warehouses.bigquery import api
from tests.execution.building.support import configured, failure
from tests.support.bigquery.scripted import HANG_UP, job_answer, refusal
from tests.support.kernel import Kernel

INSERT = "insert into main.t values (1)"


@pytest.fixture
def insert(site):
    site.sql("create table t (n int64)")
    return lambda sql=INSERT: site.project.query(sql, write=True)


def job_ids(server):
    return [request.body["jobReference"]["jobId"] for request in server.sent("jobs.insert")]


def never_ending(server):
    """Makes each job run until it is cancelled."""
    jobs = {}

    def start(request):
        jobs[request.body["jobReference"]["jobId"]] = request
        return job_answer(request, "RUNNING")

    def poll(request):
        time.sleep(0.05)
        return 200, {"jobComplete": False}

    def cancel(request):
        return 200, {"job": job_answer(jobs[request.path.split("/")[-2]], reason="stopped")[1]}

    server.on("jobs.insert", start, sql="slow")
    server.on(
        "jobs.getQueryResults", lambda r: poll(r) if r.path.split("/")[-1] in jobs else r.forward()
    )
    server.on("jobs.cancel", cancel)


@pytest.mark.parametrize(
    "trouble",
    [refusal(403, "rateLimitExceeded"), refusal(503, "backendError"), (502, "<html>"), HANG_UP],
    ids=["rate limit", "backend", "gateway", "hang-up"],
)
def test_a_request_that_fails_in_passing_is_sent_again_under_the_same_id(
    site, server, insert, trouble
):
    server.on("jobs.insert", trouble, times=2)
    insert()
    assert len(job_ids(server)) == 3 and len(set(job_ids(server))) == 1
    assert site.rows("t") == [(1,)]


def test_a_job_whose_answer_was_lost_is_found_and_not_run_twice(site, server, insert):
    server.on("jobs.insert", lambda request: request.forward() and HANG_UP, times=1)
    insert()
    assert len(job_ids(server)) == 2
    assert site.rows("t") == [(1,)]


def test_a_lost_job_is_looked_for_in_its_own_location(server, insert):
    def duplicate(request):
        request.forward()
        job = "{projectId}:asia-east1.{jobId}".format(**request.body["jobReference"])
        return refusal(409, "duplicate", f"Already Exists: Job {job}")

    server.on("jobs.insert", duplicate, times=1)
    insert()
    assert server.sent("jobs.get")[0].params["location"] == "asia-east1"


def test_a_load_whose_answer_was_lost_is_not_run_twice(site, server):
    def lose_upload(request):
        answer = request.forward()
        is_first_upload = [r for r in server.requests if "upload" in r.path] == [request]
        return HANG_UP if is_first_upload else answer

    server.on("jobs.insert", lose_upload)
    assert site.project.query("select * from df", {"df": pd.DataFrame({"n": [1]})}).n.tolist() == [
        1
    ]
    assert len([request for request in server.requests if "upload" in request.path]) == 2


@pytest.mark.parametrize("trouble", [refusal(403, "rateLimitExceeded"), HANG_UP])
def test_a_poll_that_fails_does_not_start_the_job_again(site, server, insert, trouble):
    server.on("jobs.getQueryResults", trouble, times=2)
    insert()
    assert len(job_ids(server)) == 1 and site.rows("t") == [(1,)]


@pytest.mark.parametrize("reason", ["rateLimitExceeded", "jobBackendError", "internalError"])
def test_a_job_that_failed_in_passing_runs_again_under_a_new_id(site, server, insert, reason):
    server.on("jobs.insert", lambda request: job_answer(request, reason=reason), times=2)
    insert()
    assert len(set(job_ids(server))) == 3 and site.rows("t") == [(1,)]


@pytest.mark.parametrize("reason", ["invalidQuery", "notFound", "accessDenied", "quotaExceeded"])
def test_a_lasting_failure_is_never_retried(server, insert, reason):
    server.on("jobs.insert", lambda request: job_answer(request, reason=reason), times=1)
    server.on("jobs.insert", refusal(403, reason, f"Made-up {reason}"), times=1)
    for sent in (1, 2):
        with pytest.raises(SqlmagicError, match=f"^Made-up {reason}"):
            insert()
        assert len(job_ids(server)) == sent


def test_a_script_that_failed_midway_is_not_run_again(server, insert):
    script = {"numChildJobs": "1", "query": {"statementType": "SCRIPT"}}
    server.on("jobs.insert", lambda request: job_answer(request, reason="backendError", **script))
    with pytest.raises(SqlmagicError, match="backendError"):
        insert(f"begin {INSERT}; {INSERT}; end")
    assert len(job_ids(server)) == 1


@pytest.mark.parametrize(
    ("sql", "attempts"),
    [
        (f"declare a int64; create temp function f() as (1); {INSERT}", 2),
        (f"begin transaction; {INSERT}; {INSERT}; commit transaction", 2),
        (f"{INSERT}; {INSERT}", 1),
        (f"declare a int64; begin {INSERT}; {INSERT}; end", 1),
        (f"begin transaction; {INSERT}; commit; begin transaction; {INSERT}; commit", 1),
        ("declare a int64; call main.load()", 1),
    ],
)
def test_a_script_is_retried_at_a_rate_limit_only_if_it_left_nothing(server, insert, sql, attempts):
    script = {"numChildJobs": "1", "query": {"statementType": "SCRIPT"}}
    for reason in ("invalidQuery", "jobRateLimitExceeded"):
        server.on("jobs.insert", partial(job_answer, reason=reason, **script), times=1)
    failure(insert, sql)
    assert len(job_ids(server)) == attempts


@pytest.mark.parametrize(
    ("settings", "attempts"), [({}, 4), ({"retries": 0}, 1), ({"job_retries": 1}, 2)]
)
def test_retries_end(site, server, insert, settings, attempts):
    site.profile(**settings)
    server.on("jobs.insert", lambda request: job_answer(request, reason="rateLimitExceeded"))
    with pytest.raises(SqlmagicError, match="fewer `threads`"):
        insert()
    assert len(job_ids(server)) == attempts


def test_losing_contact_names_the_job_that_may_still_run(server, insert):
    for kind in ("jobs.insert", "jobs.cancel"):
        server.on(kind, HANG_UP)
    with pytest.raises(SqlmagicError, match="cannot be reached") as raised:
        insert()
    assert "may still be running: https://console.cloud.google.com/" in raised.value.hint
    assert job_ids(server)[0] in raised.value.hint


def test_a_failed_lookup_is_never_taken_for_a_first_build(site, server):
    site.models(m="{{ config(materialized='incremental') }} select 1 as n")
    site.project.run()
    server.on("tables.get", refusal(403, "accessDenied", "Access Denied"))
    with pytest.raises(SqlmagicError, match="Access Denied"):
        site.project.run()
    assert site.rows("m") == [(1,)] and len(job_ids(server)) == 1


def test_a_job_past_its_time_is_cancelled(site, server):
    site.profile(timeout_seconds=1)
    never_ending(server)
    with pytest.raises(SqlmagicError, match=r"(?s)more than 1 second.*job_execution_timeout"):
        site.project.query("select 1 as slow")
    assert server.sent("jobs.insert")[0].configuration["jobTimeoutMs"] == "1000"
    assert len(server.sent("jobs.cancel")) == 1


def test_an_interrupt_cancels_each_job_and_the_next_cell_works(site, server):
    never_ending(server)
    site.models(a="select 1 as slow", b="select 2 as slow", c="select * from {{ ref('a') }}")
    with Kernel(site.root) as kernel:
        running = kernel.start("%dbt run")
        deadline = time.monotonic() + 60
        while len(job_ids(server)) < 2 and time.monotonic() < deadline:
            time.sleep(0.02)
        kernel.interrupt()
        assert "Interrupted" in kernel.finish(running).error
        cancelled = [request.path.split("/")[-2] for request in server.sent("jobs.cancel")]
        assert sorted(cancelled) == sorted(job_ids(server)) and len(cancelled) == 2
        assert "42" in kernel.run("%%dbt\nselect 42 as n").text


def test_a_wrong_endpoint_is_reported_at_the_first_request(site, server, monkeypatch):
    monkeypatch.setattr(api, "GREETING_SECONDS", 0.2)
    for answer in [(404, "<html>"), (200, "<html>")]:
        server.on("datasets.get", answer, times=1)
        with pytest.raises(SqlmagicError, match=r"(?s)is not BigQuery.*api_endpoint"):
            site.project.query("select 1")
    assert len(server.requests) == 2
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        site.profile(api_endpoint=f"http://127.0.0.1:{own.getsockname()[1]}")
        with pytest.raises(
            SqlmagicError, match=r"(?s)127.0.0.1:\d+ cannot be reached.*api_endpoint"
        ):
            site.project.debug()
        site.project.model("m", "select 1 as n")
        assert (site.root / "models/m.sql").exists()
        own.listen()
        with pytest.raises(SqlmagicError, match="does not answer"):
            site.project.run()


def test_a_socket_that_died_between_two_cells_is_replaced(site, server):
    site.project.query("select 1 as n")
    server.on("datasets.get", HANG_UP, times=1)
    assert site.project.query("select 2 as n").n.tolist() == [2]


def test_jobs_carry_the_target_s_settings(site, server):
    site.output["reservation"] = "none"
    site.profile(priority="batch", location="EU", execution_project="payer", quota_project="quota")
    site.project.query("select 1 as n")
    for job in (*server.sent("dry run"), *server.sent("jobs.insert")):
        assert "/projects/payer/" in job.path and job.body["jobReference"]["location"] == "EU"
        assert job.configuration["query"]["priority"] == "BATCH"
        assert job.configuration["reservation"] == "none"
        assert job.headers["x-goog-user-project"] == "quota"
    assert len(server.sent("jobs.insert")) == 1


def test_a_node_s_own_settings_go_with_its_jobs_and_no_others(site, server):
    site.output["reservation"] = "usual"
    site.profile(timeout_seconds=60)
    own = {"reservation": "none", "job_execution_timeout_seconds": 7}
    site.models(
        m=configured("select 1 as own", pre_hook="select 2 as own", **own), n="select 3 as n"
    )
    site.write({"tests/t.sql": configured("select 4 as own limit 0", **own)})
    site.project.build(threads=1)
    site.project.show("m")
    sent = Counter(
        ("as own" in job.sql, job.configuration["reservation"], job.configuration["jobTimeoutMs"])
        for job in server.sent("jobs.insert")
    )
    assert sent == {(True, "none", "7000"): 4, (False, "usual", "60000"): 1}


@pytest.mark.parametrize("problem", [(503, "backendError"), (403, "accessDenied")])
def test_no_dataset_is_made_while_the_target_s_location_is_unknown(site, server, problem, caplog):
    def refusing_main(request):
        return refusal(*problem) if request.path.endswith("/main") else request.forward()

    server.on("datasets.get", refusing_main)
    site.models(m="{{ config(schema='other') }} select 1 as n")
    failure(site.project.run)
    assert "Set `location`" in caplog.text
    assert server.sent("datasets.post") == []
    site.profile(location="EU")
    site.project.run()
    assert server.sent("datasets.post")[0].body["location"] == "EU"


@pytest.mark.parametrize("failures", [0, 2])
def test_a_new_dataset_and_a_session_go_where_the_target_s_dataset_is(site, server, failures):
    def in_europe(request):
        status, dataset = request.forward()
        return status, dataset | {"location": "EU"}

    server.on("datasets.get", in_europe)
    server.on("datasets.get", refusal(503, "backendError"), times=failures)
    site.models(m="{{ config(schema='other') }} select 1 as n")
    site.project.run()
    assert server.sent("datasets.post")[0].body["location"] == "EU"
    server.on("datasets.get", refusal(503, "backendError"), times=failures)
    site.project.query("select * from df", {"df": pd.DataFrame({"n": [1]})})
    [opening] = [
        r for r in server.sent("jobs.insert") if "createSession" in r.configuration.get("query", {})
    ]
    assert opening.body["jobReference"]["location"] == "EU"
    assert "abort_session" in server.sent("jobs.insert")[-1].sql


def test_the_query_comment_becomes_labels_within_the_rules(site, server):
    comment = '{"Team Name": "Données/Ops", "9": "' + "x" * 99 + '"}'
    site.configure({"query-comment": {"comment": comment, "job-label": True}})
    site.models(m="select 1 as n")
    site.project.run()
    labels = server.sent("jobs.insert")[0].configuration["labels"]
    assert (labels["team_name"], labels["x9"]) == ("donn_es_ops", "x" * 63)


def test_sql_past_the_limit_is_not_sent(site, server):
    with pytest.raises(SqlmagicError, match="BigQuery takes 1,048,576"):
        site.project.query(f"select '{'x' * 2**20}'")
    assert [request.kind for request in server.requests] == ["datasets.get"]


@pytest.mark.parametrize(
    ("kind", "most"), [("view", 3), ("table", 4), ("incremental", 5), ("seed", 3), ("test", 2)]
)
def test_round_trips_for_a_node(site, server, kind, most):
    """Each job is reported as running at first, as the real service reports it."""

    def running(request):
        status, job = request.forward()
        return status, job | {"status": {"state": "RUNNING"}}

    model = f"{{{{ config(materialized='{kind}', unique_key='n') }}}} select 1 as n"
    files = {"seed": {"seeds/s.csv": "n\n1\n"}, "test": {"tests/t.sql": "select 1 limit 0"}}
    site.write(files.get(kind, {"models/m.sql": model}))
    site.project.build()
    server.requests.clear()
    server.on("jobs.insert", running)
    site.project.build()
    counts = Counter(request.kind for request in server.requests)
    assert counts.pop("datasets.get") == 1
    assert counts.total() <= most, counts
