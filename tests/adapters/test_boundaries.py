"""Only a warehouse's own folder knows its name. The import contracts check the imports."""

import ast
import re
from pathlib import Path

import sqlmagic_models
from sqlmagic_models.adapters.registry import bundled_warehouses

PACKAGE = Path(sqlmagic_models.__file__).parent
# `init` writes a project on DuckDB, and scratch queries with no project run on it.
ALLOWED = {("services/authoring/scaffold.py", "duckdb"), ("services/workspace.py", "duckdb")}


def modules():
    for path in PACKAGE.rglob("*.py"):
        yield path.relative_to(PACKAGE).as_posix(), ast.parse(path.read_text("utf-8"))


def names_and_strings(tree):
    """Docstrings and comments may name a warehouse, to say why the code is as it is."""
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if node not in docstrings:
            yield from (value for _, value in ast.iter_fields(node) if isinstance(value, str))


def test_nothing_outside_a_warehouses_folder_knows_its_name():
    named = re.compile("|".join(bundled_warehouses()), re.IGNORECASE)
    found = {
        (path, name.lower())
        for path, tree in modules()
        if not path.startswith("warehouses/")
        for text in (path, *names_and_strings(tree))
        for name in named.findall(text.replace("_", ""))
    }
    assert found == ALLOWED


def test_only_warehouses_set_attributes_on_a_connection():
    assert [
        f"{path}: {ast.unparse(node)}"
        for path, tree in modules()
        if not path.startswith("warehouses/")
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute)
        and isinstance(node.ctx, ast.Store)
        and "connect" in ast.unparse(node.value)
    ] == []
