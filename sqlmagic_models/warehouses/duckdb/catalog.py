"""Questions about DuckDB's catalog, and reading the DDL that it gives back."""

from sqlmagic_models.core.relations import TABLE, VIEW, Relation, literal
from sqlmagic_models.sql import sql_text


def listing(schema: Relation, name: str | None) -> str:
    """The name and kind of each relation. DuckDB reads its whole catalog to answer."""
    return " union all ".join(
        f"select {kind}_name, '{kind}' from duckdb_{kind}s()"
        f" where not internal and {_within(schema, f'{kind}_name', name)}"
        for kind in (TABLE, VIEW)
    )


def columns_in(schema: Relation) -> str:
    return f"""
        select c.table_name, r.kind, r.comment, null,
            c.column_name, c.column_index, c.data_type, c.comment
        from duckdb_columns() c join (
            select table_oid, 'BASE TABLE', comment from duckdb_tables()
            union all
            select view_oid, 'VIEW', comment from duckdb_views()
        ) as r(table_oid, kind, comment) using (table_oid)
        where not c.internal and {_within(schema, "table_name", None)}
        order by 1, c.column_index
    """


def probe(relation: Relation) -> str | None:
    """A query that fails unless `relation` is a table, and takes no longer in a big catalog."""
    database = relation.database if relation.schema else "temp"
    parts = (database, relation.schema or "main", relation.identifier)
    if not all(part and '"' not in part for part in parts):
        return None
    return f"from pragma_storage_info({literal(Relation(*parts).render())}) limit 0"


def table_ddl(table: Relation) -> str:
    return f"select sql from duckdb_tables() where {_within(table, 'table_name', table.name)}"


def indexes_of(table: Relation) -> str:
    where = _within(table, "table_name", table.name)
    return f"select index_name, is_unique, sql from duckdb_indexes() where {where}"


def body_of(ddl: str) -> str:
    """Return the DDL from its first bracket on, since the name before that lacks a database."""
    return ddl[next(token.start() for token in sql_text.tokens(ddl) if token[0] == "(") :]


def _within(schema: Relation, name_column: str, name: str | None) -> str:
    default = "current_database()" if schema.schema else "'temp'"
    database = literal(schema.database) if schema.database else default
    return (
        f"lower(database_name) = lower({database})"
        f" and lower(schema_name) = lower({literal(schema.schema or 'main')})"
        + (f" and lower({name_column}) = lower({literal(name)})" if name else "")
    )
