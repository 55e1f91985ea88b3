"""Making a relation's grants those that its config lists."""

import re
from collections.abc import Iterable, Mapping, Sequence

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.relations import Relation, literal, quote
from sqlmagic_models.templating.scope import Scope

_GRANTEE = "case acl.grantee when 0 then 'public' else acl.grantee::regrole::text end as grantee"


def default__get_show_grant_sql(scope: Scope, relation: Relation) -> str:
    return f"""
        select {_GRANTEE}, lower(acl.privilege_type) || acls.columns as privilege_type
        from pg_class c, lateral (
            select '', c.relacl
            union all
            select format(' (%I)', attname), attacl from pg_attribute
            where attrelid = c.oid and not attisdropped
        ) as acls(columns, items), aclexplode(acls.items) acl
        where c.oid = {_oid(relation)} and acl.grantee <> c.relowner
    """


def default__get_grant_sql(
    scope: Scope, relation: Relation, privilege: str, grantees: Iterable[str]
) -> str:
    return f"grant {_privilege(privilege)} on {relation} to {', '.join(map(_role, grantees))}"


def default__get_revoke_sql(
    scope: Scope, relation: Relation, privilege: str, grantees: Iterable[str]
) -> str:
    return f"revoke {_privilege(privilege)} on {relation} from {', '.join(map(_role, grantees))}"


def default__apply_grants(
    scope: Scope,
    relation: Relation,
    grant_config: Mapping[str, Sequence[str]] | None,
    should_revoke: bool = True,
) -> str:
    """What the config does not list is revoked, but no other person's view stops working."""
    if not grant_config:
        return ""
    warn = scope["exceptions"].warn
    wanted = {
        (_role(grantee), _privilege(privilege))
        for privilege, grantees in grant_config.items()
        for grantee in grantees
    }
    readable = _pairs(scope, _read_by_views(relation))
    held = set()
    # A new relation under other people's views has been given the grants that they read by.
    if should_revoke or readable:
        held = _pairs(scope, scope.call("get_show_grant_sql", relation))
    kept = _pairs(scope, _default_privileges(relation)) if held and not should_revoke else set()
    surplus = held - wanted - kept
    _send(scope, "get_revoke_sql", relation, surplus)
    # Revoking on the table also takes what was granted on its columns.
    _send(scope, "get_grant_sql", relation, wanted if surplus else wanted - held)
    if surplus and readable:
        lost = readable - _pairs(scope, _read_by_views(relation))
        _send(scope, "get_grant_sql", relation, lost)
        for role in sorted({role for role, _ in lost}):
            warn(
                f"{role} is not in the grants of {relation.identifier}, but may still read it,"
                " since it owns a view on it. Drop that view to take the right away."
            )
    return ""


def _send(scope: Scope, macro: str, relation: Relation, grants: set[tuple[str, str]]) -> None:
    for role, privilege in sorted(grants):
        scope["adapter"].execute(scope.call(macro, relation, privilege, [role]), auto_begin=True)


def _pairs(scope: Scope, query: str) -> set[tuple[str, str]]:
    rows = scope.call("run_query", query)
    return {(_role(row["grantee"]), _privilege(row["privilege_type"])) for row in rows}


def _default_privileges(relation: Relation) -> str:
    return f"""
        select {_GRANTEE}, acl.privilege_type
        from pg_class c, pg_default_acl, aclexplode(defaclacl) acl
        where c.oid = {_oid(relation)} and defaclobjtype = 'r' and defaclrole = c.relowner
            and defaclnamespace in (0, c.relnamespace)
    """


def _read_by_views(relation: Relation) -> str:
    """What the owners of views on `relation` may read of it."""
    return f"""
        select distinct v.relowner::regrole::text as grantee,
            case when has_table_privilege(v.relowner, c.oid, 'select') then 'select'
                else format('select (%I)', a.attname) end as privilege_type
        from pg_class c
            join pg_depend d on d.refclassid = 'pg_class'::regclass and d.refobjid = c.oid
            join pg_rewrite r on d.classid = 'pg_rewrite'::regclass and r.oid = d.objid
            join pg_class v on v.oid = r.ev_class and v.relowner <> c.relowner
            join pg_attribute a on a.attrelid = c.oid and a.attnum > 0
        where c.oid = {_oid(relation)}
            and has_column_privilege(v.relowner, c.oid, a.attnum, 'select')
    """


def _oid(relation: Relation) -> str:
    return f"{literal(relation.render())}::regclass"


def _privilege(name: str) -> str:
    if not (parts := re.fullmatch(r'([\w ]+)(\((?:[\w, ]|"[^"]*")+\))?', name)):
        raise SqlmagicError(f"'{name}' is not a privilege that can be granted.")
    return f"{parts[1].strip().lower()} {parts[2] or ''}".strip()


def _role(given: object) -> str:
    """Plain names fold to lower case, as they would in SQL; any other is taken as it is."""
    name = str(given)
    if re.fullmatch(r'".+"', name):
        name = name[1:-1].replace('""', '"')
    elif re.fullmatch(r"\w+", name):
        name = name.lower()
    return name if name == "public" else quote(name)
