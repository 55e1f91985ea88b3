"""An outcome as a value for Python and the magics, and as text for the shell.

The views are imported only where they are used, since most commands of the shell need none.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from sqlmagic_models.core.events import masked
from sqlmagic_models.core.results import NodeResult
from sqlmagic_models.data.frames import to_frame
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.services import outcomes
from sqlmagic_models.services.outcomes import BuiltColumns, Outcome

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa


class Text(str):
    """A `str` that a notebook shows as it is, not as a literal."""

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(masked(str(self)))


class Sql(Text):
    """A `str` that a notebook shows highlighted."""

    def _repr_html_(self) -> str:
        from sqlmagic_models.frontends.views.cards import code_part

        return code_part(masked(self)).html()


class ViewRenderer:
    """The `Renderer` that every frontend lends to the services."""

    def docs_site(
        self,
        inputs: Inputs,
        compiled: Mapping[str, str | None],
        columns: Mapping[str, BuiltColumns],
    ) -> str:
        from sqlmagic_models.frontends.views.docs_site import site

        return site(inputs, compiled, columns)

    def table(self, rows: pa.Table) -> str:
        return text_of(outcomes.Rows(rows))


def value_of(outcome: Outcome) -> Any:
    match outcome:
        case outcomes.Report(results):
            return _results_frame(results)
        case outcomes.Rows(table, summary=summary):
            frame = to_frame(table)
            frame.attrs.update(summary.items())
            return frame
        case outcomes.Listing():
            return _listing_frame(outcome)
        case outcomes.Code(code):
            return Sql(code)
        case outcomes.Plan(drawing):
            return Text(drawing)
        case outcomes.Returned(value) | outcomes.Loaded(body=value) | outcomes.Served(value):
            return value
        case outcomes.ProjectGraph():
            from sqlmagic_models.frontends.views.cards import graph_card
            from sqlmagic_models.frontends.views.graphs import Drawn

            return graph_card(Drawn.of(outcome))
        case outcomes.Page():
            from sqlmagic_models.frontends.views.docs_cards import page_card

            return page_card(outcome)
    return None


def text_of(outcome: Outcome) -> str:
    match outcome:
        case outcomes.Rows():
            return data_of(outcome, "text")
        case outcomes.Listing(lines=lines) if lines is not None:
            return "\n".join(lines)
        case outcomes.CostListing():
            return _listing_frame(outcome).astype(object).fillna("").to_string(index=False)
        case outcomes.Listing():
            return _listing_frame(outcome).fillna("").to_string(index=False)
        case outcomes.Report(results, recalled=True):
            return _results_frame(results).to_string(index=False)
        case outcomes.Code(code):
            return masked(code)
        case outcomes.Plan(drawing):
            return drawing
        case outcomes.ProjectGraph():
            from sqlmagic_models.frontends.views.graphs import Drawn

            drawn = Drawn.of(outcome)
            return "\n".join(drawn.graph.lines(drawn.marks))
        case outcomes.Page():
            return str(value_of(outcome).text)
    return ""


def data_of(outcome: Outcome, format: str) -> str:
    """As csv or json. What is not a frame is one row with one column, `result`, or no row."""
    if isinstance(outcome, outcomes.NodeListing) and format == "json":
        return text_of(outcome)
    import pandas as pd

    from sqlmagic_models.frontends.views.printing import printed_frame

    if not isinstance(frame := value_of(outcome), pd.DataFrame):
        frame = pd.DataFrame({"result": [text] if (text := text_of(outcome)) else []})
    table = outcome.table if isinstance(outcome, outcomes.Rows) else None
    return printed_frame(frame, format, table)


def _listing_frame(listing: outcomes.Listing[Any]) -> pd.DataFrame:
    import pandas as pd

    frame = pd.DataFrame(listing.records, columns=list(listing.columns))
    if isinstance(listing, outcomes.CostListing):
        for name in {"bytes", "rows"}.intersection(listing.columns):
            frame[name] = pd.array([getattr(row, name) for row in listing.rows], "Int64")
    return frame


def _results_frame(results: Sequence[NodeResult]) -> pd.DataFrame:
    import pandas as pd

    columns: dict[str, tuple[list[Any], str]] = {
        "name": ([r.node.label for r in results], "str"),
        "resource_type": ([r.node.resource_type for r in results], "str"),
        "status": ([r.status for r in results], "str"),
        "message": ([r.message or "" for r in results], "str"),
        "failures": ([r.failures for r in results], "Int64"),
        "seconds": ([round(r.seconds, 3) for r in results], "float64"),
        "unique_id": ([r.node.unique_id for r in results], "str"),
    }
    # Only a warehouse that bills by the query reports these.
    for name, dtype in (("bytes_processed", "Int64"), ("job_link", "string")):
        if any(name in r.details for r in results):
            columns[name] = ([r.details.get(name) for r in results], dtype)
    return pd.DataFrame({name: pd.Series(v, dtype=dtype) for name, (v, dtype) in columns.items()})
