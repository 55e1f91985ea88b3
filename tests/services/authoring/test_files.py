"""Where cells write, what they refuse to, and the history behind undo."""

import pytest

from sqlmagic_models import Project, SqlmagicError
from sqlmagic_models.services import save

SNAPSHOT = """\
{% snapshot history %}
{{ config(unique_key='id', strategy='check', check_cols='all') }}
select 1 as id
{% endsnapshot %}
"""
MACRO = "{% macro one() %}1{% endmacro %}\n"
GENERIC_TEST = "{% test odd(model) %}select 1 where false{% endtest %}\n"


def files(root):
    found = (path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file())
    return {path for path in found if ".sqlmagic" not in path and not path.endswith(".duckdb")}


@pytest.mark.parametrize(
    ("kind", "name", "text", "path"),
    [
        ("seed", "raw", "id\n1\n", "seeds/raw.csv"),
        ("test", "none", "select 1 where false\n", "tests/none.sql"),
        ("test", "generic/odd", GENERIC_TEST, "tests/generic/odd.sql"),
        ("macro", "util/helpers", MACRO, "macros/util/helpers.sql"),
        ("analysis", "look", "select 1\n", "analyses/look.sql"),
        ("snapshot", "history", SNAPSHOT, "snapshots/history.sql"),
        ("snapshot", "old/all", SNAPSHOT, "snapshots/old/all.sql"),
        ("yaml", "a/schema", "models: []\n", "models/a/schema.yml"),
        ("yaml", "seeds/about.yaml", "seeds: []\n", "seeds/about.yaml"),
        ("yaml", "packages.yml", "packages: []\n", "packages.yml"),
        ("model", "models/a/m.sql", "select 1\n", "models/a/m.sql"),
    ],
)
def test_each_kind_is_saved_loaded_and_undone_in_its_place(duck, kind, name, text, path):
    before = files(duck.root)
    duck.project.save(kind, name, text)
    duck.project.save(kind, name, text + ("2\n" if kind == "seed" else " "))
    assert files(duck.root) - before == {path}
    assert duck.project.load(name) != text
    duck.project.undo(name)
    assert (duck.root / path).read_text() == text
    assert duck.relations() == {}


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("macro", "{% macro x( %}{% endmacro %}"),
        ("macro", "select 1"),
        ("snapshot", "select 1"),
        ("seed", "a,a\n1,2"),
        ("yaml", "models: ["),
        ("test", "select nope"),
        ("analysis", "select {{ ref('nope') }}"),
    ],
)
def test_text_that_does_not_hold_up_is_not_saved(duck, kind, text):
    before = files(duck.root)
    with pytest.raises(SqlmagicError):
        duck.project.save(kind, "x", text)
    assert files(duck.root) == before


def test_a_cell_for_one_macro_leaves_a_file_of_many_alone(duck):
    many = MACRO + "{% macro two() %}2{% endmacro %}"
    duck.write({"macros/helpers.sql": many})
    assert duck.project.load("one") == many
    with pytest.raises(SqlmagicError, match=r"helpers\.sql"):
        duck.project.save("macro", "one", MACRO.replace("1", "3"))
    assert (duck.root / "macros/helpers.sql").read_text() == many
    assert not (duck.root / "macros/one.sql").exists()


def test_a_conflict_names_the_file_so_that_loading_finds_it(duck):
    duck.write({"models/m.sql": "select 1", "tests/m.sql": "select 2"})
    with pytest.raises(SqlmagicError, match=r"%model tests/m\.sql"):
        duck.project.save("test", "m", "select 3")
    assert duck.project.load("tests/m.sql") == "select 2"


def test_a_model_may_not_take_the_name_of_a_seed(duck):
    duck.write({"seeds/m.csv": "id\n1\n"})
    with pytest.raises(SqlmagicError, match="defined twice"):
        duck.project.model("m", "select 1")


def test_a_rule_of_dashes_is_a_comment_and_not_front_matter(duck):
    assert len(duck.project.model("m", "---\n-- note: x\n---\nselect 1")) == 1


def test_a_final_semicolon_is_left_out_but_makes_no_old_cell_new(duck):
    duck.project.model("m", "select 1 as n;")
    assert duck.project.load("m") == "select 1 as n"
    duck.models(m="select 2 as n;")
    duck.project.model("m", duck.project.load("m"))
    duck.project.model("m", "select 3 as n")
    duck.project.model("m", "select 2 as n;")
    assert duck.project.load("m") == "select 3 as n"


def test_profiles_never_pass_through_a_cell(duck):
    with pytest.raises(SqlmagicError, match="passwords"):
        duck.project.load("profiles.yml")
    with pytest.raises(SqlmagicError, match="passwords"):
        duck.project.save("yaml", "profiles.yml", "a: 1")


@pytest.mark.parametrize(
    "name", ["../m", "a/../../../m", "/m", "..\\..\\m", ".hidden/m", "a//m", "a.b", "", "C:/m"]
)
def test_names_that_would_leave_the_project_or_hide_are_refused(duck, name):
    before = files(duck.root.parent)
    with pytest.raises(SqlmagicError, match="cannot be the name"):
        duck.project.model(name, "select 1")
    assert files(duck.root.parent) == before


def test_a_link_is_written_through_but_not_out_of_the_project(duck, tmp_path):
    duck.write({"shared/m.sql": "select 1", "models/.keep": "", "../outside/o.sql": "select 1"})
    (duck.root / "models/m.sql").symlink_to("../shared/m.sql")
    (duck.root / "models/away").symlink_to(tmp_path / "outside")
    duck.project.model("m", duck.project.load("m") + " + 1")
    assert (duck.root / "models/m.sql").is_symlink()
    assert (duck.root / "shared/m.sql").read_text() == "select 1 + 1"
    for name in ("o", "away/new"):
        with pytest.raises(SqlmagicError, match="not inside the project"):
            duck.project.model(name, "select 2")
    assert [path.read_text() for path in (tmp_path / "outside").iterdir()] == ["select 1"]


def test_an_edit_made_while_the_sql_is_checked_is_kept(duck, monkeypatch):
    duck.project.model("m", "select 1")
    check = save.checked_node
    monkeypatch.setattr(
        save, "checked_node", lambda *given: duck.models(m="select 2") or check(*given)
    )
    with pytest.raises(SqlmagicError, match="changed elsewhere"):
        duck.project.model("m", "select 3")
    assert (duck.root / "models/m.sql").read_text() == "select 2"


@pytest.mark.parametrize("damage", [b"", b"\xff\x00{", b'[1]\n{"path": 1}\n{"action": "sav'])
def test_a_corrupt_history_errs_towards_keeping_the_file(duck, damage):
    duck.project.model("m", "select 1")
    for path in duck.root.glob(".sqlmagic/*/*"):
        path.write_bytes(damage)
    with Project(duck.root) as later:
        with pytest.raises(SqlmagicError, match="was kept"):
            later.model("m", "select 2")
        later.load("m")
        later.model("m", "select 2")
        later.undo("m")
    assert (duck.root / "models/m.sql").read_text() == "select 1"


def test_undo_never_restores_a_damaged_version(duck):
    for number in (1, 2):
        duck.project.model("m", f"select {number}")
    for path in duck.root.glob(".sqlmagic/versions/*"):
        path.write_text("damaged")
    with pytest.raises(SqlmagicError, match="missing or damaged"):
        duck.project.undo("m")
    assert (duck.root / "models/m.sql").read_text() == "select 2"


def test_undo_keeps_an_outside_edit_and_brings_back_a_deleted_file(duck):
    duck.project.model("deep/m", "select 1")
    duck.write({"models/deep/m.sql": "select 'by hand'"})
    with pytest.raises(SqlmagicError, match="changed elsewhere") as raised:
        duck.project.undo("m")
    duck.project.undo("m", overwrite=raised.value.message.split()[-1].rstrip("."))
    assert (
        duck.project.load("m", version=duck.project.history("m").version[1]) == "select 'by hand'"
    )
    duck.write({"models/deep/m.sql": None})
    duck.project.undo("m")
    assert (duck.root / "models/deep/m.sql").read_text() == "select 1"
    assert (duck.root / ".sqlmagic/.gitignore").read_text() == "*\n"


def test_init_keeps_the_files_that_are_there(tmp_path):
    (folder := tmp_path / "2024 report").mkdir()
    (folder / ".gitignore").write_text("mine")
    with Project.init(folder) as project:
        project.model("m", "select 1 as n", build=True)
        assert project.ref("m").n.tolist() == [1]
    assert (folder / ".gitignore").read_text() == "mine"


def test_clean_deletes_its_targets_and_only_the_link_to_another_folder(duck, tmp_path):
    duck.configure({"clean-targets": ["target", "linked", "absent"]})
    duck.write({"target/x": "", "../outside/kept": ""})
    (duck.root / "linked").symlink_to(tmp_path / "outside")
    duck.project.clean()
    assert files(tmp_path) == {"shop/dbt_project.yml", "shop/profiles.yml", "outside/kept"}
    assert not (duck.root / "linked").is_symlink()


@pytest.mark.parametrize(
    "target", [".", "..", "../outside", "models", "*", ".sqlmagic", "models/*"]
)
def test_clean_refuses_what_is_not_disposable(duck, target):
    duck.configure({"clean-targets": ["target", target]})
    duck.write({"target/x": "", "models/m.sql": "", ".sqlmagic/x": "", "../outside/kept": ""})
    with pytest.raises(SqlmagicError):
        duck.project.clean()
    assert (duck.root / "target/x").exists() and (duck.root / "models/m.sql").exists()


def test_a_python_model_is_previewed_and_saved_as_one(duck):
    code = 'def model(dbt, session):\n    return dbt.ref("a").assign(b=2)\n'
    duck.models(a="select 1 as a")
    assert duck.project.model("p", code, python=True).values.tolist() == [[1, 2]]
    assert (duck.root / "models/p.py").read_text() == code == duck.project.load("p")
    with pytest.raises(SqlmagicError, match="Add --python"):
        duck.project.model("p", "select 1")
    with pytest.raises(SqlmagicError, match="is a SQL model"):
        duck.project.model("a", code, python=True)
    with pytest.raises(SqlmagicError, match="line 2"):
        duck.project.model("p", code.replace("b=2", "b=1 / 0"), python=True)
    assert duck.project.load("p") == code


def test_a_python_model_is_compiled_as_a_file_of_its_own(duck):
    code = """\
import dataclasses, pandas

@dataclasses.dataclass
class Row:
    n: int

def model(dbt, session):
    return pandas.DataFrame([Row(1)], index=["a"])
"""
    assert duck.project.model("m", code, python=True).to_dict("list") == {"n": [1]}


@pytest.mark.parametrize("name", ["a.yml", "z.yml"])
def test_yaml_that_describes_a_model_again_is_not_saved(duck, name):
    duck.write({"models/m.sql": "select 1", "models/s.yml": "models: [{name: m}]"})
    with pytest.raises(SqlmagicError, match="described twice"):
        duck.project.save("yaml", name, "models: [{name: m}]")
    assert not (duck.root / "models" / name).exists()
