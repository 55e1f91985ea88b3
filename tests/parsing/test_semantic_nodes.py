"""Metrics, semantic models and saved queries. The expected forms are those of dbt-core 1.11."""

import json
import shutil

import pytest

from sqlmagic_models import SqlmagicError

DECLARED = """
semantic_models:
  - name: orders
    model: ref('orders')
    defaults: {agg_time_dimension: sold_on}
    entities: [{name: order_id, type: primary}]
    dimensions: [{name: sold_on, type: time, type_params: {time_granularity: day}}]
    measures:
      - {name: amount, agg: sum}
      - {name: order_count, agg: sum, expr: 1, create_metric: true}
metrics:
  - name: revenue
    label: Revenue
    type: cumulative
    type_params: {measure: amount, window: 7 days}
    filter: "{{ Dimension('order_id__sold_on') }} > '2024-01-01'"
  - name: basket
    label: Basket
    type: ratio
    type_params: {numerator: revenue, denominator: order_count}
saved_queries:
  - name: weekly
    query_params: {metrics: [basket], where: ["{{ Entity('order_id') }} > 0"]}
    exports: [{name: weekly_table, config: {export_as: table}}]
exposures:
  - {name: board, type: dashboard, owner: {name: Data}, depends_on: ["metric('revenue')"]}
"""


@pytest.fixture
def shop(duck):
    duck.models(orders="select 1 as amount", other="select 1 as id")
    duck.write({"models/semantic.yml": DECLARED})
    return duck


def in_graph(shop, expression):
    return json.loads(shop.project.compile(inline=f"{{{{ tojson({expression}) if execute }}}}"))


def models(shop, selector, **options):
    return shop.project.ls(selector, resource_type="model", **options)["name"].tolist()


def test_they_are_in_the_graph(shop):
    metrics = in_graph(shop, "graph.metrics")
    revenue, basket = metrics["metric.shop.revenue"], metrics["metric.shop.basket"]
    assert revenue["filter"]["where_filters"][0]["where_sql_template"].startswith("{{ Dimension(")
    window = revenue["type_params"]["cumulative_type_params"]["window"]
    assert window == {"count": 7, "granularity": "day"}
    assert [m["name"] for m in basket["type_params"]["input_measures"]] == ["amount", "order_count"]
    assert metrics["metric.shop.order_count"]["type_params"]["expr"] == "1"
    [model] = in_graph(shop, "graph.semantic_models").values()
    assert model["node_relation"]["relation_name"] == '"shop"."main"."orders"'
    [query] = in_graph(shop, "graph.saved_queries").values()
    assert query["exports"][0]["config"]["schema_name"] == "main"


def test_they_are_linked_in_the_manifest(shop):
    shop.project.parse()
    parents = json.loads((shop.root / "target/manifest.json").read_text())["parent_map"]
    assert {key: above for key, above in parents.items() if above} == {
        "semantic_model.shop.orders": ["model.shop.orders"],
        "metric.shop.revenue": ["semantic_model.shop.orders"],
        "metric.shop.order_count": ["semantic_model.shop.orders"],
        "metric.shop.basket": ["metric.shop.revenue", "metric.shop.order_count"],
        "saved_query.shop.weekly": ["metric.shop.basket"],
        "exposure.shop.board": ["metric.shop.revenue"],
    }


@pytest.mark.parametrize(
    "selector",
    ["+metric:basket", "+semantic_model:shop.*", "+saved_query:weekly", "+exposure:board"],
)
def test_selectors_reach_the_models_below_them(shop, selector):
    assert models(shop, selector) == ["orders"]


def test_a_changed_metric_is_modified(shop):
    shop.project.parse()
    shutil.copytree(shop.root / "target", shop.root / "before")
    assert models(shop, "+state:modified", state="before") == []
    shop.write({"models/semantic.yml": DECLARED.replace("7 days", "8 days")})
    assert models(shop, "+state:modified", state="before") == ["orders"]


def test_the_project_can_disable_them(shop):
    shop.configure({"saved-queries": {"+enabled": False}})
    assert in_graph(shop, "graph.saved_queries") == {}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("measure: amount", "measure: amuont", "no enabled measure named 'amuont'"),
        ("metric('revenue')", "metric('revenu')", "Did you mean 'revenue'"),
        ("7 days", "weekly", "A window is a number and a unit"),
        ("{metrics: [basket], where: [", "{metrics: [weekly], where: [", "no enabled metric"),
        ("{measure: amount, window: 7 days}", "amount", "Expected entries such as `measure:`"),
        ("numerator: revenue", "numerator: basket", "form a cycle"),
        ("ref('orders')", "ref('gone')", "no model, seed or snapshot named 'gone'"),
    ],
)
def test_a_mistake_is_named_and_blocks_no_model(shop, old, new, message):
    shop.write({"models/semantic.yml": DECLARED.replace(old, new)})
    with pytest.raises(SqlmagicError, match=message) as raised:
        shop.project.parse()
    assert "models/semantic.yml" in str(raised.value)
    assert shop.project.run()["status"].tolist() == ["success", "success"]


def test_metrics_of_older_projects_load(shop):
    old = {
        "name": "m",
        "model": "ref('orders')",
        "calculation_method": "sum",
        "expression": "amount",
    }
    derived = {"name": "d", "calculation_method": "derived", "expression": "{{ metric('m') }} * 2"}
    shop.write({"models/semantic.yml": {"metrics": [old, derived]}})
    shop.project.parse()
    assert models(shop, "+metric:m") == ["orders"]


def test_they_are_listed_and_a_build_passes_over_them(shop):
    listed = shop.project.ls("semantic_model:orders+1")["name"].tolist()
    assert listed == ["metric:order_count", "metric:revenue", "semantic_model:orders"]
    assert shop.project.build("saved_query:weekly")["status"].tolist() == ["no-op"]
