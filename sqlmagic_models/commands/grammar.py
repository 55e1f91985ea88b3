"""A verb, and how words from a line or arguments from Python become its options."""

import functools
import inspect
import pkgutil
from annotationlib import Format, get_annotations
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any

import click

from sqlmagic_models.commands.options import COMMON, from_dotenv, implied
from sqlmagic_models.core.environment import Environment
from sqlmagic_models.core.errors import SqlmagicError, suggest
from sqlmagic_models.services.outcomes import Outcome
from sqlmagic_models.services.task import Task

_DEEPEST_LIST = 20
_SERVICES = "sqlmagic_models.services"


class PythonValue(str):
    """A word such as `$params`, which stands for a value from the notebook."""

    value: Any


class HelpWantedError(SqlmagicError):
    exit_code = 0


@dataclass(frozen=True)
class Verb:
    name: str
    # Its service as MODULE:FUNCTION in services/. The shell imports only the one that it runs.
    entry_point: str
    own: Sequence[click.Parameter]
    _: KW_ONLY
    shared: Sequence[click.Parameter] = COMMON
    # Its help, where the service's docstring will not do.
    about: str = ""
    needs_project: bool = True
    # A cell verb gets the body of its cell as `text`, and so has no line form.
    takes_cell: bool = False
    # Open the warehouse in the background while this verb parses.
    connects_early: bool = False

    @functools.cached_property
    def parameters(self) -> tuple[click.Parameter, ...]:
        names = {parameter.name for parameter in self.own}
        return (*self.own, *(each for each in self.shared if each.name not in names))

    @functools.cached_property
    def service(self) -> Callable[..., Outcome]:
        """It takes a `Task` and, unless the engine's options are all that it needs, a `request`."""
        found: Callable[..., Outcome] = pkgutil.resolve_name(f"{_SERVICES}.{self.entry_point}")
        return found

    @property
    def description(self) -> str:
        return self.about or inspect.getdoc(self.service) or ""

    @property
    def summary(self) -> str:
        return self.description.split("\n")[0]

    def _command(self, help: str = "") -> click.Command:
        return click.Command(self.name, params=[*self.parameters], help=help, add_help_option=False)

    def help(self, program: str) -> str:
        command = self._command(self.description)
        return command.get_help(click.Context(command, info_name=program, terminal_width=100))

    def read_words(self, words: Sequence[str], program: str) -> dict[str, Any]:
        """The options that the words give, and no others."""
        if "--help" in words or "-h" in words:
            raise HelpWantedError(self.help(program))
        command, see_help = self._command(), f"See: {program} --help"
        try:
            parser = command.make_parser(click.Context(command))
            values, extra, order = parser.parse_args(list(self._repeating_flags(words)))
        except click.NoSuchOption as error:
            known = (name for p in self.parameters for name in p.opts if name.startswith("--"))
            hint = suggest(error.option_name, known) or see_help
            raise SqlmagicError(f"There is no option {error.option_name}.", hint=hint) from None
        except click.UsageError as error:
            raise SqlmagicError(error.format_message(), hint=see_help) from None
        if extra:
            raise SqlmagicError(f"Did not expect '{' '.join(extra)}'.", hint=see_help)
        given = {str(p.name): values.get(p.name) for p in order if p.expose_value}
        return {
            name: unwrapped
            for name, value in given.items()
            if isinstance(value, str | bool | list | tuple)
            and (unwrapped := _unwrapped(value)) is not None  # as in Python, None gives nothing
        }

    def _repeating_flags(self, words: Iterable[str]) -> Iterator[str]:
        """dbt lets `--exclude a b` stand for `--exclude a --exclude b`."""
        greedy = {
            name for parameter in self.parameters if parameter.multiple for name in parameter.opts
        }
        flag, has_value = None, False
        for word in words:
            if word.startswith("-"):
                name, equals, _ = word.partition("=")
                flag, has_value = name if name in greedy else None, bool(equals)
            elif flag and has_value:
                yield flag
            else:
                has_value = True
            yield word

    def read_arguments(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """The options that a Python call gives."""
        given = {"select" if name == "models" else name: value for name, value in kwargs.items()}
        rest = list(args)
        for parameter in self.parameters:
            if isinstance(parameter, click.Argument) and rest:
                many = parameter.nargs == -1
                given[str(parameter.name)], rest = (rest, []) if many else (rest[0], rest[1:])
        if rest:
            raise SqlmagicError(f"{self.name} did not expect the argument {rest[0]!r}.")
        known = {str(parameter.name) for parameter in self.parameters}
        for name in given.keys() - known:
            raise SqlmagicError(f"{self.name} has no option '{name}'.", hint=suggest(name, known))
        if given.get("select") is not None:
            given["select"] = [given["select"]]  # as if it were one word of a line
        return {name: value for name, value in given.items() if value is not None}

    def settle(
        self,
        given: Mapping[str, Any],
        standing: Mapping[str, Any],
        environment: Environment | None = None,
    ) -> dict[str, Any]:
        """Every option: as given, else as the project was opened, else from the environment."""
        context = click.Context(self._command())
        options: dict[str, Any] = {}
        for parameter in (each for each in self.parameters if each.expose_value):
            name = str(parameter.name)
            try:
                if name in given or name in standing:
                    value = given[name] if name in given else standing[name]
                    if parameter.multiple or parameter.nargs == -1:
                        value = _names(value, may_be_empty=name not in ("select", "selectors"))
                elif (value := environment and from_dotenv(parameter, environment)) is None:
                    value, _ = parameter.consume_value(context, {})
                value = _converted(parameter, context, value)
            except click.MissingParameter:
                raise SqlmagicError(f"Expected {parameter.make_metavar(context)}.") from None
            except click.UsageError as error:
                raise SqlmagicError(error.format_message()) from None
            options[name] = None if type(value).__module__.startswith("click") else value
        if options.get("vars") and standing.get("vars"):
            options["vars"] = standing["vars"] | options["vars"]
        if "selectors" in options:  # A selector may be given with or without --select.
            options["select"] = [*options.pop("selectors"), *options["select"]]
        return options | implied(options)

    def bound_service(self, values: Mapping[str, Any]) -> Callable[[Task], Outcome]:
        """The service, with its request made from the settled options."""
        annotations: dict[str, Any] = get_annotations(self.service, format=Format.FORWARDREF)
        if "request" not in annotations:
            return self.service
        return functools.partial(self.service, request=from_values(annotations["request"], values))


def from_values[Typed](kind: type[Typed], values: Mapping[str, Any]) -> Typed:
    """Fills each field of a dataclass from the option of the same name, if that has a value."""
    names = (field.name for field in fields(kind))  # type: ignore[arg-type]
    return kind(**{name: values[name] for name in names if values.get(name) is not None})


def with_values_attached(words: Sequence[str]) -> list[str]:
    """Joins each option before the verb to its value, or `--log-level debug run` runs debug."""
    takes_value = {
        name: option.opts[0] for option in COMMON if not option.is_flag for name in option.opts
    }
    leading, rest = [], list(words)
    while len(rest) > 1 and rest[0].startswith("-"):
        word = rest.pop(0)
        if word in takes_value and not isinstance(rest[0], PythonValue):
            leading.append(f"{takes_value[word]}={rest.pop(0)}")
        else:
            leading += [word, rest.pop(0)] if word in takes_value else [word]
    return [*leading, *rest]


def _converted(parameter: click.Parameter, context: click.Context, value: Any) -> Any:
    try:
        return parameter.process_value(context, value)
    except TypeError, ValueError, AttributeError, OverflowError:  # click expects only text
        raise SqlmagicError(f"{parameter.opts[0]} cannot be this {type(value).__name__}.") from None


def _unwrapped(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_unwrapped(item) for item in value]
    return value.value if isinstance(value, PythonValue) else value


def _names(value: Any, *, may_be_empty: bool) -> list[Any]:
    """The words for one option, flattened: each may be a list from Python, a column, and so on."""
    is_several = isinstance(value, Iterable) and not isinstance(value, str)
    words = [list(_flattened(word)) for word in (value if is_several else [value])]
    # What was meant as a few names would otherwise select the whole project.
    if not may_be_empty and not all(any(str(name).strip() for name in word) for word in words):
        raise SqlmagicError("A selection is empty.", hint="To select everything, leave it out.")
    return [name for word in words for name in word]


def _flattened(value: Any, depth: int = 0) -> Iterator[Any]:
    if depth > _DEEPEST_LIST:
        raise SqlmagicError("Expected names, not lists that are nested without end.")
    if isinstance(value, Iterable) and not isinstance(value, str):
        for item in value:
            yield from _flattened(item, depth + 1)
    elif value is not None:
        yield value
