"""SQL as text: where statements end and where CTEs go. It never reformats what the user wrote.

A full parser is too slow for every node and knows no dialect completely; these jobs only need to
tell code from strings and comments.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

_TOKEN = re.compile(
    r"""
      (?P<comment>--[^\n]*)
    | (?P<block>/\*)
    | [eE]'(?:[^'\\]++|\\.|'')*+'?
    | '[^']*+'?
    | "[^"]*+"?
    | \$(?P<tag>(?:[^\W\d]\w*)?)\$.*?(?:\$(?P=tag)\$|\Z)
    | \w[\w$]*
    | \S
    """,
    re.VERBOSE | re.DOTALL,
)
_BLOCK_EDGE = re.compile(r"/\*|\*/")
_QUERY_WORDS = frozenset({"select", "with", "from", "values", "table", "pivot", "unpivot", "("})
_TRANSACTION_WORDS = frozenset({"begin", "start", "commit", "end", "rollback", "abort"})


def tokens(sql: str) -> Iterator[re.Match[str]]:
    """Words, strings and punctuation, without the comments."""
    position = 0
    while token := _TOKEN.search(sql, position):
        position = token.end()
        if token["block"]:
            position = _end_of_block_comment(sql, position)
        elif not token["comment"]:
            yield token


def _end_of_block_comment(sql: str, position: int) -> int:
    depth = 1
    for edge in _BLOCK_EDGE.finditer(sql, position):
        depth += 1 if edge[0] == "/*" else -1
        if not depth:
            return edge.end()
    return len(sql)


def statements(sql: str) -> list[str]:
    """Each statement that holds code, without its semicolon."""
    if ";" not in sql:
        return [sql] if first_word(sql) else []
    ends = list(_statement_ends(sql))
    starts = [0, *(end + 1 for end in ends)]
    pieces = (sql[start:end] for start, end in zip(starts, [*ends, len(sql)], strict=True))
    return [piece for piece in pieces if first_word(piece)]


def _statement_ends(sql: str) -> Iterator[int]:
    """The body of a Postgres rule, or of a `begin atomic` function, has semicolons of its own."""
    brackets = blocks = 0
    previous = ""
    for token in tokens(sql):
        word = token[0].lower()
        brackets += (word == "(") - (word == ")")
        if (previous, word) == ("begin", "atomic") or (blocks and word == "case"):
            blocks += 1
        elif blocks and word == "end":
            blocks -= 1
        elif word == ";" and brackets <= 0 and not blocks:
            yield token.start()
        previous = word


def first_word(sql: str) -> str:
    return next((token[0].lower() for token in tokens(sql)), "")


def verb(statement: str) -> str:
    """Its first word, or that of the statement that it explains."""
    words = (token[0].lower() for token in tokens(statement))
    if (word := next(words, "")) != "explain":
        return word
    in_options = False
    for word in words:
        if word in "()":
            in_options = word == "("
        elif not in_options and word not in ("analyze", "analyse", "verbose"):
            return word
    return ""


def is_query(statement: str) -> bool:
    return first_word(statement) in _QUERY_WORDS


def controls_transaction(statement: str) -> bool:
    """Whether it begins or ends one. A rollback to a savepoint does neither."""
    return first_word(statement) in _TRANSACTION_WORDS and not any(
        token[0].lower() == "to" for token in tokens(statement)
    )


def enclosed(query: str) -> str:
    """`query` in brackets. Its lines keep their numbers, and a final comment hides nothing."""
    return f"({query}\n)"


def with_ctes(query: str, ctes: Mapping[str, str]) -> str:
    """`query` with these put before any CTEs of its own."""
    if not ctes:
        return query
    listed = ", ".join(f"{name} as (\n{body}\n)" for name, body in ctes.items())
    words = tokens(query)
    opening = next(words, None)
    if opening is None or opening[0].lower() != "with":
        return f"with {listed} {query}"
    second = next(words, None)
    end = second.end() if second and second[0].lower() == "recursive" else opening.end()
    return f"{query[:end]} {listed}, {query[end:].lstrip(' ')}"
