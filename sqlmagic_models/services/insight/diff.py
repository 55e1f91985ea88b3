"""Compares two relations in the warehouse, as bags of rows.

Both are stacked, and window functions do the matching. Unlike joins, they take NULL as equal to
NULL and count duplicates, and no plan for them is worse than a sort.
"""

import difflib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from sqlmagic_models.adapters.dialect import Dialect
from sqlmagic_models.adapters.warehouse import Connection
from sqlmagic_models.core.relations import Column, Relation
from sqlmagic_models.execution.rows import RowLimits, fetch
from sqlmagic_models.execution.temporary_nodes import temporary_table

if TYPE_CHECKING:
    import pyarrow as pa

CHANGES = ("added", "removed", "changed")

# A sum of floats depends on the order in which a warehouse happens to add them.
ROUNDING = 1e-9

_TRAILING_ZEROS = (r"(\.\d*[1-9])0+$|\.0+$", r"\1")
_EXPONENT = ("[eE].*", "")


@dataclass(frozen=True, slots=True)
class Pair:
    """A column of the built relation and the same column of the edited model."""

    name: str
    old: Column | None
    new: Column | None

    @property
    def is_shared(self) -> bool:
        return bool(self.old and self.new)

    @property
    def is_retyped(self) -> bool:
        return bool(self.old and self.new and self.old.data_type != self.new.data_type)

    @property
    def holds_floats(self) -> bool:
        return bool(self.old and self.new and self.new.is_float() and not self.is_retyped)


@dataclass(frozen=True, slots=True)
class Difference:
    counts: dict[str, int]  # the rows `before` and `after`, those of each change, and `rounding`
    rows: pa.Table


def paired(old: Sequence[Column], new: Sequence[Column], *, folds_case: bool) -> list[Pair]:
    fold = str.lower if folds_case else str
    left = {fold(column.name): column for column in old}
    pairs = [Pair(column.name, left.pop(fold(column.name), None), column) for column in new]
    return pairs + [Pair(column.name, column, None) for column in left.values()]


def column_changes(old: Sequence[Column], pairs: Sequence[Pair]) -> dict[str, str]:
    """What becomes of each column that differs. Order counts: a `union` goes by it."""
    now = [pair.old.name for pair in pairs if pair.old and pair.new]
    before = [column.name for column in old if column.name in now]
    runs = difflib.SequenceMatcher(None, before, now, autojunk=False).get_matching_blocks()
    in_place = {name for start, _, size in runs for name in before[start : start + size]}
    changes = {}
    for pair in pairs:
        was, becomes = (column and column.data_type.lower() for column in (pair.old, pair.new))
        if not (pair.old and pair.new):
            changes[pair.name] = f"added as {becomes}" if becomes else "dropped"
            continue
        found = {
            f"retyped from {was} to {becomes}": pair.is_retyped,
            f"renamed from {pair.old.name}": pair.old.name != pair.name,
            "moved": pair.old.name not in in_place,
        }
        if said := " and ".join(filter(found.get, found)):
            changes[pair.name] = said
    return changes


@dataclass(frozen=True)
class RelationDiff:
    """Rows are compared on the columns that both sides have. `key` names some of those."""

    old: str  # each a relation, or a subquery with an alias
    new: Relation
    pairs: Sequence[Pair]
    key: Sequence[str]
    dialect: Dialect

    def run(self, connection: Connection, extent: RowLimits) -> Difference:
        """Compare the two sides. Call this in a rehearsal, which drops the temporary table."""
        table = temporary_table(connection, self._differing())
        tallies = [f"(select count(*) from {side})" for side in (self.old, self.new)]
        tallies += [f"(select count(*) from {table} where kind = '{kind}')" for kind in CHANGES]
        [counted] = connection.execute(f"select {', '.join(tallies)}").rows
        counts = dict(zip(("before", "after", *CHANGES), counted, strict=True))
        counts["rounding"] = self._count_rounded(connection, table, counts)
        listed = connection.execute(f"select distinct changed from {table}").rows
        first = {name for (names,) in listed if names for name in names.split(", ")}
        return Difference(counts, fetch(connection, self._shown(table, first), extent))

    def _count_rounded(
        self, connection: Connection, table: Relation, counts: dict[str, int]
    ) -> int:
        """The rows that differ only in the last digits of floats."""
        differ = counts["changed"] if self.key else min(counts["added"], counts["removed"])
        if not differ or not any(pair.holds_floats for pair in self.pairs):
            return 0
        if not self.key:  # the other columns pair the rows
            others = [pair.name for pair in self.pairs if not pair.holds_floats]
            table = temporary_table(connection, replace(self, key=others)._differing())
        [(count,)] = connection.execute(f"select count(*) from {table} where rounding = 1").rows
        return int(count)

    def _is_close(self, n: int) -> str:
        a, b = self._comparable(n, "a."), self._comparable(n, "b.")
        if not self.pairs[n].holds_floats:
            return f"({a} is not distinct from {b})"
        # The checks come in this order so that nothing overflows or is divided by zero.
        x, y = f"a.v{n}", f"b.v{n}"
        return (
            f"case when {a} is not distinct from {b} then true when ({x} > 0) <> ({y} > 0)"
            f" then false else abs({x} - {y}) / nullif(greatest(abs({x}), abs({y})), 0)"
            f" <= {ROUNDING} end"
        )

    def _differing(self) -> str:
        """A row for each difference. `a0` is the first column's old value, and `b0` its new."""
        shared = [n for n, pair in enumerate(self.pairs) if pair.is_shared]
        keys = [n for n in shared if self.pairs[n].name in self.key]
        rest = [n for n in shared if n not in keys]
        whole = _clause("partition by", [self._comparable(n) for n in (*keys, *rest)])
        key_values = [self._comparable(n) for n in keys]
        # With no key nothing is paired, so each side's rows are a group of their own.
        grouping = key_values or ["side"]
        ranking = ", ".join(f"{value} nulls last" for value in grouping)
        order = _clause("order by", [self._comparable(n) for n in rest])
        differs = [
            f"case when {self._comparable(n, 'a.')} is distinct from {self._comparable(n, 'b.')}"
            f" then {self.dialect.literal(self.pairs[n].name)} end"
            for n in rest
        ]
        # The list is joined in stages, since Postgres allows a function only 100 arguments.
        stages = [self._listed(differs[n : n + 90]) for n in range(0, len(differs), 90)]
        changed = self._listed(stages) if stages else f"cast(null as {self.dialect.text})"
        has_floats = any(self.pairs[n].holds_floats for n in rest)
        close = " and ".join(map(self._is_close, rest)) if has_floats else "false"
        values = [
            f"{side}.{self._slot(n, side)} as {side}{n}"
            for n, pair in enumerate(self.pairs)
            for side, column in (("a", pair.old), ("b", pair.new))
            if column
        ]
        return f"""
            with stacked as ({self._stacked()}),
            counted as (
                select *, row_number() over (alike order by side) as place,
                    sum(side) over alike as news, sum(1 - side) over alike as olds
                from stacked window alike as ({whole})
            ),
            unmatched as (
                select *, dense_rank() over (order by {ranking}) as bunch,
                    row_number() over (partition by {", ".join(grouping)}, side {order}) as turn
                from counted
                where place - side * olds > least(olds, news)
            )
            select
                case when a.side is null then 'added' when b.side is null then 'removed'
                    else 'changed' end as kind,
                case when a.side < b.side then {changed} end as changed,
                case when a.side < b.side and {close} then 1 else 0 end as rounding,
                coalesce(a.bunch, b.bunch) as bunch, coalesce(a.turn, b.turn) as turn,
                {", ".join(values)}
            from (select * from unmatched where side = 0) as a
            full join (select * from unmatched where side = 1) as b
                on a.bunch = b.bunch and a.turn = b.turn
        """

    def _slot(self, n: int, side: str) -> str:
        """Name a column of the union of both sides, which they share unless their types differ."""
        return f"{side}{n}" if self.pairs[n].is_retyped else f"v{n}"

    def _stacked(self) -> str:
        old, new = ["0 as side"], ["1"]
        for n, pair in enumerate(self.pairs):
            a, b = (column.quoted if column else "null" for column in (pair.old, pair.new))
            if pair.is_retyped:
                old += [f"{a} as a{n}", f"null as b{n}"]
                new += ["null", b]
            else:
                old.append(f"{a} as v{n}")
                new.append(b)
        return (
            f"select {', '.join(old)} from {self.old}"
            f" union all select {', '.join(new)} from {self.new}"
        )

    def _comparable(self, n: int, prefix: str = "") -> str:
        """Put a value of the union in a form that sorts and equals only the same value."""
        pair = self.pairs[n]
        assert pair.old
        assert pair.new
        dialect = self.dialect
        text = dialect.Column.create("", "text")
        if not pair.is_retyped:
            value = f"{prefix}v{n}"
            if "interval" in pair.new.data_type.lower():  # `=` takes a month for 30 days
                return dialect.comparable(dialect.as_text(value, pair.new), text)
            return dialect.comparable(value, pair.new)
        sides = (f"{prefix}a{n}", pair.old), (f"{prefix}b{n}", pair.new)
        if pair.old.is_moment() and pair.new.is_moment():
            return f"coalesce({', '.join(dialect.cast(v, dialect.instant) for v, _ in sides)})"
        if pair.old.is_float() and pair.new.is_float():
            return f"coalesce({', '.join(dialect.cast(v, dialect.float) for v, _ in sides)})"
        # Compare them as text, since a cast to either type could fail or hide a difference.
        either = f"coalesce({', '.join(dialect.as_text(*side) for side in sides)})"
        if pair.old.is_number() and pair.new.is_number():
            has_float = pair.old.is_float() or pair.new.is_float()
            either = self._any_notation(either) if has_float else self._cut(either, _TRAILING_ZEROS)
        return dialect.comparable(either, text)

    def _any_notation(self, number: str) -> str:
        """Write a number so that `1e-05` equals `0.00001`: its size as a float, and its digits."""
        dialect = self.dialect
        size = f"cast(cast({number} as {dialect.float}) + 0 as {dialect.text})"  # + 0 for -0
        digits = self._cut(f"replace(replace({number}, '.', ''), '-', '')", _EXPONENT)
        return f"({size} || ' ' || trim({digits}, '0'))"

    def _cut(self, text: str, pattern: tuple[str, str]) -> str:
        return f"regexp_replace({text}, {', '.join(map(self.dialect.literal, pattern))})"

    def _listed(self, texts: Sequence[str]) -> str:
        return f"nullif({self.dialect.listed(texts)}, '')"

    def _shown(self, table: Relation, first: Collection[str]) -> str:
        """The columns in `first` follow the key, since a wide frame is shown only in part."""
        taken = {pair.name.lower() for pair in self.pairs}
        columns = []
        for value, name, is_ours in self._outputs(first):
            while is_ours and name.lower() in taken:
                name += "_"
            taken.add(name.lower())
            columns.append(f"{value} as {self.dialect.quote(name)}")
        return f"select {', '.join(columns)} from {table} as d order by d.rounding, d.bunch, d.turn"

    def _outputs(self, first: Collection[str]) -> Iterator[tuple[str, str, bool]]:
        """List each output's value, its name, and whether we made that name up."""
        yield "d.kind", "change", True
        if self.key:
            yield "d.changed", "changed_columns", True
        ranks = [(pair.name not in self.key, pair.name not in first) for pair in self.pairs]
        for n, pair in sorted(enumerate(self.pairs), key=lambda each: ranks[each[0]]):
            sides = [("a", "old")] * bool(pair.old) + [("b", "new")] * bool(pair.new)
            if not pair.is_retyped and (pair.name in self.key or not self.key):
                yield f"coalesce({', '.join(f'd.{s}{n}' for s, _ in sides)})", pair.name, False
            else:
                yield from ((f"d.{s}{n}", f"{pair.name}_{age}", True) for s, age in sides)


def _clause(keyword: str, values: Sequence[str]) -> str:
    return f"{keyword} {', '.join(values)}" if values else ""
