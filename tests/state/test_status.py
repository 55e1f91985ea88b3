import shutil

import pytest

from sqlmagic_models import SqlmagicError
from tests.support.site import statuses

TABLE = "{{ config(materialized='table') }} "
INCREMENTAL = "{{ config(materialized='incremental') }} "


def status(site, *selectors, **options):
    frame = site.project.status(*selectors, **options)
    return {row.name: f"{row.status}: {row.why}" for row in frame.itertuples()}


def built(results):
    return sorted(results["name"])


def reading(name):
    return f"select * from {{{{ ref('{name}') }}}}"


def test_an_edit_reaches_what_is_below_and_changed_builds_just_that(any_site):
    site = any_site
    site.models(
        a=TABLE + "select 1 as n", b=reading("a"), c=TABLE + reading("b"), other="select 1 as n"
    )
    assert set(status(site).values()) == {"unbuilt: it is not in the warehouse"}
    assert built(site.project.run(changed=True)) == ["a", "b", "c", "other"]
    assert status(site) == {}
    assert built(site.project.run(changed=True, warn_error=True)) == []

    site.models(a=TABLE + "select 2 as n")
    assert status(site) == {
        "a": "edited: its SQL changed",
        "b": "out of date: parent a is edited",
        "c": "out of date: parent b is out of date",
    }
    assert list(status(site, "c")) == ["c"]
    site.project.run("a")
    assert status(site)["b"] == "out of date: parent a changed"
    assert built(site.project.run(changed=True)) == ["b", "c"]
    assert site.rows("c") == [(2,)]

    site.sql("drop table c")
    assert status(site) == {"c": "unbuilt: it is not in the warehouse"}


def test_each_cause_is_named(duck, monkeypatch):
    duck.write({"macros/m.sql": "{% macro one() %}1{% endmacro %}", "seeds/s.csv": "n\n1\n"})
    duck.models(
        by_macro="select {{ one() }} as n",
        by_var="select {{ var('n', 1) }} as n",
        by_env="select {{ env_var('SHOP_N', '1') }} as n",
        by_config="select 1 as n",
        tagged="select 1 as n",
    )
    duck.project.build()
    duck.write({"macros/m.sql": "{% macro one() %}2{% endmacro %}", "seeds/s.csv": "n\n2\n"})
    configs = {"by_config": {"+materialized": "table"}, "tagged": {"+tags": ["new"]}}
    duck.configure({"models": {"shop": configs}})
    monkeypatch.setenv("SHOP_N", "2")
    assert status(duck, vars={"n": 2}) == {
        "s": "edited: its CSV changed",
        "by_macro": "edited: macro one changed",
        "by_var": "edited: var n changed",
        "by_env": "edited: env_var SHOP_N changed",
        "by_config": "edited: its config changed",
    }


def test_what_only_a_build_uses_counts_too(duck):
    duck.write({"macros/m.sql": "{% macro after() %}select 1{% endmacro %}"})
    duck.models(
        late="select {% if execute %}{{ var('n', 1) }}{% else %}0{% endif %} as n",
        hooked="{{ config(post_hook='{{ after() }}') }} select 1 as n",
        below=TABLE + reading("late"),
    )
    duck.project.run()
    duck.write({"macros/m.sql": "{% macro after() %}select 2{% endmacro %}"})
    duck.configure({"vars": {"n": 5}})
    assert status(duck, "late", "hooked") == {
        "late": "edited: var n changed",
        "hooked": "edited: macro after changed",
    }
    assert duck.project.show("below")["n"].tolist() == [5]
    duck.project.run("late", "hooked")
    assert status(duck) == {"below": "out of date: parent late changed"}


def test_new_rows_above_reach_tables_through_views_and_ephemeral_models(duck):
    duck.sql("create table raw as select 1 as n")
    duck.write({"seeds/s.csv": "n\n1\n"})
    duck.models(
        a=TABLE + "select * from raw",
        live=reading("a"),
        asking="{% do run_query('select 1') %}" + reading("a"),
        step="{{ config(materialized='ephemeral') }}" + reading("live"),
        c=TABLE + reading("step"),
        seeded=TABLE + reading("s"),
    )
    duck.project.build()
    duck.sql("insert into raw values (2)")
    duck.project.build("a", "s")
    assert status(duck) == {
        "asking": "out of date: parent a may have newer rows",
        "c": "out of date: parent step may have newer rows",
    }
    duck.project.run(changed=True)
    assert duck.rows("c") == [(1,), (2,)]

    duck.models(step="{{ config(materialized='ephemeral') }} select 3 as n")
    assert status(duck) == {"c": "out of date: parent step changed"}


def test_what_others_built_is_unknown_and_is_built_again(duck):
    duck.models(a=TABLE + "select 1 as n", b=reading("a"))
    duck.project.run()
    shutil.rmtree(duck.root / ".sqlmagic")
    duck.project.run("b")
    assert status(duck) == {
        "a": "unknown: another tool or folder built it",
        "b": "out of date: parent a is unknown",
    }
    assert built(duck.project.run(changed=True)) == ["a", "b"]
    assert status(duck) == {}


@pytest.mark.parametrize("damage", [lambda text: text[:-20], lambda text: text.replace("u", "x")])
def test_a_damaged_record_only_makes_things_unknown(duck, damage):
    duck.models(a="select 1 as n")
    duck.project.run()
    [record] = (duck.root / ".sqlmagic/built").iterdir()
    record.write_text(damage(record.read_text()))
    assert status(duck)["a"].startswith("unknown")
    duck.project.run(changed=True)
    assert status(duck) == {}


def test_a_partial_or_failed_build_is_not_current(duck):
    duck.models(a=TABLE + "select 1 as n", b=TABLE + reading("a"))
    duck.project.run("a")
    duck.project.run("b", empty=True)
    assert status(duck) == {"b": "out of date: it was built with --empty"}
    duck.project.run(changed=True)

    hook = "{{ config(post_hook={'sql': 'select nope', 'transaction': false}) }}"
    duck.models(b=TABLE + hook + "select 2 as n")
    duck.project.run("b", no_raise=True)
    duck.models(b=TABLE + reading("a"))
    assert duck.rows("b") == [(2,)]
    assert status(duck) == {"b": "out of date: its last build failed"}


def test_a_failing_test_guards_its_children_until_it_passes(duck):
    def tests(*names):
        column = {"name": "n", "data_tests": list(names)}
        duck.write({"models/a.yml": {"models": [{"name": "a", "columns": [column]}]}})

    duck.models(a="select null::int as n", b=TABLE + reading("a"))
    tests("not_null")
    duck.project.build(changed=True, no_raise=True)
    again = duck.project.build(changed=True, no_raise=True)
    assert statuses(again) == {"not_null_a_n": "fail", "b": "skipped"}

    duck.models(a="select 1 as n")
    assert built(duck.project.build(changed=True)) == ["a", "b", "not_null_a_n"]
    assert built(duck.project.build(changed=True)) == []
    tests("not_null", "unique")
    assert built(duck.project.build(changed=True)) == ["unique_a_n"]
    duck.models(a="select 2 as n")
    duck.project.run(changed=True)
    assert built(duck.project.build(changed=True)) == ["not_null_a_n", "unique_a_n"]


def test_an_edited_incremental_model_keeps_its_rows_until_a_full_refresh(duck):
    duck.models(a=INCREMENTAL + "select 1 as n", b=TABLE + reading("a"))
    duck.project.run()
    duck.project.run()
    assert status(duck) == {}
    duck.models(a=INCREMENTAL + "select 2 as n")
    duck.project.run(changed=True)
    assert duck.rows("b") == [(1,), (1,), (2,)]
    assert list(status(duck)) == ["a"]
    assert status(duck)["a"].startswith("partly old")
    assert built(duck.project.run(changed=True)) == []
    duck.project.run(changed=True, full_refresh=True)
    assert duck.rows("b") == [(2,)]
    assert status(duck) == {}


def test_a_snapshot_follows_its_parent(duck):
    config = {"unique_key": "id", "strategy": "check", "check_cols": "all"}
    snapshot = {"name": "history", "relation": "ref('a')", "config": config}
    duck.write({"snapshots/s.yml": {"snapshots": [snapshot]}})
    duck.models(a="select 1 as id, 1 as n", b=TABLE + reading("history"))
    duck.project.build()
    duck.models(a="select 1 as id, 2 as n")
    duck.project.run("a")
    assert built(duck.project.build(changed=True)) == ["b", "history"]
    assert len(duck.rows("b")) == 2
    assert status(duck) == {}


def test_a_description_is_an_edit_only_where_it_is_persisted(duck):
    def describe(text):
        duck.write({"models/a.yml": {"models": [{"name": n, "description": text} for n in "ab"]}})

    duck.models(a="{{ config(persist_docs={'relation': true}) }} select 1 as n", b="select 1")
    describe("old")
    duck.project.run()
    describe("new")
    assert status(duck) == {"a": "edited: its descriptions changed"}


def test_broken_models_are_listed_and_never_skipped(duck):
    duck.models(a="select 1 as n", b=reading("a"), c=reading("b"), fine="select 1 as n")
    duck.project.run()
    duck.models(a=reading("b"))
    found = status(duck)
    assert found["a"].startswith("broken: These refs form a cycle")
    assert found["c"] == "out of date: parent b cannot be built"
    assert "fine" not in found
    with pytest.raises(SqlmagicError, match="cycle"):
        duck.project.run(changed=True)


@pytest.mark.parametrize(
    ("sql", "field"),
    [
        ("{% if execute %}select '{{ config.meta_get('unit') }}' as v{% endif %}", "meta"),
        ("select '{{ unit() }}' as v", "meta"),
        ("select '{{ model.description }}' as v", "description"),
    ],
)
def test_a_field_is_an_edit_only_to_a_model_that_reads_it(duck, sql, field):
    def describe(word):
        entry = {"description": word, "config": {"meta": {"unit": word}}}
        duck.write({"models/s.yml": {"models": [entry | {"name": name} for name in "ab"]}})

    duck.write({"macros/m.sql": "{% macro unit() %}{{ model['meta'].unit }}{% endmacro %}"})
    duck.models(a=TABLE + sql, b="select 1 as v", child=reading("a"))
    describe("kg")
    duck.project.run()
    describe("lb")
    assert status(duck) == {
        "a": f"edited: its {field} changed",
        "child": "out of date: parent a is edited",
    }
    assert duck.project.show("child")["v"].tolist() == ["lb"]
