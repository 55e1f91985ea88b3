"""Each example in the README and the manual runs. Those of packages.md are with the tests of `deps`."""

import re
import textwrap
from datetime import date
from decimal import Decimal

import duckdb
import pytest
import yaml

from sqlmagic_models.frontends.cli import main
from tests.support.kernel import Kernel
from tests.support.manual import ROOT, blocks

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
# How many blocks each page has, but for those of shell commands.
RUN_BY_A_TEST = {
    "README": 4,
    "bigquery": 2,  # the second is what tests/warehouses/bigquery/test_billing.py looks for
    "bigquery-models": 1,
    "changes": 1,
    "notebook": 1,
    "packages": 2,
    "promoting": 2,
    "seeds": 1,
    "site": 1,
    "warehouses": 2,
    "widgets": 1,
}


def test_no_example_is_without_a_test():
    fences = {
        page.stem: re.findall(r"^```(\w*)", page.read_text(), re.MULTILINE)[::2] for page in PAGES
    }
    counts = {name: len(found) - found.count("sh") for name, found in fences.items()}
    assert {name: count for name, count in counts.items() if count} == RUN_BY_A_TEST


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_its_links_and_make_targets_exist(page):
    text = page.read_text()
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / (path or page.name)
        assert linked.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], path
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert set(re.findall(r"(?:^|`|json )make ([a-z][\w-]+)", text, re.MULTILINE)) <= set(targets)


def test_the_cells_of_the_readme_run_twice(tmp_path):
    with Kernel(tmp_path) as kernel:
        for cell in blocks("README.md") * 2:
            kernel.run(cell)
        assert kernel.value("top.to_dict('records')") == [{"page": "Moon", "views": 120}]


def test_promoting_then_front_matter_then_the_site(tmp_path):
    with Kernel(tmp_path) as kernel:
        kernel.run("%dbt init wiki")
        kernel.run(
            "import pandas; views_df = pandas.DataFrame({'page': 'Moon', 'day': 1, 'views': [2, 3]})"
        )
        for cell in (*blocks("docs/promoting.md"), *blocks("docs/notebook.md")):
            kernel.run(cell)
        kernel.run("%dbt build\ntop = %dbt ref top_pages")
        assert kernel.value("top.values.tolist()") == [["Moon", 1, 5]]
        kernel.run("%%model orders\nselect 1 as order_id")
        [site] = blocks("docs/site.md")
        assert "127.0.0.1" in kernel.run(site).text
    assert "twenty most read" in (tmp_path / "wiki/target/index.html").read_text()


def test_a_diff_reads_as_shown(duck):
    table = "{{ config(materialized='table', unique_key='order_id') }} select range as order_id, "
    duck.models(orders=table + "1 as n from range(99)")
    duck.project.run()
    duck.models(orders=table + "1 + (range < 2)::int as n, 0.2::double as tax from range(98)")
    with Kernel(duck.root) as kernel:
        assert blocks("docs/changes.md")[0] in kernel.run("%dbt diff orders").text + "\n"


def test_plain_lines_read_as_shown(duck, capsys):
    duck.models(orders="{{ config(materialized='table') }} select range as id from range(99)")
    duck.write(
        {"models/s.yml": "models: [{name: orders, columns: [{name: id, data_tests: [unique]}]}]"}
    )
    assert main(["build", "--project-dir", str(duck.root)]) == 0
    printed, shown = (
        re.sub(r"\d+\.\d+s", "", t) for t in (capsys.readouterr().out, *blocks("docs/widgets.md"))
    )
    assert printed == shown


def test_a_seed_s_configs(duck):
    [configs] = blocks("docs/seeds.md", "yaml")
    duck.configure({"name": "my_project"} | yaml.safe_load(configs))
    duck.write({"seeds/prices.csv": "zip;price;sold_on\n0150;1.50;2024-03-01\n"})
    duck.project.seed()
    assert duck.rows("prices") == [("0150", Decimal("1.50"), date(2024, 3, 1))]


def with_output(site, written):
    outputs = f"shop:\n  target: dev\n  outputs:\n    dev:\n{textwrap.indent(written, ' ' * 6)}"
    site.write({"profiles.yml": outputs})


def test_a_duckdb_profile_and_an_external_model(duck):
    with duckdb.connect(duck.root / "raw.duckdb") as raw:
        raw.execute("create table orders as select 2024 as year, 7 as n")
    with_output(duck, *blocks("docs/warehouses.md", "yaml"))
    duck.models(orders=blocks("docs/warehouses.md", "sql")[0] + "select * from raw.orders")
    duck.project.run()
    assert [path.name for path in (duck.root / "out/orders").iterdir()] == ["year=2024"]
    assert duck.project.ref("orders")["n"].tolist() == [7]


def test_a_bigquery_profile_parses_with_no_sign_in(duck):
    with_output(duck, *blocks("docs/bigquery.md", "yaml"))
    duck.models(a="select 1")
    assert duck.project.ls()["relation"].tolist() == ["`my-project`.`dbt_dev`.`a`"]


def test_a_model_on_bigquery(bigquery):
    def view(day):
        return f"select timestamp '2024-03-0{day} 10:00:00' as datehour, 'Moon' as title"

    bigquery.sql(f"create table pageviews as {view(1)} union all {view(2)}")
    bigquery.write(
        {"models/s.yml": "sources: [{name: wikipedia, schema: main, tables: [{name: pageviews}]}]"}
    )
    bigquery.models(daily=blocks("docs/bigquery-models.md", "sql")[0])
    bigquery.project.run()
    bigquery.sql(f"insert into pageviews {view(2)}")
    bigquery.project.run()
    assert [(day.day, views) for day, _, views in bigquery.rows("daily")] == [(1, 1), (2, 2)]
