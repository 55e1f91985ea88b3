"""Running a cell's node: the preview that checks it, and the build that `--build` asks for."""

import contextlib
from dataclasses import replace
from typing import TYPE_CHECKING, NoReturn

from sqlmagic_models.adapters.errors import TooCostlyError
from sqlmagic_models.adapters.registry import dialect_of
from sqlmagic_models.commands.call import Call
from sqlmagic_models.commands.previews import NotAQueryError, preview_with_sql
from sqlmagic_models.commands.reading import own_tests
from sqlmagic_models.commands.running import run_nodes
from sqlmagic_models.compilation.compiler import Compiled, compile_node
from sqlmagic_models.compilation.run_scope import CompileOptions
from sqlmagic_models.core.errors import Place, SqlmagicError, UnreachableError
from sqlmagic_models.core.events import Reporter
from sqlmagic_models.core.nodes import MODEL, SEED, SNAPSHOT, TEST, UNIT_TEST, Node
from sqlmagic_models.core.storage import read_editable
from sqlmagic_models.execution.materializations import builder_of
from sqlmagic_models.execution.materializations.seed import seed_of
from sqlmagic_models.execution.preview import behind, previewing
from sqlmagic_models.parsing.inputs import file_text
from sqlmagic_models.services.authoring.destinations import MACRO
from sqlmagic_models.services.authoring.semicolons import without_final_semicolons
from sqlmagic_models.services.authoring.undefined_names import suspect_names

if TYPE_CHECKING:
    import pyarrow as pa

# dbt-core puts the SQL of these inside other statements.
_WRAPPED_KINDS = (MODEL, SNAPSHOT, TEST)


def text_to_save(call: Call, kind: str, path: str, text: str) -> str:
    """A cell's text without a final semicolon, unless its file already holds that very text."""
    if ";" not in text or kind not in (*_WRAPPED_KINDS, MACRO) or not path.endswith(".sql"):
        return text
    if _is_saved(call, path, text):
        return text
    return without_final_semicolons(text, dialect_of(call.target.type))


def _is_saved(call: Call, path: str, text: str) -> bool:
    saved = read_editable(call.workspace.root, path) or b""
    return text.strip() == saved.decode("utf-8-sig", "replace").replace("\r\n", "\n").strip()


def try_out(call: Call, node: Node) -> tuple[pa.Table, str] | str:
    """Its rows and SQL or, for a node that may be saved without them, why there are none."""
    if node.resource_type != SEED:
        call.runtime.strict[node.file] = suspect_names(call.inputs, node.file)
    try:
        tried = _preview(call, node)
        _check_next_run(call, node)
    except UnreachableError as error:
        return _check_offline(call, node, error)
    return tried


def _preview(call: Call, node: Node) -> tuple[pa.Table, str] | str:
    try:
        return preview_with_sql(call, node, lambda compiled: _refuse_semicolon(call, compiled))
    except NotAQueryError as error:
        call.say(error.message)
        return "it is not a query"
    except TooCostlyError as error:  # the dry run that told its cost has also checked it
        call.say(f"{error.message}\n{error.hint}", "warn")
        return "the query would cost too much"


def _check_offline(call: Call, node: Node, unreachable: UnreachableError) -> str:
    """Checks all that needs no warehouse, and gives the reason why there are no rows."""

    def refuse() -> NoReturn:
        raise unreachable

    if node.resource_type == SEED:
        seed_of(call.inputs, node)
    else:
        with contextlib.suppress(UnreachableError):
            compiled = compile_node(call.runtime, node, refuse, CompileOptions(whole=True))
            compiled.statement  # noqa: B018
            _refuse_semicolon(call, compiled)
    why = f"{call.target} cannot be reached"
    cause = f"{unreachable.message}\n{unreachable.hint}".strip()
    call.say(f"The SQL is unchecked, since {why}. {cause}", "warn")
    return why


def _refuse_semicolon(call: Call, compiled: Compiled) -> None:
    """Refuses one that `text_to_save` cannot remove, since a macro or a branch gives it."""
    node, dialect = compiled.node, compiled.scope.dialect
    if node.resource_type not in _WRAPPED_KINDS or node.is_python or call["draft"]:
        return
    if (
        compiled.statement != compiled.body
        and without_final_semicolons(node.raw_code, dialect) == node.raw_code
        and not _is_saved(call, node.file, file_text(call.inputs, node.file) or "")
    ):
        raise SqlmagicError(
            "This compiles to SQL with a semicolon, which dbt-core rejects.",
            Place(node.file),
            hint="Remove it from the branch or the macro that writes it.",
        )


def _check_next_run(call: Call, node: Node) -> None:
    """A preview shows an incremental model whole, but the next run of a built one adds to it."""
    if node.materialized != "incremental" or call.runtime.options.full_refresh:
        return
    if node.is_python and "is_incremental" not in node.raw_code:
        return
    with call.runtime.warehouse.connection() as connection:
        if not connection.find(node.relation):
            return

    def check(compiled: Compiled) -> None:
        _refuse_semicolon(call, compiled)
        compiled.scope.connection().describe(builder_of(compiled.scope).query_to_check(compiled))

    try:
        previewing(
            replace(call.runtime, reporter=Reporter(lambda _: None)), node, check, whole=False
        )
    except TooCostlyError as error:  # a query that one of its macros runs
        call.say(f"Its incremental branch is unchecked. {error.message}", "warn")
    except UnreachableError:
        raise
    except SqlmagicError as error:
        raise error.changed(
            message=f"The next incremental run would fail: {error.message}",
            hint=error.hint
            or "If it needs a column that the built table lacks, add --build --full-refresh.",
        ) from None


def build_saved(call: Call, node: Node) -> SqlmagicError | None:
    call.inputs.begin(call.inputs.invocation)
    dag, runtime = call.dag, call.runtime
    if node.unique_id not in dag.nodes:
        raise SqlmagicError(f"'{node.label}' is disabled, so it cannot be built.")
    children = (dag.nodes[key] for key in dag.children(node.unique_id))
    tests = [*own_tests(call, node), *(n for n in children if n.resource_type == UNIT_TEST)]
    # A full refresh can lose rows, so it is not for a model that only a test reads.
    spared = (SNAPSHOT, "incremental") if call["full_refresh"] else (SNAPSHOT,)
    for_tests = behind(runtime, *(test for test in tests if not dag.problem(test)), spared=spared)
    # What the preview inlined must be built too, or the model would not hold the rows just shown.
    keys = dict.fromkeys([*behind(runtime, node), node.unique_id, *for_tests])
    nodes = [dag.nodes[key] for key in keys if not dag.nodes[key].is_ephemeral]
    call.options["select"] = [node.label]
    if error := run_nodes(call, [*nodes, *tests], tests_first=True).error:
        return error
    try:  # only now is there a table to check its incremental branch against
        call.render_with(full_refresh=False)
        _check_next_run(call, node)
    except SqlmagicError as error:
        return error.changed(hint="It was saved and built all the same.")
    return None
