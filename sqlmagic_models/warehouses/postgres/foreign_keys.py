"""Foreign keys that point at a table being built: taken off meanwhile, put back before the commit.

They go back last because the unique index that they need may come from a config or a post-hook.
"""

from collections.abc import Callable
from dataclasses import dataclass

from psycopg2 import errorcodes

from sqlmagic_models.core.errors import WarehouseError
from sqlmagic_models.core.relations import TABLE, Relation, literal, quote
from sqlmagic_models.warehouses.postgres.catalog import IS_RETIRED
from sqlmagic_models.warehouses.postgres.session import ServerError, Session

_TURN = int.from_bytes(b"fkeyturn")
END_TURN = f"select pg_advisory_unlock({_TURN})"
_DOES_NOT_FIT = (
    errorcodes.UNDEFINED_COLUMN,
    errorcodes.DATATYPE_MISMATCH,
    errorcodes.INVALID_FOREIGN_KEY,
)


@dataclass(frozen=True, slots=True)
class ForeignKey:
    child: Relation
    parent: str
    name: str
    definition: str
    comment: str | None
    # The running command builds the child anew, with whatever keys it should have then.
    can_wait: bool


def turn_query(name: str) -> str:
    """Waits for a lock, and gives a row, if the table `name` is at either end of a foreign key.

    Dropping a key locks both its tables, so two builds that have each read one would deadlock.
    """
    return f"""
        select pg_advisory_lock({_TURN}) where exists (
            select from pg_trigger
            where tgrelid = to_regclass({literal(name)}) and tgconstrrelid <> 0)
    """


def detach(
    session: Session, parent: str, rebuilt_later: Callable[[Relation], bool], *, own: bool
) -> list[ForeignKey]:
    """Drop the keys into `parent` that this role could add again. `own` includes its own."""
    found = session.run(f"""
        select n.nspname, c.relname, k.conname, pg_get_constraintdef(k.oid),
            obj_description(k.oid, 'pg_constraint'), {IS_RETIRED}, k.conrelid = k.confrelid
        from pg_constraint k join pg_class c on c.oid = k.conrelid
            join pg_namespace n on n.oid = c.relnamespace
        where k.confrelid = {literal(parent)}::regclass and k.conparentid = 0
            and pg_has_role(c.relowner, 'usage') and has_schema_privilege(n.oid, 'usage')
        order by k.oid
    """)
    keys = []
    for schema, table, name, definition, comment, is_retired, is_own in found.rows:
        if own or not is_own:
            child = Relation(None, schema, table, TABLE)
            session.run(f"alter table {child} drop constraint {quote(name)}")
            if not is_retired:
                can_wait = not is_own and rebuilt_later(child)
                keys.append(ForeignKey(child, parent, name, definition, comment, can_wait))
    return keys


def restore(session: Session, key: ForeignKey) -> None:
    add = f"alter table {key.child} add constraint {quote(key.name)} {key.definition}"
    comment = f"comment on constraint {quote(key.name)} on {key.child} is "
    comment += "null" if key.comment is None else literal(key.comment)
    try:
        session.attempt(f"{add}; {comment}")
    except ServerError as error:
        if error.code == errorcodes.DUPLICATE_OBJECT:  # a post-hook has put it back
            return
        if error.code not in (errorcodes.FOREIGN_KEY_VIOLATION, *_DOES_NOT_FIT):
            raise
        if not key.can_wait:
            raise WarehouseError(
                f"The foreign key {key.name} of {key.child} would no longer hold"
                f" for {key.parent}: {error.detail or error.message}",
                hint="Mend the model, drop the key, or rebuild both tables in one command.",
            ) from None
        if error.code == errorcodes.FOREIGN_KEY_VIOLATION:
            session.run(f"{add} not valid; {comment}")
