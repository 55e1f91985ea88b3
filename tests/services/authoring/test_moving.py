"""`mv` keeps the project whole, and `history` follows a file."""

import logging

import pytest

from sqlmagic_models import SqlmagicError

CHILD = 'select old.id, \'ref("old")\' as s from {{ ref(\'old\') }} join {{ ref( "shop", "old" ) }} o using (id)\n'
YAML = """\
models:
  - name: 'old'  # the old one
    columns: [{name: id, data_tests: [unique]}]
  - name: child
    columns:
      - name: id
        data_tests:
          - relationships: {arguments: {to: 'ref(''old'')', field: id}}
unit_tests:
  - {name: one, model: old, given: [], expect: {rows: [{id: 1}]}}
"""


def contents(site):
    found = (path for top in ("models", "macros") for path in (site.root / top).rglob("*.*"))
    return {path.relative_to(site.root).as_posix(): path.read_text() for path in found}


def test_refs_yaml_and_configs_follow_and_undo_brings_all_back(duck):
    duck.configure({"models": {"shop": {"old": {"+materialized": "table"}}}})
    duck.models(old="select 1 as id", child=CHILD, older="from {{ pick() }}")
    macro = "{% macro pick() %}{{ return(ref('old')) }}{% endmacro %}"
    duck.write({"models/s.yml": YAML, "macros/pick.sql": macro})
    before = contents(duck)
    duck.project.mv("old", "new")
    after = contents(duck)
    assert after["models/s.yml"] == YAML.replace("'old'", "'new'").replace(": old", ": new")
    assert after["models/child.sql"] == CHILD.replace("'old') }}", "'new') }} as old").replace(
        ', "old"', ', "new"'
    )
    assert len(duck.project.build()) == 6
    assert duck.relations() == {"main.new": "table", "main.child": "view", "main.older": "view"}
    duck.project.undo("new")
    assert contents(duck) == before


def test_running_the_old_cells_again_changes_nothing(duck, caplog):
    def run_all():
        duck.project.model("a/old", "---\ndescription: x\n---\nselect 1 as id")
        duck.project.run()
        assert len(duck.project.model("child", CHILD)) == 1
        duck.project.mv("old", "b/new")
        return contents(duck)

    first = run_all()
    with caplog.at_level(logging.INFO):
        assert run_all() == first
    assert "models/b/new.sql" in first and "'old' was moved to models/b/new.sql" in caplog.text
    with pytest.raises(SqlmagicError, match="was moved to"):
        duck.project.load("old")
    for verb in (duck.project.run, duck.project.describe, duck.project.ref):
        with pytest.raises(SqlmagicError, match=r"was moved to models/b/new\.sql"):
            verb("old")


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"models/new.sql": "select 2"}, "exists already"),
        ({"models/x/new.sql": "select 2"}, "would break"),
        ({"seeds/new.csv": "a\n1\n"}, "would break"),
        ({"models/c.sql": "from {{ ref('ol' ~ 'd') }}"}, "would break 'c'"),
    ],
)
def test_a_move_that_would_do_harm_is_refused(duck, other, cause):
    duck.write({"models/old.sql": "select 1"} | other)
    before = contents(duck)
    with pytest.raises(SqlmagicError, match=cause):
        duck.project.mv("old", "new")
    assert contents(duck) == before


def test_history_lists_each_version_across_a_move(duck):
    duck.project.model("old", "select 1")
    duck.project.model("old", "select 2")
    duck.project.mv("old", "new")
    steps = duck.project.history("new")
    assert [(duck.root / path).read_text()[-1] for path in steps.kept_in] == ["1", "2", "2"]
    assert list(steps.current) == [False, True, True]
    duck.project.undo("new")
    duck.project.undo("old")
    assert contents(duck) == {"models/old.sql": "select 1"}


@pytest.mark.parametrize(
    "sql",
    [
        "select to_json(old) as j from {{ ref('old') }}",
        "select old.id from ({{ ref('old') }} cross join (select 1) as q)",
        "select old.id from {{ ref('old') }}\n{{ 'where true' }}",
        "select {{ ref('old') }}.id, old.id as again from {{ ref('old') }}",
        "select {{ ref('old') }}.id from {{ ref('old') }}"
        " where id in (select old.id from {{ ref('old') }})",
    ],
)
def test_sql_that_goes_by_the_old_name_still_runs(duck, sql):
    duck.models(old="select 1 as id", child=sql)
    duck.project.mv("old", "new")
    assert len(duck.project.show("child")) == 1


def test_a_cte_of_the_old_name_needs_no_alias(duck):
    sql = "with old as (select * from {{ ref('old') }}) select old.id from old"
    duck.models(old="select 1 as id", child=sql)
    duck.project.mv("old", "new")
    assert contents(duck)["models/child.sql"] == sql.replace("'old'", "'new'")


SETTINGS = """\
name: shop
profile: shop
models:
  shop:
    a:  # the first folder
      # above
      old:  # beside
        +materialized: "table"  # it is slow
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("to", ["b/", "a/deep/new", "models/new", "a/old/"])
def test_configs_given_by_name_follow_to_another_folder(duck, to, newline):
    settings = SETTINGS.replace("\n", newline).encode()
    duck.write({"dbt_project.yml": settings, "models/a/old.sql": "select 1 as id"})
    duck.project.mv("old", to)
    duck.project.run()
    assert list(duck.relations().values()) == ["table"]
    saved = (duck.root / "dbt_project.yml").read_bytes().decode()
    for kept in ("  # the first folder", "  # above", "  # beside", '"table"  # it is slow'):
        assert saved.count(kept + newline) == 1
    duck.project.undo("old")
    assert (duck.root / "dbt_project.yml").read_bytes() == settings


def test_a_folder_of_the_same_name_keeps_its_configs(duck):
    duck.configure({"models": {"shop": {"old": {"+materialized": "table"}}}})
    duck.models(**{"old": "select 1 as id", "old/inner": "select 1 as id"})
    duck.project.mv("old", "new")
    duck.project.run()
    assert duck.relations() == {"main.new": "table", "main.inner": "table"}


def test_a_move_is_not_undone_if_its_old_name_was_used_again(duck):
    duck.project.model("old", "select 1")
    duck.project.mv("old", "new")
    duck.project.model("other/old", "select 2")
    before = contents(duck)
    with pytest.raises(SqlmagicError, match=r"now the name of models/other/old\.sql"):
        duck.project.undo("new")
    assert contents(duck) == before


def test_a_move_does_not_count_as_an_edit_made_elsewhere_or_hide_one(duck):
    duck.project.model("old", "select 1 as id")
    for name in ("mine", "theirs"):
        duck.project.model(name, "from {{ ref('old') }}")
    duck.models(theirs="from {{ ref('old') }} limit 1")
    duck.project.mv("old", "new")
    duck.project.model("mine", edit := "select id from {{ ref('new') }}")
    assert contents(duck)["models/mine.sql"] == edit
    with pytest.raises(SqlmagicError, match="was changed elsewhere"):
        duck.project.model("theirs", edit)


def test_a_ref_in_vars_yml_follows(duck):
    duck.models(old="select 1 as id")
    duck.project.save("yaml", "vars.yml", "vars: {table: \"{{ ref('old') }}\"}\n")
    duck.project.mv("old", "new")
    assert "ref('new')" in (duck.root / "vars.yml").read_text()


def test_a_renamed_entry_keeps_its_anchor(duck):
    duck.write({"models/old.sql": "select 1", "models/s.yml": "models:\n- name: &n 'old'\n"})
    duck.project.mv("old", "new")
    assert contents(duck)["models/s.yml"] == "models:\n- name: &n 'new'\n"
