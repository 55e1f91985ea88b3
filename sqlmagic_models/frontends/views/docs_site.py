"""The docs site: one HTML file that holds its own styles, script and data."""

import base64
import hashlib
import json
import posixpath
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from markupsafe import Markup

from sqlmagic_models.core.nodes import ANALYSIS, Node
from sqlmagic_models.core.wording import counted
from sqlmagic_models.frontends.views.assets import script, styles
from sqlmagic_models.frontends.views.docs_pages import Pages
from sqlmagic_models.frontends.views.graphs import Graph, folder_of, name_of
from sqlmagic_models.frontends.views.markup import html
from sqlmagic_models.frontends.views.node_states import UNRUN, Badge, icon_of, kind_of
from sqlmagic_models.parsing.docs_blocks import Doc, package_docs
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.macros import all_macros
from sqlmagic_models.parsing.manifest import manifest
from sqlmagic_models.services.docs import macro_properties
from sqlmagic_models.services.outcomes import BuiltColumns
from sqlmagic_models.services.project_graph import DRAWN_KINDS

_SHEETS = ("theme", "kinds", "card", "code", "run", "page", "controls", "graph", "site")


def site(
    inputs: Inputs, compiled: Mapping[str, str | None], columns: Mapping[str, BuiltColumns]
) -> str:
    """`compiled` and `columns` are by unique id."""
    project = manifest(inputs)
    pages = Pages(project)
    nodes = [
        node
        for node in project.nodes.values()
        if node.resource_type in (*DRAWN_KINDS, ANALYSIS) and _is_shown(node.config)
    ]
    listed = [_node_page(pages, node, columns, compiled) for node in nodes]
    for macro in all_macros(inputs):
        properties = macro_properties(inputs, macro)
        if _is_shown(properties) and _is_shown(properties.get("config")):
            listed.append(
                _page(macro.unique_id, macro.name, "macro", macro.file, properties)
                | {
                    "folder": posixpath.dirname(macro.file),
                    "sections": pages.macro(macro, properties),
                }
            )
    for page in listed:
        page["description"] = pages.redact(page["description"])
    graph = Graph.of(project, (node.unique_id for node in nodes))
    kinds = Counter(page["id"].partition(".")[0] for page in listed)
    kinds["test"] = len({test for tests in graph.tests for test in tests})
    overview = package_docs(inputs, project.name).get("__overview__")
    data = {
        "project": project.name,
        "written": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        "overview": pages.markdown(overview.text if isinstance(overview, Doc) else ""),
        "counts": [counted(count, kind) for kind, count in kinds.items() if count],
        "pages": listed,
        "graph": graph.data,
        "badges": graph.badges({test: Badge(UNRUN) for tests in graph.tests for test in tests}),
    }
    return _document(project.name, json.dumps(data, ensure_ascii=False))


def _is_shown(settings: object) -> bool:
    docs = settings.get("docs") if isinstance(settings, dict) else None
    return not isinstance(docs, dict) or docs.get("show") is not False


def _page(key: str, name: str, kind: str, path: str, written: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "id": key,
        "name": name,
        "kind": kind,
        "icon": icon_of(kind),
        "path": path,
        "description": str(written.get("description") or ""),
    }


def _node_page(
    pages: Pages,
    node: Node,
    columns: Mapping[str, BuiltColumns],
    compiled: Mapping[str, str | None],
) -> dict[str, Any]:
    key = node.unique_id
    built = columns.get(key, ())
    return _page(key, name_of(node), kind_of(node), node.file, node.properties) | {
        "folder": folder_of(node),
        "tags": [pages.redact(tag) for tag in node.tags],
        "columns": [pages.redact(name) for name, _, _ in pages.listed_columns(node, built)],
        "sections": pages.sections(node, built, compiled.get(key)),
    }


def _document(name: str, data: str) -> str:
    code = script("site")
    signature = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
    # Only these two can end a script element, or keep it from ending.
    data = data.replace("</", "<\\/").replace("<!--", "\\u003c!--")
    policy = f"script-src 'sha256-{signature}'; object-src 'none'; base-uri 'none'"
    page = html(
        t'<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        t'<meta name="viewport" content="width=device-width, initial-scale=1">'
        t'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        t'<link rel="icon" href="data:,"><title>{name}</title>'
        t"<style>{Markup(styles(*_SHEETS))}</style></head>"
        t'<body class="sm"><noscript>This site needs JavaScript.</noscript>'
        t'<script type="application/json" id="data">{Markup(data)}</script>'
        t"<script>{Markup(code)}</script></body></html>\n"
    )
    return str(page)
