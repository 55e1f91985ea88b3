"""The words that could come next in a magic's line or cell."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import click

from sqlmagic_models.commands import VERBS
from sqlmagic_models.commands.grammar import Verb
from sqlmagic_models.data import frames
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.named_selectors import named_selectors
from sqlmagic_models.services.authoring.destinations import KINDS
from sqlmagic_models.services.insight import project_names
from sqlmagic_models.services.workspace import Workspace

_CELL = re.compile(r"\s*%%(dbt|model)\b")
_LINE = re.compile(r"\s*(?:[\w.,\[\] ]+=\s*)?(%%?(?:dbt|model))\s(.*)")
_ARGUMENT = re.compile(
    r"""\b(?P<call>ref|source|var)\(\s*(?:['"](?P<first>[^'"]*)['"]\s*,\s*)?['"](?P<typed>[^'"]*)\Z"""
)
_JINJA_NAMES = ("ref", "source", "var", "env_var", "config", "this", "target", "is_incremental")

# What has been typed of a word, and the words that it could be.
Offer = tuple[str, Iterable[str]]


@dataclass
class Completer:
    open_workspace: Callable[[], Workspace]
    namespace: Mapping[str, Any]

    @cached_property
    def workspace(self) -> Workspace:
        return self.open_workspace()

    @cached_property
    def inputs(self) -> Inputs:
        inputs = self.workspace.inputs
        if not self.workspace.lock.acquire(blocking=False):
            raise TimeoutError("A command is using the cache.")
        try:
            inputs.begin(inputs.invocation)
        finally:
            self.workspace.lock.release()
        return inputs

    def offer(self, cell: str, before: str) -> Offer:
        """`before` is the cell up to the cursor."""
        if _CELL.match(cell) and "\n" in before.lstrip():
            return self._in_body(cell, before)
        is_foreign = cell.lstrip().startswith("%%") and not cell.lstrip().startswith("%%time")
        line = _LINE.fullmatch(before.rpartition("\n")[2])
        if not line or (is_foreign and not _CELL.match(cell)):
            return "", ()
        if argument := _ARGUMENT.search(line[2]):
            return self._in_call(argument)
        *words, typed = re.split(r"\s+", line[2].lstrip())
        return self._in_line(line[1], words, typed)

    def _in_line(self, magic: str, words: Sequence[str], typed: str) -> Offer:
        if magic == "%dbt":
            names = [name.split() for name, verb in VERBS.items() if not verb.takes_cell]
            spoken = [name for name in names if name == words[: len(name)]]
            next_words = [n[len(words)] for n in names if n[: len(words)] == words and n != words]
            if not spoken:
                return typed, next_words
            name = max(spoken, key=len)
            typed, offered = self._for_verb(VERBS[" ".join(name)], words[len(name) :], typed)
            return typed, itertools.chain(offered, next_words)
        if magic != "%%dbt":
            return self._for_verb(VERBS["model" if magic == "%%model" else "load"], words, typed)
        is_scratch = (words[0] if words else typed).startswith("-")
        if not words and not is_scratch:
            return typed, KINDS
        return self._for_verb(VERBS["scratch" if is_scratch else "save"], words, typed)

    def _for_verb(self, verb: Verb, words: Sequence[str], typed: str) -> Offer:
        options = {
            name: option
            for option in verb.parameters
            if isinstance(option, click.Option) and not option.hidden
            for name in (*option.opts, *option.secondary_opts)
        }
        if typed.startswith("-"):
            return typed, [name for name in (*options, "--help") if name.startswith("--")]
        # The option that is waiting for a value, and the words that belong to none.
        waiting: click.Parameter | None = None
        given: list[str] = []
        for word in words:
            if word.startswith("-"):
                waiting = option if (option := options.get(word)) and not option.is_flag else None
            elif waiting:
                waiting = waiting if waiting.multiple else None
            else:
                given.append(word)
        arguments = [p for p in verb.parameters if isinstance(p, click.Argument)]
        open_ones = (p for n, p in enumerate(arguments) if n == len(given) or p.nargs == -1)
        parameter = waiting or next(open_ones, None)
        return self._value(verb, parameter, given, typed) if parameter else (typed, ())

    def _value(
        self, verb: Verb, parameter: click.Parameter, given: Sequence[str], typed: str
    ) -> Offer:
        if isinstance(parameter.type, click.Choice):
            return typed, map(str, parameter.type.choices)
        match parameter.name, verb.name:
            case ("selectors" | "select" | "exclude", _):
                return self._selector(typed)
            case ("selector", _):
                return typed, named_selectors(self.inputs)
            case ("macro", _):
                return typed, project_names.macros(self.inputs)
            case ("source", "source"):
                return typed, project_names.sources(self.inputs)
            case ("table", "source"):
                return typed, project_names.sources(self.inputs).get(given[0], ())
            case ("vars", _):
                return re.split(r"\W", typed)[-1], self._variables()
            case ("key", _) if given:
                return typed.rpartition(",")[2], project_names.columns_of(
                    self.inputs, given[0], set()
                )
            case ("cte", _) if given:
                return typed, project_names.ctes_of(self.inputs, given[0])
            case ("name", "lineage") if "." in typed:
                name, _, typed = typed.rpartition(".")
                return typed, project_names.columns_of(self.inputs, name, set())
            case ("name", "promote"):
                return typed, [*self.workspace.queries, *self._frames()]
            case ("frame", _):
                return typed, self._frames()
            case ("to", "promote"):
                return typed, project_names.folders(self.inputs)
            case ("name", "model") if "/" in typed or not typed:
                return typed, [f"{folder}/" for folder in project_names.folders(self.inputs)]
            case ("name" | "old", name) if name != "save":
                return typed, project_names.models(self.inputs)
        return typed, ()

    def _selector(self, word: str) -> Offer:
        typed = re.sub(r"""\A['"]?(@|\d*\+)?""", "", word.rpartition(",")[2])
        method, colon, rest = typed.partition(":")
        if not colon:
            folders = (folder.replace("/", ".") for folder in project_names.folders(self.inputs))
            return typed, [*project_names.models(self.inputs), *folders, "source:", "tag:"]
        if method == "source":
            sources = project_names.sources(self.inputs)
            return rest, [*sources, *(f"{s}.{table}" for s in sources for table in sources[s])]
        return rest, project_names.tags(self.inputs) if method == "tag" else ()

    def _frames(self) -> list[str]:
        """Not IPython's names for earlier outputs."""
        named = (name for name, value in self.namespace.items() if frames.is_frame(value))
        return [name for name in named if not name.startswith("_")]

    def _variables(self) -> list[str]:
        return [*project_names.variables(self.inputs), *(self.workspace.defaults.get("vars") or ())]

    def _in_call(self, argument: re.Match[str]) -> Offer:
        call, first, typed = argument.group("call", "first", "typed")
        if call == "ref":
            return typed, project_names.models(self.inputs)
        if call == "var":
            return typed, self._variables() if first is None else ()
        sources = project_names.sources(self.inputs)
        return typed, sources if first is None else sources.get(first, ())

    def _in_body(self, cell: str, before: str) -> Offer:
        if argument := _ARGUMENT.search(before):
            return self._in_call(argument)
        dotted = re.split(r"[^\w.]", before.rpartition("\n")[2])[-1]
        if max(map(before.rfind, ("{{", "{%"))) > max(map(before.rfind, ("}}", "%}"))):
            return dotted, [*_JINJA_NAMES, *project_names.macros(self.inputs)]
        return dotted.rpartition(".")[2], self._columns(cell)

    def _columns(self, cell: str) -> Iterator[str]:
        """Only those that need no quotes."""
        names = list(project_names.columns_read_by(self.inputs, cell))
        if cell.lstrip().startswith("%%dbt"):
            for word in set(re.findall(r"\w+", cell)):
                if frames.is_frame(frame := self.namespace.get(word)):
                    names += map(str, [*filter(None, frame.index.names), *frame.columns])
        return filter(str.isidentifier, names)
