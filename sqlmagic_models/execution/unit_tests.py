"""Unit tests: a model's SQL is run on given rows, and must give the expected ones."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from sqlmagic_models.compilation.compiler import Compiled, compile_node, compile_scope
from sqlmagic_models.compilation.run_scope import CompileOptions, RunScope
from sqlmagic_models.compilation.runtime import Connect, Runtime
from sqlmagic_models.core.errors import Place, SqlmagicError
from sqlmagic_models.core.nodes import SEED, Node, Ref, SourceRef
from sqlmagic_models.core.relations import Column, Relation
from sqlmagic_models.core.results import FAIL, PASS, NodeResult
from sqlmagic_models.execution.executor import sql_header
from sqlmagic_models.execution.materializations.seed import seed_columns, seed_of
from sqlmagic_models.execution.unit_test_fixtures import (
    check_common_types,
    fixture_rows,
    fixture_sql,
    named_columns,
    rows_sql,
)
from sqlmagic_models.parsing.node_scope import ParseScope
from sqlmagic_models.parsing.references import resolve
from sqlmagic_models.sql import sql_text
from sqlmagic_models.templating.macro import Macro
from sqlmagic_models.templating.template import render_text

SIDE = "actual_or_expected"
_EXPECTED = "expected output"
_ROWS_SHOWN = 5


class _FixtureScope(RunScope):
    """The model's scope, in which each parent is a CTE of the given rows."""

    def __init__(self, runtime: Runtime, test: Node, connect: Connect) -> None:
        model = resolve(runtime.inputs, test.package, test.references[0])
        super().__init__(runtime, model, connect, CompileOptions(whole=True))
        self._test_file = test.file
        self._overrides = test.properties.get("overrides") or {}
        self._given = {
            self._input(fixture["input"]).unique_id: fixture for fixture in test.properties["given"]
        }
        macros = self._overrides.get("macros") or {}
        # An override of something that is not a macro, such as invocation_id, is a plain value.
        self.bind(
            **{n: macros[n] for n in macros if "." not in n and not callable(self.resolve(n))}
        )

    def _input(self, call: str) -> Node:
        if call.strip() == "this":
            return self.node
        scope = ParseScope(self.inputs, self.node)
        parsed = scope.record(lambda: render_text(f"{{{{ {call} }}}}", scope))
        if len(parsed.references) != 1:
            raise SqlmagicError(f"The input `{call}` should be a ref(), a source() or `this`.")
        return resolve(self.inputs, self.package, parsed.references[0])

    def relation_of(self, reference: Ref | SourceRef) -> Relation:
        return self._fixture(resolve(self.inputs, self.package, reference))

    def _fixture(self, parent: Node) -> Relation:
        if parent.unique_id not in self._given:
            raise SqlmagicError(
                f"The unit test gives no rows for '{parent.label}'.", hint="Add it to `given`."
            )
        name = self.dialect.Relation.cte(
            f"{list(self._given).index(parent.unique_id)}_{parent.name}"[:40]
        ).render()
        if name not in self.filtered:
            try:
                self.filtered[name] = self._given_sql(parent)
            except SqlmagicError as error:
                raise error.at(Place(self._test_file)) from None
        relation = self.runtime.relation(parent, self.connection)
        return self.read_as(parent, replace(relation, stand_in=name))

    def _given_sql(self, parent: Node) -> str:
        fixture, connection = self._given[parent.unique_id], self.connection()
        if fixture["rows"] is None and parent.resource_type == SEED:
            seed = seed_of(self.inputs, parent)
            rows = fixture_rows(fixture | {"rows": seed.rows.to_pylist()})
            return rows_sql(connection, rows, seed_columns(connection, parent, seed))
        return fixture_sql(connection, fixture, lambda: self._columns(parent), f"'{parent.label}'")

    def _columns(self, parent: Node) -> Sequence[Column]:
        relation, connection = self.runtime.relation(parent, self.connection), self.connection()
        if not parent.is_ephemeral and (relation.stand_in or connection.find(relation)):
            return connection.describe(f"select * from {relation}")
        if parent.resource_type == SEED:
            return seed_columns(connection, parent, seed_of(self.inputs, parent))
        if not parent.raw_code:
            raise SqlmagicError(
                f"'{parent.label}' must exist, so that its columns are known.",
                hint="Build it first.",
            )
        return connection.describe(
            compile_node(self.runtime, parent, self.connection, self.compile_options).query
        )

    def bound(self, macro: Macro) -> Any:
        overridden = self._overrides.get("macros") or {}
        for name in (f"{macro.package}.{macro.name}", macro.name):
            if name in overridden:
                return lambda *args, value=overridden[name], **kwargs: value
        return super().bound(macro)

    def find_var(self, name: str) -> tuple[Any, ...]:
        overridden = self._overrides.get("vars") or {}
        return (overridden[name],) if name in overridden else super().find_var(name)

    def jinja_env_var(self, var: str, default: Any = None) -> Any:
        overridden = self._overrides.get("env_vars") or {}
        return overridden[var] if var in overridden else super().jinja_env_var(var, default)

    @property
    def jinja_this(self) -> Relation:
        return (
            self._fixture(self.node) if self.node.unique_id in self._given else self.node.relation
        )


@dataclass(frozen=True, slots=True)
class UnitTestQuery:
    compiled: Compiled
    # This query returns the actual and the expected rows. The first column tells them apart.
    both: str


@contextmanager
def unit_test_query(runtime: Runtime, test: Node, connect: Connect) -> Iterator[UnitTestQuery]:
    """The query must run inside the block, where the model's `sql_header` holds."""
    compiled = compile_scope(_FixtureScope(runtime, test, connect))
    with ExitStack() as header:
        with compiled.blamed():
            header.enter_context(sql_header(compiled.scope))
        yield _compare_with_expected(compiled, test, connect)


def _compare_with_expected(compiled: Compiled, test: Node, connect: Connect) -> UnitTestQuery:
    with compiled.blamed():
        columns = connect().describe(compiled.query)
    expect = test.properties["expect"]
    expected = fixture_sql(connect(), expect, lambda: columns, _EXPECTED)
    is_sql = expect["format"] == "sql"
    if is_sql:
        names = {column.name.lower() for column in connect().describe(expected)}
    else:
        names = {name for row in fixture_rows(expect) for name in row}
    compared = ", ".join(c.quoted for c in named_columns(names, columns, _EXPECTED) or columns)
    sides = [
        f"select '{side}' as {SIDE}, {compared} from {sql_text.enclosed(sql)} as {side}_rows"
        for side, sql in (("actual", compiled.query), ("expected", expected))
    ]
    both = "\nunion all\n".join(sides)
    if is_sql:  # Rows of the other formats already have the model's types.
        with compiled.blamed():
            common = connect().describe(both)[1:]
        for side in sides:
            check_common_types(connect(), side, common)
    return UnitTestQuery(compiled, both)


def run_unit_test(runtime: Runtime, test: Node, connect: Connect) -> NodeResult:
    with (
        connect().transaction(rehearsal=True),
        unit_test_query(runtime, test, connect) as query,
        query.compiled.blamed(),
    ):
        response = connect().execute(query.both)
    actual, expected = (
        Counter(tuple(map(_comparable, row[1:])) for row in response.rows if row[0] == side)
        for side in ("actual", "expected")
    )
    if actual == expected:
        return NodeResult(test, PASS, failures=0, compiled_code=query.compiled.sql)
    lines = [f"The rows differ, in ({', '.join(response.names[1:])})."]
    for label, rows in (("expected", expected - actual), ("actual  ", actual - expected)):
        lines += [
            f"  only {label}  {', '.join(row)}" for row in list(rows.elements())[:_ROWS_SHOWN]
        ]
    return NodeResult(test, FAIL, "\n".join(lines), 1, compiled_code=query.compiled.sql)


def _comparable(value: Any) -> str:
    if hasattr(value, "as_tuple") and "." in (text := f"{value:f}"):  # 1.50 is 1.5
        return text.rstrip("0").rstrip(".")
    if isinstance(value, memoryview):
        value = value.tobytes()
    return "NULL" if value is None else repr(value) if isinstance(value, str) else str(value)
