"""What `dag` says of each node, and the still picture of it."""

import base64
import re
from xml.etree import ElementTree

from sqlmagic_models import Project
from tests.support.shop import write_shop


def lines(project, *selectors):
    return repr(project.dag(*selectors)).splitlines()[1:]


def test_each_node_keeps_its_last_outcome_across_commands_and_processes(duck):
    write_shop(duck)
    assert "orders (table, not run, 2 tests) <- stg_orders, rates" in lines(duck.project)
    duck.project.seed()
    duck.project.run()
    duck.project.test(no_raise=True)
    duck.project.compile()
    with Project(duck.root) as later:
        assert sorted(lines(later, "rates+")) == [
            "orders (table, done, ✕ 1 of 2 tests) <- rates",
            "rates (seed, done)",
            "revenue (view, done) <- orders",
        ]
    duck.write({"seeds/rates.csv": "rate\n3\n"})
    assert all("out of date" in line for line in lines(duck.project, "rates+"))


def test_a_model_that_was_saved_and_never_built_is_not_out_of_date(duck):
    duck.project.model("m", "select 1 as n")
    assert lines(duck.project) == ["m (view, not run)"]


def test_it_needs_no_warehouse_and_draws_a_broken_project(duck):
    duck.models(a="from {{ ref('b') }}", b="from {{ ref('a') }}", c="{{ 1 + }}", d="select 1")
    duck.project.run("d")
    for record in duck.root.glob(".sqlmagic/results/*"):
        record.write_text('{"model.shop.d": [1]}')
    (duck.root / "shop.duckdb").write_text("not a database")
    assert sorted(lines(duck.project)) == [
        "a (view, failed) <- b",
        "b (view, failed) <- a",
        "c (view, failed)",
        "d (view, done)",
    ]


def test_the_picture_of_a_large_project_is_of_its_folders(duck):
    duck.write({f"models/{f}/{f}{n}.sql": "select 1" for f in "ab" for n in range(150)})
    card = duck.project.dag()
    assert len(card.html()) < 10_000 and "A graph of 300 nodes" in card.html()


def test_the_picture_has_each_node_right_of_its_parents_and_names_as_text(duck):
    duck.models(a="select 1", b="from {{ ref('a') }}", c="from {{ ref('a') }}, {{ ref('b') }}")
    duck.write({"models/x<&y.sql": "from {{ ref('c') }}"})
    encoded = re.search(r'base64,([^"]*)"', duck.project.dag().html())[1]
    svg = ElementTree.fromstring(base64.b64decode(encoded))
    lefts = {
        box.findtext("{*}text"): int(re.search(r"\d+", box.get("transform"))[0])
        for box in svg.iterfind("{*}g")
    }
    assert list(lefts) == ["a", "b", "c", "x<&y"]
    assert lefts["a"] < lefts["b"] < lefts["c"] < lefts["x<&y"] < int(svg.get("width"))
    assert svg.find("{*}path").get("d").count("M") == 4
