"""The comment that goes with each query, so that a warehouse's log shows whose it is."""

from __future__ import annotations

import json

from sqlmagic_models.errors import Place, SqlmagicError
from sqlmagic_models.nodes import Node
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.macro_scope import MacroScope
from sqlmagic_models.parsing.node_dicts import node_dict
from sqlmagic_models.parsing.packages import root_name, root_setting
from sqlmagic_models.parsing.profiles import PROJECT_FILE, project_yaml, public_target
from sqlmagic_models.templating.helpers import DBT_VERSION
from sqlmagic_models.templating.scope import Namespace
from sqlmagic_models.templating.template import render_text
from sqlmagic_models.warehouses import Connection


def label_queries(inputs: Inputs, connection: Connection, node: Node) -> None:
    configured = root_setting(inputs, "query-comment")
    if "query-comment" not in project_yaml(inputs, PROJECT_FILE):
        configured = {}
    settings = configured if isinstance(configured, dict) else {"comment": configured}
    if "comment" in settings:
        scope = MacroScope(inputs, root_name(inputs))
        scope.bind(node=Namespace.of(node_dict(node)), connection_name=node.unique_id)
        try:
            text = render_text(str(settings["comment"] or ""), scope).strip()
        except SqlmagicError as error:
            raise error.at(Place(f"{PROJECT_FILE}, query-comment")) from None
    else:
        target = public_target(inputs)
        names = {name: target[name] for name in ("profile_name", "target_name")}
        text = json.dumps(
            {"app": "dbt", "dbt_version": DBT_VERSION, **names, "node_id": node.unique_id}
        )
    # Comments nest, so neither mark may survive inside one.
    connection.comment = text.replace("*/", "* /").replace("/*", "/ *")
    connection.comment_first = not settings.get("append")
