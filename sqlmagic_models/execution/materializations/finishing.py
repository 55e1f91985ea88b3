"""What a relation gets once its rows are in place: indexes, grants and descriptions."""

from __future__ import annotations

import re

from sqlmagic_models.errors import SqlmagicError
from sqlmagic_models.execution.materializations.build import Build
from sqlmagic_models.execution.materializations.indexes import configured_indexes, create_index
from sqlmagic_models.relations import Relation, literal, quote


def add_indexes(build: Build) -> None:
    if build.created and build.existing and not build.existing.is_view:
        for index in configured_indexes(build):
            create_index(build, index)


def apply_grants(build: Build, relation: Relation) -> None:
    """The config is the whole truth: what it does not list is revoked."""
    if not build.config["grants"]:
        return
    if not build.connection.capabilities.grants:
        build.scope.say(f"{build.node.name} has grants, which this warehouse lacks.", "warn")
        return
    wanted = {
        (_privilege(privilege), _role(str(grantee)))
        for privilege, grantees in build.config["grants"].items()
        for grantee in grantees
    }
    listing = (
        "select lower(privilege_type), coalesce(rolname, 'public') from pg_class,"
        " aclexplode(relacl) left join pg_roles on pg_roles.oid = grantee"
        f" where pg_class.oid = {literal(str(relation))}::regclass and grantee <> relowner"
    )
    # On a new relation, whatever is granted comes from the schema's default privileges.
    held = (
        set()
        if build.created
        else {(p, _role(quote(r))) for p, r in build.connection.execute(listing).rows}
    )
    for privilege, role in sorted(held - wanted):
        build.run(f"revoke {privilege} on {relation} from {role}")
    for privilege, role in sorted(wanted - held):
        build.run(f"grant {privilege} on {relation} to {role}")


def _privilege(name: str) -> str:
    if not re.fullmatch(r"[\w ]+(\([\w, \"]+\))?", name):
        raise SqlmagicError(f"'{name}' is not a privilege that can be granted.")
    return name.lower()


def _role(name: str) -> str:
    """Plain names fold to lower case, as they would in SQL; any other is taken as it is."""
    if re.fullmatch(r'"[^"]+"', name):
        name = name[1:-1]
    elif re.fullmatch(r"\w+", name):
        name = name.lower()
    return name if name == "public" else quote(name)


def persist_docs(build: Build, relation: Relation) -> None:
    wanted, node = build.config["persist_docs"] or {}, build.node
    if wanted.get("relation") and (description := node.properties.get("description")):
        build.run(f"comment on {relation.keyword} {relation} is {literal(str(description))}")
    if wanted.get("columns") and node.columns:
        present = {column.name.lower(): column for column in build.connection.columns(relation)}
        for described in node.columns:
            column, text = present.get(str(described["name"]).lower()), described.get("description")
            if column and text:
                build.run(f"comment on column {relation}.{column.quoted} is {literal(str(text))}")
