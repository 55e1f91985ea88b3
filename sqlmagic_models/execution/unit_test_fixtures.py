"""Turns the rows that a unit test gives or expects into SQL, and refuses casts that change them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sqlmagic_models.adapters.warehouse import Connection
from sqlmagic_models.core.errors import SqlmagicError, suggest
from sqlmagic_models.core.relations import Column
from sqlmagic_models.execution.lossy_casts import is_lossy
from sqlmagic_models.sql import sql_text

type Rows = Sequence[Mapping[str, Any]]


def fixture_rows(fixture: Mapping[str, Any]) -> Rows:
    """The rows of a fixture in the format dict or csv, with their names in lower case."""
    rows = _csv_rows(fixture["rows"]) if fixture["format"] == "csv" else fixture["rows"] or []
    return [{str(name).lower(): value for name, value in row.items()} for row in rows]


def fixture_sql(
    connection: Connection,
    fixture: Mapping[str, Any],
    columns: Callable[[], Sequence[Column]],
    owner: str,
) -> str:
    """`owner` names the fixture in errors."""
    if fixture["format"] == "sql":
        return "".join(sql_text.statements(fixture["rows"], connection.dialect)[:1])
    rows, known = fixture_rows(fixture), columns()
    named = named_columns({name for row in rows for name in row}, known, owner)
    _check_casts(connection, rows, [column for column in named if not column.is_string()], owner)
    return rows_sql(connection, rows, known)


def rows_sql(connection: Connection, rows: Rows, columns: Sequence[Column]) -> str:
    """Columns that a row leaves out are NULL."""
    dialect = connection.dialect
    values = (
        [dialect.constant(row.get(column.name.lower()), column) for column in columns]
        for row in rows or [{}]
    )
    listed = dialect.rows([column.quoted for column in columns], values)
    return f"select * from {listed}{' where false' * (not rows)}"


def named_columns(names: set[str], columns: Sequence[Column], owner: str) -> list[Column]:
    by_name = {column.name.lower(): column for column in columns}
    for name in sorted(names - by_name.keys()):
        raise SqlmagicError(
            f"Invalid column name: '{name}' in unit test fixture for {owner}.",
            hint=suggest(name, by_name),
        )
    return [column for name, column in by_name.items() if name in names]


def check_common_types(connection: Connection, side: str, common: Sequence[Column]) -> None:
    """A union casts each of its sides to the `common` types, which may round their values."""
    own = {column.name.lower(): column for column in connection.describe(side)}
    for column in common:
        mine = own[column.name.lower()]
        if mine.data_type != column.data_type and not column.is_string():
            cast = connection.dialect.cast(mine.quoted, column.data_type)
            query = (
                f"select {mine.quoted} as own, {cast} as common from {sql_text.enclosed(side)} as s"
            )
            for before, after in connection.execute(query).rows:
                _check_cast(before, after, column, "the actual and expected rows together")


def _csv_rows(text: str) -> Rows:
    """As in dbt, an empty value is NULL, and so is one that a short row leaves out."""
    from sqlmagic_models.data.seeds.csv_file import CsvFile  # pyarrow is slow to import

    lines = [row for row in CsvFile("the fixture", text.strip()).rows() if row.text]
    names = [name.strip() for name in lines[0].values] if lines else []
    for row in lines:
        if row.width > len(names):
            message = "A row of this CSV has more values than its header has names."
            raise row.file.error(message, row.line, "Put quotes round a value that holds a comma.")
    padded = ([*row.values, *[""] * (len(names) - row.width)] for row in lines[1:])
    return [{name: value or None for name, value in zip(names, row, strict=True)} for row in padded]


def _check_casts(connection: Connection, rows: Rows, columns: Sequence[Column], owner: str) -> None:
    """Ask the warehouse to cast each value, since only it knows what its types keep."""
    if not columns:
        return
    position = connection.dialect.Column.create("sqlmagic_row", connection.dialect.text)
    numbered = [{**row, position.name: index} for index, row in enumerate(rows)]
    for index, *cast in connection.execute(
        rows_sql(connection, numbered, [position, *columns])
    ).rows:
        for column, after in zip(columns, cast, strict=True):
            _check_cast(rows[int(index)].get(column.name.lower()), after, column, owner)


def _check_cast(before: object, after: object, column: Column, owner: str) -> None:
    if is_lossy(before, after, column.data_type):
        raise SqlmagicError(
            f"In {owner}, the column '{column.name}' has the type {column.data_type}, "
            f"which would turn {before} into {after}.",
            hint="Give the column a type that holds this value, or mend the value.",
        )
