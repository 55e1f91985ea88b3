"""The verbs that write the docs site, serve it, and show a page of it."""

import os
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sqlmagic_models.commands.call import Call
from sqlmagic_models.commands.grammar import verb
from sqlmagic_models.commands.inspecting import COMPILED_KINDS
from sqlmagic_models.commands.options import (
    NOT_SELECTING,
    RUNNING,
    SELECTION,
    argument,
    flag,
    value,
)
from sqlmagic_models.commands.outcomes import Outcome
from sqlmagic_models.commands.running import run_nodes
from sqlmagic_models.compilation.compiler import compile_node
from sqlmagic_models.core.errors import SqlmagicError, suggest
from sqlmagic_models.core.nodes import ANALYSIS, EXPOSURE, REFERABLE, SEED, SOURCE, Node
from sqlmagic_models.core.storage import inside, write_atomically
from sqlmagic_models.core.wording import counted
from sqlmagic_models.execution.catalog_json import read_catalog
from sqlmagic_models.execution.run import Run
from sqlmagic_models.execution.workers import interruptibly
from sqlmagic_models.parsing.configs import as_list
from sqlmagic_models.parsing.macros import all_macros
from sqlmagic_models.parsing.packages import root_setting
from sqlmagic_models.state.last_results import LastResults

if TYPE_CHECKING:
    from sqlmagic_models.frontends.views.cards import Card
    from sqlmagic_models.frontends.views.docs_pages import Built, Pages

INDEX = "index.html"
_USUAL_PORT = 8080


@verb(
    "docs generate",
    *SELECTION,
    flag("--compile/--no-compile", default=True, help="Also give the compiled SQL."),
    flag("--empty-catalog", help="Do not ask the warehouse about its relations."),
    flag("--static", help="Also write the site as static_index.html, where dbt puts it."),
    *RUNNING,
)
def docs_generate(call: Call) -> Outcome:
    """Write the docs site as one index.html, with manifest.json and catalog.json."""
    from sqlmagic_models.frontends.views.docs_site import site

    outcome = Outcome()
    chosen = call.selected([*COMPILED_KINDS, SEED, SOURCE])
    compiled: dict[str, str | None] = {}
    if call["compile"] and (nodes := [n for n in chosen if n.resource_type in COMPILED_KINDS]):
        report = run_nodes(call, nodes, action=Run.compile)
        compiled = {result.node.unique_id: result.compiled_code for result in report.results}
        outcome.error = report.error
    elif call["compile"]:
        call.write_manifest({})
    described = [n for n in chosen if n.resource_type in (*REFERABLE, SOURCE)]
    catalog = _catalog(call, [] if call["empty_catalog"] else described)
    call.folder.write_catalog(catalog)
    page = site(call.inputs, compiled, _columns(catalog))
    for name in (INDEX, *["static_index.html"] * call["static"]):
        _publish(call, name, page.encode(errors="replace"))
    for file in (file for folder in _asset_folders(call) for file in folder.rglob("*")):
        if file.is_file() and file.resolve() == file:  # a link could lead to a private file
            _publish(call, file.relative_to(call.workspace.root), file.read_bytes())
    relations = counted(sum(map(len, catalog.values())), "relation")
    call.say(
        f"Wrote {os.path.relpath(call.target_path / INDEX)} and catalog.json, with {relations}"
        f" of {call.target}.\nOpen that file, or serve it with: %dbt docs serve"
    )
    return outcome


def _catalog(call: Call, nodes: list[Node]) -> dict[str, dict[str, Any]]:
    return interruptibly(call.runtime.warehouse, lambda: read_catalog(call.runtime, nodes))


def _columns(catalog: Mapping[str, Mapping[str, Any]]) -> dict[str, Built]:
    return {key: e["columns"].values() for part in catalog.values() for key, e in part.items()}


def _asset_folders(call: Call) -> list[Path]:
    """Descriptions link to these, so each has a copy beside the site."""
    named = as_list(root_setting(call.inputs, "asset-paths"))
    folders = (inside(call.workspace.root, str(folder)) for folder in named)
    return [folder for folder in folders if not call.target_path.is_relative_to(folder)]


def _publish(call: Call, path: str | Path, content: bytes) -> None:
    write_atomically(inside(call.target_path.resolve(), path), content, durable=False)


class Served(Outcome):
    def __init__(self, address: str) -> None:
        super().__init__()
        self.address = address

    def value(self) -> str:
        return self.address


@verb(
    "docs serve",
    value(
        "--port",
        type=click.IntRange(0, 65535),
        metavar="N",
        help=f"Without it, {_USUAL_PORT} or else any that is free.",
    ),
    flag("--browser/--no-browser", default=True, help="In a shell, open the site in a browser."),
    flag("--stop", help="Stop serving."),
    *NOT_SELECTING,
)
def docs_serve(call: Call) -> Outcome:
    """Serve the docs site on 127.0.0.1. In a notebook or in Python, it runs in the background."""
    from sqlmagic_models.frontends.views.docs_server import serving

    call.workspace.serving.close()
    if call["stop"]:
        call.say("The docs site is not being served.")
        return Outcome()
    if not (index := inside(call.target_path.resolve(), INDEX)).is_file():
        raise SqlmagicError("There is no docs site yet.", hint="Write it with: %dbt docs generate")
    ports = [_USUAL_PORT, 0] if call["port"] is None else [call["port"]]
    assets = [index.parent / each.relative_to(call.workspace.root) for each in _asset_folders(call)]
    address = call.workspace.serving.enter_context(serving(index, assets, ports))
    if not call.frontend.is_shell:
        call.say(f"Serving the docs at {address}\nStop with: %dbt docs serve --stop")
        return Served(address)
    call.say(f"Serving the docs at {address}\nStop with Ctrl-C.", "print")
    if call["browser"]:
        import webbrowser

        webbrowser.open(address)
    try:
        threading.Event().wait()
    except KeyboardInterrupt:  # how it is meant to end
        call.say("Stopped.")
    return Outcome()


class Page(Outcome):
    def __init__(self, card: Card) -> None:
        super().__init__()
        self.card = card

    def value(self) -> Card:
        return self.card

    def text(self) -> str:
        return self.card.text


@verb("docs", argument("name"))
def docs(call: Call) -> Outcome:
    """Show the docs page of a model, seed, snapshot, source, exposure or macro."""
    from sqlmagic_models.frontends.views.docs_cards import macro_card, node_card

    name, pages = call["name"], node_pages(call)
    named = {
        spelling: node
        for node in reversed(call.dag.nodes.values())  # the root project's come first, and win
        if node.resource_type in (*REFERABLE, SOURCE, EXPOSURE, ANALYSIS)
        for label in [node.label.rpartition(":")[2]]
        for spelling in (node.label, label, f"{node.package}.{label}")
    }
    macros = {
        spelling: macro
        for macro in reversed(all_macros(call.inputs))
        for spelling in (macro.name, f"{macro.package}.{macro.name}")
    }
    if node := named.get(name):
        built, sql = built_columns(call, node), compiled_sql(call, node)
        return Page(node_card(pages, node, built, sql, str(call.target)))
    if macro := macros.get(name):
        return Page(macro_card(pages, call.inputs, macro))
    hint = suggest(name, [*named, *macros, "generate", "serve"])
    raise SqlmagicError(f"There is nothing named '{name}' to document.", hint=hint)


def node_pages(call: Call) -> Pages:
    from sqlmagic_models.frontends.views.docs_pages import Pages

    last_results = LastResults(call.workspace.root, call.target).read()
    return Pages(call.dag.manifest, last_results, call["target"] or "")


def built_columns(call: Call, node: Node) -> Built:
    try:
        return _columns(_catalog(call, [node])).get(node.unique_id, ())
    except SqlmagicError as error:
        call.say(f"The columns are only those in YAML. {error.message}", "warn")
        return ()


def compiled_sql(call: Call, node: Node) -> str | None:
    def render() -> str:
        with call.runtime.lazy_connection(rehearsal=True) as connect:
            return compile_node(call.runtime, node, connect).sql

    if node.resource_type not in COMPILED_KINDS:
        return None
    try:
        return interruptibly(call.runtime.warehouse, render)
    except SqlmagicError as error:
        call.say(f"It does not compile. {error}", "warn")
        return None
