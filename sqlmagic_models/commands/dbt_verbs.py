"""The verbs that dbt has too. Each names its service, whose docstring is its help."""

import click

from sqlmagic_models.commands.grammar import Verb
from sqlmagic_models.commands.options import (
    CHANGED,
    DATA_FORMATS,
    DEFERRAL,
    EMPTY,
    EVENT_TIMES,
    FULL_REFRESH,
    MAX_ROWS_OPTION,
    NOT_RUNNING,
    NOT_SELECTING,
    OPENING,
    OVERWRITE,
    RESOURCE_TYPES,
    RUNNING,
    SAMPLE,
    SELECTION,
    SHOW_SEEDS,
    STATE,
    STORE_FAILURES,
    Folder,
    YamlMapping,
    argument,
    flag,
    ignored,
    limit_option,
    value,
)

_BUILDING = (FULL_REFRESH, EMPTY, SAMPLE, *EVENT_TIMES)
_SEED = (
    FULL_REFRESH,
    value(
        "--from",
        "frame",
        type=click.UNPROCESSED,
        metavar="DATAFRAME",
        help="First save this DataFrame as the seed, with its types.",
    ),
    OVERWRITE,
    SHOW_SEEDS,
)
_DEPS = (
    flag("--upgrade", help="Choose the newest versions allowed, whatever package-lock.yml holds."),
    flag("--lock", help="Write package-lock.yml, and install nothing."),
    value("--add-package", metavar="NAME@VERSION", help="Add this to packages.yml first."),
    value(
        "--source",
        type=click.Choice(["hub", "git", "local"]),
        default="hub",
        help="Where the added package comes from.",
    ),
)
_OPERATION = (
    argument("macro"),
    value("--args", type=YamlMapping(), help="Its arguments, such as '{days: 7}'."),
)
# Not from DBT_STATE: that usually names production's run, whose target a retry would take.
_RETRY = value("--state", metavar="FOLDER", help="Retry the run whose artifacts are here.")
_SHOW = (
    value("--inline", metavar="SQL", help="A query to show instead."),
    value("--cte", metavar="NAME", help="Show this CTE of the query."),
    limit_option(),
    MAX_ROWS_OPTION,
    FULL_REFRESH,  # Only templates see this: a preview is always of the whole model.
    *ignored("introspect"),
)
_LS = (
    value(
        "--output",
        type=click.Choice(["selector", "name", "path", *DATA_FORMATS]),
        default="selector",
        help="How the shell prints each node.",
    ),
    value(
        "--output-keys", multiple=True, metavar="KEY", help="The keys that --output json prints."
    ),
)
_COMPILE = (
    value("--inline", metavar="SQL", help="A query to compile instead."),
    FULL_REFRESH,
    EMPTY,
    *ignored("introspect"),
)
_GENERATE = (
    flag("--compile/--no-compile", default=True, help="Also give the compiled SQL."),
    flag("--empty-catalog", help="Do not ask the warehouse about its relations."),
    flag("--static", help="Also write the site as static_index.html, where dbt puts it."),
)
_SERVE = (
    value(
        "--port",
        type=click.IntRange(0, 65535),
        metavar="N",
        help="Without it, 8080 or else any that is free.",
    ),
    flag("--browser/--no-browser", default=True, help="In a shell, open the site in a browser."),
    flag("--stop", help="Stop serving."),
)
_BUILD = (CHANGED, *RESOURCE_TYPES, *_BUILDING, STORE_FAILURES, SHOW_SEEDS)
_PATH = argument("path", type=Folder())

VERBS = (
    Verb("init", "project_setup:init", [_PATH], shared=OPENING, needs_project=False),
    Verb("debug", "project_setup:debug", [*NOT_SELECTING, *ignored("connection")]),
    Verb("clean", "project_setup:clean", NOT_SELECTING),
    Verb("deps", "install_packages:deps", [*_DEPS, *NOT_SELECTING]),
    Verb("run", "build_nodes:run", [*SELECTION, CHANGED, *_BUILDING, *RUNNING]),
    Verb("build", "build_nodes:build", [*SELECTION, *_BUILD, *RUNNING]),
    Verb("test", "build_nodes:test", [*SELECTION, *RESOURCE_TYPES, STORE_FAILURES, *RUNNING]),
    Verb("seed", "build_nodes:seed", [*SELECTION, *_SEED, *RUNNING]),
    Verb("snapshot", "build_nodes:snapshot", [*SELECTION, EMPTY, *RUNNING]),
    Verb("source freshness", "build_nodes:source_freshness", [*SELECTION, *RUNNING]),
    Verb("clone", "build_nodes:clone", [*SELECTION, *RESOURCE_TYPES, FULL_REFRESH, *RUNNING]),
    Verb(
        "run-operation",
        "run_operation:run_operation",
        [*_OPERATION, STATE, *DEFERRAL, *NOT_RUNNING],
    ),
    Verb("retry", "build_nodes:retry", [_RETRY, *RUNNING]),
    Verb("show", "show:show", [*SELECTION, *_SHOW, *NOT_RUNNING], connects_early=True),
    Verb("parse", "compile_nodes:parse", NOT_SELECTING),
    Verb("ls", "list_nodes:ls", [*SELECTION, *RESOURCE_TYPES, *_LS, *NOT_RUNNING]),
    Verb("compile", "compile_nodes:compile_sql", [*SELECTION, *_COMPILE, *RUNNING]),
    Verb("docs generate", "docs:generate", [*SELECTION, *_GENERATE, *RUNNING]),
    Verb("docs serve", "docs:serve", [*_SERVE, *NOT_SELECTING]),
)
