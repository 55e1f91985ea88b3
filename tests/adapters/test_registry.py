"""A warehouse is found through an entry point, whichever package offers it."""

import os
import shutil
import sqlite3
import sys
import tomllib
from contextlib import closing
from pathlib import Path

import pytest

from sqlmagic_models import SqlmagicError
from sqlmagic_models.adapters import registry
from sqlmagic_models.core.digests import digest
from tests.support.manual import blocks
from tests.support.separate_process import apart
from tests.support.site import statuses

GUIDE = "docs/guides/writing-a-warehouse.md"
EXAMPLE = Path(__file__).with_name("sqlmagic_sqlite.py")
TESTS = {"models": [{"name": "totals", "columns": [{"name": "shop", "data_tests": ["unique"]}]}]}


@pytest.fixture
def installed(tmp_path_factory, monkeypatch):
    """The example package, laid out as pip would install it."""
    folder = tmp_path_factory.mktemp("site-packages")
    shutil.copy(EXAMPLE, folder)
    (info := folder / "sqlmagic_sqlite-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.4\nName: sqlmagic-sqlite\nVersion: 1.0\n")
    [(group, entries)] = tomllib.loads(*blocks(GUIDE, "toml"))["project"]["entry-points"].items()
    lines = [f"[{group}]", *map(" = ".join, entries.items()), "broken = sqlmagic_absent:Plugin"]
    (info / "entry_points.txt").write_text("\n".join(lines))
    monkeypatch.syspath_prepend(folder)
    yield folder
    sys.modules.pop("sqlmagic_sqlite", None)
    registry.plugin_of.cache_clear()


@pytest.fixture
def shop(duck, installed):
    duck.output = {"type": "sqlite", "path": "shop.db"}
    duck.profile()
    duck.write({"seeds/sales.csv": "shop,amount\na,1\na,2\nb,5\n", "models/tests.yml": TESTS})
    duck.models(
        large="select * from {{ ref('sales') }} where amount > 1",
        totals="{{ config(materialized='table') }}"
        " select shop, sum(amount) as total from {{ ref('large') }} group by shop",
    )
    return duck


def stored(shop, table):
    with closing(sqlite3.connect(shop.root / "shop.db")) as connection:
        return connection.execute(f"select * from {table} order by 1").fetchall()


def test_a_warehouse_from_another_package_seeds_runs_tests_and_previews(shop):
    assert statuses(shop.project.seed()) == {"sales": "success"}
    assert statuses(shop.project.run()) == {"large": "success", "totals": "success"}
    assert stored(shop, "totals") == [("a", 2), ("b", 5)]
    assert statuses(shop.project.test()) == {"unique_totals_shop": "pass"}

    shop.models(large="select * from {{ ref('sales') }}")
    assert shop.project.show("totals").values.tolist() == [["a", 3], ["b", 5]]
    assert stored(shop, "totals") == [("a", 2), ("b", 5)]
    shop.project.build()
    assert stored(shop, "totals") == [("a", 3), ("b", 5)]

    shop.models(totals="select shop from {{ ref('large') }}")
    assert statuses(shop.project.build(no_raise=True))["unique_totals_shop"] == "fail"


def test_the_guide_quotes_the_example():
    assert [code in EXAMPLE.read_text() for code in blocks(GUIDE, "python")] == [True] * 3


def test_the_stored_cache_is_dropped_when_the_warehouses_package_changes(shop, installed):
    shop.models(**{f"m{number}": f"select {number}" for number in range(120)})
    code = """
        with Project(root) as project:
            tell(project.ls("m0").relation[0])
    """
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert apart(shop.root, code, env=environment) == ['"main"."m0"']
    macro = "def sqlite__generate_schema_name(scope, custom, node): return 'other'"
    (installed / EXAMPLE.name).write_text(EXAMPLE.read_text() + macro)
    assert apart(shop.root, code, env=environment) == ['"other"."m0"']


def test_the_engine_explains_its_typed_errors(shop):
    with pytest.raises(SqlmagicError, match="'large' has not been built"):
        shop.project.run("totals")


def test_each_of_its_files_has_its_own_record_of_builds(shop):
    shop.project.seed()
    shop.profile(path="other.db")
    shop.project.seed()
    assert len(list((shop.root / ".sqlmagic/built").glob("*.json"))) == 2


@pytest.mark.parametrize(
    ("kind", "said"),
    [
        ("oracle", "unsupported type 'oracle'(?s:.*) duckdb, postgres, sqlite"),
        ("broken", "Cannot load the warehouse 'broken' from sqlmagic_absent:Plugin: No module"),
    ],
)
def test_a_type_that_cannot_be_loaded_is_an_error(shop, kind, said):
    shop.profile(type=kind)
    with pytest.raises(SqlmagicError, match=said):
        shop.project.run()
    with pytest.raises(SqlmagicError, match=kind):
        registry.dialect_of(kind)


OUTPUTS = {
    "duckdb": {"path": "shop.duckdb"},
    "postgres": {"host": "127.0.0.1", "port": 1, "user": "u", "dbname": "d", "schema": "s"},
    "bigquery": {"method": "oauth-secrets", "token": "made-up", "project": "p", "dataset": "d"},
}
PARSING = """
    from pathlib import Path
    from sqlmagic_models.parsing.inputs import Inputs
    from sqlmagic_models.parsing.manifest import manifest
    from sqlmagic_models.parsing.profiles import current_target
    from sqlmagic_models.state.build_record import BuiltRecord

    inputs = Inputs(Path(root), None)
    tell(list(manifest(inputs).nodes))
    tell([name for name in ("duckdb", "psycopg2", "google.auth") if name in sys.modules])
    tell(sorted({n.split(".")[2] for n in sys.modules if n.startswith("sqlmagic_models.warehouses.")}))
    tell(BuiltRecord(inputs.root, current_target(inputs))._path.stem)
"""


@pytest.mark.parametrize("kind", OUTPUTS)
def test_parsing_loads_one_plugin_and_no_driver_and_stored_records_keep_their_names(duck, kind):
    duck.output = {"type": kind} | OUTPUTS[kind]
    duck.profile()
    duck.models(m="select {{ dbt.current_timestamp() }} as moment")
    place = [duck.output.get(field) for field in ("type", "path", "host", "port")]
    assert apart(duck.root, PARSING) == [["model.shop.m"], [], [kind], digest(place)]
