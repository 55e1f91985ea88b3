"""Each example in the README and the manual runs, and each link leads somewhere."""

import re
import subprocess
import textwrap
from datetime import date
from decimal import Decimal

import duckdb
import pytest
import yaml

from sqlmagic_models.frontends.cli import main
from tests.support.kernel import Kernel
from tests.support.manual import ROOT, blocks

PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text()
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
}
# How many blocks each page has, not counting those of shell commands.
RUN_BY_A_TEST = {
    "README.md": 5,
    "docs/tutorial.md": 15,
    "docs/guides/bigquery.md": 2,  # The tests of BigQuery's billing look for the second.
    "docs/guides/checking-changes.md": 5,
    "docs/guides/docs-site.md": 1,
    "docs/guides/editing.md": 4,
    "docs/guides/exploring.md": 2,
    "docs/guides/packages.md": 2,  # The tests of `deps` run these.
    "docs/guides/projects.md": 1,
    "docs/guides/writing-a-warehouse.md": 4,  # The tests of the registry check these.
    "docs/reference/bigquery-models.md": 1,
    "docs/reference/duckdb.md": 2,
    "docs/reference/outputs.md": 1,
    "docs/reference/seeds.md": 1,
}


def test_no_example_is_without_a_test():
    fences = {
        page: re.findall(r"^```(\w*)", text, re.MULTILINE)[::2] for page, text in PAGES.items()
    }
    counts = {page: len(found) - found.count("sh") for page, found in fences.items()}
    assert {page: count for page, count in counts.items() if count} == RUN_BY_A_TEST


def links(page):
    """The file and the anchor of each relative link and picture."""
    found = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page])
    here = ROOT / page
    return [((here.parent / path if path else here).resolve(), anchor) for path, anchor in found]


def anchors(path):
    """The anchors that GitHub gives to a page's headings."""
    prose = re.sub(r"^```.*?^```", "", path.read_text().lower(), flags=re.MULTILINE | re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES)
def test_its_links_and_make_targets_exist(page):
    for path, anchor in links(page):
        assert path.exists()
        assert not anchor or anchor in anchors(path), path
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    named = re.findall(r"(?:^|`|json )make ([a-z][\w-]+)", PAGES[page], re.MULTILINE)
    assert set(named) <= set(targets)


def test_the_readme_lists_every_page_and_every_picture_is_shown():
    assert set(ROOT.glob("docs/**/*.md")) <= {path for path, _ in links("README.md")}
    assert set(ROOT.glob("docs/images/*")) <= {path for page in PAGES for path, _ in links(page)}


def test_the_pages_that_the_code_names_exist():
    files = [*ROOT.glob("sqlmagic_models/**/*.py"), *ROOT.glob("example_notebooks/*.ipynb")]
    named = {page for file in files for page in re.findall(r"docs/[\w/-]+\.md", file.read_text())}
    assert named and named <= set(PAGES)


def test_the_cells_of_the_readme_run_twice(tmp_path):
    with Kernel(tmp_path) as kernel:
        for cell in blocks("README.md") * 2:
            kernel.run(cell)
        assert kernel.value("top.to_dict('records')") == [{"page": "Moon", "hits": 120}]


def test_the_tutorial_and_then_run_all_in_a_clone(tmp_path):
    def shell(command, folder):
        who = "GIT_AUTHOR_NAME=a GIT_COMMITTER_NAME=a EMAIL=a@example.com"
        script = f"export {who} GIT_CONFIG_GLOBAL=/dev/null; {command}"
        return subprocess.check_output(script, shell=True, cwd=folder, text=True)

    cells = blocks("docs/tutorial.md")
    revenue = {"latte": 31.5, "mocha": 15, "tea": 9}
    author, clone = tmp_path / "author", tmp_path / "clone"
    author.mkdir()
    with Kernel(author, load=False) as kernel:
        shown = {cell.strip(): kernel.execute(cell) for cell in cells}
        assert [cell for cell, output in shown.items() if output.error] == ["%dbt build"]
        assert "2 skipped" in shown["%dbt build"].text
        assert kernel.value("repeated.sale_id.tolist()") == [5, 5]
        assert re.search(r"tea +15.0 +9.0", shown["%dbt diff drinks --key drink"].text)
        assert kernel.value("dict(revenue.values.tolist())") == revenue
    shell(*blocks("docs/tutorial.md", "sh"), author)
    shell("git clone author clone", tmp_path)
    with Kernel(clone, load=False) as kernel:
        for cell in cells:
            kernel.run(cell)
        assert kernel.value("dict(revenue.values.tolist())") == revenue
    assert shell("git status --short", clone) == ""


def test_exploring_then_editing_then_the_site(tmp_path):
    with Kernel(tmp_path) as kernel:
        kernel.run("%dbt init wiki")
        kernel.run(
            "import pandas; views_df = pandas.DataFrame({'page': 'Moon', 'day': 1, 'views': [2, 3]})"
        )
        for cell in (*blocks("docs/guides/exploring.md"), *blocks("docs/guides/editing.md")):
            kernel.run(cell)
        kernel.run("%dbt build\ntop = %dbt ref top_pages")
        assert kernel.value("top.values.tolist()") == [["Moon", 1, 5]]
        kernel.run("%%model orders\nselect 1 as order_id")
        [site] = blocks("docs/guides/docs-site.md")
        assert "127.0.0.1" in kernel.run(site).text
    assert "twenty most read" in (tmp_path / "wiki/target/index.html").read_text()


def test_a_project_in_python(tmp_path):
    with Kernel(tmp_path, load=False) as kernel:
        kernel.run(*blocks("docs/guides/projects.md", "python"))
        assert kernel.value("pages.page.tolist()") == ["Moon"]


def test_checking_a_change(duck):
    page = "docs/guides/checking-changes.md"
    table = (
        "{{ config(materialized='table', unique_key='order_id') }} "
        "with payments as (select 7 as paid) select range as order_id, "
    )
    duck.models(orders=table + "1 as n from range(99)")
    duck.project.run()
    duck.models(orders=table + "1 + (range < 2)::int as n, 0.2::double as tax from range(98)")
    with Kernel(duck.root) as kernel:
        status, diff, step, lineage = (kernel.run(cell).text for cell in blocks(page))
    assert "1 edited" in status
    assert blocks(page, "text")[0] in diff + "\n"
    assert "paid" in step
    assert "orders.order_id" in lineage


def test_plain_lines_read_as_shown(duck, capsys):
    duck.models(orders="{{ config(materialized='table') }} select range as id from range(99)")
    duck.write(
        {"models/s.yml": "models: [{name: orders, columns: [{name: id, data_tests: [unique]}]}]"}
    )
    assert main(["build", "--project-dir", str(duck.root)]) == 0
    printed, shown = (
        re.sub(r"\d+\.\d+s", "", t)
        for t in (capsys.readouterr().out, *blocks("docs/reference/outputs.md", "text"))
    )
    assert printed == shown


def test_a_seed_s_configs(duck):
    [configs] = blocks("docs/reference/seeds.md", "yaml")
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
    with_output(duck, *blocks("docs/reference/duckdb.md", "yaml"))
    duck.models(orders=blocks("docs/reference/duckdb.md", "sql")[0] + "select * from raw.orders")
    duck.project.run()
    assert [path.name for path in (duck.root / "out/orders").iterdir()] == ["year=2024"]
    assert duck.project.ref("orders")["n"].tolist() == [7]


def test_a_bigquery_profile_parses_with_no_sign_in(duck):
    with_output(duck, *blocks("docs/guides/bigquery.md", "yaml"))
    duck.models(a="select 1")
    assert duck.project.ls()["relation"].tolist() == ["`my-project`.`dbt_dev`.`a`"]


def test_a_model_on_bigquery(bigquery):
    def view(day):
        return f"select timestamp '2024-03-0{day} 10:00:00' as datehour, 'Moon' as title"

    bigquery.sql(f"create table pageviews as {view(1)} union all {view(2)}")
    bigquery.write(
        {"models/s.yml": "sources: [{name: wikipedia, schema: main, tables: [{name: pageviews}]}]"}
    )
    bigquery.models(daily=blocks("docs/reference/bigquery-models.md", "sql")[0])
    bigquery.project.run()
    bigquery.sql(f"insert into pageviews {view(2)}")
    bigquery.project.run()
    assert [(day.day, views) for day, _, views in bigquery.rows("daily")] == [(1, 1), (2, 2)]
