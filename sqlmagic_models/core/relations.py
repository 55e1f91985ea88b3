"""Relations and columns, with the attributes and methods that dbt's templates expect of them."""

import math
import re
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

TABLE = "table"
VIEW = "view"
MATERIALIZED_VIEW = "materialized_view"
CTE = "cte"
CTE_PREFIX = "__dbt__cte__"


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def scratch_name() -> str:
    """Return a unique name for a temporary relation."""
    return f"sqlmagic_{uuid.uuid4().hex}"


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


@dataclass(frozen=True, slots=True)
class Policy:
    """Which parts of a relation's name are quoted, or shown."""

    database: bool = True
    schema: bool = True
    identifier: bool = True

    def updated(self, parts: Mapping[str, bool | None]) -> Policy:
        known = ("database", "schema", "identifier")
        return replace(
            self, **{k: bool(v) for k, v in parts.items() if k in known and v is not None}
        )


@dataclass(frozen=True, slots=True, repr=False)
class Relation:
    database: str | None = None
    schema: str | None = None
    identifier: str | None = None
    type: str | None = None
    quote_policy: Policy = Policy()
    include_policy: Policy = Policy()
    # This SQL is printed in place of the name. It reads an external file, or is a filtered
    # subquery.
    stand_in: str | None = None

    Table: ClassVar[str] = TABLE
    View: ClassVar[str] = VIEW
    MaterializedView: ClassVar[str] = MATERIALIZED_VIEW

    quoted = staticmethod(quote)

    @classmethod
    def create(
        cls,
        database: str | None = None,
        schema: str | None = None,
        identifier: str | None = None,
        type: str | None = None,
        quote_policy: Mapping[str, bool | None] | Policy | None = None,
        **_: object,
    ) -> Relation:
        if not isinstance(quote_policy, Policy):
            quote_policy = Policy().updated(quote_policy or {})
        return cls(database, schema, identifier, type, quote_policy)

    @classmethod
    def cte(cls, name: str) -> Relation:
        plain = re.fullmatch(r"\w+", name, re.ASCII)
        return cls(None, None, CTE_PREFIX + name, CTE, Policy(identifier=not plain))

    @staticmethod
    def add_ephemeral_prefix(name: str) -> str:
        return CTE_PREFIX + name

    def matches(
        self, database: str | None = None, schema: str | None = None, identifier: str | None = None
    ) -> bool:
        pairs = zip((database, schema, identifier), self.path.values(), strict=True)
        return all(wanted is None or wanted == own for wanted, own in pairs)

    def information_schema(self, view_name: str | None = None) -> Relation:
        policy = replace(self.quote_policy, schema=False, identifier=False)
        return Relation(self.database, "INFORMATION_SCHEMA", view_name, VIEW, policy)

    def render(self) -> str:
        quoted, shown = self.quote_policy, self.include_policy
        parts = (
            (self.database, shown.database, quoted.database),
            (self.schema, shown.schema, quoted.schema),
            (self.identifier, shown.identifier, quoted.identifier),
        )
        quote = self.quoted
        return ".".join(quote(p) if quoting else p for p, show, quoting in parts if p and show)

    def __str__(self) -> str:
        return self.stand_in or self.render()

    def __repr__(self) -> str:
        return f"<Relation {self}>"

    @property
    def key(self) -> tuple[str, str]:
        """Schema and name in lower case, to tell whether two spellings may mean one relation."""
        return (self.schema or "").lower(), (self.identifier or "").lower()

    @property
    def name(self) -> str | None:
        return self.identifier

    @property
    def table(self) -> str | None:
        return self.identifier

    @property
    def path(self) -> dict[str, str | None]:
        return {"database": self.database, "schema": self.schema, "identifier": self.identifier}

    @property
    def metadata(self) -> dict[str, str]:
        return {"type": "Relation"}

    @property
    def is_table(self) -> bool:
        return self.type == TABLE

    @property
    def is_view(self) -> bool:
        return self.type == VIEW

    @property
    def is_materialized_view(self) -> bool:
        return self.type == MATERIALIZED_VIEW

    @property
    def is_cte(self) -> bool:
        return self.type == CTE

    @property
    def keyword(self) -> str:
        """The relation's kind as DDL spells it."""
        return (self.type or TABLE).replace("_", " ")

    def get(self, name: str, default: Any = None) -> Any:
        return default if name.startswith("_") else getattr(self, name, default)

    def include(
        self,
        database: bool | None = None,
        schema: bool | None = None,
        identifier: bool | None = None,
    ) -> Relation:
        parts = {"database": database, "schema": schema, "identifier": identifier}
        return replace(self, include_policy=self.include_policy.updated(parts))

    def quote(
        self,
        database: bool | None = None,
        schema: bool | None = None,
        identifier: bool | None = None,
    ) -> Relation:
        parts = {"database": database, "schema": schema, "identifier": identifier}
        return replace(self, quote_policy=self.quote_policy.updated(parts))

    def incorporate(self, path: Mapping[str, Any] | None = None, **changes: Any) -> Relation:
        parts = {k: v for k, v in (path or {}).items() if k in self.path}
        return replace(self, **parts, **changes)

    def replace_path(self, **path: str | None) -> Relation:
        return self.incorporate(path)

    def without_identifier(self) -> Relation:
        return replace(self, identifier=None)


# Packages recognise a relation by `x is mapping`.
Mapping.register(Relation)

_TYPE = re.compile(r"([^()]+?)\s*\(\s*(\d+)\s*(?:,\s*(-?\d+)\s*)?\)")
_STRINGS = frozenset({"text", "character varying", "character", "varchar", "string"})
_FLOATS = frozenset({"real", "float", "float4", "float8", "double", "double precision"})
_INTEGERS = frozenset(
    {"smallint", "integer", "bigint", "int", "int2", "int4", "int8", "tinyint", "hugeint"}
    | {"utinyint", "usmallint", "uinteger", "ubigint", "uhugeint"}
)


@dataclass(frozen=True, slots=True)
class Column:
    column: str
    dtype: str
    char_size: int | None = None
    numeric_precision: int | None = None
    numeric_scale: int | None = None

    @classmethod
    def from_description(cls, name: str, raw_data_type: str) -> Column:
        """A column from a type as the warehouse spells it, such as `numeric(10,2)`."""
        if sized := _TYPE.fullmatch(raw_data_type):
            bare, size = cls(name, sized[1]), int(sized[2])
            if bare.is_string():
                return replace(bare, char_size=size)
            if bare.is_numeric():
                return replace(bare, numeric_precision=size, numeric_scale=int(sized[3] or 0))
        return cls(name, raw_data_type)

    @classmethod
    def create(cls, name: str, label_or_dtype: str) -> Column:
        return cls(name, cls.translate_type(label_or_dtype))

    @staticmethod
    def translate_type(dtype: str) -> str:
        return "TEXT" if dtype.upper() == "STRING" else dtype

    @staticmethod
    def string_type(size: int) -> str:
        return f"character varying({size})"

    @staticmethod
    def numeric_type(dtype: str, precision: int | None, scale: int | None) -> str:
        return dtype if precision is None or scale is None else f"{dtype}({precision},{scale})"

    @property
    def name(self) -> str:
        return self.column

    @property
    def quoted(self) -> str:
        return quote(self.column)

    @property
    def data_type(self) -> str:
        """The type with its size, as DDL needs it."""
        if self.char_size is not None:
            return f"{self.dtype}({self.char_size})"
        if self.is_numeric():
            return self.numeric_type(self.dtype, self.numeric_precision, self.numeric_scale)
        return self.dtype

    def is_string(self) -> bool:
        return self.dtype.lower() in _STRINGS

    def is_float(self) -> bool:
        return self.dtype.lower() in _FLOATS

    def is_integer(self) -> bool:
        return self.dtype.lower() in _INTEGERS

    def is_numeric(self) -> bool:
        return self.dtype.lower() in ("numeric", "decimal")

    def is_number(self) -> bool:
        return self.is_integer() or self.is_numeric() or self.is_float()

    def is_moment(self) -> bool:
        kind = self.dtype.lower()
        return kind == "date" or (kind.startswith("timestamp") and not kind.endswith("]"))

    def is_scalar(self) -> bool:
        return not self.dtype.endswith("]")

    def string_size(self) -> int:
        return self.char_size or 256

    def can_expand_to(self, other: Column) -> bool:
        """Whether both hold text, and `other` holds longer text."""
        longer = self.char_size is not None and (other.char_size or math.inf) > self.char_size
        return longer and self.is_string() and other.is_string()

    def literal(self, value: object) -> str:
        return f"{value}::{self.data_type}"
