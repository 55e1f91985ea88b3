"""A project that someone else wrote: opening it runs none of it, and nothing leads out of it."""

import hashlib
import inspect
import json
import os
import shutil
from contextlib import suppress
from types import MappingProxyType

import jinja2
import pytest

from sqlmagic_models import Project, SqlmagicError
from sqlmagic_models.compilation.agate_tables import agate_table
from sqlmagic_models.templating import environments
from sqlmagic_models.templating.scope import Namespace, Scope
from tests.support.kernel import Kernel


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def outside(tmp_path):
    """A folder beside the project, which the test must leave as it was."""
    folder = tmp_path / "outside"
    folder.mkdir()
    (folder / "mine.sql").write_text("select 'mine'")
    before = contents(folder)
    yield folder
    assert contents(folder) == before


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def test_opening_runs_no_python(duck, outside):
    mark = f"open({str(outside / 'ran')!r}, 'w')"
    model = f"{mark}\ndef model(dbt, session):\n    dbt.config(alias='p')\n    {mark}\n"
    duck.write({"models/p.py": model, "models/q.py": model.replace("'p'", mark)})
    duck.write({f"{name}.py": mark for name in ("conftest", "macros/__init__")})
    duck.write({"models/s.yml": f'models: !!python/object/apply:exec ["{mark}"]'})
    duck.models(child="select * from {{ ref('p') }}")
    duck.profile(module_paths=["."], plugins=[{"module": "conftest"}])
    with pytest.raises(SqlmagicError):
        duck.project.parse()
    assert {"p", "child"} <= set(duck.project.ls()["name"])
    with pytest.raises(SqlmagicError, match="plugins"):
        duck.project.docs_generate()
    duck.profile()
    duck.write({"models/q.py": None, "models/s.yml": None})
    for opening in (duck.project.docs_generate, duck.project.compile, duck.project.status):
        opening()
    assert duck.project.load("p") == model
    with Kernel(duck.root) as kernel:
        kernel.run("%load_ext sqlmagic_models")
        assert "child" in kernel.complete("%dbt run ch", 11)["matches"]
        cell = "%%dbt\nselect * from {{ ref('p') }} where a"
        kernel.complete(cell, len(cell))


@pytest.mark.parametrize("verb", ["parse", "ls", "docs_generate"])
def test_opening_lets_no_query_change_anything(duck, outside, verb):
    duck.sql("create table kept as select 1")
    copy = f"copy (select 1) to '{outside}/mine.sql' (format csv)"
    statements = [
        *(copy, f"explain analyze {copy}", f"prepare p as {copy}; execute p", "drop table kept"),
        *(f"attach '{outside}/new.duckdb'", f"export database '{outside}'"),
        f"set log_query_path = '{outside}/mine.sql'; select 1",
        f"pragma enable_profiling = 'no_output'; pragma enable_profiling; pragma profiling_output = '{outside}/p.txt'; select 1",
        f"from enable_logging(storage = 'file', storage_path = '{outside}'); select 1",
    ]
    for number, sql in enumerate(statements):
        duck.models(**{f"m{number}": f'{{% do run_query("{sql}") %}} select 1'})
    duck.configure({"on-run-start": [copy]})
    if verb == "docs_generate":  # it runs the queries, and `drop` is one that can be rolled back
        with pytest.raises(SqlmagicError, match=r"8 of 9 failed(?s:.*)cannot be rolled back"):
            duck.project.docs_generate()
    else:
        getattr(duck.project, verb)()
        assert len(duck.project.ls(resource_type="model")) == len(statements)
    assert duck.relations() == {"main.kept": "table"}


# What a template may hold: data, and objects that were made to be handed to it.
PLAIN = {
    "builtins",
    "collections",
    "datetime",
    "decimal",
    "itertools",
    "re",
    "pytz",
    "agate",
    "abc",
}
OURS = {
    *("Adapter", "BoundMacro", "Namespace", "Relation", "Column", "Policy", "Behavior", "Var"),
    *("NodeConfig", "_WithConfig", "ProjectView", "Exceptions", "AdapterResponse", "Integer"),
    *("Syntax", "Cycler", "Joiner"),
}


def is_harmless(value):
    if inspect.ismodule(value) or inspect.isframe(value) or inspect.iscode(value):
        return False
    if isinstance(value, jinja2.Undefined) or inspect.isroutine(value):
        return True
    kind = value if isinstance(value, type) else type(value)
    names = {base.__name__ for base in kind.__mro__}
    return kind.__module__.split(".")[0] in PLAIN | {"enum"} or bool(names & OURS)


def reachable(roots):
    """Each value that attributes and items lead to, with the way there."""
    pending, opened = list(roots.items()), set()
    for way, value in pending:
        yield way, value
        if way.count(".") > 6 or not is_harmless(value):
            continue
        keys = list(value) if isinstance(value, dict | Namespace | MappingProxyType) else []
        keys += [0] if isinstance(value, list | tuple) else []
        kind = value if isinstance(value, type) else (type(value),)
        names, opened = () if kind in opened else dir(value), opened | {kind}
        for name in names:
            with suppress(Exception):
                pending.append((f"{way}.{name}", environments.SQL.getattr(value, name)))
        for key in (key for key in keys if key not in ("context", "builtins")):
            with suppress(Exception):
                pending.append((f"{way}.{key}", value[key]))


def test_no_name_in_a_template_leads_to_the_engine_or_the_system(duck, monkeypatch):
    found = {}

    def look(scope):
        table = agate_table(["n", "x", "t"], [(1, 1.5, "a")])
        roots = {name: scope.resolve(name) for name in ("context", "builtins")}
        roots |= {"table": table, "groups": table.group_by("t"), **environments.SQL.globals}
        found[scope["execute"]] = dict(reachable(roots))
        return ""

    resolve = Scope.resolve
    monkeypatch.setattr(
        Scope, "resolve", lambda s, name: (lambda: look(s)) if name == "look" else resolve(s, name)
    )
    duck.models(m="select 1 {{ look() }}")
    duck.project.compile("m")
    for values in (found[False], found[True]):
        assert {"context.adapter.config", "context.modules.re", "table.columns"} <= values.keys()
        assert [way for way, value in values.items() if not is_harmless(value)] == []


@pytest.mark.parametrize(
    "expression",
    [
        "t.to_csv(to)",
        "t['to_json'](to)",
        "(t | attr('to_csv'))(to)",
        "([t] | map(attribute='to_csv') | first)(to)",
        "t.group_by('a').to_csv(to)",
        "t.bar_chart('a', 'b', to)",
        "t.scatterplot('b', 'b', to)",
        "t.group_by('a').line_chart('b', 'b', to)",
        "t.from_csv(to).rows",
        "t.column_types[1].locale.parse('en')",
        "'{0.__globals__[os]}'.format(tojson)",
        "('{0.__init__.__globals__[x]}' | attr('format'))(t)",
        "ref._inputs.root",
        "adapter._owner.connection()",
        "modules.re.compile.__globals__.keys()",
        "modules.itertools.count().gi_frame.f_builtins",
        "api.Relation.mro()",
    ],
)
def test_a_template_cannot_touch_files_or_internals(duck, outside, expression):
    opening = "{% set t = run_query(\"select 'x' as a, 1.5 as b\") %}"
    opening += f"{{% set to = '{outside}/mine.sql' %}}"
    with pytest.raises(SqlmagicError, match="may not do this"):
        duck.project.query(
            f"{opening}{{% if execute %}}{{% do {expression} %}}{{% endif %}}select 1"
        )


WRITING = {
    "build": lambda project: project.build(),
    "docs": lambda project: project.docs_generate(),
    "create": lambda project: project.model("mine", "select 2"),
    "load": lambda project: project.load("m"),
    "edit": lambda project: project.model("m", "select 3"),
    "describe": lambda project: project.model("m", "---\ndescription: d\n---\nselect 4"),
    "mv": lambda project: project.mv("m", "moved"),
    "undo": lambda project: project.undo("moved"),
    "seed": lambda project: project.save("seed", "s", "a\n1"),
    "deps": lambda project: project.deps(),
    "clean": lambda project: project.clean(),
}


@pytest.fixture
def refusals(duck):
    """Tries every verb that writes, and gives the message of each that failed."""
    duck.write({"packages.yml": {"packages": [{"local": "lib"}]}, "assets/mine.sql": "theirs"})
    duck.write({"lib/dbt_project.yml": {"name": "lib"}})
    duck.configure({"asset-paths": ["assets"]})

    def try_all():
        if not (duck.root / "models").is_symlink():
            duck.models(m="select 1")
        failed = {}
        for name, write in WRITING.items():
            try:
                write(duck.project)
            except SqlmagicError as error:
                failed[name] = error.message
        return failed

    return try_all


def history_of(path):
    return f".sqlmagic/history/{hashlib.sha256(path.encode()).hexdigest()}.jsonl"


def version(text):
    return hashlib.sha256(text.encode()).hexdigest()


def test_with_no_trap_every_write_succeeds(refusals):
    assert refusals() == {}


@pytest.mark.parametrize(
    ("folder", "refused"),
    [
        ("models", "create"),
        ("seeds", "seed"),
        ("dbt_packages", "deps"),
        ("target", "build"),
        ("target/compiled", "build"),
        ("target/assets", "docs"),
        ("target/run/shop/models", "build"),
        (".sqlmagic", "create"),
        (".sqlmagic/versions", "create"),
        (".sqlmagic/history", "create"),
        (".sqlmagic/built", "create"),
    ],
)
def test_nothing_is_written_through_a_linked_folder(duck, outside, refusals, folder, refused):
    link(duck.root / folder, outside)
    assert "left alone" in refusals()[refused]


@pytest.mark.parametrize("name", ["mine.sql", "absent"])
def test_nothing_is_written_through_a_linked_file(duck, outside, refusals, name):
    for file in (
        *("target/manifest.json", "target/run_results.json", "target/catalog.json"),
        *("target/compiled/shop/models/m.sql", "target/run/shop/models/m.sql"),
        *("target/assets/mine.sql", "target/index.html", "package-lock.yml", "seeds/s.csv"),
    ):
        link(duck.root / file, outside / name)
    failed = refusals()
    assert all("left alone" in failed[verb] for verb in ("build", "docs", "seed"))
    assert "deps" in failed


@pytest.mark.parametrize(
    "file",
    [
        *(f".sqlmagic/{name}" for name in ("lock", "format", "batches.jsonl")),
        history_of("models/m.sql"),
        "models/schema.yml",
    ],
)
def test_nothing_is_written_through_a_link_among_our_own_files(duck, outside, refusals, file):
    link(duck.root / file, outside / "mine.sql")
    assert "left alone" in refusals()["describe"]


def test_a_linked_gitignore_is_not_written_and_stops_nothing(duck, outside, refusals):
    link(duck.root / ".sqlmagic/.gitignore", outside / "mine.sql")
    assert refusals() == {}


@pytest.mark.parametrize("path", ["../outside", "{}", "models/../../outside"])
@pytest.mark.parametrize(
    ("key", "refused"),
    [
        ("clean-targets", "clean"),
        ("target-path", "build"),
        ("packages-install-path", "deps"),
        ("model-paths", "create"),
        ("asset-paths", "docs"),
    ],
)
def test_no_setting_leads_out(duck, outside, refusals, key, refused, path):
    path = path.format(outside)
    duck.configure({key: [path, f"{path}/*"] if key.endswith("s") else path})
    assert "left alone" in refusals()[refused]


def test_no_name_in_yaml_leads_out(duck, outside):
    way = "../" * 12 + f"{outside}/mine"
    tests = [{"not_null": {"name": name}} for name in (way, f"{outside}/mine")]
    entry = {"name": "m", "columns": [{"name": "a", "data_tests": tests}]}
    snapshot = {"name": way, "relation": "ref('m')"}
    duck.models(m="select 1 as a")
    duck.write({"models/s.yml": {"models": [entry]}, "snapshots/s.yml": {"snapshots": [snapshot]}})
    built = duck.project.build(no_raise=True)
    assert list(built[built["resource_type"] == "test"]["status"]) == ["pass", "pass"]
    duck.project.docs_generate()
    assert list((duck.root / "target/compiled").rglob("mine.sql"))


@pytest.mark.parametrize("path", ["../outside/mine.sql", "{}/mine.sql", ".git/mine.sql", "\0"])
def test_a_planted_history_writes_nothing_outside_or_into_git(duck, outside, path):
    path, planted, held = path.format(outside), version("planted"), version("select 'mine'")
    shutil.copytree(outside, duck.root / ".git")
    batch = {"id": "1", "files": {path: [planted, held]}, "subjects": {"m": ["none", None, 1]}}
    step = {"path": path, "action": "saved", "version": planted, "time": "2024-01-01T00:00Z"}
    duck.write(
        {
            ".sqlmagic/batches.jsonl": json.dumps(batch),
            f".sqlmagic/versions/{planted}": "planted",
            history_of(path): json.dumps(step),
        }
    )
    for name in ("m", "mine"):
        with pytest.raises(SqlmagicError, match=r"left alone|cannot be the name|no file for"):
            duck.project.undo(name)
    assert (duck.root / ".git/mine.sql").read_text() == "select 'mine'"


def test_a_link_into_git_is_not_written_through(duck):
    duck.write({".git/config": "select 1"})
    link(duck.root / "models/m.sql", "../.git/config")
    with pytest.raises(SqlmagicError, match="git's own"):
        duck.project.model("m", "select 2", overwrite=version("select 1"))


@pytest.mark.timeout(20)
@pytest.mark.parametrize("file", ["dbt_project.yml", ".dbtignore", "selectors.yml", "models/m.sql"])
def test_a_link_to_what_is_not_a_file_does_not_hang(duck, tmp_path, file):
    duck.models(m="select 1")
    os.mkfifo(tmp_path / "pipe")
    (duck.root / file).unlink(missing_ok=True)
    link(duck.root / file, tmp_path / "pipe")
    if file == "models/m.sql":
        assert Project(duck.root).ls().empty
    else:
        with pytest.raises(SqlmagicError, match=r"a pipe or a device|no dbt_project\.yml"):
            Project(duck.root).ls()
    assert not (duck.root / "shop.duckdb").exists()
