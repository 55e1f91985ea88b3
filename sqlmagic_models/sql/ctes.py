"""Cutting a query short at one of its CTEs. What is kept stays as it was written."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlmagic_models.core.errors import SqlmagicError, suggest
from sqlmagic_models.sql import sql_text
from sqlmagic_models.sql.sql_text import STANDARD, Syntax


@dataclass(frozen=True, slots=True)
class _Cte:
    written: str  # its name, with any quotes
    start: int  # of its query, inside the brackets
    end: int


def up_to_cte(query: str, name: str, owner: str, dialect: Syntax = STANDARD) -> str:
    """A query for the rows of the CTE `name`. `owner` is what an error calls `query`."""
    cuts = list(_cuts(query, dialect))
    for fold in (str, str.lower):
        for found, cut in cuts:
            if fold(found) == fold(dialect.unquoted(name)):
                return cut
    names = cte_names(query, dialect)
    if not names:
        raise SqlmagicError(f"{owner} has no CTEs.", hint="Leave out --cte to see its rows.")
    hint = suggest(name, names) or f"It has {', '.join(names)}."
    raise SqlmagicError(f"{owner} has no CTE '{name}'.", hint=hint)


def cte_names(query: str, dialect: Syntax = STANDARD) -> list[str]:
    return list(dict.fromkeys(name for name, _ in _cuts(query, dialect)))


def _cuts(query: str, dialect: Syntax) -> Iterator[tuple[str, str]]:
    """Each CTE's name and the query for its rows, outer ones first."""
    ctes, is_recursive = _ctes(query, dialect)

    def opening(count: int) -> str:
        """Later CTEs may be unfinished, so they are left out unless earlier ones can read them."""
        if is_recursive:
            return query[: _end_of_clauses(query, ctes[-1].end + 1)]
        return query[: ctes[count - 1].end + 1] if count else ""

    for index, cte in enumerate(ctes):
        yield dialect.unquoted(cte.written), f"{opening(index + 1)} select * from {cte.written}"
    nested = [(index, cte.start, cte.end) for index, cte in enumerate(ctes)]
    body = ctes[-1].end + 1 if ctes else 0
    nested += [(len(ctes), *span) for span in _subqueries_with_ctes(query, body, dialect)]
    for index, start, end in nested:
        # Keep the line numbers, so that an error still points at the right line.
        gap = "\n" * query.count("\n", len(opening(index)), start)
        for name, cut in _cuts(query[start:end], dialect):
            yield name, f"{opening(index)} select * from ({gap}{cut}) as step"


def _subqueries_with_ctes(query: str, after: int, dialect: Syntax) -> Iterator[tuple[int, int]]:
    """What lies inside each outermost `(with ...)`."""
    depth, start, before = 0, 0, ""
    for token in sql_text.tokens(query[after:], dialect):
        word = token[0].lower()
        if depth:
            depth += (word == "(") - (word == ")")
            if not depth:
                yield start, after + token.start()
        elif (before, word) == ("(", "with"):
            depth, start = 1, after + token.start()
        before = word


def _end_of_clauses(query: str, position: int) -> int:
    """A recursive CTE's `search` and `cycle` clauses come after its brackets."""
    if sql_text.first_word(query[position:]) not in ("search", "cycle"):
        return position
    starts = (t.start() for t in sql_text.tokens(query[position:]) if sql_text.is_query(t[0]))
    return position + next(starts, 0)


def _ctes(query: str, dialect: Syntax) -> tuple[list[_Cte], bool]:
    """Return the CTEs of the query's own `with`, and whether that is recursive."""
    tokens = list(sql_text.tokens(query, dialect))
    words = [token[0].lower() for token in tokens]
    if words[:1] != ["with"]:
        return [], False
    is_recursive = words[1:2] == ["recursive"]
    ctes: list[_Cte] = []
    named_at, start, depth = 1 + is_recursive, 0, 0
    for index, word in enumerate(words[named_at:], named_at):
        if word == "(" and not depth and words[index - 1] in ("as", "materialized"):
            start = tokens[index].end()
        elif word == ")" and depth == 1 and start:
            end = tokens[index].start()
            # A doubled quote ends one token and starts the next.
            last = named_at
            while tokens[last].end() == tokens[last + 1].start() and words[last + 1][0] == '"':
                last += 1
            ctes.append(_Cte(query[tokens[named_at].start() : tokens[last].end()], start, end))
            start = 0
        elif not depth and word == ",":
            named_at = index + 1
        elif not depth and ctes and index > named_at and word != "(" and sql_text.is_query(word):
            break
        depth += (word == "(") - (word == ")")
    return ctes, is_recursive
