import pytest

from sqlmagic_models import SqlmagicError
from tests.support.site import Site


@pytest.fixture(scope="module")
def wiki(tmp_path_factory):
    """raw.hits -> views -> daily -> top <- pages <- lookup, and top -> the exposure board."""
    site = Site(tmp_path_factory.mktemp("wiki"))
    link = {"relationships": {"name": "link", "to": "ref('pages')", "field": "id"}}
    site.write(
        {
            "seeds/lookup.csv": "id\n1\n",
            "models/wikipedia/views.sql": "from {{ source('raw', 'hits') }}",
            "models/wikipedia/daily.sql": "{{ config(tags='night', materialized='table') }} from {{ ref('views') }}",
            "models/wikipedia/marts/top.sql": "{{ config(tags='night') }} from {{ ref('daily') }}, {{ ref('pages') }}",
            "models/pages.sql": "{{ config(meta={'owner': 'me'}) }} from {{ ref('lookup') }}",
            "tests/sane.sql": "from {{ ref('top') }}, {{ ref('views') }}",
            "models/s.yml": {
                "sources": [{"name": "raw", "tables": [{"name": "hits"}]}],
                "models": [
                    {
                        "name": "daily",
                        "columns": [
                            {"name": "id", "data_tests": [{"unique": {"name": "once"}}, link]}
                        ],
                    }
                ],
                "exposures": [
                    {
                        "name": "board",
                        "type": "dashboard",
                        "owner": {"name": "Data"},
                        "depends_on": ["ref('top')"],
                    }
                ],
                "metrics": [{"name": "left_alone", "filter": "{{ Dimension('x') }}"}],
            },
            "selectors.yml": """
                selectors:
                  - {name: night, definition: 'tag:night'}
                  - name: above
                    definition:
                      union:
                        - {method: fqn, value: top, parents: true, parents_depth: 1, indirect_selection: empty}
                        - exclude: [{config.materialized: table}]
                  - name: both
                    definition: {intersection: [{method: selector, value: night}, {method: selector, value: above}]}
                  - {name: loop, definition: {method: selector, value: loop}}
            """,
        }
    )
    return site.project


def names(project, *selectors, **options):
    return set(project.ls(*selectors, **options)["name"])


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("daily", "daily"),
        ("wikipedia", "views daily top"),
        ("wikipedia.daily", "daily"),
        ("shop.wikipedia.marts", "top"),
        ("wikipedia.*", "views daily top"),
        ("*ges", "pages"),
        ("da?ly", "daily"),
        ("daily+", "daily top"),
        ("+daily", "views daily"),
        ("1+top", "daily pages top"),
        ("views+1", "views daily"),
        ("@views", "views daily top pages lookup"),
        ("tag:night", "daily top"),
        ("tag:ni*,config.materialized:view", "top"),
        ("pages views", "pages views"),
        ("path:models/wikipedia/marts", "top"),
        ("./models/wikipedia/", "views daily top"),
        ("models/*/d*.sql", "daily"),
        ("models/**/*s.sql", "views pages"),
        ("models/**/top.sql", "top"),
        ("2+board", "top daily pages"),
        ("top.sql", "top"),
        ("wikipedia/daily", "daily"),
        ("source:raw+2", "views daily"),
        ("source:shop.raw.hits+1", "views"),
        ("2+exposure:board", "top daily pages"),
        ("config.meta.owner:me", "pages"),
        ("resource_type:seed", "lookup"),
        ("package:this,lookup", "lookup"),
    ],
)
def test_models(wiki, selector, expected):
    assert names(wiki, selector, resource_type=["model", "seed"]) == set(expected.split())


@pytest.mark.parametrize(
    ("selector", "options", "expected"),
    [
        ("daily", {}, "once link"),
        ("daily", {"exclude": "pages"}, "once"),
        ("daily", {"indirect_selection": "cautious"}, "once"),
        ("daily pages", {"indirect_selection": "cautious", "exclude": "pages"}, "once link"),
        ("daily pages", {"indirect_selection": "cautious"}, "once link"),
        ("top", {"indirect_selection": "cautious"}, ""),
        ("top", {"indirect_selection": "buildable"}, "sane"),
        ("daily", {"indirect_selection": "empty"}, ""),
        ("daily,test_name:unique", {}, "once"),
        ("test_type:singular", {}, "sane"),
        ("test_type:generic", {}, "once link"),
    ],
)
def test_the_tests_that_come_along(wiki, selector, options, expected):
    assert names(wiki, selector, resource_type="test", **options) == set(expected.split())


def test_exclude(wiki):
    assert names(wiki, exclude=["+daily", "nothing"], resource_type="model") == {"top", "pages"}


def test_named_selectors(wiki):
    assert names(wiki, selector="above") == {"top", "pages"}
    assert names(wiki, selector="both") == {"top"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"select": "dialy+"}, "'dialy' matches nothing. Did you mean 'daily'"),
        ({"select": "tags:night"}, "Did you mean 'tag'"),
        ({"select": "@daily+"}, "is not a selector"),
        ({"select": "daily,"}, "is not a selector"),
        ({"select": "state:modified"}, "needs --state"),
        ({"selector": "nigth"}, "Did you mean 'night'"),
        ({"selector": "loop"}, "by way of itself"),
    ],
)
def test_mistakes(wiki, options, message):
    with pytest.raises(SqlmagicError, match=message):
        wiki.ls(**options)


def test_a_default_selector(duck):
    duck.models(a="select 1", b="select 1")
    duck.write(
        {"selectors.yml": {"selectors": [{"name": "usual", "default": True, "definition": "a"}]}}
    )
    assert [names(duck.project), names(duck.project, "b")] == [{"a"}, {"b"}]


def test_order_holds_across_models_that_are_not_selected(duck):
    table = "{{ config(materialized='table') }}"
    duck.models(
        z=table + "select {{ var('n') }} as n",
        m="from {{ ref('z') }}",
        a=table + "from {{ ref('m') }}",
    )
    duck.project.run(vars={"n": 1})
    duck.project.run("a", "z", vars={"n": 2}, threads=1)
    assert duck.rows("a") == [(2,)]
