"""Our own parsers on seeded random input: a right answer or a clear error, and nothing else.

FUZZ_ROUNDS=100 runs a hundred times as many cases.
"""

import os
import random
import shlex
from contextlib import contextmanager, suppress

import duckdb
import pytest
import yaml

from sqlmagic_models import SqlmagicError
from sqlmagic_models.commands import VERBS
from sqlmagic_models.commands.dispatch import read_line
from sqlmagic_models.core.relations import literal
from sqlmagic_models.core.yaml_text import load_yaml
from sqlmagic_models.data.seeds.seed_reader import read_seed
from sqlmagic_models.frontends.notebook.magic_line import split_line
from sqlmagic_models.services.authoring.front_matter import YamlEntry, split_front_matter
from sqlmagic_models.services.authoring.yaml_edits import edited, values_of
from sqlmagic_models.sql import sql_text
from sqlmagic_models.warehouses.duckdb.dialect import DUCKDB
from tests.services.authoring.test_yaml_edits import document

ODD = [
    "\0",
    "\t",
    "\r",
    "\n",
    "\x0c",
    "\x85",
    "\xa0",
    "\u2028",
    "\ufeff",
    "é",
    "😀",
    "²",
    "٣",
    "\\",
]
YAML = [
    *(
        "a",
        "name",
        "m",
        "columns",
        "models",
        "config",
        "1",
        "1.5",
        "0x_",
        "1:30",
        "2024-13-01",
        "~",
    ),
    *("no", ": ", ":", "- ", "? ", "\n", "\n", "\n  ", "\n  - ", " ", "#", "'", '"', ", ", "<<: "),
    *("[", "]", "{", "}", "&x ", "*x", "!!int ", "!!set ", "!!bool ", "!!timestamp ", "!!binary "),
    *("|", ">-", "|+\n", "---\n", "...\n", "%", "=", "{{ x }}", ".nan", "!", "!!omap "),
]


def cases(count):
    return map(random.Random, range(count * int(os.environ.get("FUZZ_ROUNDS", "1"))))


def soup(rng, pieces, most=10):
    chosen = (
        rng.choice(ODD if rng.random() < 0.04 else pieces) for _ in range(rng.randint(0, most))
    )
    return "".join(chosen)


def mutated(rng, text, pieces):
    for _ in range(rng.randint(0, 3)):
        at = rng.randint(0, len(text))
        text = text[:at] + soup(rng, pieces, 2) + text[at + rng.choice([0, 0, 1, 8]) :]
    return text


@contextmanager
def clear_error_or_none(*given):
    try:
        yield
    except SqlmagicError as error:
        assert error.message.strip(), given
    except Exception as error:
        error.add_note(f"Given: {given!r}")
        raise


def test_words_of_a_line_come_back_from_quoting():
    for rng in cases(2000):
        words = [soup(rng, [*ODD, *"ab '\"#$-{}"], 5) for _ in range(rng.randint(0, 4))]
        assert split_line(" ".join(map(shlex.quote, words)), {}) == words


def test_any_line_is_read_or_refused():
    values = {
        "n": 3,
        "none": None,
        "names": ["a", 1],
        "map": {1: 2},
        "raw": b"x",
        "object": object(),
    }
    values["loop"] = [values.setdefault("nan", float("nan"))]
    values["loop"].append(values["loop"])
    plain = [
        "a",
        "-1",
        "1e9",
        "'{a: 1}'",
        "'{a'",
        "''",
        "--",
        "-",
        *(f"${name}" for name in values),
    ]
    for rng in cases(2500):
        verb = rng.choice(list(VERBS.values()))
        flags = [name for option in verb.parameters for name in option.opts]
        words = [
            rng.choice([rng.choice(flags), rng.choice(plain), soup(rng, [*flags, *"='\"$#"], 3)])
            for _ in range(rng.randint(0, 5))
        ]
        with clear_error_or_none(verb.name, words):
            words = split_line(" ".join(words), values)
            if verb.takes_cell:
                verb.settle(verb.read_words(words, "%%dbt"), {})
            else:
                verb, given = read_line([*verb.name.split(), *words], "%dbt")
                verb.settle(given, {})


@pytest.fixture
def line_of_models(duck):
    """m0 to m4, each reading the one before. Even ones have the tag `even`."""
    for n in range(5):
        tag, parent = "{{ config(tags='even') }}" * (n % 2 == 0), f"from {{{{ ref('m{n - 1}') }}}}"
        duck.models(**{f"m{n}": f"{tag} select 1 {parent if n else ''}"})
    return duck


def test_selectors_choose_what_they_say(line_of_models):
    def criterion(rng):
        text, found = rng.choice([("tag:even", {0, 2, 4}), *((f"m{n}", {n}) for n in range(5))])
        (up, above), (down, below) = (
            rng.choice([("", 0), ("+", 9), ("1", 1), ("2", 2)]) for _ in "ud"
        )
        text = f"{up.strip('+')}{'+' * bool(up)}{text}{'+' * bool(down)}{down.strip('+')}"
        return text, {n for n in range(5) if any(at - above <= n <= at + below for at in found)}

    def union(rng, least):
        groups = [
            [criterion(rng) for _ in range(rng.randint(1, 2))] for _ in range(rng.randint(least, 2))
        ]
        text = " ".join(",".join(text for text, _ in group) for group in groups)
        return text, set().union(*(set.intersection(*(s for _, s in group)) for group in groups))

    for rng in cases(100):
        (select, chosen), (exclude, dropped) = union(rng, 1), union(rng, 0)
        names = line_of_models.project.ls(select, exclude=exclude)["name"]
        assert set(names) == {f"m{n}" for n in chosen - dropped}, (select, exclude)


METHODS = [
    *("tag", "path", "file", "fqn", "config", "config.tags", "config.a.b", "source", "state"),
    *("result", "selector", "test_type", "version", "resource_type", "package", "access"),
]


def test_any_selector_is_read_or_refused(line_of_models):
    pieces = [*(f"{method}:" for method in METHODS), *"+@,*?[]!-./: 19", "m1", "models", "..", "**"]
    for rng in cases(400):
        with clear_error_or_none(selector := soup(rng, pieces, 5)):
            line_of_models.project.ls(selector)


def test_any_selectors_yml_is_read_or_refused(line_of_models):
    keys = ["union", "intersection", "exclude", "method", "value", "parents", "parents_depth"]
    keys += ["children", "children_depth", "indirect_selection", "tag", 1]

    def value(rng, depth):
        if not depth or rng.random() < 0.3:
            return rng.choice(
                ["m1", "s", "", "2", 1, -1, 1.5, True, None, *METHODS[:3], "selector"]
            )
        if rng.random() < 0.3:
            return [value(rng, depth - 1) for _ in range(rng.randint(0, 2))]
        base = rng.choice([{}, {"method": "fqn", "value": "m1", "parents": True, "children": True}])
        return base | {rng.choice(keys): value(rng, depth - 1) for _ in range(rng.randint(0, 2))}

    for rng in cases(200):
        selector = {"name": "s", "definition": value(rng, 3)}
        line_of_models.write({"selectors.yml": {"selectors": [selector]}})
        with clear_error_or_none(selector):
            line_of_models.project.ls(selector="s")


def test_yaml_loads_as_pyyaml_loads_it():
    for rng in cases(4000):
        text = soup(rng, YAML) if rng.random() < 0.7 else mutated(rng, "".join(document(rng)), YAML)
        try:
            expected = repr(yaml.load(text, yaml.CSafeLoader))
        except Exception:
            expected = "..."
        if (
            "..." in expected.replace("'...", "") and "..." not in text
        ):  # also one that holds itself
            with pytest.raises(SqlmagicError):
                load_yaml(text, "s.yml")
        else:
            with clear_error_or_none(text):
                assert repr(load_yaml(text, "s.yml")) == expected, text
                continue
            assert "..." in expected, text


def test_front_matter_takes_nothing_from_the_sql():
    for rng in cases(3000):
        cell = mutated(rng, "---\ndescription: a\n---\nselect 1\n---\n", [*YAML, "--", "\n---\n"])
        with clear_error_or_none(cell):
            front_matter, sql = split_front_matter(cell)
            assert cell.endswith(sql)
            taken = cell.removesuffix(sql).split()
            assert taken == ([] if front_matter is None else ["---", *front_matter.split(), "---"])


def test_front_matter_changes_only_its_own_entry():
    def apart(text):
        values = values_of(text, "s.yml")
        models = values.pop("models", None) or []
        own = [each for each in models if str(each["name"]) == "m"]
        return repr((values, [each for each in models if each not in own[:1]])), own[:1]

    entry, saved = YamlEntry("s.yml", "models", "m"), 0
    for rng in cases(1500):
        text = mutated(rng, "".join(document(rng)), YAML)
        typed = mutated(rng, "description: a\ncolumns:\n  - name: id\n", YAML)
        with clear_error_or_none(text, typed):
            entry.front_matter(text)
            if front_matter := split_front_matter(f"---\n{typed}\n---\n")[0]:
                new = entry.with_front_matter(text, front_matter)
                with suppress(SqlmagicError):
                    (others, own), wanted = apart(new), {"name": "m"} | load_yaml(front_matter, "")
                    assert others == apart(text)[0], (text, typed)
                    assert own == [wanted] or "nan" in repr(wanted), (text, typed)
                    saved += 1
    assert saved > 100


def test_an_edit_to_any_yaml_gives_the_wanted_values():
    def changed(rng, value):
        if rng.random() < 0.1:
            return rng.choice([None, [], {}, 1, soup(rng, YAML, 3), [{"name": soup(rng, YAML, 2)}]])
        if isinstance(value, dict):
            kept = {key: changed(rng, item) for key, item in value.items() if rng.random() < 0.9}
            return kept | ({"new": 1} if rng.random() < 0.1 else {})
        return (
            [changed(rng, v) for v in value if rng.random() < 0.9] if type(value) is list else value
        )

    made = 0
    for rng in cases(1500):
        text = soup(rng, YAML) if rng.random() < 0.3 else mutated(rng, "".join(document(rng)), YAML)
        with clear_error_or_none(text):
            wanted = {key: changed(rng, value) for key, value in values_of(text, "").items()}
            new = yaml.load(edited(text, wanted | {"x": 1}, ""), yaml.CSafeLoader)
            assert new == wanted | {"x": 1} or "nan" in repr(new), text
            made += 1
    assert made > 100


def test_injected_ctes_give_the_rows_of_the_tables_they_stand_for():
    words = ["with", "recursive", ";", "'", '"', "--", "(", ")", ",", "$$", "\\", " ", "select"]

    def query(rng, table):
        def gap():
            noise = "".join(rng.choices(words, k=3))
            return rng.choice(
                [" ", "\n", "\t", "\r\n", f"--{noise}\n", f"--{noise}\r", f"/* /*{noise}*/ */"]
            )

        text = "".join(rng.choices(words, k=3))
        string = rng.choice([literal(text), f"$t${text} $t$", "e'\\';'"])
        main = ["select", f'n, {string} as "with;"', "from"]
        parts = rng.choice(
            [
                [*main, table],
                ["(", *main, table, ")"],
                ["from", table],
                ["WITH", "recursive_", "as", f"(from {table})", *main, "recursive_"],
                ["with", "Recursive", "r(n)", "as", f"(select n from {table})", *main, "r"],
                ["(", "with", "w", "as", f"(from {table})", *main, "w", ")"],
                ["(", "(", "with", "w", "as", f"(from {table})", "from w", ")", "limit 1", ")"],
                [
                    "(",
                    "with",
                    "w",
                    "as",
                    "(select 7 n)",
                    "from w",
                    ")",
                    "union all",
                    f"select n from {table}",
                ],
            ]
        )
        return "".join(gap() + part for part in parts) + rng.choice(
            ["", gap(), ";", "; -- end", "--;"]
        )

    with duckdb.connect() as connection:
        connection.execute("create table base as select 7 as n")
        for rng in cases(300):
            parent, child = query(rng, "base"), query(rng, "parent")
            connection.execute(f"create or replace table parent as {parent}")
            expected = connection.execute(child).fetchall()
            connection.execute("drop table parent")
            [own], [inlined] = sql_text.statements(child), sql_text.statements(parent)
            whole = sql_text.enclosed(sql_text.with_ctes(own, {"parent": inlined}))
            assert connection.execute(f"from {whole}").fetchall() == expected, whole


def test_any_seed_is_read_or_refused():
    pieces = [*',,;;\t"\n\n\n 01-.$%', "Total", "kg", "45322", "date", "null", "1e999", "1/2/2024"]
    for rng in cases(1200):
        text = mutated(
            rng,
            rng.choice(["", "k,date\n,kg\na,1\nb,2\nTotal,3\n"]) or soup(rng, pieces, 25),
            pieces,
        )
        types = rng.choice([{}, {"date": rng.choice(["date", "integer", "numeric", "text"])}])
        with clear_error_or_none(text, types):
            seed = read_seed(text, "s.csv", delimiter=None, column_types=types)
            columns = zip(seed.names, seed.types, seed.rows.columns, strict=True)
            assert all(DUCKDB.seed_type(name, kind, False, rows) for name, kind, rows in columns)


@pytest.mark.timeout(60)
@pytest.mark.parametrize("piece", [" ", "\n", "#", "'", "-", "/*", "$a", "# \n", "\\", 'a"\'"'])
def test_a_long_run_of_one_thing_does_not_hang(piece):
    run = piece * 100_000
    for parse, text in (
        (lambda line: split_line(line, {}), f"run {run}"),
        (split_front_matter, f"{run}x"),
        (split_front_matter, f"---\n{run}x"),
        (split_front_matter, f"---\na: 1\n{run}x"),
        (sql_text.statements, f"select {run};"),
        (lambda text: edited(text, {"a": 2}, ""), f"a: |\n  x{run}y\n"),
    ):
        with clear_error_or_none(piece):
            parse(text)
