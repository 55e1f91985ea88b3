"""Relative file names in SQL start at the project's root, whatever the working folder is.

DuckDB's `file_search_path` does most of that, but it looks in the working folder first, and it
plays no part in writing. Those two cases are spelled out in the SQL.
"""

import glob
import os
import re
from pathlib import Path

from sqlmagic_models.core.relations import literal
from sqlmagic_models.sql import sql_text

_READER = re.compile(r"read_\w+|\w+_scan|parquet_\w+|sniff_csv|glob|st_read")
_MAY_NAME_A_FILE = re.compile(r"""\.\w+['"]|\b(copy|read_\w+)\b""", re.IGNORECASE)


def is_local(path: str) -> bool:
    return not re.match(r":memory:|\w{2,}:", path)


def anchored(sql: str, root: Path, *, or_working_folder: bool) -> str:
    """Make file names absolute. `or_working_folder` allows that folder as a second choice."""
    if not _MAY_NAME_A_FILE.search(sql) or os.getcwd() == str(root):
        return sql
    pieces, copied = [], 0
    before = ["", ""]
    copies = in_file_list = False
    for token in sql_text.tokens(sql):
        text = token[0]
        copies = text.lower() == "copy" if before[-1] in ("", ";") else copies
        opens_reader = before[-1] == "(" and bool(_READER.fullmatch(before[-2]))
        in_file_list = (in_file_list and text != "]") or (opens_reader and text == "[")
        follows_from = before[-1] in ("from", "join") and "." in text and before[-2] != "distinct"
        writes = copies and before[-1] == "to"
        if text[0] in "'\"" and (writes or follows_from or opens_reader or in_file_list):
            name = text[1:-1].replace(text[0] * 2, text[0])
            if is_local(name) and not name.startswith("~"):
                in_root = os.path.join(root, name)
                shadowed = glob.glob(name) and (
                    not or_working_folder or glob.glob(name, root_dir=root)
                )
                if writes or shadowed:
                    pieces += [sql[copied : token.start()], literal(in_root)]
                    copied = token.end()
        before = [before[-1], text.lower()]
    return "".join(pieces) + sql[copied:]
