"""`cost` on every warehouse. What BigQuery bills is in tests/warehouses/bigquery/test_billing.py."""

import pytest

from sqlmagic_models import SqlmagicError


def test_the_planner_s_rows_are_given_for_built_and_unbuilt_parents(site):
    site.sql("create table main.big as select n from generate_series(1, 5000) as t(n); analyze big")
    site.models(
        a="select * from main.big",
        b="with x as (select * from {{ ref('a') }}) select * from x union all select * from x",
        c="select count(*) as n from {{ ref('a') }}",
    )
    assert site.project.cost()[["name", "rows", "note"]].values.tolist() == [
        ["a", 5000, ""],
        ["b", 10000, "includes a"],
        ["c", 1, "includes a"],
    ]
    site.project.run("a")
    assert site.project.cost("b")[["rows", "note"]].values.tolist() == [[10000, ""]]


def test_each_broken_model_is_named_and_nothing_is_built(any_site):
    site = any_site
    site.write(
        {"seeds/s.csv": "n\n1\n", "models/p.py": "def model(dbt, session):\n    return 1 / 0\n"}
    )
    site.models(bad="select 1 as n,\n2 +,\n3", good="select n from {{ ref('s') }}")
    with pytest.raises(SqlmagicError, match=r"(?s)1 model could not.*bad.sql, line 2"):
        site.project.cost()
    costs = site.project.cost(no_raise=True).set_index("name")
    measure = costs["bytes" if site.warehouse == "bigquery" else "rows"]
    assert measure.notna().to_dict() == {"bad": False, "good": True, "p": False}
    assert site.relations() == {}
