"""Front matter is saved with its SQL, guarded like it, and undone with it."""

import errno
import re
from pathlib import Path

import pytest

from sqlmagic_models import Project, SqlmagicError
from sqlmagic_models.parsing import file_nodes

CELL = "---\n# why\ndescription: One.\ncolumns:\n  - name: id\n    data_tests: [unique]\n---\nselect 1 as id\n"
OTHERS = b"# ours\r\nmodels:\r\n-   name: 'other'   # stays\r\n"


@pytest.fixture
def schema(duck):
    duck.write({"models/other.sql": "select 1", "models/_models.yml": OTHERS})
    duck.project.model("m", CELL)
    return duck.root / "models/_models.yml"


def test_it_joins_its_neighbours_is_built_and_comes_back(duck, schema):
    saved = schema.read_bytes()
    assert saved.startswith(OTHERS + b"- name: m\r\n  # why\r\n")
    assert (duck.root / "models/m.sql").read_text() == "select 1 as id\n"
    assert list(duck.project.build("m").name) == ["m", "unique_m_id"]
    with Project(duck.root) as later:
        assert later.load("m") == CELL
        later.model("m", CELL)
        later.model("m", "select 2 as id")
    assert schema.read_bytes() == saved


def test_an_entry_that_was_edited_elsewhere_is_kept(duck, schema):
    schema.write_bytes(theirs := schema.read_bytes().replace(b"One.", b"Theirs."))
    duck.project.model("m", CELL)
    mine = CELL.replace("One.", "Mine.").replace("1 as", "2 as")
    with pytest.raises(SqlmagicError, match=r"entry of 'm' in .* was changed elsewhere") as raised:
        duck.project.model("m", mine)
    assert schema.read_bytes() == theirs
    assert "1 as" in (duck.root / "models/m.sql").read_text()
    duck.project.model("m", mine, overwrite=re.search(r"--overwrite (\w+)", raised.value.hint)[1])
    assert schema.read_bytes() == theirs.replace(b"Theirs.", b"Mine.")


def test_an_entry_that_was_never_loaded_is_kept_until_it_is(duck):
    duck.write({"models/m.sql": "select 1 as id\n"})
    duck.write({"models/m.yml": {"models": [{"name": "m", "description": "Theirs."}]}})
    with pytest.raises(SqlmagicError, match="never loaded"):
        duck.project.model("m", CELL)
    assert "Theirs." in duck.project.load("m")
    duck.project.model("m", CELL)
    assert duck.project.load("m") == CELL


def test_undo_takes_back_both_and_spares_later_entries(duck, schema):
    duck.project.model("m", CELL.replace("One.", "Two.").replace("1 as", "2 as"))
    duck.project.model("m", CELL.replace("One.", "Three.").replace("1 as", "2 as"))
    duck.project.model("n", "---\ndescription: Later.\n---\nselect 1")
    duck.project.undo("m")
    assert "Two." in duck.project.load("m")
    duck.project.undo("m")
    assert duck.project.load("m") == CELL
    duck.project.undo("m")
    assert not (duck.root / "models/m.sql").exists()
    assert schema.read_bytes() == OTHERS + b"- name: n\r\n  description: Later.\r\n"


def test_a_fault_in_either_or_a_failed_write_saves_neither(duck, schema, monkeypatch):
    before, new = schema.read_bytes(), CELL.replace("One.", "Two.").replace("1 as", "2 as")
    for faulty in (new.replace("2 as", "nope as"), new.replace("[unique]", "[[1]]")):
        with pytest.raises(SqlmagicError):
            duck.project.model("m", faulty)
    replace = Path.replace

    def failing(draft, path):
        if path == schema:
            raise OSError(errno.ENOSPC, "The disk is full")
        replace(draft, path)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(SqlmagicError, match="disk is full"):
        duck.project.model("m", new)
    assert schema.read_bytes() == before and duck.project.load("m") == CELL


def test_a_misspelt_key_is_saved_with_a_warning(duck, caplog):
    duck.project.model("m", CELL.replace("data_tests", "data_test"))
    assert "data_test" in caplog.text


def test_only_a_change_to_yaml_parses_other_models(duck, schema, monkeypatch):
    parsed, evaluate = set(), file_nodes._evaluate

    def counting(inputs, node, *rest):
        parsed.add(node.name)
        return evaluate(inputs, node, *rest)

    monkeypatch.setattr(file_nodes, "_evaluate", counting)
    duck.models(other="select {{ 1 + 1 }}", parent="select {{ 1 + 2 }} as id")
    sql = "from {{ ref('parent') }}\n"
    with Project(duck.root) as cold:
        cold.model("m", sql)
        cold.model("m", CELL.replace("select 1 as id\n", sql))
        assert parsed == {"m", "parent"}
        cold.model("m", CELL.replace("One.", "Two.").replace("1 as", "2 as"))
        assert "other" in parsed
