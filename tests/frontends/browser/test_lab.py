"""The widgets, in a real JupyterLab."""

import re

import nbformat
import pytest
from playwright.sync_api import expect

from tests.support.browser import Notebook, jupyter_lab, watched_page
from tests.support.manual import ROOT
from tests.support.shop import MARKUP, write_shop

pytestmark = pytest.mark.xdist_group("browser")

# It runs until the test lets it end.
GATED = """
def model(dbt, session):
    import os, time
    rows = dbt.ref("orders")
    for _ in range(5000):
        if os.path.exists({gate!r}):
            return rows
        time.sleep(0.02)
"""


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    page, faults = watched_page(browser)
    with jupyter_lab(folder) as address:
        notebook = Notebook(page, folder, address)
        notebook.run("%load_ext sqlmagic_models")
        yield notebook, faults
        page.close()


@pytest.fixture
def notebook(lab, duck):
    """It has opened the shop. No test may log an error, go online, or run the shop's markup."""
    notebook, faults = lab
    write_shop(duck)
    notebook.clear()
    faults.clear()
    notebook.run(f"%dbt use '{duck.root}'")
    yield notebook
    assert notebook.page.evaluate("window.ran") is None
    assert faults == []


def box(output, name):
    return output.locator(f".box[data-id$='.{name}']")


def expect_state(output, name, state):
    expect(box(output, name)).to_have_class(re.compile(rf"\bis-{state}\b"))


def open_tab(output, name):
    output.get_by_role("tab", name=name).click()
    return output.get_by_role("tabpanel")


def add_gated_model(duck):
    gate = duck.root / "gate"
    duck.write({"models/slow.py": GATED.format(gate=str(gate))})
    duck.models(after="from {{ ref('slow') }}")
    return gate


def test_the_example_notebook(notebook):
    example = nbformat.read(ROOT / "example_notebooks/wikipedia.ipynb", 4)
    for source in (cell.source for cell in example.cells if cell.cell_type == "code"):
        output = notebook.run(source)
        if source.startswith(("%dbt run", "%dbt dag")):
            expect_state(output, "top_pages", "done")
        if source.startswith("%dbt test"):
            output.locator(".sm-live summary", has_text="no_negative_views").click()
            expect(output.locator(".sm-live .failing")).to_contain_text("Sourdough")


def test_nodes_change_state_while_a_slow_model_runs(notebook, duck):
    gate = add_gated_model(duck)
    duck.models(said="{{ log('<i>halfway</i>', info=true) }} select 1")
    dag = notebook.run("%dbt dag")
    expect_state(dag, "slow", "unrun")
    output = notebook.start("%dbt build --exclude-resource-type test")
    for name, state in {"orders": "done", "slow": "running", "after": "waiting"}.items():
        expect_state(output, name, state)
    expect_state(dag, "slow", "running")
    expect(output.get_by_role("progressbar")).to_have_attribute("aria-valuenow", "5")
    expect(output.locator(".notes")).to_have_text("<i>halfway</i>")
    gate.touch()
    assert notebook.finish()
    expect_state(output, "after", "done")
    expect_state(dag, "after", "done")
    # Once: neither its still copy nor the DataFrame is shown as well.
    expect(output.locator("[data-still]")).to_be_hidden()
    expect(output.locator("table")).to_have_count(0)


def test_a_failing_test_opens_onto_its_rows(notebook, duck):
    duck.models(typo="select 1,\nnope")
    output = notebook.start("%dbt build")
    assert not notebook.finish()
    live = output.locator(".sm-live")
    expect(live.locator(".top")).to_contain_text("2 failed")
    expect(live.locator(".blamed pre")).to_have_text("2 nope")
    expect(box(output, "orders")).to_contain_text("1 of 2 tests")
    live.locator("summary", has_text="known_status").click()
    rows = live.locator(".failing tbody tr")
    expect(rows).to_have_count(10)
    expect(rows.first.locator("td")).to_have_text(
        [re.compile(r"\d"), re.compile(r"\d"), "lost", MARKUP]
    )
    for _ in range(2):
        live.get_by_role("button", name="Next page").click()
    expect(rows).to_have_count(5)
    line = live.locator(".python").inner_text()
    expect(notebook.run(f"{line}\nprint(rows.shape)")).to_contain_text("(25, 4)")


def test_the_panel_and_its_buttons(notebook, duck):
    notebook.run("%dbt build +stg_orders rates")
    dag = notebook.run("%dbt dag")
    box(dag, "stg_orders").hover()
    expect(dag.locator(".box.above")).to_have_text([re.compile("app.raw_orders")])
    expect(dag.locator(".box.below")).to_have_count(2)

    box(dag, "orders").click()
    about = dag.get_by_role("tabpanel")
    expect(about.locator(".prose strong")).to_have_text("order")
    expect(about).to_contain_text(MARKUP)
    expect(about.get_by_role("link", name="Press")).to_have_count(0)
    expect(open_tab(dag, "Rows").locator("tbody tr")).to_have_count(100)
    assert "main.orders" not in duck.relations()
    expect(open_tab(dag, "Code")).to_contain_text('"shop"."main"."stg_orders"')

    dag.get_by_role("button", name="Run", exact=True).click()
    expect_state(dag, "orders", "done")
    expect(dag.get_by_role("button", name="Run", exact=True)).to_be_enabled()
    assert "main.orders" in duck.relations() and "main.revenue" not in duck.relations()
    dag.get_by_label("and all below").check()
    dag.get_by_role("button", name="Run", exact=True).click()
    expect_state(dag, "revenue", "done")
    dag.get_by_role("button", name="Test", exact=True).click()
    expect(box(dag, "orders")).to_contain_text("1 of 2 tests")
    expect(dag.get_by_role("button", name="Test", exact=True)).to_be_enabled()
    open_tab(dag, "Tests").locator("summary").click()
    expect(dag.get_by_role("tabpanel")).to_contain_text("25 rows")

    columns = open_tab(dag, "Columns")
    expect(columns.locator("tr", has_text="status")).to_contain_text("varchar")
    columns.get_by_role("button", name="total").click()
    expect(columns.locator(".lineage code")).to_have_count(4)
    expect(box(dag, "raw_orders").locator(".through")).to_have_text("cents")
    expect(box(dag, "revenue").locator(".through")).to_have_text("earned")


def test_a_node_that_is_run_below_an_edit_stays_out_of_date(notebook, duck):
    notebook.run("%dbt build --exclude-resource-type test")
    duck.write({"seeds/rates.csv": "rate\n3\n"})
    dag = notebook.run("%dbt dag 'orders rates'")
    box(dag, "orders").click()
    dag.get_by_role("button", name="Run", exact=True).click()
    expect(dag.locator(".body")).to_contain_text("100 rows")
    expect(dag.get_by_role("button", name="Run", exact=True)).to_be_enabled()
    expect_state(dag, "orders", "stale")
    expect(dag.locator(".box")).to_have_count(2)
    expect(
        notebook.run("%dbt dag rates --exclude rates").get_by_text("nothing to draw")
    ).to_be_visible()


def test_a_run_from_a_button_can_be_interrupted(notebook, duck):
    duck.models(
        endless="{{ config(materialized='table') }} select sum(hash(range)) from range(1e13::bigint)"
    )
    dag = notebook.run("%dbt dag endless")
    box(dag, "endless").click()
    dag.get_by_role("button", name="Run", exact=True).click()
    expect_state(dag, "endless", "running")
    notebook.command("notebook:interrupt-kernel")
    expect(dag.get_by_role("alert")).to_have_text("Interrupted.")
    expect(notebook.run("%dbt show rates")).to_contain_text("1 row")


def test_selecting_folding_and_keys(notebook, duck):
    many = {f"models/{f}/{f}_{n}.sql": "from {{ ref('orders') }}" for f in "abc" for n in range(40)}
    duck.write(many | {f"models/wide/w{n}.sql": "select 1" for n in range(60)})
    dag, keys = notebook.run("%dbt dag"), notebook.page.keyboard
    dag.locator(".box[data-id='models/a']").click()
    expect(dag.locator(".box[data-id^='model.shop.a_']")).to_have_count(40)
    dag.get_by_role("button", name="models/a/").click()
    dag.locator(".box[data-id='models/wide']").click()
    expect(dag.locator(".panel .entry")).to_have_count(60)

    keys.press("/")
    keys.type("b_17")  # in JupyterLab's command mode, `b` would add a cell
    keys.press("Enter")
    expect(dag.get_by_role("heading")).to_have_text("b_17")
    keys.press("Escape")
    expect(dag.locator(".panel")).to_be_hidden()
    keys.press("ArrowLeft")
    expect(box(dag, "orders")).to_be_focused()
    keys.press("Enter")
    expect(dag.get_by_role("heading")).to_have_text("orders")
    world = dag.locator(".world")
    before = world.get_attribute("style")
    keys.press("+")
    expect(world).not_to_have_attribute("style", before)

    for selector, shown in (("ordrs", "Did you mean 'orders'"), ("+orders --exclude rates", "")):
        dag.get_by_role("textbox").fill(selector)
        keys.press("Enter")
        expect(dag.get_by_role("alert", include_hidden=True)).to_contain_text(shown)
    expect(dag.locator(".box")).to_have_count(3)


def test_both_themes_and_what_is_left_without_the_widget(notebook):
    def paper(card):
        return card.evaluate("card => getComputedStyle(card).backgroundColor")

    released = notebook.run("old = %dbt dag\nold")
    live, still = released.locator(".sm-live .sm-card"), released.locator("[data-still]")
    expect(still).to_be_hidden()
    assert paper(live) == "rgb(255, 255, 255)"
    notebook.use_theme("Dark")
    assert paper(live) == paper(still) == "rgb(24, 26, 32)"
    notebook.use_theme("Light")
    notebook.run("old.close()")
    expect(still.locator("img")).to_be_visible()
    assert still.locator("img").evaluate("image => image.decode().then(() => image.naturalWidth)")


def test_a_notebook_that_is_opened_again_shows_its_graph_and_no_error(notebook, lab):
    expect(box(notebook.run("%dbt dag"), "orders")).to_be_visible()
    saved = notebook.saved()
    assert len(nbformat.writes(saved)) < 30_000
    notebook.path.with_name("again.ipynb").write_text(nbformat.writes(saved))
    notebook.command("docmanager:open", path="again.ipynb")
    again = notebook.page.get_by_role("tabpanel", name="again.ipynb")
    expect(again.get_by_text("Error displaying widget")).to_be_attached()
    expect(again.get_by_text("Error displaying widget")).to_be_hidden()
    expect(again.locator("[data-still] img")).to_be_visible()
    notebook.command("docmanager:open", path=notebook.path.name)
    faults = lab[1]
    faults[:] = [fault for fault in faults if "widget model not found" not in fault]
