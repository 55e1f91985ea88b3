"""A subclass of each class of dbt-tests-adapter, named `Test_<its folder>_<its name>`."""

import importlib
import inspect
from pathlib import Path

import dbt.tests.adapter as suite


class MaterializedViewObserver:
    """What the suite leaves to each warehouse."""

    @staticmethod
    def insert_record(project, table, record):
        project.run_sql(f"insert into {table} (id, value) values {record}")

    @staticmethod
    def refresh_materialized_view(project, materialized_view):
        project.run_sql(f"refresh materialized view {materialized_view}")

    @staticmethod
    def query_row_count(project, relation):
        return project.run_sql(f"select count(*) from {relation}", fetch="one")[0]

    @staticmethod
    def query_relation_type(project, relation):
        query = f"select relkind from pg_class where oid = to_regclass('{relation}')"
        found = project.run_sql(query, fetch="one")
        return found and {"r": "table", "v": "view", "m": "materialized_view"}[found[0]]


def _classes_with_cases():
    root = Path(suite.__path__[0])
    for path in sorted(root.rglob("[!_]*.py")):
        parts = path.relative_to(root).with_suffix("").parts
        module = importlib.import_module(".".join([suite.__name__, *parts]))
        for name, base in inspect.getmembers(module, inspect.isclass):
            has_cases = any(member.startswith("test_") for member in dir(base))
            is_alias = all(member.startswith("__") for member in vars(base))
            if base.__module__ == module.__name__ and has_cases and not is_alias:
                yield f"Test_{parts[0]}_{name}", base


def _subclasses():
    for name, base in _classes_with_cases():
        observers = [MaterializedViewObserver] if name.endswith("MaterializedViewBasic") else []
        yield name, type(name, (*observers, base), {})


globals().update(_subclasses())
