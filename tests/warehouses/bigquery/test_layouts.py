"""Tables and views on BigQuery: how they are stored, described, shared and replaced."""

import time
from datetime import UTC, date, datetime

import pytest

from tests.execution.building.support import (
    FAILING,
    RAW,
    configured,
    contract,
    described,
    failure,
    incremental,
    raw,
    table,
)
from tests.support.site import statuses

ROW = "select date '2024-01-02' as d, timestamp '2024-01-02 10:30:00' as t, 15 as n, 'a' as `order`"
BY_DAY = {"field": "d"}
RANGE = {"start": -10, "end": 100, "interval": 10}


def stored(site, name="m"):
    return site.client.get_table(f"main.{name}").to_api_repr()


def jobs(site, command, *arguments, **options):
    """The first words of each text that a command sends."""
    before = len(site.statements)
    command(*arguments, **options)
    return [" ".join(sql.rpartition("*/")[2].split()[:4]) for sql in site.statements[before:]]


def test_each_form_of_partition_by(bigquery):
    forms = {
        "day": (BY_DAY, {"type": "DAY", "field": "d"}),
        "month": (BY_DAY | {"granularity": "MONTH"}, {"type": "MONTH", "field": "d"}),
        "hour": (
            {"field": "t", "data_type": "timestamp", "granularity": "hour"},
            {"type": "HOUR", "field": "t"},
        ),
        "ingested": (BY_DAY | {"time_ingestion_partitioning": True}, {"type": "DAY"}),
        "ranged": ({"field": "n", "data_type": "int64", "range": RANGE}, None),
    }
    bigquery.models(**{name: table(ROW, partition_by=by) for name, (by, _) in forms.items()})
    for _ in range(2):
        bigquery.project.run()
    for name, (_, expected) in forms.items():
        assert stored(bigquery, name).get("timePartitioning") == expected
    assert stored(bigquery, "ranged")["rangePartitioning"]["range"]["start"] == "-10"
    midnight = datetime(2024, 1, 2, tzinfo=UTC)
    assert bigquery.sql("select _PARTITIONTIME, n from ingested") == [(midnight, 15)]
    assert len(bigquery.relations()) == len(forms)


def test_a_table_and_its_options_are_one_job(bigquery):
    text = 'It\'s <script>; \\ """ \n 100%'
    options = {
        "partition_by": BY_DAY,
        "cluster_by": ["order", "n"],
        "labels": {"team": "sales", "tier": 1},
        "hours_to_expiration": 2,
        "require_partition_filter": True,
        "partition_expiration_days": 36500,
        "persist_docs": {"relation": True},
    }
    bigquery.models(m=table(ROW, **options), v=configured(ROW, labels={"team": "it's"}))
    bigquery.write(described("m", description=text))
    for _ in range(2):
        assert jobs(bigquery, bigquery.project.run, threads=1) == [
            "create or replace table",
            "create or replace view",
        ]
    found = stored(bigquery)
    assert (found["description"], found["requirePartitionFilter"]) == (text, True)
    assert (found["clustering"], found["labels"]) == (
        {"fields": ["order", "n"]},
        {"team": "sales", "tier": "1"},
    )
    assert round((int(found["expirationTime"]) / 1000 - time.time()) / 3600) == 2
    assert stored(bigquery, "v")["labels"] == {"team": "it's"}


def test_a_bad_layout_is_named_before_any_job(bigquery):
    mistakes = {
        "needs a `field`": {"partition_by": "date(t)"},
        "Did you mean 'granularity'": {"partition_by": BY_DAY | {"granulrity": "day"}},
        "not 'week'": {"partition_by": BY_DAY | {"granularity": "week"}},
        "no hours": {"partition_by": BY_DAY | {"granularity": "hour"}},
        "need a `range`": {"partition_by": {"field": "n", "data_type": "int64"}},
        "takes 4 columns": {"cluster_by": list("abcde")},
        "is a number": {"hours_to_expiration": "1 hour); drop table x"},
        "`catalog_name` is not supported": {"catalog_name": "iceberg"},
        "maps names to values": {"labels": ["a"]},
    }
    for said, config in mistakes.items():
        bigquery.models(m=table(ROW, **config))
        message = failure(bigquery.project.run)
        assert said in message
        assert "models/m.sql" in message
    assert bigquery.statements == []


@pytest.mark.parametrize(
    "changed",
    [{"partition_by": None}, {"cluster_by": "id"}, {"materialized": "view"}],
    ids=lambda changed: next(iter(changed)),
)
def test_a_new_layout_never_loses_the_old_table(bigquery, changed):
    config = {"materialized": "table", "partition_by": BY_DAY}
    bigquery.models(m=configured("select current_date() as d, 1 as id", **config))
    bigquery.project.run()
    broken = "nowhere" if "materialized" in changed else f"({FAILING})"
    bigquery.models(
        m=configured(f"select current_date() as d, id from {broken}", **config | changed)
    )
    assert "models/m.sql" in failure(bigquery.project.run)
    assert (bigquery.sql("select id from m"), bigquery.relations()) == ([(1,)], {"main.m": "table"})

    bigquery.sql("create table m__sqlmagic_new as select 'left by a killed run' as note")
    bigquery.models(m=configured("select current_date() as d, 2 as id", **config | changed))
    bigquery.project.run()
    assert (bigquery.sql("select id from m"), list(bigquery.relations())) == ([(2,)], ["main.m"])
    assert "expirationTime" not in stored(bigquery)


def test_nested_fields_are_described(bigquery):
    sql = "select struct(1 as id, [struct('a' as Kind)] as tags) as person"
    bigquery.models(m=table(sql, persist_docs={"columns": True}))
    listed = [
        {"name": "person", "description": "Who", "policy_tags": ["made/up"]},
        {"name": "person.tags.kind", "description": "It's \\"},
    ]
    bigquery.write(described("m", columns=listed))
    bigquery.project.run()
    [person] = stored(bigquery)["schema"]["fields"]
    assert (person["description"], person["policyTags"]) == ("Who", {"names": ["made/up"]})
    assert person["fields"][1]["fields"][0]["description"] == "It's \\"


def test_grants_become_those_of_the_config(bigquery):
    viewer, editor = "roles/bigquery.dataViewer", "roles/bigquery.dataEditor"
    ann, team = "user:ann@example.com", "group:team@example.com"
    for grants in ({viewer: [ann], editor: [team]}, {viewer: [team], editor: []}):
        bigquery.models(m=incremental("select 1 as n", grants=grants))
        bigquery.project.run()
        policy = bigquery.client.get_iam_policy(f"{bigquery.database}.main.m")
        held = {binding["role"]: list(binding["members"]) for binding in policy.bindings}
        assert held == {role: members for role, members in grants.items() if members}


def test_a_view_is_authorized_once(bigquery):
    private = bigquery.client.create_dataset("private")
    target = {"project": bigquery.database, "dataset": "private"}
    bigquery.models(v=configured("select 1 as n", grant_access_to=[target]))
    for _ in range(2):
        bigquery.project.run()
    entries = bigquery.client.get_dataset("private").access_entries
    assert entries[:-1] == private.access_entries
    assert entries[-1].entity_id["tableId"] == "v"


def test_a_materialized_view_is_refreshed_until_its_sql_changes(bigquery):
    def run(selected, **config):
        sql = f"select sum({selected}) as total from {RAW} -- all"
        bigquery.models(m=configured(sql, materialized="materialized_view", **config))
        return bigquery.project.run()["message"][0]

    raw(bigquery, "n int64", "1")
    run("n")
    assert "refreshed" in run("n", labels={"a": "b"})
    assert stored(bigquery)["labels"] == {"a": "b"}
    assert "labels" in failure(run, "n", on_configuration_change="fail")
    assert "refreshed" in run("n", cluster_by="total", on_configuration_change="continue")
    assert "refreshed" not in run("n", cluster_by="total")
    assert "refreshed" not in run("n * 10", cluster_by="total")
    assert (bigquery.rows("m"), stored(bigquery)["type"]) == ([(10,)], "MATERIALIZED_VIEW")


def test_a_contract_orders_nested_fields_by_name(bigquery):
    promised = {
        "id": ["int", {"type": "not_null"}, {"type": "primary_key"}],
        "price": "numeric(8,2)",
        "who.first": "string",
        "who.last": "string",
        "tags": "array",
        "tags.a": "integer",
        "tags.b": "int64",
    }
    bigquery.write(contract("m", promised))
    sql = (
        "select [struct(2 as b, 1 as a)] as tags, struct('Z' as last, 'A' as first) as who,"
        " numeric '1.5' as price, {} as id"
    )
    for layout in ({}, {"cluster_by": "id"}):
        bigquery.models(m=table(sql.format(7), **layout))
        bigquery.project.run()
    row = (7, 1.5, {"first": "A", "last": "Z"}, [{"a": 1, "b": 2}])
    assert bigquery.sql("select * from m") == [row]
    assert stored(bigquery)["tableConstraints"] == {"primaryKey": {"columns": ["id"]}}
    assert stored(bigquery)["schema"]["fields"][0]["mode"] == "REQUIRED"

    bigquery.models(m=table(sql.format("'7'").replace("as last", "as family")))
    said = failure(bigquery.project.run)
    assert "id: INT64 in the contract, STRING in the model" in said
    assert "who.last: STRING, missing in definition" in said
    assert "who.family: STRING, missing in contract" in said


def test_a_header_goes_with_the_model_and_not_with_its_hooks(bigquery):
    header = "declare least_n int64 default 4; create temp function five() as (5)"
    sql = "select five() as n from unnest([1]) where five() > least_n"
    hook = "declare x int64; update {{ this }} set n = n where true"
    bigquery.models(m=incremental(sql, unique_key="n", sql_header=header, post_hook=hook))
    for _ in range(2):
        bigquery.project.run()
    assert bigquery.rows("m") == [(5,)]
    assert "five" not in bigquery.statements[-1]
    assert bigquery.project.show("m")["n"].tolist() == [5]


def test_a_projects_own_materialization_gets_the_header_and_the_layout(bigquery):
    macro = """
        {% materialization own, adapter='bigquery' %}
          {% call statement('main') %} {{ create_table_as(false, this, sql) }} {% endcall %}
          {{ return({'relations': [this]}) }}
        {% endmaterialization %}
    """
    bigquery.write({"macros/own.sql": macro})
    config = {"materialized": "own", "sql_header": "declare five default 5;", "cluster_by": "n"}
    bigquery.models(m=configured("select five as n", **config))
    bigquery.project.run()
    assert (bigquery.rows("m"), stored(bigquery)["clustering"]) == ([(5,)], {"fields": ["n"]})


def test_keys_are_recorded_and_other_constraints_are_warned_of(bigquery, caplog):
    key = {"type": "foreign_key", "to": "ref('parent')", "to_columns": ["id"]}
    bigquery.write(contract("parent", {"id": ["int64", {"type": "primary_key"}]}))
    bigquery.write(contract("m", {"id": ["int64", key, {"type": "unique"}]}))
    bigquery.models(parent=table("select 1 as id"), m=table("select 1 as id"))
    bigquery.project.run()
    [recorded] = stored(bigquery)["tableConstraints"]["foreignKeys"]
    assert recorded["referencedTable"]["tableId"] == "parent"
    assert "m has a unique constraint, which BigQuery lacks" in caplog.text


def test_google_sql_is_read_as_bigquery_reads_it(bigquery):
    bigquery.models(
        inlined=configured("# it's; a comment\nselect r'\\d;' as a;", materialized="ephemeral"),
        m=table(
            "# first\nwith t as (select '''it's;\n''' as b, \"\\\";\" as c)\n"
            "select * from {{ ref('inlined') }}, t; # the end",
            post_hook="if true then update {{ this }} set c = c || '!' where true; end if",
        ),
    )
    bigquery.project.run()
    assert bigquery.rows("m") == [("\\d;", "it's;\n", '";!')]


def test_a_seed_is_one_load_job_in_bigquerys_types(bigquery):
    text = "i,f,b,d,t,s,n,z\n1,1.5,true,2024-01-02,2024-01-02 10:00:00,007,12345678901234567.89,2024-01-02\n"
    bigquery.write({"seeds/s.csv": text})
    bigquery.configure({"seeds": {"+column_types": {"z": "timestamp"}}})
    assert jobs(bigquery, bigquery.project.seed) == []
    kinds = [field["type"] for field in stored(bigquery, "s")["schema"]["fields"]]
    assert " ".join(kinds) == "INTEGER FLOAT BOOLEAN DATE DATETIME STRING NUMERIC TIMESTAMP"
    assert str(bigquery.rows("s")[0][6]).startswith("12345678901234567.89")
    bigquery.configure({"seeds": {"+labels": {"a": "b"}}})
    bigquery.project.seed()
    assert stored(bigquery, "s")["labels"] == {"a": "b"}


def test_a_copy_stacks_its_parents(bigquery):
    bigquery.models(
        a=table("select 1 as n"),
        b=table("select 2 as n"),
        m=configured("{{ ref('a') }} {{ ref('b') }}", materialized="copy"),
    )
    bigquery.project.run()
    assert bigquery.rows("m") == [(1,), (2,)]


def test_a_table_is_cloned_and_a_view_is_pointed_at(bigquery):
    bigquery.models(m=table(ROW, partition_by=BY_DAY), v="select 1 as n")
    bigquery.project.run(target_path="before")
    bigquery.project.close()
    bigquery.profile(dataset="mine")
    for full_refresh in (False, True):
        bigquery.project.clone(state="before", full_refresh=full_refresh)
    assert bigquery.sql("select d from mine.m") == [(date(2024, 1, 2),)]
    assert "cloneDefinition" in bigquery.client.get_table("mine.m").to_api_repr()
    assert [kind for name, kind in bigquery.relations().items() if "mine" in name] == [
        "table",
        "view",
    ]


def test_freshness_needs_no_column_and_no_job(bigquery):
    raw(bigquery, "n int64", config={"freshness": {"warn_after": {"count": 1, "period": "hour"}}})
    assert statuses(bigquery.project.source_freshness()) == {"source:raw.raw": "pass"}
    assert bigquery.statements == []


def test_a_column_of_its_tables_name_is_tested_as_a_column(bigquery):
    bigquery.models(m=table("select cast(null as int64) as m"))
    bigquery.write(described("m", columns=[{"name": "m", "data_tests": ["not_null"]}]))
    assert "1 failure" in failure(bigquery.project.build)
    assert "`m` as dbt_rows" in bigquery.statements[-1]


def test_what_packages_ask_of_the_adapter(bigquery):
    bigquery.sql(
        "create table t (d date, who struct<name string, tags array<int64>>) partition by d"
    )
    macro = """
        {% macro facts() %}
          {% set t = api.Relation.create(target.project, target.dataset, 't') %}
          {% set who = adapter.get_columns_in_relation(t)[1] %}
          {% set by = adapter.parse_partition_by({'field': 'd'}) %}
          {% set stage = make_temp_relation(t) %}
          {% do run_query(create_table_as(true, stage, 'select 1 as n')) %}
          {% do adapter.alter_table_add_columns(stage, [api.Column.create('more', 'integer')]) %}
          {% set names = adapter.get_columns_in_relation(stage) | map(attribute='quoted') | join %}
          {% do adapter.drop_relation(stage) %}
          {% do return([
            t.include(database=false) ~ '', t.dataset, who.data_type, who.flatten()[1].name, names,
            adapter.is_replaceable(t, by, none), adapter.is_replaceable(t, by, 'd'),
            partition_by(by), cluster_by('a'), adapter.get_dataset_location(t),
            run_query('select count(*) from ' ~ t.information_schema('COLUMNS')).rows[0][0],
            'partition_id' in get_partitions_metadata(t).column_names,
          ] | join(' | ')) %}
        {% endmacro %}
    """
    bigquery.write({"macros/facts.sql": macro})
    said = bigquery.project.run_operation("facts")
    assert said.split(" | ") == [
        "`main`.`t`",
        "main",
        "STRUCT<`name` STRING, `tags` ARRAY<INT64>>",
        "who.tags",
        "`n``more`",
        "True",
        "False",
        "partition by `d`",
        "cluster by `a`",
        "US",
        "2",
        "True",
    ]
