"""One page of the docs, as the output of a cell."""

from collections.abc import Mapping

from markupsafe import Markup

from sqlmagic_models.core.nodes import Node
from sqlmagic_models.frontends.views.cards import Card
from sqlmagic_models.frontends.views.docs_pages import Pages, title
from sqlmagic_models.frontends.views.graph_image import graph_image
from sqlmagic_models.frontends.views.graphs import Graph, name_of
from sqlmagic_models.frontends.views.markup import html, joined
from sqlmagic_models.frontends.views.node_states import kind_of
from sqlmagic_models.services.outcomes import Page
from sqlmagic_models.templating.macro import Macro

_SHEETS = ("kinds", "code", "run", "page")


def page_card(page: Page) -> Card:
    subject = page.subject
    return _node_card(page, subject) if isinstance(subject, Node) else _macro_card(page, subject)


def _node_card(page: Page, node: Node) -> Card:
    pages, built, target = Pages.around(page), page.columns, str(page.target)
    near = [*pages.parents(node), node, *pages.children(node.unique_id)]
    graph = Graph.of(pages.manifest, dict.fromkeys(each.unique_id for each in near))
    sections = pages.sections(node, built, page.compiled_sql)
    text = [
        f"{node.label} ({kind_of(node)}, {node.file}), on {target}",
        str(node.properties.get("description") or "No description."),
        *(
            f"  {name}  {kind}  {description}".rstrip()
            for name, kind, description in pages.listed_columns(node, built)
        ),
        *graph.lines({}),
    ]
    heading = title(name_of(node), kind_of(node), node.file)
    head = html(t'<div class="top">{heading}<span class="end">{target}</span></div>')
    picture = graph_image(graph, {}) if len(graph.nodes) > 1 else Markup()
    return Card(pages.redact("\n".join(text)), head, _body(sections), picture, _SHEETS)


def _macro_card(page: Page, macro: Macro) -> Card:
    pages = Pages.around(page)
    sections = pages.macro(macro, page.properties)
    text = f"{macro.name} (macro, {macro.file})\n{sections['About'].striptags()}\n{macro.text}"
    head = html(t'<div class="top">{title(macro.name, "macro", macro.file)}</div>')
    return Card(pages.redact(text), head, _body(sections), sheets=_SHEETS)


def _body(sections: Mapping[str, Markup]) -> Markup:
    return joined(
        t"<section>{name != 'About' and t'<h3>{name}</h3>'}{content}</section>"
        for name, content in sections.items()
    )
