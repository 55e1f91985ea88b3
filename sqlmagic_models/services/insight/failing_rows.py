"""The rows behind failing tests, read from the warehouse as it is now."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sqlmagic_models.compilation.compiler import Compiled, compile_node
from sqlmagic_models.compilation.runtime import Runtime
from sqlmagic_models.core.nodes import Node
from sqlmagic_models.execution.executor import sql_header
from sqlmagic_models.execution.rows import RowLimits, fetch
from sqlmagic_models.execution.unit_tests import unit_test_query
from sqlmagic_models.parsing.macros import dispatched_macro, visible_macro
from sqlmagic_models.sql.sql_text import enclosed
from sqlmagic_models.templating.macro import BUILTIN_PACKAGE

if TYPE_CHECKING:
    import pyarrow as pa

# These built-in tests report values and not rows. This gives the column that holds the values.
_VALUE_COLUMNS = {
    "unique": "unique_field",
    "accepted_values": "value_field",
    "relationships": "from_field",
}


def failing_rows(
    runtime: Runtime, test: Node, extent: RowLimits, subject: Node | None = None
) -> pa.Table | None:
    """Return the rows that the test selects.

    With a `subject`, return the whole failing rows of that node where they can be worked out, and
    None if the test is within its thresholds.
    """
    with runtime.lazy_connection(rehearsal=True) as connect:
        compiled = compile_node(runtime, test, connect)
        with compiled.blamed(), sql_header(compiled.scope):
            if subject is None:
                return fetch(connect(), compiled.query, extent)
            judged = [test.config[key] for key in ("fail_calc", "warn_if", "error_if", "limit")]
            sql = compiled.scope.call("get_test_sql", compiled.query, *judged)
            if not any(warns or fails for _, warns, fails in connect().execute(sql).rows):
                return None
            return fetch(connect(), _whole_rows(compiled, subject), extent)


def compared_rows(runtime: Runtime, unit_test: Node, extent: RowLimits) -> pa.Table:
    """Return a unit test's actual and expected rows. The first column tells them apart."""
    with (
        runtime.lazy_connection(rehearsal=True) as connect,
        unit_test_query(runtime, unit_test, connect) as query,
    ):
        return fetch(connect(), query.both, extent)


def _whole_rows(compiled: Compiled, subject: Node) -> str:
    test = compiled.node.test
    if not test or test.attached_to != subject.unique_id or not _is_ours(compiled, test.name):
        return compiled.query
    arguments = compiled.scope.test_arguments(test)
    values = f"select {_VALUE_COLUMNS[test.name]} from {enclosed(compiled.statement)} as failing"
    return compiled.with_parents(
        f"select * from {arguments['model']} where ({arguments['column_name']}) in ({values})"
    )


def _is_ours(compiled: Compiled, name: str) -> bool:
    inputs, node = compiled.scope.inputs, compiled.node
    if name not in _VALUE_COLUMNS or (
        node.test and node.test.namespace not in (None, BUILTIN_PACKAGE)
    ):
        return False
    macros = (
        visible_macro(inputs, node.package, f"test_{name}"),
        dispatched_macro(inputs, node.package, f"test_{name}", BUILTIN_PACKAGE),
    )
    return all(macro and macro.builtin for macro in macros)


def labelled(failures: Sequence[tuple[str, pa.Table]]) -> pa.Table:
    """Combine the failing rows of several tests, with each test's name in `failed_test`."""
    import pyarrow as pa

    kinds: dict[str, pa.DataType] = {"failed_test": pa.string()}
    tables = [pa.table({"failed_test": pa.array([], pa.string())})]
    for name, table in failures:
        # Two tests may select columns of one name and different types. The later one is renamed.
        names = [
            field.name
            if kinds.setdefault(field.name, field.type) == field.type
            and field.name != "failed_test"
            else f"{field.name} ({name})"
            for field in table.schema
        ]
        fields = [field.with_name(new) for field, new in zip(table.schema, names, strict=True)]
        label = pa.repeat(pa.scalar(name), table.num_rows)
        schema = pa.schema([pa.field("failed_test", pa.string()), *fields])
        tables.append(pa.Table.from_arrays([label, *table.columns], schema=schema))
    return pa.concat_tables(tables, promote_options="default")
