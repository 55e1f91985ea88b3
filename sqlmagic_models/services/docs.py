"""The services that write the docs site, serve it, and gather a page of it."""

import contextlib
import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sqlmagic_models.core.errors import SqlmagicError, suggest
from sqlmagic_models.core.nodes import ANALYSIS, EXPOSURE, REFERABLE, SEED, SOURCE, Node
from sqlmagic_models.core.storage import inside, write_atomically
from sqlmagic_models.core.wording import counted
from sqlmagic_models.execution.catalog_json import read_catalog
from sqlmagic_models.execution.run import Run
from sqlmagic_models.execution.workers import interruptibly
from sqlmagic_models.parsing.configs import as_list
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.macros import all_macros
from sqlmagic_models.parsing.packages import root_setting
from sqlmagic_models.parsing.properties import entries_named, rendered_entry
from sqlmagic_models.services.compile_nodes import COMPILED_KINDS, compiled_sql
from sqlmagic_models.services.node_runs import run_nodes
from sqlmagic_models.services.outcomes import BuiltColumns, Outcome, Page, Served
from sqlmagic_models.services.selection import NameRequest, Selection, node_with_id, selected
from sqlmagic_models.services.task import Task
from sqlmagic_models.state.last_results import LastResults
from sqlmagic_models.templating.macro import Macro

INDEX = "index.html"
_USUAL_PORT = 8080


@dataclass(frozen=True, kw_only=True)
class GenerateRequest(Selection):
    compile: bool = True
    empty_catalog: bool = False
    static: bool = False


@dataclass(frozen=True, kw_only=True)
class ServeRequest:
    port: int | None = None
    browser: bool = True
    stop: bool = False


def generate(task: Task, request: GenerateRequest) -> Outcome:
    """Write the docs site as one index.html, with manifest.json and catalog.json."""
    outcome = Outcome()
    chosen = selected(task, request, [*COMPILED_KINDS, SEED, SOURCE])
    compiled: dict[str, str | None] = {}
    if request.compile and (nodes := [n for n in chosen if n.resource_type in COMPILED_KINDS]):
        report = run_nodes(task, nodes, action=Run.compile, is_whole_project=not request.narrows)
        compiled = {result.node.unique_id: result.compiled_code for result in report.results}
        outcome.error = report.error
    elif request.compile:
        task.write_manifest({})
    described = [n for n in chosen if n.resource_type in (*REFERABLE, SOURCE)]
    catalog = _catalog(task, [] if request.empty_catalog else described)
    task.folder.write_catalog(catalog)
    site = task.frontend.renderer.docs_site(task.inputs, compiled, _columns(catalog))
    for name in (INDEX, *["static_index.html"] * request.static):
        _publish(task, name, site.encode(errors="replace"))
    for file in (file for folder in _asset_folders(task) for file in folder.rglob("*")):
        if file.is_file() and file.resolve() == file:  # a link could lead to a private file
            _publish(task, file.relative_to(task.workspace.root), file.read_bytes())
    relations = counted(sum(map(len, catalog.values())), "relation")
    task.say(
        f"Wrote {os.path.relpath(task.target_path / INDEX)} and catalog.json, with {relations}"
        f" of {task.target}.\nOpen that file, or serve it with: %dbt docs serve"
    )
    return outcome


def _catalog(task: Task, nodes: list[Node]) -> dict[str, dict[str, Any]]:
    return interruptibly(task.runtime.warehouse, lambda: read_catalog(task.runtime, nodes))


def _columns(catalog: Mapping[str, Mapping[str, Any]]) -> dict[str, BuiltColumns]:
    return {key: e["columns"].values() for part in catalog.values() for key, e in part.items()}


def _asset_folders(task: Task) -> list[Path]:
    """Descriptions link to these, so each has a copy beside the site."""
    named = as_list(root_setting(task.inputs, "asset-paths"))
    folders = (inside(task.workspace.root, str(folder)) for folder in named)
    return [folder for folder in folders if not task.target_path.is_relative_to(folder)]


def _publish(task: Task, path: str | Path, content: bytes) -> None:
    write_atomically(inside(task.target_path.resolve(), path), content, durable=False)


def serve(task: Task, request: ServeRequest) -> Outcome:
    """Serve the docs site on 127.0.0.1. In a notebook or in Python, it runs in the background."""
    from sqlmagic_models.services.docs_server import serving

    task.workspace.serving.close()
    if request.stop:
        task.say("The docs site is not being served.")
        return Outcome()
    if not (index := inside(task.target_path.resolve(), INDEX)).is_file():
        raise SqlmagicError("There is no docs site yet.", hint="Write it with: %dbt docs generate")
    ports = [_USUAL_PORT, 0] if request.port is None else [request.port]
    assets = [index.parent / each.relative_to(task.workspace.root) for each in _asset_folders(task)]
    address = task.workspace.serving.enter_context(serving(index, assets, ports))
    if not task.frontend.is_shell:
        task.say(f"Serving the docs at {address}\nStop with: %dbt docs serve --stop")
        return Served(address)
    task.say(f"Serving the docs at {address}\nStop with Ctrl-C.", "print")
    if request.browser:
        import webbrowser

        webbrowser.open(address)
    try:
        threading.Event().wait()
    except KeyboardInterrupt:  # how it is meant to end
        task.say("Stopped.")
    return Outcome()


def page(task: Task, request: NameRequest) -> Page:
    """Show the docs page of a model, seed, snapshot, source, exposure or macro."""
    name = request.name
    named = {
        spelling: node
        for node in reversed(task.dag.nodes.values())  # the root project's come first, and win
        if node.resource_type in (*REFERABLE, SOURCE, EXPOSURE, ANALYSIS)
        for label in [node.label.rpartition(":")[2]]
        for spelling in (node.label, label, f"{node.package}.{label}")
    }
    macros = {
        spelling: macro
        for macro in reversed(all_macros(task.inputs))
        for spelling in (macro.name, f"{macro.package}.{macro.name}")
    }
    if node := named.get(name):
        return node_page(task, node.unique_id, columns=True, code=True)
    if macro := macros.get(name):
        return replace(_page_of(task, macro), properties=macro_properties(task.inputs, macro))
    hint = suggest(name, [*named, *macros, "generate", "serve"])
    raise SqlmagicError(f"There is nothing named '{name}' to document.", hint=hint)


def node_page(task: Task, unique_id: str, *, columns: bool, code: bool) -> Page:
    """`columns` and `code` may each have to wait for the warehouse, so they are asked for."""
    node = node_with_id(task, unique_id)
    found = _page_of(task, node)
    try:
        found.columns = _columns(_catalog(task, [node])).get(unique_id, ()) if columns else ()
    except SqlmagicError as error:
        task.say(f"The columns are only those in YAML. {error.message}", "warn")
    try:
        if code and node.resource_type in COMPILED_KINDS:
            found.compiled_sql = compiled_sql(task, node)
    except SqlmagicError as error:
        task.say(f"It does not compile. {error}", "warn")
    return found


def _page_of(task: Task, subject: Node | Macro) -> Page:
    last_results = LastResults(task.workspace.root, task.target).read()
    return Page(subject, task.dag.manifest, last_results, task.target, task.options.target or "")


def macro_properties(inputs: Inputs, macro: Macro) -> Mapping[str, Any]:
    with contextlib.suppress(SqlmagicError):  # a macro works whatever its YAML holds
        for entry in entries_named(inputs, macro.package, "macros", macro.name):
            return rendered_entry(inputs, entry)
    return {}
