"""Runs one data test and judges it."""

from __future__ import annotations

from contextlib import ExitStack

from sqlmagic_models.compilation.compiler import Compiled
from sqlmagic_models.errors import SqlmagicError
from sqlmagic_models.execution.executor import check_name, run_sql_header
from sqlmagic_models.execution.materializations.build import Build
from sqlmagic_models.relations import TABLE, VIEW
from sqlmagic_models.results import FAIL, PASS, WARN, NodeResult


def run_test(compiled: Compiled) -> NodeResult:
    scope, config = compiled.scope, compiled.node.config
    if (severity := str(config["severity"]).lower()) not in ("warn", "error"):
        raise SqlmagicError(f"A test's severity is warn or error, not '{config['severity']}'.")
    run_sql_header(scope)
    query, limit = compiled.query, config["limit"]
    if scope.call("should_store_failures"):
        query, limit = _store(compiled, scope.call("get_limit_subquery_sql", query, limit)), None
    sql = scope.call(
        "get_test_sql", query, config["fail_calc"], config["warn_if"], config["error_if"], limit
    )
    scope.written.append(sql)
    rows = scope.connection().execute(sql).rows
    if len(rows) != 1:
        raise SqlmagicError(f"`fail_calc` must give one number, but gave {len(rows)} rows.")
    calculated, should_warn, should_error = rows[0]
    if calculated is not None and not hasattr(calculated, "__int__"):
        raise SqlmagicError(f"`fail_calc` must give a number, not {calculated!r}.")
    failures = int(calculated or 0)  # the sum of no rows is NULL
    if should_error and severity == "error":
        status, condition = FAIL, config["error_if"]
    elif should_warn:
        status, condition = (
            FAIL if scope.runtime.argument("warn_error") else WARN,
            config["warn_if"],
        )
    else:
        return NodeResult(compiled.node, PASS, failures=failures)
    message = f"{failures:,} failure{'s' * (failures != 1)}"
    return NodeResult(
        compiled.node,
        status,
        message if condition == "!= 0" else f"{message} ({condition})",
        failures,
    )


def _store(compiled: Compiled, query: str) -> str:
    """Keep the failing rows in the warehouse, and give the query that reads them back."""
    node, connection = compiled.node, compiled.scope.connection()
    kind = node.config["store_failures_as"] or TABLE
    if kind not in (TABLE, VIEW):
        raise SqlmagicError(f"store_failures_as is table, view or ephemeral, not '{kind}'.")
    check_name(connection, node)
    with connection.lock(node.relation), ExitStack() as afterwards, connection.transaction():
        build = Build(compiled, connection, compiled.scope.existing, lambda _: False, afterwards)
        with build.replacing(kind) as relation:
            if kind == VIEW:
                build.run_macro("get_create_view_as_sql", relation, query)
            else:
                build.run_macro("get_create_table_as_sql", False, relation, query)
    return f"select * from {node.relation}"
