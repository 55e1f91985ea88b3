from decimal import Decimal

import pytest

from sqlmagic_models import SqlmagicError

DOUBLED = """
    def model(dbt, session):
        dbt.config(materialized="incremental", unique_key="id", factor=2)
        orders = dbt.ref("orders").df()
        if dbt.is_incremental:
            known = session.sql(f"select id from {dbt.this}")["id"]
            orders = orders[~orders["id"].isin(known)]
        return orders.assign(amount=orders["amount"] * dbt.config.get("factor"))
"""
ORDERS = "select * from (values (9007199254740993, 1.25), (2, {})) as v(id, amount)"


def test_a_python_model_is_built_between_sql_models(site):
    site.write({"models/doubled.py": DOUBLED})
    site.models(orders="{{ config(materialized='ephemeral') }}" + ORDERS.format("null"))
    site.models(total="select sum(amount) as total from {{ ref('doubled') }}")
    assert site.project.run()["name"].tolist() == ["doubled", "total"]
    assert site.rows("doubled") == [(2, None), (9007199254740993, Decimal("2.50"))]

    site.models(orders=ORDERS.format("5.00), (3, 1.00"))
    site.project.run()
    assert site.rows("total") == [(Decimal("4.50"),)]


def test_a_preview_inlines_its_parents_and_builds_it_for_a_child(site):
    site.write({"models/doubled.py": DOUBLED})
    site.models(orders=ORDERS.format("1.00"), child="select id from {{ ref('doubled') }}")
    assert sorted(site.project.show("doubled")["amount"]) == [2, Decimal("2.5")]
    assert site.relations() == {}
    assert len(site.project.show("child")) == 2
    assert site.relations() == {"main.orders": "view", "main.doubled": "table"}


def test_only_building_or_showing_runs_it(duck, tmp_path):
    mark = tmp_path / "ran"
    duck.write({"models/p.py": f"open({str(mark)!r}, 'w')\ndef model(dbt, session): return 1"})
    duck.project.parse()
    duck.project.docs_generate()
    assert duck.project.compile("p").endswith("return 1")
    assert not mark.exists()
    with pytest.raises(SqlmagicError, match="must return a pandas DataFrame, not int"):
        duck.project.run()
    assert mark.exists()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return {}['gone']", "KeyError: 'gone'\n  at models/p.py, line 2"),
        ("raise SystemExit(3)", "SystemExit: 3\n  at models/p.py, line 2"),
        ("return dbt.ref('a' + 'b')", "only literal values.\n  at models/p.py, line 2"),
        ("dbt.config(materialized='view')", "A Python model is a table"),
    ],
)
def test_errors_name_the_line(duck, body, message):
    duck.write({"models/p.py": f"def model(dbt, session):\n    {body}"})
    with pytest.raises(SqlmagicError, match=message):
        duck.project.run()
