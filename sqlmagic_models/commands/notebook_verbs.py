"""The verbs and cells that dbt lacks. Each names its service, whose docstring is its help."""

import keyword

import click

from sqlmagic_models.commands.grammar import Verb
from sqlmagic_models.commands.options import (
    FULL_REFRESH,
    MAX_ROWS_OPTION,
    NO_RAISE,
    OPENING,
    OVERWRITE,
    SELECTION,
    THREADS,
    Folder,
    argument,
    flag,
    limit_option,
    value,
)
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.services.authoring.destinations import KINDS


def _variable(context: click.Context, option: click.Parameter, name: str | None) -> str | None:
    if name is not None and (not name.isidentifier() or keyword.iskeyword(name)):
        raise SqlmagicError(f"-o takes the name of a Python variable, not '{name}'.")
    return name


_NAME = argument("name")
_PATH = argument("path", "DBT_PROJECT_DIR", type=Folder(), required=False)
_WRITE = flag("--write", help="Allow statements that change the warehouse.")
_QUERY = (argument("text", metavar="SQL"), limit_option(-1), _WRITE, MAX_ROWS_OPTION)
_VERSION = value("--version", metavar="V", help="The version of a versioned model.")
_WHOLE = flag("--whole", help="For a test, the whole rows of the model that it tests.")
_SAVE_TESTS = flag("--save", help="Add its columns and those tests to its YAML.")
_EARLIER = value("--version", metavar="HASH", help="Load this version from its history instead.")
_DIFF = (
    value("--key", multiple=True, metavar="COLUMN", help="The columns that identify a row."),
    flag("--no-key", help="Compare whole rows, even if the model has a key."),
    limit_option(-1),
    MAX_ROWS_OPTION,
)
_LINEAGE = (
    argument("name", metavar="NAME[.COLUMN]"),
    flag("--upstream", help="Only where the columns come from."),
    flag("--downstream", help="Only where they go."),
)
_PROMOTE = (
    value("--to", metavar="FOLDER", default="", help="The folder for its models and seeds."),
    flag("--dry-run", help="Show the files, but write and build nothing."),
    flag("--unchecked", help="Do not compare rows: for a query that gives others each time."),
)
_CELL = (
    value(
        "--out",
        "-o",
        metavar="NAME",
        callback=_variable,
        help="Also put all rows in this variable.",
    ),
    limit_option(),
    MAX_ROWS_OPTION,
    value("--text", hidden=True, default="", help=""),
)
_SAVED_CELL = (
    argument("name", metavar="[FOLDER/]NAME"),
    flag("--draft", help="Preview, but do not save."),
    flag("--build", help="Also build it, with any parents that are behind, and run its tests."),
    OVERWRITE,
    FULL_REFRESH,
    NO_RAISE,
    *_CELL,
)

VERBS = (
    Verb("use", "project_setup:use", [_PATH], shared=OPENING, needs_project=False),
    Verb("results", "build_nodes:last_results", []),
    Verb("query", "show:query", _QUERY, needs_project=False),
    Verb("ref", "show:ref", [_NAME, _VERSION, MAX_ROWS_OPTION]),
    Verb("source", "show:source", [argument("source"), argument("table"), MAX_ROWS_OPTION]),
    Verb("failures", "show:failures", [*SELECTION, _WHOLE, MAX_ROWS_OPTION]),
    Verb("dag", "project_graph:project_graph", SELECTION),
    Verb("docs", "docs:page", [_NAME]),
    Verb("status", "project_status:status", SELECTION),
    Verb("diff", "diff_rows:diff", [*SELECTION, *_DIFF], connects_early=True),
    Verb("lineage", "column_links:lineage", _LINEAGE),
    Verb("cost", "estimate_cost:cost", [*SELECTION, FULL_REFRESH, THREADS, NO_RAISE]),
    Verb("promote", "promote:promote", [_NAME, *_PROMOTE, OVERWRITE]),
    Verb(
        "describe", "describe:describe", [*SELECTION, _SAVE_TESTS, OVERWRITE], connects_early=True
    ),
    Verb("mv", "mv:mv", [argument("old"), argument("new", metavar="[FOLDER/]NEW"), OVERWRITE]),
    Verb("undo", "file_history:undo", [_NAME, OVERWRITE]),
    Verb("history", "file_history:history", [_NAME]),
    Verb("load", "file_history:load", [_NAME, _EARLIER], takes_cell=True),
    Verb(
        "scratch",
        "show:query",
        [_WRITE, *_CELL],
        about="Preview a query, which may use dbt's Jinja and read the notebook's DataFrames.\n\n"
        "To write a file instead: %%dbt seed|test|macro|snapshot|analysis|yaml NAME.",
        needs_project=False,
        takes_cell=True,
        connects_early=True,
    ),
    Verb(
        "model",
        "save:save",
        [
            flag("--python", help="The cell is a Python model: def model(dbt, session)."),
            *_SAVED_CELL,
        ],
        about="Check the SQL, save it as a model, and preview it.",
        takes_cell=True,
        connects_early=True,
    ),
    Verb(
        "save",
        "save:save",
        [argument("kind", type=click.Choice(KINDS), metavar="KIND"), *_SAVED_CELL],
        about="Check the text, and save it as a seed, test, macro, snapshot, analysis"
        " or yaml file.",
        takes_cell=True,
    ),
)
