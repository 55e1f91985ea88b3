"""Rendering one piece of Jinja against a scope, with errors that point into the user's text."""

import functools
import re
import traceback
from collections.abc import Callable, Collection
from typing import Any, Protocol

import jinja2
from jinja2.runtime import Context
from jinja2.utils import missing

from sqlmagic_models.core.errors import Place, SqlmagicError, UnknownName
from sqlmagic_models.templating import environments
from sqlmagic_models.templating.blocks import TAG_OPENING
from sqlmagic_models.templating.budget import joined
from sqlmagic_models.templating.literal_templates import PlainCall, plain_pieces
from sqlmagic_models.templating.shared_compilation import Program, compile_template

# A `Locate` turns a line of a template into a place in a file. It is called only for an error.
Locate = Callable[[int], Place]

# Each key is a pattern for Jinja's message about a syntax error.
_HINTS = {
    "[\u2018\u2019\u201c\u201d]": "Replace curly quotes with straight ones.",
    """unexpected char ("'"|'"')""": "A quote on this line is never closed.",
    "unexpected '}'|expected (token )?'end of print": "Is a {{ closed with }} here, or just above?",
}
_UNDEFINED = re.compile("'(.*)' is undefined")
_OUR_NAMES = re.compile(r"(?:\w+\.)*(?:jinja_|default__)(?=\w+\(\))")


class Names(Protocol):
    def resolve(self, name: str) -> Any:
        """The value of a name in a template, or Jinja's `missing`."""


class MacroReturn(Exception):  # noqa: N818 - it is control flow
    """Carries the value of `return()` out of a macro."""

    def __init__(self, value: Any) -> None:
        self.value = value


class _ScopedContext(Context):
    """Looks up each name in the scope when it is used, so unused names are never dependencies."""

    names: Names

    def resolve_or_missing(self, key: str) -> Any:
        value = self.vars[key] if key in self.vars else self.names.resolve(key)
        return self.environment.globals.get(key, missing) if value is missing else value


class Template:
    """A template that is compiled when it is first rendered, and only if it needs Jinja."""

    def __init__(self, source: str, environment: jinja2.Environment = environments.SQL) -> None:
        self.source = source
        self._environment = environment

    def __reduce__(self) -> tuple[type[Template], tuple[str]]:
        """Pickle only the source, since compiled code cannot be pickled."""
        assert self._environment is environments.SQL
        return Template, (self.source,)

    @functools.cached_property
    def _pieces(self) -> list[str | PlainCall] | None:
        return None if "\r" in self.source else plain_pieces(self.source)

    @functools.cached_property
    def _compiled(self) -> Program:
        return compile_template(self.source, self._environment)

    def render(
        self,
        names: Names,
        locate: Locate | None = None,
        *,
        parsing: bool = False,
        strict: Collection[str] = (),
    ) -> str:
        """Render to text. Printing or looping over an undefined name in `strict` is an error."""
        environment = environments.strict_about(strict) if strict else self._environment
        chunks = self.chunks(names, locate, environments.PARSING if parsing else environment)
        try:
            return joined(map(str, chunks))
        except SqlmagicError as error:
            raise self.explain(error, locate) from None

    def chunks(
        self, names: Names, locate: Locate | None, environment: jinja2.Environment
    ) -> list[Any]:
        context, line = self._context(names, environment), None
        try:
            if self._pieces is None:
                return self._run(context)
            chunks = []
            for piece in self._pieces:
                if isinstance(piece, PlainCall):
                    line = piece.line
                    chunks.append(piece.evaluate(context.resolve))
                elif piece:
                    chunks.append(piece)
            return chunks
        except Exception as error:
            raise self.explain(error, locate, line) from None

    def exports(self, names: Names) -> dict[str, Any]:
        """Run the template, and return what it defines at its top level."""
        context = self._context(names, self._environment)
        self._run(context)
        return context.vars

    def check(self, locate: Locate) -> None:
        """Raise the template's syntax error, if it has one."""
        try:
            self._compiled  # noqa: B018
        except Exception as error:
            raise self.explain(error, locate) from None

    def _context(self, names: Names, environment: jinja2.Environment) -> Context:
        context = _ScopedContext(environment, {}, None, {})
        context.names = names
        return context

    def _run(self, context: Context) -> list[Any]:
        run: Callable[..., Any] = self._compiled.template.root_render_func
        return list(run(context, environment=context.environment))

    def explain(
        self, error: Exception, locate: Locate | None, line: int | None = None
    ) -> SqlmagicError:
        """Turn an exception raised by this template into an error that names its line."""
        explained = error if isinstance(error, SqlmagicError) else _describe(error)
        if isinstance(error, jinja2.TemplateSyntaxError):
            line = error.lineno
        elif "_compiled" in vars(self):
            for frame, number in traceback.walk_tb(error.__traceback__):
                if frame.f_globals.get("__jinja_template__") is self._compiled.template:
                    line = self._compiled.source_line(number)
        return explained.at(locate(line or 1)) if locate else explained


def _describe(error: Exception) -> SqlmagicError:
    match error:
        case jinja2.TemplateSyntaxError():
            hints = (hint for sign, hint in _HINTS.items() if re.search(sign, str(error.message)))
            hint = next(hints, "")
            return SqlmagicError(f"Invalid Jinja: {error.message}", hint=hint)
        case jinja2.UndefinedError():
            named = _UNDEFINED.fullmatch(str(error.message))
            return SqlmagicError(f"{error.message}.", unknown=named and UnknownName(named[1]))
        case jinja2.exceptions.SecurityError():
            return SqlmagicError(f"Templates may not do this: {error.message}")
        case RecursionError():
            return SqlmagicError("Macros, vars or brackets are nested too deeply, or without end.")
        case MacroReturn():
            return SqlmagicError("return() works only inside a macro.")
    return SqlmagicError(f"{type(error).__name__}: {_OUR_NAMES.sub('', str(error))}")


def has_jinja(text: str) -> bool:
    return bool(TAG_OPENING.search(text))


@functools.lru_cache(maxsize=1024)
def _snippet(text: str, environment: jinja2.Environment) -> Template:
    return Template(text, environment)


def render_text(text: str, names: Names, *, parsing: bool = False) -> str:
    """Render a short text, such as a hook or a var."""
    if not has_jinja(text):
        return text
    return _snippet(text, environments.SQL).render(names, parsing=parsing)


def render_value(text: str, names: Names) -> Any:
    """Render a string from YAML. If it is a single expression, its value keeps its type."""
    if not has_jinja(text):
        return text.removesuffix("\n")  # Jinja drops it too. `schema: >` ends in one.
    chunks = _snippet(text, environments.YAML).chunks(names, None, environments.YAML)
    if len(chunks) == 1 and not isinstance(chunks[0], jinja2.Undefined):
        [value] = chunks
        return value.converted() if isinstance(value, environments.ConvertibleText) else value
    return joined(map(str, chunks))
