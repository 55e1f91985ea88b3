"""Where local-bigquery treats tables otherwise than Google documents, or is needlessly slow."""

import functools
import sys

import duckdb
from local_bigquery.catalog import ddl, metadata, names, tables
from local_bigquery.engine import database, types
from local_bigquery.errors import BigQueryError
from local_bigquery.jobs import copy, merge, query, runner
from local_bigquery.models import JobStatistics5, Table
from local_bigquery.sql import rules, script
from local_bigquery.sql.rules import partitions
from sqlglot import exp

_TYPE = exp.DataType.Type
_IDS = {"HOUR": "%Y%m%d%H", "DAY": "%Y%m%d", "MONTH": "%Y%m", "YEAR": "%Y"}


def quick_lookups():
    sys.modules.setdefault("pandas", None)  # DuckDB searches for it at each parameter
    execute, version = database.execute, [0]

    def forgetting(*arguments):
        execute(*arguments)
        version[0] += 1

    fetch = functools.lru_cache(256)(lambda sql, keys, _: database.fetch(sql, list(keys)))
    metadata.fetch = lambda sql, keys: fetch(sql, tuple(keys), version[0])
    metadata.execute = database.execute = forgetting

    def is_by_ingestion(table):
        stored = table.db and metadata.load(Table, table.catalog, table.db, table.name)
        return bool(stored and stored.timePartitioning and not stored.timePartitioning.field)

    partitions._hidden = is_by_ingestion


def quick_catalog():
    """duckdb_columns() and duckdb_views() bind each of DuckDB's own views, on every call."""
    fetch, objects = database.fetch, database.objects

    def described(*path):
        try:
            return fetch(f"DESCRIBE {database.quote(*path)}")
        except duckdb.Error:
            return []

    def with_describe(sql, keys=None):
        if not sql.endswith("AND NOT is_nullable"):
            return fetch(sql, keys)
        return [(name,) for name, _, nullable, *_ in described(*keys) if nullable == "NO"]

    def tables_first(*path):
        if len(path) < 3 or path[2] is None:
            return objects(*path)
        found = fetch(
            "SELECT table_name, 'TABLE', estimated_size FROM duckdb_tables()"
            " WHERE database_name = ? AND schema_name = ? AND table_name = ?",
            list(path),
        )
        return found or (objects(*path) if metadata.load(Table, *path) else [])

    database.fetch, database.objects = with_describe, tables_first


def all_integers_are_int64():
    def widened(node, context):
        is_narrow = isinstance(node, exp.DataType) and node.this in (_TYPE.INT, _TYPE.SMALLINT)
        if is_narrow and node.find_ancestor(exp.ColumnDef):
            return exp.DataType.build("BIGINT")
        return node

    rules.NODE_RULES.insert(0, widened)


def integer_ranges():
    by_time = ddl._partitioning

    def partitioning(node):
        if not node.this.name.endswith("range_bucket"):
            return by_time(node)
        steps = (each.sql() for each in node.this.expressions[1].expressions)
        bounds = dict(zip(("start", "end", "interval"), steps, strict=True))
        return {"rangePartitioning": {"field": node.find(exp.Identifier).name, "range": bounds}}

    ddl._partitioning = partitioning


def copies_keep_metadata():
    """`create table ... copy` and `clone` are run as `select *`, which keeps only the rows."""
    own, split = ddl._table, rules.ddl.split
    kept = {"timePartitioning", "rangePartitioning", "clustering", "tableConstraints", "labels"}
    kept |= {"description", "expirationTime", "requirePartitionFilter"}

    def inherited(tree, reference, evaluate):
        if not (clone := tree.args.get("clone")):
            return own(tree, reference, evaluate)
        source = tables.load(*names.reference(clone.this, *reference[:2]))
        return source.model_dump(include=kept, exclude_none=True) | own(tree, reference, evaluate)

    def with_every_column(tree):
        clone = isinstance(tree, exp.Create) and tree.args.get("clone")
        if not clone or not clone.this.catalog:
            return split(tree)
        source = clone.this.catalog, clone.this.db, clone.this.name
        [create] = split(tree)
        # Through a function, so that no rule hides `_PARTITIONTIME` or asks for a filter.
        whole = exp.Anonymous(
            this="query_table", expressions=[exp.Literal.string(database.quote(*source))]
        )
        create.set("expression", exp.select("*").from_(exp.Table(this=whole)))
        required = [f.name for f in tables.columns(*source) if f.mode == "REQUIRED"]
        changes = (
            exp.AlterColumn(this=exp.to_identifier(name), allow_null=False) for name in required
        )
        return [
            create,
            *(exp.Alter(this=tree.this.copy(), kind="TABLE", actions=[c]) for c in changes),
        ]

    ddl._table, rules.ddl.split = inherited, with_every_column


def refusals():
    """A replacement must be of the old one's kind and layout. Views and keyed tables keep names."""
    run = query._run

    def layout(table):
        return table.timePartitioning, table.rangePartitioning, table.clustering

    def checked(cursor, tree, context, *rest):
        is_renaming = isinstance(tree, exp.Alter) and tree.find(exp.AlterRename)
        if is_renaming or (isinstance(tree, exp.Create) and tree.args.get("replace")):
            target = query._target(tree, context)
            if old := metadata.load(Table, *target):
                if is_renaming and (old.view or old.materializedView or old.tableConstraints):
                    raise BigQueryError("invalid", f"Cannot rename {names.label(*target)}")
                new = Table.model_validate(ddl._table(tree, target, query._evaluator(cursor)))
                if not is_renaming and (tree.args["kind"] == "VIEW") != bool(
                    old.view or old.materializedView
                ):
                    raise BigQueryError("invalid", "It is not allowed to replace another kind.")
                if not is_renaming and layout(new) != layout(old):
                    message = "Cannot replace a table with a different partitioning spec."
                    raise BigQueryError("invalid", message)
        return run(cursor, tree, context, *rest)

    query._run = checked


def whole_or_no_replacement():
    """With a list of columns, it is run as `create` and `insert`. A trial comes first."""
    split = rules.ddl.split

    def tried_first(tree):
        parts = split(tree)
        if not isinstance(tree, exp.Create) or len(parts) != 2:
            return parts
        create, insert = (part.copy() for part in parts)
        create.set("properties", exp.Properties(expressions=[exp.TemporaryProperty()]))
        create.set("replace", True)
        create.this.set("this", exp.to_table("trial"))
        insert.set("this", exp.to_table("trial"))
        return [create, insert, *parts]

    rules.ddl.split = tried_first


def filters_in_merges():
    """A merge is run as several statements, none with the whole condition. And filters on
    integer ranges are not recognised."""
    check, run = rules.tables._check, merge.run

    def unless_in_a_merge(tree, table, is_target):
        is_step = any(each.name.startswith("__merge_") for each in tree.find_all(exp.Table))
        stored = metadata.load(Table, table.catalog, table.db, table.name)
        check(tree, table, is_target or is_step or bool(stored and stored.rangePartitioning))

    def checked(cursor, tree, context):
        stored = tables.load(*query._target(tree, context))
        conditions = [tree.args["on"], *(w.args.get("condition") for w in tree.find_all(exp.When))]
        named = {c.name for each in filter(None, conditions) for c in each.find_all(exp.Column)}
        by = stored.timePartitioning or stored.rangePartitioning
        if stored.requirePartitionFilter and by.field not in named:
            raise BigQueryError("invalidQuery", "Cannot query over table without a filter")
        return run(cursor, tree, context)

    rules.tables._check, merge.run = unless_in_a_merge, checked


def other_kinds_are_tables():
    """For the statements that it does not know."""
    execute = query._execute

    def as_a_table(cursor, project, job_id, config, dry_run, isolated, context, statements):
        sql = config.query.replace("alter materialized view", "alter table")
        if sql != config.query:
            statements = script.parse_script(sql)
        return execute(cursor, project, job_id, config, dry_run, isolated, context, statements)

    query._execute = as_a_table


def partition_copies():
    def run(cursor, config, upload):
        *dataset, written = tables.reference(config.destinationTable)
        table, _, partition = written.partition("$")
        if not partition:
            return copy.run(cursor, config, upload)
        [source] = config.sourceTables
        source = (*tables.reference(source)[:2], source.tableId.removesuffix(f"${partition}"))
        old, new = tables.load(*dataset, table), tables.load(*source)
        if (old.timePartitioning, old.rangePartitioning) != (
            new.timePartitioning,
            new.rangePartitioning,
        ):
            raise BigQueryError("invalid", "Incompatible table partitioning specification.")
        if by := old.timePartitioning:
            rows = f"strftime({by.field}, '{_IDS[by.type]}') = '{partition}'"
        else:
            by = old.rangePartitioning
            rows = f"{by.field} - {partition} between 0 and {by.range.interval} - 1"
        to, stage = tables.name(*dataset, table), tables.name(*source)
        cursor.execute(f"delete from {to} where {rows}; insert into {to} from {stage} where {rows}")
        return JobStatistics5()

    runner.HANDLERS["copy"] = run


def nested_fields_can_be_added():
    alter = tables._alter

    def with_nested(project, dataset, table, fields):
        alter(project, dataset, table, fields)
        held = {field.name: field for field in tables.columns(project, dataset, table)}
        for field in fields:
            if field.fields and types.duckdb_type(field) != types.duckdb_type(held[field.name]):
                database.execute(
                    f"alter table {tables.name(project, dataset, table)}"
                    f" alter {database.quote(field.name)} type {types.duckdb_type(field)}"
                )

    tables._alter = with_nested


quick_lookups()
quick_catalog()
all_integers_are_int64()
integer_ranges()
refusals()
whole_or_no_replacement()
copies_keep_metadata()
filters_in_merges()
other_kinds_are_tables()
partition_copies()
nested_fields_can_be_added()
