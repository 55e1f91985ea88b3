import pytest

from tests.support.kernel import Kernel
from tests.support.site import Site

# A cell with `|` for the cursor, and each way in which Tab can finish its line.
CASES = {
    "%dbt lin|": ["%dbt lineage"],
    "%dbt docs s|": ["%dbt docs serve", "%dbt docs staged"],
    "top = %dbt ref or|": ["top = %dbt ref orders"],
    "%dbt run --full|": ["%dbt run --full-refresh"],
    "%dbt run --threads 2 ra|": ["%dbt run --threads 2 rates"],
    "%dbt build orders --exclude rates 1+st|": ["%dbt build orders --exclude rates 1+staged"],
    "%dbt run orders,marts.|": ["%dbt run orders,marts.money"],
    "%dbt run tag:|": ["%dbt run tag:daily", "%dbt run tag:finance"],
    "%dbt test source:raw.|": ["%dbt test source:raw.events"],
    "%dbt source raw |": ["%dbt source raw events"],
    "%dbt show orders --output c|": ["%dbt show orders --output csv"],
    "%dbt show orders --cte |": ["%dbt show orders --cte priced"],
    "%dbt diff orders --key |": ["%dbt diff orders --key id", "%dbt diff orders --key price"],
    "%dbt lineage orders.p|": ["%dbt lineage orders.price"],
    "%dbt run-operation cen|": ["%dbt run-operation cents"],
    "%model ord|": ["%model orders"],
    "%%model marts/m|": ["%%model marts/money/"],
    "%%dbt ma|": ["%%dbt macro"],
    "%%dbt --wri|": ["%%dbt --write", "%%dbt --write-json"],
    "%%model m\nfrom {{ ref('or|') }}": ["from {{ ref('orders"],
    "%%dbt\nfrom {{ source('r|": ["from {{ source('raw"],
    '%%dbt\nfrom {{ source("raw", "|': ['from {{ source("raw", "events'],
    "%%model m\nselect {{ var('|": ["select {{ var('start"],
    "%%model m\nselect {{ cen|": ["select {{ cents"],
    "%%model m\nselect {{ dbt.date_tr|": ["select {{ dbt.date_trunc"],
    "%%model m\nselect o.pri| from {{ ref('orders') }} as o": ["select o.price"],
    "%%model m\nselect ev| from {{ ref('staged') }}": ["select event_id"],
    "%%model m\nselect cur| from {{ ref('rates') }}": ["select currency"],
    "%%dbt\nselect hei| from people": ["select height"],
    "%dbt promote peo|": ["%dbt promote people"],
    "%dbt promote people --to marts/|": ["%dbt promote people --to marts/money"],
    "%dbt seed s --from peo|": ["%dbt seed s --from people"],
    "peop|": ["people"],
    "import collections\ncollections.Ordered|": ["collections.OrderedDict"],
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("completion") / "shop")
    site.configure({"vars": {"start": 1}, "models": {"shop": {"+tags": ["daily"]}}})
    events = {"name": "events", "columns": [{"name": "event_id"}]}
    site.write(
        {
            "models/raw.yml": {"sources": [{"name": "raw", "tables": [events]}]},
            "models/staged.sql": "select * from {{ source('raw', 'events') }}",
            "models/marts/money/orders.sql": "{{ config(tags=['finance']) }} with priced as"
            " (select id, coalesce(a, b) as price from (select 1 as prize)) select * from priced",
            "seeds/rates.csv": "currency,rate\nEUR,1\n",
            "macros/cents.sql": "{% macro cents() %}100{% endmacro %}",
        }
    )
    with Kernel(site.root) as kernel:
        kernel.run("import pandas; people = pandas.DataFrame({'height': [1]})")
        yield site, kernel


def finished(kernel, cell):
    code, cursor = cell.replace("|", ""), cell.index("|")
    reply = kernel.complete(code, cursor)
    assert reply["status"] == "ok"
    start = code[: reply["cursor_start"]].rpartition("\n")[2]
    return [start + match for match in reply["matches"]]


@pytest.mark.parametrize("cell", CASES)
def test_tab(shop, cell):
    site, kernel = shop
    assert finished(kernel, cell) == CASES[cell]
    assert not (site.root / "shop.duckdb").exists()


def test_python_cells_get_no_names_of_ours(shop):
    assert "ref('orders" not in finished(shop[1], "ref('or|")


def test_a_new_file_is_offered_and_a_broken_project_raises_nothing(shop):
    site, kernel = shop
    site.models(zebra="select 1")
    assert finished(kernel, "%dbt run zeb|") == ["%dbt run zebra"]
    settings = (site.root / "dbt_project.yml").read_text()
    site.write({"dbt_project.yml": "name: ["})
    try:
        # Inside a cell, where the traceback of a matcher that raised would show.
        assert not kernel.run("get_ipython().complete('zeb', '%dbt run zeb');").text
        assert finished(kernel, "%dbt run zeb|") == []
        assert finished(kernel, "%dbt lin|") == ["%dbt lineage"]
    finally:
        site.write({"dbt_project.yml": settings})
