"""Which columns of which tables each column of one query is made from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import Scope, traverse_scope

from sqlmagic_models.adapters.dialect import Dialect
from sqlmagic_models.adapters.registry import dialect_of
from sqlmagic_models.sql.select_lists import after_qualifying, before_qualifying

# Stands for the columns of a table that cannot be listed.
REST = "*"


@dataclass(frozen=True, slots=True)
class ParentTable:
    """A table that the query may read. `columns` ends in REST if there may be others."""

    key: str
    columns: Sequence[str]


@dataclass
class Origins:
    """Where one column comes from. With no sources and no doubts, it reads no column."""

    # A table's key, and one of its columns.
    sources: dict[tuple[str, str], None] = field(default_factory=dict)
    doubts: dict[str, None] = field(default_factory=dict)
    # The outermost expression on the way that is more than a name.
    expression: str = ""


def untraced(reason: str, names: Sequence[str] = ()) -> dict[str, Origins]:
    return {name: Origins(doubts={reason: None}) for name in names or [REST]}


def trace(sql: str, warehouse_type: str, tables: Mapping[str, ParentTable]) -> dict[str, Origins]:
    """Find the origins of each output column. `tables` is keyed by the names in `sql`."""
    try:
        return _Tracer(sql, dialect_of(warehouse_type), tables).outputs()
    except ParseError as error:
        near = next((each.get("highlight") for each in error.errors), None)
        return untraced(f"sqlglot cannot parse the SQL{f' near `{near}`' if near else ''}")
    except SqlglotError as error:
        return untraced(f"sqlglot cannot follow the SQL: {str(error).splitlines()[0]}")
    except Exception as error:  # sqlglot fails in many ways on SQL that it half understands
        return untraced(f"sqlglot cannot follow the SQL: {type(error).__name__}")


class _Tracer:
    def __init__(self, sql: str, dialect: Dialect, tables: Mapping[str, ParentTable]) -> None:
        self._dialect = dialect.sqlglot_name
        self._reuses_aliases = dialect.reuses_aliases
        self._fold = str.lower if dialect.folds_columns else str
        query = sqlglot.parse_one(sql, dialect=self._dialect)
        spelled = [name for table in tables.values() for name in table.columns]
        spelled += [alias.alias for alias in query.find_all(exp.Alias)]
        known = set(map(self._fold, spelled))
        before_qualifying(query, dialect, lambda name: self._fold(name) in known)
        self._spelling = {self._fold(name): name for name in spelled}
        query = normalize_identifiers(query, dialect=self._dialect)
        self._tables = self._rename_tables(query, tables)
        schema: dict[str, object] = {
            name: {dialect.quote(column): "unknown" for column in table.columns}
            for name, table in self._tables.items()
            if table.columns and REST not in table.columns
        }
        query = qualify(
            query,
            dialect=self._dialect,
            schema=schema,
            expand_alias_refs=False,
            allow_partial_qualification=True,
            validate_qualify_columns=False,
            quote_identifiers=False,
        )
        after_qualifying(query)
        scopes = traverse_scope(query)
        self._root = scopes[-1]
        self._scopes = {id(scope.expression): scope for scope in scopes}
        self._origins = Origins()
        self._seen: set[tuple[int, str | int]] = set()

    def _rename_tables(
        self, query: exp.Expr, tables: Mapping[str, ParentTable]
    ) -> dict[str, ParentTable]:
        """Give each table a one-part name, since a sqlglot schema cannot mix lengths of name."""
        named = {}
        for written, table in tables.items():
            try:
                parsed = exp.to_table(written, dialect=self._dialect)
            except SqlglotError:  # a source that is a subquery
                continue
            named[self._path(normalize_identifiers(parsed, dialect=self._dialect))] = table
        renamed = {}
        for read in list(query.find_all(exp.Table)):
            if known := named.get(self._path(read)):
                renamed[name := f"sqlmagic_{list(tables.values()).index(known)}"] = known
                if not read.alias:
                    read.set(
                        "alias",
                        exp.TableAlias(this=exp.to_identifier(read.name or name, quoted=True)),
                    )
                read.set("this", exp.to_identifier(name))
                read.set("db", None)
                read.set("catalog", None)
        for column in query.find_all(exp.Column):
            if column.args.get("catalog"):  # as in {{ ref('a') }}.id
                path = tuple(part.name for part in column.parts[:-1])
                if path in named:
                    column.set("db", None)
                    column.set("catalog", None)
        return renamed

    def _path(self, table: exp.Table) -> tuple[str, ...]:
        parts = table.parts
        return tuple(p.name if isinstance(p, exp.Identifier) else p.sql() for p in parts)

    def outputs(self) -> dict[str, Origins]:
        outputs = {}
        for name in self._names(self._root):
            self._origins, self._seen = Origins(), set()
            self._follow(self._root, name)
            outputs[self._spelling.get(name, name)] = self._origins
        return outputs

    def _doubt(self, reason: str) -> None:
        self._origins.doubts[reason] = None

    def _branches(self, scope: Scope) -> list[Scope]:
        query = scope.expression
        if isinstance(query, exp.SetOperation):
            return [self._scopes[id(side.unnest())] for side in (query.left, query.right)]
        return [self._scopes[id(query.unnest())]] if isinstance(query, exp.Subquery) else []

    def _names(self, source: Scope | exp.Table) -> list[str]:
        """List the source's columns in order."""
        if isinstance(source, exp.Table):
            known = self._tables.get(source.name)
            names = list(map(self._fold, known.columns)) if known else [REST]
            aliases = source.alias_column_names
            return (
                [*aliases, *names[len(aliases) :]]
                if known or isinstance(source.this, exp.Identifier)
                else aliases or names
            )
        query = source.expression
        if branches := self._branches(source):
            sides = branches if query.args.get("by_name") else branches[:1]
            return list(dict.fromkeys(name for side in sides for name in self._names(side)))
        if not isinstance(query, exp.Select):
            return list(getattr(query, "named_selects", ())) or [REST]
        names = []
        for item in query.selects:
            if item.is_star:
                excluded = _star_parts(item, "except_")
                for each in self._sources(source, item.text("table")):
                    names += [name for name in self._names(each) if name not in excluded]
            else:
                names.append(REST if item.find(exp.Columns) else item.alias_or_name)
        return list(dict.fromkeys(names))

    def _sources(self, scope: Scope, alias: str = "") -> list[Scope | exp.Table]:
        """The source that goes by `alias`, or with no alias, all that the query selects from."""
        selected = scope.selected_sources.items()
        return [source for name, (_, source) in selected if alias in ("", name)]

    def _follow(self, source: Scope | exp.Table, name: str) -> None:
        if isinstance(source, exp.Table):
            return self._reach(source, name)
        source = self._whole(source)
        if (id(source), name) in self._seen:
            return None
        self._seen.add((id(source), name))
        query = source.expression
        if branches := self._branches(source):
            self._follow_branches(query, branches, name)
        elif isinstance(query, exp.Select):
            self._follow_select(source, query, name)
        elif name in (names := self._names(source)) and (rows := _listed_rows(query)):
            for row in rows:
                self._note(value := row.expressions[names.index(name)])
                self._read(source.parent or source, value)
        elif isinstance(query, exp.Lateral) and id(query.this.unnest()) in self._scopes:
            self._follow(self._scopes[id(query.this.unnest())], name)
        else:  # a function that gives rows, or a list of constants
            self._note(query.this if isinstance(query, exp.Lateral) else query)
            self._read(source.parent or source, query)
        return None

    def _whole(self, scope: Scope) -> Scope:
        """Inside a recursive CTE, sqlglot lets its name stand for its first branch alone."""
        if self._scopes.get(id(scope.expression)) is scope:
            return scope
        cte = scope.expression.find_ancestor(exp.CTE)
        return self._scopes.get(id(cte.this.unnest()), scope) if cte else scope

    def _follow_branches(self, query: exp.Expr, branches: list[Scope], name: str) -> None:
        first = self._names(branches[0])
        # The second side of `except` only takes rows away.
        for branch in branches[:1] if isinstance(query, exp.Except) else branches:
            names = self._names(branch)
            if query.args.get("by_name"):
                if name in names or REST in names:
                    self._follow(branch, name)
            elif branch is branches[0]:
                self._follow(branch, name)
            elif name in first and REST not in (*first, *names) and len(first) == len(names):
                self._follow(branch, names[first.index(name)])
            else:
                self._doubt("a union's columns cannot be lined up")

    def _follow_select(self, scope: Scope, query: exp.Select, name: str) -> None:
        items = [item for item in query.selects if not item.is_star]
        if any(item.find(exp.Columns) for item in items) and name not in query.named_selects:
            return self._doubt("columns(...), a pattern or a struct's * is not expanded")
        stars = [item for item in query.selects if item.is_star]
        replaced = (_star_parts(star, "replace").get(name) for star in stars)
        renamed = (_star_parts(star, "rename").get(name) for star in stars)
        named = (item for item in items if item.alias_or_name == name)
        if item := next(filter(None, (*named, *replaced, *renamed)), None):
            self._note(item.unalias())
            return self._read(scope, item)
        behind = [source for star in stars for source in self._sources(scope, star.text("table"))]
        if name == REST:
            for source in behind:
                if REST in self._names(source):
                    self._follow(source, REST)
        elif not self._look_up(scope, behind, name):
            self._doubt(f"no table has a column {name}")
        return None

    def _note(self, value: exp.Expr) -> None:
        if not self._origins.expression and not isinstance(value.unnest(), exp.Column):
            plain = value.copy()
            columns = list(plain.find_all(exp.Column))
            # Tables are named only where that tells two columns apart.
            if len(set(columns)) == len({column.name for column in columns}):
                for column in columns:
                    column.set("table", None)
            self._origins.expression = plain.sql(
                self._dialect, comments=False, normalize_functions="lower"
            )

    def _read(self, scope: Scope, value: exp.Expr) -> None:
        """Follow every column in `value`."""
        for part in _parts(value):
            if isinstance(part, exp.Column):
                self._read_column(scope, part)
            elif isinstance(part, exp.TableColumn):  # a whole row as one value
                self._read_row(scope, part.name)
            elif isinstance(part, exp.Star) and not isinstance(part.parent, exp.Count | exp.Column):
                self._read_row(scope, "")
            elif isinstance(part, exp.Columns | exp.PositionalColumn):
                self._doubt(f"{part.sql(self._dialect)} is not expanded")
            elif isinstance(part, exp.Window) and part.alias:
                for window in scope.expression.args.get("windows") or ():
                    if window.name == part.alias and window is not part:
                        self._read(scope, window)
            elif part is not value and (inner := self._scopes.get(id(part))):
                for name in self._names(inner):
                    self._follow(inner, name)
                if isinstance(part.parent, exp.Exists) and (where := part.args.get("where")):
                    self._read(inner, where)

    def _read_row(self, scope: Scope, alias: str) -> None:
        for source in self._sources(scope, alias):
            for column in self._names(source):
                self._follow(source, column)

    def _read_column(self, scope: Scope, column: exp.Column) -> None:
        if column.is_star:
            return self._read_row(scope, column.table)
        if alias := self._earlier_alias(scope, column):
            if any(REST in self._names(source) for source in self._sources(scope)):
                return self._doubt(
                    f"{column.name} could be an alias, or a column that is not known"
                )
            return self._read(scope, alias)
        outer: Scope | None = scope
        while outer:
            if any(column.table == pivot.alias for pivot in outer.pivots):
                return self._doubt("a pivot is not followed")
            candidates = self._sources(outer, column.table)
            if self._look_up(outer, candidates, column.name):
                return None
            outer = outer.parent if not (outer.is_cte or (candidates and column.table)) else None
        return self._doubt(f"no table has a column {column.name}")

    def _earlier_alias(self, scope: Scope, column: exp.Column) -> exp.Expr | None:
        """DuckDB lets a select list use its own names, where no table has them."""
        query = scope.expression
        if column.table or not self._reuses_aliases or not isinstance(query, exp.Select):
            return None
        if any(column.name in self._names(source) for source in self._sources(scope)):
            return None
        for item in query.selects:
            if any(part is column for part in item.find_all(exp.Column)):
                break
            if item.alias == column.name and item.unalias() != exp.column(column.this):
                return item
        return None

    def _look_up(self, scope: Scope, sources: Sequence[Scope | exp.Table], name: str) -> bool:
        """Follow `name` into the one of `sources` that has it. False if none can."""
        if sources and scope.pivots:
            self._doubt("a pivot is not followed")
            return True
        having = [source for source in sources if name in self._names(source)]
        unlisted = [source for source in sources if REST in self._names(source)]
        if not having and len(unlisted) > 1:
            self._doubt(f"{name} could be from several tables whose columns are not known")
            return True
        for source in having or unlisted:
            self._follow(source, name)
        return bool(having or unlisted)

    def _reach(self, table: exp.Table, name: str) -> None:
        known = self._tables.get(table.name)
        if not known and (arguments := list(table.this.find_all(exp.Column)) if table.this else []):
            self._note(table.this)
            for column in arguments:
                self._read_column(self._scopes[id(table.parent_select)], column)
            return None
        if not known and isinstance(table.this, exp.GenerateSeries):
            return self._note(table.this)
        if name in (aliases := table.alias_column_names):
            listed = known.columns[: len(aliases)] if known else [REST]
            if REST in listed or len(listed) < len(aliases):
                return self._doubt(f"{name} renames a column that is not known")
            name = listed[aliases.index(name)]
        spelled = {self._fold(column): column for column in known.columns} if known else {}
        key = known.key if known else ".".join(self._path(table))
        self._origins.sources[key, spelled.get(name, name)] = None
        return None


def _parts(value: exp.Expr) -> Iterator[exp.Expr]:
    """Walk the expressions in `value`, yielding subqueries without entering them."""
    return value.walk(
        prune=lambda part: part is not value and isinstance(part, exp.Select | exp.SetOperation)
    )


def _listed_rows(query: exp.Expr) -> list[exp.Expr]:
    """Return the rows of a `values` list, which may be lateral."""
    inner = query.this.unnest() if isinstance(query, exp.Lateral) else query
    rows = inner.expressions if isinstance(inner, exp.Values) else []
    return rows if any(row.find(exp.Column) for row in rows) else []


def _star_parts(star: exp.Expr, clause: str) -> dict[str, exp.Expr]:
    """What a star's `exclude`, `replace` or `rename` holds, by output name."""
    star = star.this if isinstance(star, exp.Column) else star
    return {part.alias_or_name: part for part in star.args.get(clause) or ()}
