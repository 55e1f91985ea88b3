"""Runs one data test and judges it."""

from collections.abc import Sequence
from typing import Any

from sqlmagic_models.compilation.compiler import Compiled
from sqlmagic_models.compilation.runtime_adapter import AdapterResponse
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.relations import TABLE, VIEW
from sqlmagic_models.core.results import FAIL, PASS, WARN, NodeResult
from sqlmagic_models.core.wording import counted
from sqlmagic_models.execution.executor import (
    check_name,
    custom_materialization,
    run_custom,
    sql_header,
)
from sqlmagic_models.execution.materializations import new_build
from sqlmagic_models.templating.macro import Macro

_VERDICT = ("failures", "should_warn", "should_error")


def run_test(compiled: Compiled) -> NodeResult:
    scope, config = compiled.scope, compiled.node.config
    if (severity := str(config["severity"]).lower()) not in ("warn", "error"):
        raise SqlmagicError(f"A test's severity is warn or error, not '{config['severity']}'.")
    custom = custom_materialization(scope)
    rows = _ask_custom(compiled, custom) if custom else _ask(compiled, compiled.query)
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
            FAIL if scope.runtime.options.warn_error else WARN,
            config["warn_if"],
        )
    else:
        return NodeResult(compiled.node, PASS, failures=0)  # also under its thresholds, as in dbt
    message = counted(failures, "failure")
    return NodeResult(
        compiled.node,
        status,
        message if condition == "!= 0" else f"{message} ({condition})",
        failures,
    )


def _ask(compiled: Compiled, query: str) -> Sequence[Sequence[Any]]:
    scope, config = compiled.scope, compiled.node.config
    limit = config["limit"]
    with sql_header(scope):
        if scope.call("should_store_failures"):
            query, limit = (
                _store(compiled, scope.call("get_limit_subquery_sql", query, limit)),
                None,
            )
        sql = scope.call(
            "get_test_sql", query, config["fail_calc"], config["warn_if"], config["error_if"], limit
        )
        scope.written.append(sql)
        return scope.connection().execute(sql).rows


def _ask_custom(compiled: Compiled, macro: Macro) -> Sequence[Sequence[Any]]:
    from sqlmagic_models.compilation.agate_tables import agate_table

    scope = compiled.scope

    def built_in(_: str) -> None:
        rows = list(map(tuple, _ask(compiled, scope["sql"])))  # the macro may have changed it
        scope.call("store_result", "main", AdapterResponse("OK"), agate_table(_VERDICT, rows))

    scope.bind(sql=compiled.query)
    run_custom(compiled, macro, built_in)
    main = scope.call("load_result", "main")
    if not main or main["table"] is None or len(main["table"].columns) != len(_VERDICT):
        raise SqlmagicError(f"A test materialization must fetch {', '.join(_VERDICT)} as `main`.")
    return [row.values() for row in main["table"].rows]


def _store(compiled: Compiled, query: str) -> str:
    """Keep the failing rows in the warehouse, and give the query that reads them back."""
    node, connection = compiled.node, compiled.scope.connection()
    kind = node.config["store_failures_as"] or TABLE
    if kind not in (TABLE, VIEW):
        raise SqlmagicError(f"store_failures_as is table, view or ephemeral, not '{kind}'.")
    check_name(connection, node)
    with connection.lock(node.relation), connection.atomically():
        build = new_build(compiled, compiled.scope.existing)
        if kind == VIEW:
            build.define(VIEW, "get_create_view_as_sql", query)
        else:
            with build.replacing(TABLE) as relation:
                build.create_table(relation, query)
    return f"select * from {node.relation}"
