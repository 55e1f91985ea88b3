"""YAML and SQL files as editors save them: the clean file's result, or an error that says why."""

import textwrap
import unicodedata

import pytest

from sqlmagic_models import Project, SqlmagicError

FILES = {
    "dbt_project.yml": "name: shop\nprofile: shop\nvars:\n  city: >-\n    Zürich\n    West\n",
    "profiles.yml": "shop:\n  target: dev\n  outputs:\n    dev:\n      type: duckdb\n      path: é x.duckdb\n",
    "packages.yml": "packages:\n  - local: ma lib\n",
    "ma lib/dbt_project.yml": "name: lib\n",
    "ma lib/macros/one.sql": "{% macro one() %}\n1\n{% endmacro %}\n",
    "models/été 2024/s.yml": "models:\n  - name: m\n    columns:\n      - name: id\n        data_tests: [unique]\n",
    "models/été 2024/m.sql": "-- one row\nselect {{ lib.one() }} as id, '{{ var('city') }}\n' as city\n",
}
SAME = {
    "clean": str.encode,
    "mark": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "blank lines": lambda text: f"\n\n{text}\n\n".encode(),
}


def opened(tmp_path, save, only=FILES):
    root = tmp_path / unicodedata.normalize("NFD", "Mes données [1]")
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(save(text) if name in only else text.encode())
    return Project(root)


@pytest.mark.parametrize("form", SAME)
def test_the_result_is_that_of_the_clean_files(tmp_path, form):
    with opened(tmp_path, SAME[form]) as project:
        project.deps()
        assert list(project.build()["status"]) == ["success", "pass"]
        assert project.ref("m").values.tolist() == [[1, "Zürich West\n"]]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("file", [name for name in FILES if not name.startswith("ma lib")])
def test_another_encoding_is_refused_with_its_file(tmp_path, file, encoding):
    def save(text):
        return (text if encoding == "utf-16-le" else f"{text}\n# é").encode(encoding)

    with pytest.raises(SqlmagicError, match="UTF-8") as raised, opened(tmp_path, save, [file]) as p:
        p.deps()
        p.build()
    assert file in str(raised.value)


def test_a_key_that_is_given_twice_is_not_dropped_in_silence(duck, caplog):
    twice = "columns: [{name: a, data_tests: [unique]}]\ncolumns: [{name: b}]\n"
    with pytest.raises(SqlmagicError, match="`columns` is given twice, so line 2 has no effect"):
        duck.project.model("m", f"---\n{twice}---\nselect 1 as a, 2 as b")
    duck.models(m="select 1 as a, 2 as b")
    duck.write({"models/s.yml": "models:\n- name: m\n" + textwrap.indent(twice, "  ")})
    duck.write({"dbt_project.yml": "name: shop\nprofile: shop\nvars: {a: 1}\nvars: {b: 2}"})
    duck.project.build()
    assert "`columns` is given twice" in caplog.text and "models/s.yml, line 4" in caplog.text
    assert "`vars` is given twice" in caplog.text


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("name: shop\nprofile:\u00a0shop\nvars: {}", 2, "no-break space"),
        ("name:\u00a0shop\nprofile: shop", 1, "no-break space"),
        ("```yaml\nname: shop\n```", 1, "backtick"),
        ("vars:\n  a: 1\n b: 2", 3, "indentation"),
        ("# é\n# é\nname: \x1b[32mshop", 3, "control character"),
    ],
)
def test_pasted_yaml_is_refused_with_its_cause(duck, text, line, cause):
    duck.write({"dbt_project.yml": text})
    with pytest.raises(SqlmagicError, match=cause) as raised:
        duck.project.ls()
    assert raised.value.places[0].line == line


@pytest.mark.parametrize("character", ["\0", "\ud800"], ids=["nul", "half a pair"])
def test_a_cell_that_could_not_be_read_again_is_not_saved(duck, character):
    with pytest.raises(SqlmagicError, match="could not be read again"):
        duck.project.model("m", f"select 1 -- {character}")
    assert not (duck.root / "models/m.sql").exists()


def test_tests_in_broken_yaml_do_not_pass_by_their_absence(duck):
    duck.models(m="select 1 as a union all select 1")
    duck.project.run()
    duck.write({"models/s.yml": "models:\n- name: m\n\tcolumns: [{name: a, data_tests: [unique]}]"})
    for verb in (duck.project.test, duck.project.build):
        with pytest.raises(SqlmagicError, match="indented with a tab"):
            verb()
