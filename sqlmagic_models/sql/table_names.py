"""The tables and files that a query names, and where in its text it names them.

This reads tokens, not a syntax tree, so that it also works on SQL with Jinja in it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from sqlmagic_models.sql import sql_text
from sqlmagic_models.sql.sql_text import STANDARD, Syntax

JINJA = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}", re.DOTALL)
_NAME = re.compile(r'[^\W\d][\w$]*|".+"|`.+`', re.DOTALL)
_MARKS = '"`'
_READER = re.compile(r"read_\w+|parquet_scan")
_BEFORE_TABLE = frozenset({"from", "join", "pivot", "unpivot", "describe", "summarize", "table"})
_AFTER_TABLES = frozenset(
    {"select", "where", "group", "order", "having", "qualify", "window", "limit", "set"}
    | {"union", "intersect", "except", "returning", "values", "with", ";"}
)
_AFTER_UNALIASED = _AFTER_TABLES | {
    *("", ",", ")", "on", "using", "join", "left", "right", "full", "inner", "cross", "natural"),
    *("asof", "positional", "semi", "anti", "offset", "fetch", "tablesample", "pivot", "unpivot"),
}
_NO_TABLE = _BEFORE_TABLE | {"select", "with", "values", "lateral", "only"}
_FUNCTIONS_WITH_FROM = frozenset({"extract", "substring", "trim", "overlay"})


@dataclass(frozen=True, slots=True)
class TableName:
    start: int
    end: int
    parts: tuple[str, ...]  # as written; none for a file
    has_alias: bool
    # Columns are written as `name.column`, so whatever replaces the name must go by it.
    is_qualifier: bool
    dialect: Syntax = STANDARD

    @property
    def spelled(self) -> tuple[str, ...]:
        """The parts of the name without quotes, in the letter case in which they were written."""
        return tuple(map(self.dialect.unquoted, self.parts))

    @property
    def folded(self) -> tuple[str, ...]:
        """The parts of the name in the letter case in which the warehouse reads them."""
        if self.dialect.keeps_case:
            return self.spelled
        pairs = zip(self.parts, self.spelled, strict=True)
        return tuple(name.lower() if name == part else name for part, name in pairs)


@dataclass
class _Bracket:
    opener: str = ""  # the word before it
    among_tables: bool = False
    among_ctes: bool = False
    is_recursive: bool = False
    defining: str = ""  # a CTE hides a table only after its own body, unless it is recursive
    ctes: set[str] = field(default_factory=set)


def table_names(sql: str, dialect: Syntax = STANDARD) -> Iterator[TableName]:
    """Yield the tables and files that the SQL reads, but not its own CTEs."""
    found, words = _words(sql, dialect)
    qualifiers: dict[str, list[int]] = {}
    for index in range(len(found)):
        if _qualifies(words, index):
            qualifiers.setdefault(words[index].strip(_MARKS), []).append(index)
    brackets = [_Bracket()]
    for index, token in enumerate(found):
        word, before, here = words[index], words[index - 1], brackets[-1]
        follows = _follows_keyword(words, index, here) or (
            before in (",", "(") and here.among_tables
        )
        if follows and word not in _NO_TABLE and (extent := _extent(words, index)):
            last, is_file = extent
            parts = () if is_file else _parts(sql[token.start() : found[last].end()], dialect)
            is_cte = len(parts) == 1 and any(word.strip(_MARKS) in each.ctes for each in brackets)
            is_made_by_jinja = not is_file and JINJA.search(sql, token.start(), found[last].end())
            if not is_cte and not is_made_by_jinja:
                has_alias = words[last + 1] not in _AFTER_UNALIASED
                uses = qualifiers.get(words[last].strip(_MARKS), [])
                query = _query_around(words, index) if uses else range(0)
                is_qualifier = any(use in query for use in uses)
                span = token.start(), found[last].end()
                yield TableName(*span, parts, has_alias, is_qualifier, dialect)
        if word in ("(", "[", "{"):
            brackets.append(_Bracket(before, follows and word == "("))
        elif word in (")", "]", "}") and len(brackets) > 1:
            if brackets.pop().opener in ("as", "materialized") and brackets[-1].among_ctes:
                brackets[-1].ctes.add(brackets[-1].defining)
        elif word == "with" and words[index + 1] not in ("ordinality", "time"):
            here.among_ctes, here.among_tables = True, False
            here.is_recursive = words[index + 1] == "recursive"
        elif here.among_ctes and before in ("with", "recursive", ",") and word != "recursive":
            here.defining = word.strip(_MARKS)
            here.ctes.update([here.defining] * here.is_recursive)
        elif word == "from" and _follows_keyword(words, index + 1, here):
            here.among_tables, here.among_ctes = True, False
        elif word in _AFTER_TABLES and word != "with" and before not in (".", "as"):
            here.among_tables = here.among_ctes = False
            if word == ";":
                here.ctes.clear()


def _parts(written: str, dialect: Syntax) -> tuple[str, ...]:
    """In GoogleSQL one pair of backticks may hold the whole path."""
    parts = "".join("\0" if t[0] == "." else t[0] for t in sql_text.tokens(written, dialect))
    if dialect.name_mark == "`":
        parts = parts.replace(".", "`\0`")
    return tuple(parts.split("\0"))


def goes_by(sql: str, start: int, name: str, dialect: Syntax = STANDARD) -> str | None:
    """Return the spelling of `name`, if the SQL uses it for the unaliased table at `start`."""
    found, words = _words(sql, dialect)
    at = next((index for index, token in enumerate(found) if token.start() == start), None)
    if not at:
        return None
    first = at
    while words[first - 1] in ("(", "only"):
        first -= 1
    # Jinja that follows a table is far more often a filter than its alias.
    is_unaliased = words[at + 1] in _AFTER_UNALIASED or not words[at + 1].strip("0")
    if words[first - 1] not in ("from", "join", ",") or not is_unaliased:
        return None
    uses = (
        found[index][0]
        for index in _query_around(words, at)
        if _qualifies(words, index) or (words[index - 1], words[index + 1]) == ("(", ")")
    )
    return next((word for word in uses if word.strip(_MARKS).lower() == name.lower()), None)


def _query_around(words: list[str], at: int) -> range:
    """The words of the innermost query in brackets that holds the word `at`, else all."""
    opened = []
    for index, word in enumerate(words):
        if word == "(":
            opened.append(index)
        elif word == ")" and opened:
            start = opened.pop()
            if start < at < index and words[start + 1] in ("select", "with", "from"):
                return range(start, index)
    return range(len(words) - 2)


def _words(sql: str, dialect: Syntax) -> tuple[list[re.Match[str]], list[str]]:
    """The tokens, and their text in lower case, with room to look past either end."""
    found = list(sql_text.tokens(JINJA.sub(_masked, sql), dialect))
    return found, [*(token[0].lower() for token in found), "", ""]


def _masked(jinja: re.Match[str]) -> str:
    """Replace a piece of Jinja with filler that cannot be mistaken for a name."""
    return ("0" if jinja[0].startswith("{{") else " ") * len(jinja[0])


def _qualifies(words: list[str], index: int) -> bool:
    return words[index + 1] == "." and words[index - 1] != "."


def _follows_keyword(words: list[str], index: int, here: _Bracket) -> bool:
    if index == 0:
        return False
    before, earlier = words[index - 1], words[index - 2]
    if before == "only":
        return earlier in ("from", "join", ",") and here.among_tables and words[index + 1] != "("
    if before == "from":
        return earlier != "distinct" and here.opener not in _FUNCTIONS_WITH_FROM
    # `using (id)` lists columns; `delete ... using other` names a table.
    return (
        before in _BEFORE_TABLE or (before == "using" and words[index] not in ("(", "sample"))
    ) and earlier != "."


def _extent(words: list[str], first: int) -> tuple[int, bool] | None:
    """The last word of the name that starts here, and whether it is a file's."""
    word, last = words[first], first
    if word.startswith("'"):
        return first, True
    if _READER.fullmatch(word) and words[first + 1] == "(":
        depth = 0
        for last in range(first + 1, len(words)):
            depth += (words[last] == "(") - (words[last] == ")")
            if not depth:
                return last, True
        return None
    while words[last + 1] == "-" and words[last + 2].isalnum():  # a BigQuery project's name
        last += 2
    dashed = last
    while words[last + 1] == "." and words[last + 2]:
        last += 2
    is_name = all(map(_NAME.fullmatch, [word, *words[dashed + 2 : last + 1 : 2]]))
    return (last, False) if is_name and words[last + 1] != "(" else None
