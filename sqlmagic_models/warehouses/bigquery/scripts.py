"""Reading GoogleSQL before it is sent: what it would leave behind, and where a limit goes."""

from itertools import dropwhile, islice, pairwise

from sqlmagic_models.sql import sql_text
from sqlmagic_models.warehouses.bigquery.dialect import BIGQUERY

_READING = frozenset({"select", "with", "from", "(", "assert"})
# Statements that hold no others, as `call`, `if` and `begin` may.
_SINGLE = _READING | {"create", "alter", "drop", "insert", "update", "delete", "merge", "truncate"}
_BEFORE_TARGET = frozenset(
    {"insert", "into", "update", "delete", "from", "merge", "truncate", "drop", "table"}
    | {"if", "exists"}
)


def _opening(statement: str) -> list[str]:
    words = [token[0].lower() for token in islice(sql_text.tokens(statement, BIGQUERY), 8)]
    return words + [""] * (9 - len(words))


def _sets_up(words: list[str]) -> bool:
    """Whether it makes a variable, or a temporary table or function."""
    if words[0] == "create":
        return words[3 if words[1] == "or" else 1] in ("temp", "temporary")
    return words[0] in ("declare", "set")


def needs_session(sql: str) -> bool:
    """Whether it ends by making something for later jobs, which only a session would keep."""
    statements = sql_text.statements(sql, BIGQUERY)
    return bool(statements) and _sets_up(_opening(statements[-1]))


def can_dry_run(sql: str) -> bool:
    """BigQuery has no dry run for `create temp table`."""
    openings = map(_opening, sql_text.statements(sql, BIGQUERY))
    return not any(_makes_temporary_table(words) for words in openings)


def _makes_temporary_table(words: list[str]) -> bool:
    return (
        words[0] == "create" and _sets_up(words) and words[4 if words[1] == "or" else 2] == "table"
    )


def is_all_or_nothing(script: str) -> bool:
    """Whether, after any header, it is one statement or one transaction."""
    rest = list(dropwhile(_sets_up, map(_opening, sql_text.statements(script, BIGQUERY))))
    if len(rest) < 2:
        return all(words[0] in _SINGLE for words in rest)
    first, *inner, last = rest
    is_enclosed = first[:2] == ["begin", "transaction"] and last[0] == "commit"
    return is_enclosed and all(words[0] in _SINGLE for words in inner)


def lasting_change(sql: str) -> str | None:
    """The first word of the first statement whose effect might outlast the session."""
    for words in map(_opening, sql_text.statements(sql, BIGQUERY)):
        # With a default dataset, a bare name could be that of a real table.
        sets_dataset = words[:3] == ["set", "@", "@"] and words[3].startswith("dataset")
        if sets_dataset or not (words[0] in _READING or _sets_up(words) or _is_on_temporary(words)):
            return words[0]
    return None


def with_limit(query: str, count: int) -> str:
    """Limit the query itself, since BigQuery would ignore the `order by` of a subquery."""
    outermost, depth = [], 0
    for token in sql_text.tokens(query, BIGQUERY):
        depth += (token[0] == "(") - (token[0] == ")")
        if not depth:
            outermost.append(token)
    words = [token[0].lower() for token in outermost]
    if ("|", ">") in pairwise(words):
        return f"{query}\n|> limit {count}"
    for word, own in pairwise(outermost):
        if word[0].lower() == "limit" and own[0].isdecimal():
            return f"{query[: own.start()]}{min(int(own[0]), count)}{query[own.end() :]}"
        if word[0].lower() == "limit" and own[0].lower() in ("@", "cast"):
            return query
    return f"{query}\nlimit {count}"


def _is_on_temporary(words: list[str]) -> bool:
    """A table with no dataset in its name can only be a temporary one."""
    if words[0] not in _BEFORE_TARGET - {"if"} or (words[0] == "drop" and words[1] != "table"):
        return False
    at = next(index for index, word in enumerate(words) if word not in _BEFORE_TARGET)
    return "." not in words[at] and words[at + 1 : at + 2] not in (["."], ["-"], [":"])
