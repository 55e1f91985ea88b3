"""A card is one output of a cell, as HTML that needs no script and as plain text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from sqlmagic_models.core.wording import counted
from sqlmagic_models.frontends.views import runs
from sqlmagic_models.frontends.views.assets import styles
from sqlmagic_models.frontends.views.graph_image import graph_image
from sqlmagic_models.frontends.views.graphs import Drawn, Graph
from sqlmagic_models.frontends.views.highlighting import highlighted
from sqlmagic_models.frontends.views.markup import folded, html, joined
from sqlmagic_models.frontends.views.messages import latest, notes_html, prose
from sqlmagic_models.frontends.views.node_states import STALE, Badge, glyph
from sqlmagic_models.frontends.views.run_progress import RunProgress
from sqlmagic_models.frontends.views.tables import Table

_NAMES_SHOWN = 6
_LINES_SHOWN = 200
_LONGEST_COLOURED = 5000


@dataclass(frozen=True, repr=False)
class Card:
    """A widget shows the same `head` and `body`, with a live graph in place of the picture."""

    text: str
    head: Markup = Markup()  # noqa: RUF009 - it is a str
    body: Markup = Markup()  # noqa: RUF009
    picture: Markup = Markup()  # noqa: RUF009
    # The stylesheets that it needs beyond the basic ones.
    sheets: tuple[str, ...] = ()

    def html(self, widget: str | None = None) -> str:
        """Given the key of a `widget`, this is its still copy, hidden while the widget is live."""
        sheets = ("scheme", "theme", "card", *self.sheets, *["still"] * bool(widget))
        classes = "sm sm-card tex2jax_ignore mathjax_ignore"
        opening = t'<div class="{classes}"' + (t' data-still="{widget}">' if widget else t">")
        style = t"<style>{Markup(styles(*sheets))}</style>"
        return html(opening + t"{style}{self.head}{self.picture}{self.body}</div>")

    def bundle(self, widget: str | None = None) -> dict[str, str]:
        return {"text/plain": self.text, "text/html": str(self.html(widget))}

    def _repr_html_(self) -> str:
        return self.html()

    def __repr__(self) -> str:
        return self.text


def command_card(
    run_progress: RunProgress, parts: Sequence[Card] = (), graph: Graph | None = None
) -> Card:
    """`parts` are the command's result, such as rows or SQL, which goes below its messages."""
    marks = run_progress.marks()
    texts = [*map(str, latest(run_progress.notes))]
    texts += [runs.run_text(run_progress, marks)] if marks else []
    sheets = [*["run"] * bool(marks), *(sheet for part in parts for sheet in part.sheets)]
    return Card(
        "\n".join(filter(None, [*texts, *(part.text for part in parts)])),
        *progress(run_progress, marks, *(part.body for part in parts)),
        graph_image(graph, marks) if graph else Markup(),
        tuple(dict.fromkeys(sheets)),
    )


def progress(
    run_progress: RunProgress, marks: Mapping[str, Badge], *below: Markup
) -> tuple[Markup, Markup]:
    """The head and the body of a card."""
    lines = marks and t'<div class="lines">{runs.lines(run_progress, marks)}</div>'
    return runs.heading(run_progress, marks), joined(notes_html(run_progress.notes), lines, below)


def graph_card(drawn: Drawn) -> Card:
    title, graph, marks = f"dag {drawn.selector}".strip(), drawn.graph, drawn.marks
    lines = graph.lines(marks)
    more = [f"... and {len(lines) - _LINES_SHOWN:,} more."] * (len(lines) > _LINES_SHOWN)
    size = f"{counted(len(graph.nodes), 'node')} · {drawn.target}"
    return Card(
        "\n".join([f"{title}: {size}", *lines[:_LINES_SHOWN], *more]),
        head=html(
            t'<div class="top"><strong>{title}</strong> <span class="end">{size}</span></div>'
        ),
        picture=graph_image(graph, marks),
    )


def table_part(table: Table) -> Card:
    return Card(table.text(), body=table.html(), sheets=("table",))


def code_part(sql: str) -> Card:
    return Card(sql, body=highlighted(sql, "sql"), sheets=("code",))


def compiled_part(sql: str) -> Card:
    """Long SQL goes without colours: it is folded away, and the cell must be quick."""
    code = highlighted(sql, "sql", _LONGEST_COLOURED)
    return Card("", body=folded("Compiled SQL", code), sheets=("code",))


def outdated_part(names: Sequence[str]) -> Card:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" * (len(names) > _NAMES_SHOWN)
    text = (
        f"Now out of date downstream: {', '.join(names[:_NAMES_SHOWN])}{more}."
        " To catch up: %dbt run --changed"
    )
    return Card(text, body=html(t'<div class="notes"><p>{glyph(STALE)} {prose(text)}</p></div>'))
