"""Renders a node, and puts the parents that are not in the warehouse into it as CTEs."""

import difflib
import functools
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from sqlmagic_models.adapters.errors import UnclosedQuoteError
from sqlmagic_models.compilation.run_scope import CompileOptions, RunScope, cte_of
from sqlmagic_models.compilation.runtime import Connect, Runtime
from sqlmagic_models.core.errors import Place, SqlmagicError, WarehouseError
from sqlmagic_models.core.nodes import QUERY, Node, parents_first
from sqlmagic_models.parsing.file_nodes import template_of
from sqlmagic_models.parsing.references import place_of
from sqlmagic_models.sql import sql_text
from sqlmagic_models.sql.table_names import goes_by
from sqlmagic_models.templating.template import Template

_LONGEST_ALIGNED = 2000  # lines; aligning texts is quadratic at worst
_CURLY_QUOTES = "\u2018\u2019\u201c\u201d"


@dataclass(frozen=True)
class Compiled:
    scope: RunScope
    body: str  # the node's own SQL
    inlined: tuple[Compiled, ...] = ()  # each after those that it reads

    @property
    def node(self) -> Node:
        return self.scope.node

    @property
    def sql(self) -> str:
        return self.with_parents(self.body)

    @property
    def query(self) -> str:
        """The SQL as one statement with no semicolon, fit to go inside another."""
        return self.with_parents(self.statement)

    @functools.cached_property
    def statement(self) -> str:
        if self.node.is_python and self.body is self.node.raw_code:
            raise SqlmagicError(f"'{self.node.label}' is a Python model, which has no SQL.")
        statements = sql_text.statements(self.body, self.scope.dialect)
        if len(statements) == 1:
            return statements[0]
        place = place_of(self.scope.inputs, self.node)
        if not statements:
            raise SqlmagicError("There is no SQL here.", place)
        message = (
            f"A {self.node.resource_type} is one query, but this has {len(statements)} statements."
        )
        raise SqlmagicError(message, place, hint="Put the others in a pre_hook or post_hook.")

    def standalone(self, parent: Compiled) -> Compiled:
        """One of the inlined parents, with its own parents inlined."""
        rendered = {each.node.unique_id: each for each in self.inlined}
        return replace(parent, inlined=_in_reading_order(parent, rendered))

    def with_parents(self, statement: str) -> str:
        ctes = {cte_of(parent.node).render(): parent.statement for parent in self.inlined}
        return sql_text.with_ctes(statement, ctes | self.scope.filtered, self.scope.dialect)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Point an error in the block at this node, and at the user's own line if possible."""
        try:
            yield
        except SqlmagicError as raised:
            error = _with_typo_named(raised, self.scope.dialect)
            raise (error if error.places else error.at(*self._places(error))) from None

    def _places(self, error: SqlmagicError) -> Iterator[Place]:
        culprit, line = self._culprit(error) if isinstance(error, WarehouseError) else (self, None)
        yield place_of(self.scope.inputs, culprit.node, line and culprit._source_line(line))
        if culprit is not self:
            yield place_of(self.scope.inputs, self.node)

    def _culprit(self, error: WarehouseError) -> tuple[Compiled, int | None]:
        """The piece of SQL that the warehouse blames, and the line within it."""
        if error.line is None or self.node.is_python:
            return self, None
        for parent in self.inlined:
            start = error.sql.find(f"{cte_of(parent.node).render()} as (\n")
            line = error.line - error.sql.count("\n", 0, start) - 1
            if start >= 0 and 0 < line <= parent.statement.count("\n") + 1:
                return parent, line
        for statement in sql_text.statements(self.body, self.scope.dialect):
            whole = self.with_parents(statement)
            if (start := error.sql.find(whole)) >= 0:
                added = whole.count("\n") - statement.count("\n")
                above = self.body.count("\n", 0, self.body.find(statement))
                return self, max(1, error.line - error.sql.count("\n", 0, start) - added) + above
        return self, None

    def _source_line(self, line: int) -> int | None:
        """The line of the template that most likely gave this line of the SQL."""
        written, rendered = (
            [x.strip() for x in t.split("\n")] for t in (self.node.raw_code, self.body)
        )
        if len(rendered) > _LONGEST_ALIGNED:
            return None
        index = min(line, len(rendered)) - 1
        for _, start, end, first, last in difflib.SequenceMatcher(
            None, written, rendered
        ).get_opcodes():
            if first <= index < last:
                if end - start == last - first:
                    return start + index - first + 1
                # Lines that a loop repeated have their source outside the stretch.
                stretch = range(start, end) if start < end else range(len(written))
                return max(stretch, key=lambda n: _likeness(written[n], rendered[index])) + 1
        return None


def _with_typo_named(error: SqlmagicError, dialect: sql_text.Syntax) -> SqlmagicError:
    """Explain a typing mistake for which the warehouse's own message is unhelpful."""
    if not isinstance(error, WarehouseError) or error.hint:
        return error
    if isinstance(error, UnclosedQuoteError):  # Its message quotes the SQL that we added too.
        return error.changed(message="A quote is opened here, and never closed.")
    if any(token[0] in _CURLY_QUOTES for token in sql_text.tokens(error.sql, dialect)):
        return error.changed(hint="Replace curly quotes with straight ones.")
    return error


def _likeness(a: str, b: str) -> float:
    return difflib.SequenceMatcher(None, a[:200], b[:200]).ratio()


PLAIN = CompileOptions()


def compile_node(
    runtime: Runtime,
    node: Node,
    connect: Connect,
    compile_options: CompileOptions = PLAIN,
    names: Mapping[str, Any] | None = None,
) -> Compiled:
    """`names` are given to the template beside its usual ones."""
    scope = RunScope(runtime, node, connect, compile_options)
    scope.bind(**names or {})
    return compile_scope(scope)


def compile_scope(scope: RunScope) -> Compiled:
    own = _render(scope)
    rendered, pending = {scope.node.unique_id: own}, [own]
    for_parents = replace(scope.compile_options, whole=True, window=None)
    while pending:
        for unique_id, parent in pending.pop().scope.inlined.items():
            if unique_id not in rendered:
                rendered[unique_id] = _render(
                    RunScope(scope.runtime, parent, scope.connection, for_parents)
                )
                pending.append(rendered[unique_id])
    if own.scope.inlined:
        _refuse_cycle(rendered)
        own = replace(own, inlined=_in_reading_order(own, rendered))
    own.scope.bind(sql=own.sql, compiled_code=own.sql)
    return own


def _render(scope: RunScope) -> Compiled:
    node = scope.node
    if node.problem:
        raise node.problem.at()
    if node.is_python:
        return Compiled(scope, node.raw_code)
    if node.test is None:
        is_scratch = node.resource_type == QUERY
        template = (
            Template(node.raw_code) if is_scratch else template_of(scope.inputs, node.raw_code)
        )
        locate = functools.partial(place_of, scope.inputs, node)
        body = template.render(scope, locate, strict=scope.runtime.strict.get(node.file, ()))
        return Compiled(scope, _under_own_names(body, scope))
    try:
        return Compiled(scope, scope.generic_test_sql(node.test))
    except SqlmagicError as error:
        raise error.at(place_of(scope.inputs, node)) from None


def _under_own_names(sql: str, scope: RunScope) -> str:
    """`orders.id` must still work where a CTE of another name stands in for the table `orders`."""
    for cte, name in scope.renamed.items():
        if not re.search(rf"{re.escape(name)}[\"`]?\s*\.", sql, re.IGNORECASE):
            continue
        for use in reversed(list(re.finditer(rf"{re.escape(cte)}(?![\w.])", sql))):
            if alias := goes_by(sql, use.start(), name, scope.dialect):
                sql = f"{sql[: use.end()]} as {alias}{sql[use.end() :]}"
    return sql


def _refuse_cycle(rendered: dict[str, Compiled]) -> None:
    nodes = {key: each.node for key, each in rendered.items()}
    parents_first(nodes, {key: each.scope.inlined for key, each in rendered.items()})


def _in_reading_order(own: Compiled, rendered: dict[str, Compiled]) -> tuple[Compiled, ...]:
    """Depth first, as dbt orders them. There is no recursion, since a chain may be long."""
    ordered: dict[str, Compiled] = {}
    path = [(own, iter(own.scope.inlined))]
    while path:
        compiled, parents = path[-1]
        if (waiting := next((k for k in parents if k not in ordered), None)) is not None:
            path.append((rendered[waiting], iter(rendered[waiting].scope.inlined)))
        else:
            ordered[compiled.node.unique_id] = path.pop()[0]
    return tuple(ordered.values())[:-1]
