"""--state, --defer and clone."""

import shutil

import pytest

from sqlmagic_models import SqlmagicError
from tests.support.site import statuses

MACROS = (
    "{% macro outer() %}{{ inner() if execute }}{% endmacro %}{% macro inner() %}N{% endmacro %}"
)


def deploy(site, **options):
    """Build in the schema `prod`, keep the artifacts, and go back to an empty `main`."""
    site.profile(schema="prod")
    site.project.build(**options)
    shutil.copytree(site.root / "target", site.root / "prod")
    site.profile()


def prepare(site):
    site.write({"macros/m.sql": MACROS.replace("N", "1"), "seeds/s.csv": "n\n1\n"})
    site.models(
        a="select {{ outer() }} as n", b="select n + 1 as n from {{ ref('a') }}", c="select 3 as n"
    )
    site.configure({"models": {"+meta": {"home": "{{ target.schema }}"}}})


@pytest.mark.parametrize(
    ("files", "selector", "expected"),
    [
        ({}, "state:modified", []),
        ({}, "state:unmodified", ["a", "b", "c", "s"]),
        ({"models/c.sql": "select 4 as n"}, "state:modified", ["c"]),
        ({"models/d.sql": "select 4", "models/c.sql": "select 4"}, "state:new", ["d"]),
        ({"seeds/s.csv": "n\n2\n"}, "state:modified.body", ["s"]),
        ({"macros/m.sql": MACROS.replace("N", "2")}, "state:modified+", ["a", "b"]),
        (
            {"models/s.yml": "models: [{name: b, config: {materialized: table}}]"},
            "state:modified.configs",
            ["b"],
        ),
        (
            {"models/s.yml": "models: [{name: b, config: {alias: z}}]"},
            "state:modified.relation",
            ["b"],
        ),
        (
            {"models/s.yml": "models: [{name: b, description: New, config: {tags: [t]}}]"},
            "state:modified",
            [],
        ),
    ],
)
def test_state(duck, files, selector, expected):
    prepare(duck)
    deploy(duck)
    duck.write(files)
    assert duck.project.ls(selector, state="prod")["name"].tolist() == expected


def test_result(duck):
    duck.models(a="select nothing", b="from {{ ref('a') }}", c="select 1")
    deploy(duck, no_raise=True)
    assert duck.project.ls("result:error+", state="prod")["name"].tolist() == ["a", "b"]


def test_defer_reads_what_is_not_built_here_from_the_other_run(site):
    prepare(site)
    deploy(site)
    site.project.run("b", state="prod", defer=True)
    assert site.rows("b") == [(2,)]
    assert "main.a" not in site.relations()

    site.sql("create table a as select 10 as n")
    site.project.run("b", state="prod", defer=True)
    assert site.rows("b") == [(11,)]
    site.project.run("b", state="prod", defer=True, favor_state=True)
    assert site.rows("b") == [(2,)]


def test_clone_keeps_what_exists_unless_refreshed(site):
    prepare(site)
    deploy(site)
    site.sql("create table c as select 30 as n")
    assert set(statuses(site.project.clone(state="prod")).values()) == {"success"}
    assert (site.rows("b"), site.rows("c")) == ([(2,)], [(30,)])
    site.project.clone("c", state="prod", full_refresh=True)
    assert site.rows("c") == [(3,)]


def test_a_clone_onto_itself_loses_nothing(site):
    site.models(a="{{ config(materialized='table') }} select 1 as n")
    site.project.run()
    shutil.copytree(site.root / "target", site.root / "same")
    site.project.clone(state="same", full_refresh=True)
    assert site.relations() == {"main.a": "table"}


def test_missing_state_is_one_short_error(duck):
    duck.models(a="select 1")
    with pytest.raises(SqlmagicError, match=r"^There is no manifest\.json in"):
        duck.project.run(state="nowhere", defer=True)


def test_a_change_to_a_hooks_macro_is_a_change_to_its_model(duck):
    duck.write({"macros/m.sql": MACROS.replace("N", "1")})
    duck.models(a="{{ config(post_hook='select {{ outer() }}') }} select 1 as n", b="select 1 as n")
    deploy(duck)
    duck.write({"macros/m.sql": MACROS.replace("N", "2")})
    assert duck.project.ls("state:modified", state="prod")["name"].tolist() == ["a"]
