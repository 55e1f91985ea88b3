"""SQL as text: where statements end and where CTEs go. It never reformats what the user wrote.

A full parser is too slow for every node and knows no dialect completely; these jobs only need to
tell code from strings and comments.
"""

import re
from collections.abc import Iterator, Mapping

_TOKEN = re.compile(
    r"""
      (?P<comment>--[^\r\n]*)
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


class Syntax:
    """How DuckDB and Postgres read text. Each dialect is one of these."""

    token = _TOKEN
    name_mark = '"'
    # Whether the bare name of a table is read in the letter case in which it is written.
    keeps_case = False

    def unquoted(self, word: str) -> str:
        return word[1:-1].replace('""', '"') if word.startswith('"') else word

    def statement_ends(self, sql: str) -> Iterator[int]:
        """The body of a Postgres rule, or of a `begin atomic` function, has its own semicolons."""
        brackets = blocks = 0
        previous = ""
        for token in tokens(sql, self):
            word = token[0].lower()
            brackets += (word == "(") - (word == ")")
            if (previous, word) == ("begin", "atomic") or (blocks and word == "case"):
                blocks += 1
            elif blocks and word == "end":
                blocks -= 1
            elif word == ";" and brackets <= 0 and not blocks:
                yield token.start()
            previous = word


STANDARD = Syntax()


def tokens(sql: str, dialect: Syntax = STANDARD) -> Iterator[re.Match[str]]:
    """Yield the words, strings and punctuation of the SQL, and skip its comments."""
    position, search = 0, dialect.token.search
    while token := search(sql, position):
        position = token.end()
        if token.lastgroup == "block":
            position = _end_of_block_comment(sql, position)
        elif token.lastgroup != "comment":
            yield token


def _end_of_block_comment(sql: str, position: int) -> int:
    depth = 1
    for edge in _BLOCK_EDGE.finditer(sql, position):
        depth += 1 if edge[0] == "/*" else -1
        if not depth:
            return edge.end()
    return len(sql)


def statements(sql: str, dialect: Syntax = STANDARD) -> list[str]:
    """Each statement that holds code, without its semicolon."""
    if ";" not in sql:
        return [sql] if first_word(sql, dialect) else []
    pieces = _between(sql, list(dialect.statement_ends(sql)))
    return [piece for piece in pieces if first_word(piece, dialect)]


def split_at_commas(
    text: str, dialect: Syntax = STANDARD, opening: str = "([", closing: str = ")]"
) -> list[str]:
    """Split the text at the commas that are outside brackets."""
    commas, depth = [], 0
    for token in tokens(text, dialect):
        depth += (token[0] in opening) - (token[0] in closing)
        if token[0] == "," and not depth:
            commas.append(token.start())
    return [piece.strip() for piece in _between(text, commas)]


def _between(text: str, marks: list[int]) -> Iterator[str]:
    edges = zip([-1, *marks], [*marks, len(text)], strict=True)
    return (text[start + 1 : end] for start, end in edges)


def first_word(sql: str, dialect: Syntax = STANDARD) -> str:
    return next((token[0].lower() for token in tokens(sql, dialect)), "")


def verb(statement: str, dialect: Syntax = STANDARD) -> str:
    """Return the statement's first word, or that of the statement that it explains."""
    words = (token[0].lower() for token in tokens(statement, dialect))
    if (word := next(words, "")) != "explain":
        return word
    in_options = False
    for word in words:
        if word in "()":
            in_options = word == "("
        elif not in_options and word not in ("analyze", "analyse", "verbose"):
            return word
    return ""


def is_query(statement: str, dialect: Syntax = STANDARD) -> bool:
    return first_word(statement, dialect) in _QUERY_WORDS


def controls_transaction(statement: str, dialect: Syntax = STANDARD) -> bool:
    """Whether it begins or ends a transaction. A block or a rollback to a savepoint does not."""
    return first_word(statement, dialect) in _TRANSACTION_WORDS and not any(
        token[0].lower() in ("to", ";") for token in tokens(statement, dialect)
    )


def enclosed(query: str) -> str:
    """Put `query` in brackets, keeping its line numbers and allowing for a final comment."""
    return f"({query}\n)"


def _is_one_bracket(query: str, dialect: Syntax) -> bool:
    """Whether `(with ...` opens a query to which nothing is joined, though a `limit` may follow."""
    words = [token[0].lower() for token in tokens(query, dialect)]
    depth = 0
    for word in words:
        depth += (word == "(") - (word == ")")
        if depth < 0:
            break
        if not depth and word in ("union", "intersect", "except"):
            return False
    return next((word for word in words if word != "("), "") == "with"


def with_ctes(query: str, ctes: Mapping[str, str], dialect: Syntax = STANDARD) -> str:
    """Add these CTEs to `query`, before any of its own."""
    if not ctes:
        return query
    listed = ", ".join(f"{name} as (\n{body}\n)" for name, body in ctes.items())
    words = tokens(query, dialect)
    opening = next(words, None)
    if opening and opening[0] == "(" and _is_one_bracket(query, dialect):
        # In front of the bracket, our `with` would clash with one inside it.
        return query[: opening.end()] + with_ctes(query[opening.end() :], ctes, dialect)
    if opening is None or opening[0].lower() != "with":
        return f"with {listed} {query}"
    second = next(words, None)
    end = second.end() if second and second[0].lower() == "recursive" else opening.end()
    return f"{query[:end]} {listed}, {query[end:].lstrip(' ')}"
