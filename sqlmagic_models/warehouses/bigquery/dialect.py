"""GoogleSQL: its names, strings, relations and nested columns."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time
from typing import TYPE_CHECKING, Any

from sqlmagic_models.adapters.dialect import Dialect
from sqlmagic_models.core import relations
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.relations import VIEW, Column, Relation
from sqlmagic_models.sql import sql_text

if TYPE_CHECKING:
    import pyarrow as pa

_TOKEN = re.compile(
    r"""
      (?P<comment>(?:--|\#)[^\r\n]*|/\*.*?(?:\*/|\Z))
    | (?i:[rb]|rb|br)?(?:
          '''(?:[^'\\]++|\\.|'(?!''))*+(?:''')?
        | \"\"\"(?:[^"\\]++|\\.|"(?!""))*+(?:\"\"\")?
        | '(?:[^'\\\n]++|\\.)*+'?
        | "(?:[^"\\\n]++|\\.)*+"?
      )
    | `(?:[^`\\\n]++|\\.)*+`?
    | \w+
    | \S
    """,
    re.VERBOSE | re.DOTALL,
)
_CONTROLS = {code: f"\\x{code:02x}" for code in range(32)} | {10: "\\n", 13: "\\r", 9: "\\t"}
_ESCAPES = {mark: _CONTROLS | {ord("\\"): "\\\\", ord(mark): f"\\{mark}"} for mark in "'`"}

# The REST API's names for types, and other warehouses' names that projects use in YAML.
_TYPE_NAMES = {
    alias: name
    for name, aliases in {
        "INT64": "INT INTEGER SMALLINT BIGINT TINYINT BYTEINT",
        "FLOAT64": "FLOAT FLOAT8 DOUBLE",
        "NUMERIC": "DECIMAL",
        "BIGNUMERIC": "BIGDECIMAL",
        "STRING": "TEXT VARCHAR",
        "BOOLEAN": "BOOL",
        "RECORD": "STRUCT",
    }.items()
    for alias in aliases.split()
}
_SIZED = re.compile(r"(\w+)\s*\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\)")
_NESTED = re.compile(r"(array|struct)\s*<(.*)>", re.IGNORECASE | re.DOTALL)
_NUMERIC_SCALE = 9
# This is how many digits each type allows before the point, and after it.
_DIGITS = {"NUMERIC": (29, _NUMERIC_SCALE), "BIGNUMERIC": (38, 38)}
_FRAME_TYPES = {"timestamptz": "TIMESTAMP", "float4": "FLOAT64", "uuid": "STRING"}
_REGIONAL_VIEWS = ("OBJECT_PRIVILEGES", "TABLE_STORAGE")
_PROJECT_VIEWS = (None, "SCHEMATA", "SCHEMATA_OPTIONS")


def quote(name: str) -> str:
    return f"`{name.translate(_ESCAPES['`'])}`"


def literal(text: str) -> str:
    return "'" + text.translate(_ESCAPES["'"]) + "'"


@dataclass(frozen=True, slots=True, repr=False)
class BigQueryRelation(Relation):
    location: str | None = None
    # What the REST API says of it, if it was looked up.
    resource: Mapping[str, Any] | None = field(default=None, compare=False)

    quoted = staticmethod(quote)

    @property
    def project(self) -> str | None:
        return self.database

    @property
    def dataset(self) -> str | None:
        return self.schema

    def information_schema(self, view_name: str | None = None) -> Relation:
        """Each view belongs to a dataset, a region or the project."""
        view = view_name and view_name.upper()
        owner = self.without_identifier().include(schema=view not in _PROJECT_VIEWS)
        if view in _REGIONAL_VIEWS and self.location:
            owner = owner.replace_path(schema=f"region-{self.location}").quote(schema=True)
        path = [view] if view == "__TABLES__" else ["INFORMATION_SCHEMA", view]
        name = ".".join(filter(None, (owner.render(), *path)))
        return replace(self, identifier=view_name, type=VIEW, stand_in=name, resource=None)


@dataclass(frozen=True, slots=True)
class BigQueryColumn(Column):
    """As in dbt, `dtype` is RECORD for a struct, and that of the elements for an array."""

    fields: tuple[BigQueryColumn, ...] = ()
    mode: str = "NULLABLE"

    @classmethod
    def from_field(cls, described: Mapping[str, Any]) -> BigQueryColumn:
        """Make a column from a field of a schema in the REST API."""
        size, precision, scale = (
            None if described.get(key) is None else int(described[key])
            for key in ("maxLength", "precision", "scale")
        )
        kind = _TYPE_NAMES.get(described["type"], described["type"])
        if element := described.get("rangeElementType"):
            kind = f"RANGE<{element['type']}>"
        fields = tuple(map(cls.from_field, described.get("fields") or ()))
        mode = described.get("mode") or "NULLABLE"
        return cls(
            described["name"], kind, size, precision, precision and (scale or 0), fields, mode
        )

    def to_field(self) -> dict[str, Any]:
        kind, _, element = self.dtype.rstrip(">").partition("<")
        optional = {
            "maxLength": self.char_size and str(self.char_size),
            "precision": self.numeric_precision and str(self.numeric_precision),
            "scale": self.numeric_precision and str(self.numeric_scale),
            "rangeElementType": element and {"type": element},
            "fields": [each.to_field() for each in self.fields],
        }
        described = {"name": self.column, "type": kind, "mode": self.mode}
        return described | {key: value for key, value in optional.items() if value}

    @classmethod
    def from_description(cls, name: str, raw_data_type: str) -> BigQueryColumn:
        written = raw_data_type.strip()
        if nested := _NESTED.fullmatch(written):
            if nested[1].lower() == "array":
                return replace(cls.from_description(name, nested[2]), mode="REPEATED")
            return cls(name, "RECORD", fields=tuple(map(cls._member, _members(nested[2]))))
        sized = _SIZED.fullmatch(written)
        kind = (sized[1] if sized else written).upper()
        kind = _TYPE_NAMES.get(kind, kind)
        if sized and kind in _DIGITS:
            return cls(name, kind, None, int(sized[2]), int(sized[3] or 0))
        return cls(name, kind, int(sized[2]) if sized else None)

    @classmethod
    def _member(cls, written: str) -> BigQueryColumn:
        name = next(sql_text.tokens(written, BIGQUERY))
        return cls.from_description(BIGQUERY.unquoted(name[0]), written[name.end() :])

    @classmethod
    def create(cls, name: str, label_or_dtype: str) -> BigQueryColumn:
        return cls.from_description(name, label_or_dtype)

    @staticmethod
    def translate_type(dtype: str) -> str:
        names = {"TEXT": "STRING", "FLOAT": "FLOAT64", "INTEGER": "INT64"}
        return names.get(dtype.upper(), dtype)

    @staticmethod
    def string_type(size: int) -> str:
        return "STRING"

    @staticmethod
    def numeric_type(dtype: str, precision: int | None, scale: int | None) -> str:
        return dtype  # a cast takes no size

    @property
    def quoted(self) -> str:
        return quote(self.column)

    @property
    def data_type(self) -> str:
        kind = self.dtype
        if kind == "RECORD":
            kind = f"STRUCT<{', '.join(f'{f.quoted} {f.data_type}' for f in self.fields)}>"
        elif self.char_size:
            kind = f"{kind}({self.char_size})"
        elif self.numeric_precision:
            kind = f"{kind}({self.numeric_precision}, {self.numeric_scale})"
        return f"ARRAY<{kind}>" if self.is_array() else kind

    @property
    def element(self) -> BigQueryColumn:
        return replace(self, mode="NULLABLE")

    def flatten(self) -> list[BigQueryColumn]:
        """The leaves, each named by its path."""
        leaves = (leaf for each in self.fields for leaf in each.flatten())
        return [replace(leaf, column=f"{self.column}.{leaf.column}") for leaf in leaves] or [self]

    def is_array(self) -> bool:
        return self.mode == "REPEATED"

    def _is(self, *kinds: str) -> bool:
        return self.dtype.upper() in kinds and not self.is_array()

    def is_string(self) -> bool:
        return self._is("STRING")

    def is_float(self) -> bool:
        return self._is("FLOAT64")

    def is_integer(self) -> bool:
        return self._is("INT64")

    def is_numeric(self) -> bool:
        return self._is(*_DIGITS)

    def is_moment(self) -> bool:
        return self._is("DATE", "DATETIME", "TIMESTAMP")

    def is_scalar(self) -> bool:
        """Whether it can be compared, sorted and cast to text."""
        return self.is_number() or self.is_moment() or self._is("STRING", "BOOLEAN", "TIME")

    def literal(self, value: object) -> str:
        return f"cast({value} as {self.dtype})"


def fields_by_path(parent: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each field of a schema in the REST API, followed by the fields within it."""
    for each in parent.get("fields") or ():
        yield (path := prefix + each["name"]), each
        yield from fields_by_path(each, f"{path}.")


def _unsized(data_type: str) -> str:
    return _SIZED.sub(lambda sized: sized[1], data_type)


def _members(listed: str) -> Sequence[str]:
    return sql_text.split_at_commas(listed, BIGQUERY, "(<", ")>") if listed.strip() else ()


class GoogleSQL(Dialect):
    Relation = BigQueryRelation
    Column = BigQueryColumn

    token = _TOKEN
    name_mark = "`"
    keeps_case = True
    needs_schema = True
    sqlglot_name = "bigquery"
    text = "string"
    float = "float64"
    instant = "timestamp"
    row_id = "generate_uuid()"  # numbering would put all rows on one machine

    quote = staticmethod(quote)
    literal = staticmethod(literal)

    def unquoted(self, word: str) -> str:
        return re.sub(r"\\(.)", r"\1", word[1:-1]) if word.startswith("`") else word

    def statement_ends(self, sql: str) -> Iterator[int]:
        """A block of a script, such as `if ... end if`, is one statement."""
        tokens = list(sql_text.tokens(sql, self))
        words = [";", *(token[0].lower() for token in tokens), ";"]
        blocks: list[str] = []
        is_procedure = False
        for token, before, word, after in zip(tokens, words, words[1:], words[2:], strict=False):
            starts = before in (";", ":", "begin", "do", "loop", "repeat") or (
                before in ("then", "else") and blocks[-1:] == ["statements"]
            )
            is_procedure |= word == "procedure" and before in ("create", "replace")
            if word == "end" and before != "." and blocks:
                blocks.pop()
            elif word == "case" and before not in ("end", "."):
                blocks.append("statements" if starts else "expression")
            elif (starts and word in ("if", "loop", "while", "repeat", "for")) or (
                (starts or is_procedure) and word == "begin" and after not in (";", "transaction")
            ):
                blocks.append("statements")
            elif word == ";" and not blocks:
                is_procedure = False
                yield token.start()

    def seed_type(self, name: str, kind: str, is_declared: bool, values: pa.ChunkedArray) -> str:
        from sqlmagic_models.data.seeds.numbers import sized_numeric

        if not is_declared:
            kind = self._inferred(kind)
        elif kind.strip().lower() in ("numeric", "decimal"):  # which would round to nine decimals
            sized = sized_numeric(values.combine_chunks())
            scale = sized and Column.from_description(name, sized).numeric_scale
            kind = "NUMERIC" if scale and scale <= _NUMERIC_SCALE else "BIGNUMERIC"
        return BigQueryColumn.translate_type(kind)

    def frame_type(self, kind: str) -> str:
        return _FRAME_TYPES.get(kind) or self._inferred(kind)

    def _inferred(self, data_type: str) -> str:
        """The type for a seed's column, which the seed reader gives as Postgres spells it."""
        column = BigQueryColumn.from_description("", data_type)
        if precision := column.numeric_precision:
            scale = column.numeric_scale or 0
            fitting = (
                k
                for k, most in _DIGITS.items()
                if scale <= most[1] and precision - scale <= most[0]
            )
            return next(fitting, "STRING")
        return "DATETIME" if column.dtype == "TIMESTAMP" else column.dtype

    def cast(self, value: str, data_type: str) -> str:
        """A cast takes no size, so round the value as a sized column would."""
        column = BigQueryColumn.from_description("", data_type)
        cast = f"cast({value} as {_unsized(data_type)})"
        is_sized = column.is_numeric() and column.numeric_precision
        return f"round({cast}, {column.numeric_scale})" if is_sized else cast

    def as_text(self, value: str, column: relations.Column) -> str:
        if column.is_scalar():
            return f"cast({value} as string)"
        return f"nullif(to_json_string({value}), 'null')"

    def constant(self, value: object, column: relations.Column) -> str:
        """As in dbt, text that is given for a struct, an array or a geography is SQL."""
        nested = BigQueryColumn.from_description(column.name, column.data_type)
        if value is None:
            written = "null"
        elif nested.is_array() and isinstance(value, list):
            items = ", ".join(self.constant(item, nested.element) for item in value)
            return f"{_unsized(nested.data_type)}[{items}]"
        elif nested.fields and isinstance(value, Mapping):
            given = {str(name).lower(): each for name, each in value.items()}
            for name in given.keys() - {each.name.lower() for each in nested.fields}:
                raise SqlmagicError(f"The column '{column.name}' has no field '{name}'.")
            fields = (
                f"{self.constant(given.get(each.name.lower()), each)} as {each.quoted}"
                for each in nested.fields
            )
            return f"struct({', '.join(fields)})"
        elif nested.is_array() or nested.dtype in ("RECORD", "GEOGRAPHY"):
            written = str(value)
        elif nested.dtype == "JSON":
            text = value if isinstance(value, str) else json.dumps(value, default=str)
            return f"parse_json({literal(text)})"
        else:
            written = self._untyped(value, column)
        return f"cast({written} as {_unsized(nested.data_type)})"

    def rows(self, names: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
        named = (zip(row, names, strict=True) for row in rows)
        selects = (f"select {', '.join(f'{v} as {name}' for v, name in row)}" for row in named)
        return f"({' union all '.join(selects)}) as fixture"

    def listed(self, texts: Sequence[str]) -> str:
        return f"array_to_string([{', '.join(texts)}], ', ')"

    def seconds(self, moment: str) -> str:
        return f"unix_micros(cast({moment} as timestamp)) / 1e6"

    def comparable(self, value: str, column: relations.Column) -> str:
        """A window cannot be partitioned by floats, and text may have a collation."""
        is_exact = column.is_scalar() and not (column.is_float() or column.is_string())
        return value if is_exact else f"to_json_string({value})"

    def differs(self, a: str, b: str, column: relations.Column) -> str:
        if not column.is_scalar():
            return f"to_json_string({a}) != to_json_string({b})"
        return f"{a} is distinct from {b}"

    def same_key(self, a: str, b: str) -> str:
        # Outer and semi joins need an equality at the top of their condition.
        return f"to_json_string({a}) = to_json_string({b})"

    def greatest(self, a: str, b: str) -> str:
        return f"coalesce(greatest({a}, {b}), {a}, {b})"

    def within(self, event_time: str, span: tuple[datetime, datetime]) -> str:
        """Only a timestamp can be compared with the span's ends, but a cast makes BigQuery read
        every partition. So the bare value is also held between two days, which any type takes.
        They are read in the project's time zone, hence the spare day on each side."""
        start, end = span
        first = max(start.toordinal() - 1, 1)
        last = min(end.toordinal() + 1 + (end.time() != time.min), date.max.toordinal())
        value = f"({event_time})"
        days = f"{value} >= '{date.fromordinal(first)}' and {value} < '{date.fromordinal(last)}'"
        return f"{days} and {super().within(f'cast({value} as timestamp)', span)}"

    def exact_numeric(self, column: relations.Column) -> str | None:
        return "bignumeric" if column.is_numeric() else None


BIGQUERY = GoogleSQL()
