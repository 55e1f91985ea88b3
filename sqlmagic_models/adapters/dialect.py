"""How a warehouse spells names, strings, types and the few expressions that the engine writes.

The defaults are the SQL that DuckDB and Postgres share.
"""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from sqlmagic_models.core import relations
from sqlmagic_models.sql.sql_text import Syntax, enclosed

if TYPE_CHECKING:
    import pyarrow as pa

_MAX_DIGITS = 38


class Dialect(Syntax):
    Relation: type[relations.Relation] = relations.Relation
    Column: type[relations.Column] = relations.Column

    # Whether even quoted names of columns match in any letter case.
    folds_columns = True
    # Whether the name of a table that is not temporary must include its schema.
    needs_schema = False
    # Whether a query can select from a file, as in `from 'sales.csv'`.
    reads_files = False

    # The next four are for column lineage. This one is sqlglot's name for the dialect.
    sqlglot_name = ""
    # Whether an item of a select list can use the name of an earlier one.
    reuses_aliases = False
    # Whether `name.upper()` means `upper(name)`.
    chains_calls = False
    # Whether `* like 'x%'` selects the columns whose names match.
    filters_stars = False

    text = "text"
    float = "float8"
    instant = "timestamptz"
    # This expression has a different value in each row of a query.
    row_id = "row_number() over ()"

    def quote(self, name: str) -> str:
        return relations.quote(name)

    def literal(self, text: str) -> str:
        return relations.literal(text)

    def is_reserved(self, name: str) -> bool:
        """Whether this name, which is in lower case, must be quoted."""
        import sqlglot

        generator = sqlglot.Dialect.get_or_raise(self.sqlglot_name).generator_class
        return name in generator.RESERVED_KEYWORDS

    def column_name(self, expression: str, is_call: bool) -> str | None:
        """The name that an item of a select list gets when it has no alias, if that is known."""
        return None

    def seed_type(self, name: str, kind: str, is_declared: bool, values: pa.ChunkedArray) -> str:
        """The type for a seed's column. Unless it is declared, `kind` has Postgres's spelling."""
        return kind

    def frame_type(self, kind: str) -> str:
        """The type to declare for a promoted DataFrame's column, given Postgres's spelling."""
        return kind

    def seed_warning(self, name: str, columns: Iterable[str]) -> str | None:
        """Why dbt-core could not load a seed with these columns, if it could not."""
        return None

    def subquery(self, query: str) -> relations.Relation:
        return self.Relation(stand_in=enclosed(query))

    def cast(self, value: str, data_type: str) -> str:
        """Convert `value` as storing it in a column of that type would."""
        return f"cast({value} as {data_type})"

    def as_text(self, value: str, column: relations.Column) -> str:
        """Convert `value`, which has the type of `column`, to text."""
        return f"cast({value} as {self.text})"

    def constant(self, value: object, column: relations.Column) -> str:
        """Write a value from YAML or CSV as SQL that has the type of `column`."""
        # A cast to a sized text type would silently truncate the value.
        kind = self.text if column.is_string() else column.data_type
        return f"cast({self._untyped(value, column)} as {kind})"

    def _untyped(self, value: object, column: relations.Column) -> str:
        if value is None:
            return "null"
        if isinstance(value, list) and column.dtype.endswith("]"):
            return f"array[{', '.join(self._untyped(item, column) for item in value)}]"
        if column.dtype.endswith("]") and str(value).lower().startswith("array["):
            return str(value)
        is_json = isinstance(value, dict | list | bool)
        return self.literal(json.dumps(value, default=str) if is_json else str(value))

    def rows(self, names: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
        """Write rows of constants as something that can follow `from`."""
        listed = ", ".join(f"({', '.join(row)})" for row in rows)
        return f"(values {listed}) as fixture({', '.join(names)})"

    def listed(self, texts: Sequence[str]) -> str:
        """Join the texts that are not NULL, with commas between them."""
        return f"concat_ws(', ', {', '.join(texts)})"

    def seconds(self, moment: str) -> str:
        return f"extract(epoch from {moment})"

    def comparable(self, value: str, column: relations.Column) -> str:
        """Put `value` in a form that can be sorted, and that equals only the same value."""
        return bytewise(value) if column.is_string() else value

    def differs(self, a: str, b: str, column: relations.Column) -> str:
        """Whether two values of the type of `column` differ. NULL is a value like any other."""
        return f"{a} is distinct from {b}"

    def same_key(self, a: str, b: str) -> str:
        """Write a join condition under which NULL equals NULL, and which allows a hash join."""
        return f"{a} is not distinct from {b}"

    def greatest(self, a: str, b: str) -> str:
        """Write the greater of two values, ignoring a NULL."""
        return f"greatest({a}, {b})"

    def within(self, event_time: str, span: tuple[datetime, datetime]) -> str:
        return f"{event_time} >= '{span[0]}' and {event_time} < '{span[1]}'"

    def exact_numeric(self, column: relations.Column) -> str | None:
        """A decimal type that keeps more digits after the point than `column` does."""
        precision = column.numeric_precision
        if not precision or precision > _MAX_DIGITS:
            return None
        spare = max(0, _MAX_DIGITS - precision - 1)  # rounding up may add a digit in front
        return f"numeric({_MAX_DIGITS},{(column.numeric_scale or 0) + spare})"


def bytewise(value: str) -> str:
    """Compare `value` byte by byte, since a column's own collation may ignore letter case."""
    return f'(cast({value} as text) collate "C")'
