"""A plain `set` of some settings changes what queries mean on every connection to the database."""

import re

from sqlmagic_models.sql import sql_text

_DATABASE_WIDE = re.compile(
    r'"?(?:default_collation|default_order|(?:default_)?null_order|preserve_insertion_order|'
    r'old_implicit_casting)"?',
    re.IGNORECASE,
)
_SCOPED = {"set": "set session", "pragma": "set session", "reset": "reset session"}


def kept_to_session(sql: str) -> str:
    """Limit a `set` statement to this session, unless it says `global`."""
    if not _DATABASE_WIDE.search(sql):
        return sql
    tokens = list(sql_text.tokens(sql))
    for index in reversed(range(len(tokens) - 1)):
        verb, word = tokens[index], tokens[index][0].lower()
        begins = index == 0 or tokens[index - 1][0] == ";"
        if begins and word in _SCOPED and _DATABASE_WIDE.fullmatch(tokens[index + 1][0]):
            sql = f"{sql[: verb.start()]}{_SCOPED[word]}{sql[verb.end() :]}"
    return sql
