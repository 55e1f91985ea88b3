"""The comment that goes with each query, so that a warehouse's log shows whose it is."""

import json
from contextlib import suppress
from typing import Any

from sqlmagic_models.core.errors import Place
from sqlmagic_models.core.memo import memoised
from sqlmagic_models.core.nodes import Node
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.macro_scope import MacroScope
from sqlmagic_models.parsing.node_dicts import node_dict
from sqlmagic_models.parsing.packages import root_name
from sqlmagic_models.parsing.profiles import PROJECT_FILE, project_yaml, public_target
from sqlmagic_models.templating.blocks import Block
from sqlmagic_models.templating.helpers import DBT_VERSION
from sqlmagic_models.templating.macro import BoundMacro, Macro
from sqlmagic_models.templating.scope import Namespace

_PLACE = Place(f"{PROJECT_FILE}, query-comment")


@memoised
def _settings(inputs: Inputs) -> dict[str, Any]:
    written = project_yaml(inputs, PROJECT_FILE).get("query-comment", {})
    return written if isinstance(written, dict) else {"comment": written}


@memoised
def _as_macro(inputs: Inputs) -> Macro:
    """Treat the comment as the body of a macro, since it may call `return`."""
    body = str(_settings(inputs)["comment"] or "")
    block = Block("macro", "query_comment", "", "", body, "", 1)
    return Macro.from_block(block, root_name(inputs), PROJECT_FILE)


def comment_options(inputs: Inputs, node: Node) -> dict[str, Any]:
    """The `StatementOptions` that say which node a statement is for."""
    settings = _settings(inputs)
    if "comment" in settings:
        scope = MacroScope(inputs, root_name(inputs))
        scope.bind(node=Namespace.of(node_dict(node)), connection_name=node.unique_id)
        text = str(BoundMacro(_as_macro(inputs), scope, lambda _: _PLACE)()).strip()
    else:
        target = public_target(inputs)
        names = {name: target[name] for name in ("profile_name", "target_name")}
        text = json.dumps(
            {"app": "dbt", "dbt_version": DBT_VERSION, **names, "node_id": node.unique_id}
        )
    labels = _labels(text) if settings.get("job-label") else {}
    return {
        # Comments nest, so neither mark may survive inside one.
        "comment": text.replace("*/", "* /").replace("/*", "/ *"),
        "comment_first": not settings.get("append"),
        "labels": {"dbt_invocation_id": inputs.invocation.id} | labels,
    }


def _labels(comment: str) -> dict[str, str]:
    """Each entry of a JSON object is a label. Any other comment is one label as a whole."""
    with suppress(ValueError, AttributeError):
        return {key: str(value) for key, value in json.loads(comment).items()}
    return {"query_comment": comment}
