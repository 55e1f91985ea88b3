"""Scratch queries become models that give the same rows, or nothing is written."""

import pandas as pd
import pytest

from sqlmagic_models import SqlmagicError
from sqlmagic_models.sql.table_names import table_names
from tests.support.kernel import Kernel

SALES = {"Sales": pd.DataFrame({"shop": [1, 1, 2], "amount": [0.1, 0.2, 4.0]})}
TOTALS = "-- from Sales\nselect  Sales.shop, sum(amount) as total, 'from Sales' as s\nFROM Sales group by 1;"
NAMED = """\
with shops as (select * from raw.shops)
select s.name, total, k.n
from totals join shops s on s.id = totals.shop, main.kept k, {{ ref('kept') }} as again
"""


def files(site):
    found = (path for top in ("models", "seeds") for path in (site.root / top).rglob("*.*"))
    return {path.relative_to(site.root).as_posix(): path.read_text() for path in found}


@pytest.mark.parametrize(
    ("sql", "names"),
    [
        ("select a, b from x, y.z w join (u cross join v) using (id) order by a, b", "x y.z u v"),
        ("with x as (select * from x), y as (from x) select * from x, y, z", "x z"),
        ("with recursive x(n) as (select 1 union select n from x) table x", ""),
        ("select * from (with x as (select 1) select * from x) q, x", "x"),
        ("select extract(year from x), a is distinct from x, b from y", "y"),
        ("from x join y on x.a in (b, c) and d = [e, f], z, lateral unnest(g)", "x y z"),
        ("from x join y on a is not distinct from b, (select c, d from z)", "x y z"),
        (
            "{# from a #} from {{ ref('b') }}, c {% if x %} join \"D\" {% endif %} -- from e",
            'c "D"',
        ),
        ("from only x join only y.z on true", "x y.z"),
        ("from {{ s }}.a, raw.{{ t }}, b_{{ n }}", ""),
        ("from 'a.csv' a, read_csv('b', x = f(1)), range(3)", "'a.csv' read_csv('b', x = f(1))"),
    ],
)
def test_the_tables_that_a_query_names(sql, names):
    assert " ".join(sql[name.start : name.end] for name in table_names(sql)) == names


def test_a_chain_becomes_a_seed_a_source_and_models_and_is_undone(site):
    project = site.project
    site.sql("create schema raw; create table raw.shops as select 1 as id, 'Ada' as name")
    project.model("kept", "select 7 as n", build=True)
    before = files(site)
    project.query(TOTALS, SALES, out="totals")
    scratch = project.query(NAMED, out="named")

    planned = project.promote("named", to="mart", dry_run=True)
    assert files(site) == before and len(site.relations()) == 2
    assert project.promote("named", to="mart").equals(planned)
    written = files(site)
    assert set(written) - set(before) == set(planned.path)
    assert written["models/mart/totals.sql"] == TOTALS.replace(
        "FROM Sales", "FROM {{ ref('Sales') }} as Sales"
    ).replace(";", "\n")
    assert written["models/mart/named.sql"] == (
        NAMED.replace("raw.shops", "{{ source('raw', 'shops') }}")
        .replace("from totals", "from {{ ref('totals') }} as totals")
        .replace("main.kept k", "{{ ref('kept') }} k")
    )
    pd.testing.assert_frame_equal(project.ref("named"), scratch)
    assert set(project.promote("named", to="mart").change) == {"none"}
    project.undo("named")
    assert files(site) == before
    project.promote("named", to="mart")
    assert files(site) == written


def test_after_promotion_a_query_still_reads_the_variable_and_not_its_table(site):
    for amount in (1, 2):
        site.project.query("select * from df", {"df": pd.DataFrame({"n": [amount]})}, out="a")
        assert list(site.project.query("select n from a", out="b").n) == [amount]
        site.project.promote("b")
        assert site.rows("b") == [(amount,)]


def test_a_result_that_python_changed_is_a_frame(duck):
    a = duck.project.query("select 1 as n", out="a")
    a["n"] += 1
    duck.project.query("from a", {"a": a}, out="b")
    duck.project.promote("b")
    assert files(duck)["seeds/a.csv"] == "n\n2\n"


def test_other_rows_leave_no_file_and_no_relation(site):
    site.project.query("select shop, random() as luck from Sales", SALES, out="q")
    with pytest.raises(SqlmagicError, match="other rows: the column 'luck'"):
        site.project.promote("q")
    assert files(site) == {} and site.relations() == {}
    site.project.promote("q", unchecked=True)
    assert len(site.rows("q")) == 3


def test_a_raw_table_is_never_replaced(site):
    site.sql("create table orders as select 1 as id union all select 2")
    site.project.query("select * from main.orders where id = 1", out="orders")
    for attempt in (site.project.promote, lambda n: site.project.seed(n, frame=SALES["Sales"])):
        with pytest.raises(SqlmagicError, match="would replace it"):
            attempt("orders")
    assert files(site) == {} and site.rows("orders") == [(1,), (2,)]


def test_an_edit_in_a_cell_is_kept_while_the_seed_follows_its_frame(duck):
    duck.project.query("from Sales", SALES, out="q")
    duck.project.promote("q")
    duck.project.model("q", edit := "select shop from {{ ref('Sales') }}")
    duck.project.query("from Sales", {"Sales": SALES["Sales"].head(1)}, out="q")
    duck.project.promote("q")
    assert duck.rows("q") == [(1,)]
    duck.project.query("from Sales where shop = 1", SALES, out="q")
    with pytest.raises(SqlmagicError, match="changed elsewhere") as raised:
        duck.project.promote("q")
    assert files(duck)["models/q.sql"] == edit and len(duck.rows("Sales")) == 1
    duck.project.promote("q", overwrite=raised.value.hint.split("--overwrite ")[1].split()[0])
    assert len(duck.rows("q")) == 2


def test_a_query_is_promoted_with_its_vars(duck, caplog):
    duck.project.query("select {{ var('a', 0) }} as a", out="p", vars={"a": 1})
    duck.project.query("select a, {{ var('b') }} as b from p", out="q", vars={"b": 2})
    duck.project.promote("q")
    assert duck.rows("q") == [(1, 2)] and "--vars: b, a" in caplog.text
    duck.project.query("select {{ var('a') }} as b from p", out="r", vars={"a": 5})
    with pytest.raises(SqlmagicError, match="different values of the var 'a'"):
        duck.project.promote("r")


def test_a_query_on_another_target_is_promoted_only_where_that_is_said(duck):
    outputs = {"dev": duck.output, "prod": duck.output | {"schema": "prod"}}
    duck.write({"profiles.yml": {"shop": {"target": "dev", "outputs": outputs}}})
    duck.project.query("select '{{ target.name }}' as t", out="q", target="prod")
    with pytest.raises(SqlmagicError, match="ran with --target prod"):
        duck.project.promote("q")
    duck.project.promote("q", target="prod")
    assert duck.relations() == {"prod.q": "view"}


def test_a_seed_follows_its_frame_back_to_earlier_rows(duck):
    for number in (1, 2, 1):
        duck.project.seed("s", frame=pd.DataFrame({"n": [number]}))
        assert duck.rows("s") == [(number,)]


def test_what_was_moved_is_not_promoted_again(duck):
    duck.project.query("select 1 as n", out="q")
    duck.project.promote("q")
    duck.project.mv("q", "better")
    duck.project.promote("q")
    assert list(files(duck)) == ["models/better.sql"]


def test_a_declared_source_is_used_and_extended(duck):
    duck.sql(
        "create schema raw; create table raw.a as select 1 x; create table raw.b as select 2 y"
    )
    text = "sources:\n- name: app  # ours\n  schema: raw\n  tables:\n  - {name: first, identifier: a}\n"
    duck.write({"models/s.yml": text})
    duck.project.query("from RAW.A, shop.raw.b", out="q")
    duck.project.promote("q")
    assert files(duck) == {
        "models/s.yml": text + "  - name: b\n",
        "models/q.sql": "from {{ source('app', 'first') }}, {{ source('app', 'b') }}\n",
    }


def test_a_file_outside_the_project_becomes_a_seed_and_one_inside_a_source(duck, monkeypatch):
    monkeypatch.chdir(duck.root.parent)
    duck.write({"../out.csv": "a\n1\n", "data/in.csv": "b\n2\n"})
    duck.project.query(
        "select out.a, b from 'out.csv', read_csv('data/in.csv', types={'b': 'text'})", out="q"
    )
    duck.project.promote("q")
    (duck.root.parent / "out.csv").unlink()
    duck.project.build()
    assert duck.project.ref("q").values.tolist() == [[1, "2"]]
    assert "source('files', 'in')" in files(duck)["models/q.sql"]


@pytest.mark.parametrize(
    ("queries", "cause"),
    [
        ({"p": "select 1"}, "no scratch query"),
        ({"q": "from {{ 'Sales' }}"}, "through Jinja"),
        ({"sales": "from Sales", "q": "from sales"}, "two different things"),
        ({"q": "select 1; select 2"}, "one query"),
    ],
)
def test_what_cannot_be_promoted_says_why(duck, queries, cause):
    for name, sql in queries.items():
        duck.project.query(sql, SALES, out=name)
    with pytest.raises(SqlmagicError, match=cause):
        duck.project.promote("q")
    assert files(duck) == {}


def test_a_query_reads_an_earlier_one_with_its_types(site):
    first = """select cast('{"a": 1}' as json) as j, sum(cast(2 as bigint)) as s, (1, 2) as r"""
    site.project.query(first, out="a")
    second = "select j ->> 'a' as a, s * 2 as s from a"
    assert site.project.query(second, out="b").values.tolist() == [["1", 4]]


def test_the_warehouse_s_own_tables_are_no_sources(site):
    site.project.query(sql := "select 1 as n from information_schema.schemata limit 1\n", out="q")
    site.project.promote("q")
    assert files(site) == {"models/q.sql": sql}


def test_promoting_again_adds_no_rows_to_an_incremental_model(duck):
    duck.configure({"models": {"+materialized": "incremental"}})
    duck.project.query("select 1 as n", out="q")
    duck.project.promote("q")
    duck.project.promote("q")
    assert duck.rows("q") == [(1,)]


def test_promote_and_mv_read_googlesql(bigquery):
    project = bigquery.project
    bigquery.models(made="{{ config(materialized='table') }} select 1 as id")
    project.run()
    table = str(project.compile(inline="{{ ref('made') }}")).replace("`.`", ".")
    sql = f"# it's from nowhere\nselect made.id, n from {table} cross join df;"
    project.query(sql, {"df": pd.DataFrame({"n": [1.5]})}, out="both")
    project.promote("both")
    project.mv("made", "built")
    assert (bigquery.root / "models/both.sql").read_text() == (
        "# it's from nowhere\n"
        "select made.id, n from {{ ref('built') }} as made cross join {{ ref('df') }}\n"
    )


@pytest.mark.parametrize("sql", ["select 1 as a;;", "{% if true %}select 1 as a;{% endif %}"])
def test_no_final_semicolon_reaches_dbt(duck, sql):
    duck.project.query(sql, out="q")
    duck.project.promote("q")
    assert files(duck)["models/q.sql"] == sql.replace(";", "") + "\n"


@pytest.mark.parametrize(
    ("sql", "advice"),
    [
        ("pivot Sales on shop using sum(amount)", "materialized='table'"),
        ("select (select max(shop) from Sales)", "name of its own with `as`"),
    ],
)
def test_a_query_that_cannot_be_a_view_as_it_is_gets_advice(duck, sql, advice):
    duck.project.query(sql, SALES, out="q")
    with pytest.raises(SqlmagicError, match=advice):
        duck.project.promote("q")


def test_a_result_that_python_changed_is_pointed_out(duck):
    with Kernel(duck.root) as kernel:
        kernel.run("%%dbt -o q\nselect 1 as a union all select 2")
        assert "Python has changed" not in kernel.run("%dbt promote q --dry-run").text
        kernel.run("q = q[q.a > 1]")
        assert "Python has changed `q`" in kernel.run("%dbt promote q").text


def test_a_name_that_is_used_again_does_not_replace_what_another_model_reads(duck):
    def promote(name, number, **options):
        duck.project.query("from df", {"df": pd.DataFrame({"a": [number]})}, out=name)
        duck.project.promote(name, **options)

    promote("first", 1)
    promote("first", 2)
    before = files(duck)
    with pytest.raises(SqlmagicError, match="which 'first' reads") as raised:
        promote("second", 3)
    assert files(duck) == before and duck.rows("first") == [(2,)]
    promote("second", 3, overwrite=raised.value.hint.split()[-1].rstrip("."))
    promote("first", 4)
    assert duck.rows("second") == [(4,)]
    duck.project.mv("df", "earlier")
    promote("third", 5)
    duck.project.build()
    assert (duck.rows("first"), duck.rows("third")) == ([(4,)], [(5,)])


def test_files_are_promoted_however_they_are_named(duck):
    duck.write({"../x/a.csv": "n\n1\n", "../y/a.csv": "m\n2\n", "data/own.csv": "k\n3\n"})
    sql = f"""from "../x/a.csv" as x, '../y/a.csv' as y, '{duck.root}/data/own.csv'"""
    duck.project.query(sql, out="q")
    duck.project.promote("q")
    written = files(duck)
    assert written["models/q.sql"] == (
        "from {{ ref('raw_a') }} as x, {{ ref('raw_y_a') }} as y, {{ source('files', 'own') }}\n"
    )
    assert "'data/own.csv'" in written["models/sources.yml"] and duck.rows("raw_y_a") == [(2,)]
