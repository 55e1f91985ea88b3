"""Whether a statement only reads.

Rolling back is what keeps a scratch query from changing tables. This check tells the user up front
that the statement would have no effect, and stops what a rollback leaves: files and sequences.
"""

from itertools import pairwise

from sqlmagic_models.sql import sql_text
from sqlmagic_models.sql.sql_text import STANDARD, Syntax

_DESCRIBING = frozenset({"describe", "desc", "show", "summarize"})
_CHANGING_ROWS = frozenset({"insert", "update", "delete", "merge"})
_CHANGING_SEQUENCES = frozenset({"nextval", "setval"})
_READING_PRAGMAS = frozenset(
    {
        *("collations", "database_list", "database_size", "functions", "metadata_info"),
        *("platform", "show", "show_databases", "show_tables", "show_tables_expanded"),
        *("storage_info", "table_info", "user_agent", "version"),
    }
)


def is_plain_query(statement: str, dialect: Syntax = STANDARD) -> bool:
    """Whether it can go inside another query, which `with ... delete` cannot."""
    return sql_text.is_query(statement, dialect) and not _change_in_query(
        _words(statement, dialect)
    )


def change_made_by(statement: str, dialect: Syntax = STANDARD) -> str | None:
    """The word with which `statement` would change something, if it would."""
    words = _words(statement, dialect)
    if words[0] == "explain":
        words = _explained(words[1:]) or ["explain"]
    first = words[0]
    if first == "pragma":
        return None if _READING_PRAGMAS & set(words[1:2]) else " ".join(words[:2])
    if first not in _DESCRIBING and not sql_text.is_query(first):
        return first
    called = (word for word, after in pairwise(words) if after == "(")
    return _change_in_query(words) or next((w for w in called if w in _CHANGING_SEQUENCES), None)


def _words(statement: str, dialect: Syntax) -> list[str]:
    return [token[0].lower() for token in sql_text.tokens(statement, dialect)]


def _explained(words: list[str]) -> list[str]:
    """What is left after the options of an `explain`."""
    if words[:1] == ["("] and ")" in words and not sql_text.is_query(words[1]):
        words = words[words.index(")") + 1 :]
    while words and words[0] in ("analyze", "analyse", "verbose"):
        words = words[1:]
    return words


def _change_in_query(words: list[str]) -> str | None:
    """These words may also name columns, so only their place tells that they start a statement."""
    depth, among_ctes = 0, words[0] == "with"
    for index, word in enumerate(words[1:], 1):
        before = words[index - 1]
        depth += (before == "(") - (before == ")")
        if (
            word == "into"
            and before not in ("as", ".")
            and words[index + 1 : index + 2] != ["name"]
        ):
            return "select into"  # `into name` belongs to `unpivot`
        if among_ctes and word in _CHANGING_ROWS:
            opens_cte = depth == 1 and before == "(" and words[index - 2] in ("as", "materialized")
            if opens_cte or (depth == 0 and before == ")"):
                return word
        among_ctes &= not (depth == 0 and word in ("select", "from"))
    return None
