import pytest

from sqlmagic_models import SqlmagicError
from sqlmagic_models.sql.ctes import up_to_cte

MODEL = """
    -- with fake as (select 0)
    with orders as (select n, ') as (' as text from {{ ref('parent') }}),
    "Big ""one"" here" (doubled) as materialized (
        with inside as (select n * 2 as twice from orders)
        select * from inside -- )
    ),
    unfinished as (
        select nope from orders
    )
    select n, (select 1) from unfinished;
"""


def test_each_cte_can_be_shown_with_unbuilt_parents(site):
    site.models(parent="select 4 as n", m=MODEL)
    assert site.project.show("m", cte="ORDERS").to_dict("list") == {"n": [4], "text": [") as ("]}
    assert site.project.show("m", cte='Big "one" here').to_dict("list") == {"doubled": [8]}
    assert site.project.show("m", cte="inside").to_dict("list") == {"twice": [8]}
    with pytest.raises(SqlmagicError, match=r"(?s)nope.*models/m.sql, line 8"):
        site.project.show("m", cte="unfinished")
    assert site.relations() == {}


def test_a_recursive_cte_may_read_a_later_one(postgres):
    postgres.models(
        m="with recursive up (n) as (select n from one union all select n + 1 from up where n < 3),"
        " one as (select 1 as n) select max(n) from up"
    )
    assert postgres.project.show("m", cte="up")["n"].tolist() == [1, 2, 3]


def test_an_unknown_cte_suggests_near_names(duck):
    duck.models(parent="select 4 as n", m=MODEL)
    with pytest.raises(SqlmagicError, match=r"(?s)'m' has no CTE 'order'.*Did you mean 'orders'"):
        duck.project.show("m", cte="order")
    with pytest.raises(SqlmagicError, match="It has orders, Big"):
        duck.project.show("m", cte="zzz")
    with pytest.raises(SqlmagicError, match="'parent' has no CTEs"):
        duck.project.show("parent", cte="orders")


def test_the_text_is_kept_as_written():
    kept = "WITH  a AS (\n  SELECT 1::int  -- why\n)"
    assert up_to_cte(f"{kept}, b as (select 2) select 3", "a", "") == f"{kept} select * from a"


def test_a_cte_of_a_subquery(duck):
    inner = "with step as (select n + 1 as n from one) select n * 5 as n from step"
    duck.models(m=f"with one as (select 1 as n) select * from ({inner}) as q")
    assert duck.project.show("m", cte="step")["n"].tolist() == [2]
