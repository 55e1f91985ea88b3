"""Putting a new relation in the place of an old one, under the views that stand on it.

A view is bound to a relation, not to its name. So the old relation is retired under another name,
the new one takes its place, and each view is defined again. A view whose columns change type is
itself retired and made anew, and so on upwards. Nothing is dropped with `cascade`.

A view that no longer fits, and that the command rebuilds later, stays on the retired relation,
with all that stands on it. If that rebuild fails, it still gives its old rows.
"""

from collections.abc import Callable, Sequence

from psycopg2 import errorcodes

from sqlmagic_models.core.errors import WarehouseError
from sqlmagic_models.core.relations import Relation, quote
from sqlmagic_models.warehouses.postgres import dependents, foreign_keys
from sqlmagic_models.warehouses.postgres.catalog import RETIRED_PREFIX
from sqlmagic_models.warehouses.postgres.dependents import Blueprint, Member
from sqlmagic_models.warehouses.postgres.foreign_keys import ForeignKey
from sqlmagic_models.warehouses.postgres.locking import CONTENTION, with_family_locked
from sqlmagic_models.warehouses.postgres.session import ServerError, Session

_USED_BY_A_VIEW = (errorcodes.FEATURE_NOT_SUPPORTED, errorcodes.DEPENDENT_OBJECTS_STILL_EXIST)
_NOT_THE_VIEWS_FAULT = (*CONTENTION, errorcodes.QUERY_CANCELED)


def swap(
    session: Session,
    staged: Relation,
    existing: Relation,
    rebuilt_later: Callable[[Relation], bool],
) -> list[ForeignKey]:
    """Replace `existing`, and return the foreign keys into it for the caller to restore."""

    def work(family: list[Member]) -> list[ForeignKey]:
        old, keys = family[0], []
        if old.has_triggers:
            keys = foreign_keys.detach(session, old.name, rebuilt_later, own=False)
        _replace(session, staged, family, rebuilt_later)
        return keys

    return with_family_locked(session, existing, work)


def alter(
    session: Session, table: Relation, sql: str, rebuilt_later: Callable[[Relation], bool]
) -> None:
    """Postgres will not change a column that a view uses, so such views are made again."""

    def work(family: list[Member]) -> None:
        old, *views = family
        try:
            return session.attempt(sql)
        except ServerError as error:
            if not views or error.code not in _USED_BY_A_VIEW:
                raise
        plans = dependents.blueprints(session, family)
        drops = (f"drop {view.keyword} {view.name}" for view in reversed(views))
        _drop(session.run, "; ".join((*drops, sql)), family[::-1])
        broken = []
        for view in (view for view in views if not view.is_retired):
            try:
                session.attempt(_making(view, plans[view.oid]))
            except ServerError as error:
                if error.code in _NOT_THE_VIEWS_FAULT:
                    raise
                if not rebuilt_later(view.relation):
                    broken.append((view, error))
        if broken:
            raise _broken_views_error(old, broken)
        return None

    with_family_locked(session, table, work)


def _replace(
    session: Session,
    staged: Relation,
    family: Sequence[Member],
    rebuilt_later: Callable[[Relation], bool],
) -> None:
    old, *views = family
    promote = f"alter table {staged.render()} rename to {quote(old.relation.identifier or '')}"
    if not views:
        _drop(session.run, f"drop {old.keyword} {old.name}; {promote}", [old])
        return
    if any(view.relation.key == staged.key for view in views):
        raise WarehouseError(f"{old.name} cannot become a view that reads {old.name} itself.")

    plans = dependents.blueprints(session, family)
    session.run(f"{plans[old.oid].retire}; {promote}")
    dependents.pass_on_read_grants(session, old, [v for v in views if old.oid in v.parents])
    retired, left, broken = {old.oid: old}, [], []
    for view in views:
        plan = plans[view.oid]
        can_wait = view.is_retired or rebuilt_later(view.relation)
        try:
            if view.parents & retired.keys() and not _redefine(session, view, plan):
                session.attempt(f"{plan.retire}; {_making(view, plan)}")
                retired[view.oid] = view
            elif plan.holds_rows and not can_wait:
                session.attempt(f"refresh materialized view {view.name}")
        except ServerError as error:
            if error.code in _NOT_THE_VIEWS_FAULT:
                raise
            if can_wait:
                left.append(view)
            else:
                broken.append((view, error))
    if broken:
        raise _broken_views_error(old, broken)

    gone = list(reversed(retired.values()))
    drops = [f"drop {member.keyword} if exists {member.retired_name}" for member in gone]
    if left:  # the retired stay for now, but only for the sake of those views
        without = [f"drop {view.keyword} if exists {view.name} cascade" for view in left]
        _drop(session.rehearse, "; ".join(without + drops), gone)
    else:
        _drop(session.run, "; ".join(drops), gone)


def _redefine(session: Session, view: Member, plan: Blueprint) -> bool:
    """Bind a plain view to the new relations where it stands, if its columns allow that."""
    if not view.relation.is_view:
        return False
    try:
        session.attempt(plan.create)
    except ServerError as error:
        if error.code == errorcodes.INVALID_TABLE_DEFINITION:
            return False
        raise
    return True


def _making(view: Member, plan: Blueprint) -> str:
    fill = [f"refresh materialized view {view.name}"] if plan.holds_rows else []
    return "; ".join([plan.create, plan.furnish, *fill])


def _drop(send: Callable[[str], object], sql: str, members: Sequence[Member]) -> None:
    try:
        send(sql)
    except ServerError as error:
        if error.code != errorcodes.DEPENDENT_OBJECTS_STILL_EXIST:
            raise
        detail = error.detail
        for member in members:
            detail = detail.replace(f"{RETIRED_PREFIX}{member.oid}", str(member.relation.name))
        raise WarehouseError(
            f"{members[-1].name} cannot be replaced, since these would be lost:\n  "
            + detail.replace("\n", "\n  "),
            hint="Drop them in a pre-hook, and make them again in a post-hook.",
        ) from None


def _broken_views_error(old: Member, broken: list[tuple[Member, ServerError]]) -> WarehouseError:
    reasons = "".join(f"\n  {view.name}: {error.message.splitlines()[0]}" for view, error in broken)
    hint = "Change or drop them, or select them too if they are models."
    if owners := sorted({view.owner for view, _ in broken if not view.alterable}):
        hint += (
            f" To restore a view, this role must be a member of its owner ({', '.join(owners)})"
            " and be allowed to create in its schema."
        )
    return WarehouseError(
        f"{old.name} cannot be replaced, since these views would break:{reasons}", hint=hint
    )
