import subprocess
import sys

import pytest

from sqlmagic_models import SqlmagicError
from sqlmagic_models.sql.column_lineage import REST, ParentTable, trace
from tests.support.bigquery.respelling import respelling

TABLES = {
    '"db"."s"."a"': ParentTable("a", ["id", "x", "Y"]),
    '"db"."s"."b"': ParentTable("b", ["id", "z"]),
    '"db"."s"."open"': ParentTable("open", [REST]),
    '"db"."s"."wide"': ParentTable("wide", [REST]),
}

# A query, and each of its columns with what it is made from; `?` is a doubt.
CASES = {
    "select * from A": "id=a.id x=a.x Y=a.Y",
    "select x + z as n, 1 as one, count(*) as c from A join B using (id)": "n=a.x,b.z one= c=",
    "select id from A full join B using (id)": "id=a.id,b.id",
    "select id from A left join B using (id)": "id=a.id",
    "select id from A right join B using (id)": "id=b.id",
    "select id from A natural join B": "id=a.id",
    "select coalesce(a.id, b.id) as id from A left join B using (id)": "id=a.id,b.id",
    "with j as (select * from A, B) select * from j": "id=a.id x=a.x Y=a.Y id_1=b.id z=b.z",
    "select x, id from A union all select z, z from B": "x=a.x,b.z id=a.id,b.z",
    "select max(x), count(*) from A": "max(x)=a.x count_star()=",
    "select x.upper() as u, a.y.lower().trim() as l from A": "u=a.x l=a.Y",
    "select x.* from A": "*=?",
    "select * like 'x%' from A": "*=?",
    "select q from A, lateral (values (x, y), (1, id)) as t (p, q)": "q=a.Y,a.id",
    "select A.x from A where y > 0": "x=a.x",
    "with a as (select z as x from B) select x from a": "x=b.z",
    "with t (p, q) as (select x, y from A) select q from t": "q=a.Y",
    "select x from A union all select z from B": "x=a.x,b.z",
    "(select x from A) union (select z from B) union (select id from B)": "x=a.x,b.id,b.z",
    "select x from A except select z from B": "x=a.x",
    "select x, id from A union all by name select id, z from B": "x=a.x id=a.id,b.id z=b.z",
    "select x * 2 as d, d + 1 as e from A": "d=a.x e=a.x",
    "select * exclude (id) replace (y + 1 as x) from A": "x=a.Y Y=a.Y",
    "select (select max(z) + x from B where b.id = a.id) as m from A": "m=a.x,b.z",
    "select exists (select 1 from B where z = x) as e from A": "e=a.x,b.z",
    "select sum(x) over w as s from A window w as (order by y)": "s=a.Y,a.x",
    "select u.v from A, unnest(x) as u (v)": "v=a.x",
    "select l.w from A, lateral (select x + 1 as w) as l": "w=a.x",
    "select p from A as t (o, p)": "p=a.x",
    "select x.field as f from A": "f=a.x",
    "select to_json(t) as j from B as t": "j=b.id,b.z",
    "select n from (values (1)) as t (n)": "n=",
    "select n from generate_series(1, 3) as t (n)": "n=",
    "with recursive r (p, q) as (select x, y from A union all select q, p from r)"
    " select p from r": "p=a.Y,a.x",
    "with t as (select * from OPEN) select k + 1 as n from t": "n=open.k",
    "select k, z from OPEN, B": "k=open.k z=b.z",
    "select *, 1 as one from OPEN": "*=open.* one=",
    "select n from raw.events": "n=raw.events.n",
    "select k as d, d as e, k as k, k + 1 as f from OPEN": "d=open.k e=? k=open.k f=open.k",
    "select k from OPEN, WIDE": "k=?",
    "select nope from A": "nope=?",
    "select k from (select * from OPEN union all select * from WIDE) as t": "k=open.k,?",
    "select columns('x.*') from A": "*=?",
    "pivot A on x using sum(y)": "*=?",
    "select one from A pivot (sum(y) for x in (1 as one))": "one=?",
    "select from from": "*=?",
}


@pytest.mark.parametrize("sql", CASES)
def test_columns_of_one_query(sql):
    expected = CASES[sql]
    for name in ("OPEN", "WIDE", "A", "B"):
        sql = sql.replace(name, f'"db"."s"."{name.lower()}"')
    found = (
        f"{name}={','.join(sorted(map('.'.join, each.sources)) + ['?'] * bool(each.doubts))}"
        for name, each in trace(sql, "duckdb", TABLES).items()
    )
    assert " ".join(found) == expected


def links(site, name, **options):
    frame = site.project.lineage(name, **options).fillna("")
    return [
        f"{r.depth} {r.parent}.{r.parent_column} > {r.model}.{r.column} {r.how}"
        for r in frame.itertuples()
    ]


def source(site):
    declared = {"name": "raw", "schema": "main", "tables": [{"name": "orders"}]}
    site.write({"models/sources.yml": {"sources": [declared]}})


def test_both_ways_through_unbuilt_and_ephemeral_models(any_site):
    site = respelling(any_site)
    source(site)
    site.sql('create table orders (id int, "Cents" int)')
    site.write({"seeds/rates.csv": "rate\n2\n"})
    site.models(
        staged="{{ config(materialized='ephemeral') }} select * from {{ source('raw', 'orders') }}",
        priced="""select id, "Cents" * rate as price from {{ ref('staged') }}, {{ ref('rates') }}""",
        total="select sum(price) as total, count(*) as n from {{ ref('priced') }}",
    )
    assert links(site, "priced.PRICE") == [
        "1 staged.Cents > priced.price derived",
        "1 rates.rate > priced.price derived",
        "2 source:raw.orders.Cents > staged.Cents copied",
        "1 priced.price > total.total derived",
    ]
    assert links(site, "raw.orders.id") == [
        "1 source:raw.orders.id > staged.id copied",
        "2 staged.id > priced.id copied",
    ]
    assert links(site, "total.n", upstream=True) == ["1 . > total.n generated"]
    assert site.project.lineage("total")["detail"][0] == "sum(price)"
    assert site.relations() == {"main.orders": "table"}


def test_a_source_that_is_absent_is_followed_by_name(duck):
    source(duck)
    duck.models(
        staged="select * from {{ source('raw', 'orders') }}",
        priced="select cents / 100 as price from {{ ref('staged') }}",
    )
    chain = ["source:raw.orders.cents > staged.cents copied", "staged.cents > priced.price derived"]
    assert [link[2:] for link in links(duck, "priced.price")] == chain[::-1]
    assert [link[2:] for link in links(duck, "source:raw.orders.cents")] == chain
    assert links(duck, "staged", upstream=True) == ["1 source:raw.orders.* > staged.* unknown"]


def test_what_cannot_be_told_is_said(duck):
    duck.write({"models/py.py": "def model(dbt, session):\n    return dbt.ref('a')\n"})
    duck.models(a="select 1 as n", odd="select n +* from {{ ref('a') }} 1 2")
    duck.models(loop="select n from {{ ref('a') }}, {{ ref('loop') }}")
    frame = duck.project.lineage("a.n", downstream=True)
    assert set(frame["how"]) == {"unknown"}
    details = dict(zip(frame["model"], frame["detail"], strict=True))
    assert details["py"] == "it is a Python model"
    assert "cannot parse" in details["odd"]
    assert "cycle" in details["loop"]


def test_a_macro_that_inspects_an_unbuilt_parent_leaves_a_doubt(duck):
    found = "{{ 'n' if adapter.get_columns_in_relation(ref('a')) else 'null' }}"
    duck.models(a="select 1 as n", b=f"select {found} as n from {{{{ ref('a') }}}}")
    assert links(duck, "b.n") == ["1 . > b.n unknown"]
    duck.project.run("a")
    assert links(duck, "b.n")[0] == "1 a.n > b.n copied"


def test_the_sql_is_traced_without_the_warehouse(duck, caplog):
    source(duck)
    duck.profile(path="absent/folder/shop.duckdb")
    duck.models(a="select id from {{ source('raw', 'orders') }}")
    assert links(duck, "a.id") == ["1 source:raw.orders.id > a.id copied"]
    assert "Going on without the warehouse" in caplog.text


def test_unknown_names_suggest_near_ones(duck):
    duck.models(orders="select 1 as amount")
    with pytest.raises(SqlmagicError, match="Did you mean 'orders'"):
        duck.project.lineage("order.amount")
    with pytest.raises(SqlmagicError, match="Did you mean 'amount'"):
        duck.project.lineage("orders.amont")


def test_sqlglot_loads_on_first_use():
    code = (
        "import sys, sqlmagic_models.frontends.notebook.magics; sys.exit('sqlglot' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_column_with_no_name_has_the_one_that_postgres_gives_it():
    sql = 'select t.max, t.count from (select max(x), count(*) from "db"."s"."a") as t'
    traced = trace(sql, "postgres", TABLES)
    assert [(list(o.sources), o.doubts) for o in traced.values()] == [([("a", "x")], {}), ([], {})]
