"""The documentation of a node or a macro, for the graph's panel, `docs NAME` and the site."""

import functools
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from sqlmagic_models.core.environment import environment_secrets
from sqlmagic_models.core.events import Redactor
from sqlmagic_models.core.nodes import EXPOSURE, REFERABLE, SOURCE, TEST, UNIT_TEST, Manifest, Node
from sqlmagic_models.core.results import FAIL, WARN
from sqlmagic_models.frontends.views.graphs import name_of
from sqlmagic_models.frontends.views.highlighting import Language, for_the_site, highlighted
from sqlmagic_models.frontends.views.markup import folded, html, joined, rewritten, spaced
from sqlmagic_models.frontends.views.messages import prose
from sqlmagic_models.frontends.views.node_states import (
    FAILED,
    STATES,
    UNRUN,
    duration,
    glyph,
    icon,
    icon_of,
    kind_of,
    state_of,
)
from sqlmagic_models.frontends.views.runs import error_html, failing_test
from sqlmagic_models.services.outcomes import BuiltColumns, Page
from sqlmagic_models.services.project_graph import tests_by_subject
from sqlmagic_models.state.last_results import LastResult
from sqlmagic_models.templating.macro import Macro

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# Only these are shown: other configs, such as hooks, can hold credentials.
_CONFIGS = ("unique_key", "incremental_strategy", "strategy", "partition_by", "cluster_by", "group")
_PROPERTIES = ("loader", "type", "maturity", "owner")
_MOST_LINKS = 60


@functools.cache
def _renderer() -> MarkdownIt:
    from markdown_it import MarkdownIt

    # HTML in a description stays text, and the library refuses links that would run a script.
    return MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


def aside(text: str) -> Markup:
    return html(t'<p class="aside">{prose(text)}</p>')


def title(name: str, kind: str, path: str) -> Markup:
    words = t"<div><h2>{name}</h2><small>{kind} · <code>{path}</code></small></div>"
    return html(t'<div class="title">{icon(icon_of(kind))}{words}</div>')


@dataclass
class Pages:
    manifest: Manifest
    # None for a site, which tells of the project and not of someone's last run.
    last_results: Mapping[str, LastResult] | None = None
    # The target, if the command named it.
    named_target: str = ""

    @classmethod
    def around(cls, page: Page) -> Pages:
        return cls(page.manifest, page.last_results, page.named_target)

    def __post_init__(self) -> None:
        self.redact = Redactor(environment_secrets())
        self._children: dict[str, list[Node]] = {}
        self._tests = tests_by_subject(self.manifest)
        for key, node in self.manifest.nodes.items():
            if node.resource_type not in (TEST, UNIT_TEST):
                for used in dict.fromkeys((*self.manifest.parents[key], *node.macros)):
                    self._children.setdefault(used, []).append(node)

    def markdown(self, text: object) -> Markup:
        """Secrets are masked before rendering, which could put a tag in the middle of one."""
        rendered = Markup(_renderer().render(self.redact(str(text or ""))))
        return rendered and html(t'<div class="prose">{rendered}</div>')

    def _highlighted(self, text: str, language: Language = "sql+jinja") -> Markup:
        draw = for_the_site if self.last_results is None else highlighted
        return draw(self.redact(text), language)

    def _masked(self, *parts: object) -> Markup:
        return rewritten(joined(parts), self.redact) if self.redact.has_secrets else joined(parts)

    def parents(self, node: Node) -> list[Node]:
        nodes = self.manifest.nodes
        return [nodes[key] for key in self.manifest.parents[node.unique_id] if key in nodes]

    def children(self, key: str) -> list[Node]:
        """The nodes, other than tests, that read this node or call this macro."""
        return self._children.get(key, [])

    def sections(self, node: Node, built: BuiltColumns, compiled: str | None) -> dict[str, Markup]:
        sections = {"About": self.about(node)}
        if node.resource_type in (*REFERABLE, SOURCE):
            sections |= {"Columns": self.columns(node, built), "Tests": self.tests(node)}
        return sections | ({"Code": self.code(node, compiled)} if node.raw_code else {})

    def about(self, node: Node) -> Markup:
        properties = node.properties
        last = self.last_results and self.last_results.get(node.unique_id)
        failure = last.message if last and state_of(last.status) == FAILED else None
        failure = str(node.problem) if node.problem and self.last_results is not None else failure
        facts: dict[str, object] = {
            "Last run": last and _last_run(last),
            "Relation": node.has_relation and t"<code>{str(node.relation)}</code>",
            "Package": node.package != self.manifest.name and node.package,
            "Tags": spaced(t'<span class="tag">{tag}</span>' for tag in node.tags),
            **_facts(node.config, _CONFIGS),
            **_facts(properties, _PROPERTIES if node.resource_type in (SOURCE, EXPOSURE) else ()),
            "Link": properties.get("url") and self.markdown(f"<{properties['url']}>"),
            **{f"meta.{key}": _plain(value) for key, value in _meta(node).items()},
            "Reads": _links(self.parents(node)),
            "Read by": _links(self.children(node.unique_id)),
        }
        return self._masked(
            failure and t'<div class="why">{error_html(failure)}</div>',
            self.markdown(properties.get("description")) or aside("No description."),
            self.markdown(properties.get("source_description")),
            _definitions(facts),
        )

    def listed_columns(self, node: Node, built: BuiltColumns) -> Iterator[tuple[str, str, str]]:
        """The name, type and description of those in the warehouse, then of others in YAML."""
        described = {str(column["name"]).lower(): column for column in node.columns}
        for held in built:
            written = described.pop(held["name"].lower(), {})
            description = written.get("description") or held.get("comment") or ""
            yield held["name"], str(held["type"]).lower(), str(description)
        for written in described.values():
            kind = "not in the table" if built else written.get("data_type") or ""
            yield str(written["name"]), str(kind).lower(), str(written.get("description") or "")

    def columns(self, node: Node, built: BuiltColumns) -> Markup:
        rows = []
        for name, kind, description in self.listed_columns(node, built):
            tests = (
                self._chip(test)
                for test in self._tests.get(node.unique_id, ())
                if test.test and str(test.test.column_name).strip('"`').lower() == name.lower()
            )
            rows.append(
                t'<tr><td><code class="column">{name}</code></td><td><small>{kind}</small></td>'
                t"<td>{self.markdown(description)}</td><td>{spaced(tests)}</td></tr>"
            )
        if not rows:
            return aside("No columns are known: it is not built, and its YAML lists none.")
        heads = (t"<th>{head}</th>" for head in ("Column", "Type", "Description", "Tests"))
        return self._masked(
            t'<table class="columns"><thead><tr>{heads}</tr></thead><tbody>{rows}</tbody></table>'
        )

    def tests(self, node: Node) -> Markup:
        order = list(STATES)
        tests = self._tests.get(node.unique_id, ())
        ranked = sorted(tests, key=lambda test: order.index(self._state(test)))
        return self._masked(
            t'<div class="lines">{map(self._test, ranked)}</div>' if tests else aside("No tests.")
        )

    def code(self, node: Node, compiled: str | None) -> Markup:
        source = self._highlighted(node.raw_code, "python" if node.is_python else "sql+jinja")
        if not compiled or compiled.strip() == node.raw_code.strip():
            return source
        return joined(source, folded("Compiled SQL", self._highlighted(compiled, "sql")))

    def macro(self, macro: Macro, properties: Mapping[str, Any]) -> dict[str, Markup]:
        arguments = {
            str(each.get("name")): joined(
                t"<small>{each.get('type')}</small>", self.markdown(each.get("description"))
            )
            for each in properties.get("arguments") or ()
            if isinstance(each, dict)
        }
        users = {"Used by": _links(self.children(macro.unique_id))}
        description = self.markdown(properties.get("description")) or aside("No description.")
        return {
            "About": joined(description, _definitions(arguments | users)),
            "Code": self._highlighted(macro.text),
        }

    def _state(self, test: Node) -> str:
        last = self.last_results and self.last_results.get(test.unique_id)
        return state_of(last.status) if last else UNRUN

    def _chip(self, test: Node) -> Markup:
        assert test.test
        state = self._state(test)
        symbol = "" if state == UNRUN else f"{STATES[state][0]} "
        words, arguments = symbol + test.test.name, _arguments(test)
        return html(t'<span class="chip is-{state}" title="{arguments}">{words}</span>')

    def _test(self, test: Node) -> Markup:
        last = self.last_results and self.last_results.get(test.unique_id)
        name, subject = test.name, kind_of(test)
        if test.test:
            name, subject = test.test.name, test.test.column_name or ""
        said = last.message if last and last.message else _arguments(test)
        line = spaced(
            [
                self.last_results is not None and glyph(self._state(test)),
                t'<strong title="{test.name}">{name}</strong>',
                t"<small>{subject}</small>",
                t'<span class="said" title="{said}">{said.partition("\n")[0]}</span>',
            ]
        )
        if last and last.status in (FAIL, WARN):
            return failing_test(test, line, self.named_target)
        sql = not test.test and test.raw_code and self._highlighted(test.raw_code)
        if more := joined(self.markdown(test.properties.get("description")), sql):
            return html(
                t'<details class="problem"><summary class="line">{line}</summary>'
                t'<div class="why">{more}</div></details>'
            )
        return html(t'<div class="line">{line}</div>')


def _last_run(last: LastResult) -> Markup:
    words = f" {last.status} in {duration(last.seconds)}, {last.when:%Y-%m-%d %H:%M}"
    return joined(glyph(state_of(last.status)), words)


def _arguments(test: Node) -> str:
    given = test.test.arguments if test.test else {}
    shown = {key: value for key, value in given.items() if key not in ("model", "column_name")}
    return _plain(shown)


def _meta(node: Node) -> Mapping[str, Any]:
    meta = node.config.get("meta")
    return meta if isinstance(meta, dict) else {}


def _facts(settings: Mapping[str, Any], keys: Iterable[str]) -> dict[str, str]:
    return {
        key.replace("_", " ").capitalize(): _plain(settings[key])
        for key in keys
        if settings.get(key)
    }


def _plain(value: object) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_plain(each)}" for key, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(_plain, value))
    return json.dumps(value) if value is None or isinstance(value, bool) else str(value)


def _definitions(facts: Mapping[str, object]) -> Markup:
    rows = (t"<dt>{name}</dt> <dd>{fact}</dd>" for name, fact in facts.items() if fact)
    return html(t"<dl>{rows}</dl>")


def _links(nodes: Sequence[Node]) -> Markup:
    """The front end turns each name into a link, if it has somewhere to lead."""
    links = (
        t'<span class="tag" data-node="{node.unique_id}">{name_of(node)}</span>'
        for node in nodes[:_MOST_LINKS]
    )
    more = len(nodes) > _MOST_LINKS and f"and {len(nodes) - _MOST_LINKS:,} more"
    return spaced([*links, more])
