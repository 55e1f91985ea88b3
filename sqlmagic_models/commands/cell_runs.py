"""Running a cell's node: the preview that checks it, and the build that `--build` asks for."""

import contextlib
from typing import TYPE_CHECKING, NoReturn

from sqlmagic_models.commands.call import Call
from sqlmagic_models.commands.previews import (
    NotAQueryError,
    preview_with_sql,
)
from sqlmagic_models.commands.reading import own_tests
from sqlmagic_models.commands.running import run_nodes
from sqlmagic_models.compilation.compiler import compile_node
from sqlmagic_models.compilation.run_scope import Manner
from sqlmagic_models.errors import SqlmagicError, UnreachableError
from sqlmagic_models.execution.materializations.seed import seed_of
from sqlmagic_models.execution.preview import behind
from sqlmagic_models.nodes import SEED, Node
from sqlmagic_models.warehouses import TooCostlyError

if TYPE_CHECKING:
    import pyarrow as pa


def try_out(call: Call, node: Node) -> tuple[pa.Table, str] | str:
    """Its rows and SQL or, for a node that may be saved without them, why there are none."""
    runtime = call.runtime
    try:
        return preview_with_sql(call, node)
    except NotAQueryError as error:
        call.say(error.message)
        return "it is not a query"
    except TooCostlyError as error:  # the dry run that told its cost has also checked it
        call.say(f"{error.message}\n{error.hint}", "warn")
        return "the query would cost too much"
    except UnreachableError as error:
        unreachable = error

    def refuse() -> NoReturn:
        raise unreachable

    # All that can be checked without a warehouse still is.
    if node.resource_type == SEED:
        seed_of(call.inputs, node)
    else:
        with contextlib.suppress(UnreachableError):
            compile_node(runtime, node, refuse, Manner(whole=True)).statement  # noqa: B018
    why = f"{call.target} cannot be reached"
    cause = f"{unreachable.message}\n{unreachable.hint}".strip()
    call.say(f"The SQL is unchecked, since {why}. {cause}", "warn")
    return why


def build_saved(call: Call, node: Node) -> SqlmagicError | None:
    call.inputs.begin(call.inputs.invocation)
    dag = call.dag
    if node.unique_id not in dag.nodes:
        raise SqlmagicError(f"'{node.label}' is disabled, so it cannot be built.")
    # What the preview inlined must be built too, or the model would not hold the rows just shown.
    above = behind(call.runtime, node)
    nodes = [*(dag.nodes[key] for key in (*above, node.unique_id)), *own_tests(call, node)]
    call.options["select"] = [node.label]
    return run_nodes(call, [n for n in nodes if not n.is_ephemeral], tests_first=True).error
