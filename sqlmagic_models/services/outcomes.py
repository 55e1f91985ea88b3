"""What services return. These are plain data, which frontends/views/ turns into values and text."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.nodes import Manifest, Node
from sqlmagic_models.core.results import NodeResult
from sqlmagic_models.core.target import Target
from sqlmagic_models.state.last_results import LastResult
from sqlmagic_models.templating.macro import Macro

if TYPE_CHECKING:
    import pyarrow as pa

# The `name`, `type` and maybe `comment` of each column that a relation has in the warehouse.
type BuiltColumns = Collection[Mapping[str, Any]]


@dataclass
class Outcome:
    # The frontend raises this once it has shown the rest.
    error: SqlmagicError | None = field(default=None, kw_only=True)


@dataclass
class Report(Outcome):
    results: Sequence[NodeResult]
    # Whether they are an earlier command's, so that no progress has shown them.
    recalled: bool = False


@dataclass
class Rows(Outcome):
    table: pa.Table
    # All the rows, where `table` is a preview of them and a variable wants them.
    whole: pa.Table | None = None
    # For a cell that saves a node: its compiled SQL, and the models that the save left behind.
    sql: str = ""
    outdated: Sequence[str] = ()
    # For a diff: its counts, its key and its changed columns.
    summary: Mapping[str, Any] = field(default_factory=dict)


@dataclass
class FirstRows(Outcome):
    table: pa.Table
    has_more: bool
    target: Target


@dataclass
class Listing[Row](Outcome):
    """A table of facts about the project. `columns` names the attributes of a row to show."""

    columns: Sequence[str]
    rows: Sequence[Row]
    # What the shell prints. With None, it prints the table.
    lines: Sequence[str] | None = None

    @property
    def records(self) -> list[dict[str, Any]]:
        return [{name: getattr(row, name) for name in self.columns} for row in self.rows]


class NodeListing[Row](Listing[Row]):
    """Its `lines` are also its JSON, since dbt prints an object on each line."""


class CostListing[Row](Listing[Row]):
    """Its counts of bytes and rows must stay whole numbers, though some are missing."""


@dataclass
class Code(Outcome):
    code: str


@dataclass
class Plan(Outcome):
    drawing: str


@dataclass
class Returned(Outcome):
    """What a macro returned."""

    value: Any = None


@dataclass
class Loaded(Outcome):
    """A file's text, with the first line of a cell that would save it."""

    magic: str
    body: str


@dataclass
class Opened(Outcome):
    root: Path
    defaults: Mapping[str, Any]


@dataclass
class Served(Outcome):
    address: str


@dataclass
class ProjectGraph(Outcome):
    """The nodes to draw, and what our records say of them. Nodes are given by unique id."""

    manifest: Manifest
    chosen: Sequence[str]
    # The selection, as it would be typed.
    selector: str
    target: Target
    last_results: Mapping[str, LastResult]
    built: Collection[str]
    stale: Collection[str]
    broken: Collection[str]


@dataclass
class Page(Outcome):
    """What the docs page of a node or a macro is drawn from."""

    subject: Node | Macro
    manifest: Manifest
    last_results: Mapping[str, LastResult]
    target: Target
    # The target's name, if the command gave one.
    named_target: str
    columns: BuiltColumns = ()
    compiled_sql: str | None = None
    # A macro's YAML entry. A node holds its own.
    properties: Mapping[str, Any] = field(default_factory=dict)
