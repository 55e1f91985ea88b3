"""A verb's options as the parameters of a Python method."""

import functools
import re
from annotationlib import Format
from collections.abc import Callable, Sequence
from inspect import Parameter, Signature, getdoc, signature
from typing import Any

import click

from sqlmagic_models.commands.grammar import Verb
from sqlmagic_models.commands.options import Folder, Size, YamlMapping

# These choose the project or say how the shell prints, so a method does not offer them.
_SHELL_ONLY = ("project_dir", "output", "output_keys", "log_format", "use_colors")
_PATH, _NAMES = "str | PathLike[str]", "str | Iterable[str]"
# Python may give an object where a line gives text.
_BY_METAVAR = {"FOLDER": _PATH, "V": "str | float", "TIME": "str | date", "DATAFRAME": "DataFrame"}


def describe_as[Method: Callable[..., Any]](method: Method, verb: Verb, returns: str) -> Method:
    """Gives a method that takes anything the name, the help and the parameters of a verb."""
    method.__name__ = method.__qualname__ = re.sub(r"\W", "_", verb.name)
    method.__doc__ = verb.description
    arguments = (_parameter(each) for each in verb.parameters if isinstance(each, click.Argument))
    own = [Parameter("self", Parameter.POSITIONAL_OR_KEYWORD), *arguments]
    return _with_options(method, Signature(own, return_annotation=returns), [verb])


def spell_out_options[Method: Callable[..., Any]](method: Method, verbs: Sequence[Verb]) -> Method:
    """Puts the options of `verbs` in place of the `**options` that ends a method's signature."""
    written = signature(method, annotation_format=Format.STRING)
    *own, _ = written.parameters.values()
    return _with_options(method, written.replace(parameters=own), verbs)


def _with_options[Method](method: Method, start: Signature, verbs: Sequence[Verb]) -> Method:
    options = {
        each.name: each
        for verb in verbs
        for each in verb.parameters
        if isinstance(each, click.Option) and not each.hidden
        if each.name not in (*_SHELL_ONLY, *start.parameters)
    }
    parameters = [*start.parameters.values(), *map(_parameter, options.values())]
    vars(method)["__signature__"] = start.replace(parameters=parameters)
    lines = (f"{name}: {option.help}" for name, option in options.items())
    method.__doc__ = "\n".join([getdoc(method) or "", "", *lines])
    return method


@functools.cache
def _parameter(parameter: click.Parameter) -> Parameter:
    """`--full-refresh` is the keyword `full_refresh`, and an argument is positional."""
    name, annotation = str(parameter.name), _annotation(parameter)
    if parameter.nargs == -1:
        return Parameter(name, Parameter.VAR_POSITIONAL, annotation=annotation)
    if parameter.required:
        return Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, annotation=annotation)
    default = parameter.to_info_dict()["default"]
    annotation += " | None" if default is None else ""
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _annotation(parameter: click.Parameter) -> str:
    if parameter.multiple or parameter.nargs == -1:
        return _NAMES
    match parameter.type:
        case click.types.BoolParamType():
            return "bool"
        case click.types.IntParamType():
            return "int"
        case click.Choice(choices=choices):
            return f"Literal{list(choices)}"
        case YamlMapping():
            return "Mapping[str, Any] | str"
        case Size():
            return "int | str"
        case Folder():
            return _PATH
    return _BY_METAVAR.get(parameter.metavar or "", "str")
