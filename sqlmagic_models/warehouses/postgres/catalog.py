"""Questions about relations, columns and types. A `name` is spelled as SQL would spell it."""

from collections.abc import Sequence
from typing import NamedTuple

from psycopg2 import extensions

from sqlmagic_models.core.relations import MATERIALIZED_VIEW, TABLE, VIEW, literal
from sqlmagic_models.sql import sql_text
from sqlmagic_models.warehouses.postgres.session import Session

KINDS = {"r": TABLE, "p": TABLE, "f": TABLE, "v": VIEW, "m": MATERIALIZED_VIEW}
NUMERIC = 1700
# A replaced relation that views still read is "retired": renamed to this and its OID.
RETIRED_PREFIX = "sqlmagic_retired_"
IS_RETIRED = f"(c.relname = '{RETIRED_PREFIX}' || c.oid)"
SCHEMAS = "select nspname from pg_namespace where nspname !~ '^pg_(toast|temp_)' order by 1"

_CHARACTER_TYPES = (1042, 1043)
_MODIFIER_OFFSET = 4


class Field(NamedTuple):
    """A column of a result. `size` is a string's length, or a number's precision."""

    name: str
    oid: int
    size: int | None = None
    scale: int = 0

    @classmethod
    def of(cls, column: extensions.Column) -> Field:
        name, oid = column.name, column.type_code
        if oid == NUMERIC and column.precision and column.precision != 0xFFFF:
            return cls(name, oid, column.precision, column.scale or 0)
        if oid in _CHARACTER_TYPES and column.internal_size and column.internal_size > 0:
            return cls(name, oid, column.internal_size)
        return cls(name, oid)

    @property
    def modifier(self) -> int:
        if self.size is None:
            return -1
        packed = self.size << 16 | self.scale if self.oid == NUMERIC else self.size
        return packed + _MODIFIER_OFFSET


def fields_of(session: Session, query: str, *, first: str = "") -> list[Field]:
    """Describe the query's columns. The statements in `first` share the round trip."""
    opening = f"{first}select * from "
    with session.cursor(query, len(opening) + 1) as cursor:
        cursor.execute(f"{opening}{sql_text.enclosed(query)} as query limit 0")
        return [Field.of(column) for column in cursor.description]


def element_types(session: Session, oids: set[int]) -> dict[int, int]:
    """For each of `oids` that is an array, the type of its elements."""
    if not oids:
        return {}
    found = session.run(f"""
        select t.oid, coalesce(nullif(e.typbasetype, 0), e.oid)
        from pg_type t join pg_type e on e.typarray = t.oid
        where t.oid in ({", ".join(map(str, oids))}) and e.typdelim = ','
    """)
    return dict(found.rows)


def types_of(fields: Sequence[Field]) -> str:
    return f"""
        select position, format_type(type, modifier) from unnest(
            array{[field.oid for field in fields]}::oid[],
            array{[field.modifier for field in fields]}::int[]
        ) with ordinality as field(type, modifier, position) order by 1
    """


def kind_of(name: str) -> str:
    return f"select relkind from pg_class where oid = to_regclass({literal(name)})"


def columns_of(name: str) -> str:
    return f"""
        select attname, format_type(atttypid, atttypmod) from pg_attribute
        where attrelid = to_regclass({literal(name)}) and attnum > 0 and not attisdropped
        order by attnum
    """


def columns_in(schema: str) -> str:
    return f"""
        select c.relname,
            case c.relkind when 'v' then 'VIEW' when 'm' then 'MATERIALIZED VIEW'
                else 'BASE TABLE' end,
            obj_description(c.oid, 'pg_class'), pg_get_userbyid(c.relowner),
            a.attname, a.attnum, format_type(a.atttypid, a.atttypmod),
            col_description(c.oid, a.attnum)
        from pg_class c join pg_namespace n on n.oid = c.relnamespace
            join pg_attribute a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
        where n.nspname = {literal(schema)} and c.relkind in {tuple(KINDS)} and not {IS_RETIRED}
        order by 1, a.attnum
    """


def relations_in(schema: str) -> str:
    return f"""
        select c.relname, c.relkind from pg_class c join pg_namespace n on n.oid = c.relnamespace
        where n.nspname = {literal(schema)} and c.relkind in {tuple(KINDS)} and not {IS_RETIRED}
        order by 1
    """
