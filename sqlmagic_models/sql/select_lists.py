"""Rewrites a parsed query's select lists where sqlglot reads them otherwise than a warehouse."""

import itertools
from collections.abc import Callable

from sqlglot import exp

from sqlmagic_models.adapters.dialect import Dialect

_WRITTEN = "sqlmagic_written"


def before_qualifying(query: exp.Expr, dialect: Dialect, is_column: Callable[[str], bool]) -> None:
    for part in list(query.find_all(exp.Select, exp.Coalesce, exp.Dot)):
        if isinstance(part, exp.Select):
            for item in list(part.selects):
                _name(item, dialect)
        elif isinstance(part, exp.Coalesce):
            part.meta[_WRITTEN] = True
        elif dialect.chains_calls and isinstance(part.expression, exp.Func):
            _mark_receiver(part.this, is_column)


def after_qualifying(query: exp.Expr) -> None:
    for part in list(query.find_all(exp.Select, exp.Coalesce)):
        if isinstance(part, exp.Select):
            _hide_struct_stars(part)
            _number_repeats(part)
        elif not part.meta.get(_WRITTEN):
            _keep_joined_sides(part)


def _name(item: exp.Expr, dialect: Dialect) -> None:
    """An item with no name gets the one that the warehouse gives it."""
    if dialect.filters_stars and isinstance(item, exp.Binary | exp.Not):
        tested = item.this.this if isinstance(item, exp.Not) else item.this
        if isinstance(tested, exp.Expr) and tested.is_star:  # * like 'x%'
            item.replace(exp.Columns(this=item.copy()))
            return
    if item.output_name or item.is_star or item.find(exp.Columns):
        return
    text = item.sql(dialect.sqlglot_name, comments=False, normalize_functions="lower")
    is_call = isinstance(item, exp.Func | exp.Window | exp.Filter | exp.WithinGroup)
    if name := dialect.column_name(text, is_call and not isinstance(item, exp.Binary)):
        _rename(item, name)


def _rename(item: exp.Expr, name: str) -> None:
    alias = exp.to_identifier(name, quoted=True)
    if isinstance(item, exp.Alias):
        item.set("alias", alias)
    else:
        item.replace(named := exp.Alias(alias=alias))
        named.set("this", item)


def _mark_receiver(receiver: exp.Expr, is_column: Callable[[str], bool]) -> None:
    """In DuckDB's `name.upper()`, sqlglot takes the column for the function's schema."""
    parts = list(receiver.flatten()) if isinstance(receiver, exp.Dot) else [receiver]
    names = [part for part in parts if isinstance(part, exp.Identifier)]
    if len(names) == len(parts) <= 2 and is_column(names[-1].name):
        receiver.replace(exp.column(names[-1], names[0] if len(names) == 2 else None))


def _hide_struct_stars(select: exp.Select) -> None:
    """A struct's fields are not known, so `address.*` is as opaque as `columns(...)`."""
    for item in list(select.selects):
        if isinstance(item, exp.Dot) and item.is_star:
            item.replace(exp.Columns(this=item.copy()))


def _number_repeats(select: exp.Select) -> None:
    """Number repeated names as DuckDB does. Others allow a repeat only where names are unused."""
    taken: set[str] = set()
    for item in list(select.selects):
        if item.is_star or not (name := item.output_name):
            continue
        if name in taken:
            name = next(new for n in itertools.count(1) if (new := f"{name}_{n}") not in taken)
            _rename(item, name)
        taken.add(name)


def _keep_joined_sides(merged: exp.Expr) -> None:
    """sqlglot merges the columns of `using` as a full join does, whichever join it is."""
    select = merged.parent_select
    joins = (j for j in select.find_all(exp.Join) if j.parent_select is select) if select else ()
    sides = {join.this.alias_or_name: join.side for join in joins}
    kept = [merged.this]
    for column in merged.expressions:
        side = sides.get(column.text("table"), "FULL")
        kept = {"FULL": [*kept, column], "RIGHT": [column]}.get(side, kept)
    merged.replace(exp.Coalesce(this=kept[0], expressions=kept[1:]) if kept[1:] else kept[0])
