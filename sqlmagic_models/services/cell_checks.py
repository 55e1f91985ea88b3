"""Running a cell's node: the preview that checks it, and the build that `--build` asks for."""

import contextlib
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NoReturn

from sqlmagic_models.adapters.errors import TooCostlyError
from sqlmagic_models.adapters.registry import dialect_of
from sqlmagic_models.compilation.compiler import Compiled, compile_node
from sqlmagic_models.compilation.run_scope import CompileOptions
from sqlmagic_models.core.errors import Place, SqlmagicError, UnreachableError
from sqlmagic_models.core.events import Reporter
from sqlmagic_models.core.nodes import MODEL, SEED, SNAPSHOT, TEST, UNIT_TEST, Node
from sqlmagic_models.core.storage import read_editable
from sqlmagic_models.core.text_files import decode
from sqlmagic_models.execution.materializations import builder_of
from sqlmagic_models.execution.materializations.seed import seed_of
from sqlmagic_models.execution.preview import behind, previewing
from sqlmagic_models.parsing.inputs import file_text
from sqlmagic_models.services.authoring.destinations import MACRO
from sqlmagic_models.services.authoring.semicolons import without_final_semicolons
from sqlmagic_models.services.authoring.undefined_names import suspect_names
from sqlmagic_models.services.node_runs import run_nodes
from sqlmagic_models.services.previews import (
    NotAQueryError,
    RowsRequest,
    accumulates,
    preview_with_sql,
)
from sqlmagic_models.services.selection import own_tests
from sqlmagic_models.services.task import Task

if TYPE_CHECKING:
    import pyarrow as pa


# dbt-core puts the SQL of these inside other statements.
_WRAPPED_KINDS = (MODEL, SNAPSHOT, TEST)


def text_to_save(task: Task, kind: str, path: str, text: str) -> str:
    """A cell's text without a final semicolon, unless its file already holds that very text."""
    if ";" not in text or kind not in (*_WRAPPED_KINDS, MACRO) or not path.endswith(".sql"):
        return text
    if _is_saved(task, path, text):
        return text
    return without_final_semicolons(text, dialect_of(task.target.type))


def _is_saved(task: Task, path: str, text: str) -> bool:
    saved = read_editable(task.workspace.root, path) or b""
    return text.strip() == decode(saved, path, lossy=True).strip()


@dataclass(frozen=True, kw_only=True)
class CellRequest(RowsRequest):
    # Preview, but do not save.
    draft: bool = False


def try_out(task: Task, request: CellRequest, node: Node) -> tuple[pa.Table, str] | str:
    """A node's rows and SQL or, if it may be saved without them, why there are none."""
    if node.resource_type != SEED:
        task.runtime.strict[node.file] = suspect_names(task.inputs, node.file)
    try:
        tried = _preview(task, request, node)
        _check_next_run(task, request, node)
    except UnreachableError as error:
        return _check_offline(task, request, node, error)
    return tried


def _preview(task: Task, request: CellRequest, node: Node) -> tuple[pa.Table, str] | str:
    try:
        return preview_with_sql(
            task, request, node, lambda compiled: _refuse_semicolon(task, request, compiled)
        )
    except NotAQueryError as error:
        task.say(error.message)
        return "it is not a query"
    except TooCostlyError as error:  # the dry run that told its cost has also checked it
        task.say(f"{error.message}\n{error.hint}", "warn")
        return "the query would cost too much"


def _check_offline(
    task: Task, request: CellRequest, node: Node, unreachable: UnreachableError
) -> str:
    """Checks all that needs no warehouse, and gives the reason why there are no rows."""

    def refuse() -> NoReturn:
        raise unreachable

    if node.resource_type == SEED:
        seed_of(task.inputs, node)
    else:
        with contextlib.suppress(UnreachableError):
            compiled = compile_node(task.runtime, node, refuse, CompileOptions(whole=True))
            compiled.statement  # noqa: B018 - it raises unless the SQL is one statement
            _refuse_semicolon(task, request, compiled)
    why = f"{task.target} cannot be reached"
    cause = f"{unreachable.message}\n{unreachable.hint}".strip()
    task.say(f"The SQL is unchecked, since {why}. {cause}", "warn")
    return why


def _refuse_semicolon(task: Task, request: CellRequest, compiled: Compiled) -> None:
    """Refuses a final semicolon that a macro or a branch writes, since we cannot remove that."""
    node, dialect = compiled.node, compiled.scope.dialect
    if node.resource_type not in _WRAPPED_KINDS or node.is_python or request.draft:
        return
    if (
        compiled.statement != compiled.body
        and without_final_semicolons(node.raw_code, dialect) == node.raw_code
        and not _is_saved(task, node.file, file_text(task.inputs, node.file) or "")
    ):
        raise SqlmagicError(
            "This compiles to SQL with a semicolon, which dbt-core rejects.",
            Place(node.file),
            hint="Remove it from the branch or the macro that writes it.",
        )


def _check_next_run(task: Task, request: CellRequest, node: Node) -> None:
    """A preview shows an incremental model whole, but the next run of a built one adds to it."""
    if node.is_python and "is_incremental" not in node.raw_code:
        return
    if task.options.full_refresh or not accumulates(task, node):
        return

    def check(compiled: Compiled) -> None:
        _refuse_semicolon(task, request, compiled)
        compiled.scope.connection().describe(builder_of(compiled.scope).query_to_check(compiled))

    try:
        previewing(
            replace(task.runtime, reporter=Reporter(lambda _: None)), node, check, whole=False
        )
    except TooCostlyError as error:  # a query that one of its macros runs
        task.say(f"Its incremental branch is unchecked. {error.message}", "warn")
    except UnreachableError:
        raise
    except SqlmagicError as error:
        raise error.changed(
            message=f"The next incremental run would fail: {error.message}",
            hint=error.hint
            or "If it needs a column that the built table lacks, add --build --full-refresh.",
        ) from None


def build_saved(task: Task, request: CellRequest, node: Node) -> SqlmagicError | None:
    task.inputs.begin(task.options)
    dag, runtime = task.dag, task.runtime
    if node.unique_id not in dag.nodes:
        raise SqlmagicError(f"'{node.label}' is disabled, so it cannot be built.")
    children = (dag.nodes[key] for key in dag.children(node.unique_id))
    tests = [*own_tests(task, node), *(n for n in children if n.resource_type == UNIT_TEST)]
    # A full refresh can lose rows, so it is not for a model that only a test reads.
    spared = (SNAPSHOT, "incremental") if task.options.full_refresh else (SNAPSHOT,)
    for_tests = behind(runtime, *(test for test in tests if not dag.problem(test)), spared=spared)
    # What the preview inlined must be built too, or the model would not hold the rows just shown.
    keys = dict.fromkeys([*behind(runtime, node), node.unique_id, *for_tests])
    nodes = [dag.nodes[key] for key in keys if not dag.nodes[key].is_ephemeral]
    if error := run_nodes(task, [*nodes, *tests], tests_first=True).error:
        return error
    try:  # only now is there a table to check its incremental branch against
        task.use_options(replace(task.options, full_refresh=False))
        _check_next_run(task, request, node)
    except SqlmagicError as error:
        return error.changed(hint="It was saved and built all the same.")
    return None
