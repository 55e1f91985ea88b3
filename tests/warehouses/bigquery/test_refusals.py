"""What the service refuses, or asks for, where the emulator takes anything."""

import pandas as pd
import pytest

from sqlmagic_models import SqlmagicError
from tests.execution.building.support import configured, failure, incremental, table
from tests.support.bigquery.scripted import refusal

TOTALS = "{{ config(materialized='materialized_view') }} select sum(n) as total from main.t"


def test_a_materialized_view_is_made_anew_once_its_table_was_replaced(site, server):
    site.sql("create table t as select 1 as n")
    site.models(m=TOTALS)
    site.project.run()
    site.sql("create or replace table t as select 2 as n")
    server.on("jobs.insert", refusal(403, "accessDenied"), sql="REFRESH", times=1)
    with pytest.raises(SqlmagicError, match="Made-up trouble"):
        site.project.run()
    stale = "Materialized view m references table t which was deleted and recreated."
    server.on("jobs.insert", refusal(400, "invalidQuery", stale), sql="REFRESH")
    assert site.project.run().message.tolist() == ["materialized view"]
    assert "create or replace materialized view" in server.sent("jobs.insert")[-1].sql


def test_the_columns_of_a_materialized_view_are_not_described(site, server):
    site.sql("create table t as select 1 as n")
    site.models(m=TOTALS)
    described = {"columns": [{"name": "total", "description": "All of it"}]}
    model = {"name": "m", "config": {"persist_docs": {"columns": True}}, **described}
    site.write({"models/m.yml": {"models": [model]}})
    server.on("tables.patch", refusal(400, "invalid", "Schema update is not supported"))
    assert site.project.run().status.tolist() == ["success"]


def test_an_external_table_gives_way_to_a_model(site, server):
    def external(request):
        status, table = request.forward()
        return status, table | {"type": "EXTERNAL"}

    site.sql("create table m as select 0 as n")
    site.models(m="{{ config(materialized='table') }} select 1 as n")
    server.on("tables.get", external, times=1)
    site.project.run()
    assert site.rows("m") == [(1,)] and site.relations() == {"main.m": "table"}


def test_authorizing_a_view_keeps_what_others_changed_meanwhile(site, server):
    def changed_meanwhile(request):
        dataset = site.client.get_dataset("private")
        assert request.headers["if-match"] == dataset.etag
        dataset.access_entries = []
        site.client.update_dataset(dataset, ["access_entries"])
        return refusal(412, "failedPrecondition")

    site.client.create_dataset("private")
    granted = [{"project": site.database, "dataset": "private"}]
    site.models(v=f"{{{{ config(grant_access_to={granted}) }}}} select 1 as n")
    server.on("datasets.patch", changed_meanwhile, times=1)
    site.project.run()
    [entry] = site.client.get_dataset("private").access_entries
    assert entry.entity_id["tableId"] == "v"
    sent = [request for request in server.requests if request.path.endswith("/private")]
    assert {request.params["accessPolicyVersion"] for request in sent} == {"3"}


def test_a_seed_is_never_stored_without_its_key(site, server):
    site.configure({"seeds": {"+kms_key_name": "made-up-key"}})
    site.write({"seeds/s.csv": "n\n1\n"})
    site.project.seed()
    [upload] = [request for request in server.requests if "upload" in request.path]
    assert b'"destinationEncryptionConfiguration": {"kmsKeyName": "made-up-key"}' in upload.content


def test_a_copy_has_its_key_and_its_options(site, server):
    copy = configured("{{ ref('a') }}", materialized="copy", kms_key_name="k", labels={"a": "b"})
    site.models(a=table("select 1 as n"), m=copy)
    site.project.run()
    [job] = [
        r.configuration["copy"] for r in server.sent("jobs.insert") if "copy" in r.configuration
    ]
    assert job["destinationEncryptionConfiguration"] == {"kmsKeyName": "k"}
    assert site.client.get_table("main.m").labels == {"a": "b"}


def test_a_materialized_view_is_authorized(site):
    site.sql("create table t as select 1 as n")
    site.client.create_dataset("private")
    site.configure(
        {"models": {"+grant_access_to": [{"project": site.database, "dataset": "private"}]}}
    )
    site.models(m=TOTALS)
    site.project.run()
    assert site.client.get_dataset("private").access_entries[-1].entity_id["tableId"] == "m"


def test_a_config_that_cannot_be_honoured_is_named(site, caplog):
    refused = {
        "catalog": table("select 1 as n", catalog="iceberg"),
        "enable_change_history": configured("select 1 as n", enable_change_history=True),
        "partitions": incremental("select 1 as n", "microbatch", partitions=["1"]),
        "job_execution_timeout_seconds": table("select 1 as n", job_execution_timeout_seconds="1h"),
    }
    for name, model in refused.items():
        site.models(m=model)
        assert f"`{name}`" in failure(site.project.run)
    assert site.relations() == {}
    python = "def model(dbt, session):\n    dbt.config(submission_method='bigframes')\n"
    site.write({"seeds/s.csv": "n\n1\n", "models/p.py": f"{python}    return dbt.ref('s')"})
    site.configure({"seeds": {"+cluster_by": "n"}})
    site.project.build("+p")
    assert "s has the config `cluster_by`, which has no effect" in caplog.text
    assert "p has the config `submission_method`, which has no effect" in caplog.text


def test_a_temporary_table_is_not_dry_run_and_is_still_capped(site, server):
    script = "create temp table t as select 1 as n; select * from t"
    assert site.project.query(script).n.tolist() == [1]
    assert server.sent("jobs.insert")[0].configuration["query"]["maximumBytesBilled"] == str(
        10 * 2**30
    )
    assert site.project.query("select * from df", {"df": pd.DataFrame({"n": [2]})}).n[0] == 2
    header = "create temp table t as select 3 as n"
    site.models(m=incremental("select * from t", unique_key="n", sql_header=header))
    for _ in range(2):
        site.project.run()
    assert site.rows("m") == [(3,)]
    assert site.project.cost("m").note[0]


def test_an_iceberg_table_is_neither_listed_nor_cloned(site, server):
    def iceberg(request):
        status, found = request.forward()
        return status, found | {"biglakeConfiguration": {"tableFormat": "ICEBERG"}}

    site.models(m=table("select 1 as n"))
    site.project.run(target_path="before")
    server.on("tables.get", iceberg)
    server.on("tabledata.list", refusal(400, "invalid"))
    server.on("jobs.insert", refusal(400, "invalid"), sql=" clone ")
    assert site.project.ref("m").n.tolist() == [1]
    site.project.close()
    site.profile(dataset="mine")
    site.project.clone(state="before")
    assert site.relations()["mine.m"] == "view"


def test_a_sandbox_is_told_what_it_cannot_do(site, server):
    said = (
        "Billing has not been enabled for this project. DML queries are not allowed in the free"
        " tier. Set up a billing account to remove this restriction."
    )
    site.models(m=incremental("select 1 as n"))
    site.project.run()
    server.on("jobs.insert", refusal(403, "billingNotEnabled", said), sql="insert into")
    assert "Enable billing, or make the model a table." in failure(site.project.run)


def test_a_seed_s_text_is_not_taken_for_an_array_of_its_letters(site):
    site.configure({"seeds": {"+column_types": {"tags": "array<string>"}}})
    site.write({"seeds/s.csv": "tags\nred\n"})
    with pytest.raises(SqlmagicError, match="'tags' holds text"):
        site.project.seed()
