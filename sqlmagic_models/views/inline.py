"""One page of the docs, as the output of a cell."""

from collections.abc import Mapping

from markupsafe import Markup

from sqlmagic_models.nodes import Node
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.templating.macro import Macro
from sqlmagic_models.views.cards import Card
from sqlmagic_models.views.drawing import drawing
from sqlmagic_models.views.graphs import Graph, name_of
from sqlmagic_models.views.legend import kind_of
from sqlmagic_models.views.markup import h, joined
from sqlmagic_models.views.pages import Built, Pages, title

_SHEETS = ("kinds", "code", "run", "page")


def node_card(pages: Pages, node: Node, built: Built, compiled: str | None, target: str) -> Card:
    near = [*pages.parents(node), node, *pages.children(node.unique_id)]
    graph = Graph.of(pages.manifest, dict.fromkeys(each.unique_id for each in near))
    sections = pages.sections(node, built, compiled)
    text = [
        f"{node.label} ({kind_of(node)}, {node.file}), on {target}",
        str(node.properties.get("description") or "No description."),
        *(
            f"  {name}  {kind}  {description}".rstrip()
            for name, kind, description in pages.listed_columns(node, built)
        ),
        *graph.lines({}),
    ]
    head = h("div.top", title(name_of(node), kind_of(node), node.file), h("span.end", target))
    picture = drawing(graph, {}) if len(graph.nodes) > 1 else Markup()
    return Card(pages.redact("\n".join(text)), head, _body(sections), picture, _SHEETS)


def macro_card(pages: Pages, inputs: Inputs, macro: Macro) -> Card:
    sections = pages.macro(inputs, macro)
    text = f"{macro.name} (macro, {macro.file})\n{sections['About'].striptags()}\n{macro.text}"
    head = h("div.top", title(macro.name, "macro", macro.file))
    return Card(pages.redact(text), head, _body(sections), sheets=_SHEETS)


def _body(sections: Mapping[str, Markup]) -> Markup:
    return joined(
        h("section", name != "About" and h("h3", name), html) for name, html in sections.items()
    )
