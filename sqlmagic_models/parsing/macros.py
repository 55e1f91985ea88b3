"""Finds the macros of the project and its packages, and resolves a name to one of them."""

from sqlmagic_models.core.errors import Place, SqlmagicError
from sqlmagic_models.core.memo import memoised
from sqlmagic_models.parsing.inputs import Inputs, file_text
from sqlmagic_models.parsing.packages import (
    ProjectFile,
    package_folders,
    resource_files,
    root_name,
    root_setting,
)
from sqlmagic_models.parsing.profiles import warehouse_type
from sqlmagic_models.templating.blocks import Block, find_blocks, guess_blocks
from sqlmagic_models.templating.builtins import builtin_macros
from sqlmagic_models.templating.macro import BUILTIN_PACKAGE, MACRO_KINDS, Macro, macro_name
from sqlmagic_models.templating.unsupported_overrides import REPLACED


def is_generic_test_file(file: ProjectFile) -> bool:
    return file.path.startswith("generic/")


@memoised
def macro_files(inputs: Inputs, package: str) -> tuple[str, ...]:
    tests = filter(is_generic_test_file, resource_files(inputs, package, "test", (".sql",)))
    return tuple(f.file for f in (*resource_files(inputs, package, "macro", (".sql",)), *tests))


@memoised
def macro_blocks(inputs: Inputs, file: str) -> list[Block]:
    return find_blocks(file_text(inputs, file) or "", file, MACRO_KINDS)


@memoised
def _macros_in(inputs: Inputs, package: str, file: str) -> list[Macro]:
    try:
        return [Macro.from_block(block, package, file) for block in macro_blocks(inputs, file)]
    except SqlmagicError as error:
        # The macros of a broken file must fail when called. If they were left out, a built-in would
        # silently run in their place. A file that is not even text could override any macro, so
        # `file_text` raises that error again here.
        guesses = guess_blocks(file_text(inputs, file) or "", MACRO_KINDS)
        names = {macro_name(*guess) for guess in guesses}
        return [Macro(name, package, file, problem=error.at()) for name in sorted(names)]


@memoised
def package_macros(inputs: Inputs, package: str) -> dict[str, Macro]:
    if package == BUILTIN_PACKAGE:
        return dict(builtin_macros(warehouse_type(inputs)))
    macros: dict[str, Macro] = {}
    for file in macro_files(inputs, package) if package in package_folders(inputs) else ():
        for macro in _macros_in(inputs, package, file):
            if (first := macros.setdefault(macro.name, macro)) is not macro:
                message = f"The macro '{macro.name}' is defined twice, here and in {first.file}."
                problem = SqlmagicError(message, Place(file), hint="Remove or rename one.")
                macros[macro.name] = Macro(macro.name, package, file, problem=problem)
    return macros


def all_macros(inputs: Inputs) -> list[Macro]:
    """Return the macros of the project and its packages, without the built-in ones."""
    return [
        m for package in package_folders(inputs) for m in package_macros(inputs, package).values()
    ]


@memoised
def package_macro(inputs: Inputs, package: str, name: str) -> Macro | None:
    return package_macros(inputs, package).get(name)


@memoised
def visible_macro(inputs: Inputs, package: str, name: str) -> Macro | None:
    """Return the macro that a node of `package` gets when it calls `name` with no prefix."""
    owners = (package, root_name(inputs), BUILTIN_PACKAGE)
    return next(filter(None, (package_macro(inputs, owner, name) for owner in owners)), None)


@memoised
def is_package(inputs: Inputs, name: str) -> bool:
    return name == BUILTIN_PACKAGE or name in package_folders(inputs)


@memoised
def dispatched_macro(
    inputs: Inputs, package: str, name: str, namespaces: str | tuple[str, ...]
) -> Macro:
    """Resolve `adapter.dispatch`. Packages are tried in order, and within each the prefixes.

    So the root's `default__f` beats a package's version for the warehouse. If `namespaces` is a
    name, its search order is used. If it is a tuple, exactly those packages are.
    """
    names = [f"{prefix}__{name}" for prefix in (warehouse_type(inputs), "default")]
    owners = _search_order(inputs, namespaces) if isinstance(namespaces, str) else namespaces
    if owners:
        found = (package_macro(inputs, owner, each) for owner in owners for each in names)
    else:
        found = (visible_macro(inputs, package, each) for each in names)
    if macro := next(filter(None, found), None):
        return macro
    where = f" in {' or '.join(owners)}" if owners else ""
    raise SqlmagicError(f"Cannot dispatch '{name}': there is no {' or '.join(names)}{where}.")


def _search_order(inputs: Inputs, namespace: str) -> tuple[str, ...]:
    for rule in root_setting(inputs, "dispatch") or ():
        if isinstance(rule, dict) and rule.get("macro_namespace") == namespace:
            return tuple(rule.get("search_order") or ())
    known = is_package(inputs, namespace)
    return tuple(dict.fromkeys((root_name(inputs), namespace))) if known else ()


@memoised
def refuse_unsupported_overrides(inputs: Inputs) -> None:
    """Raise if the root project overrides a macro of dbt's that our engine never calls."""
    prefixes = ("", "default__", f"{warehouse_type(inputs)}__")
    own = package_macros(inputs, root_name(inputs))
    for name in sorted(REPLACED):
        for macro in filter(None, (own.get(prefix + name) for prefix in prefixes)):
            raise SqlmagicError(
                f"An override of dbt's macro `{name}` is not supported.",
                place_in_macro(inputs, macro, 1),
                hint="Remove it, or move its work to a hook or to a materialization of your own.",
            )


def place_in_macro(inputs: Inputs, macro: Macro, line: int) -> Place:
    """Find a macro's line in its file. The line is not kept on the macro, or an edit above the
    macro would count as a change to it."""
    starts = (block.line for block in macro_blocks(inputs, macro.file) if block.text == macro.text)
    return Place.within(macro.file, macro.text, line, next(starts, 1))


def macro_problems(inputs: Inputs, package: str) -> list[SqlmagicError]:
    """Compile every macro and return the errors. Otherwise a macro is compiled only when called."""
    problems = []
    for file in macro_files(inputs, package):
        try:
            macro_blocks(inputs, file)
        except SqlmagicError as error:
            problems.append(error)
    for name in package_macros(inputs, package):
        try:
            check_macro(inputs, package, name)
        except SqlmagicError as error:
            problems.append(error)
    return list({str(problem): problem for problem in problems}.values())


@memoised
def check_macro(inputs: Inputs, package: str, name: str) -> None:
    if macro := package_macro(inputs, package, name):
        if macro.problem:
            raise macro.problem.at()
        macro.template.check(lambda line: place_in_macro(inputs, macro, line))
