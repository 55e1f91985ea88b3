"""The kinds of option, and the options that more than one verb takes."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import click

from sqlmagic_models.core.environment import Environment
from sqlmagic_models.core.errors import SqlmagicError, suggest
from sqlmagic_models.core.run_options import makes_warnings_errors
from sqlmagic_models.core.sizes import parse_size
from sqlmagic_models.core.yaml_text import MAX_DEPTH, load_yaml
from sqlmagic_models.execution.rows import MAX_ROWS, PREVIEW_ROWS

# With one of these as `--output`, standard output holds only the result.
DATA_FORMATS = ("csv", "json")
_RESOURCE_TYPES = (
    *("model", "seed", "snapshot", "source", "test", "unit_test", "analysis", "exposure"),
    *("metric", "semantic_model", "saved_query", "function", "default", "all"),
)


class YamlMapping(click.ParamType):  # type: ignore[type-arg]
    name = "yaml"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        name = param.opts[0] if param else self.name
        loaded = load_yaml(value, name) if isinstance(value, str) else value
        if loaded is not None and not isinstance(loaded, Mapping):
            raise SqlmagicError(
                f"{name} takes a mapping, such as '{{start: 2024-01-01}}'.",
                hint="Put quotes around it, and a space after each colon.",
            )
        return dict(_with_plain_dicts(loaded or {}, name))


def _with_plain_dicts(value: Any, option: str, depth: int = 0) -> Any:
    """Templates, and the filters that write JSON and YAML, know no other kind of mapping."""
    if depth > MAX_DEPTH:
        raise SqlmagicError(f"{option} is nested more than {MAX_DEPTH} levels deep.")
    if isinstance(value, Mapping):
        return {key: _with_plain_dicts(item, option, depth + 1) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_with_plain_dicts(item, option, depth + 1) for item in value)
    return value


class Folder(click.ParamType):  # type: ignore[type-arg]
    """A path that is made absolute at once, since a kernel's working folder can change."""

    name = "folder"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return os.path.abspath(os.path.expanduser(value))


class Size(click.ParamType):  # type: ignore[type-arg]
    name = "size"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if (size := parse_size(value)) is None:
            self.fail("give a number of bytes, or a size such as 50GB.", param, ctx)
        return size


class ResourceTypes(click.ParamType):  # type: ignore[type-arg]
    """Refuses a misspelt type, which would select nothing and let the command succeed."""

    name = "type"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        for word in value.lower().split():
            if word not in _RESOURCE_TYPES:
                known = f"The types are {', '.join(_RESOURCE_TYPES)}."
                hint = suggest(word, _RESOURCE_TYPES) or known
                raise SqlmagicError(f"'{word}' is not a resource type.", hint=hint)
        return value.lower()


class WarnErrorOptions(YamlMapping):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return makes_warnings_errors(super().convert(value, param, ctx))


def _variables(names: str | Sequence[str]) -> list[str]:
    """dbt reads each of its variables under a newer name too, and that one wins."""
    names = [names] if isinstance(names, str) else names
    return [each for name in names for each in (name.replace("DBT_", "DBT_ENGINE_", 1), name)]


def from_dotenv(option: click.Parameter, environment: Environment) -> Any:
    """The value that `.env` gives an option, or None. click reads only the process's variables."""
    name = next(filter(environment.get, option.envvar or ()), "")
    if not (environment.dotenv and (text := environment.from_dotenv.get(name))):
        return None
    if isinstance(option.type, Folder):  # a kernel's working folder is seldom the project's
        return str(environment.dotenv.parent / os.path.expanduser(text))
    return option.type.split_envvar_value(text) if option.multiple else text


def flag(*names: str, help: str, **settings: Any) -> click.Option:
    settings.setdefault("default", False)
    return value(*names, is_flag=True, help=help, **settings)


def value(
    *names: str, help: str, envvar: str | Sequence[str] = (), **settings: Any
) -> click.Option:
    return click.Option(names, help=help, envvar=_variables(envvar) or None, **settings)


def setting(name: str, *short: str, **settings: Any) -> click.Option:
    """An option that dbt also reads from a variable: `--log-level` from `DBT_LOG_LEVEL`."""
    variable = "DBT_" + name.partition("/")[0].removeprefix("--").replace("-", "_").upper()
    return value(name, *short, envvar=variable, **settings)


def switch(name: str, *short: str, default: bool | None = False, help: str) -> click.Option:
    """A `setting` that is on or off: `--empty` or `--no-empty`."""
    return setting(f"{name}/--no-{name[2:]}", *short, is_flag=True, default=default, help=help)


def argument(name: str, envvar: str | Sequence[str] = (), **settings: Any) -> click.Argument:
    return click.Argument([name], envvar=_variables(envvar) or None, **settings)


def ignored(switches: str = "", values: str = "") -> tuple[click.Option, ...]:
    """dbt's options that have nothing to act on, so that its command lines work unchanged."""
    unseen: dict[str, Any] = {"hidden": True, "expose_value": False, "help": ""}
    return (
        *(flag(f"--{name}/--no-{name}", **unseen) for name in switches.split()),
        *(value(f"--{name}", **unseen) for name in values.split()),
    )


def implied(options: Mapping[str, Any]) -> dict[str, bool]:
    """The switches that dbt's longer ways of saying them turn on."""
    level = options.get("log_level")
    switches = {
        "debug": level == "debug",
        "quiet": level in ("error", "none"),
        "warn_error": options.get("warn_error_options"),
    }
    return {name: True for name, is_on in switches.items() if is_on}


def limit_option(default: int = PREVIEW_ROWS) -> click.Option:
    return value(
        "--limit",
        type=int,
        default=default,
        show_default=True,
        metavar="N",
        help="How many rows to show; -1 for all.",
    )


# `init` and `use` take only these. The project keeps all but --quiet for its later commands.
OPENING = (
    setting("--target", "-t", metavar="NAME", help="The profile's target to use."),
    setting("--profile", metavar="NAME", help="The profile to use."),
    setting("--profiles-dir", type=Folder(), help="The folder of profiles.yml."),
    value("--vars", type=YamlMapping(), help="Values for var(), such as '{start: 2024-01-01}'."),
    switch("--quiet", "-q", help="Show only results, errors and print()."),
)
COMMON = (
    *OPENING,
    setting("--project-dir", type=Folder(), help="The project's folder."),
    setting("--target-path", metavar="FOLDER", help="Where artifacts go."),
    value(
        "--output",
        type=click.Choice(["text", *DATA_FORMATS]),
        default="text",
        help="How the shell prints the result.",
    ),
    switch("--print", default=True, help="Show what print() says."),
    setting(
        "--log-format",
        type=click.Choice(["text", "json", "default", "debug"], case_sensitive=False),
        default="text",
        help="How the shell prints progress.",
    ),
    switch("--debug", "-d", help="Also show log() lines that lack info=true."),
    setting(
        "--log-level",
        type=click.Choice(["debug", "info", "warn", "error", "none"], case_sensitive=False),
        help="debug is --debug; error and none are --quiet.",
    ),
    switch("--use-colors", default=True, help="Colour in a terminal."),
    switch(
        "--partial-parse",
        default=True,
        help="Start from what an earlier process parsed, and keep this parse for the next.",
    ),
    value(
        "--max-bytes",
        type=Size(),
        help="Where bytes are billed, the most that a preview's query may process; 0 allows any.",
    ),
    flag("--warn-error", default=None, envvar="DBT_WARN_ERROR", help="Treat warnings as errors."),
    setting(
        "--warn-error-options", type=WarnErrorOptions(), help="'{error: all}' is --warn-error."
    ),
    switch("--write-json", default=True, help="Write manifest.json and run_results.json."),
    *ignored(
        "version-check send-anonymous-usage-stats populate-cache cache-selected-only"
        " log-cache-events static-parser use-experimental-parser partial-parse-file-diff"
        " use-colors-file show-all-deprecations use-fast-test-edges",
        "log-level-file log-format-file log-path log-file-max-bytes printer-width",
    ),
)
# A script for dbt often gives one set of options to every verb.
NOT_RUNNING = (
    flag("--fail-fast/--no-fail-fast", "-x", hidden=True, expose_value=False, help=""),
    *ignored(values="threads"),
)
NOT_SELECTING = (
    *NOT_RUNNING,
    *ignored("defer favor-state", "state defer-state indirect-selection"),
)

DEFERRAL = (
    flag(
        "--defer/--no-defer",
        envvar=["DBT_DEFER", "DBT_DEFER_TO_STATE"],
        help="Read unbuilt parents from --state's run.",
    ),
    setting("--defer-state", metavar="FOLDER", help="Defer to this run instead."),
    flag(
        "--favor-state/--no-favor-state",
        envvar=["DBT_FAVOR_STATE", "DBT_FAVOR_STATE_MODE"],
        help="Defer every parent that is not selected.",
    ),
)
STATE = value(
    "--state",
    envvar=["DBT_STATE", "DBT_ARTIFACT_STATE_PATH"],
    metavar="FOLDER",
    help="An earlier run's artifacts, from the project's folder.",
)
SELECTION = (
    argument("selectors", nargs=-1),
    value(
        "--select",
        "-s",
        "--models",
        "--model",
        "-m",
        multiple=True,
        metavar="SELECTOR",
        help="The nodes to take; -s may be left out.",
    ),
    value("--exclude", multiple=True, metavar="SELECTOR", help="Nodes to leave out."),
    value("--selector", metavar="NAME", help="A selector from selectors.yml."),
    setting(
        "--indirect-selection",
        type=click.Choice(["eager", "cautious", "buildable", "empty"]),
        help="Which tests come along.",
    ),
    STATE,
    *DEFERRAL,
)
RESOURCE_TYPES = (
    value(
        "--resource-type",
        "--resource-types",
        multiple=True,
        type=ResourceTypes(),
        envvar="DBT_RESOURCE_TYPES",
        help="Only nodes of these types.",
    ),
    value(
        "--exclude-resource-type",
        "--exclude-resource-types",
        multiple=True,
        type=ResourceTypes(),
        envvar="DBT_EXCLUDE_RESOURCE_TYPES",
        help="No nodes of these types.",
    ),
)
NO_RAISE = flag("--no-raise", help="Return the results even if a node failed.")
THREADS = value(
    "--threads", type=click.IntRange(1), metavar="N", help="How many nodes run at once."
)
RUNNING = (
    THREADS,
    switch("--fail-fast", "-x", default=None, help="Stop at the first failure."),
    NO_RAISE,
)
FULL_REFRESH = flag(
    "--full-refresh",
    "-f",
    envvar="DBT_FULL_REFRESH",
    help="Rebuild incremental models and seeds from nothing.",
)
EMPTY = switch("--empty", help="Read no rows from refs and sources.")
SAMPLE = setting(
    "--sample",
    metavar="SPAN",
    help="Read only this much of parents with an event_time: '3 days' or '{start: X, end: Y}'.",
)
SHOW_SEEDS = flag("--show", help="Print the first rows of each seed.")
STORE_FAILURES = flag(
    "--store-failures",
    envvar="DBT_STORE_FAILURES",
    help="Keep each test's failing rows in a table.",
)
EVENT_TIMES = tuple(
    setting(f"--event-time-{edge}", metavar="TIME", help=f"Where microbatches {edge}, in UTC.")
    for edge in ("start", "end")
)
MAX_ROWS_OPTION = value(
    "--max-rows",
    type=click.IntRange(0),
    default=MAX_ROWS,
    show_default=True,
    metavar="N",
    help="Refuse a larger result; 0 allows any.",
)
CHANGED = flag("--changed", help="Only what is unbuilt, edited or out of date; see `status`.")
OVERWRITE = value(
    "--overwrite",
    metavar="HASH",
    help="Go ahead once, where the file would be kept. The output gives the hash.",
)
