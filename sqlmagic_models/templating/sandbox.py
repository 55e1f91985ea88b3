"""Jinja's sandbox, closed to files and held to a budget."""

import functools
from collections.abc import Callable
from types import BuiltinFunctionType, CodeType
from typing import Any

from jinja2 import nodes
from jinja2.compiler import CodeGenerator, Frame
from jinja2.nativetypes import NativeCodeGenerator
from jinja2.runtime import Context
from jinja2.sandbox import MAX_RANGE, SandboxedEnvironment

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.templating.budget import (
    Budget,
    check_operation,
    check_size,
    check_widths,
    joined,
)

# Templates may use only these members of agate's objects. The others can read or write any file, or
# reach other libraries.
_AGATE_MEMBERS = """
    aggregate bins cast column_names column_types columns compute count csvify data_type
    denormalize dict distinct exclude find from_object get group_by having homogenize index items
    join jsonify key_name key_type keys limit merge name normalize null_values order_by pivot
    print_bars print_csv print_html print_json print_structure print_table rename row_names rows
    select test values values_distinct values_sorted values_without_nulls
    values_without_nulls_sorted where
"""
_OPEN_IN_AGATE = frozenset(_AGATE_MEMBERS.split())
_PADDING_METHODS = frozenset({"center", "expandtabs", "ljust", "rjust", "to_bytes", "zfill"})
_PADDING_FILTERS = {"center": "", "indent": "", "batch": (), "slice": ()}
_GROWING_FILTERS = frozenset({*_PADDING_FILTERS, "format", "join", "replace"})
_COUNT_ITERATIONS = "count iterations"  # No template can use a filter name with a space in it.


def _budget(context: Context) -> Budget:
    """Return the budget. It is kept on the scope, which a node shares with the macros it calls."""
    held = vars(getattr(context, "names", context))
    return held.get("_budget") or held.setdefault("_budget", Budget())  # type: ignore[no-any-return]


class _Generator(CodeGenerator):
    """Adds budget checks to loops, filters and `~`. Jinja has no hooks for them."""

    def visit_For(self, node: nodes.For, frame: Frame) -> None:  # noqa: N802
        node.iter = nodes.Filter(
            node.iter, _COUNT_ITERATIONS, [], [], None, None, lineno=node.lineno
        )
        super().visit_For(node, frame)

    def visit_Filter(self, node: nodes.Filter, frame: Frame) -> None:  # noqa: N802
        if node.name == _COUNT_ITERATIONS and node.node:
            self.write("environment.budget(context).iterating(")
            self.visit(node.node, frame)
            self.write(")")
        elif node.name in _GROWING_FILTERS:
            self.write("environment.budget(context).built(")
            super().visit_Filter(node, frame)
            self.write(")")
        else:
            super().visit_Filter(node, frame)

    def visit_Concat(self, node: nodes.Concat, frame: Frame) -> None:  # noqa: N802
        self.write("environment.budget(context).built(")
        super().visit_Concat(node, frame)
        self.write(")")


class _NativeGenerator(_Generator, NativeCodeGenerator):
    pass


class Sandbox(SandboxedEnvironment):
    code_generator_class = _Generator
    intercepted_binops = frozenset({"+", "*", "**", "%"})
    concat = staticmethod(joined)
    budget = staticmethod(_budget)  # The generated code calls this.

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.globals["range"] = _range
        for name, like in _PADDING_FILTERS.items():
            self.filters[name] = _padding(self.filters[name], like)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        is_closed = attr not in _OPEN_IN_AGATE and _is_from_agate(type(obj))  # type: ignore[arg-type]
        return not is_closed and super().is_safe_attribute(obj, attr, value)

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        budget = _budget(context)
        if type(function) is not BuiltinFunctionType:
            budget.calling()
            result = context.call(function, *args, **kwargs)
            # A macro's result was already charged while the macro built it.
            return budget.built(result) if isinstance(function, type) else result
        budget.step()
        if kwargs:  # `context.call` would remove these too, but it is several times slower.
            kwargs = {k: v for k, v in kwargs.items() if k not in ("_loop_vars", "_block_vars")}
        if function.__name__ in _PADDING_METHODS:
            check_widths("", (*args, *kwargs.values()))
        result = function(*args, **kwargs)
        if function.__name__ == "extend":
            check_size((), len(function.__self__))  # type: ignore[arg-type]
        return result if isinstance(function.__self__, dict) else budget.built(result)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator in ("*", "**"):
            check_operation(operator, left, right)
        return _budget(context).built(self.binop_table[operator](left, right))

    def _compile(self, source: str, filename: str) -> CodeType:
        try:
            return super()._compile(source, filename)
        except (SyntaxError, MemoryError) as error:
            if isinstance(error, SyntaxError) and "too many" not in error.msg:
                raise SqlmagicError(f"Invalid Jinja: {error.msg}.") from None
            raise SqlmagicError(
                "This template's loops, conditions or brackets are nested too deeply.",
                hint="Move the inner ones into a macro.",
            ) from None


class NativeSandbox(Sandbox):
    """A template that is one expression gives its value, not its text."""

    code_generator_class = _NativeGenerator


@functools.lru_cache(maxsize=256)
def _is_from_agate(kind: type) -> bool:
    return any(base.__module__.startswith("agate.") for base in kind.__mro__)


def _range(*bounds: int) -> range:
    if (numbers := range(*bounds))[MAX_RANGE:]:
        raise SqlmagicError(f"This range() is past the limit of {MAX_RANGE:,} numbers, as in dbt.")
    return numbers


def _padding(pad: Callable[..., Any], like: object) -> Callable[..., Any]:
    @functools.wraps(pad)  # Jinja reads the filter's attributes to decide what to pass first.
    def checked(value: Any, *args: Any, **kwargs: Any) -> Any:
        check_widths(like, (*args, *kwargs.values()))
        return pad(value, *args, **kwargs)

    return checked
