"""The views that stand on a relation, and the SQL that makes each of them again."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

from sqlmagic_models.core.errors import WarehouseError
from sqlmagic_models.core.relations import Relation, literal
from sqlmagic_models.warehouses.postgres.catalog import IS_RETIRED, KINDS, RETIRED_PREFIX
from sqlmagic_models.warehouses.postgres.session import ServerError, Session

# The views that read the relation `c`, or use its row type.
_READERS = """
    select distinct r.ev_class as oid
    from pg_depend d join pg_rewrite r on r.oid = d.objid and d.classid = 'pg_rewrite'::regclass
    where r.rulename = '_RETURN' and r.ev_class <> c.oid and (
        d.refclassid = 'pg_class'::regclass and d.refobjid = c.oid
        or d.refclassid = 'pg_type'::regclass and d.refobjid = c.reltype
    )
"""
_GRANTEE = "case acl.grantee when 0 then 'public' else acl.grantee::regrole::text end"


@dataclass(frozen=True, slots=True)
class Member:
    """A member of a family: a relation, or a view that depends on it at any depth."""

    oid: int
    relation: Relation
    keyword: str
    parents: frozenset[int]
    owner: str
    alterable: bool
    is_retired: bool
    # True at both ends of a foreign key.
    has_triggers: bool

    @property
    def name(self) -> str:
        return self.relation.render()

    @property
    def retired_name(self) -> str:
        return self.relation.replace_path(identifier=f"{RETIRED_PREFIX}{self.oid}").render()


@dataclass(frozen=True, slots=True)
class Blueprint:
    """The statements that recreate one member. They are read before anything is renamed."""

    retire: str
    create: str
    # The owner, grants, comments, indexes and whatever else a new view would lack.
    furnish: str
    holds_rows: bool


def family_query(name: str) -> str:
    """The relation `name` and every view on it, for `family_of`."""
    return f"""
        with recursive family(oid, parent) as (
            select {literal(name)}::regclass::oid, null::oid
            union
            select reader.oid, c.oid
            from family join pg_class c using (oid), lateral ({_READERS}) as reader
        )
        select c.oid, n.nspname, c.relname, c.relkind, f.parents, c.relowner::regrole::text,
            pg_has_role(c.relowner, 'usage') and has_schema_privilege(n.oid, 'usage')
                and has_schema_privilege(n.oid, 'create') and c.relpersistence <> 't',
            {IS_RETIRED}, c.relhastriggers
        from (select oid, array_remove(array_agg(parent), null) as parents from family group by 1) f
        join pg_class c using (oid) join pg_namespace n on n.oid = c.relnamespace
        order by c.oid
    """


def family_of(rows: Sequence[tuple[Any, ...]]) -> list[Member]:
    """Sort the family so that each member follows those it reads. The relation is first."""
    members = {}
    for oid, schema, name, kind, parents, *rest in rows:
        relation = Relation(None, schema, name, KINDS[kind])
        keyword = "foreign table" if kind == "f" else relation.keyword
        members[oid] = Member(oid, relation, keyword, frozenset(parents), *rest)
    try:
        order = TopologicalSorter({oid: m.parents for oid, m in members.items()}).static_order()
        return [members[oid] for oid in order]
    except CycleError as cycle:
        names = " -> ".join(members[oid].name for oid in cycle.args[1])
        raise WarehouseError(f"These views read each other: {names}") from None


def blueprints(session: Session, family: Sequence[Member]) -> dict[int, Blueprint]:
    members = ", ".join(f"({m.oid}::oid, {literal(m.name)}, {literal(m.keyword)})" for m in family)
    found = session.run(f"""
        select c.oid, ({_RETIRE}), {_CREATE}, ({_FURNISH}), c.relkind = 'm' and c.relispopulated
        from (values {members}) as m(oid, name, keyword) join pg_class c using (oid)
    """)
    return {oid: Blueprint(*parts) for oid, *parts in found.rows}


# Indexes and statistics give up their names too, since the successor may want them.
_RETIRE = f"""
    select string_agg(statement, '; ' order by step) from (
        select 1, format('alter index %s rename to {RETIRED_PREFIX}index_%s',
            indexrelid::regclass, indexrelid)
        from pg_index where indrelid = c.oid
        union all
        select 1, format('drop statistics %s.%I', stxnamespace::regnamespace, stxname)
        from pg_statistic_ext where stxrelid = c.oid
        union all
        select 2, format('alter table %s rename to {RETIRED_PREFIX}%s', m.name, c.oid)
    ) as steps(step, statement)
"""
# A materialized view is filled only once it has its owner, whose rights its query runs with.
_CREATE = """
    concat_ws(' ',
        case c.relkind when 'v' then 'create or replace' else 'create' end, m.keyword, m.name,
        (select 'using ' || quote_ident(amname) from pg_am where oid = c.relam),
        'with (' || array_to_string(c.reloptions, ', ') || ')',
        (select 'tablespace ' || quote_ident(spcname) from pg_tablespace
            where oid = c.reltablespace),
        'as', rtrim(pg_get_viewdef(c.oid), ';'),
        case c.relkind when 'm' then 'with no data' end
    )
"""
_FURNISH = f"""
    select string_agg(statement, '; ' order by step) from (
        select 1, format('alter table %s owner to %s', m.name, c.relowner::regrole)
        union all  -- default privileges may give the new view grants that the old one lacked
        select distinct 2, format('revoke all on %s from %s', m.name, {_GRANTEE})
        from pg_default_acl, aclexplode(defaclacl) acl where defaclobjtype = 'r'
        union all
        select 3, format('grant %s %s on %s to %s %s', acl.privilege_type, acls.columns, m.name,
            {_GRANTEE}, case when acl.is_grantable then 'with grant option' end)
        from (
            select null, coalesce(c.relacl, acldefault('r', c.relowner))
            union all
            select format('(%I)', attname), attacl from pg_attribute where attrelid = c.oid
        ) as acls(columns, items), aclexplode(acls.items) acl
        union all
        select 4, pg_get_indexdef(indexrelid) from pg_index where indrelid = c.oid
        union all
        select 4, format('%s; alter statistics %s.%I owner to %s', pg_get_statisticsobjdef(oid),
            stxnamespace::regnamespace, stxname, stxowner::regrole)
        from pg_statistic_ext where stxrelid = c.oid
        union all
        select 4, pg_get_triggerdef(oid) from pg_trigger where tgrelid = c.oid
        union all
        select 4, pg_get_ruledef(oid) from pg_rewrite
        where ev_class = c.oid and rulename <> '_RETURN'
        union all
        select 4, format('alter table %s alter %I set default %s',
            m.name, attname, pg_get_expr(adbin, adrelid))
        from pg_attrdef join pg_attribute on (attrelid, attnum) = (adrelid, adnum)
        where adrelid = c.oid
        union all
        select 5, format('comment on %s %s is %L',
            case when objsubid = 0 then o.type else 'column' end, o.identity, description)
        from pg_description, pg_identify_object(classoid, objoid, objsubid) o
        where classoid = 'pg_class'::regclass and objoid = any (
            c.oid || array(select indexrelid from pg_index where indrelid = c.oid))
        union all
        select 5, format('security label for %I on %s %s is %L', provider,
            case when objsubid = 0 then o.type else 'column' end, o.identity, label)
        from pg_seclabel, pg_identify_object(classoid, objoid, objsubid) o
        where classoid = 'pg_class'::regclass and objoid = c.oid
    ) as steps(step, statement)
"""


def pass_on_read_grants(session: Session, old: Member, views: Sequence[Member]) -> None:
    """A view reads with its owner's rights, so the successor needs the grants that gave them."""
    name = literal(old.name)
    found = session.run(f"""
        select distinct format('grant select %s on %s to %s', acls.columns, {name}, {_GRANTEE})
        from (
            select null, relacl from pg_class where oid = {old.oid}
            union all
            select format('(%I)', attname), attacl from pg_attribute
            where attrelid = {old.oid} and attname in (
                select attname from pg_attribute where attrelid = {name}::regclass)
        ) as acls(columns, items), aclexplode(acls.items) acl, pg_class reader
        where reader.oid = any (array{[view.oid for view in views]}::oid[])
            and acl.privilege_type = 'SELECT'
            and not has_table_privilege(reader.relowner, {name}::regclass, 'select')
            and (acl.grantee = 0 or pg_has_role(reader.relowner, acl.grantee, 'usage'))
    """)
    if found.rows:
        session.run("; ".join(statement for (statement,) in found.rows))


def drop_unused_retired(session: Session) -> None:
    """Drop retired relations that no view reads any more. One in use is left for later."""
    tried: set[str] = set()
    unused = f"""
        select format('drop %s %s', o.type, o.identity)
        from pg_class c, pg_identify_object('pg_class'::regclass, c.oid, 0) o
        where c.relname like '{RETIRED_PREFIX}%' and {IS_RETIRED}
            and pg_has_role(c.relowner, 'usage') and not exists ({_READERS})
    """
    while drops := {drop for (drop,) in session.run(unused).rows} - tried:
        tried |= drops
        for drop in drops:
            with suppress(ServerError):
                session.run(f"set local lock_timeout = '100ms'; {drop}")
