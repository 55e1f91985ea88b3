"""No relation is dropped before its replacement is complete, whatever the service then does."""

from functools import partial

import pytest

from sqlmagic_models.warehouses.bigquery.connection import BigQueryConnection
from tests.execution.building.support import configured, contract, failure, incremental, table
from tests.support.bigquery.scripted import job_answer, refusal

ROW = "select date '2024-01-02' as d, {} as n"
BY_DAY = {"field": "d"}
BY_INGESTION = BY_DAY | {"time_ingestion_partitioning": True}
CHANGES = {"layout": table(ROW.format(2), cluster_by="n"), "kind": ROW.format(2)}


@pytest.fixture
def built(site):
    site.models(m=table(ROW.format(1)))
    site.project.run()
    return site


def drops(server):
    return [request for request in server.sent("tables.delete") if request.path.endswith("/m")]


def own_name(site):
    """Is in each statement that makes `m`, and in none that makes its draft."""
    return f"`{site.database}`.`main`.`m` "


@pytest.mark.parametrize("layout", [{}, {"partition_by": BY_DAY}], ids=["alike", "other"])
def test_a_table_with_a_primary_key_is_cloned_again(site, server, layout):
    def clone(n, **config):
        site.profile(dataset="main")
        site.models(m=table(ROW.format(n), **config))
        site.project.run(target_path="before")
        site.profile(dataset="mine")
        server.requests.clear()
        site.project.clone(state="before", full_refresh=True)

    site.write(contract("m", {"d": "date", "n": ["int64", {"type": "primary_key"}]}))
    clone(1)
    clone(2, **layout)
    assert site.sql("select n from mine.m") == [(2,)]
    assert site.client.get_table("mine.m").table_constraints.primary_key.columns == ["n"]
    assert set(site.relations()) == {"main.m", "mine.m"}
    assert len(drops(server)) == len(layout)

    server.on("jobs.insert", refusal(400, "invalid"), sql=" clone ")
    failure(clone, 3, cluster_by="n")
    assert site.sql("select n from mine.m") == [(2,)]


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("header", [None, "declare unused int64"])
def test_a_rate_limit_after_the_drop_is_waited_out_even_with_no_retries(
    built, server, change, header
):
    built.profile(retries=0)
    built.configure({"models": {"+sql_header": header}})
    built.models(m=CHANGES[change])
    statistics = {"query": {"statementType": "SCRIPT"}} if header else {}
    limited = partial(job_answer, reason="rateLimitExceeded", **statistics)
    server.on("jobs.insert", limited, sql=own_name(built), times=3)
    built.project.run()
    assert (built.sql("select n from m"), list(built.relations())) == ([(2,)], ["main.m"])


@pytest.mark.parametrize("change", CHANGES)
def test_an_interrupt_does_not_come_between_the_drop_and_the_new_relation(
    built, server, change, monkeypatch
):
    def interrupted(request):
        if request.path.endswith("/m"):
            connections[-1].cancel()
        return request.forward()

    connections = []
    monkeypatch.setattr(
        BigQueryConnection, "_take_node_settings", lambda own: connections.append(own)
    )
    built.models(m=CHANGES[change])
    server.on("tables.delete", interrupted)
    server.on(
        "jobs.insert", partial(job_answer, reason="rateLimitExceeded"), sql=own_name(built), times=1
    )
    built.project.run()
    assert (built.sql("select n from m"), list(built.relations())) == ([(2,)], ["main.m"])


@pytest.mark.parametrize("change", CHANGES)
def test_the_draft_outlives_a_refusal_of_the_last_step(built, server, change):
    built.models(m=CHANGES[change])
    server.on("jobs.insert", refusal(403, "quotaExceeded"), sql=own_name(built), times=1)
    assert "is kept as" in failure(built.project.run)
    assert built.sql("select n from m__sqlmagic_new") == [(2,)]
    built.project.run()
    assert (built.sql("select n from m"), list(built.relations())) == ([(2,)], ["main.m"])


@pytest.mark.parametrize(
    "config",
    [
        {"partition_by": BY_INGESTION},
        {"strategy": "microbatch", "event_time": "d", "begin": "2024-01-01", "batch_size": "year"},
    ],
    ids=["by ingestion", "microbatch"],
)
def test_a_table_that_is_filled_in_steps_is_replaced_without_a_drop(site, server, config):
    span = {"event_time_start": "2024-01-01", "event_time_end": "2025-01-01"}
    for n in (1, 2):
        site.models(m=incremental(ROW.format(n), labels={"n": n}, **config))
        site.project.run(full_refresh=True, **span)
    assert (site.sql("select n from m"), drops(server)) == ([(2,)], [])
    assert (site.client.get_table("main.m").labels, list(site.relations())) == (
        {"n": "2"},
        ["main.m"],
    )


def test_a_view_does_not_replace_the_table_that_it_reads(built):
    built.models(m="select * from {{ this }}")
    assert "which it reads" in failure(built.project.run)
    assert built.sql("select n from m") == [(1,)]


def test_a_macro_does_not_empty_a_table_by_ingestion_time_before_its_query_has_run(site):
    macro = """
        {% materialization own, adapter='bigquery' %}
          {% call statement('main') %} {{ create_table_as(false, this, sql) }} {% endcall %}
          {{ return({'relations': [this]}) }}
        {% endmaterialization %}
    """
    site.write({"macros/own.sql": macro})
    config = {"partition_by": BY_INGESTION, "sql_header": "declare unused int64;"}
    sql = ROW.format("cast('{{ var('n') }}' || '' as int64)")
    site.models(m=configured(sql, materialized="own", **config))
    for n in (1, 2):
        site.project.run(vars={"n": n})
    assert "oops" in failure(site.project.run, vars={"n": "oops"})
    assert site.sql("select n from m") == [(2,)]


def test_a_stage_that_cannot_be_dropped_is_named(built, server, caplog):
    built.models(m=incremental(ROW.format(2), "delete+insert", unique_key="n"))
    server.on("tables.delete", refusal(403, "accessDenied"))
    built.project.run()
    assert "Cannot clear away" in caplog.text
