"""A dbt project in a temporary folder, and a view of its warehouse that is not the engine's."""

import textwrap
from contextlib import closing

import duckdb
import yaml

from sqlmagic_models import Project


class Site:
    def __init__(self, root, cluster=None):
        self.root = root
        self.cluster = cluster
        self.warehouse = "postgres" if cluster else "duckdb"
        if cluster:
            self.database = cluster.create_database()
            self.output = cluster.output(self.database) | {"schema": "main", "threads": 2}
        else:
            self.database = "shop"
            self.output = {"type": "duckdb", "path": "shop.duckdb", "threads": 2}
        self.configure()
        self.profile()
        self.project = Project(root)

    def write(self, files):
        """Text is dedented; a dict is written as YAML, bytes as they are, and None deletes."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            elif isinstance(content, bytes):
                path.write_bytes(content)
            elif isinstance(content, dict):
                path.write_text(yaml.safe_dump(content, sort_keys=False), encoding="utf-8")
            else:
                path.write_text(textwrap.dedent(content).lstrip("\n"), encoding="utf-8")

    def models(self, **sql):
        self.write({f"models/{name}.sql": text for name, text in sql.items()})

    def configure(self, settings=None):
        """Write dbt_project.yml, for a project named shop."""
        self.write({"dbt_project.yml": {"name": "shop", "profile": "shop"} | (settings or {})})

    def profile(self, **changes):
        outputs = {"dev": self.output | changes}
        self.write({"profiles.yml": {"shop": {"target": "dev", "outputs": outputs}}})

    def sql(self, statements):
        """Run SQL through the driver itself, in the schema `main`, and give any rows."""
        if not self.cluster:
            with duckdb.connect(self.root / "shop.duckdb") as connection:
                return connection.execute(statements).fetchall()
        with closing(self.cluster.connect(self.database)) as connection:
            cursor = connection.cursor()
            cursor.execute("create schema if not exists main; set search_path = main")
            cursor.execute(statements)
            return cursor.fetchall() if cursor.description else []

    def rows(self, table):
        """All rows, in a fixed order with NULLs last."""
        rows = self.sql(f"select * from {table}")
        return sorted(rows, key=lambda row: [(value is None, value) for value in row])

    def relations(self):
        """The kind of each table and view, by `schema.name`."""
        listed = self.sql(
            "select table_schema, table_name, table_type from information_schema.tables"
            " where table_schema not in ('information_schema', 'pg_catalog')"
        )
        return {f"{s}.{name}": "view" if kind == "VIEW" else "table" for s, name, kind in listed}


def statuses(results):
    """The status of each node in a results frame, by name."""
    return dict(zip(results["name"], results["status"], strict=True))
