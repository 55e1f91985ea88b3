"""dbt-core puts a node's SQL inside other statements, so it rejects a final semicolon."""

import re

from sqlmagic_models.sql import sql_text
from sqlmagic_models.templating.blocks import CLOSED_TAG

_GIVES_NO_SQL = re.compile(r"\{#|\{%[-+]?\s*endif\b|\{\{-?\s*config\s*\(")
_ENDS_A_QUERY = re.compile(r"\{%[-+]?\s*end(snapshot|test)\b")


def without_final_semicolons(template: str, dialect: sql_text.Syntax) -> str:
    """Remove semicolons that end the text, a snapshot or a generic test. Line numbers are kept."""
    sql = CLOSED_TAG.sub(lambda tag: " " * len(tag[0]), template)
    tags = [tag for tag in CLOSED_TAG.finditer(template) if not _GIVES_NO_SQL.match(tag[0])]
    pieces = sorted([*sql_text.tokens(sql, dialect), *tags], key=re.Match.start)
    is_final = True
    for piece in reversed(pieces):
        if piece[0] != ";":
            is_final = bool(_ENDS_A_QUERY.match(piece[0]))
        elif is_final:
            template = template[: piece.start()] + template[piece.end() :]
    return template
