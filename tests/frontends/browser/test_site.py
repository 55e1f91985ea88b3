"""The docs site, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import watched_page
from tests.support.shop import MARKUP, write_shop

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture
def page(browser, duck):
    write_shop(duck)
    duck.project.build(no_raise=True)
    duck.project.docs_generate()
    page, faults = watched_page(browser)
    yield page
    assert page.evaluate("window.ran") is None and faults == []
    page.close()


def test_it_works_from_a_lone_file(page, duck, tmp_path):
    alone = (duck.root / "target/index.html").rename(tmp_path / "index.html")
    page.goto(alone.as_uri())
    main = page.get_by_role("main")
    expect(main.locator(".prose em")).to_have_text("shop")
    main.locator(".box[data-id='model.shop.orders']").click()
    expect(main.get_by_role("heading", level=2)).to_have_text("orders")
    expect(main.locator(".prose").first).to_contain_text(MARKUP)
    expect(main.locator("tr", has_text="status")).to_contain_text(
        re.compile("varchar.*accepted_values")
    )
    expect(main.locator("tr", has_text="<b>note</b>")).to_be_visible()
    expect(main.locator("pre .hljs-template-tag").last).to_contain_text("{{ ref(")
    main.get_by_text("Compiled SQL").click()
    expect(main.get_by_text('"shop"."main"."stg_orders"')).to_be_visible()

    main.get_by_role("link", name="stg_orders").click()
    main.get_by_role("link", name="app.raw_orders").click()
    expect(main.locator("tr", has_text="cents")).to_contain_text("bigint")
    page.go_back()
    expect(main.get_by_role("heading", level=2)).to_have_text("stg_orders")

    for typed, name in (("earned", "revenue"), ("cents as euros", "euros")):
        page.keyboard.press("/")
        page.keyboard.type(typed)
        expect(page.get_by_role("option").first).to_contain_text(name)
        page.keyboard.press("Enter")
        expect(main.get_by_role("heading", level=2)).to_have_text(name)
    expect(main.get_by_role("link", name="stg_orders")).to_be_visible()


def test_it_is_served_with_its_graph_in_both_themes(page, duck):
    page.emulate_media(color_scheme="dark")
    page.goto(duck.project.docs_serve(port=0) + "#!/graph")
    expect(page.locator("body")).to_have_css("background-color", "rgb(24, 26, 32)")
    page.get_by_role("button", name="Light or dark").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")

    orders = page.locator(".box[data-id='model.shop.orders']")
    before = orders.bounding_box()
    page.mouse.move(400, 200)
    page.mouse.down()
    page.mouse.move(430, 260, steps=3)
    page.mouse.up()
    assert orders.bounding_box()["y"] == pytest.approx(before["y"] + 60, abs=1)
    orders.click()
    page.get_by_role("tab", name="Tests").click()
    expect(page.get_by_role("tabpanel")).to_contain_text("values: placed")
    page.get_by_role("link", name="Open its page").click()
    expect(page).to_have_title("orders · shop")


def test_nodes_with_no_edge_make_a_grid_and_not_one_tall_column(page, duck):
    duck.models(**{f"lone_{n}": "select 1 as n" for n in range(30)})
    duck.project.docs_generate()
    page.goto((duck.root / "target/index.html").as_uri() + "#!/graph")
    expect(lone := page.locator(".box[data-id*='lone_']")).to_have_count(30)
    corners = {(round(box["x"]), round(box["y"])) for box in (b.bounding_box() for b in lone.all())}
    assert len(corners) == 30 and len({x for x, _ in corners}) >= 3
