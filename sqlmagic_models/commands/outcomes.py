"""What verbs give back. Python and the magics take its `value`; the shell prints its `text`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.events import masked
from sqlmagic_models.core.results import NodeResult
from sqlmagic_models.data.frames import to_frame

if TYPE_CHECKING:
    from pathlib import Path

    import pandas as pd
    import pyarrow as pa


@dataclass
class Outcome:
    # To be raised once the outcome has been shown.
    error: SqlmagicError | None = field(default=None, kw_only=True)

    def value(self) -> Any:
        return None

    def text(self) -> str:
        return ""

    def data(self, format: str) -> str:
        """As csv or json. What is not a frame is one row with one column, `result`, or no row."""
        import pandas as pd

        from sqlmagic_models.frontends.views.printing import printed_frame

        if not isinstance(frame := self.value(), pd.DataFrame):
            frame = pd.DataFrame({"result": [text] if (text := self.text()) else []})
        return printed_frame(frame, format)


@dataclass
class Report(Outcome):
    results: Sequence[NodeResult]
    # Whether its lines are still to be printed, since no progress was shown.
    recalled: bool = False

    def value(self) -> pd.DataFrame:
        import pandas as pd

        def column(values: list[Any], dtype: str) -> Any:
            return pd.Series(values, dtype=dtype)

        results = self.results
        # What only BigQuery reports.
        extra = {
            name: column([r.details.get(name) for r in results], dtype)
            for name, dtype in (("bytes_processed", "Int64"), ("job_link", "string"))
            if any(name in r.details for r in results)
        }
        return pd.DataFrame(
            {
                "name": column([r.node.label for r in results], "str"),
                "resource_type": column([r.node.resource_type for r in results], "str"),
                "status": column([r.status for r in results], "str"),
                "message": column([r.message or "" for r in results], "str"),
                "failures": column([r.failures for r in results], "Int64"),
                "seconds": column([round(r.seconds, 3) for r in results], "float64"),
                "unique_id": column([r.node.unique_id for r in results], "str"),
                **extra,
            }
        )

    def text(self) -> str:
        return self.value().to_string(index=False) if self.recalled else ""


@dataclass
class Rows(Outcome):
    table: pa.Table
    # All the rows, where `table` is a preview of them and a variable wants them.
    whole: pa.Table | None = None
    # For a cell that saves a node: its compiled SQL, and the models that the save left behind.
    sql: str = ""
    outdated: Sequence[str] = ()

    def value(self) -> pd.DataFrame:
        return to_frame(self.table)

    def text(self) -> str:
        return self.data("text")

    def data(self, format: str) -> str:
        from sqlmagic_models.frontends.views.printing import printed

        return printed(self.table, format)


@dataclass
class Listing(Outcome):
    columns: Sequence[str]
    records: Sequence[Mapping[str, Any]]
    lines: Sequence[str]

    def value(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(list(self.records), columns=list(self.columns))

    def text(self) -> str:
        return "\n".join(self.lines)


class Overview(Listing):
    """A listing that the shell prints as a table."""

    def text(self) -> str:
        return self.value().fillna("").to_string(index=False)


class Text(str):
    """A `str` that a notebook shows as it is, not as a literal."""

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(masked(str(self)))


class Sql(Text):
    """A `str` that a notebook shows highlighted."""

    def _repr_html_(self) -> str:
        from sqlmagic_models.frontends.views.cards import Card, code_part

        part = code_part(masked(self))
        return Card(part.text, body=part.html, sheets=part.sheets).html()


@dataclass
class Code(Outcome):
    code: str

    def value(self) -> Sql:
        return Sql(self.code)

    def text(self) -> str:
        return masked(self.code)


@dataclass
class Plan(Outcome):
    drawing: str

    def value(self) -> Text:
        return Text(self.drawing)

    def text(self) -> str:
        return self.drawing


@dataclass
class Loaded(Outcome):
    """A file's text, with the first line of a cell that would save it."""

    magic: str
    body: str

    def value(self) -> str:
        return self.body


@dataclass
class Opened(Outcome):
    root: Path
    defaults: Mapping[str, Any]
